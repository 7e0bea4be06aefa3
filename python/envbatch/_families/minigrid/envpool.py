"""MiniGrid under EnvPool's layout. Its ids are the same."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

from envbatch._families.envpool_task import EnvPoolTask, EnvPoolView, Flags, Options, Rows
from envbatch._families.minigrid import cells, ids, package
from envbatch._families.minigrid.levels import level_of
from envbatch._families.minigrid.settings import PORTABLE_NAMES
from envbatch._vector.results import Info, StepResult

_MISSION_BYTES = 96
# One set of options serves all its levels, BabyAI's too.
_DEFAULTS: dict[str, Any] = {
    **{"max_episode_steps": 100, "env_name": "", "size": 8, "width": 9, "height": 7},
    **{"agent_start_pos": (1, 1), "agent_start_dir": 0, "agent_view_size": 7},
    **{"mission_bytes": _MISSION_BYTES, "action_max": 6, "num_crossings": 1},
    **{"obstacle_type": "lava", "strip2_row": 2, "n_obstacles": 4, "num_objs": 3},
    **{"random_length": False, "room_size": 6, "num_rows": 3, "num_cols": 3, "obj_type": "ball"},
    **{"wfc_preset": "MazeSimple", "ensure_connected": True},
    **{"min_num_rooms": 2, "max_num_rooms": 6, "max_room_size": 10},
    **{"key_in_box": True, "blocked": True, "agent_room": (1, 1), "num_quarters": 4},
    **{"num_rooms_visited": 25, "num_dists": 18, "locked_room_prob": 0.5},
    **{"locations": True, "unblocking": True, "implicit_unlock": True},
    **{"action_kinds": "goto,pickup,open,putnext", "instr_kinds": "action,and,seq"},
    **{"doors_open": False, "debug": False, "select_by": "", "first_color": "", "second_color": ""},
    **{"strict": False, "num_doors": 2, "objs_per_room": 4},
    **{"start_carrying": False, "distractors": False},
}
# MiniGrid's names for options, and EnvPool's for levels, where they are not the same.
_ARGUMENTS = {
    **{"num_objs": "numObjs", "min_num_rooms": "minNumRooms", "max_num_rooms": "maxNumRooms"},
    **{"max_room_size": "maxRoomSize", "max_episode_steps": "max_steps"},
}
_LEVELS = {
    **{"door_key": "doorkey", "dist_shift": "distshift", "red_blue_doors": "red_blue_door"},
    **{"go_to_door": "goto_door", "go_to_object": "goto_object"},
    **{"obstructed_pair": "obstructed_maze_1dlhb", "obstructed_maze": "obstructed_maze_full"},
    "obstructed_maze_v1": "obstructed_maze_full_v1",
}
_NOT_READ_BY_PAIRS = {"agent_room": (0, 0), "num_quarters": 1, "num_rooms_visited": 2}
_ANYWHERE = (-1, -1)
_PHRASINGS = ("get a", "go get a", "fetch a", "go fetch a", "you must fetch a")


def _class_of(env_id: str) -> Any:
    package.module()
    return load_env_creator(str(gymnasium.spec(env_id).entry_point))


def _arguments_of(env_id: str) -> dict[str, str]:
    """By the options that are arguments of this id's class."""
    taken = inspect.signature(_class_of(env_id)).parameters
    names = {option: _ARGUMENTS.get(option, option) for option in _DEFAULTS}
    unused = ("width", "height") if "MultiRoom" in env_id else ()
    return {
        option: name for option, name in names.items() if name in taken and option not in unused
    }


