"""The installed MiniGrid, which is imported only once one of its ids is used."""

import functools
import importlib
import importlib.metadata
import re
from typing import Any

from envbatch._support.extras import require_extra

# How the ids begin that it registers. BabyAI's run on workers.
PREFIXES = ("minigrid-", "babyai-")
# The first and last of its releases that the tests have run with.
TESTED = ((3, 3), (3, 4))


@functools.cache
def release() -> tuple[int, ...]:
    """That which is installed, or else the last that was tested."""
    for found in importlib.metadata.distributions(name="minigrid"):
        return tuple(map(int, re.findall(r"\d+", found.version)[:2]))
    return TESTED[1]


def follows_targets() -> bool:
    """Whether GoToObject and PutNear look at where their target is now, and so are version 1."""
    return release() >= (3, 4)


@functools.cache
def module(name: str = "") -> Any:
    """Such as "core.grid". Importing any of them registers the ids."""
    require_extra("minigrid", "minigrid")
    return importlib.import_module(f"minigrid.{name}".rstrip("."))
