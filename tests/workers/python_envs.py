"""Small Python envs for the workers' tests."""

import os
import signal
import sys
import time

import gymnasium
import numpy as np
from envbatch import ProcessVectorEnv
from envbatch._tools.check.compare import SideBySide
from gymnasium.vector import AutoresetMode, SyncVectorEnv

# A fork starts at once, and serves where the start is not what is tested.
QUICK_START = "fork" if hasattr(os, "fork") else None


class Echo(gymnasium.Env):
    """Observes its last action, so a value of any space makes the round trip."""

    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {"options": str(options)}

    def step(self, action):
        roll = self.np_random.random()
        return action, roll, roll < 0.15, roll > 0.85, {}


class Chatty(gymnasium.Env):
    """Has infos of every kind, each only now and then."""

    observation_space = action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self._info()

    def step(self, action):
        return action, 1, self.np_random.random() < 0.2, False, self._info()

    def _info(self):
        roll = self.np_random.random()
        values = {
            "float": roll,
            "int": int(roll * 99),
            "bool": roll < 0.5,
            "numpy_bool": np.float64(roll) < 0.5,
            "narrow": np.float32(roll),
            "array": np.full((2, 3), roll * 9, np.int16),
            "large": np.full(5000, roll),
            "text": f"{roll}",
            "list": [roll, None],
            "nested": {"deeper": {"float": roll}, **({"sometimes": 1} if roll < 0.5 else {})},
            "empty": {},
        }
        return {key: value for key, value in values.items() if self.np_random.random() < 0.4}


class Stubborn(Exception):
    def __init__(self, code, place):
        super().__init__(f"code {code} at {place}")


RAISE, EXIT, CRASH, HANG, DAWDLE, RAISE_STUBBORN, RAISE_KEY = range(1, 8)


class Fragile(gymnasium.Env):
    """Counts its steps, and goes wrong in the way that its action asks."""

    observation_space = gymnasium.spaces.Discrete(10**6)
    action_space = gymnasium.spaces.Discrete(8)
    fails_to_reset = False

    def reset(self, *, seed=None, options=None):
        if self.fails_to_reset:
            raise OSError("the simulator is gone")
        self.count = 0
        return 0, {}

    def step(self, action):
        if action == RAISE:
            raise ZeroDivisionError("the cart fell off")
        if action == RAISE_STUBBORN:
            raise Stubborn(7, "the wheel")
        if action == RAISE_KEY:
            raise KeyError("wheel")
        if action == EXIT:
            os._exit(42)
        if action == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep({HANG: 600, DAWDLE: 0.5}.get(action, 0))
        self.count += 1
        return self.count, 1.0, False, False, {}

    def pid(self):
        return os.getpid()


def beside_sync(env_fn, num_envs=3, mode=AutoresetMode.NEXT_STEP, **arguments):
    arguments = {"num_workers": 2, "context": QUICK_START, **arguments}
    ours = ProcessVectorEnv([env_fn] * num_envs, autoreset_mode=mode, **arguments)
    return SideBySide(ours, SyncVectorEnv([env_fn] * num_envs, autoreset_mode=mode), 0)


def fragile(num_envs=4, **arguments):
    envs = ProcessVectorEnv(
        [Fragile] * num_envs, **{"num_workers": 2, "context": QUICK_START, **arguments}
    )
    envs.reset()
    return envs


def is_running(pid):
    if sys.platform == "win32":
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
        except OSError:
            return False
        has_ended = _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_OBJECT_0
        _winapi.CloseHandle(handle)
        return not has_ended
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until_gone(pids, seconds=10):
    deadline = time.monotonic() + seconds
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline, "a process is still running"
        time.sleep(0.02)
