"""What envbatch.envpool promises, as far as that can be seen without EnvPool."""

import copy
import pickle

import envbatch
import envbatch.envpool as envpool
import gymnasium
import numpy as np
import pytest
from envpool_support import OTHERS, assert_equal, leaves

TAXI, POLE = "Taxi-v3", "CartPole-v1"
ONES = np.ones(4, int)


def started(task_id=POLE, num_envs=4, **options):
    envs = envpool.make_gymnasium(task_id, num_envs=num_envs, **options)
    envs.reset()
    return envs


@pytest.mark.parametrize(
    ("task_id", "options", "env_id", "arguments"),
    [
        ("phys2d/CartPole-v0", {}, "CartPole-v0", {}),
        ("Pendulum-v1", {}, "Pendulum-v1", {}),
        ("FrozenLake-v1", {"size": 8}, "FrozenLake8x8-v1", {}),
        (TAXI, {}, "Taxi-v4", {}),
        ("CliffWalking-v0", {"is_slippery": True}, "CliffWalkingSlippery-v1", {}),
        ("Blackjack-v1", {"natural": 1, "sab": 0}, "Blackjack-v1", {"natural": True, "sab": False}),
        ("Hopper-v3", {"healthy_z_min": 1.24}, "Hopper-v4", {"healthy_z_range": (1.24, np.inf)}),
        (
            "Reacher-v5",
            {"dist_cost_weight": 3, "ctrl_cost_weight": 2, "frame_skip": 3},
            "Reacher-v5",
            {"reward_dist_weight": 3, "reward_control_weight": 2, "frame_skip": 3},
        ),
    ],
)
def test_the_numbers_are_gymnasiums(task_id, options, env_id, arguments):
    envs = envpool.make(task_id, "gym", num_envs=4, seed=5, max_episode_steps=9, **options)
    reference = gymnasium.make_vec(env_id, 4, "sync", max_episode_steps=9, **arguments)
    reference.action_space.seed(0)

    def assert_close(ours, expected):
        expected = np.stack(expected, 1) if isinstance(expected, tuple) else expected
        np.testing.assert_allclose(ours, expected, 1e-5, 1e-5)

    assert_close(envs.reset()[0], reference.reset(seed=5)[0])
    for _ in range(100):
        actions = reference.action_space.sample()
        ours, expected = envs.step(actions), reference.step(actions)
        assert_close(ours[0], expected[0])
        assert_close(ours[1], expected[1])
        assert_equal(ours[2:4], (expected[2] & ~expected[3], expected[3]))
        assert ours[4]["elapsed_step"].tolist() == list(reference.get_attr("_elapsed_steps"))


@pytest.mark.parametrize("task_id", [*(each for each in OTHERS if each[-1] != "4"), "Pooyan-v5"])
def test_a_time_step_fits_its_specs(task_id):
    envs = envpool.make_dm(task_id)
    envs.reset()
    step = envs.step([envs.action_spec().generate_value()])
    specs = leaves(envs.observation_spec())
    assert specs.keys() == leaves(step.observation).keys()
    for path, values in leaves(step.observation).items():
        specs[path].validate(values[0])


def test_time_steps():
    import dm_env

    envs = envpool.make("Pendulum-v1", "dm", max_episode_steps=2)
    steps = [envs.step([[0]]) for _ in range(4)]
    assert [each.step_type.item() for each in steps] == [0, 1, 2, 0]
    assert [each.discount.item() for each in steps] == [1, 1, 0, 1]
    assert isinstance(envs, dm_env.Environment)
    assert_equal(pickle.loads(pickle.dumps(steps)), steps)


def test_an_episode_that_ends_in_both_ways_is_truncated():
    envs = started("Blackjack-v1", max_episode_steps=1)
    _, _, terminated, truncated, _ = envs.step(0 * ONES)  # to stick ends a hand
    assert truncated.all()
    assert not terminated.any()


def test_a_tasks_infos_have_envpools_names_and_start_at_zero():
    envs = envpool.make_gymnasium("Humanoid-v5", max_episode_steps=1)
    reference = gymnasium.make("Humanoid-v5")
    assert reference.reset(seed=42)[1]["x_position"] != 0
    assert envs.reset()[1]["x_position"] == 0
    action = np.full(17, 0.25, np.float32)
    info, expected = envs.step([action])[4], reference.step(action)[4]
    for key, name in [("linvel", "forward"), ("quadctrl", "ctrl"), ("alive", "survive")]:
        assert info[f"reward_{key}"] == pytest.approx(expected[f"reward_{name}"])


