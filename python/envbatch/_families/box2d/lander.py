"""LunarLander."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from envbatch._backends.native.rows import Row, flag, number
from envbatch._families.box2d import task
from envbatch._families.box2d.task import Fields, Parts
from envbatch._single.link import Values

_OF_A_RESET = 4  # bodies
_PARTICLES = 0x100  # their category


def _is_particle(body: Any) -> bool:
    return any(each.filterData.categoryBits == _PARTICLES for each in body.fixtures)


class Lander(task.Task):
    row = Row(
        "gymnasium.envs.box2d.lunar_lander:LunarLander",
        "lunar_lander",
        arguments=("continuous", "gravity", "enable_wind", "wind_power", "turbulence_power"),
        constants=(
            number("gravity"),
            flag("enable_wind"),
            number("wind_power"),
            number("turbulence_power"),
        ),
        state=(
            task.GAME_OVER,
            task.shaping(np.float64),
            number("helipad_y"),
            task.signed("wind_idx"),
            task.signed("torque_idx"),
        ),
    )
    scene = (
        *("world", "moon", "lander", "legs", "particles", "drawlist"),
        *("sky_polys", "helipad_x1", "helipad_x2"),
    )
    built_in = ("continuous", "render_mode")
    listener = "ContactDetector"
    constants = {  # noqa: RUF012
        "lunar_lander": {
            **{"FPS": 50, "SCALE": 30, "VIEWPORT_W": 600, "VIEWPORT_H": 400},
            **{"MAIN_ENGINE_POWER": 13, "SIDE_ENGINE_POWER": 0.6, "INITIAL_RANDOM": 1000},
            **{"LEG_AWAY": 20, "LEG_DOWN": 18, "LEG_W": 2, "LEG_H": 8, "LEG_SPRING_TORQUE": 40},
            **{"SIDE_ENGINE_HEIGHT": 14, "SIDE_ENGINE_AWAY": 12, "MAIN_ENGINE_Y_LOCATION": 4},
            "LANDER_POLY": [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)],
        }
    }
    trial = {"enable_wind": True}, 130

    def has_started(self, values: Values) -> bool:
        return values.get("lander") is not None

    def variant(self, values: Values, options: Any) -> bool:
        return bool(values["enable_wind"])

    def reset_as(self, env: Any, variant: bool) -> None:
        env.enable_wind = variant
        env.reset()

    def parts(self, values: Values) -> Parts:
        if values["enable_wind"] and not {"wind_idx", "torque_idx"} <= values.keys():
            raise ValueError("its wind was turned on after its reset")
        return Parts([values["lander"], *values["legs"]])

    def body_count(self, values: Values) -> int:
        return _OF_A_RESET + len(values["particles"])

    def holders(self, values: Values) -> Iterator[tuple[Any, tuple[str, ...]]]:
        return ((leg, ("ground_contact",)) for leg in values["legs"])

    def read_scene(self, values: Values) -> Fields:
        return task.read_feet(values["legs"]) | {
            "has_exhaust": values["render_mode"] is not None,
            "lifetimes": [particle.ttl for particle in values["particles"]],
        }

    def write_scene(self, values: Values, fields: Fields) -> None:
        task.write_feet(values["legs"], fields)
        # An earlier episode may have left these, and `write` fills in only what is there.
        if values["enable_wind"]:
            values.update(wind_idx=0, torque_idx=0)
        particles, lifetimes = values["particles"], fields["lifetimes"].tolist()
        # Native steps have made the newest bodies, which have no Python objects yet.
        if (missing := len(lifetimes) - len(particles)) > 0:
            newest = filter(_is_particle, reversed(values["world"].bodies))
            particles += reversed([*itertools.islice(newest, missing)])
        for particle, lifetime in zip(particles, lifetimes, strict=True):
            particle.ttl = lifetime

    def extend(self, env: Any, fields: Fields) -> None:
        env._clean_particles(True)
        for _ in fields["lifetimes"]:
            env._create_particle(1, 0, 0, 1)

    def unstarted_fields(self, reference: Any, size: int) -> Fields:
        return {"has_exhaust": np.array([reference.render_mode is not None], np.uint8)}
