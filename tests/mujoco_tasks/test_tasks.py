"""Every task and argument beside Gymnasium."""

import inspect

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families import bench_case as case
from envbatch._families.bench_case import Case
from envbatch._families.mujoco.bare_physics import BareSteps, BatchedSteps
from envbatch._support.specs import original_specs
from gymnasium.envs.registration import load_env_creator
from mujoco_support import IDS, V5_IDS, edited
from support import assert_same, play, random_actions, side_by_side

# A value for every argument that is not its default in any task.
OTHER_VALUES = {
    "contact_cost_range": (1e-4, 0.01),
    "contact_cost_weight": 3e-4,
    "contact_force_range": (-2.0, 30.0),
    "ctrl_cost_weight": 0.37,
    "exclude_current_positions_from_observation": False,
    "forward_reward_weight": 2.5,
    "frame_skip": 3,
    "healthy_angle_range": (-0.05, 0.04),
    "healthy_reward": 3,
    "healthy_state_range": (-2.0, 3.0),
    "healthy_z_range": (0.55, 1.245),
    "impact_cost_range": (0.01, 0.2),
    "impact_cost_weight": 2e-6,
    "include_cfrc_ext_in_observation": False,
    "include_cinert_in_observation": False,
    "include_cvel_in_observation": False,
    "include_qfrc_actuator_in_observation": False,
    "main_body": "aux_1",
    "reset_noise_scale": 0.03,
    "reward_control_weight": 0.3,
    "reward_dist_weight": 1.7,
    "reward_near_weight": 0.9,
    "terminate_when_unhealthy": False,
    "uph_cost_weight": 2.0,
    "use_contact_forces": True,
}


def arguments_of(env_id):
    names = inspect.signature(load_env_creator(gymnasium.spec(env_id).entry_point)).parameters
    return [name for name in names if name not in ("xml_file", "default_camera_config", "kwargs")]


def test_the_tasks_are_all_that_gymnasium_runs():
    gymnasiums = {spec.id for spec in original_specs() if ".mujoco." in str(spec.entry_point)}
    assert (gymnasiums - set(IDS), len(IDS)) == ({"Pusher-v4"}, 21)
    with pytest.raises(ImportError, match="mujoco<3"):
        gymnasium.make("Pusher-v4")


def slow_unless(is_quick, *values):
    return pytest.param(*values, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(
    ("env_id", "mode"),
    [
        slow_unless(turn % 3 == index % 3, env_id, mode)
        for index, env_id in enumerate(IDS)
        for turn, mode in enumerate(gymnasium.vector.AutoresetMode)
    ],
)
def test_a_task_equals_the_reference_across_resets(env_id, mode):
    played = side_by_side(env_id, 3, mode, max_episode_steps=35).play(80, seed=3)
    assert played.terminations + played.truncations >= 6


@pytest.mark.parametrize(
    "env_id", [slow_unless(each in ("HalfCheetah-v5", "Hopper-v5"), each) for each in V5_IDS]
)
def test_a_task_equals_the_reference_for_whole_episodes(env_id):
    played = side_by_side(env_id, 1).play(1010, seed=5)
    assert played.terminations + played.truncations >= 1


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("env_id", "name"), [(env_id, name) for env_id in IDS for name in arguments_of(env_id)]
)
def test_an_argument(env_id, name):
    pair = side_by_side(env_id, 1, max_episode_steps=32, **{name: OTHER_VALUES[name]})
    assert pair.play(40, seed=1).steps == 40
    assert pair.played.terminations + pair.played.truncations > 0


@pytest.mark.parametrize("env_id", V5_IDS)
def test_actions_out_of_range(env_id):
    pair = side_by_side(env_id, 2)
    pair.reset(seed=0)
    for actions in random_actions(pair.ours, 15):
        pair.step(actions * 30)
    assert pair.played.rewards > 0


def test_the_normal_draws_are_numpys_in_the_tails_too():
    envs = make_vec("HalfCheetah-v5", 4000, reset_noise_scale=0.01)
    velocities = envs.reset(seed=0)[0][:, 8:]
    generators = [np.random.default_rng(seed) for seed in range(4000)]
    draws = np.array([(each.random(9), each.standard_normal(9))[1] for each in generators])
    assert np.abs(draws).max() > 3.7  # where the ziggurat's tail begins
    assert_same(velocities, 0.01 * draws)


