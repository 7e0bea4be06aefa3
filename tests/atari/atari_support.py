"""Plays our Atari envs beside a reference."""

from dataclasses import dataclass

import ale_py
import envbatch
import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

V5_IDS = sorted(name for name in gymnasium.registry if name.startswith("ALE/"))
SPACES = ("single_observation_space", "single_action_space", "observation_space", "action_space")

# Lives that last a second when every action fires, and a quick way to lose them.
BREAKOUT = "ALE/Breakout-v5"
FIRE = 1


def assert_same(ours, theirs, where="", pixels=0):
    """Equal in type, dtype, shape and value, but that observations may differ by `pixels`."""
    assert type(ours) is type(theirs), f"{where}: {type(ours)} is not {type(theirs)}"
    if isinstance(ours, dict):
        assert sorted(ours) == sorted(theirs), f"{where}: {sorted(ours)} is not {sorted(theirs)}"
        for key in ours:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]", pixels * (key == "final_obs"))
    elif isinstance(ours, tuple | list) or getattr(ours, "dtype", None) == np.dtype(object):
        assert len(ours) == len(theirs), f"{where}: the lengths differ"
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            is_observation = index == 0 or isinstance(ours, np.ndarray) or type(pair[0]) is dict
            assert_same(*pair, f"{where}[{index}]", pixels * is_observation)
    elif isinstance(ours, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"{where}: the layout"
        if not np.array_equal(ours, theirs):
            wrong = np.argwhere(~(np.abs(ours.astype(np.float32) - theirs) <= pixels))
            assert len(wrong) == 0, (
                f"{where}: {len(wrong)} values differ; at {wrong[0]} ours is "
                f"{ours[tuple(wrong[0])]} and theirs {theirs[tuple(wrong[0])]}"
            )
    else:
        assert ours == theirs, f"{where}: {ours!r} is not {theirs!r}"


@dataclass
class Tally:
    terminations: int = 0
    truncations: int = 0
    rewards: int = 0


class Pair:
    """Makes each call on both sides. `adapt` edits both results where they may differ."""

    def __init__(self, ours, theirs, pixels=0, adapt=lambda ours, theirs: None):
        self.ours, self.theirs, self.pixels, self.adapt = ours, theirs, pixels, adapt
        self.tally, self.steps = Tally(), 0
        for name in SPACES:
            assert getattr(ours, name) == getattr(theirs, name), name

    def reset(self, seed=None, mask=None):
        results = [
            envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})
            for envs in (self.ours, self.theirs)
        ]
        return self._compared(*results, f"the reset after step {self.steps}")

    def step(self, actions):
        self.steps += 1
        results = self.ours.step(actions), self.theirs.step(actions)
        _, rewards, terminated, truncated, _ = self._compared(*results, f"step {self.steps}")
        self.tally.terminations += terminated.sum()
        self.tally.truncations += truncated.sum()
        self.tally.rewards += np.count_nonzero(rewards)
        ended = terminated | truncated
        if self.ours.metadata["autoreset_mode"] is AutoresetMode.DISABLED and ended.any():
            self.reset(mask=ended)
        return results[0]

    def play(self, steps, seed=0):
        self.reset(seed)
        for actions in random_actions(self.ours, steps, seed):
            self.step(actions)
        return self.tally

    def _compared(self, ours, theirs, where):
        self.adapt(ours, theirs)
        assert_same(ours, theirs, where, self.pixels)
        return ours


def raw_pair(env_id, num_envs=1, mode=AutoresetMode.NEXT_STEP, **arguments):
    batch = (env_id, num_envs, "sync", {"autoreset_mode": mode})
    return Pair(envbatch.make_vec(*batch, **arguments), gymnasium.make_vec(*batch, **arguments))


def ale_pair(env_id, num_envs=1, **arguments):
    theirs = gymnasium.make_vec(env_id, num_envs, num_threads=1, **arguments)
    return Pair(envbatch.make_vec(env_id, num_envs, **arguments), theirs, 1, _clear_unused_finals)


def _clear_unused_finals(*results):
    """ale-py leaves the rows of the envs that did not end uninitialised."""
    for result in results:
        if "final_obs" in result[-1]:
            result[-1]["final_obs"][~(result[2] | result[3])] = 0


def random_actions(envs, steps, seed=0):
    envs.action_space.seed(seed)
    return [envs.action_space.sample() for _ in range(steps)]


def run(envs, actions):
    return [envs.step(each) for each in actions]
