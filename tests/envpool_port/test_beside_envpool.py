"""envbatch.envpool beside the real EnvPool, which `make bench` installs."""

import envbatch.envpool as ours
import numpy as np
import pytest
from envpool_support import GAMES, OTHERS, SUITE, assert_equal, layout

theirs = pytest.importorskip("envpool")
pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def pair(task_id, env_type="gymnasium", **options):
    return [each.make(task_id, env_type, num_threads=1, **options) for each in (ours, theirs)]


def call(pools, name, *arguments):
    results = [getattr(each, name)(*arguments) for each in pools]
    assert_equal(*results)
    return results[0]


def play(pools, steps, resets=0.0):
    """Some of the envs in any order, as Tianshou steps them. Gives the results."""
    random, size = np.random.default_rng(0), len(pools[0])
    results = []
    call(pools, "reset")
    for _ in range(steps):
        ids = random.permutation(size)[: random.integers(1, size + 1)].astype(np.int32)
        if random.random() < resets:
            call(pools, "reset", ids)
        actions = random.integers(pools[0].spec.action_space.n, size=len(ids))
        results.append(call(pools, "step", actions, ids))
    return results


def test_the_ids_are_envpools():
    assert set(ours.list_all_envs()) <= set(theirs.list_all_envs())
    games = {
        name
        for name, (module, *_) in theirs.registration.registry.specs.items()
        if module == "envpool.atari"
    }
    assert games == set(GAMES)


def slow_unless_v5(name):
    is_slow = name[-1] != "5" and f"{name[:-1]}5" in OTHERS and name != "Ant-v3"
    return pytest.param(name, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("task_id", [*map(slow_unless_v5, OTHERS), "TicTacToe3d-v5"])
def test_defaults_spaces_and_layout(task_id):
    pools = pair(task_id, num_envs=2)
    ours_config, their_config = ({**each.config, "base_path": ""} for each in pools)
    assert ours_config == their_config
    first, second = (each.spec for each in pools)
    assert first.reward_threshold == second.reward_threshold
    # Where EnvPool gives no bounds, its lower one is positive by mistake.
    is_unbounded = np.all(getattr(second.observation_space, "low", 0) == np.finfo("f4").tiny)
    assert is_unbounded or first.observation_space == second.observation_space
    assert first.action_space == second.action_space
    assert first.action_spec() == second.action_spec()
    assert first.observation_spec().obs.dtype == second.observation_spec().obs.dtype
    assert layout(first.observation_spec()) == layout(second.observation_spec())

    actions = np.zeros((2, *first.action_space.shape))
    assert layout(pools[0].reset()) == layout(pools[1].reset())
    assert layout(pools[0].step(actions)) == layout(pools[1].step(actions))


@pytest.mark.parametrize(
    "task_id",
    [pytest.param(each, marks=[pytest.mark.slow] * ("Hop" not in each)) for each in SUITE],
)
def test_a_task_of_deepmind_control_has_envpools_layout_without_its_unused_entries(task_id):
    pools = pair(task_id, "dm", num_envs=2, max_episode_steps=2)
    assert {**pools[0].config, "base_path": ""} == {**pools[1].config, "base_path": ""}
    assert pools[0].action_spec() == pools[1].action_spec()
    for _ in range(4):
        steps = [each.step(np.zeros((2, *each.action_spec().shape))) for each in pools]
        entries, expected = (layout(each.observation._asdict()) for each in steps)
        assert len(entries) > 3 and entries.items() <= expected.items()
        assert_equal(*((each.step_type, each.discount) for each in steps))


@pytest.mark.parametrize("env_type", ["gym", "dm"])
def test_an_env_without_chance_is_equal(env_type):
    pools = pair("CliffWalking-v0", env_type, num_envs=3)
    call(pools, "step", np.zeros(3, int))  # before any reset
    play(pools, 60, resets=0.1)


def test_acrobots_state_is_its_angles():
    for envs in pair("Acrobot-v1", num_envs=2):
        envs.reset()
        for step in range(60):
            observations, *_, info = envs.step(np.full(2, step // 5 % 2 * 2))
        np.testing.assert_allclose(np.sin(info["state"]), observations[:, [1, 3]], atol=1e-6)
        np.testing.assert_allclose(np.cos(info["state"]), observations[:, [0, 2]], atol=1e-6)


@pytest.mark.parametrize("name", ["Ant-v3", "HalfCheetah-v5", "Humanoid-v5", "Swimmer-v5"])
def test_a_task_without_noise_has_envpools_values(name):
    pools = pair(name, reset_noise_scale=0, ctrl_cost_weight=0.3, forward_reward_weight=1)
    actions = np.full((1, *pools[0].action_space.shape), 0.25)
    for _ in range(3):
        results = [each.step(actions) for each in pools]
        if name == "Humanoid-v5":  # Gymnasium reports the torso, and EnvPool the centre of mass
            for key in ("x_position", "y_position", "distance_from_origin"):
                results[0][4][key] = results[1][4][key]
        assert_equal(*results, tolerance=1e-4)


def test_lives_and_resets_by_hand():
    options = {"episodic_life": True, "reward_clip": True, "max_episode_steps": 200}
    results = play(pair("SpaceInvaders-v5", num_envs=2, seed=3, **options), 400, resets=0.004)
    assert any(each[2].any() for each in results)
    assert any(each[3].any() for each in results)
    assert any((each[4]["reward"] > each[1]).any() for each in results)


def test_whole_games_as_time_steps():
    options = {"zero_discount_on_life_loss": True, "seed": [7, -5], "stack_num": 2}
    steps = play(pair("Breakout-v5", "dm", num_envs=2, **options), 350)
    assert any(each.observation.terminated.any() for each in steps)
    assert any((each.mid() & (each.discount == 0)).any() for each in steps)


@pytest.mark.parametrize(
    "options",
    [
        {"gray_scale": False, "img_height": 60, "img_width": 50, "frame_skip": 3, "noop_max": 5},
        {"mode": 4, "difficulty": 1, "full_action_space": True, "use_fire_reset": False},
        {"repeat_action_probability": 0.25, "seed": 0, "episodic_life": True},
        {"frame_skip": 1, "task": "pong"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_games_options(options):
    play(pair("Breakout-v5", "dm", max_episode_steps=50, **options), 70, resets=0.03)


def test_first_ready_games():
    played = []
    for envs in pair("Pong-v5", num_envs=3, batch_size=2, max_episode_steps=8):
        rows = [[] for _ in range(3)]
        envs.async_reset()
        while min(map(len, rows)) < 12:
            observations, _, _, truncated, info = envs.recv()
            for row, env in enumerate(info["env_id"]):
                rows[env].append((observations[row], truncated[row], info["elapsed_step"][row]))
            envs.send({"action": info["elapsed_step"] % 6, "env_id": info["env_id"]})
        envs.recv()
        played.append([each[:12] for each in rows])
    assert_equal(*played)


def test_a_games_picture():
    pools = pair("Pong-v5", num_envs=2, render_mode="rgb_array", render_env_id=1)
    play(pools, 5)
    call(pools, "render")
    call(pools, "render", [1, 0])


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_every_game(game):
    pools = pair(game, episodic_life=True, max_episode_steps=80)
    play(pools, 100, resets=0.02)
