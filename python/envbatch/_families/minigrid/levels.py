"""How each of MiniGrid's classes corresponds to a level in csrc/families/minigrid/."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from envbatch._backends.native.rows import Row
from envbatch._families.minigrid import cells, package
from envbatch._families.minigrid.cells import BALL, DOORS, KEY, LAVA, PORTABLE
from envbatch._families.minigrid.settings import (
    OBSTACLE,
    PORTABLE_NAMES,
    PRIZE_TYPE,
    ROOMS,
    SIZE,
    START,
    Setting,
    flag,
    number,
    point,
    point_or_none,
)

# These change on most steps, and are plain values.
OF_THE_AGENT = ("agent_pos", "agent_dir", "step_count", "mission")
# The rules read these as an episode goes on.
OF_THE_RULES = ("max_steps", "see_through_walls")
# Native code is built on these.
FIXED = ("agent_view_size", "obj_types", "actions")


def _every_wording(plain: Any, words: Sequence[Sequence[str]]) -> list[str]:
    return [*itertools.starmap(plain._gen_mission, itertools.product(*words))]


def _of_the_space(plain: Any, space: Any) -> list[str]:
    words = itertools.product(*space.ordered_placeholders or ())
    return [*itertools.starmap(space.mission_func, words)]


def _by_obstacle(plain: Any, space: Any) -> list[str]:
    return [plain._gen_mission_lava(), plain._gen_mission()]


@dataclass(frozen=True)
class Level:
    name: str
    # The module in `minigrid.envs`, and the class.
    path: str
    # In the order in which its generator takes them.
    own_settings: tuple[Setting, ...] = ()
    # The kinds of object that it has in any colour, besides grey walls, the goal and its obstacle.
    kinds: tuple[int, ...] = ()
    # Gives the texts that the engine's numbers stand for, from the class and its mission space.
    missions: Callable[[Any, Any], list[str]] = _of_the_space

    # The attributes that its rule reads: a type and a colour, points, doors, a thing, and a list.
    wanted: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    doors: tuple[str, ...] = ()
    prize: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()
    # Those that a reset sets and nothing reads. The second kind have objects of the grid in them.
    notes: tuple[str, ...] = ()
    plans: tuple[str, ...] = ()

    @property
    def in_the_engine(self) -> str:
        """Its name there. Both versions of a level have the same state, and so one snapshot."""
        is_revised = self.name in ("go_to_object", "put_near") and package.follows_targets()
        return f"{self.name}_v1" if is_revised else self.name

    @property
    def entry_point(self) -> str:
        return f"minigrid.envs.{self.path}"

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        return *SIZE, *self.own_settings

    @cached_property
    def constants(self) -> tuple[str, ...]:
        return *(each.name for each in self.settings), *OF_THE_RULES

    @cached_property
    def with_objects(self) -> tuple[str, ...]:
        """Whoever has the value of one of these attributes can change the world through it."""
        return "grid", "carrying", *self.doors, *self.prize, *self.obstacles, *self.plans

    @cached_property
    def of_the_layout(self) -> tuple[str, ...]:
        return *self.with_objects, *self.wanted, *self.places, *self.notes

    def palette(self, values: Mapping[str, Any]) -> frozenset[int]:
        """Every cell that its grids can have."""
        own = OBSTACLE.to_numbers(values[OBSTACLE.name]) if OBSTACLE in self.own_settings else ()
        coloured = (kind + (kind != LAVA) * colour for kind in self.kinds for colour in range(6))
        return frozenset([cells.EMPTY, cells.GREY_WALL, cells.GREEN_GOAL, *own, *coloured])


def _in_rooms(name: str, path: str, *own: Setting, **others: Any) -> Level:
    return Level(name, path, (*ROOMS, *own), (*DOORS, *PORTABLE), plans=("room_grid",), **others)


def _maze(name: str, path: str, *own: Setting) -> Level:
    notes = "door_colors", "ball_to_find_color", "blocking_ball_color", "box_color"
    return _in_rooms(name, path, flag("key_in_box"), flag("blocked"), *own, prize=_OBJ, notes=notes)


_OBJ, _THINGS = ("obj",), (number("numObjs"),)
_QUARTERS = point("agent_room"), number("num_quarters")

LEVELS = (
    Level("empty", "empty:EmptyEnv", START),
    Level(
        "dist_shift",
        "distshift:DistShiftEnv",
        (point("goal_pos"), number("strip2_row"), *START),
        (LAVA,),
    ),
    Level(
        "dynamic_obstacles",
        "dynamicobstacles:DynamicObstaclesEnv",
        (*START, number("n_obstacles")),
        (BALL,),
        obstacles=("obstacles",),
    ),
    Level(
        "lava_gap",
        "lavagap:LavaGapEnv",
        (OBSTACLE,),
        missions=_by_obstacle,
        notes=("goal_pos", "gap_pos"),
    ),
    Level("maze", "maze:MazeEnv", (OBSTACLE,), missions=_by_obstacle),
    Level(
        "crossing",
        "crossing:CrossingEnv",
        (number("num_crossings"), OBSTACLE),
        notes=("goal_position",),
    ),
    Level("fetch", "fetch:FetchEnv", _THINGS, (KEY, BALL), wanted=("targetType", "targetColor")),
    Level(
        "go_to_object",
        "gotoobject:GoToObjectEnv",
        _THINGS,
        PORTABLE,
        wanted=("targetType", "target_color"),
        places=("target_pos",),
    ),
    Level(
        "put_near",
        "putnear:PutNearEnv",
        _THINGS,
        PORTABLE,
        wanted=("move_type", "moveColor"),
        places=("target_pos",),
        notes=("move_pos", "target_type", "target_color"),
    ),
    Level("door_key", "doorkey:DoorKeyEnv", (), (*DOORS, KEY)),
    Level(
        "four_rooms",
        "fourrooms:FourRoomsEnv",
        (point_or_none("_agent_default_pos"), point_or_none("_goal_default_pos")),
    ),
    Level("playground", "playground:PlaygroundEnv", (), (*DOORS, *PORTABLE)),
    Level(
        "go_to_door",
        "gotodoor:GoToDoorEnv",
        (),
        DOORS,
        places=("target_pos",),
        notes=("target_color",),
    ),
    Level(
        "red_blue_doors",
        "redbluedoors:RedBlueDoorEnv",
        (number("size"),),
        DOORS,
        doors=("red_door", "blue_door"),
    ),
    Level("locked_room", "lockedroom:LockedRoomEnv", (), (*DOORS, KEY), notes=("rooms",)),
    Level(
        "memory",
        "memory:MemoryEnv",
        (flag("random_length"),),
        (KEY, BALL),
        places=("success_pos", "failure_pos"),
    ),
    Level(
        "multi_room",
        "multiroom:MultiRoomEnv",
        (number("minNumRooms"), number("maxNumRooms"), number("maxRoomSize")),
        DOORS,
        notes=("rooms", "goal_pos"),
    ),
    _in_rooms("unlock", "unlock:UnlockEnv", doors=("door",)),
    _in_rooms("unlock_pickup", "unlockpickup:UnlockPickupEnv", prize=_OBJ),
    _in_rooms("blocked_unlock_pickup", "blockedunlockpickup:BlockedUnlockPickupEnv", prize=_OBJ),
    _in_rooms(
        "key_corridor",
        "keycorridor:KeyCorridorEnv",
        PRIZE_TYPE,
        prize=_OBJ,
        missions=lambda plain, _: _every_wording(plain, [sorted(cells.COLOURS), PORTABLE_NAMES]),
    ),
    _maze("obstructed_pair", "obstructedmaze:ObstructedMaze_1Dlhb"),
    _maze("obstructed_maze", "obstructedmaze:ObstructedMaze_Full", *_QUARTERS),
    _maze("obstructed_maze_v1", "obstructedmaze_v1:ObstructedMaze_Full_V1", *_QUARTERS),
)

# The registry names each class by the package that exports it.
BY_ENTRY_POINT = {
    name: level
    for level in LEVELS
    for name in (level.entry_point, f"minigrid.envs:{level.path.partition(':')[2]}")
}

# The arguments are those of all the classes. Each ends up in an attribute that is named above, or
# in one that only the renderer reads.
ROW = Row(
    "minigrid.minigrid_env:MiniGridEnv",
    "minigrid",
    arguments=(
        *{setting.name for level in LEVELS for setting in level.settings},
        *("agent_pos", "grid_size", "num_rooms_visited", "agent_view_size", *OF_THE_RULES),
        *("render_mode", "screen_size", "highlight", "tile_size", "agent_pov"),
    ),
)


def level_of(plain: type) -> Level:
    return BY_ENTRY_POINT[f"{plain.__module__}:{plain.__qualname__}"]