@functools.cache
def _options_of(env_id: str) -> dict[str, Any]:
    plain, registered = _class_of(env_id), gymnasium.spec(env_id).kwargs
    env, level, taken = (
        plain(**registered),
        level_of(plain).name,
        inspect.signature(plain).parameters,
    )
    options = _DEFAULTS | {
        option: registered.get(name, taken[name].default)
        for option, name in _arguments_of(env_id).items()
    }
    return options | {
        "max_episode_steps": env.max_steps,
        "env_name": _LEVELS.get(level, level),
        "action_max": int(env.action_space.n) - 1,
        "agent_start_pos": options["agent_start_pos"] or _ANYWHERE,
        "agent_start_dir": options["agent_start_dir"] if options["agent_start_pos"] else -1,
        "obstacle_type": "wall" if "SimpleCrossing" in env_id else "lava",
        # MiniGrid's starts in the middle room.
        **({"agent_room": (2, 1)} if "Maze-Full" in env_id else {}),
        **(_NOT_READ_BY_PAIRS if level == "obstructed_pair" else {}),
    }


class _Options(Mapping[str, Any]):
    """They come from the installed package, which listing the ids must not import."""

    def __init__(self, env_id: str) -> None:
        self._env_id = env_id

    def __getitem__(self, name: str) -> Any:
        return _options_of(self._env_id)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_DEFAULTS)

    def __len__(self) -> int:
        return len(_DEFAULTS)


def _mission_id(level: str, text: str) -> int:
    words = text.split()
    colours = [cells.COLOURS.index(word) for word in words if word in cells.COLOURS]
    kinds = [PORTABLE_NAMES.index(word) for word in words if word in PORTABLE_NAMES]
    if level in ("goto_door", "unlock_pickup"):
        return colours[0]
    if level == "fetch":
        return (_PHRASINGS.index(" ".join(words[:-2])) * 6 + colours[0]) * 2 + kinds[0]
    if level == "goto_object":
        return colours[0] * 3 + kinds[0]
    if level == "put_near":
        return (colours[0] * 3 + kinds[0]) * 18 + colours[1] * 3 + kinds[1]
    return 0


class _View(EnvPoolView):
    info_spaces = {  # noqa: RUF012
        "agent_pos": Box(0, 25, (2,), np.int32),
        "mission_id": Box(-1, 1024, (), np.int32),
    }

    def __init__(self, envs: Any, options: Options) -> None:
        super().__init__(envs, options)
        texts = envs._missions.of_the_level
        self._numbers = {text: number for number, text in enumerate(texts)}
        self._bytes = np.array(texts, f"S{_MISSION_BYTES}").view(np.uint8).reshape(len(texts), -1)
        self._ids = np.array([_mission_id(options["env_name"], text) for text in texts], np.int32)
        self._everyone = np.arange(envs.num_envs, dtype=np.uint32)
        mission = Box(0, 255, (_MISSION_BYTES,), np.uint8)
        self.observation_space = Dict({**envs.single_observation_space, "mission": mission})

    def observations(self, observations: Any) -> Any:
        return {
            "direction": observations["direction"].astype(np.int32),
            "image": observations["image"],
            "mission": self._bytes.take(self._numbers_of(observations["mission"]), axis=0),
        }

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        fields = self._envs._pool.read(["x", "y", "mission"], self._everyone[rows])
        return {
            "agent_pos": np.stack([fields["x"], fields["y"]], axis=1),
            "mission_id": self._ids[fields["mission"]],
        }

    def _numbers_of(self, texts: tuple[str, ...]) -> NDArray[np.intp]:
        if len(self._numbers) == 1:
            return np.zeros(len(texts), np.intp)
        return np.fromiter(map(self._numbers.__getitem__, texts), np.intp, len(texts))


class _Task(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        names = _arguments_of(self.env_id) | {"agent_view_size": "agent_view_size"}
        # The reward depends on the limit.
        names["max_episode_steps"] = "max_steps"
        arguments = {name: options[option] for option, name in names.items()}
        if arguments.get("agent_start_pos") == _ANYWHERE:
            arguments |= {"agent_start_pos": None, "agent_start_dir": 0}
        if (obstacle := arguments.get("obstacle_type")) is not None:
            arguments["obstacle_type"] = cells.classes().get(obstacle, obstacle)
        return arguments, set(names)


TASKS = {
    env_id: _Task(ids.installed(env_id), _Options(ids.installed(env_id)), _View)
    for env_id in ids.OF_RELEASE_3_3
    if env_id != "MiniGrid-MultiRoom-N4-S5-v1"
}
