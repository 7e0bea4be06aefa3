"""Each preset beside the library that it names: pixels, rewards and endings are equal."""

import copy
import functools
import importlib
import sys
import types
from pathlib import Path

import atari_references as references
import gymnasium
import numpy as np
import pytest
from atari_support import BREAKOUT, FIRE, PONG, PRESETS, BesideLibrary, quick_only
from envbatch import make_vec
from support import assert_same, play, random_actions

# One that fires to start, one that has no fire, and a tall PAL one.
GAMES = quick_only([BREAKOUT], [BREAKOUT, "ALE/MsPacman-v5", "ALE/AirRaid-v5"])
CAP = {"max_num_frames_per_episode": 900}
STEPS = 260


def assert_matches(ours, reference, steps=STEPS):
    played = BesideLibrary(ours, reference, 0).play(steps, seed=4)
    assert played.terminations + played.truncations >= 2
    assert played.rewards > 0


@pytest.mark.parametrize("env_id", GAMES)
@pytest.mark.parametrize(
    ("preset", "wrap"),
    [
        ("gymnasium", references.gymnasium_wrappers),
        ("deepmind", references.sb3_wrappers),
        ("rllib", references.rllib_wrappers),
    ],
)
def test_a_preset_equals_its_wrappers(preset, wrap, env_id):
    ours = make_vec(env_id, 2, preset=preset, **CAP)
    assert_matches(ours, references.wrapped(wrap, env_id, 2, **CAP))


@pytest.mark.parametrize("env_id", ["ALE/Backgammon-v5", "ALE/VideoCheckers-v5"])
def test_ale_fires_even_where_that_is_not_action_1(env_id):
    ours, theirs = make_vec(env_id, 1), gymnasium.make_vec(env_id, 1)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    actions = random_actions(ours, 10)
    assert_same(play(ours, actions), play(theirs, actions))


def test_a_game_whose_first_mode_is_not_0_can_be_copied_before_a_reset():
    envs = make_vec("ALE/AirRaid-v5", 1)
    assert_same(copy.deepcopy(envs).reset(seed=0), envs.reset(seed=0))


def test_episodic_life_in_every_autoreset_mode(mode):
    ours = make_vec(BREAKOUT, 2, preset="deepmind", autoreset_mode=mode)
    if mode.value == "Disabled":
        # A reset by hand starts a new game, where Stable-Baselines3 would go on with the old one.
        ours.reset(seed=0)
        resets = [each for each in play(ours, [[FIRE, FIRE]] * 100) if len(each) == 2]
        assert len(resets) >= 3
        assert {lives for _, info in resets for lives in info["lives"][info["_lives"]]} == {5}
    else:
        assert_matches(ours, references.wrapped(references.sb3_wrappers, BREAKOUT, 2, mode))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(
            {"img_height": 64, "img_width": 48, "stack_num": 2, "stack_padding": "zero"},
            {"screen_size": (48, 64), "stack": 2, "padding": "zero"},
            marks=pytest.mark.marathon,
        ),
        (
            {"grayscale": False, "stack_num": None, "frameskip": 3, "noop_max": 5},
            {"grayscale_obs": False, "stack": None, "frame_skip": 3, "noop_max": 5},
        ),
        ({"normalization": "unit"}, {"scale_obs": True}),
    ],
)
def test_an_option_overrides_its_preset(ours, theirs):
    wrap = functools.partial(references.gymnasium_wrappers, **theirs)
    assert_matches(
        make_vec(BREAKOUT, 2, preset="gymnasium", **CAP, **ours),
        references.wrapped(wrap, BREAKOUT, 2, **CAP),
        steps=320,
    )


@pytest.mark.marathon
def test_a_stack_with_channels_last():
    wrap = functools.partial(references.rllib_wrappers, framestack=3, grayscale=False, dim=42)
    options = {"stack_num": 3, "grayscale": False, "img_height": 42, "img_width": 42}
    ours = make_vec(BREAKOUT, 2, preset="rllib", **options)
    assert_matches(ours, references.wrapped(wrap, BREAKOUT, 2))


@pytest.fixture
def rllib(monkeypatch):
    """RLlib's Atari wrappers alone, as importing its packages would need all its dependencies."""
    root = Path(pytest.importorskip("ray").__file__).parent
    for name in ("rllib", "rllib.env", "rllib.env.wrappers", "rllib.utils"):
        package = types.ModuleType(f"ray.{name}")
        package.__path__ = [str(root.joinpath(*name.split(".")))]
        monkeypatch.setitem(sys.modules, package.__name__, package)
    return importlib.import_module("ray.rllib.env.wrappers.atari_wrappers")


