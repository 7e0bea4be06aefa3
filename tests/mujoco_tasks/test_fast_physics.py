"""Batches with physics="fast". contract/ has the rest of their contract."""

import ctypes.util
import dataclasses

import gymnasium
import numpy as np
import pytest
from envbatch import _core, make_vec
from envbatch._families.mujoco.arrays import CONSTANTS
from envbatch._families.mujoco.judge import Judge
from envbatch._simulators.rigid import description, tables
from envbatch._simulators.rigid.dialect import installed_dialect
from envbatch._tools.check.compare import SideBySide
from mujoco_support import IDS, V5_IDS, carry_on, edited, started
from support import assert_same, play, random_actions, run_python

PRECISIONS = pytest.mark.parametrize("precision", ["float64", "float32"])
TANGLED = ["Hopper-v5", "Ant-v5", "HumanoidStandup-v5", "Pusher-v5"]


def fast(env_id, *args, **arguments):
    return started(env_id, *args, physics="fast", **arguments)


def step_errors(envs, steps):
    judge = Judge(envs)
    return np.concatenate([judge(actions)[1] for actions in random_actions(envs, steps)])


def beside_gymnasium(env_id, size, mode="NextStep", tolerance=1e-6, **arguments):
    """For episodes that are too short to drift. The Humanoids' own solver stops early."""
    mode = gymnasium.vector.AutoresetMode(mode)
    theirs = gymnasium.make_vec(env_id, size, "sync", {"autoreset_mode": mode}, **arguments)
    for env in theirs.envs:
        env.unwrapped.model.opt.solver, env.unwrapped.model.opt.tolerance = 2, 0
    ours = make_vec(env_id, size, autoreset_mode=mode, physics="fast", **arguments)
    return SideBySide(ours, theirs, tolerance)


@pytest.mark.parametrize("env_id", IDS)
def test_spaces_resets_rewards_endings_and_infos_are_gymnasiums(env_id):
    pair = beside_gymnasium(
        env_id, 2, ("NextStep", "SameStep")[len(env_id) % 2], max_episode_steps=5
    )
    played = pair.play(13, seed=0)
    assert played.terminations + played.truncations >= 4


@PRECISIONS
@pytest.mark.parametrize("env_id", V5_IDS)
def test_single_steps_agree_with_mujoco(env_id, precision):
    errors = step_errors(fast(env_id, 3, 25, precision=precision), 15)
    if precision == "float64":
        assert errors.max() < 1e-6
    else:
        assert 1e-9 < np.median(errors) < 5e-3


