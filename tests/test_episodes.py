"""Seeds, episode boundaries and Gymnasium's own wrappers."""

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families import mujoco
from envbatch._tools.check.compare import SideBySide, make_pair
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from support import (
    FLOAT_IDS,
    assert_same,
    play,
    random_actions,
    require_gymnasiums_same_step_wrappers,
    side_by_side,
)

MUJOCO_IDS = [
    spec.id
    for spec in gymnasium.registry.values()
    if mujoco.FAMILY.serves(spec) and spec.version == 5 and not spec.namespace
]


def test_an_integer_seed_gives_each_env_that_seed_plus_its_index():
    envs = make_vec("CartPole-v1", 4)
    from_zero, from_one = envs.reset(seed=0)[0], envs.reset(seed=1)[0]
    assert_same(from_zero[1:], from_one[:-1])
    assert_same(envs.reset(seed=[3, 2, 1, 0])[0], from_zero[::-1].copy())
    assert envs.np_random_seed == (3, 2, 1, 0)


@pytest.mark.parametrize(
    "seed", [np.int32(7), np.array(7), (7, 8, 9), range(7, 10), np.arange(7, 10, dtype=np.uint8)]
)
def test_seeds_as_people_have_them(seed):
    envs = make_vec("CartPole-v1", 3)
    assert_same(envs.reset(seed=seed), envs.reset(seed=7))


def test_seeds_that_cross_a_word_boundary():
    pair = side_by_side("CartPole-v1", 4)
    starts = [pair.reset(seed)[0] for seed in (2**32 - 2, 2**64 - 2, 2**128 - 2)]
    assert len(np.unique(np.concatenate(starts), axis=0)) == 12


@pytest.mark.parametrize("env_id", [*FLOAT_IDS, "Taxi-v4", "Blackjack-v1", *MUJOCO_IDS])
def test_starts_vary_between_envs_and_resets_and_repeat_with_the_seed(env_id):
    def starts(envs, seed):
        observations = envs.reset(seed=seed)[0]
        return np.transpose(observations) if isinstance(observations, tuple) else observations

    envs = make_vec(env_id, 8)
    first, second = starts(envs, 0), starts(envs, None)
    assert len(np.unique(first, axis=0)) >= 6
    assert not np.array_equal(first, second)
    assert np.array_equal(starts(envs, 0), first)
    assert np.array_equal(starts(envs, None), second)
    assert not np.array_equal(*(starts(make_vec(env_id, 8), None) for _ in range(2)))


@pytest.mark.parametrize(
    ("mode", "counts"),
    [
        (AutoresetMode.NEXT_STEP, [1, 2, 3, 4, 0, 1]),
        (AutoresetMode.SAME_STEP, [1, 2, 3, 0, 1, 2]),
        (AutoresetMode.DISABLED, [1, 2, 3, 4, 1, 2]),
    ],
)
def test_a_counting_env_limited_to_four_steps(counter, mode, counts):
    pair = side_by_side(counter, 2, mode, max_episode_steps=4)
    pair.reset(seed=0)
    results = [pair.step(np.array([5, 6])) for _ in range(6)]
    assert [result[0][0] for result in results] == counts
    assert [result[3][0] for result in results] == [False, False, False, True, False, False]
    if mode is AutoresetMode.SAME_STEP:
        assert list(results[3][4]["final_obs"]) == [4, 4]


def test_without_autoreset_an_ended_env_waits_for_a_masked_reset(counter):
    envs = make_vec(counter, 2, autoreset_mode="Disabled", max_episode_steps=2)
    envs.reset()
    envs.step([0, 0])
    envs.reset(options={"reset_mask": [True, False]})
    envs.step([0, 0])
    with pytest.raises(RuntimeError, match=r"env 1 has ended.*reset_mask"):
        envs.step([0, 0])
    options = {"reset_mask": np.array([False, True])}
    assert envs.reset(options=options)[0].tolist() == [1, 0]
    assert "reset_mask" in options


def test_episode_statistics_of_three_step_episodes(mode):
    if mode is AutoresetMode.SAME_STEP:
        require_gymnasiums_same_step_wrappers()
    envs = make_vec("CartPole-v1", 1, autoreset_mode=mode, max_episode_steps=3)
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    play(envs, random_actions(envs, 19 if mode is AutoresetMode.NEXT_STEP else 15))
    assert list(envs.length_queue) == list(envs.return_queue) == [3] * 5


def test_the_goal_is_reported_once_in_same_step_mode():
    envs = make_vec("FrozenLake-v1", autoreset_mode="SameStep", is_slippery=False)
    envs.reset(seed=0)
    results = play(envs, [[1], [1], [2], [1], [2], [2], [2], [0]])
    assert [result[1][0] for result in results] == [0, 0, 0, 0, 0, 1, 0, 0]
    assert [result[2][0] for result in results] == [0, 0, 0, 0, 0, 1, 0, 0]
    assert (results[5][0][0], results[5][4]["final_obs"][0]) == (0, 15)


def test_probabilities_stay_whole_when_env_0_has_just_reset():
    envs = make_vec("FrozenLake-v1", 2, max_episode_steps=2)
    envs.reset(seed=0)
    envs.step([3, 3])
    envs.reset(options={"reset_mask": [False, True]})
    envs.step([3, 3])
    assert envs.step([3, 3])[4]["prob"] == pytest.approx([1, 1 / 3])


def test_gymnasiums_observation_normaliser_works_unchanged():
    ours, reference = map(wrappers.NormalizeObservation, make_pair("CartPole-v1", 6, exact=True))
    assert SideBySide(ours, reference, 1e-6).play(100, seed=0).terminations > 0


def test_it_is_a_vector_env():
    with make_vec("CartPole-v1", 3) as envs:
        assert isinstance(envs, gymnasium.vector.VectorEnv)
        assert envs.unwrapped is envs
        assert envs.backend == "native"
        assert "CartPole-v1" in repr(envs)
    assert envs.closed
    envs.close()
