"""The engine's contract on MuJoCo, with per-env physics and `set_state`."""

import copy
import ctypes.util
import pickle

import mujoco
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families.mujoco.arrays import CONSTANTS, array_at
from mujoco_support import IDS, carry_on, edited, started
from support import assert_same, play, random_actions, run_python, side_by_side


def trajectory(envs, steps=30):
    return play(envs, random_actions(envs, steps))


@pytest.mark.parametrize("env_id", ["Ant-v5", "Hopper-v5", "Humanoid-v4", "Pusher-v5"])
def test_results_do_not_depend_on_the_thread_count(env_id):
    one, many = (trajectory(started(env_id, 9, num_threads=count)) for count in (1, 4))
    assert_same(many, one)


@pytest.mark.parametrize("env_id", IDS)
def test_a_snapshot_continues_bit_for_bit(env_id):
    envs = started(env_id, 2, max_episode_steps=25)
    envs.set_attr("model.dof_damping", [None, envs.get_attr("model.dof_damping")[1] + 0.1])
    snapshots = envs.snapshot()
    expected = trajectory(envs)
    for target in (envs, make_vec(env_id, 2, max_episode_steps=25, render_mode="rgb_array")):
        target.restore(snapshots)
        assert target.snapshot() == snapshots
        assert_same(trajectory(target), expected)