def test_a_game_goes_on_after_a_lost_life_until_it_is_reset():
    options = {"episodic_life": True, "seed": 1}
    envs = started("SpaceInvaders-v5", 1, reward_clip=True, **options)
    plain = envbatch.make_vec("ALE/SpaceInvaders-v5", preset="envpool", episodic_life=True)
    plain.reset(seed=1)
    steps, score, clipped, lost = 0, 0, 0, False
    while not lost:
        observations, rewards, lost, _, info = envs.step([1])
        expected = plain.step([1])
        assert (observations == expected[0]).all()
        assert info["reward"] == expected[1]
        steps, score, clipped = steps + 1, score + info["reward"], clipped + rewards
    assert score > clipped > 0
    for each in (info, envs.step([1])[4]):
        assert (each["lives"], each["elapsed_step"], each["terminated"]) == (2, steps, 0)
    info = envs.reset([0])[1]
    assert (info["lives"], info["elapsed_step"]) == (3, 0)


def test_a_games_end_is_told_from_its_time_limit():
    def last_step(**options):
        envs = started("Breakout-v5", 1, **options)
        while not any((result := envs.step([1]))[2:4]):
            pass
        return result[2].item(), result[3].item(), result[4]["terminated"].item(), result[4]

    *flags, info = last_step()
    assert flags == [True, False, 1]
    assert last_step(max_episode_steps=info["elapsed_step"][0])[:3] == (False, True, 1)
    assert last_step(max_episode_steps=5)[:3] == (False, True, 0)


def test_a_lost_life_can_zero_the_discount():
    envs = envpool.make_dm("Breakout-v5", zero_discount_on_life_loss=True)
    steps = [envs.step([1]) for _ in range(40)]
    lives = np.concatenate([each.observation.lives for each in steps])
    assert lives[-1] == 4
    assert [each.discount.item() for each in steps] == [1, *(np.diff(lives) == 0)]


@pytest.mark.parametrize("task_id", ["Blackjack-v1", "Acrobot-v1"])
@pytest.mark.parametrize("order", [[3, 0], [2, 0, 3, 1]])
def test_rows_come_in_the_order_of_env_id(task_id, order):
    whole, some = (envpool.make_gymnasium(task_id, num_envs=4) for _ in range(2))

    def rows(result):
        return {path: each[order] for path, each in leaves(result).items()}

    assert_equal(leaves(some.reset(order)), rows(whole.reset()))
    for actions in np.random.default_rng(0).integers(2, size=(8, 4)):
        assert_equal(leaves(some.step(actions[order], order)), rows(whole.step(actions)))


def test_a_reset_of_some_leaves_the_others_alone():
    envs, twin = started(), started()
    envs.step(ONES), twin.step(ONES)
    _, info = envs.reset(options={"reset_mask": [False, True, False, False]})
    assert info["env_id"].tolist() == [1]
    ours, untouched = envs.step(ONES), twin.step(ONES)
    assert ours[4]["elapsed_step"].tolist() == [2, 1, 2, 2]
    assert (ours[0] == untouched[0]).all(1).tolist() == [True, False, True, True]


def test_first_ready_stepping_gives_each_env_its_own_trajectory():
    together = envpool.make_gymnasium(TAXI, num_envs=5, max_episode_steps=4)
    expected = [together.step(np.full(5, step % 6)) for step in range(60)]
    envs = envpool.make_gymnasium(TAXI, num_envs=5, batch_size=2, max_episode_steps=4)
    assert (envs.is_async, together.is_async) == (True, False)
    envs.async_reset()
    counts, result = np.zeros(5, int), envs.recv()
    for _ in range(50):
        ids = result[4]["env_id"]
        for row, env in enumerate(ids):
            for path, each in leaves(expected[counts[env]]).items():
                assert leaves(result)[path][row] == each[env]
        counts[ids] += 1
        result = envs.step(counts[ids] % 6, ids)
    assert counts.min() > 10


