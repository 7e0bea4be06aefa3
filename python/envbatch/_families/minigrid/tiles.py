"""Pictures of a level's cells, drawn once by the installed MiniGrid for the RGB wrappers."""

import functools

import numpy as np

from envbatch import _core
from envbatch._families.minigrid import cells, package

_NORTH, _NO_AGENT = 3, 4
# A cell, the agent's direction or that, and whether it is lit.
_Tile = tuple[int, int, bool]


@functools.lru_cache(maxsize=32)
def of_grids(palette: frozenset[int], side: int, is_lit: bool) -> _core.MiniGridTiles:
    wanted = [(cell, _NO_AGENT, lit) for cell in palette for lit in {False, is_lit}]
    walkable = [cell for cell in palette if cells.kind_of(cell) in cells.WALKABLE]
    return _drawn(wanted + [(cell, way, is_lit) for cell in walkable for way in range(4)], side)


@functools.lru_cache(maxsize=32)
def of_views(palette: frozenset[int], side: int) -> _core.MiniGridTiles:
    wanted = [(cells.EMPTY, _NO_AGENT, False), *((cell, _NO_AGENT, True) for cell in palette)]
    carried = [cell for cell in palette if cells.kind_of(cell) in (cells.EMPTY, *cells.PORTABLE)]
    return _drawn(wanted + [(cell, _NORTH, True) for cell in carried], side)


def _drawn(wanted: list[_Tile], side: int) -> _core.MiniGridTiles:
    draw = package.module("core.grid").Grid.render_tile
    pixels = np.empty((len(wanted), side, side, 3), np.uint8)
    numbers = np.full((256, _NO_AGENT + 1, 2), -1, np.int32)
    for number, (cell, agent, is_lit) in enumerate(wanted):
        direction = None if agent == _NO_AGENT else agent
        pixels[number] = draw(cells.object_for(cell), direction, is_lit, side)
        numbers[cell, agent, int(is_lit)] = number
    return _core.MiniGridTiles(pixels, numbers)
