"""The attributes from which a level is laid out, as the whole numbers that the engine has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch._families.minigrid import cells

PORTABLE_NAMES = ("key", "ball", "box")
_LARGEST = 4096


@dataclass(frozen=True)
class Setting:
    name: str
    # This raises ValueError for a value that the engine does not take.
    to_numbers: Callable[[Any], Sequence[int]]
    from_numbers: Callable[..., Any]


def whole(name: str, value: Any, least: int = 0, most: int = _LARGEST) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"its {name} is {value!r}, not a whole number from {least} to {most}")
    return int(value)


def coordinates(name: str, value: Any) -> list[int]:
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 2:
        raise ValueError(f"its {name} is {value!r}, not two whole numbers")
    return [whole(name, each) for each in value]


def number(name: str, least: int = 0, most: int = _LARGEST) -> Setting:
    return Setting(name, lambda value: [whole(name, value, least, most)], int)


def flag(name: str) -> Setting:
    return Setting(name, lambda value: [int(bool(value))], bool)


def point(name: str) -> Setting:
    return Setting(name, lambda value: coordinates(name, value), lambda x, y: (x, y))


def point_or_none(name: str) -> Setting:
    return Setting(
        name,
        lambda value: [-1, -1] if value is None else coordinates(name, value),
        lambda x, y: None if x < 0 else (x, y),
    )


def _obstacle_number(kind: Any) -> list[int]:
    if kind not in [each for name, each in cells.classes().items() if name not in ("door", "box")]:
        raise ValueError(f"its obstacle_type is {kind!r}, not one of MiniGrid's own classes")
    return [cells.cell_of(kind())]


def _portable_number(name: Any) -> list[int]:
    if name not in PORTABLE_NAMES:
        raise ValueError(f"its obj_type is {name!r}, not one of {PORTABLE_NAMES}")
    return [PORTABLE_NAMES.index(name)]


SIZE = number("width", 3, 255), number("height", 3, 255)
START = point_or_none("agent_start_pos"), number("agent_start_dir", 0, 3)
ROOMS = number("room_size"), number("num_cols"), number("num_rows")
OBSTACLE = Setting("obstacle_type", _obstacle_number, lambda cell: type(cells.object_for(cell)))
PRIZE_TYPE = Setting("obj_type", _portable_number, PORTABLE_NAMES.__getitem__)