def test_actions_and_ids_as_people_have_them():
    import torch

    actions, ids = np.array([1, 0]), np.array([2, 1])
    expected = started().step(actions, ids)
    for arguments in [
        ([1, 0], (2, 1)),
        (np.array([1.0, 9, 0])[::2], ids.astype(np.uint8)),
        (torch.tensor([1.0, 0], requires_grad=True), torch.tensor(ids)),
        ({"action": actions, "env_id": ids},),
        ({"action": actions, "env_id": ids, "players": {"env_id": ids}},),
        ({"action": actions}, ids),
    ]:
        envs = started()
        envs.send(*arguments)
        assert_equal(envs.recv(), expected)


def test_results_are_the_callers_own():
    envs, twin = started("Acrobot-v1"), started("Acrobot-v1")
    for _ in range(3):
        result = envs.step(ONES)
        assert_equal(result, twin.step(ONES))
        for each in [*leaves(result).values(), envs.all_env_ids]:
            each[:] = 1


def test_every_way_to_seed():
    def first(**options):
        return envpool.make_gymnasium(POLE, num_envs=2, **options).reset()[0]

    expected = first(seed=7)
    assert_equal(first(), first(seed=42))
    assert_equal(first(seed=np.array([8, 7]))[::-1], expected)
    assert_equal(first(env_seed=(7, 8)), expected)
    assert_equal(first(seed=-1)[1], first(seed=0)[0])
    envs = started(num_envs=2)
    assert_equal(envs.reset(seed=7)[0], expected)
    assert (envs.reset()[0] != expected).all()
    envs.seed(7)
    assert_equal([envs.reset(env)[0][0] for env in (0, 1)], list(expected))


def test_the_options_can_be_read_and_given_again():
    envs = envpool.make_gymnasium("Walker2d-v5", num_envs=3, seed=[1, 2, 3], healthy_z_max=np.inf)
    assert (len(envs), envs.config["batch_size"], envs.config["env_seed"]) == (3, 3, [1, 2, 3])
    spec = envpool.make_spec("Walker2d-v5", **envs.config)
    assert spec.config == envs.spec.config
    assert spec.config.healthy_z_max == np.inf
    assert spec.action_space == envs.action_space == gymnasium.spaces.Box(-1, 1, (6,), np.float64)


def test_a_copy_goes_on_alike():
    envs = started(max_episode_steps=3)
    envs.step(ONES)
    twin = copy.deepcopy(envs)
    for _ in range(5):
        assert_equal(twin.step(ONES), envs.step(ONES))


def test_pictures():
    envs = started("Pong-v5", 3, render_mode="rgb_array", render_env_id=2)
    for _ in range(20):
        envs.step([2, 2, 3])
    assert envs.render([0, 2]).shape == (2, 210, 160, 3)
    assert [(envs.render() == envs.render(env)).all() for env in (0, 2)] == [False, True]
    with pytest.raises(ValueError, match="camera_id=1"):
        envs.render(camera_id=1)