def test_seed_lists_masks_and_unseeded_resets():
    pair = side_by_side("Humanoid-v5", 3)
    mask = {"reset_mask": np.array([False, True, True])}
    for seed, options in [([5, 2**70, 5], None), (None, None), (9, mask), (None, mask)]:
        pair.reset(seed, options)
        for actions in random_actions(pair.ours, 8):
            pair.step(actions)
    assert pair.played.steps == 32


def test_a_model_with_more_joints_and_state_in_its_actuators(tmp_path):
    joint = '<joint name="tail" axis="0 1 0" range="-1 1"/>'
    tail = f'<body pos="-.6 0 0">{joint}<geom size=".05"/></body>'
    path = edited(
        tmp_path,
        "half_cheetah.xml",
        ('<body name="bthigh"', f'{tail}<body name="bthigh"'),
        ("</actuator>", '<general joint="tail" dyntype="filter" dynprm=".1"/></actuator>'),
    )
    pair = side_by_side("HalfCheetah-v5", 3, xml_file=path, max_episode_steps=30)
    assert pair.ours.single_action_space.shape == (7,)
    assert pair.play(70, seed=0).truncations == 6


def test_a_model_with_sensors_that_fill_in_the_contact_forces(tmp_path):
    path = edited(
        tmp_path,
        "ant.xml",
        ('<body name="front_left_leg"', '<site name="imu"/><body name="front_left_leg"'),
        ("</actuator>", '</actuator><sensor><accelerometer site="imu"/></sensor>'),
    )
    pair = side_by_side("Ant-v5", 3, xml_file=path, max_episode_steps=20, reset_noise_scale=0.5)
    assert pair.play(50, seed=0).rewards > 0


def test_arguments_as_people_have_them(tmp_path, monkeypatch):
    def results(**arguments):
        envs = make_vec("Hopper-v5", 2, **arguments)
        return [envs.reset(seed=0), *play(envs, random_actions(envs, 30))]

    path = edited(tmp_path, "hopper.xml", ('timestep="0.002"', 'timestep="0.001"'))
    expected = results(xml_file=path, healthy_z_range=(1.0, 2.0), terminate_when_unhealthy=True)
    monkeypatch.chdir(tmp_path)
    relative = type(tmp_path)("hopper.xml")
    for heights in ([1, 2], np.array([1, 2], np.float32)):
        given = {"xml_file": relative, "healthy_z_range": heights, "frame_skip": np.int8(4)}
        assert_same(results(terminate_when_unhealthy=1, **given), expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"frame_skip": 0}, ValueError, "frame_skip must be from 1"),
        ({"healthy_z_range": 1}, TypeError, "healthy_z_range must be two numbers"),
        ({"ctrl_cost_weight": "0.5"}, TypeError, "ctrl_cost_weight must be a number"),
        ({"terminate_when_unhealthy": "false"}, TypeError, "True or False"),
        ({"reset_noise_scale": np.inf}, ValueError, "Ant-v5 cannot run with .*reset_noise_scale"),
        ({"main_body": "wing"}, ValueError, "Ant-v5 cannot run with .*wing"),
        ({"ctrl_weight": 1}, TypeError, "ctrl_weight"),
        ({"preset": "raw"}, ValueError, "for Atari"),
        ({"num_envs": 10**9}, MemoryError, "Lower num_envs"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        make_vec("Ant-v5", **arguments)


@pytest.mark.parametrize("baseline", [BareSteps, BatchedSteps])
def test_the_benchmarks_baselines_do_the_physics_that_we_do(baseline, monkeypatch):
    if baseline is BatchedSteps:
        pytest.importorskip("mujoco.batch")
    monkeypatch.setattr("envbatch._families.bench_case._LEAST_ACTIONS", 200)
    replay, envs = baseline(Case("Walker2d-v5", 2, 1), make_vec), make_vec("Walker2d-v5", 2)
    replay.reset()
    envs.reset(seed=0)
    steps = 0
    for actions in case.random_actions(envs):
        replay.step(actions)
        if envs.step(actions)[-1].get("_x_velocity", [False] * 2)[1]:
            qpos = replay._data.qpos if baseline is BareSteps else replay._batch.qpos[1]
            assert np.array_equal(qpos, envs.get_attr("data.qpos")[1])
            steps += 1
    assert 80 < steps < 100
