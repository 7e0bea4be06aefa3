"""Every preset's pixels are its library's, at any size and on every instruction set."""

import functools

import atari_references as references
import gymnasium
import numpy as np
import pytest
from atari_support import PRESETS
from envbatch import _core, make_vec

STEPS = 12
# One game of each height: 210, 214, 220, 230 and 250 rows.
GAMES = ["Seaquest", "Carnival", "Pooyan", "JourneyEscape", "AirRaid"]


def sizes_for(rows):
    """Shrinking, halving, other whole ratios, one side kept, enlarging and mixed."""
    return [(84, 84), (rows // 2, 80), (rows // 2, 32), (rows, 97), (300, 200), (50, 170), (1, 1)]


def observations_of(envs):
    seen = [envs.reset(seed=0, options=None)[0]]
    return np.array(seen + [envs.step(np.array([step % 4]))[0] for step in range(STEPS)])


def reference_for(preset, game, height, width, grey):
    env_id = f"ALE/{game}-v5"
    if preset == "ale":
        return gymnasium.make_vec(env_id, 1, img_height=height, img_width=width, grayscale=grey)
    if preset == "envpool":
        pytest.importorskip("envpool")
        return references.EnvPool(game, 1, img_height=height, img_width=width, gray_scale=grey)
    if preset == "dreamer":
        name = gymnasium.spec(env_id).kwargs["game"]
        return references.dreamer(name, 1, size=(height, width), grey=grey)
    wrap, options = {
        "gymnasium": (
            references.gymnasium_wrappers,
            {"screen_size": (width, height), "grayscale_obs": grey},
        ),
        "deepmind": (references.sb3_wrappers, {"screen_size": height}),
        "rllib": (references.rllib_wrappers, {"dim": height, "grayscale": grey}),
    }[preset]
    return references.wrapped(functools.partial(wrap, **options), env_id, 1)


def assert_equal(monkeypatch, preset, game, height, width, grey):
    if preset in ("deepmind", "rllib"):  # their pictures are square, and the first's grey
        width, grey = height, grey or preset == "deepmind"
    expected = observations_of(reference_for(preset, game, height, width, grey))
    for name in _core.instruction_sets():
        monkeypatch.setenv("ENVBATCH_ISA", name)
        options = {"img_height": height, "img_width": width, "grayscale": grey}
        ours = observations_of(make_vec(f"ALE/{game}-v5", preset=preset, **options))
        assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
        assert np.count_nonzero(ours != expected) == 0, (name, game, options)


def rows_of(game):
    return make_vec(f"ALE/{game}-v5", preset="raw").single_observation_space.shape[0]


pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


@pytest.mark.parametrize(
    ("preset", "game", "height", "width", "grey"),
    [
        ("ale", "Carnival", 107, 80, False),
        ("ale", "AirRaid", 300, 200, True),
        ("gymnasium", "Pooyan", 55, 32, True),
        ("deepmind", "JourneyEscape", 84, 84, True),
        ("rllib", "Seaquest", 42, 42, False),
        ("dreamer", "AirRaid", 50, 170, False),
        ("dreamer", "Pooyan", 64, 64, True),
        ("envpool", "AirRaid", 50, 170, True),
    ],
)
def test_each_way_of_resizing(preset, game, height, width, grey, monkeypatch):
    assert_equal(monkeypatch, preset, game, height, width, grey)


@pytest.mark.marathon
@pytest.mark.parametrize("preset", [each for each in PRESETS if each != "raw"])
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("grey", [True, False])
def test_every_height_at_many_sizes(preset, game, grey, monkeypatch):
    others = np.random.default_rng(rows_of(game)).integers(1, 270, (4, 2)).tolist()
    for size in sizes_for(rows_of(game)) + others:
        assert_equal(monkeypatch, preset, game, *size, grey)
