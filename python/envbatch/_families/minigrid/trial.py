"""Plays a few steps of the native level beside the installed one, which may be of any version."""

import contextlib
import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._families.minigrid import cells, package, to_fields
from envbatch._families.minigrid.levels import ROW, Level, level_of
from envbatch._families.minigrid.settings import whole
from envbatch._single.lifting import patch_in
from envbatch._vector.seeds import as_words

_WIDEST_VIEW = 63
_ACTIONS = (3, 2, 5, 2, 1, 3, 2, 4, 0, 5, 2, 6)


@dataclass(frozen=True)
class Findings:
    """What an env's class and arguments come to."""

    level: Level
    view: int
    missions: tuple[str, ...]
    # A direction that was drawn is one of NumPy's integers, and any other is one of Python's.
    direction_type: type


_PASSED: dict[tuple[Any, ...], Findings] = {}


def passed_trial(plain: Any, values: to_fields.Values) -> Findings:
    """Raises ValueError, with the reason, unless native code does what an env with these does."""
    level, view = (
        level_of(plain),
        whole("agent_view_size", values["agent_view_size"], 3, _WIDEST_VIEW),
    )
    for each in (plain, package.module("core.grid").Grid, *cells.classes().values()):
        if patch := patch_in(each):
            raise ValueError(patch)
    constants = to_fields.of_constants(level, values)
    key = plain, view, constants["sees_through_walls"], *constants["settings"]
    if key not in _PASSED:
        twin = object.__new__(plain)
        vars(twin).update(values, render_mode=None)
        missions = tuple(level.missions(plain, values["observation_space"]["mission"]))
        twin.mission = missions[0]
        with contextlib.closing(_pool_of_one(level, view)) as pool:
            pool.write(
                {
                    name: np.array([constants[name]], dtype)
                    for name, dtype, _ in pool.fields()
                    if name in constants
                },
                None,
            )
            direction = _play(pool, twin, missions)
        _PASSED[key] = Findings(level, view, missions, type(direction))
    return _PASSED[key]


def setup_of(level: Level, view: int) -> dict[str, Any]:
    return {
        "tables": {"view": np.array([view], np.float64)},
        "blobs": {"level": level.name.encode()},
    }


def _pool_of_one(level: Level, view: int) -> _core.Pool:
    return _core.Pool(
        ROW.kind,
        1,
        **setup_of(level, view),
        instruction_set="generic",
        exact=True,
        autoreset="Disabled",
        time_limit=len(_ACTIONS) + 1,
        threads=1,
        copy=True,
    )


def _play(pool: _core.Pool, twin: Any, missions: tuple[str, ...]) -> Any:
    """Ours goes first each time, as it gives up where MiniGrid would go on for ever."""
    for seed in range(2):
        try:
            ours = pool.reset(as_words([seed]), [], None)
        except RuntimeError as error:
            reason = str(error).partition(", ")[2].partition(".\n")[0]
            raise ValueError(f"with these arguments, {reason}") from None
        try:
            theirs = twin.reset(seed=seed)[0], 0, False, False
            layout = [*map(cells.cell_of, twin.grid.grid)]
            agrees = (
                layout
                == pool.read(["cells"], None)["cells"][0].tolist()[
                    to_fields.MARGIN : -to_fields.MARGIN
                ]
            )
            for action in _ACTIONS:
                agrees = agrees and _is_same(ours, theirs, missions)
                if not agrees or theirs[2] or theirs[3] or not _faces_a_square(twin):
                    break
                choice = action % int(twin.action_space.n)
                ours, theirs = pool.step(np.array([choice]), ()), twin.step(choice)
        except Exception as error:
            raise ValueError(
                f"with these arguments, the installed class raises {error!r}"
            ) from None
        if not agrees:
            raise ValueError("its first steps differ from those of the installed MiniGrid")
    return theirs[0]["direction"]


def _faces_a_square(twin: Any) -> bool:
    x, y = twin.front_pos
    return bool(0 <= x < twin.width and 0 <= y < twin.height)


def _is_same(ours: Any, theirs: Any, missions: tuple[str, ...]) -> bool:
    *outcome, direction, image, mission = (column[0] for column in ours)
    seen = copy.copy(theirs[0])
    return (
        np.array_equal(seen.pop("image"), image)
        and seen == {"direction": direction, "mission": missions[mission]}
        and outcome == [*theirs[1:4]]
    )