@pytest.mark.parametrize(
    ("task_id", "options", "kind", "words"),
    [
        ("DogRun-v1", {}, ValueError, "no env 'DogRun-v1'"),
        ("ALE/Pong-v5", {}, ValueError, "nearest is 'Pong-v5'"),
        (None, {}, TypeError, "task_id"),
        (POLE, {"env_type": "jax"}, ValueError, "env_type"),
        (POLE, {"num_env": 2}, TypeError, "'num_env'. Did you mean 'num_envs'"),
        (POLE, {"episodic_life": False}, TypeError, "'episodic_life'"),
        (POLE, {"num_envs": 0}, ValueError, "num_envs"),
        (POLE, {"batch_size": 2}, ValueError, "batch_size"),
        (POLE, {"max_episode_steps": -1}, ValueError, "max_episode_steps"),
        (POLE, {"seed": 2**31}, ValueError, "seed"),
        (POLE, {"seed": None}, TypeError, "seed"),
        (POLE, {"seed": []}, ValueError, "seed"),
        (POLE, {"seed": [1, 2]}, ValueError, "1 envs but 2 seeds"),
        (POLE, {"seed": [1], "env_seed": [1]}, ValueError, "both"),
        (POLE, {"thread_affinity_offset": 0}, ValueError, "thread_affinity_offset=0"),
        (POLE, {"max_num_players": 2}, ValueError, "max_num_players=2"),
        (POLE, {"gym_reset_return_info": False}, ValueError, "gym_reset_return_info"),
        (POLE, {"render_mode": "human"}, ValueError, "'human'"),
        (POLE, {"render_width": 64}, ValueError, "render_width=64"),
        ("Pendulum-v1", {"version": 0}, ValueError, "version=0"),
        ("FrozenLake-v1", {"size": 5}, ValueError, "size"),
        ("Pong-v5", {"use_inter_area_resize": False}, ValueError, "use_inter_area_resize"),
        ("Pong-v5", {"reward_clip": "false"}, TypeError, "reward_clip"),
        ("Pong-v5", {"base_path": "roms"}, ValueError, "base_path"),
        ("Hopper-v4", {"frame_skip": 2}, ValueError, "frame_skip=2 for Hopper-v4"),
        ("Hopper-v5", {"frame_stack": 2}, ValueError, "frame_stack=2"),
        ("Hopper-v5", {"velocity_max": 5}, ValueError, "velocity_max"),
        ("Hopper-v5", {"xml_file": "ant.xml"}, ValueError, "xml_file"),
        ("Hopper-v5", {"from_pixels": True}, ValueError, "from_pixels"),
        ("Ant-v3", {"contact_force_max": 2}, ValueError, "contact_force_max"),
    ],
)
def test_what_is_lacking_or_wrong_is_refused_by_name(task_id, options, kind, words):
    with pytest.raises(kind, match=words):
        envpool.make(task_id, **{"env_type": "gym"} | options)


@pytest.mark.parametrize(
    ("misuse", "kind", "words"),
    [
        (lambda envs: envs.xla(), NotImplementedError, "xla"),
        (lambda envs: envs.recv(), RuntimeError, "nothing to wait for"),
        (lambda envs: envs.render(), RuntimeError, "render_mode"),
        (lambda envs: envs.step([1, 2], [0, 3]), ValueError, "env 3 got action 2"),
        (lambda envs: envs.step([1, 1]), ValueError, "shape"),
        (lambda envs: envs.step([1], [4]), ValueError, "0 to 3"),
        (lambda envs: envs.step([1, 1], [2, 2]), ValueError, "more than once"),
        (lambda envs: envs.send({"actions": ONES}), ValueError, "'actions'"),
        (lambda envs: envs.send({"action": [1], "env_id": [1]}, [2]), ValueError, "one list"),
        (lambda envs: envs.reset([1, 1]), ValueError, "more than once"),
        (lambda envs: envs.reset([]), ValueError, "at least one"),
        (lambda envs: envs.reset(ONES > 0), TypeError, "mask"),
        (lambda envs: envs.reset(seed=[1]), ValueError, "1 seeds"),
        (lambda envs: envs.reset(options={"low": 0}), ValueError, "'low'"),
        (lambda envs: envs.reset(0, options={"reset_mask": ONES > 0}), ValueError, "only one"),
    ],
)
def test_misuse_moves_no_env(misuse, kind, words):
    envs = started()
    with pytest.raises(kind, match=words):
        misuse(envs)
    assert_equal(envs.step(ONES), started().step(ONES))


def test_work_in_flight_is_lost_only_to_a_reset_of_all():
    envs = started()
    envs.send([1], [2])
    for misuse in (lambda: envs.reset([0]), lambda: envs.step(ONES), lambda: envs.send([1], 2)):
        with pytest.raises(RuntimeError, match="env 2 has a result that was not received"):
            misuse()
    assert envs.recv()[4]["elapsed_step"].tolist() == [1]
    envs.send([1], [2])
    assert envs.reset()[1]["elapsed_step"].tolist() == [0] * 4

    envs = started(batch_size=2)
    with pytest.raises(RuntimeError, match="not received"):
        envs.reset([0], seed=1)
    received = [*envs.reset([0])[1]["env_id"], *envs.recv()[4]["env_id"]]
    assert sorted(received) == [0, 2, 3]


def test_a_closed_pool():
    with started() as envs:
        pass
    assert envs.closed
    for use in (envs.reset, envs.recv, envs.async_reset, lambda: envs.step(ONES)):
        with pytest.raises(RuntimeError, match="closed"):
            use()
