"""What the engine makes Crafter from, all of it read from the installed packages."""

import importlib
import math
import types
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.lone_pool import lone_pool
from envbatch._backends.native.rows import NotNative, Tables
from envbatch._families.crafter.art import art_of
from envbatch._families.crafter.rules import Rules
from envbatch._single.lifting import patch_in
from envbatch._support import hardware

KIND = "crafter"
# The terrain is first worked out in float32, whose error is below this. A value that comes so near
# to a threshold is worked out again exactly.
MARGIN = 2e-4
# The least and the most of each, either way.
_LIMITS = {"area": (3, 256), "view": (1, 256), "size": (1, 1024)}
_MODULES_OF_CODE = ("env", "engine", "objects", "worldgen")


@dataclass(frozen=True)
class Description:
    rules: Rules
    tables: Tables
    blobs: dict[str, bytes]

    def pool_of_one(self) -> _core.Pool:
        return lone_pool(
            KIND, hardware.instruction_set(), "NextStep", tables=self.tables, blobs=self.blobs
        )


def describe(game: Any) -> Description:
    """Raises NotNative for a game that only the package can play."""
    if patch := _patch_in_package():
        raise NotNative(f"The native Crafter is not the installed one: {patch}.")
    try:
        return _description_of(game)
    except (AttributeError, ImportError, LookupError, TypeError) as error:
        raise NotNative(
            f"The installed Crafter has rules or parts that the native one lacks: {error!r}."
        ) from None


def _description_of(game: Any) -> Description:
    for name, (least, most) in _LIMITS.items():
        if not all(least <= each <= most for each in getattr(game, f"_{name}")):
            raise NotNative(f"The native Crafter's {name} is from {least} to {most} each way.")
    rules = Rules(importlib.import_module("crafter.constants"))
    noise = importlib.import_module("opensimplex.constants")
    numbers = {
        "rules": [*rules.numbers()],
        "game": [*game._area, game._reward, min(game._length or math.inf, 2**62)],
        "picture": [*game._size, *game._view, game._local_view._grid[1]],
        "noise": [MARGIN, noise.NORM_CONSTANT3, *noise.GRADIENTS3],
    }
    tables = {name: np.array(values, np.float64) for name, values in numbers.items()}
    return Description(rules, tables, art_of(game, rules))


def _patch_in_package() -> str | None:
    for name in _MODULES_OF_CODE:
        module = importlib.import_module(f"crafter.{name}")
        for key, value in vars(module).items():
            if not isinstance(value, type | types.FunctionType):
                continue
            # Without Gym, its spaces are named tuples, whose methods are the standard library's.
            if isinstance(value, type) and issubclass(value, tuple):
                continue
            # Its modules also hold classes of Gym and of the standard library.
            origin = value.__module__.partition(".")[0]
            if origin not in ("crafter", "gym", "builtins"):
                return f"{module.__name__}.{key} has been replaced"
            # Without Gym its spaces are named tuples, whose methods are the standard library's.
            if not isinstance(value, type) or issubclass(value, tuple):
                continue
            if origin == "crafter" and (patch := patch_in(value)):
                return patch
    return None
