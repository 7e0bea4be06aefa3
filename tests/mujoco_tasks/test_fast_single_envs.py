"""Fast physics under single envs, lifted wrappers, workers and `install`."""

import copy
import pickle

import envbatch
import envbatch.envpool
import gymnasium
import mujoco
import numpy as np
import pytest
from envbatch._install import uninstall
from envbatch._single.account import account_of
from envbatch._single.link import attributes_of
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from support import assert_same, play, random_actions, run_python


class Unknown(gymnasium.Wrapper):
    pass


def observations_of(envs, steps=30):
    envs.reset(seed=0)
    return np.array([envs.step(actions)[0] for actions in random_actions(envs, steps)])


def steps_of(env, steps=10, seed=0):
    return [env.step(action) for action in random_actions(env, steps, seed)]


def started(env_id, **arguments):
    env = envbatch.make(env_id, physics="fast", **arguments)
    env.reset(seed=0)
    steps_of(env, 15, seed=9)
    return env


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("env_id", ["Hopper-v5", "Ant-v5"])
def test_lifted_envs_give_the_bits_of_a_bare_batch(env_id, precision, mode):
    arguments = {"physics": "fast", "precision": precision, "autoreset_mode": mode}
    passing = [wrappers.ClipAction, lambda env: wrappers.TransformReward(env, float)]
    bare, lifted = (
        envbatch.make_vec(env_id, 19, wrappers=each, max_episode_steps=9, **arguments)
        for each in (None, passing)
    )
    assert lifted.backend == "native"
    actions = random_actions(bare, 25)
    bare.reset(seed=0), lifted.reset(seed=0)
    for one, other in zip(play(bare, actions), play(lifted, actions), strict=True):
        assert_same(one[0], other[0])


def test_lifted_envs_may_differ_in_model_and_physics():
    def make(index):
        env = envbatch.make("Hopper-v5", physics="reference" if index == 4 else "fast")
        env.unwrapped.model.body_mass[:] *= 1 + index / 10
        env.unwrapped.model.geom_size[2, 0] += 0.01 * (index % 3 == 2)
        return wrappers.RescaleAction(env, np.float32(0), np.float32(1))

    functions = [lambda index=index: make(index) for index in range(7)]
    together, alone = envbatch.SyncVectorEnv(functions), gymnasium.vector.SyncVectorEnv(functions)
    assert_same(observations_of(together), observations_of(alone))


@pytest.mark.parametrize("how", [{"wrappers": [Unknown]}, {"backend": "process"}])
def test_workers_have_it_too(how):
    arguments = {"physics": "fast", "precision": "float32"}
    with envbatch.make_vec(
        "Hopper-v5", 2, vector_kwargs={"context": "fork"}, **how, **arguments
    ) as envs:
        assert envs.backend == "process"
        expected = observations_of(envbatch.make_vec("Hopper-v5", 2, **arguments))
        assert_same(observations_of(envs), expected)


@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Humanoid-v5"])
def test_the_data_is_live_and_looking_at_it_changes_nothing(env_id):
    watched, alone = started(env_id), started(env_id)
    model, data = watched.unwrapped.model, watched.unwrapped.data
    for seed in range(3):
        fresh = mujoco.MjData(model)
        fresh.qpos[:] = data.qpos
        mujoco.mj_forward(model, fresh)
        assert_same(data.geom_xpos, fresh.geom_xpos)
        assert data.ncon == fresh.ncon
        assert_same(steps_of(watched, 3, seed), steps_of(alone, 3, seed))
    assert data.time == pytest.approx(24 * watched.unwrapped.dt)
    assert account_of(watched).why == ""


def test_an_env_that_nobody_looks_at_spends_nothing_on_the_rest_of_its_data():
    env = envbatch.make("HalfCheetah-v5", physics="fast")
    env.reset(seed=0)
    at_the_start = attributes_of(env.unwrapped)["data"].geom_xpos.copy()
    steps_of(env)
    assert_same(attributes_of(env.unwrapped)["data"].geom_xpos, at_the_start)
    assert not np.array_equal(env.unwrapped.data.geom_xpos, at_the_start)


