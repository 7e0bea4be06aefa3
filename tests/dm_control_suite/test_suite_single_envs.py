"""Single envs and lifted wrappers beside shimmy's envs."""

import copy
import pickle
import sys
from pathlib import Path

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch._families.dm_control import package
from envbatch._single.account import account_of
from gymnasium import wrappers
from suite_support import ALL, DIFFERENT, ROUNDING, full, lasting, quick_among, shimmys

sys.path.append(str(Path(__file__).parent.parent / "single"))
from twins import assert_equal, installed, native_steps, play_envs


def twins(name, **arguments):
    return envbatch.make(full(name), **arguments), shimmys(name, **arguments)


@pytest.mark.thorough
@pytest.mark.parametrize("name", quick_among(ALL, DIFFERENT))
def test_rewards_and_observations_in_states_that_random_play_seldom_reaches(name):
    both, random, rewards = twins(name), np.random.default_rng(0), set()
    play_envs(*both, 3, tolerance=ROUNDING)
    for turn in range(80):
        model = both[1].unwrapped.physics.model
        # Bodies in a fluid blow up from much less.
        spread = (0.02, 0.05 if model.opt.density else 0.3)[turn % 2]
        qpos = model.qpos0 + random.normal(0, spread, model.nq)
        qvel = random.normal(0, (0.1, 1, 15)[0 if model.opt.density else turn % 3], model.nv)
        if name.startswith("ball_in_cup") and turn % 4 == 0:
            qpos[3] += 0.35
        if name.startswith(("reacher", "finger")):
            qpos = random.uniform(-2, 2, model.nq)
        for env in both:
            physics = env.unwrapped.physics
            physics.data.qpos[:], physics.data.qvel[:] = qpos, qvel
            physics.forward()
            if name.startswith(("reacher", "finger-turn")):
                sizes = (
                    physics.named.model.geom_size
                    if "reacher" in name
                    else physics.named.model.site_size
                )
                sizes["target", 0] = 0.15
        action = random.uniform(-1.2, 1.2, model.nu)
        assert_equal(both[0].step(action), result := both[1].step(action), ROUNDING)
        rewards.add(float(result[1]))
    assert len(rewards) > 1
    assert native_steps(both[0]) >= 80


def test_episodes_end_and_what_is_inside_stays_live():
    ours, theirs = twins("hopper-hop", **lasting(0.1))
    assert play_envs(ours, theirs, 12, tolerance=ROUNDING) == 2
    held = [env.unwrapped._env for env in (ours, theirs)]
    edits = [
        lambda env: env.physics.model.opt.gravity.fill(-1),
        lambda env: setattr(env, "_step_limit", 7),
        lambda env: setattr(env, "_n_sub_steps", 2),
        lambda env: setattr(env.task, "_hopping", False),
        lambda env: env.reset(),
        lambda env: env.step(np.ones(4)),
        lambda env: setattr(env.task, "_random", np.random.RandomState(3)),
    ]
    for edit in edits:
        before = native_steps(ours)
        [*map(edit, held)]
        play_envs(ours, theirs, 9, seed=None, tolerance=ROUNDING)
        assert native_steps(ours) >= before + 8
        assert held[0]._step_count == held[1]._step_count
        assert_equal(*(env.physics.data.qacc for env in held))

    for env in held:
        env.task.get_reward = lambda physics: 7.0
    play_envs(ours, theirs, 3, seed=None, tolerance=ROUNDING)
    assert "get_reward was replaced" in account_of(ours).why


def test_a_step_after_the_end_is_a_reset_and_actions_may_be_lists():
    both = twins("pendulum-swingup", **lasting(0.06))
    assert_equal(*(env.reset(seed=1) for env in both))
    for action in ([0.3], (1,), np.float32([0.1]), np.array([1]), [0.5], [0.2]):
        assert_equal(*(env.step(action) for env in both), ROUNDING)
    with pytest.raises(ValueError, match="got action"):
        both[0].step([np.nan])


def test_a_state_that_blows_up_is_dm_controls_error():
    for env in twins("cheetah-run"):
        play_envs(env, copy.deepcopy(env), 3)
        env.unwrapped.physics.data.qvel[:] = 1e20
        with pytest.raises(package.control().PhysicsError, match="Physics state is invalid"):
            env.step(np.zeros(6))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_carry_on_natively_and_apart(duplicate):
    env = envbatch.make(full("reacher-easy"), action_repeat=2, flatten=True, **lasting(0.3))
    env.reset(seed=0)
    for _ in range(4):
        env.step(np.ones(2))
    twin = duplicate(env)
    assert play_envs(twin, env, 12, seed=None) == 2
    assert native_steps(twin) >= 11


def test_the_checkers_find_nothing_that_they_do_not_find_in_shimmys_env():
    from gymnasium.utils.env_checker import check_env
    from stable_baselines3.common import env_checker

    env = envbatch.make(full("cartpole-balance"), flatten=True)
    with pytest.warns(UserWarning):
        env_checker.check_env(env)
        check_env(env.unwrapped, skip_render_check=True)
    assert native_steps(env) > 0


def cleanrls(name="walker-walk"):
    env = wrappers.FlattenObservation(gymnasium.make(full(name), **lasting(0.3)))
    env = wrappers.RecordEpisodeStatistics(wrappers.RepeatAction(env, 2))
    env = wrappers.NormalizeObservation(wrappers.ClipAction(wrappers.RescaleAction(env, 0, 2)))
    return wrappers.NormalizeReward(env)


@pytest.mark.parametrize("kind", [envbatch.SyncVectorEnv, envbatch.AsyncVectorEnv])
def test_a_usual_chain_is_all_native(kind):
    package.import_shimmy()
    ours, theirs = kind([cleanrls] * 2), gymnasium.vector.SyncVectorEnv([cleanrls] * 2)
    assert "Python" not in ours.explain()
    assert_equal(ours.reset(seed=0), theirs.reset(seed=0), 1e-6)
    for step in range(16):
        actions = np.random.default_rng(step).normal(1, 1, (2, 6)).astype(("f4", "f8")[step % 2])
        assert_equal(ours.step(actions), theirs.step(actions), 1e-6)
    assert min(map(native_steps, ours.envs)) >= 10
    ours.close()
    assert "Python" not in ours.explain()
    with pytest.raises(AttributeError, match="data"):
        ours.envs[0].step(actions[0])


def test_an_installed_script_gets_native_envs_and_the_physics_that_was_asked_for():
    package.import_shimmy()
    with installed(physics="fast"):
        ours = gymnasium.make(full("cheetah-run"))
        other = gymnasium.make(full("cartpole-two_poles"), physics="reference")
    play_envs(ours, envbatch.make(full("cheetah-run"), physics="fast"), 5)
    assert native_steps(ours) >= 3
    assert "is not the task of the installed" in account_of(other).why
