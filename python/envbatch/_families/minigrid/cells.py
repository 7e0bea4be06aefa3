"""MiniGrid's objects as the bytes of csrc/families/minigrid/cells.hpp, and back."""

import functools
from typing import Any

from envbatch._families.minigrid import package

# By MiniGrid's number for each. A cell is a kind plus one of these numbers.
COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
EMPTY, FLOOR, OPEN_DOOR, KEY, BALL, BOX, GOAL, LAVA = 0x08, 0x18, 0x20, 0x28, 0x30, 0x38, 0x40, 0x48
WALL, CLOSED_DOOR, LOCKED_DOOR = 0x90, 0xA0, 0xE0
GREY_WALL, GREEN_GOAL = WALL + COLOURS.index("grey"), GOAL + COLOURS.index("green")
DOORS, PORTABLE = (OPEN_DOOR, CLOSED_DOOR, LOCKED_DOOR), (KEY, BALL, BOX)
WALKABLE = (EMPTY, FLOOR, OPEN_DOOR, GOAL, LAVA)
# The parts of a portable thing's tag.
CONTENTS, IS_PRIZE, WAS_MOVED, WAS_UNPACKED, ORIGIN_SHIFT = 0xFF, 0x100, 0x200, 0x400, 16

TYPES = {
    **{FLOOR: "floor", KEY: "key", BALL: "ball", BOX: "box", GOAL: "goal", LAVA: "lava"},
    **{WALL: "wall", **dict.fromkeys(DOORS, "door")},
}
_KINDS = {name: kind for kind, name in TYPES.items()}
_NUMBERS = {colour: number for number, colour in enumerate(COLOURS)}


@functools.cache
def classes() -> dict[str, Any]:
    """By their `type`."""
    objects = package.module("core.world_object")
    return {name: getattr(objects, name.title()) for name in _KINDS}


def kind_of(cell: int) -> int:
    return cell & 0xF8


def cell_named(name: str, colour: str) -> int:
    if name not in _KINDS or colour not in _NUMBERS:
        raise ValueError(f"a {colour} {name} is not one of MiniGrid's own objects")
    return _KINDS[name] + _NUMBERS[colour]


def names_of(cell: int) -> tuple[str, str]:
    """Its type and its colour."""
    return TYPES[kind_of(cell)], COLOURS[cell & 7]


def cell_of(thing: Any) -> int:
    if thing is None:
        return EMPTY
    if type(thing) is not classes().get(getattr(thing, "type", "")):
        raise ValueError(f"{type(thing).__name__} is not one of MiniGrid's own objects")
    cell = cell_named(thing.type, thing.color)
    if thing.type != "door":
        return cell
    if thing.is_open and thing.is_locked:
        raise ValueError("a door is both open and locked")
    return (cell & 7) + (OPEN_DOOR if thing.is_open else DOORS[1 + bool(thing.is_locked)])


def object_for(cell: int, old: Any = None) -> Any:
    """That is `old`, brought up to date, if it is of the same type and colour."""
    if cell == EMPTY:
        return None
    name, colour = names_of(cell)
    if old is None or old.type != name or old.color != colour:
        old = classes()[name]() if cell == LAVA else classes()[name](colour)
    if name == "door":
        old.is_open, old.is_locked = kind_of(cell) == OPEN_DOOR, kind_of(cell) == LOCKED_DOOR
    return old