def resize(env):
    env.model.geom_size[4, 0] *= 1.5


def slow_down(env):
    env.model.opt.timestep = 0.001


def weigh_down(env):
    env.model.body_mass[1] += 5
    env.data.xfrc_applied[2, 0] = 30


@pytest.mark.parametrize("change", [resize, slow_down, weigh_down])
def test_what_a_script_changes_takes_effect_on_fast_physics(change):
    ours, theirs = started("Hopper-v5", precision="float32"), gymnasium.make("Hopper-v5")
    theirs.reset(seed=0)
    state = theirs.unwrapped.data.qpos - 0.04 * (np.arange(6) == 1), np.zeros(6)
    for env in (ours.unwrapped, theirs.unwrapped):
        env.set_state(*state)
        change(env)
    one, other = (steps_of(env, 4)[-1][0] for env in (ours, theirs))
    np.testing.assert_allclose(one, other, atol=1e-3)
    assert_same(one, one.astype(np.float32).astype(np.float64))


def test_a_change_that_it_cannot_follow_goes_to_mujoco_and_is_accounted_for():
    env = started("Hopper-v5")
    env.unwrapped.model.dof_frictionloss[3:] = 1
    steps_of(env, 2)
    assert "friction loss in joints" in account_of(env).why


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_its_physics(clone):
    env = started("Ant-v5", precision="float32")
    assert_same(steps_of(clone(env)), steps_of(env))


def test_its_spec_makes_it_again_in_either_library():
    env = envbatch.make("Hopper-v5", 7, physics="fast", precision="float32")
    expected = observations_of(envbatch.SyncVectorEnv([lambda: env]))
    spec = gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json())
    for twin in (
        gymnasium.vector.SyncVectorEnv([spec.make]),
        envbatch.make_vec(spec, backend="native"),
    ):
        assert_same(observations_of(twin), expected)
    with pytest.warns(UserWarning, match="infinity"):
        check_env(env.unwrapped, skip_render_check=True)


def test_envpools_entry_takes_it():
    envs = envbatch.envpool.make_gymnasium("Hopper-v5", physics="fast", precision="float32")
    envs.reset()
    observations = envs.step(np.ones((1, 3)))[0]
    assert_same(observations, observations.astype(np.float32).astype(np.float64))


def test_a_diverging_env_warns():
    env = started("Hopper-v5")
    env.unwrapped.data.qvel[:] = 1e11
    with pytest.warns(RuntimeWarning, match="Hopper-v5: .*QVEL.*unstable"):
        assert np.abs(env.step(np.ones(3, np.float32))[0]).max() < 2


def test_install_gives_it_to_the_envs_that_have_it_and_name_no_physics():
    expected = observations_of(envbatch.make_vec("Hopper-v5", 2, physics="fast"))
    reference = observations_of(envbatch.make_vec("Hopper-v5", 2))
    envbatch.install(physics="fast")
    try:
        for make in (gymnasium.make_vec, envbatch.make_vec):
            assert_same(observations_of(make("Hopper-v5", 2)), expected)
            assert_same(observations_of(make("Hopper-v5", 2, physics="reference")), reference)
            make("CartPole-v1", 2).reset()
        lifted = envbatch.make_vec(
            "Hopper-v5", 2, wrappers=[wrappers.OrderEnforcing], physics="reference"
        )
        assert_same(observations_of(lifted), reference)
    finally:
        uninstall()
    assert not np.array_equal(expected, reference)


def test_envbatch_run_takes_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import gymnasium, numpy\n"
        "env = gymnasium.make('Swimmer-v5')\n"
        "env.reset(seed=0)\n"
        "seen = [env.step(numpy.ones(2, 'f4'))[0] for _ in range(3)][-1]\n"
        "print(all(seen == seen.astype('f4')))\n"
    )
    program = f"""
        from envbatch._tools.cli import main
        main(["run", "--physics", "fast", "--precision", "float32", {str(script)!r}])
        """
    assert run_python(program) == "True"