@pytest.mark.marathon
@pytest.mark.parametrize("env_id", GAMES)
def test_rllib_itself(env_id, rllib):
    wrap = functools.partial(rllib.wrap_atari_for_new_api_stack, framestack=4)
    ours = make_vec(env_id, 2, preset="rllib", stack_num=4)
    assert_matches(ours, references.wrapped(wrap, env_id, 2), steps=1200)


@pytest.mark.marathon
def test_rllib_stays_at_the_cap_where_we_start_a_new_game(rllib):
    cap = {"max_num_frames_per_episode": 300}
    theirs = references.wrapped(rllib.wrap_atari_for_new_api_stack, PONG, 1, **cap)
    frames_at_the_end = []
    for envs in (theirs, make_vec(PONG, preset="rllib", **cap)):
        envs.reset(seed=0)
        while not envs.step([0])[3]:
            pass
        *_, truncated, info = [envs.step([0]) for _ in range(5)][1]
        frames_at_the_end.append((bool(truncated[0]), info["episode_frame_number"][0] >= 300))
    assert frames_at_the_end == [(True, True), (False, False)]


@pytest.mark.parametrize("env_id", GAMES)
def test_dreamer(env_id):
    ours = make_vec(env_id, 2, preset="dreamer", **CAP)
    assert_matches(ours, references.dreamer(ours.get_attr("game")[0], 2, length=900))


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize("episodic_life", [False, True])
@pytest.mark.parametrize("env_id", GAMES)
def test_envpool(env_id, episodic_life):
    pytest.importorskip("envpool")
    options = {"episodic_life": episodic_life}
    ours = make_vec(env_id, 2, preset="envpool", ram_info=True, **options, **CAP)
    assert_matches(ours, references.EnvPool(env_id[4:-3], 2, max_episode_steps=225, **options))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_takes_a_cap_and_reports_lives_and_frames(preset):
    envs = make_vec(PONG, preset=preset, max_num_frames_per_episode=200)
    envs.reset(seed=0)
    *_, terminated, truncated, info = next(each for each in play(envs, [[0]] * 51) if each[3])
    assert (terminated, truncated, info["lives"]) == (False, True, 0)
    assert 200 <= info["episode_frame_number"] <= 230
    assert info["frame_number"] >= info["episode_frame_number"]


@pytest.mark.parametrize("preset", ["ale", "deepmind", "envpool"])
def test_only_the_automatic_reset_after_a_lost_life_continues_the_game(preset):
    envs = make_vec(BREAKOUT, preset=preset, episodic_life=True)
    for seed in (0, None, None):
        assert envs.reset(seed=seed)[1]["lives"] == 5
        for lives in (4, 3):
            while not (result := envs.step([FIRE]))[2]:
                pass
            info = envs.step([FIRE])[-1]
            assert (info["lives"], result[-1]["game_over"]) == (lives, False)
            assert info["episode_frame_number"] >= result[-1]["episode_frame_number"]
        while not envs.step([FIRE])[2]:
            pass
        assert [envs.reset()[1]["lives"] for _ in range(2)] == [5, 5]


@pytest.mark.parametrize("frameskip", [2, 4])
@pytest.mark.parametrize("preset", ["ale", "deepmind"])
def test_lost_lives_do_not_restart_the_cap(preset, frameskip):
    arguments = {"episodic_life": True, "max_num_frames_per_episode": 2000, "frameskip": frameskip}
    envs = make_vec("ALE/MontezumaRevenge-v5", preset=preset, **arguments)
    envs.reset(seed=0)
    [meanings] = envs.call("get_action_meanings")
    lives_lost = 0
    for _ in range(2000):
        # Walking off the ledge costs a life.
        action = meanings.index("LEFT" if lives_lost < 2 else "NOOP")
        *_, terminated, truncated, info = envs.step([action])
        lives_lost += terminated[0]
        if truncated:
            break
    assert (lives_lost, terminated, truncated) == (2, False, True)
    assert 2000 <= info["episode_frame_number"] <= 2030


def test_the_true_score_runs_on_across_lives_and_is_not_clipped():
    arguments = {"preset": "deepmind", "autoreset_mode": "SameStep"}
    clipped = make_vec("ALE/SpaceInvaders-v5", **arguments)
    whole = make_vec("ALE/SpaceInvaders-v5", reward_clipping=False, **arguments)
    assert_same(clipped.reset(seed=0), whole.reset(seed=0))
    episodes = clipped_total = total = 0
    for actions in random_actions(whole, 3000):
        _, reward, terminated, _, info = clipped.step(actions)
        total, clipped_total = total + whole.step(actions)[1], clipped_total + reward
        episodes += terminated[0]
        if terminated and info["final_info"]["game_over"]:
            break
    assert episodes == 3
    assert info["final_info"]["score"] == total > clipped_total > 0
    assert np.array_equal(info["score"], [0])
