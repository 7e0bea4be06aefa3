"""Native batches beside Gymnasium's, value for value."""

import numpy as np
import pytest
from box2d_support import (
    HARD_WALKER,
    IDS,
    LANDER,
    RACER,
    SMOOTH_LANDER,
    WALKER,
    equal_pair,
    final_rewards,
    play_well,
)
from envbatch import make_vec
from envbatch._core import instruction_sets
from support import assert_same, play, random_actions, with_each_mode

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("env_id", "mode"), with_each_mode([LANDER, SMOOTH_LANDER, WALKER, HARD_WALKER])
)
def test_random_play_through_crashes_and_resets(env_id, mode):
    assert equal_pair(env_id, 3, mode, max_episode_steps=130).play(300, seed=1).terminations >= 2


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (LANDER, {}),
        (LANDER, {"enable_wind": True, "wind_power": 3.3, "turbulence_power": 1}),
        (SMOOTH_LANDER, {"gravity": -6.5, "enable_wind": True, "wind_power": 2.5}),
    ],
)
def test_a_lander_comes_to_rest(env_id, arguments):
    assert 100 in final_rewards(play_well(equal_pair(env_id, 3, **arguments), 500))


def test_a_lander_drifts_out_of_the_picture():
    pair = equal_pair(LANDER, 2, gravity=-0.1)
    pair.reset(seed=6)
    results = [pair.step(np.zeros(2, int)) for _ in range(260)]
    assert any((each[2] & (np.abs(each[0][:, 0]) >= 1)).any() for each in results)


@pytest.mark.parametrize("env_id", [SMOOTH_LANDER, WALKER, RACER])
def test_actions_on_and_beyond_the_edges(env_id):
    pair, random = equal_pair(env_id, 1), np.random.default_rng(0)
    pair.reset(seed=0)
    edges = np.array([0, -0.0, 0.5, -0.5, 0.9, 1, -1, 7, -1e30, 1e-40], np.float32)
    for _ in range(25 if env_id == RACER else 150):
        pair.step(random.choice(edges, pair.ours.action_space.shape))


def test_a_walker_reaches_the_end():
    rewards = final_rewards(play_well(equal_pair(WALKER, 1), 1600, seed=6))
    assert any(reward != -100 for reward in rewards)


def test_a_walker_stumbles_over_obstacles():
    results = play_well(equal_pair(HARD_WALKER, 2), 700)
    assert len(final_rewards(results)) >= 3


@slow
@pytest.mark.parametrize("env_id", [LANDER, SMOOTH_LANDER, WALKER, HARD_WALKER])
def test_many_whole_episodes(env_id):
    pair = equal_pair(env_id, 8)
    assert len(final_rewards(play_well(pair, 4000))) > 16
    assert pair.play(2500, seed=100).terminations > 32


def test_a_car_drives_off_with_equal_pictures():
    """It covers the zoom of the first second."""
    results = play_well(equal_pair(RACER, 1), 90)
    assert sum(each[1][0] for each in results) > 10


@pytest.mark.parametrize(("arguments", "mode"), with_each_mode([0, 1]))
def test_a_cars_arguments(arguments, mode):
    arguments = [{"continuous": False}, {"domain_randomize": True}][arguments]
    pair = equal_pair(RACER, 2, mode, max_episode_steps=6, **arguments)
    assert pair.play(15, seed=2).truncations == 4


def test_a_reset_may_keep_the_colours():
    pair = equal_pair(RACER, 2, domain_randomize=True)
    assert not np.array_equal(*pair.ours.get_attr("road_color"))
    pair.reset(seed=0)
    colours = pair.ours.get_attr("bg_color")
    pair.reset(options={"randomize": False})
    assert_same(pair.ours.get_attr("bg_color"), colours)
    pair.reset(options={"randomize": "yes", "reset_mask": np.array([False, True])})
    assert [*map(np.array_equal, pair.ours.get_attr("bg_color"), colours)] == [True, False]


def test_a_verbose_car_prints_what_gymnasiums_does(capsys):
    pair, printed = equal_pair(RACER, 3, verbose=True), []
    for envs in (pair.ours, pair.reference):
        envs.reset(seed=35)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] and "retry" in printed[0]


def set_both(pair, **values):
    for name, value in values.items():
        pair.ours.set_attr(name, value)
        pair.reference.set_attr(name, value)


def test_a_finished_lap_is_in_the_info(mode):
    pair = equal_pair(RACER, 2, mode)
    pair.reset(seed=0)
    set_both(pair, new_lap=[False, True])
    info = pair.step(np.zeros((2, 3), np.float32))[4]
    assert info.get("final_info", info)["lap_finished"].tolist() == [False, True]
    assert pair.step(np.zeros((2, 3), np.float32))[4] == {}


def test_the_score_is_written_as_pygame_writes_it():
    pair = equal_pair(RACER, 1)
    pair.reset(seed=0)
    for score in (-0.3, 0.5, 1.5, 1e-5, -11.1, 174.0, 741.0, 999.5, 1122334455.0, -9080706050.0):
        set_both(pair, reward=score)
        pair.step(np.zeros((1, 3), np.float32))


@slow
def test_every_pair_of_signs_in_the_score():
    pair = equal_pair(RACER, 1, max_episode_steps=-1)
    pair.reset(seed=0)
    for score in range(100):
        set_both(pair, reward=(-1) ** (score // 5) * 10101.0 * score)
        pair.step(np.zeros((1, 3), np.float32))


@slow
@pytest.mark.parametrize("share", [0.95, 2.0])
def test_a_whole_lap(share):
    """Crossing the start ends it, or else visiting the last tile."""
    pair = equal_pair(RACER, 1, lap_complete_percent=share, max_episode_steps=2000)
    results = play_well(pair, 1700, seed=1)
    assert any(each[4].get("lap_finished", [False])[0] for each in results)


@slow
def test_a_car_leaves_the_field_and_spins():
    pair = equal_pair(RACER, 2, domain_randomize=True)
    pair.reset(seed=0)
    results = [pair.step(np.array([[0, 0.15, 0], [0.3, 1, 0]], np.float32)) for _ in range(500)]
    assert -100 in final_rewards(results)


@slow
def test_many_tracks():
    pair = equal_pair(RACER, 2, max_episode_steps=2, domain_randomize=True)
    assert pair.play(300, seed=0).truncations == 200


@pytest.mark.parametrize("env_id", IDS)
def test_threads_and_instruction_sets_change_nothing(env_id, monkeypatch):
    def results(instruction_set, threads):
        monkeypatch.setenv("ENVBATCH_ISA", instruction_set)
        envs = make_vec(env_id, 4, num_threads=threads, max_episode_steps=70)
        return [envs.reset(seed=0), *play(envs, random_actions(envs, 80))]

    assert_same(results(instruction_sets()[0], 3), results("generic", 1))
