"""The accuracy promises, against live Gymnasium."""

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families import classic, toy_text
from envbatch._tools.check.compare import DEFAULT_HORIZON, SideBySide
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st
from support import FLOAT_IDS, IDS, side_by_side, with_each_mode


def test_every_native_id_is_tested():
    assert {*classic.FAMILY.ids(), *toy_text.FAMILY.ids()} == set(IDS)


@pytest.mark.parametrize(("env_id", "mode"), with_each_mode(IDS))
def test_exact_envs_follow_the_reference_for_whole_episodes(env_id, mode):
    # CliffWalking has no time limit, and random play seldom finishes it.
    limit = {"max_episode_steps": 300} if env_id.startswith("Cliff") else {}
    played = side_by_side(env_id, 5, mode, **limit).play(1100, seed=1)
    assert played.terminations + played.truncations >= 5


@pytest.mark.parametrize(("env_id", "mode"), with_each_mode(IDS))
def test_default_envs_follow_the_reference_for_100_steps(env_id, mode):
    # 19 envs fill whole registers and leave some over.
    pair = side_by_side(env_id, 19, mode, exact=False)
    assert pair.play(2 * DEFAULT_HORIZON, seed=2, horizon=DEFAULT_HORIZON).steps == 200


@pytest.mark.parametrize("env_id", IDS)
def test_time_limit_truncates_like_the_reference(env_id, mode):
    pair = side_by_side(env_id, 3, mode, exact=False, max_episode_steps=2)
    assert pair.play(30, seed=1).truncations >= 3


def test_the_time_limit_can_be_removed():
    played = side_by_side("Pendulum-v1", 2, max_episode_steps=-1).play(250, seed=0)
    assert played.truncations == 0


SKILLED_POLICIES = {
    "CartPole-v1": lambda seen: (seen @ [0.1, 0.5, 10, 2] > 0).astype(int),
    "Acrobot-v1": lambda seen: np.where(seen[:, 5] > 0, 2, 0),
    "MountainCar-v0": lambda seen: np.where(seen[:, 1] > 0, 2, 0),
    "MountainCarContinuous-v0": lambda seen: np.where(seen[:, 1:] > 0, 1, -1).astype(np.float32),
    "CliffWalking-v1": lambda seen: np.select([seen == 36, seen % 12 == 11], [0, 2], 1),
}


@pytest.mark.parametrize("env_id", SKILLED_POLICIES)
def test_endings_that_random_play_misses(env_id, mode):
    pair = side_by_side(env_id, 4, mode)
    observations, _ = pair.reset(seed=3)
    for _ in range(510):
        observations = pair.step(SKILLED_POLICIES[env_id](observations))[0]
    played = pair.played
    assert (played.truncations if env_id == "CartPole-v1" else played.terminations) >= 4


@pytest.mark.parametrize("rain", [False, True])
def test_taxi_delivers_fickle_passengers(mode, rain):
    pair = side_by_side(
        "Taxi-v4", 8, mode, is_rainy=rain, fickle_passenger=True, fickle_probability=0.7
    )
    moves = pair.reference.get_attr("P")[0]
    values = np.zeros((500, 6))
    for _ in range(22):  # the longest trip has 18 steps
        best = values.max(axis=1)
        for state, action in np.ndindex(values.shape):
            values[state, action] = sum(
                chance * (reward + (0 if ends else best[after]))
                for chance, after, reward, ends in moves[state][action]
            )
    observations, _ = pair.reset(seed=0)
    for _ in range(200):
        observations = pair.step(values.argmax(axis=1)[observations])[0]
    assert pair.played.terminations >= 40


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("CartPole-v1", {"sutton_barto_reward": True}),
        ("Pendulum-v1", {"g": 1.62}),
        ("MountainCar-v0", {"goal_velocity": 0.05}),
        ("MountainCarContinuous-v0", {"goal_velocity": 0.05}),
        ("FrozenLake-v1", {"is_slippery": False}),
        ("FrozenLake-v1", {"map_name": "8x8"}),
        ("FrozenLake-v1", {"success_rate": 0.8, "reward_schedule": (10, -5, -0.25)}),
        ("FrozenLake-v1", {"success_rate": 1.0}),
        ("FrozenLake-v1", {"success_rate": 0.0}),
        ("FrozenLake-v1", {"desc": ["SFFFH", "FHSFG"]}),
        ("Taxi-v4", {"is_rainy": True}),
        ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.5}),
        ("Taxi-v4", {"fickle_passenger": True}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Blackjack-v1", {"natural": True, "sab": False}),
        ("Blackjack-v1", {"natural": False, "sab": False}),
        ("Blackjack-v1", {"natural": True, "sab": True}),
    ],
    ids=str,
)
@pytest.mark.parametrize("exact", [False, True])
def test_constructor_arguments(env_id, arguments, exact):
    pair = side_by_side(env_id, 6, exact=exact, **arguments)
    assert pair.play(300, seed=4, horizon=DEFAULT_HORIZON).steps == 300


