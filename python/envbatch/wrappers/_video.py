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
from envbatch._support.inputs import whole_number
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds, checked_env_ids
from envbatch.wrappers._base import Mask, Wrapper

Trigger = Callable[[int], bool] | None


class RecordVideo(Wrapper):
    """Writes MP4 files that show `env_ids`, or all envs, in a grid.

    The first of those sets the episodes. The other arguments are those of Gymnasium's wrapper.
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
            raise ValueError(f"RecordVideo needs render_mode='rgb_array', not {env.render_mode!r}.")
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
        self.frames_per_sec = fps or self.metadata.get("render_fps", 30)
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
        if self._path.exists():
            warnings.warn(f"Overwriting {self._path}.", stacklevel=2)

    def stop_recording(self) -> None:
        """Finish any video."""
        path, encoder, self._path, self._encoder = self._path, self._encoder, None, None
        if encoder is None:
            return
        encoder.close()
        if not self.disable_logger:
            print(f"Wrote {path}")
        if self.gc_trigger and self.gc_trigger(self.episode_id):
            gc.collect()

    def close(self, **kwargs: Any) -> None:
        """Finish any video, and close the envs."""
        self.stop_recording()
        super().close(**kwargs)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """Start to step all the envs, for `recv` to return."""
        if env_ids is not None and np.size(env_ids) < self.num_envs:
            raise ValueError("Under RecordVideo, all envs step together.")
        super().send(actions, env_ids)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {"is_filler": self._is_filler}

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        if mask is None or mask[self.env_ids[0]]:
            self._begin_episode()
            self._capture()
        return observations, info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        ended, lead = result[2] | result[3], self.env_ids[0]
        self.step_id += 1
        if self._fillers(ended, env_ids)[lead] or (self._resets_at_once and ended[lead]):
            self._begin_episode()
        if self.step_trigger and self.step_trigger(self.step_id):
            self.start_recording(f"{self.name_prefix}-step-{self.step_id}")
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
        picture = _grid(np.array(self.render(self.env_ids)), self.video_aspect_ratio)
        if self._encoder is None:
            import imageio_ffmpeg

            size = picture.shape[1::-1]
            self._encoder = imageio_ffmpeg.write_frames(
                self._path, size, fps=self.frames_per_sec, macro_block_size=1
            )
            assert self._encoder is not None
            next(self._encoder)
        self._encoder.send(picture)
        self._frames += 1
        if self._frames > self.video_length:
            self.stop_recording()


def _ever_more_seldom(episode: int) -> bool:
    """Gymnasium's default: the cubes up to 1,000, and then every thousandth."""
    return episode % 1000 == 0 or episode in (root**3 for root in range(10))


def _grid(frames: NDArray[np.uint8], aspect: tuple[int, int]) -> NDArray[np.uint8]:
    count, height, width, _ = frames.shape
    rows = min(
        (each for each in range(1, int(count**0.5) + 1) if count % each == 0),
        key=lambda each: abs(count // each * width / (each * height) - aspect[0] / aspect[1]),
    )
    picture = (
        frames.reshape(rows, -1, height, width, 3).swapaxes(1, 2).reshape(rows * height, -1, 3)
    )
    # The encoder takes only even sides.
    return np.pad(picture, [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)])
