"""The picture wrappers give Gymnasium's pixels, bit for bit, on every instruction set."""

import gymnasium
import numpy as np
import pytest
from envbatch import _core, wrappers
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import SyncVectorEnv


class Showing(gymnasium.Env):
    action_space = Discrete(1)

    def __init__(self, image):
        self.image, self.observation_space = image, Box(0, 255, image.shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        return self.image, {}


@pytest.fixture(autouse=True, params=_core.instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("ENVBATCH_ISA", request.param)


def assert_equal_to_gymnasiums(name, images, *arguments):
    envs = SyncVectorEnv([lambda image=image: Showing(image) for image in images])
    ours = getattr(wrappers, name)(envs, *arguments).reset()[0]
    wrapper = getattr(gymnasium.wrappers, name)
    expected = np.array([wrapper(Showing(image), *arguments).reset()[0] for image in images])
    if gymnasium.__version__.startswith("1.3."):
        # It drops a lone channel, against its own space.
        space = wrapper(Showing(images[0]), *arguments).observation_space
        expected = expected.reshape(-1, *space.shape)
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    assert np.count_nonzero(ours != expected) == 0, (images[0].shape, arguments)


def pictures(random, shape):
    """Noise; two levels, whose means often fall on a half; flat bands; and white."""
    noise = random.integers(0, 256, shape, np.uint8)
    bands = noise[np.arange(shape[0]) // 5][:, np.arange(shape[1]) // 70]
    return [noise, noise % 2 + np.uint8(random.integers(255)), bands, np.full_like(noise, 255)]


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((210, 160), (84, 84)),
        ((250, 160, 3), (64, 64)),
        ((96, 96, 3), (96, 96)),
        *(((64, 96, channels), (32, 48)) for channels in (1, 2, 3, 4, 5)),
        ((96, 96, 3), (32, 32)),
        ((60, 80, 7), (30, 20)),
        ((60, 80), (60, 40)),
        # OpenCV does not see that 49 is a whole number.
        ((98, 98), (2, 49)),
        ((56, 56, 3), (84, 84)),
        ((7, 7, 6), (56, 56)),
        ((210, 160, 3), (84, 200)),
        ((1, 1), (3, 40)),
        ((300, 300), (1, 1)),
        # Overlaps of less than a thousandth of a pixel are dropped.
        ((3, 1501), (2, 1500)),
        ((2160, 40), (84, 21)),
        ((5, 3840, 3), (3, 2100)),
    ],
    ids=str,
)
def test_resizing_by_each_of_opencvs_ways(shape, size):
    assert_equal_to_gymnasiums("ResizeObservation", pictures(np.random.default_rng(0), shape), size)


@pytest.mark.parametrize("cases", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_resizing_between_random_sizes(cases):
    random = np.random.default_rng(1)
    for case in range(cases):
        size = random.integers(1, 70, 2)
        sides = (
            random.integers(1, 140, 2),
            size + random.integers(0, 150, 2),
            size * random.integers(1, 5, 2),
        )[case % 3]
        images = pictures(random, (*sides, random.integers(1, 5)))
        assert_equal_to_gymnasiums("ResizeObservation", images, tuple(size.tolist()))


def test_the_grey_of_every_colour_that_rounding_decides():
    levels = np.arange(256, dtype=np.int32)
    exact = 2125 * levels[:, None, None] + 7154 * levels[:, None] + 721 * levels
    on_the_edge = np.argwhere(exact % 10_000 == 0).astype(np.uint8)
    others = np.random.default_rng(0).integers(0, 256, (100_000, 3), np.uint8)
    assert len(on_the_edge) > 256
    assert_equal_to_gymnasiums("GrayscaleObservation", [np.vstack([on_the_edge, others])[None]])