def test_a_snapshot_has_the_warm_start_because_it_matters():
    envs, cold = started("Ant-v5"), started("Ant-v5")
    cold._pool.write({"warmstart": np.zeros(14)}, None)
    assert cold.snapshot() != envs.snapshot()
    assert not np.array_equal(trajectory(cold)[-1][0], trajectory(envs)[-1][0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_clone_plays_the_same(clone):
    envs = started("Walker2d-v5", autoreset_mode="SameStep", frame_skip=2)
    envs.set_attr("model.opt.gravity", [[0, 0, -1], [0, 0, -5], [0, 0, -20]])
    twin = clone(envs)
    expected = trajectory(envs)
    envs.close()
    assert_same(trajectory(twin), expected)


@pytest.mark.parametrize(
    ("other", "message"), [("Walker2d-v5", "another env"), ("Hopper-v4", "v4")]
)
def test_a_snapshot_of_another_task_is_refused(other, message):
    with pytest.raises(ValueError, match=message):
        started("Hopper-v5", 1).restore(started(other, 1).snapshot())


def test_a_snapshot_of_another_model_is_refused(tmp_path):
    path = edited(tmp_path, "hopper.xml", ("</worldbody>", '<body pos="9 9 9"/></worldbody>'))
    with pytest.raises(ValueError, match="another model"):
        started("Hopper-v5", 1).restore(started("Hopper-v5", 1, xml_file=path).snapshot())


def test_each_async_trajectory_equals_its_synchronous_one():
    synchronous = make_vec("Hopper-v5", 6)
    actions = np.array(random_actions(synchronous, 400))
    expected = [synchronous.reset(seed=0), *play(synchronous, actions)]

    envs = make_vec("Hopper-v5", 6, batch_size=2, num_threads=3)
    envs.async_reset(seed=0)
    steps, resets = np.zeros(6, int), 0
    for _ in range(200):
        observations, *_, info = envs.recv()
        for row, env in enumerate(ids := info["env_id"]):
            theirs = expected[steps[env]]
            assert_same(observations[row], theirs[0][env])
            for key in ("x_position", "reward_ctrl", "_reward_ctrl"):
                assert info.get(key, [0] * 2)[row] == theirs[-1].get(key, [0] * 6)[env]
            resets += not info.get("_reward_ctrl", [0] * 2)[row]
        envs.send(actions[steps[ids], ids], ids)
        steps[ids] += 1
    assert resets > 12


def test_dropping_envs_with_work_in_flight():
    program = """
        import envbatch
        for _ in range(10):
            envs = envbatch.make_vec("Humanoid-v5", 64, num_threads=3)
            envs.async_reset(seed=0)
            envs.recv()
            envs.send(envs.action_space.sample())
        print("done")
        """
    assert run_python(program) == "done"


def test_stepping_into_buffers(mode):
    envs, twin = (started("HalfCheetah-v5", autoreset_mode=mode) for _ in range(2))
    buffers, actions = envs.allocate(), envs.action_space.sample()
    result = envs.step(actions, out=buffers)
    assert result[0] is buffers.observations
    assert_same(result, twin.step(actions))


def test_a_nan_action_moves_no_env():
    envs = started("Reacher-v5")
    before = envs.snapshot()
    with pytest.raises(ValueError, match="env 1"):
        envs.step([[0, 0], [0, np.nan], [0, 0]])
    assert envs.snapshot() == before


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_changed_for_one_env_acts_as_in_the_reference(name):
    env_id = "Swimmer-v5" if name.endswith("wind") else "Humanoid-v5"
    pair = side_by_side(env_id, 3, max_episode_steps=20)
    untouched = make_vec(env_id, 3, max_episode_steps=20)
    pair.reset(seed=0)
    untouched.reset(seed=0)
    theirs = array_at(pair.reference.envs[1].unwrapped, name)
    theirs[...] = theirs * 0.7 + 0.02 if "friction" in name else theirs * 1.1 + 0.02
    pair.ours.set_attr(name, [None, theirs, None])
    assert_same(pair.ours.get_attr(name)[1], theirs.copy())

    is_same = np.ones(3, bool)
    for actions in random_actions(untouched, 45):
        is_same &= (pair.step(actions)[0] == untouched.step(actions)[0]).all(axis=1)
    assert is_same.tolist() == [True, False, True]


def test_a_force_applied_to_one_env_lasts_until_its_reset():
    pair = side_by_side("Hopper-v5", 2, max_episode_steps=10)
    pair.reset(seed=0)
    forces = np.array(pair.ours.get_attr("data.xfrc_applied"))
    forces[1, 1, 0] = pair.reference.envs[1].unwrapped.data.xfrc_applied[1, 0] = 40
    pair.ours.set_attr("data.xfrc_applied", forces)
    carry_on(pair)
    assert not np.any(pair.ours.get_attr("data.xfrc_applied"))


@pytest.mark.parametrize("env_id", ["Ant-v5", "Humanoid-v5", "Reacher-v4", "HalfCheetah-v5"])
@pytest.mark.parametrize("env_ids", [None, [2, 0]])
def test_set_state_acts_as_in_the_reference(env_id, env_ids):
    pair, source = side_by_side(env_id, 3), started(env_id, 3)
    pair.reset(seed=7)
    carry_on(pair, 4)
    chosen = env_ids or range(3)
    qpos, qvel = (source.get_attr(name)[: len(chosen)] for name in ("data.qpos", "data.qvel"))
    pair.ours.set_state(qpos, qvel, env_ids)
    for env, *state in zip(chosen, qpos, qvel, strict=True):
        pair.reference.envs[env].unwrapped.set_state(*state)
    pair.compare("states", *(envs.call("state_vector") for envs in (pair.ours, pair.reference)))
    pair.ours.restore(pair.ours.snapshot())
    carry_on(pair)


def test_attributes_and_methods_are_the_references():
    pair = side_by_side("Ant-v5", 2)
    pair.reset(seed=0)
    state = pair.ours.get_attr("init_qpos")[0] + 0.5, np.ones(14)
    for name, *arguments in [("set_state", *state), ("_get_obs",), ("get_body_com", "torso")]:
        pair.compare(name, *(envs.call(name, *arguments) for envs in (pair.ours, pair.reference)))
    for name in ("dt", "frame_skip", "is_healthy", "init_qpos", "_ctrl_cost_weight"):
        pair.compare(name, pair.ours.get_attr(name), pair.reference.get_attr(name))
    assert pair.ours.get_attr("model.opt.timestep") == (0.01, 0.01)
    assert_same(
        pair.ours.get_attr("data.geom_xpos")[1], pair.reference.envs[1].unwrapped.data.geom_xpos
    )


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda envs: envs.set_state(np.zeros(5), np.zeros(6)), ValueError, r"shape \(6,\)"),
        (lambda envs: envs.set_state(np.zeros(6), [np.nan] * 6), ValueError, "NaN"),
        (lambda envs: envs.set_state(np.zeros((3, 6)), [0] * 6, [1]), ValueError, r"\(1, 6\)"),
        (lambda envs: envs.set_attr("model.body_mass", [None, None]), ValueError, "3 envs and 2"),
        (lambda envs: envs.set_attr("model.opt.gravity", "moon"), TypeError, "numbers"),
        (lambda envs: envs.set_attr("model.geom_size", 1), ValueError, "model.body_mass"),
        (lambda envs: envs.set_attr("_healthy_reward", 2), ValueError, "pass it to make_vec"),
        (lambda envs: envs.set_attr("data.qpos", np.zeros(6)), ValueError, "set_state"),
        (lambda envs: envs.get_attr("model"), AttributeError, "Name a field"),
        (lambda envs: envs.call("step", np.zeros(3)), ValueError, "cannot run step"),
    ],
)
def test_misuse_changes_nothing(misuse, error, message):
    envs = started("Hopper-v5")
    before = envs.snapshot()
    with pytest.raises(error, match=message):
        misuse(envs)
    assert envs.snapshot() == before


