"""Infos of every kind, and an env that reports those it is given."""

import collections
import copy
import dataclasses

import gymnasium
import numpy as np
from hypothesis import strategies as st


@dataclasses.dataclass
class Note:
    text: str


KEYS = ["x", "y", "_hidden", "__", "", 0, 7, (1, 2), None, "episode", "env_id", "final_obs"]
# The envs of a batch must agree on a kind, or the reference raises. No integer column meets a
# fraction, where we differ from it on purpose.
KINDS = [
    [1, -3, True, 2.0, np.int32(4)],
    [0.5, -1.25, np.float32(0.1), np.float64(7.5)],
    [True, False],
    [np.True_, np.False_],
    [np.uint8(3), np.int64(200)],
    [None, "text", "", b"bytes", [1, 2], [], (1, "a"), Note("n"), {1, 2}, 2j, np.str_("s")],
    [np.arange(3), np.ones(3, np.float32), np.array([True, False, True])],
    [np.array([5]), np.array([2.0])],
    [np.zeros((2, 0)), np.ones((2, 0), np.uint8)],
    [np.array(3.5), np.array(1.0, np.float16)],
    [np.array(["ab", "c"]), np.array(["d", "efg"])],
    [np.array([None, [1]], object)],
    [np.arange(6.0).reshape(2, 3), np.ones((2, 3), ">f4")],
]


@st.composite
def infos_of_a_batch(draw, size, keys=tuple(KEYS), depth=2):
    """An info for each env, which fit together."""
    infos = [{} for _ in range(size)]
    for key in draw(st.lists(st.sampled_from(keys), unique=True, max_size=4)):
        if depth and draw(st.integers(0, 3)) == 0:
            kind = draw(st.sampled_from([dict, collections.OrderedDict]))
            values = list(map(kind, draw(infos_of_a_batch(size, depth=depth - 1))))
        else:
            kind = st.sampled_from(draw(st.sampled_from(KINDS)))
            values = [draw(kind) for _ in range(size)]
        for info, value in zip(infos, values, strict=True):
            if draw(st.integers(0, 3)):
                info[key] = value
    return infos


class Reporter(gymnasium.Env):
    """Each step and reset reports the next info of its `script`. An action of 1 terminates."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1000, (1,), np.float32)

    def __init__(self, script=({},)):
        self.load(script)

    def load(self, script):
        self.script, self.calls = script, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        observation, info = self._next()
        return observation, info

    def step(self, action):
        observation, info = self._next()
        return observation, 1.0, bool(action), False, info

    def _next(self):
        info = self.script[self.calls % len(self.script)]
        self.calls += 1
        return np.full(1, self.calls, np.float32), copy.deepcopy(info)


def loaded(envs, scripts):
    """The same envs, each with its script from the start."""
    envs.unwrapped.set_attr("script", scripts)
    envs.unwrapped.set_attr("calls", 0)
    return envs


@st.composite
def scripts(draw, size, keys=tuple(KEYS)):
    """For each env. Any mixture of their infos fits together in a batch."""
    infos = draw(infos_of_a_batch(size * 3, keys))
    return [infos[env::size] for env in range(size)]


@st.composite
def changing_scripts(draw, size, keys=tuple(KEYS)):
    """Those at the same place fit together, and those at different places need not."""
    return list(
        zip(*draw(st.lists(infos_of_a_batch(size, keys), min_size=2, max_size=4)), strict=True)
    )


def assert_identical(ours, expected):
    """As `assert_same`, for arrays of objects of any shape and dictionaries of any kind too."""
    assert type(ours) is type(expected), (ours, expected)
    if isinstance(ours, dict):
        assert ours.keys() == expected.keys()
        for key in ours:
            assert_identical(ours[key], expected[key])
    elif isinstance(ours, np.ndarray):
        assert (ours.dtype.newbyteorder("="), ours.shape) == (
            expected.dtype.newbyteorder("="),
            expected.shape,
        )
        assert_identical(list(ours.flat), list(expected.flat))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, expected, strict=True):
            assert_identical(*pair)
    else:
        assert ours == expected
