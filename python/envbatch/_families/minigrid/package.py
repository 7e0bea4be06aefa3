"""The installed MiniGrid, which is imported only once one of its ids is used."""

import functools
import importlib
from typing import Any

from envbatch._support.extras import require_extra

# How the ids begin that it registers. BabyAI's run on workers.
PREFIXES = ("minigrid-", "babyai-")
# The first and last of its releases that the tests have run with.
TESTED = ((3, 3), (3, 3))


@functools.cache
def module(name: str = "") -> Any:
    """Such as "core.grid". Importing any of them registers the ids."""
    require_extra("minigrid", "minigrid")
    return importlib.import_module(f"minigrid.{name}".rstrip("."))