@pytest.mark.parametrize("env_id", ["MountainCar-v0", "MountainCarContinuous-v0"])
def test_a_goal_velocity_lets_slow_cars_pass_the_flag(env_id):
    pair = side_by_side(env_id, 4, goal_velocity=0.069)
    observations, _ = pair.reset(seed=0)
    too_slow = 0
    for _ in range(190):
        observations, _, terminated, *_ = pair.step(SKILLED_POLICIES[env_id](observations))
        too_slow += np.sum((observations[:, 0] > 0.5) & ~terminated)
    assert too_slow > 0


def test_a_random_lake_gives_each_env_its_own_map():
    ours = make_vec("FrozenLake-v1", 4, map_name=None)
    maps = [[row.tobytes().decode() for row in desc] for desc in ours.get_attr("desc")]
    assert len({"".join(rows) for rows in maps}) == 4
    reference = gymnasium.vector.SyncVectorEnv(
        [lambda rows=rows: gymnasium.make("FrozenLake-v1", desc=rows) for rows in maps]
    )
    assert SideBySide(ours, reference, 0).play(300, seed=0).terminations > 0


@pytest.mark.parametrize("env_id", FLOAT_IDS)
@pytest.mark.parametrize("exact", [False, True])
def test_reset_options_last_for_one_reset(env_id, exact, mode):
    options = {"low": -0.2, "high": "0.15", "x_init": 0.5, "y_init": np.float32(3), "unknown": 1}
    pair = side_by_side(env_id, 9, mode, exact=exact, max_episode_steps=10)
    usual, _ = pair.reset(seed=5)
    chosen, _ = pair.reset(seed=5, options=options)
    assert not np.array_equal(usual, chosen)
    for _ in range(25):
        pair.step(pair.reference.action_space.sample())


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "MountainCarContinuous-v0"])
@pytest.mark.parametrize("exact", [False, True])
def test_continuous_actions_out_of_range_get_the_references_treatment(env_id, exact):
    pair = side_by_side(env_id, 5, exact=exact)
    pair.reset(seed=0)
    rewards = [
        pair.step(actions)[1]
        for actions in np.random.default_rng(0).normal(0, 20, (80, 5, 1)).astype(np.float32)
    ]
    assert np.min(rewards) < -5


@given(
    env_id=st.sampled_from(IDS),
    num_envs=st.integers(1, 40),
    exact=st.booleans(),
    time_limit=st.integers(1, 12),
    data=st.data(),
)
def test_any_mix_of_steps_seeds_and_masked_resets(env_id, num_envs, exact, time_limit, data):
    mode = data.draw(st.sampled_from(AutoresetMode))
    pair = side_by_side(env_id, num_envs, mode, exact=exact, max_episode_steps=time_limit)
    each = {"min_size": num_envs, "max_size": num_envs}
    seed = st.integers(0, 2**130)
    seeds = st.none() | seed | st.lists(st.none() | seed, **each)
    masks = st.lists(st.booleans(), **each).filter(any).map(np.array)

    pair.reference.action_space.seed(0)
    pair.reset(data.draw(seed))
    for steps in data.draw(st.lists(st.integers(0, 8), min_size=1, max_size=4)):
        for _ in range(steps):
            pair.step(pair.reference.action_space.sample())
        mask = data.draw(st.none() | masks)
        pair.reset(data.draw(seeds), None if mask is None else {"reset_mask": mask})
    assert pair.ours.np_random_seed == pair.reference.np_random_seed
