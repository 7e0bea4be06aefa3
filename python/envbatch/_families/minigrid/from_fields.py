"""From the engine's fields to a Python env's attributes.

The engine keeps only what the rules need. The rest, such as the list of rooms, comes from having
the installed class lay the level out again, from the generator as it was before the reset.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envbatch._families.minigrid import cells, package
from envbatch._families.minigrid.levels import Level
from envbatch._families.minigrid.to_fields import MARGIN

Values = dict[str, Any]
Fields = Mapping[str, Any]


def set_constants(level: Level, values: Values, fields: Fields) -> None:
    numbers = iter(fields["settings"])
    for setting in level.settings:
        present = [*setting.to_numbers(values[setting.name])]
        if (wanted := [next(numbers) for _ in present]) != present:
            values[setting.name] = setting.from_numbers(*wanted)
    values["max_steps"] = fields["max_steps"]
    values["see_through_walls"] = bool(fields["sees_through_walls"])


def first_layout(level: Level, plain: Any, values: Values, fields: Fields) -> Values:
    """The attributes that the episode's reset would have set."""
    bits = np.random.PCG64(0)
    halves = fields["start_state"], fields["start_increment"]
    state, increment = (low | high << 64 for low, high in halves)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": int(bool(fields["start_has_spare"])),
        "uinteger": fields["start_spare"],
    }
    twin = object.__new__(plain)
    vars(twin).update(values, agent_pos=(-1, -1), carrying=None)
    twin.np_random = np.random.Generator(bits)
    twin._gen_grid(twin.width, twin.height)
    return {name: getattr(twin, name) for name in level.of_the_layout}


def set_layout(
    level: Level, values: Values, fields: Fields, first: Sequence[Any]
) -> dict[int, int]:
    """Moves the objects in `first`, by the square that each began on, to where they are now.

    Gives the histories that `to_fields.of_layout` takes.
    """
    things, width = _Things(first), fields["width"]
    grid = values["grid"] = package.module("core.grid").Grid(width, fields["height"])
    for square, cell in enumerate(fields["cells"][MARGIN:-MARGIN]):
        if cells.kind_of(cell) in cells.PORTABLE:
            place = divmod(square, width)[::-1]
            grid.grid[square] = things.portable(cell, fields["tags"][square], square, place)
        elif cell != cells.EMPTY:
            grid.grid[square] = cells.object_for(cell, things.first_on(square))
    values["carrying"] = None
    if fields["carrying"] != cells.EMPTY:
        values["carrying"] = things.portable(
            fields["carrying"], fields["carrying_tag"], -1, (-1, -1)
        )

    places = fields["places"][:2], fields["places"][2:]
    values.update(zip(level.places, map(tuple, places), strict=False))
    values.update(zip(level.doors, (grid.get(*place) for place in places), strict=False))
    if level.wanted and fields["wanted"] != cells.EMPTY:
        values.update(zip(level.wanted, cells.names_of(fields["wanted"]), strict=True))
    for name in level.prize:
        # A box that has been opened is no longer anywhere.
        values[name] = things.prize or values.get(name) or cells.object_for(fields["wanted"])
    for name in level.obstacles:
        values[name] = [grid.grid[square] for square in fields["obstacles"]]
        for thing, square in zip(values[name], fields["obstacles"], strict=True):
            thing.init_pos = thing.cur_pos = divmod(square, width)[::-1]
    return things.histories


class _Things:
    def __init__(self, first: Sequence[Any]) -> None:
        self._first = first
        self.histories: dict[int, int] = {}
        self.prize: Any = None

    def first_on(self, square: int) -> Any:
        return self._first[square] if 0 <= square < len(self._first) else None

    def portable(self, cell: int, tag: int, square: int, place: tuple[int, ...]) -> Any:
        origin = (tag >> cells.ORIGIN_SHIFT) - 1
        old = self.first_on(origin)
        if old is not None and tag & cells.WAS_UNPACKED:
            old = old.contains
        thing = cells.object_for(cell, None if id(old) in self.histories else old)
        thing.contains = cells.object_for(tag & cells.CONTENTS or cells.EMPTY, thing.contains)
        if tag & cells.WAS_MOVED or square != origin:
            thing.cur_pos = np.array(place)
        self.histories[id(thing)] = tag & ~(cells.CONTENTS | cells.IS_PRIZE)
        self.prize = thing if tag & cells.IS_PRIZE else self.prize
        return thing
