"""BipedalWalker."""

from collections.abc import Iterator
from typing import Any

from envbatch._backends.native.rows import Row, flag, number
from envbatch._families.box2d import task
from envbatch._families.box2d.task import Fields, Parts
from envbatch._single.link import Values, attributes_of

_SCALE = 30
_OF_THE_ROBOT = 5  # bodies


class Walker(task.Task):
    row = Row(
        "gymnasium.envs.box2d.bipedal_walker:BipedalWalker",
        "bipedal_walker",
        arguments=("hardcore",),
        constants=(flag("hardcore"),),
        state=(task.GAME_OVER, task.shaping(float), number("scroll"), task.signed("lidar_render")),
    )
    scene = (
        *("world", "hull", "legs", "joints", "lidar", "drawlist", "fd_polygon", "fd_edge"),
        *("terrain", "terrain_x", "terrain_y", "terrain_poly", "cloud_poly"),
    )
    listener = "ContactDetector"
    constants = {  # noqa: RUF012
        "bipedal_walker": {
            **{"FPS": 50, "SCALE": _SCALE, "VIEWPORT_W": 600, "VIEWPORT_H": 400, "FRICTION": 2.5},
            **{"MOTORS_TORQUE": 80, "SPEED_HIP": 4, "SPEED_KNEE": 6, "INITIAL_RANDOM": 5},
            **{"LEG_DOWN": -8 / _SCALE, "LEG_W": 8 / _SCALE, "LEG_H": 34 / _SCALE},
            **{"TERRAIN_STEP": 14 / _SCALE, "TERRAIN_HEIGHT": 400 / _SCALE / 4},
            **{"TERRAIN_LENGTH": 200, "TERRAIN_GRASS": 10, "TERRAIN_STARTPAD": 20},
            "LIDAR_RANGE": 160 / _SCALE,
        }
    }
    bytes_an_env = 400_000
    trial = {"hardcore": True}, 60

    def has_started(self, values: Values) -> bool:
        return values.get("hull") is not None

    def variant(self, values: Values, options: Any) -> bool:
        return bool(values["hardcore"])

    def reset_as(self, env: Any, variant: bool) -> None:
        env.hardcore = variant
        env.reset()

    def parts(self, values: Values) -> Parts:
        if any(
            type(each).__qualname__.rpartition(".")[2] != "LidarCallback"
            for each in values["lidar"]
        ):
            raise ValueError("its lidar was replaced")
        return Parts([values["hull"], *values["legs"]], values["joints"])

    def body_count(self, values: Values) -> int:
        return _OF_THE_ROBOT + len(values["terrain"])

    def holders(self, values: Values) -> Iterator[tuple[Any, tuple[str, ...]]]:
        yield from ((shin, ("ground_contact",)) for shin in values["legs"][1::2])
        yield from ((ray, ("fraction", "p2")) for ray in values["lidar"])

    def read_scene(self, values: Values) -> Fields:
        rays = [attributes_of(each) for each in values["lidar"]]
        return task.read_feet(values["legs"][1::2]) | {
            "lidar_fractions": [ray["fraction"] for ray in rays],
            "lidar_ends": [each for ray in rays for each in ray["p2"]],
        }

    def write_scene(self, values: Values, fields: Fields) -> None:
        task.write_feet(values["legs"][1::2], fields)
        ends = fields["lidar_ends"].reshape(-1, 2).tolist()
        for ray, share, end in zip(
            values["lidar"], fields["lidar_fractions"].tolist(), ends, strict=True
        ):
            attributes_of(ray).update(fraction=share, p2=tuple(end))
