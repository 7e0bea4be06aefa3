"""Any frame gives a true video or a message."""

import functools

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from envbatch import make_vec, wrappers
from envbatch.wrappers._frames import Canvas
from maze import Maze

# Flat patches, which compression keeps, with odd sides.
PICTURE = np.kron(
    np.array([[[250, 10, 10], [10, 10, 250]], [[0, 120, 0], [90, 90, 90]]]),
    np.ones((16, 16, 1), int),
)[:31, :27]
GREY = PICTURE[..., 0]


class Screen(Maze):
    def __init__(self, frames):
        super().__init__(99, "rgb_array")
        self.frames = frames

    def render(self):
        return self.frames[min(self.place, len(self.frames) - 1)]


def recorder(folder, *frames_of_each, **arguments):
    makers = [functools.partial(Screen, frames) for frames in frames_of_each]
    return wrappers.RecordVideo(gymnasium.vector.SyncVectorEnv(makers), folder, **arguments)


def frames_in(folder):
    about, *frames = imageio_ffmpeg.read_frames(folder / "rl-video-episode-0.mp4")
    return [np.frombuffer(each, np.uint8).reshape(*about["size"][::-1], 3) for each in frames]


def test_a_video_of_wide_integers_shows_them(tmp_path):
    envs = recorder(tmp_path, [PICTURE, PICTURE[:16]])
    envs.reset()
    envs.step([0])
    envs.close()
    first, second = frames_in(tmp_path)
    assert np.abs(first[:31, :27] - PICTURE).mean() < 6
    assert np.abs(second[:16, :27] - PICTURE[:16]).mean() < 6 > second[17:].mean()


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (PICTURE.astype(np.uint16), PICTURE),
        (PICTURE.astype(np.float64), PICTURE),
        ((PICTURE / 255).astype(np.float16), PICTURE),
        (PICTURE.tolist(), PICTURE),
        (torch.tensor(PICTURE / 255, requires_grad=True).permute(2, 0, 1), PICTURE),
        (np.asfortranarray(PICTURE[::-1].astype(np.uint8))[::-1], PICTURE),
        (np.dstack([PICTURE, np.full_like(GREY, 255)]), PICTURE),
        (GREY, GREY[..., None]),
        (GREY[..., None], GREY[..., None]),
        (GREY > 99, (GREY[..., None] > 99) * 255),
    ],
)
def test_frames_as_people_have_them(frame, expected):
    picture = Canvas((1, 1)).picture([frame], [0])
    assert (picture.shape, picture.dtype, picture.flags.c_contiguous) == (
        (32, 28, 3),
        np.uint8,
        True,
    )
    assert (picture[:31, :27] == expected).all()


def test_a_dark_frame_does_not_change_the_range_of_floats():
    canvas = Canvas((1, 1))
    tops = [canvas.picture([np.full((2, 2), top)], [0]).max() for top in (0.0, 200.0, 1.0)]
    assert tops == [0, 200, 1]


def test_envs_of_different_sizes_share_a_grid():
    picture = Canvas((2, 1)).picture([PICTURE[:9, :26], PICTURE], [0, 1])
    assert (picture[:9, :26] == PICTURE[:9, :26]).all() and (picture[:31, 27:] == PICTURE).all()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "None"),
        ("#..#", "'#..#'"),
        ([[1, 2], [3]], "rows of unequal length"),
        (PICTURE[..., :2], r"an array of shape \(31, 27, 2\)"),
        (PICTURE[None], r"an array of shape \(1, 31, 27, 3\)"),
        (PICTURE[:0], r"an array of shape \(0, 27, 3\)"),
        (PICTURE * 257, "int64 values from 0 to 64250"),
        (PICTURE / 128 - 1, "float64 values from -1 to"),
        (PICTURE * np.nan, "float64 values from nan"),
        (PICTURE * 1.0, "float64 values from 0 to 250, after frames from 0 to 1"),
        (np.zeros((40, 27)), r"a frame of size \(40, 27\)"),
    ],
)
def test_other_frames_are_named_and_the_video_so_far_is_kept(frame, message, tmp_path):
    good = PICTURE / 255
    envs = recorder(tmp_path, [good], [good, frame])
    envs.reset()
    with pytest.raises(ValueError, match=f"env 1 rendered {message}"):
        envs.step([0, 0])
    envs.step([0, 0])
    assert len(frames_in(tmp_path)) == 1


def test_a_video_that_cannot_be_written_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="env_ids="):
        recorder(tmp_path, [np.zeros((2, 20_000))]).reset()
    (tmp_path / "rl-video-episode-0.mp4").symlink_to("/dev/full")
    envs = recorder(tmp_path, [PICTURE])
    with pytest.warns(UserWarning, match="Overwriting"):
        envs.reset()
    with pytest.raises(OSError, match=r"could not write .*episode-0\.mp4"):
        envs.close()
    assert envs.closed


def test_sending_records_the_same_steps_as_stepping(tmp_path):
    envs = make_vec("CartPole-v1", render_mode="rgb_array")
    seen = []
    envs = wrappers.RecordVideo(envs, tmp_path, step_trigger=seen.append)
    envs.async_reset()
    envs.recv()
    envs.send([0])
    envs.recv()
    assert (seen, envs.episode_id) == ([0], 0)
