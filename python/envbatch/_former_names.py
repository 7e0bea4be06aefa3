"""Keeps the private names that stored pickles and specs hold, wherever their objects live now."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

# Each former module, and the one that has its objects. Both are inside envbatch.
_MODULES = {
    "_backends.actions": "_vector.actions",
    "_backends.atari": "_families.atari.vector_env",
    "_backends.buffers": "_vector.buffers",
    "_backends.mujoco": "_families.mujoco.vector_env",
    "_backends.native": "_backends.native.vector_env",
    "_backends.plugin": "_families.plugin.vector_env",
    "_backends.space_tree": "_vector.space_tree",
    "_driver": "_driver.driver",
    "_envs": "_families",
    "_envs.family": "_backends.native.rows",
    "_envs.plugin": "_families.plugin.library",
    "_make": "_make.entry",
    "_make_process": "_make.process",
    "_policy": "_driver.policy",
    "_registry": "_make.registry",
    "_step": "_driver.step",
    "learn._bc": "learn._algorithms.bc",
    "learn._cql": "learn._algorithms.cql",
    "learn._dqn": "learn._algorithms.dqn",
    "learn._encoders": "learn._networks.encoders",
    "learn._iql": "learn._algorithms.iql",
    "learn._off_policy": "learn._algorithms.off_policy",
    "learn._offline": "learn._algorithms.offline",
    "learn._parts": "learn._networks.parts",
    "learn._ppo": "learn._algorithms.ppo",
    "learn._progress": "learn._training.progress",
    "learn._q_functions": "learn._networks.q_functions",
    "learn._run": "learn._training.run",
    "learn._sac": "learn._algorithms.sac",
    "learn._scalers": "learn._networks.scalers",
    "learn._spaces": "learn._networks.spaces",
}


def install() -> None:
    """Call it once the package has been imported. Some former modules are packages now."""
    sys.meta_path.append(_Finder())
    for former in _MODULES:
        if (package := sys.modules.get(f"envbatch.{former}")) is not None:
            _forward(package)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        root, _dot, former = name.partition(".")
        is_ours = root == "envbatch" and former in _MODULES
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        _forward(module)


def _forward(module: ModuleType) -> None:
    present = _MODULES[module.__name__.removeprefix("envbatch.")]
    vars(module)["__getattr__"] = functools.partial(_find, f"envbatch.{present}")


def _find(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module(module), name)
