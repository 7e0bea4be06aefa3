"""What the tests of DeepMind Control share."""

import gymnasium
import pytest
from envbatch._families.dm_control import package, suite

ALL = [env_id.removeprefix("dm_control/").removesuffix("-v0") for env_id in suite.IDS]
# Between them, these take every branch of the native tasks.
DIFFERENT = [
    "acrobot-swingup",
    "acrobot-swingup_sparse",
    "ball_in_cup-catch",
    "cartpole-balance_sparse",
    "cartpole-swingup",
    "cheetah-run",
    "finger-spin",
    "finger-turn_easy",
    "fish-swim",
    "fish-upright",
    "hopper-hop",
    "hopper-stand",
    "humanoid-stand",
    "humanoid-walk",
    "manipulator-bring_ball",
    "pendulum-swingup",
    "point_mass-easy",
    "quadruped-walk",
    "reacher-easy",
    "swimmer-swimmer6",
    "walker-stand",
    "walker-walk",
]
ONE_A_DOMAIN = [*{name.partition("-")[0]: name for name in DIFFERENT}.values()]
FAST = [name for name in ALL if name.partition("-")[0] in suite.FAST_SENSORS]
ROUNDING = 1e-12


def full(name):
    return f"dm_control/{name}-v0"


def quick_among(names, quick):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in quick)) for name in names]


def lasting(seconds):
    return {"task_kwargs": {"time_limit": seconds}}


def shimmys(name, **arguments):
    package.import_shimmy()
    return gymnasium.make(full(name), **arguments)


def shimmys_batch(name, num_envs, mode="NextStep", wrappers=(), **arguments):
    package.import_shimmy()
    settings = {"autoreset_mode": gymnasium.vector.AutoresetMode(mode)}
    return gymnasium.make_vec(full(name), num_envs, "sync", settings, wrappers, **arguments)