@pytest.mark.parametrize("steps", [40, pytest.param(1500, marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_solver_settles_in_float32_for_bodies_that_thrash_on_the_floor(steps):
    envs = fast("Humanoid-v5", 512, 0, precision="float32", terminate_when_unhealthy=False)
    for actions in random_actions(envs, 40) * (steps // 40):
        observations = envs.step(np.sign(actions))[0]
    assert np.isfinite(observations).all() and np.median(observations[:, 0]) < 1


def test_the_pusher_pushes_its_cylinder_as_in_mujoco():
    envs = fast("Pusher-v5", 16, 0)
    qpos = np.array(envs.get_attr("data.qpos"))
    qpos[:, 1] = 0.3
    envs.set_state(qpos, np.zeros(11))
    hands, objects = (np.array(envs.call("get_body_com", each)) for each in ("tips_arm", "object"))
    offsets = np.random.default_rng(0).uniform(-0.035, 0.035, (16, 2))
    qpos[:, 7:9] += (hands - objects)[:, 1::-1] + offsets
    envs.set_state(qpos, np.zeros(11))
    # Older versions of MuJoCo find deep contacts with a cylinder less exactly.
    assert step_errors(envs, 6).max() < (
        1e-6 if installed_dialect().lays_capsules_on_caps else 1e-3
    )
    assert np.count_nonzero(np.array(envs.get_attr("data.qvel"))[:, 7]) > 4


@PRECISIONS
@pytest.mark.parametrize("env_id", TANGLED)
def test_an_env_depends_on_neither_its_batch_nor_threads_nor_instruction_set(
    env_id, precision, monkeypatch
):
    def trajectory(rows, threads):
        envs = make_vec(env_id, len(rows), num_threads=threads, physics="fast", precision=precision)
        envs.reset(seed=rows)
        return np.array([np.column_stack(envs.step(each[rows])[:3]) for each in actions])

    actions = random_actions(make_vec(env_id, 19), 25)
    expected = trajectory([*range(19)], 3)
    for name in _core.instruction_sets():
        monkeypatch.setenv("ENVBATCH_ISA", name)
        for rows in ([18, 2, 7], [5]):
            assert trajectory(rows, 1).tobytes() == expected[:, rows].tobytes()


def test_each_async_trajectory_equals_its_synchronous_one():
    synchronous = make_vec("Hopper-v5", 40, physics="fast")
    actions = np.array(random_actions(synchronous, 200))
    expected = [synchronous.reset(seed=0), *play(synchronous, actions)]
    envs = make_vec("Hopper-v5", 40, batch_size=29, num_threads=3, physics="fast")
    envs.async_reset(seed=0)
    steps = np.zeros(40, int)
    for _ in range(100):
        observations, *_, info = envs.recv()
        for row, env in enumerate(ids := info["env_id"]):
            assert_same(observations[row], expected[steps[env]][0][env])
        envs.send(actions[steps[ids], ids], ids)
        steps[ids] += 1


@pytest.mark.parametrize("name", sorted(CONSTANTS.keys() - {"model.dof_frictionloss"}))
def test_a_constant_changed_for_one_env_acts_as_in_mujoco(name):
    env_id = "Swimmer-v5" if name.endswith("wind") else "HumanoidStandup-v5"
    envs, untouched = (make_vec(env_id, 3, physics="fast") for _ in range(2))
    envs.set_attr(name, [None, envs.get_attr(name)[1] * 1.1 + 0.02, None])
    envs.reset(seed=0), untouched.reset(seed=0)
    assert step_errors(envs, 10).max() < 1e-6
    play(untouched, random_actions(untouched, 10))
    positions = (np.array(each.get_attr("data.qpos")) for each in (envs, untouched))
    assert np.equal(*positions).all(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize("env_id", ["Pusher-v5", "Swimmer-v5"])
def test_a_constant_changed_for_all_envs_after_some_steps(env_id):
    envs = fast(env_id)
    envs.set_attr("model.body_mass", envs.get_attr("model.body_mass")[0] * 1.5)
    envs.set_attr("data.qfrc_applied", envs.get_attr("data.qfrc_applied")[0] + 0.1)
    assert step_errors(envs, 4).max() < 1e-6


def test_friction_in_joints_is_refused_and_changes_nothing():
    envs = fast("Hopper-v5")
    before = envs.snapshot()
    with pytest.raises(ValueError, match=r"env 1 .*dof_frictionloss must be zero"):
        envs.set_attr("model.dof_frictionloss", [None, np.ones(6), None])
    assert envs.snapshot() == before


def test_a_force_applied_to_one_env_lasts_until_its_reset():
    pair = beside_gymnasium("Ant-v5", 2, max_episode_steps=5)
    pair.reset(seed=0)
    forces = np.array(pair.ours.get_attr("data.xfrc_applied"))
    forces[1, 2] = pair.reference.envs[1].unwrapped.data.xfrc_applied[2] = [0.4, 0, 1, 0, 0.2, 0]
    pair.ours.set_attr("data.xfrc_applied", forces)
    carry_on(pair, 12)
    assert not np.any(pair.ours.get_attr("data.xfrc_applied"))


@pytest.mark.parametrize("env_id", ["Ant-v5", "Humanoid-v5", "Reacher-v4", "HalfCheetah-v5"])
def test_set_state_acts_as_in_gymnasium(env_id):
    pair, source = beside_gymnasium(env_id, 3), started(env_id, 2)
    pair.reset(seed=7)
    qpos, qvel = (source.get_attr(name) for name in ("data.qpos", "data.qvel"))
    pair.ours.set_state(qpos, qvel, [2, 0])
    for env, *state in zip([2, 0], qpos, qvel, strict=True):
        pair.reference.envs[env].unwrapped.set_state(*state)
    carry_on(pair, 3)


@pytest.mark.parametrize("env_id", ["Ant-v5", "HalfCheetah-v5"])
def test_snapshots_pass_between_the_two_physics(env_id):
    for source, target in ((fast, started), (started, fast)):
        one, other = source(env_id), target(env_id, steps=1)
        other.restore(one.snapshot())
        carry_on(SideBySide(one, other, 1e-6), 3)


@PRECISIONS
@pytest.mark.parametrize("speed", [1e9, 1e11])
def test_a_diverging_env_is_named_and_reset_and_spoils_no_other(precision, speed):
    envs, calm = (fast("Swimmer-v5", 5, precision=precision) for _ in range(2))
    reference = started("Swimmer-v5", 5)
    actions = envs.action_space.sample()
    results = []
    for each in (envs, reference):
        each.set_state(np.zeros(5), np.full(5, speed), [3])
        with pytest.warns(RuntimeWarning, match=r"env 3 of Swimmer-v5: .*Q(ACC|VEL).*unstable"):
            results.append(each.step(actions)[0])
    assert_same(results[0][3], results[1][3])
    assert_same(np.delete(results[0], 3, 0), np.delete(calm.step(actions)[0], 3, 0))
    assert envs.get_attr("data.time")[3] == reference.get_attr("data.time")[3]


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Ant-v5"])
def test_an_env_that_has_just_blown_up_can_be_restored_and_changed(env_id):
    envs = fast(env_id)
    envs._pool.write({"qpos": envs.get_attr("data.qpos")[0] * np.nan}, np.array([1], np.uint32))
    envs.restore(envs.snapshot())
    envs.set_attr("model.opt.gravity", [0, 0, -5])
    with pytest.warns(RuntimeWarning, match=r"env 1 .*QPOS"):
        assert np.isfinite(envs.step(envs.action_space.sample())[0]).all()


@PRECISIONS
def test_an_env_far_from_the_start_moves_as_one_that_is_near(precision):
    envs = fast("Ant-v5", 2, precision=precision)
    qpos, qvel = (envs.get_attr(name)[0] for name in ("data.qpos", "data.qvel"))
    envs.set_state([qpos, qpos + 500 * (np.arange(15) < 2)], qvel)
    near, far = envs.step(np.ones((2, 8)))[0]
    np.testing.assert_allclose(far, near, atol=1e-4)


def test_a_changed_xml_file_is_followed(tmp_path):
    changes = [('size="0.04 0.25"', 'size="0.07 0.2"'), ('timestep="0.002"', 'timestep="0.003"')]
    changes += [
        ("</worldbody>", '<geom type="sphere" size="0.2" pos="0.1 0.1 -0.15"/></worldbody>')
    ]
    path = edited(tmp_path, "hopper.xml", *changes)
    assert step_errors(fast("Hopper-v5", xml_file=path, frame_skip=3), 20).max() < 1e-6


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('integrator="RK4"', 'integrator="implicit"', "the implicit integrator"),
        ("<option ", '<option cone="elliptic" ', "elliptic friction cones"),
        ("<option ", '<option noslip_iterations="3" ', "opt.noslip_iterations"),
        ('timestep="0.002"/>', 'timestep="0.002"><flag gravity="disable"/></option>', "gravity="),
        ("<joint armature", '<joint frictionloss="0.1" armature', "friction loss in joints"),
        ('<body name="torso"', '<body gravcomp="1" name="torso"', "body_gravcomp"),
        ("</worldbody>", '<geom type="box" size="1 1 1" pos="9 0 0"/></worldbody>', "box geoms"),
        ("</worldbody>", '<body mocap="true"/></worldbody>', "mocap bodies"),
        ("<actuator>", '<actuator><position joint="leg_joint"/>', "actuators that are not motors"),
        ('solimp=".8 .8 .01"', 'solimp=".8 .9 .01 .5 40"', "a solimp power of 40"),
        ("<actuator>", '<equality><joint joint1="leg_joint"/></equality><actuator>', "equality"),
    ],
)
def test_any_other_feature_is_refused_by_name(tmp_path, old, new, named):
    path = edited(tmp_path, "hopper.xml", (old, new))
    for wrappers in (None, [gymnasium.wrappers.ClipAction]):
        with pytest.raises(ValueError, match=f"Fast physics cannot run Hopper.*{named}"):
            make_vec("Hopper-v5", xml_file=path, physics="fast", wrappers=wrappers)
    make_vec("Hopper-v5", xml_file=path).close()


def test_a_heap_past_the_limit_is_an_error_that_names_its_env(tmp_path):
    geoms = "".join(f'<geom size="0.1" pos="0 0 {index / 999}" condim="3"/>' for index in range(30))
    bodies = "".join(
        f'<body pos="{x} 0 50"><joint type="slide" axis="1 0 0" limited="false"/>{geoms}</body>'
        for x in (9, 19)
    )
    path = edited(tmp_path, "hopper.xml", ("</worldbody>", f"{bodies}</worldbody>"))
    envs = fast("Hopper-v5", 3, 1, xml_file=path)
    envs.set_state([0, 1.25, 0, 0, 0, 0, 5, -4.95], np.zeros(8), [1])
    with pytest.raises(RuntimeError, match="env 1 of Hopper-v5 failed: its moving bodies touch"):
        envs.step(np.zeros((3, 3)))
    envs.reset(seed=0)
    assert np.isfinite(envs.step(np.zeros((3, 3)))[0]).all()


def test_a_mujoco_that_moves_in_another_way_is_refused(monkeypatch):
    real = installed_dialect()
    other = dataclasses.replace(real, corrects_turns=not real.corrects_turns)
    monkeypatch.setattr(description, "installed_dialect", lambda: other)
    monkeypatch.setattr(tables, "_PASSED", {})
    with pytest.raises(ValueError, match="it differs from MuJoCo"):
        make_vec("Ant-v5", physics="fast")


def test_it_is_never_chosen_unasked_and_its_arguments_are_taken_as_people_write_them():
    def last(**arguments):
        return started("Hopper-v5", 2, 8, **arguments).get_attr("data.qvel")[0].tobytes()

    assert last() == last(physics="Reference") == last(physics=None, precision="float64")
    assert last() != last(physics="FAST") == last(physics="fast", precision=np.float64)
    narrow = {
        last(physics="fast", precision=each) for each in ("Float32", np.float32, np.dtype("f4"))
    }
    assert len(narrow) == 1 and narrow != {last(physics="fast")}
    make_vec("CartPole-v1", physics="reference").close()


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("Hopper-v5", {"physics": "quick"}, "physics must be one of 'reference', 'fast'"),
        ("Hopper-v5", {"physics": "fast", "precision": "float16"}, "precision must be one of"),
        ("Hopper-v5", {"precision": "float32"}, "needs physics='fast'"),
        ("CartPole-v1", {"physics": "fast"}, "is for tasks on MuJoCo, and CartPole-v1 is not one"),
    ],
)
def test_misuse(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_vec(env_id, **arguments)


def test_an_env_of_the_users_keeps_its_own_arguments_of_those_names():
    class Own(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(2)

        def __init__(self, physics, precision):
            self.given = physics, precision

    spec = gymnasium.envs.registration.EnvSpec("Own-v0", Own)
    arguments = {"backend": "process", "vector_kwargs": {"context": "fork"}}
    with make_vec(spec, physics="soft", precision=3, **arguments) as envs:
        assert envs.get_attr("given") == (("soft", 3),)


def test_its_spec_makes_it_again():
    envs = make_vec("Hopper-v5", 2, physics="fast", precision="float32")
    twin, actions = make_vec(envs.spec), random_actions(envs, 5)
    assert_same(*([each.reset(seed=0), *play(each, actions)] for each in (envs, twin)))


@pytest.mark.thorough
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs libOSMesa")
def test_mujoco_draws_the_present_state():
    program = """
        import envbatch, gymnasium, numpy as np
        arguments = dict(render_mode="rgb_array", width=96, height=64)
        arguments["terminate_when_unhealthy"] = False
        envs = envbatch.make_vec("Hopper-v5", physics="fast", **arguments)
        single = envbatch.make("Hopper-v5", physics="fast", **arguments)
        plain, seen = gymnasium.make("Hopper-v5", **arguments), set()
        envs.reset(seed=0), single.reset(seed=0), plain.reset(seed=0)
        for _ in range(3):
            plain.unwrapped.set_state(envs.get_attr("data.qpos")[0], envs.get_attr("data.qvel")[0])
            expected = plain.render().astype(int)
            seen.add(expected.tobytes())
            print(np.array_equal(envs.render()[0], expected))
            print(np.abs(single.render() - expected).mean() < 0.5)
            for _ in range(6):
                envs.step(-np.ones((1, 3))), single.step(-np.ones(3, np.float32))
        print(len(seen))
        envs.close(), single.close(), plain.close()
        """
    assert run_python(program, MUJOCO_GL="osmesa").split() == ["True"] * 6 + ["3"]


def test_an_env_takes_under_16_kib():
    program = """
        import envbatch, memory
        envbatch.make_vec("Humanoid-v5", physics="fast").reset()
        before = memory.status("VmHWM")
        envs = envbatch.make_vec("Humanoid-v5", 1024, num_threads=2, physics="fast")
        envs.reset(seed=0)
        for _ in range(3):
            result = envs.step(envs.action_space.sample())
        print((memory.status("VmHWM") - before) / 1024)
        """
    assert float(run_python(program)) < 16
