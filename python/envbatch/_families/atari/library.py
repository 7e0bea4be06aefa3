"""The installed ale-py."""

import importlib
from typing import Any

from envbatch._support.extras import require_extra


def import_ale() -> Any:
    """ale_py, which has the ROMs, and registers the Atari ids when it is imported."""
    require_extra("atari", "ale_py")
    return importlib.import_module("ale_py")
