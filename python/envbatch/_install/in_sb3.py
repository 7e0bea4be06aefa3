"""Patches Stable-Baselines3 once it has been imported, which takes seconds and may never happen."""

import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any

_PACKAGE = "stable_baselines3"


def install(undoing: contextlib.ExitStack) -> None:
    if _PACKAGE in sys.modules:
        _patch(undoing)
        return
    sys.meta_path.insert(0, finder := _AfterImport(undoing))
    undoing.callback(sys.meta_path.remove, finder)


def _patch(undoing: contextlib.ExitStack) -> None:
    from envbatch._install import sb3_classes

    sb3_classes.install(undoing)


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, undoing: contextlib.ExitStack) -> None:
        self._undoing, self._is_looking = undoing, False

    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        if name != _PACKAGE or self._is_looking:
            return None
        self._is_looking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_looking = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch(self._undoing)

            spec.loader.exec_module = execute_and_patch
        return spec  # type: ignore[no-any-return]