def test_the_state_needs_a_reset_but_the_constants_do_not():
    envs = make_vec("Hopper-v5", 2)
    envs.set_attr("model.opt.gravity", [0, 0, -1.6])
    assert [each[2] for each in envs.get_attr("model.opt.gravity")] == [-1.6, -1.6]
    with pytest.raises(RuntimeError, match="reset"):
        envs.set_state(np.zeros(6), np.zeros(6))


@pytest.mark.skipif(mujoco.mj_version() < 340, reason="these bindings give the profiler no clock")
def test_mujocos_profiler_still_works_for_others():
    started("Hopper-v5")
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    assert data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration > 0


@pytest.mark.thorough
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs libOSMesa")
@pytest.mark.parametrize(
    ("env_id", "render_mode"),
    [("Hopper-v5", "rgb_array"), pytest.param("Ant-v4", "depth_array", marks=pytest.mark.slow)],
)
def test_frames_are_the_references_and_change_nothing(env_id, render_mode):
    program = f"""
        import gymnasium, numpy as np
        from support import random_actions, side_by_side
        pair = side_by_side("{env_id}", 2, render_mode="{render_mode}", width=96, height=64)
        pair.reset(seed=0)
        seen = set()
        for actions in random_actions(pair.ours, 6):
            frames = pair.ours.render()
            pair.compare("frames", frames, pair.reference.render())
            seen |= {{frame.tobytes() for frame in frames}}
            pair.step(actions)
        print(len(seen), frames[0].shape[:2])
        pair.close()
        """
    assert run_python(program, MUJOCO_GL="osmesa") == "12 (64, 96)"


@pytest.mark.thorough
def test_an_env_takes_far_less_memory_than_gymnasiums():
    def kibibytes(maker):
        program = f"""
            import envbatch, gymnasium, memory
            gymnasium.make("Ant-v5").reset()
            before = memory.status("VmHWM")
            envs = {maker}.make_vec("Ant-v5", 64, "sync"{", num_threads=2" * (maker == "envbatch")})
            envs.reset(seed=0)
            result = envs.step(envs.action_space.sample())
            print(memory.status("VmHWM") - before)
            """
        return int(run_python(program))

    assert kibibytes("envbatch") < kibibytes("gymnasium") / 2
