"""The marks of CarRacing's tyres, between a `Car` and the engine's fields."""

import sys
import types
from typing import Any

import numpy as np

from envbatch._families.box2d.task import Fields
from envbatch._single.link import Values

# As in csrc/families/box2d/skids.hpp.
_MOST_MARKS, _MOST_POINTS, _GONE = 30, 30, -1


def read_skids(car: Values, wheels: list[Values]) -> Fields:
    marks = list(car["particles"])
    points = np.zeros((_MOST_MARKS, _MOST_POINTS, 2), np.float32)
    lengths, is_on_grass = np.zeros((2, _MOST_MARKS), np.int32)
    for index, mark in enumerate(marks):
        lengths[index], is_on_grass[index] = len(mark.poly), mark.grass
        points[index, : len(mark.poly)] = mark.poly
    places = {id(mark): index for index, mark in enumerate(marks)}
    drawn = [wheel["skid_particle"] for wheel in wheels]
    return {
        "skid_count": len(marks),
        "skid_lengths": lengths,
        "skid_grass": is_on_grass,
        "skid_points": points.ravel(),
        "wheel_skid": [places.get(id(mark), _GONE) for mark in drawn],
        "wheel_skid_length": [len(mark.poly) if mark else 0 for mark in drawn],
        "wheel_skid_grass": [bool(mark and mark.grass) for mark in drawn],
        "wheel_skid_started": [wheel["skid_start"] is not None for wheel in wheels],
    }


def write_skids(car: Values, wheels: list[Values], fields: Fields) -> None:
    module = sys.modules["gymnasium.envs.box2d.car_dynamics"]
    # Gymnasium 1.3 makes a class for each.
    kind = getattr(module, "Particle", types.SimpleNamespace)

    def mark_of(points: list[list[float]], is_on_grass: Any) -> Any:
        colour = module.MUD_COLOR if is_on_grass else module.WHEEL_COLOR
        return kind(color=colour, poly=[*map(tuple, points)], grass=bool(is_on_grass), ttl=1)

    points = fields["skid_points"].reshape(_MOST_MARKS, _MOST_POINTS, 2)
    marks = [
        mark_of(points[index, :length].tolist(), fields["skid_grass"][index])
        for index, length in enumerate(fields["skid_lengths"][: fields["skid_count"]].tolist())
    ]
    car["particles"].clear()
    car["particles"].extend(marks)
    for index, wheel in enumerate(wheels):
        place, length = fields["wheel_skid"][index], int(fields["wheel_skid_length"][index])
        if place != _GONE:
            wheel["skid_particle"] = marks[place]
        elif length:  # only its length still matters
            wheel["skid_particle"] = mark_of([[0, 0]] * length, fields["wheel_skid_grass"][index])
        else:
            wheel["skid_particle"] = None
        has_started = fields["wheel_skid_started"][index]
        wheel["skid_start"] = car["wheels"][index].position if has_started else None
