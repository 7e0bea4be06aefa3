"""CarRacing."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from envbatch._backends.native.rows import Attribute, Row, Tables, flag, number, numbers, reals
from envbatch._families.box2d import task
from envbatch._families.box2d.digits import glyph_tables
from envbatch._families.box2d.skids import read_skids, write_skids
from envbatch._families.box2d.task import Fields, Parts
from envbatch._single.lifting import patch_in
from envbatch._single.link import Values, attributes_of, plain_class

_CAR_MODULE = "gymnasium.envs.box2d.car_dynamics"
_OF_THE_CAR = 5  # bodies
# In a tile's mark, after a bit for each wheel that is on it.
_VISITED = 16
# A wheel's attributes, and their fields.
_WHEEL = {name: name for name in ("gas", "brake", "steer", "omega", "wheel_rad")}
_WHEEL["phase"] = "wheel_phase"
_COLOURS = ("road_color", "bg_color", "grass_color")
_SCALE, _SIZE = 6, 0.02


def _colour(name: str) -> Attribute:
    def to_array(levels: list[float]) -> Any:
        return np.array(levels, np.int64 if all(map(float.is_integer, levels)) else np.float64)

    return Attribute(name, (name,), to_array, lambda value: [reals(value, 3)], 1)


class Racer(task.Task):
    row = Row(
        "gymnasium.envs.box2d.car_racing:CarRacing",
        "car_racing",
        arguments=("verbose", "lap_complete_percent", "domain_randomize", "continuous"),
        constants=(
            flag("verbose"),
            flag("domain_randomize"),
            number("lap_complete_percent"),
            *map(_colour, _COLOURS),
        ),
        state=(
            *numbers("reward", "prev_reward", "t"),
            task.signed("tile_visited_count"),
            flag("new_lap"),
        ),
    )
    scene = (
        *("world", "car", "road", "road_poly", "track", "start_alpha", "state", "fd_tile"),
        "contactListener_keepref",
    )
    listener = "FrictionDetector"
    constants = {  # noqa: RUF012
        "car_racing": {
            **{"STATE_W": 96, "STATE_H": 96, "WINDOW_W": 1000, "WINDOW_H": 800, "FPS": 50},
            **{"SCALE": _SCALE, "ZOOM": 2.7, "PLAYFIELD": 2000 / _SCALE, "BORDER": 8 / _SCALE},
            **{"TRACK_RAD": 900 / _SCALE, "TRACK_WIDTH": 40 / _SCALE, "BORDER_MIN_COUNT": 4},
            **{"TRACK_DETAIL_STEP": 21 / _SCALE, "TRACK_TURN_RATE": 0.31},
            "GRASS_DIM": 2000 / _SCALE / 20,
            "MAX_SHAPE_DIM": 2000 / _SCALE / 20 * math.sqrt(2) * 2.7 * _SCALE,
        },
        "car_dynamics": {
            **{"SIZE": _SIZE, "WHEEL_R": 27, "WHEEL_W": 14},
            "WHEELPOS": [(-55, 80), (55, 80), (-55, -82), (55, -82)],
            "ENGINE_POWER": 100000000 * _SIZE * _SIZE,
            "WHEEL_MOMENT_OF_INERTIA": 4000 * _SIZE * _SIZE,
            "FRICTION_LIMIT": 1000000 * _SIZE * _SIZE,
        },
    }
    packages = ("pygame",)
    info_key = "lap_finished"
    bytes_an_env = 800_000
    trial = {"domain_randomize": True}, 6

    def tables(self, values: Values) -> Tables:
        return super().tables(values) | glyph_tables()

    def has_started(self, values: Values) -> bool:
        return values.get("car") is not None and bool(values["road"])

    def variant(self, values: Values, options: Any) -> bool:
        wants_colours = options.get("randomize", True) if isinstance(options, dict) else True
        return bool(values["domain_randomize"] and wants_colours)

    def reset_as(self, env: Any, variant: bool) -> None:
        env.domain_randomize, env.verbose = variant, False
        env.reset()

    def parts(self, values: Values) -> Parts:
        car, quads = attributes_of(values["car"]), values["road_poly"]
        kind = plain_class(values["car"])
        if (
            kind.__module__ != _CAR_MODULE
            or patch_in(kind)
            or any(name in car for name in vars(kind))
        ):
            raise ValueError("its car, or one of its methods, was replaced")
        if len(values["track"]) != len(values["road"]):
            raise ValueError("its track is not that of its road")
        # A tile shares the array of its colour with its quad.
        places = {id(colour): index for index, (_, colour) in enumerate(quads)}
        scenery = [places[id(attributes_of(tile)["color"])] for tile in values["road"]]
        for corners, _ in quads:
            first, second, third, fourth = corners
            scenery += (*first, *second, *third, *fourth)
        return Parts(
            [car["hull"], *car["wheels"], *values["road"]],
            [wheel.joint for wheel in car["wheels"]],
            np.array(scenery, np.float64),
        )

    def body_count(self, values: Values) -> int:
        return _OF_THE_CAR + len(values["road"])

    def holders(self, values: Values) -> Iterator[tuple[Any, tuple[str, ...]]]:
        car = attributes_of(values["car"])
        yield values["car"], ("particles",)
        yield car["hull"], ("color",)
        of_a_wheel = (*_WHEEL, "tiles", "skid_start", "skid_particle", "color")
        yield from ((wheel, of_a_wheel) for wheel in car["wheels"])
        yield from ((tile, ("road_visited", "road_friction", "color")) for tile in values["road"])

    def read_scene(self, values: Values) -> Fields:
        car = attributes_of(values["car"])
        wheels = [attributes_of(each) for each in car["wheels"]]
        tiles = [attributes_of(each) for each in values["road"]]
        marks = [_VISITED * bool(tile["road_visited"]) for tile in tiles]
        for index, wheel in enumerate(wheels):
            for tile in wheel["tiles"]:
                marks[tile.idx] |= 1 << index
        fields: Fields = {
            field: [wheel[name] for wheel in wheels] for name, field in _WHEEL.items()
        }
        return {
            **fields,
            **read_skids(car, wheels),
            "episode_lap_percent": values["world"].contactListener.lap_complete_percent,
            "car_colors": np.ravel(
                [each["color"] for each in (*wheels, attributes_of(car["hull"]))]
            ),
            "tile_marks": marks,
            "tile_frictions": [tile["road_friction"] for tile in tiles],
            "road_poly_colors": np.ravel([colour for _, colour in values["road_poly"]]),
            "observation": np.ravel(values["state"]),
        }

    def write_scene(self, values: Values, fields: Fields) -> None:
        car, road = attributes_of(values["car"]), values["road"]
        wheels, marks = [attributes_of(each) for each in car["wheels"]], fields["tile_marks"]
        for index, wheel in enumerate(wheels):
            wheel.update({name: fields[field].item(index) for name, field in _WHEEL.items()})
            wheel["tiles"] = {road[tile] for tile in np.flatnonzero(marks & 1 << index)}
        write_skids(car, wheels, fields)
        paints = fields["car_colors"].reshape(-1, 3).tolist()
        for part, paint in zip((*wheels, attributes_of(car["hull"])), paints, strict=True):
            part["color"] = tuple(paint)
        frictions = fields["tile_frictions"].tolist()
        for tile, mark, friction in zip(road, marks.tolist(), frictions, strict=True):
            attributes_of(tile).update(road_visited=mark >= _VISITED, road_friction=friction)
        paints = fields["road_poly_colors"].reshape(-1, 3)
        for (_, colour), paint in zip(values["road_poly"], paints, strict=True):
            if isinstance(colour, np.ndarray):
                colour[:] = paint
        values["world"].contactListener.lap_complete_percent = fields["episode_lap_percent"].item()
        values["state"] = fields["observation"].reshape(96, 96, 3)

    def unstarted_fields(self, reference: Any, size: int) -> Fields:
        """Each env draws its own colours as it is made, and a reset may keep them."""
        if not reference.domain_randomize:
            return {}
        drawn = []
        for _ in range(size):
            reference._init_colors()
            drawn.append([getattr(reference, name) for name in _COLOURS])
        return {name: np.array([each[at] for each in drawn]) for at, name in enumerate(_COLOURS)}
