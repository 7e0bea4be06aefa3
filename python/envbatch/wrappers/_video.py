"""Videos of chosen envs."""

import gc
import os
import warnings
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.extras import require_extra
from envbatch._support.inputs import real_number, whole_number
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds, checked_env_ids
from envbatch.wrappers._base import Mask, Wrapper, everyone_or
from envbatch.wrappers._frames import Canvas

Trigger = Callable[[int], bool] | None

# That of the H.264 encoder.
_LONGEST_SIDE = 16_384


class RecordVideo(Wrapper):
    """Writes MP4 files that show `env_ids`, or all envs, in a grid.

    The first of those envs says when an episode starts. This needs the `video` extra.

    Args:
        env: The vector env to wrap, made with `render_mode="rgb_array"` and no `batch_size`.
        video_folder: Where the files go. It is made if need be.
        video_aspect_ratio: The `(width, height)` that the grid should come nearest to.
        record_first_only: Show only the first env.
        episode_trigger: Says from an episode's number whether to record it. With no trigger, those
            are the cubes below 1,000 and every thousandth.
        step_trigger: Says from a step's number whether to start a video there.
        video_length: How many steps a video lasts. With 0, it lasts until the episode ends.
        name_prefix: The start of each file's name.
        fps: Frames a second. The default is the env's `render_fps`, or else 30.
        disable_logger: If false, print each file's name once it is written.
        gc_trigger: Says from an episode's number whether to collect garbage after its video.
        env_ids: The envs to show.

    Example:
        >>> import os
        >>> from envbatch import make_vec, wrappers
        >>> envs = make_vec("CartPole-v1", 100, render_mode="rgb_array")
        >>> with wrappers.RecordVideo(envs, "videos", env_ids=[0, 1]) as envs:
        ...     _ = envs.reset(seed=0), envs.step([0] * 100)
        >>> os.listdir("videos")
        ['rl-video-episode-0.mp4']
    """

    _SHARED = ("step_id", "episode_id")

    def __init__(
        self,
        env: Envs,
        video_folder: str | os.PathLike[str],
        video_aspect_ratio: tuple[int, int] = (1, 1),
        record_first_only: bool = False,
        episode_trigger: Trigger = None,
        step_trigger: Trigger = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: int | None = None,
        disable_logger: bool = True,
        gc_trigger: Trigger = None,
        *,
        env_ids: Any = None,
    ) -> None:
        super().__init__(env)
        require_extra("video", "imageio_ffmpeg")
        if env.render_mode != "rgb_array":
            raise ValueError(
                f"RecordVideo needs envs with render_mode='rgb_array', not {env.render_mode!r}."
            )
        if self.batch_size < self.num_envs:
            raise ValueError(
                "RecordVideo cannot draw envs that are in flight. Leave out batch_size."
            )
        chosen = checked_env_ids(env_ids, self.num_envs)
        self.env_ids = (np.arange(self.num_envs) if chosen is None else chosen)[
            : 1 if record_first_only else None
        ]
        if len(self.env_ids) == 0:
            raise ValueError("env_ids must name an env to record.")
        self.video_folder, self.name_prefix = os.path.abspath(video_folder), name_prefix
        self.video_aspect_ratio, self.record_first_only = video_aspect_ratio, record_first_only
        self.episode_trigger = episode_trigger or (None if step_trigger else _ever_more_seldom)
        self.step_trigger = step_trigger
        self.gc_trigger = gc_trigger
        self.disable_logger = disable_logger
        self.video_length = whole_number("video_length", video_length, 0) or np.inf
        self.frames_per_sec = fps or self.metadata.get("render_fps") or 30
        # The encoder is given the rate to two decimal places.
        real_number("fps", self.frames_per_sec, 0.01)
        if np.shape(video_aspect_ratio) != (2,) or not min(video_aspect_ratio) > 0:
            raise ValueError(
                f"video_aspect_ratio must be (width, height), not {video_aspect_ratio!r}."
            )
        # Whether the next result is that of `async_reset`, which is no step.
        self._is_starting = False
        self.step_id = self.episode_id = -1
        self._path: Path | None = None
        self._encoder: Generator[None, Any, None] | None = None
        os.makedirs(self.video_folder, exist_ok=True)

    @property
    def recording(self) -> bool:
        """Whether frames are being written."""
        return self._path is not None

    def start_recording(self, video_name: str) -> None:
        """Finish any video, and begin `video_name`.mp4 with the next frame."""
        self.stop_recording()
        self._path, self._frames = Path(self.video_folder) / f"{video_name}.mp4", 0
        self._canvas = Canvas(self.video_aspect_ratio)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path.exists():
            warnings.warn(f"Overwriting {self._path}.", stacklevel=2)

    def stop_recording(self) -> None:
        """Finish any video."""
        path, encoder, self._path, self._encoder = self._path, self._encoder, None, None
        if path is None or encoder is None:
            return
        encoder.close()
        if not path.is_file() or path.stat().st_size == 0:
            raise _not_written(path)
        if not self.disable_logger:
            print(f"Wrote {path}")
        if self.gc_trigger and self.gc_trigger(self.episode_id):
            gc.collect()

    def close(self, **kwargs: Any) -> None:
        """Finish any video, and close the envs."""
        try:
            self.stop_recording()
        finally:
            super().close(**kwargs)

    def _state(self) -> dict[str, NDArray[Any]]:
        return self._autoreset_state()

    def _on_reset(self, seed: Any, mask: Mask) -> None:
        self._is_starting = self._has_work()

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        if mask is None or mask[self.env_ids[0]]:
            self._begin_episode()
            self._capture()
        return observations, info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        ended = self._ended(result, env_ids)
        begins = self._autoreset_steps(result, env_ids) | (self._resets_at_once & ended)
        is_lead = np.arange(self.num_envs)[everyone_or(env_ids)] == self.env_ids[0]
        if not is_lead.any():
            return result
        if begins[is_lead].any():
            self._begin_episode()
        if not self._is_starting:
            self.step_id += 1
            if self.step_trigger and self.step_trigger(self.step_id):
                self.start_recording(f"{self.name_prefix}-step-{self.step_id}")
        self._is_starting = False
        self._capture()
        return result

    def _begin_episode(self) -> None:
        self.episode_id += 1
        if self.video_length == np.inf:
            self.stop_recording()
        if self.episode_trigger and self.episode_trigger(self.episode_id):
            self.start_recording(f"{self.name_prefix}-episode-{self.episode_id}")

    def _capture(self) -> None:
        if self._path is None:
            return
        try:
            picture = self._canvas.picture(self.render(self.env_ids), self.env_ids.tolist())
        except Exception:
            self.stop_recording()  # which keeps the frames so far
            raise
        encoder = self._encoder or self._start_encoder(self._path, *picture.shape[:2])
        try:
            encoder.send(picture)
        except OSError:
            path, self._path, self._encoder = self._path, None, None
            raise _not_written(path) from None
        self._frames += 1
        if self._frames > self.video_length:
            self.stop_recording()

    def _start_encoder(self, path: Path, height: int, width: int) -> Generator[None, Any, None]:
        import imageio_ffmpeg

        self._path = None  # unless it starts
        if max(height, width) > _LONGEST_SIDE:
            raise ValueError(
                f"The video would be {width:,} by {height:,} pixels, and a side can have at most "
                f"{_LONGEST_SIDE:,}. Record fewer envs, with env_ids= or record_first_only=True."
            )
        # Or an older video would hide that ffmpeg has failed.
        path.write_bytes(b"")
        encoder: Generator[None, Any, None] = imageio_ffmpeg.write_frames(
            path, (width, height), fps=self.frames_per_sec, macro_block_size=1
        )
        next(encoder)
        self._path, self._encoder = path, encoder
        return encoder


def _not_written(path: Path) -> OSError:
    return OSError(
        f"ffmpeg could not write {path}, and printed why above. Check that the folder can be "
        "written to and that the disk has room."
    )


def _ever_more_seldom(episode: int) -> bool:
    """Gymnasium's default: the cubes up to 1,000, and then every thousandth."""
    return episode % 1000 == 0 or episode in (root**3 for root in range(10))
