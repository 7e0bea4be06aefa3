"""A single env.

The agent's position and the like go back and forth cheaply. The grid's objects are made only when
something reads them. A script that has been given one may look at it or change it at any time, so
Python then plays the rest of that episode.
"""

import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

import gymnasium
import numpy as np

from envbatch import _core
from envbatch._families.minigrid import cells, from_fields, to_fields
from envbatch._families.minigrid.levels import FIXED, OF_THE_AGENT, level_of
from envbatch._families.minigrid.trial import passed_trial
from envbatch._single.env_link import EnvLink
from envbatch._single.link import LINK, Link, Options, Values, attributes_of

# MiniGrid's own functions that use the objects and give none of them away.
_DISCREET = {
    *("reset", "step", "observation", "gen_obs", "agent_sees", "hash", "pprint_grid", "__str__"),
    *("render", "get_frame", "get_full_render", "get_pov_render"),
}


class GridLink(EnvLink):
    _layer: _core.MiniGridLayer

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        self._level = level_of(type(owner))
        self.findings = passed_trial(type(owner), vars(owner))
        self._numbers = {text: number for number, text in enumerate(self.findings.missions)}
        self.palette: frozenset[int] = frozenset()
        # The links of wrappers whose layers are made from the env's attributes.
        self.readers: weakref.WeakSet[Link] = weakref.WeakSet()
        # The objects as they were last loaded: those of the grid, and then the one being carried.
        self._objects: list[Any] = []
        # Who has the layout: the engine has moved on from the objects, or the objects may have been
        # changed since the engine had them, or a script may change them at any time.
        self._objects_are_behind, self._engine_is_behind, self._is_taken = False, True, False
        self._is_carrying = False
        super().__init__(owner, options)

    @classmethod
    def kept_in(cls, plain: type) -> tuple[str, ...]:
        return OF_THE_AGENT

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        return *OF_THE_AGENT, *level_of(plain).of_the_layout

    def before_reading(self, name: str) -> None:
        super().before_reading(name)
        if name in OF_THE_AGENT:
            return
        values = attributes_of(self.owner())
        if name == "carrying" and not (
            self._is_carrying if self._objects_are_behind else values.get(name)
        ):
            values[name] = None
            return
        self._hand_over(name, values)

    def lend(self, edited: str | None = None) -> None:
        super().lend(edited)
        if edited in self._level.of_the_layout or edited in self._level.constants:
            self._hand_over(edited, attributes_of(self.owner()))
        if edited == "highlight" or edited in self._level.constants:
            for reader in self.readers:
                reader.lend()

    def run_python(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.lend()
        self._catch_up(attributes_of(self.owner()))
        result = method(*args, **kwargs)
        if method is self.plain.reset:
            self._is_taken = False
        return result

    def release(self, reason: str) -> None:
        self.lend()
        if self.owner() is not None:
            self._catch_up(attributes_of(self.owner()))
        super().release(reason)

    def state(self, values: Values) -> Values:
        self._catch_up(own := attributes_of(self.owner()))
        return {name: value for name, value in own.items() if name != LINK}

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if self._is_taken:
            raise ValueError("the script has taken objects of its grid")
        found, fields = self.findings, to_fields.Fields()
        if not hasattr(self, "_layer"):
            is_numpys = found.direction_type is not int
            self._layer = _core.MiniGridLayer(
                self.chain, found.level.in_the_engine, found.view, found.missions, is_numpys
            )
            self._fixed = [values.get(name) for name in FIXED]
        if self.has_edited(*self._level.constants, *FIXED):
            if [values.get(name) for name in FIXED] != self._fixed:
                raise ValueError(f"one of {', '.join(FIXED)} has been changed")
            fields = to_fields.of_constants(self._level, values)
            self.palette = self._level.palette(values)
        if values["mission"] not in self._numbers:
            raise ValueError("its mission is not one of the level's")
        fields["mission"] = self._numbers[values["mission"]]
        if has_begun := to_fields.has_begun(values):
            fields |= to_fields.of_agent(values)
            if self._engine_is_behind:
                fields |= self._layout_in(values)
        self._layer.write(fields, has_begun)
        self._engine_is_behind = False
        return self._layer, None

    def unload(self, values: Values) -> None:
        x, y, direction, values["step_count"], mission, carrying = self._layer.read_agent()
        values["agent_pos"] = np.int64(x), np.int64(y)
        values["agent_dir"] = self.findings.direction_type(direction)
        values["mission"] = self.findings.missions[mission]
        self._objects_are_behind, self._is_carrying = True, carrying != cells.EMPTY

    def _layout_in(self, values: Values) -> to_fields.Fields:
        grid = values["grid"]
        objects = [*grid.grid, values["carrying"]]
        histories = {
            id(thing): origin << cells.ORIGIN_SHIFT
            for origin, thing in enumerate(objects, 1)
            if thing is not None
        }
        fields = to_fields.of_layout(self._level, values, histories)
        # The wrappers' layers count on these.
        if (grid.width, grid.height) != (values["width"], values["height"]):
            raise ValueError("its grid is not of its width and height")
        contents = (tag & cells.CONTENTS for tag in (*fields["tags"], fields["carrying_tag"]))
        if not self.palette.issuperset(
            [*fields["cells"], fields["carrying"], *filter(None, contents)]
        ):
            raise ValueError("its grid has an object that the level does not")
        self._objects = objects
        return fields | {"has_start": 0}

    def _hand_over(self, name: str, values: Values) -> None:
        self._catch_up(values)
        if name in self._level.with_objects and not self._is_taken:
            self._is_taken = not _is_discreet(sys._getframe())

    def _catch_up(self, values: Values) -> None:
        self._engine_is_behind = True
        if not self._objects_are_behind:
            return
        fields, first = self._layer.read(), self._objects
        if fields["has_start"]:
            values.update(from_fields.first_layout(self._level, self.plain, values, fields))
            first = values["grid"].grid
        from_fields.set_layout(self._level, values, fields, first)
        self._objects_are_behind = False


def _is_discreet(frame: FrameType | None) -> bool:
    """Whether what is using an attribute was called for by one of MiniGrid's discreet functions."""
    for package in ("envbatch.", "minigrid."):
        outermost = None
        while frame is not None and frame.f_globals.get("__name__", "").startswith(package):
            outermost, frame = frame.f_code.co_name, frame.f_back
    return outermost in _DISCREET
