"""Each wrapper on an env that suits it, and the single-env wrapper that says what it must give."""

from dataclasses import dataclass, field

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from gymnasium import spaces
from gymnasium import wrappers as single
from gymnasium.vector import AutoresetMode


class Gallery(gymnasium.Env):
    """Shows random values of any space, for a few steps."""

    metadata = {"render_modes": []}  # noqa: RUF012
    action_space = spaces.Discrete(3)

    def __init__(self, space):
        self.observation_space = space

    def _draw(self):
        if self.observation_space.dtype == np.uint8:  # whose `sample` is slow
            return self.np_random.integers(256, size=self.observation_space.shape, dtype=np.uint8)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw(), {"at": 0.0}

    def step(self, action):
        roll = self.np_random.random()
        return (
            self._draw(),
            roll + action,
            roll < 0.15,
            False,
            {"roll": roll, "deep": {"roll": roll}},
        )


gymnasium.register("Gallery-v0", Gallery, disable_env_checker=True, max_episode_steps=50)
NESTED = spaces.Dict(
    arm=spaces.Box(-3, 5, (2, 2), np.float64),
    keys=spaces.Tuple(
        [spaces.Discrete(3, start=1), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]
    ),
)


class SingleBackwardReturn(gymnasium.Wrapper):
    def __init__(self, env, gamma):
        super().__init__(env)
        self.gamma, total = gamma, spaces.Box(-np.inf, np.inf, (), np.float32)
        self.observation_space = spaces.Dict({"obs": env.observation_space, "return": total})

    def reset(self, **arguments):
        self.total, (observation, info) = 0.0, self.env.reset(**arguments)
        return {"obs": observation, "return": np.float32(0)}, info

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.total = self.total * self.gamma + reward
        return {"obs": observation, "return": np.float32(self.total)}, reward, *rest


class SingleMaxAndSkip(gymnasium.Wrapper):
    """Gymnasium's shows an older step's frames when an episode ends before the last two."""

    def __init__(self, env, skip):
        super().__init__(env)
        self.skip = skip

    def step(self, action):
        seen, total = [], 0.0
        for _ in range(self.skip):
            observation, reward, terminated, truncated, info = self.env.step(action)
            seen.append(observation)
            total += reward
            if terminated or truncated:
                break
        return np.max(seen[-2:], axis=0), total, terminated, truncated, info


@dataclass
class Case:
    name: str
    env_id: str
    args: tuple = ()
    kwargs: dict = field(default_factory=dict)
    space: object = None
    reference: object = None

    def __str__(self):
        return f"{self.name}-{self.env_id}"

    def bare(self, num_envs, **arguments):
        if self.space is not None:
            arguments |= {
                "space": self.space,
                "vector_kwargs": {"context": "fork"},
                "num_workers": 1,
                "backend": "process",
            }
        return make_vec(self.env_id, num_envs, exact=True, max_episode_steps=11, **arguments)

    def wrap(self, envs):
        return getattr(wrappers, self.name)(envs, *self.args, **self.kwargs)

    def on_gymnasium(self, num_envs, mode, wrapped_singly):
        def make():
            arguments = {} if self.space is None else {"space": self.space}
            env = gymnasium.make(self.env_id, max_episode_steps=11, **arguments)
            wrapper = self.reference or getattr(single, self.name, None)
            return wrapper(env, *self.args, **self.kwargs) if wrapped_singly else env

        return gymnasium.vector.SyncVectorEnv([make] * num_envs, autoreset_mode=mode)


def gallery(name, space, *args, **kwargs):
    return Case(name, "Gallery-v0", args, kwargs, space)


def in_modes(cases, first, modes=tuple(AutoresetMode), on_workers=None):
    """Each case is quick in one mode, by turns from the `first`, and slow in the others.

    Tests start from different modes, so the quick ones still see every wrapper in every mode.
    Workers take a while to start, so `on_workers` can name the only wrappers that are quick there.
    """

    def is_slow(case):
        return on_workers is not None and case.space is not None and case.name not in on_workers

    return pytest.mark.parametrize(
        ("case", "mode"),
        [
            pytest.param(
                case,
                mode,
                id=f"{case}-{mode.value}",
                marks=[pytest.mark.slow] * (place != (first + turn) % len(modes) or is_slow(case)),
            )
            for turn, case in enumerate(cases)
            for place, mode in enumerate(modes)
        ],
    )


def image(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


CARTPOLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
# Those that a wrapper of single envs can judge.
SINGLE_CASES = [
    Case("ClipAction", PENDULUM),
    Case("RescaleAction", PENDULUM, (-0.5, 3)),
    Case("DiscretizeAction", PENDULUM, (5,)),
    Case("DiscretizeAction", "Reacher-v5", ((3, 4),), {"multidiscrete": True}),
    Case("DiscretizeAction", "Swimmer-v5", ((3, 4),)),
    Case("ClipReward", PENDULUM, (-3, -1)),
    Case("TransformReward", CARTPOLE, (lambda reward: reward + 5,)),
    Case("TransformAction", CARTPOLE, (lambda action: 1 - action, None)),
    Case("TransformObservation", CARTPOLE, (lambda observation: observation * 2, None)),
    Case("RescaleObservation", PENDULUM, (0, 7)),
    Case("ReshapeObservation", CARTPOLE, ((2, 2),)),
    Case("DtypeObservation", CARTPOLE, (np.float64,)),
    Case("FlattenObservation", "Blackjack-v1"),
    gallery("FlattenObservation", NESTED),
    gallery("FlattenObservation", spaces.Dict(word=spaces.Text(3), number=spaces.Discrete(2))),
    gallery("FilterObservation", NESTED, ["keys"]),
    gallery("GrayscaleObservation", image(37, 41, 3), keep_dim=True),
    gallery("ResizeObservation", image(300, 45, 3), (21, 34)),
    gallery("ResizeObservation", image(7, 9), (20, 11)),
    Case("FrameStackObservation", CARTPOLE, (3,)),
    Case("FrameStackObservation", PENDULUM, (2,), {"padding_type": np.full(3, 0.5, np.float32)}),
    gallery("FrameStackObservation", NESTED, 4, padding_type="zero"),
    Case("DelayObservation", CARTPOLE, (2,)),
    Case("TimeAwareObservation", CARTPOLE),
    Case("TimeAwareObservation", "Blackjack-v1", (False, True)),
    gallery("TimeAwareObservation", NESTED, False),
    Case("BackwardReturn", PENDULUM, (0.9,), reference=SingleBackwardReturn),
    Case("TimeLimit", CARTPOLE, (9,)),
    Case("TimeLimit", "FrozenLake-v1", (4,)),
    gallery("TimeLimit", NESTED, 3),
    Case("RepeatAction", CARTPOLE, (3,)),
    gallery("RepeatAction", NESTED, 2),
    Case("MaxAndSkipObservation", CARTPOLE, (4,), reference=SingleMaxAndSkip),
    Case("CheckSpaces", "Blackjack-v1", reference=gymnasium.Wrapper),
]
OTHER_CASES = [
    Case("StickyAction", PENDULUM, (0.4, (1, 3))),
    Case("RecordEpisodeStatistics", CARTPOLE),
    Case("NormalizeReward", CARTPOLE),
    gallery("NormalizeObservation", NESTED),
    gallery("UnifyDtypes", NESTED),
]
