"""Optional dependencies."""

import importlib.util
from typing import Any


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"This needs {module}, from envbatch's `{extra}` extra: "
                f'pip install "envbatch[{extra}]", or ".[{extra}]" in a checkout.',
                name=module,
            )


def import_ale() -> Any:
    """ale_py, which has the ROMs, and registers the Atari ids when it is imported."""
    require_extra("atari", "ale_py")
    return importlib.import_module("ale_py")
