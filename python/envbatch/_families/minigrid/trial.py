"""Plays a few steps of the native level beside the installed one, which may be of any version."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.lone_pool import lone_pool
from envbatch._families.minigrid import cells, package, to_fields
from envbatch._families.minigrid.known_rules import require_known_rules
from envbatch._families.minigrid.levels import ROW, Level, level_of
from envbatch._families.minigrid.settings import whole
from envbatch._families.minigrid.to_fields import MARGIN
from envbatch._single.lifting import patch_in
from envbatch._vector.seeds import as_words

_WIDEST_VIEW = 63
# With a release that we have tested, the episodes are only there to try the arguments.
_EPISODES, _EPISODES_IF_UNTESTED, _STEPS = 2, 25, 15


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
    level = level_of(plain)
    try:
        for each in (plain, package.module("core.grid").Grid, *cells.classes().values()):
            if patch := patch_in(each):
                raise ValueError(patch)
        view = whole("agent_view_size", values["agent_view_size"], 3, _WIDEST_VIEW)
        constants = to_fields.of_constants(level, values)
        missions = tuple(level.missions(plain, values["observation_space"]["mission"]))
    except (LookupError, AttributeError, TypeError) as error:
        raise ValueError(f"its attributes are unusual: {error!r}") from None

    key = plain, view, missions, constants["sees_through_walls"], *constants["settings"]
    if key not in _PASSED:
        if not _is_tested():
            require_known_rules(plain)
        twin = object.__new__(plain)
        vars(twin).update(values, render_mode=None, mission=missions[0])
        with contextlib.closing(_pool_of_one(level, view, constants)) as pool:
            for seed in range(_EPISODES if _is_tested() else _EPISODES_IF_UNTESTED):
                _play(pool, twin, missions, seed)
        _PASSED[key] = Findings(level, view, missions, type(twin.agent_dir))
    return _PASSED[key]


def setup_of(level: Level, view: int) -> dict[str, Any]:
    tables = {"view": np.array([view], np.float64)}
    return {"tables": tables, "blobs": {"level": level.in_the_engine.encode()}}


def _is_tested() -> bool:
    return package.TESTED[0] <= package.release() <= package.TESTED[1]


def _pool_of_one(level: Level, view: int, constants: to_fields.Fields) -> _core.Pool:
    pool = lone_pool(ROW.kind, "generic", "Disabled", **setup_of(level, view))
    dtypes = {name: dtype for name, dtype, _ in pool.fields()}
    pool.write({name: np.array([constants[name]], dtypes[name]) for name in constants}, None)
    return pool


def _play(pool: _core.Pool, twin: Any, missions: tuple[str, ...], seed: int) -> None:
    # Ours goes first, as it gives up where MiniGrid would go on for ever.
    try:
        ours = pool.reset(as_words([seed]), [], None)
    except RuntimeError as error:
        reason = str(error).partition(", ")[2].partition(".\n")[0]
        raise ValueError(f"with these arguments, {reason}") from None
    layout = pool.read(["cells"], None)["cells"][0].tolist()[MARGIN:-MARGIN]
    try:
        theirs = twin.reset(seed=seed)[0], 0, False, False
        agrees = layout == [*map(cells.cell_of, twin.grid.grid)]
        for action in np.random.default_rng(seed).integers(twin.action_space.n, size=(_STEPS, 1)):
            agrees = agrees and _is_same(ours, theirs, missions)
            if not agrees or theirs[2] or theirs[3]:
                break
            theirs, ours = twin.step(action[0]), pool.step(action, ())
    except Exception as error:
        raise ValueError(f"with these arguments, the installed class raises {error!r}") from None
    if not agrees:
        raise ValueError("its first steps differ from those of the installed MiniGrid")


def _is_same(ours: Any, theirs: Any, missions: tuple[str, ...]) -> bool:
    *outcome, direction, image, mission = (column[0] for column in ours)
    seen = {**theirs[0]}
    return (
        np.array_equal(seen.pop("image"), image)
        and seen == {"direction": direction, "mission": missions[mission]}
        and outcome == [*theirs[1:4]]
    )
