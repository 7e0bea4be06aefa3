"""Plays each native task beside Gymnasium's once, since neither it nor its libraries are ours."""

import functools
import importlib
import importlib.metadata
import warnings
from typing import Any

import numpy as np

from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.lone_pool import lone_pool
from envbatch._backends.native.rows import NotNative
from envbatch._families.box2d.library import open_library, require_packages
from envbatch._families.box2d.task import Task
from envbatch._single.lifting import patch_in
from envbatch._support import hardware
from envbatch._vector.seeds import SeedRecord, as_words

# Midway, CarRacing's camera is zoomed in and its score has other signs.
_JUMPS = {"t": 0.9, "reward": -147.6}


def require_known(task: Task) -> None:
    """Raises NotNative if the native task would not give the installed reference's numbers."""
    require_packages(*task.packages)
    open_library()
    plain = reference_class(task)
    if patched := patch_in(plain) or task.patched_constant():
        raise NotNative(f"Gymnasium's {patched}.")
    if doubt := _doubt_about(task):
        libraries = " and ".join(("Box2D", *task.packages))
        raise NotNative(
            f"The {plain.__name__} of Gymnasium {importlib.metadata.version('gymnasium')}, on the "
            f"installed {libraries}, is not the one that we know: {doubt}."
        )


def reference_class(task: Task) -> Any:
    module, name = task.row.entry_point.split(":")
    return getattr(importlib.import_module(module), name)


@functools.cache
def _doubt_about(task: Task) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _first_difference(task)
    except Exception as error:
        return f"a trial of it raised {error!r}"


def _first_difference(task: Task) -> str | None:
    arguments, steps = task.trial
    reference = reference_class(task)(**arguments)
    pool = lone_pool(
        task.row.kind,
        hardware.instruction_set(),
        "Disabled",
        tables=task.tables(vars(reference)),
        blobs={"id": b"the trial"},
    )
    attributes = Attributes(pool, task.row, [reference], SeedRecord([0]))
    options, space = list(pool.reset_options.values()), reference.action_space
    space.seed(0)
    has_ended = True
    for step in range(steps):
        # The second reset finds a world that has been used.
        if has_ended or step == steps - 2:
            expected = 0, False, reference.reset(seed=step)[0]
            rewards, terminated, _, observations, *_ = pool.reset(as_words([step]), options, None)
        else:
            for name in _JUMPS.keys() & vars(reference) if step == 2 else ():
                attributes.set(name, _JUMPS[name])
                setattr(reference, name, _JUMPS[name])
            action = space.sample()
            observation, reward, has_ended, *_ = reference.step(action)
            expected = reward, has_ended, observation
            rewards, terminated, _, observations, *_ = pool.step(np.array([action]), ())
        found = rewards[0], terminated[0], observations[0]
        for name, ours, theirs in zip(
            ("reward", "ending", "observation"), found, expected, strict=True
        ):
            if not np.array_equal(ours, theirs):
                return f"its {name} differs at step {step} of a trial"
        has_ended = expected[1]
    return None
