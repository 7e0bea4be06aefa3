"""Plays a few steps of the native game beside the installed one, which may be of any version.

The terrain depends on opensimplex too, and the pictures on Pillow and on how it was compiled.
"""

import contextlib
from typing import Any

import numpy as np

from envbatch._backends.native.layout import Columns
from envbatch._backends.native.rows import NotNative
from envbatch._families.crafter import transfer
from envbatch._families.crafter.description import Description, describe
from envbatch._families.crafter.reference import CrafterEnv
from envbatch._vector.seeds import as_words

# A small world, as the package takes a second to make a whole one. It has most kinds of ground.
_AREA, _SEED = (22, 22), 5
# Dusk falls during the steps, and the population is balanced twice.
_FIRST_STEP, _STEPS = 139, 22
# By the rules, why the trial failed, or None.
_OUTCOMES: dict[bytes, str | None] = {}


def tried_description(game: Any) -> Description:
    """Raises NotNative unless the two agree."""
    description = describe(game)
    key = description.tables["rules"].tobytes() + description.tables["noise"].tobytes()
    if key not in _OUTCOMES:
        try:
            _play()
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            _OUTCOMES[key] = str(error)
        else:
            _OUTCOMES[key] = None
    if reason := _OUTCOMES[key]:
        raise NotNative(f"The native Crafter is not the installed one: {reason}.")
    return description


def _play() -> None:
    env = CrafterEnv(area=_AREA)
    description = describe(env.game)
    rules, actions = description.rules, np.random.default_rng(0).permutation(len(env.action_names))
    with contextlib.closing(description.pool_of_one()) as pool:
        _compare("worlds", pool.reset(as_words([_SEED]), [], None), *env.reset(seed=_SEED))
        # So that there is something to build with, and a reason to sleep.
        env.game._player.inventory.update(dict.fromkeys(list(rules.items)[1:], 5))
        env.game._step = _FIRST_STEP
        transfer.write_fields(pool, transfer.fields_of(env.game, rules), 0)
        for action in np.resize(actions, (_STEPS, 1)):
            picture, *_, info = env.step(action.item())
            _compare("steps", pool.step(action, ()), picture, info)
            if not info["discount"]:
                break


def _compare(what: str, columns: Columns, picture: Any, info: dict[str, Any]) -> None:
    values = ([*each.values()] if isinstance(each, dict) else each for each in info.values())
    for ours, theirs in zip(columns[3:], (picture, *values), strict=True):
        if not np.array_equal(ours[0], theirs):
            raise ValueError(f"their {what} differ")
