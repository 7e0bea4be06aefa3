"""Whatever envs render, as one RGB picture for each frame of a video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import as_array

Picture = NDArray[np.uint8]

_CHANNELS = (1, 3, 4)
# Arithmetic on floats overshoots their range by a little.
_SLACK = 1e-3
_FORMS = (
    "render() must give an image: (height, width), with 1, 3 or 4 channels or none, of integers "
    "from 0 to 255 or floats from 0 to 1 or to 255."
)


class Canvas:
    """Lays envs' frames out in a grid, whose cells keep the size that the first frames need."""

    def __init__(self, aspect_ratio: tuple[int, int]) -> None:
        self._aspect = aspect_ratio[0] / aspect_ratio[1]
        self._cell: tuple[int, int] | None = None
        # The float that is white. A dark frame does not show it, so the first other one decides.
        self._white: int | None = None

    def picture(self, frames: Sequence[Any], envs: Sequence[int]) -> Picture:
        images = list(map(_image, frames, envs))
        brightest = max((each.max() for each in images if each.dtype.kind == "f"), default=0)
        if self._white is None and brightest > 0:
            self._white = 255 if brightest > 1 + _SLACK else 1
        height, width = self._cell = self._cell or (
            max(each.shape[0] for each in images),
            max(each.shape[1] for each in images),
        )
        cells = np.zeros((len(images), height, width, 3), np.uint8)
        for cell, image, env in zip(cells, images, envs, strict=True):
            if image.shape[0] > height or image.shape[1] > width:
                raise ValueError(
                    f"env {env} rendered a frame of size {image.shape[:2]}, but a video keeps the "
                    f"size of its first, {self._cell}. Render every frame at one size."
                )
            cell[: image.shape[0], : image.shape[1]] = self._bytes(image, env)
        return self._grid(cells)

    def _bytes(self, image: NDArray[Any], env: int) -> NDArray[Any]:
        if image.dtype == np.uint8:
            return image
        white = {"b": 1, "f": self._white or 1}.get(image.dtype.kind, 255)
        low, high = float(image.min()), float(image.max())
        if not -_SLACK <= low <= high <= white + _SLACK:
            earlier = ", after frames from 0 to 1" if self._white == 1 and high > 1 else ""
            raise ValueError(
                f"env {env} rendered {image.dtype} values from {low:g} to {high:g}{earlier}. "
                f"{_FORMS}"
            )
        return (image.astype(np.float32) * (255 / white)).round().clip(0, 255)

    def _grid(self, cells: Picture) -> Picture:
        count, height, width, _ = cells.shape
        rows = min(
            (each for each in range(1, int(count**0.5) + 1) if count % each == 0),
            key=lambda each: abs(count // each * width / (each * height) - self._aspect),
        )
        picture = (
            cells.reshape(rows, -1, height, width, 3).swapaxes(1, 2).reshape(rows * height, -1, 3)
        )
        # The encoder takes only even sides.
        return np.pad(picture, [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)])


def _image(frame: Any, env: int) -> NDArray[Any]:
    """With 1 or 3 channels, which come last."""
    try:
        image = as_array(frame)
    except ValueError:
        raise ValueError(f"env {env} rendered rows of unequal length. {_FORMS}") from None
    if image.dtype.kind not in "biuf":
        raise ValueError(f"env {env} rendered {frame!r:.40}. {_FORMS}")
    shape = image.shape
    if image.ndim == 2:
        image = image[..., None]
    elif image.ndim == 3 and shape[2] not in _CHANNELS and shape[0] in _CHANNELS:
        image = image.transpose(1, 2, 0)
    if image.ndim != 3 or image.shape[2] not in _CHANNELS or image.size == 0:
        raise ValueError(f"env {env} rendered an array of shape {shape}. {_FORMS}")
    return image[..., :3]
