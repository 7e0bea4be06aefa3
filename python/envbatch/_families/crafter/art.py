"""The pieces of every picture, drawn by the installed package for the engine's painter.

The package's arrays have x first.
"""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.crafter.rules import DIRECTIONS, Rules

# Textures, in the painter's order.
_FIGURES = (
    *(None, "cow", "zombie", "skeleton", "player-sleep"),
    *(f"{name}-{way}" for name in ("player", "arrow") for way in DIRECTIONS),
    *("plant", "plant-ripe"),
)
_GREY_OUTSIDE = 127
# Every amount from the last on is drawn alike.
_AMOUNTS = range(11)
_VIGNETTE_WIDTH = 0.5


def art_of(game: Any, rules: Rules) -> dict[str, bytes]:
    unit, scene = game._size // game._view, game._local_view
    tiles = _tiles(game._textures, rules, unit)
    strips = np.stack([game._item_view(dict.fromkeys(rules.items, n), unit) for n in _AMOUNTS])
    # To amount, row, column, y, x.
    slots = strips.reshape(len(_AMOUNTS), game._view[0], unit[0], -1, unit[1], 3).transpose(
        0, 3, 1, 4, 2, 5
    )
    vignette = scene._vignette((*(scene._grid * unit).tolist(), 3), _VIGNETTE_WIDTH)
    return {
        "tiles_by_column": tiles.tobytes(),
        "tiles_by_row": tiles.swapaxes(2, 3).tobytes(),
        "slots": slots.tobytes(),
        "vignette": vignette.tobytes(),
    }


def _tiles(textures: Any, rules: Rules, unit: NDArray[np.int64]) -> NDArray[np.uint8]:
    """By material and figure, with four bytes for each pixel."""
    engine = importlib.import_module("crafter.engine")
    grounds = [np.full((*unit, 3), _GREY_OUTSIDE, np.uint8)]
    grounds += [textures.get(material, unit)[..., :3] for material in rules.materials]
    tiles = np.zeros((len(grounds), len(_FIGURES), *unit, 4), np.uint8)
    for index, figure in enumerate(_FIGURES):
        # All the materials side by side.
        row = np.concatenate(grounds)
        if figure is not None:
            engine._draw_alpha(
                row, (0, 0), np.tile(textures.get(figure, unit), (len(grounds), 1, 1))
            )
        tiles[:, index, ..., :3] = row.reshape(len(grounds), *unit, 3)
    return tiles
