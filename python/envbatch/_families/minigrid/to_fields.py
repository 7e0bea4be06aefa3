"""From a Python env's attributes to the engine's fields; see csrc/families/minigrid/world.hpp.

Each function raises ValueError, with the reason, for what the engine cannot hold.
"""

from collections.abc import Mapping
from typing import Any

from envbatch._families.minigrid import cells, package
from envbatch._families.minigrid.levels import Level
from envbatch._families.minigrid.settings import coordinates, whole

Values = Mapping[str, Any]
Fields = dict[str, Any]

MARGIN = 8
_SETTINGS, _MOST_STEPS = 12, 2**53


def has_begun(values: Values) -> bool:
    return "step_count" in values and values["agent_pos"] is not None


def of_constants(level: Level, values: Values) -> Fields:
    numbers = [
        each for setting in level.settings for each in setting.to_numbers(values[setting.name])
    ]
    return {
        "settings": numbers + [0] * (_SETTINGS - len(numbers)),
        "max_steps": whole("max_steps", values["max_steps"], 1, _MOST_STEPS),
        "sees_through_walls": int(bool(values["see_through_walls"])),
    }


def of_agent(values: Values) -> Fields:
    x, y = coordinates("agent_pos", values["agent_pos"])
    return {
        "x": x,
        "y": y,
        "direction": whole("agent_dir", values["agent_dir"], 0, 3),
        "step_count": whole("step_count", values["step_count"], 0, _MOST_STEPS),
    }


def of_layout(level: Level, values: Values, histories: Mapping[int, int]) -> Fields:
    """`histories` has, by the `id` of an object, the part of its tag that says where it is from."""
    grid, carrying = values["grid"], values["carrying"]
    if type(grid) is not package.module("core.grid").Grid:
        raise ValueError(f"its grid is a {type(grid).__name__}")
    prize = values[level.prize[0]] if level.prize else None
    seen: set[int] = set()

    def tag_of(thing: Any, cell: int) -> int:
        if cells.kind_of(cell) not in (*cells.PORTABLE, *cells.DOORS):
            return 0
        if id(thing) in seen:
            raise ValueError(f"one {thing.type} is in two places")
        seen.add(id(thing))
        if thing.type == "door":
            return 0
        return (
            histories.get(id(thing), 0)
            | _contents(thing, prize)
            | cells.IS_PRIZE * (thing is prize)
        )

    squares = [*map(cells.cell_of, grid.grid)]
    margin, carried = [cells.EMPTY] * MARGIN, cells.cell_of(carrying)
    places = [each for name in level.places for each in coordinates(name, values[name])]
    for name in level.doors:
        places += divmod(_square_of(grid, values[name], name, "door"), grid.width)[::-1]
    wanted = cells.cell_of(prize)
    if level.wanted:
        wanted = cells.cell_named(*(values[name] for name in level.wanted))
    return {
        "width": whole("grid's width", grid.width),
        "height": whole("grid's height", grid.height),
        "cells": margin + squares + margin,
        "tags": [*map(tag_of, grid.grid, squares)],
        "carrying": carried,
        "carrying_tag": tag_of(carrying, carried),
        "wanted": wanted,
        "places": places + [0] * (4 - len(places)),
        "obstacles": [_obstacle(grid, each) for name in level.obstacles for each in values[name]],
    }


def _contents(thing: Any, prize: Any) -> int:
    if thing.type != "box" or (inside := thing.contains) is None:
        return 0
    cell = cells.cell_of(inside)
    if cells.kind_of(cell) not in cells.PORTABLE or inside is prize or inside.contains is not None:
        raise ValueError("a box holds the object to fetch, a full box, or what cannot be carried")
    return cell


def _square_of(grid: Any, thing: Any, name: str, wanted: str) -> int:
    if getattr(thing, "type", None) != wanted or thing not in grid.grid:
        raise ValueError(f"its {name} is not a {wanted} on its grid")
    return int(grid.grid.index(thing))


def _obstacle(grid: Any, thing: Any) -> int:
    square = _square_of(grid, thing, "obstacle", "ball")
    if coordinates("obstacle's cur_pos", thing.cur_pos)[::-1] != [*divmod(square, grid.width)]:
        raise ValueError("an obstacle is not at its cur_pos")
    return square
