"""Every game beside ale-py's plain env: screens, RAM, rewards, lives, endings and counters."""

import gzip

import gymnasium
import pytest
from atari_pairs import raw_pair
from atari_support import CARTRIDGES, ID_OF_GAME, V5_IDS, quick_only, write_ram
from envbatch import _core
from ram_scenarios import SCENARIOS
from support import STORED

MARATHON_FRAMES = 24_000
WITH_MENUS = [f"ALE/{game}-v5" for game in ("Adventure", "DoubleDunk", "VideoCube")]


def variants(env_id):
    ale = gymnasium.make(env_id).unwrapped.ale
    return ale.getAvailableModes(), ale.getAvailableDifficulties()


def test_the_games_are_ale_pys_and_each_has_a_scenario():
    assert len(V5_IDS) == 104
    assert set(_core.atari_games()) == set(ID_OF_GAME) == {each.game for each in SCENARIOS}


@pytest.mark.parametrize("env_id", quick_only([f"ALE/{game}-v5" for game in CARTRIDGES], V5_IDS))
def test_a_game_is_exact_across_resets(env_id):
    played = raw_pair(env_id, max_num_frames_per_episode=402).play(220, seed=7)
    assert played.truncations + played.terminations >= 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    "scenario", quick_only(SCENARIOS[::8], SCENARIOS), ids=lambda each: f"{each.game}-{each.mode}"
)
def test_the_rules_hold_in_states_that_random_play_does_not_reach(scenario):
    pair = raw_pair(ID_OF_GAME[scenario.game], frameskip=1, mode=scenario.mode)
    pair.reset(seed=0)
    for writes in scenario.frames():
        write_ram(pair, writes)
        if pair.step([0])[2].any():
            pair.reset()
    assert pair.played.terminations > 0
    assert pair.played.rewards > 0 or scenario.game == "klax"


@pytest.mark.parametrize("env_id", quick_only(WITH_MENUS, sorted({*WITH_MENUS, *V5_IDS[::4]})))
def test_the_last_mode_and_difficulty_with_all_actions(env_id):
    modes, difficulties = variants(env_id)
    arguments = {"mode": modes[-1], "difficulty": difficulties[-1], "full_action_space": True}
    assert raw_pair(env_id, max_episode_steps=20, **arguments).play(30, seed=1).truncations


@pytest.mark.marathon
@pytest.mark.parametrize("env_id", V5_IDS)
def test_a_game_is_exact_at_length(env_id):
    # Some games never end under random play, so the cap makes sure of a reset.
    pair = raw_pair(env_id, max_num_frames_per_episode=MARATHON_FRAMES * 2 // 3)
    pair.play(MARATHON_FRAMES // 4, seed=11)
    assert pair.played.terminations + pair.played.truncations > 0
    assert pair.ours.get_attr("frame_number")[0] >= 20_000


@pytest.mark.marathon
@pytest.mark.parametrize("env_id", V5_IDS)
def test_every_mode_and_difficulty(env_id):
    modes, difficulties = variants(env_id)
    for turn in range(max(len(modes), len(difficulties))):
        variant = {
            "mode": modes[turn % len(modes)],
            "difficulty": difficulties[turn % len(difficulties)],
        }
        pair = raw_pair(env_id, max_episode_steps=40, full_action_space=True, **variant)
        played = pair.play(60, seed=turn)
        assert played.terminations + played.truncations > 0


def test_a_stored_hole_of_golf_keeps_its_strokes():
    """The snapshot was taken after these writes, in a hole during which the dial ran over."""
    hole, par, dial = 0x2F, 0x08, 0x07
    pair = raw_pair("ALE/MiniatureGolf-v5", frameskip=1)
    pair.reset(seed=0)
    tee = [{hole: 1, par: 4}, {par: 0, dial: 0x95}, {hole: 2}]
    for writes in [{}, {}, {}, *tee, {dial: 0x98}, {dial: 0x02}]:
        write_ram(pair, writes)
        pair.step([0])
    stored = STORED / "snapshot-1" / "MiniatureGolf.bin.gz"
    pair.ours.restore([gzip.decompress(stored.read_bytes())])
    write_ram(pair, {hole: 3})
    assert pair.step([0])[1] == 4 - (3 + 2)
