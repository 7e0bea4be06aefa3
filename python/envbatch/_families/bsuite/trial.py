"""Plays the native env beside the installed package's, which may be of any version."""

from typing import Any

import numpy as np

from envbatch._backends.native.lone_pool import lone_pool
from envbatch._backends.native.rows import NotNative, Tables
from envbatch._families.bsuite import state
from envbatch._vector.seeds import as_words

KIND = "bsuite"
_STEPS = 40


def checked_tables(env: Any) -> Tables:
    """Takes a `BsuiteEnv`, which it leaves as it is. Raises NotNative."""
    try:
        theirs = env._load(0)
        tables = state.tables_of(theirs)
        _play(theirs, tables)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise NotNative(
            f"The native bsuite/{env.bsuite_id} cannot follow the package's env: {error}."
        ) from None
    return tables


def _play(theirs: Any, tables: Tables) -> None:
    pool = lone_pool(KIND, "generic", "NextStep", tables=tables)
    step, columns = theirs.reset(), pool.reset(as_words([0]), [], None)
    for action in np.random.default_rng(0).integers(theirs.action_spec().num_values, size=_STEPS):
        ours = np.hstack([each.ravel() for each in columns])
        expected = np.hstack([step.reward or 0, step.last(), 0, step.observation.ravel()])
        if not np.allclose(ours, expected, 1e-9, 1e-9):
            raise ValueError("their first steps differ")
        step, columns = theirs.step(int(action)), pool.step(np.array([action]), ())
    pool.close()
