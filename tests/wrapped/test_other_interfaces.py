"""dm_env's contract in both directions, and Gym's."""

import collections

import dm_env
import numpy as np
import pytest
from dm_env import specs
from envbatch import make_vec
from envbatch.adapters import from_dm_env, from_gym, to_dm_env, to_torch
from gymnasium.spaces import Discrete
from support import assert_same

Move = collections.namedtuple("Move", "gear push")


class Validating(dm_env.Environment):
    speed = 1.0

    def __init__(self, seed=None):
        pass

    def reset(self):
        return dm_env.restart(np.zeros(1))

    def step(self, action):
        for spec, part in zip(self.action_spec(), (action.gear, action.push), strict=True):
            spec.validate(part)
        return dm_env.transition(np.array([self.speed]), np.zeros(1))

    def observation_spec(self):
        return specs.Array((1,), float)

    def action_spec(self):
        return Move(specs.DiscreteArray(3), specs.BoundedArray((2,), np.float32, -1, 1))

    def control_timestep(self):
        return 0.02


def test_to_dm_env_ignores_the_action_after_a_last_step():
    env = to_dm_env(make_vec("CartPole-v1", 2), seed=0)
    step, both_at_once = env.reset(), to_dm_env(make_vec("CartPole-v1", 2, max_episode_steps=1))
    while not step.last().any():
        step = env.step([0, step.observation[1, 2] > 0])
    assert env.step([np.nan, 1]).step_type.tolist() == [dm_env.StepType.FIRST, dm_env.StepType.MID]
    steps = [both_at_once.step(action) for action in (None, [0, 1], None)]
    assert [each.first().all() for each in steps] == [True, False, True]
    with pytest.raises(TypeError, match="must come last"):
        to_dm_env(to_torch(make_vec("CartPole-v1")))


def test_a_dm_env_gets_actions_that_pass_its_spec():
    env = from_dm_env(Validating)
    env.reset()
    assert env.step((np.int64(2), [0.5, 1]))[1] == 1
    assert env.metadata["render_fps"] == 50


def test_the_inner_envs_attributes_are_reached_and_outlast_a_seeded_reset():
    env = from_dm_env(Validating)
    assert env.has_wrapper_attr("speed") and not env.has_wrapper_attr("wings")
    env.set_wrapper_attr("speed", 4.0)
    env.reset(seed=0)
    assert env.step(env.action_space.sample())[1] == env.get_wrapper_attr("speed") == 4


def test_what_a_dm_env_cannot_do_is_named():
    with pytest.raises(ValueError, match="Validating has none"):
        from_dm_env(Validating, render_mode="rgb_array")
    with pytest.warns(UserWarning, match=r"\['level'\] have no effect"):
        from_dm_env(Validating).reset(options={"level": 2})


@pytest.mark.parametrize(
    ("discount", "flags"),
    [(None, (True, False)), ("none", (True, False)), (np.ones(2), (False, True))],
)
def test_a_gym_envs_discount_may_be_anything(discount, flags):
    class Old:
        observation_space = action_space = Discrete(2)

        def reset(self):
            return 0

        def step(self, action):
            return 0, 0, True, {"discount": discount}

    assert from_gym(Old()).step(0)[2:4] == flags


def test_an_env_of_gyms_last_release():
    gym = pytest.importorskip("gym")
    original, inner = (gym.make("CartPole-v1", disable_env_checker=True) for _ in range(2))
    env, start = from_gym(inner), {"seed": 3, "options": {"low": 0.1, "high": 0.11}}
    assert_same(env.reset(**start), original.reset(**start))
    assert_same(env.step(1), original.step(1))
    assert env.metadata["render_fps"] == 50
