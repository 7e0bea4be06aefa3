"""What several test files share."""

import os
import string
import subprocess
import sys
import textwrap
from pathlib import Path

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch._backends.native.rows import Attribute, Row, integer, number
from envbatch._tools.check.compare import DEFAULT_TOLERANCE, EXACT_TOLERANCE, SideBySide, make_pair

FLOAT_IDS = [
    "CartPole-v0",
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
]
INTEGER_IDS = [
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "Taxi-v4",
    "CliffWalking-v1",
    "CliffWalkingSlippery-v1",
    "Blackjack-v1",
]
IDS = FLOAT_IDS + INTEGER_IDS
STORED = Path(__file__).parent / "stored"
PINPAD = Path(__file__).parent.parent / "examples" / "pinpad.c"
CAR, SIGNPOST = (
    Path(__file__).parent / "plugins" / name for name in ("mountain_car.c", "signpost.c")
)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Counter(gymnasium.Env):
    """Observes its step count and pays its action. The native one can also be slow or fail."""

    fails_at = -1
    step_seconds = 0.0

    def __init__(self):
        self.observation_space = gymnasium.spaces.Discrete(10**9)
        self.action_space = gymnasium.spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, float(action), False, False, {}


class Corners(gymnasium.Env):
    """Lights one corner of an image, and pays for naming it."""

    def __init__(self, shape=(2, 36, 36), rows=1, dtype=np.uint8):
        self.rows = rows
        self.observation_space = gymnasium.spaces.Box(
            0, 255 if dtype is np.uint8 else 1, shape, dtype
        )
        self.action_space = gymnasium.spaces.Discrete(4)

    def picture(self, corner):
        picture = self.observation_space.low.copy()
        top, left = 18 * (corner // 2), 18 * (corner % 2)
        plane = np.moveaxis(picture, (self.rows, self.rows + 1), (0, 1))
        plane[top : top + 18, left : left + 18] = self.observation_space.high.max()
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.corner = self.np_random.integers(4)
        return self.picture(self.corner), {}

    def step(self, action):
        return self.picture(self.corner), float(action == self.corner), True, False, {}


class Courier(gymnasium.Env):
    """The Python twin of the engine's courier, which uses all that the native contract offers."""

    def __init__(self):
        spaces = gymnasium.spaces
        bag = spaces.Dict(
            label=spaces.Text(10, charset=string.printable), count=spaces.Discrete(99)
        )
        self.observation_space = spaces.Dict(
            place=spaces.Box(-np.inf, np.inf, (2,), float), bag=bag
        )
        self.action_space = spaces.Box(-1, 1, (2,))
        self.random = np.random.RandomState()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.random.seed(seed)
        self.place, self.parcels = self.random.uniform(-1, 1, 2), []
        return self.observe()

    def step(self, action):
        self.place = self.place + action
        count = self.random.randint(0, 5)
        self.parcels += self.random.randint(-7, 3_000_000_000, count, np.int64).tolist()
        self.random.shuffle(self.parcels)
        observation, info = self.observe()
        return observation, self.random.standard_normal(), len(self.parcels) >= 12, False, info

    def observe(self):
        count = len(self.parcels)
        load = {"top": self.parcels[-1] if count else 0, "is_heavy": count > 6}
        observation = {"place": self.place, "bag": {"label": f"{count} parcels", "count": count}}
        return observation, {"mood": "détendu" * (count % 2), "load": load}


PARCELS = Attribute("parcels", ("parcels",), np.ndarray.tolist, lambda parcels: [parcels], ndim=1)
COURIER_ROW = Row("support:Courier", "courier", state=(PARCELS,))
COUNTER_ROW = Row(
    "support:Counter",
    "counter",
    constants=(Attribute("fails_at", ("fails_at",), int, lambda at: [at]), number("step_seconds")),
    state=(integer("count"),),
)


def build_plugin(source, folder, *replacements, include=None):
    text = source.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (folder / source.name).write_text(text)
    flags = ["-std=c99", "-pedantic", "-O2", "-shared", "-fPIC", "-fvisibility=hidden"]
    flags += [f"-I{include or envbatch.get_include()}"]
    flags += [] if replacements else ["-Wall", "-Wextra", "-Werror"]
    library = folder / f"{source.stem}.so"
    compiler = os.environ.get("PLUGIN_CC", "cc")
    subprocess.run([compiler, *flags, folder / source.name, "-o", library, "-lm"], check=True)
    return library


def require_gymnasiums_same_step_wrappers():
    if gymnasium.__version__.startswith("1.3."):
        pytest.skip("Gymnasium 1.3's own wrappers miss each episode's first step in this mode")


def side_by_side(env_id, num_envs, *mode, exact=True, **env_kwargs):
    """Both libraries' envs, held to the promise that goes with `exact`."""
    tolerance = 0 if env_id in INTEGER_IDS else EXACT_TOLERANCE if exact else DEFAULT_TOLERANCE
    pair = make_pair(env_id, num_envs, *mode, exact=exact, backend="native", **env_kwargs)
    return SideBySide(*pair, tolerance)


def random_actions(envs, steps, seed=0):
    envs.action_space.seed(seed)
    return [envs.action_space.sample() for _ in range(steps)]


def play(envs, actions):
    """Every result, resetting by hand if the envs do not reset themselves."""
    results = []
    for batch in actions:
        results.append(envs.step(batch))
        ended = results[-1][2] | results[-1][3]
        if envs.metadata["autoreset_mode"].value == "Disabled" and ended.any():
            results.append(envs.reset(options={"reset_mask": ended}))
    return results


def assert_same(ours, expected):
    """Bit for bit, through lists, tuples, dictionaries and arrays of objects."""
    assert type(ours) is type(expected)
    if isinstance(ours, dict):
        assert ours.keys() == expected.keys()
        assert_same([ours[key] for key in ours], [expected[key] for key in ours])
    elif isinstance(ours, list | tuple) or (isinstance(ours, np.ndarray) and ours.dtype == object):
        for pair in zip(ours, expected, strict=True):
            assert_same(*pair)
    elif isinstance(ours, np.ndarray):
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        assert ours.tobytes() == expected.tobytes(), f"{ours} is not {expected}"
    else:
        assert ours == expected


def python_command(program):
    return [sys.executable, "-c", textwrap.dedent(program)]


def run_python(program, **environment):
    """What a program prints in a process of its own, where a crash or a hang fails one test."""
    finished = subprocess.run(
        python_command(program),
        env={**os.environ, **environment},
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def run_without_opengl(program, backend):
    """As on a machine with no display and no OSMesa, where MUJOCO_GL is `backend` or unset."""
    setup = f"""
        import ctypes, os
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
            os.environ.pop(name, None)
        if {backend!r}:
            os.environ["MUJOCO_GL"] = {backend!r}
        def load_all_but_osmesa(self, name, *args, load=ctypes.CDLL.__init__, **kwargs):
            load(self, str(name).replace("OSMesa", "Absent") if name else name, *args, **kwargs)
        ctypes.CDLL.__init__ = load_all_but_osmesa
    """
    return run_python(textwrap.dedent(setup) + textwrap.dedent(program))


def with_each_mode(cases):
    """The modes take turns in the quick tests, and the other pairs are slow ones."""
    modes = list(gymnasium.vector.AutoresetMode)
    return [
        pytest.param(
            case,
            mode,
            id=f"{case}-{mode.value}",
            marks=[pytest.mark.slow] * bool((turn - place) % len(modes)),
        )
        for place, case in enumerate(cases)
        for turn, mode in enumerate(modes)
    ]
