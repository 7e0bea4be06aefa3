"""The wrappers that a file may name. No other module is ever imported on a file's word."""

import difflib
import importlib
import importlib.util
from typing import Any

import gymnasium

from envbatch import wrappers

OURS, GYMNASIUM_VECTOR = "envbatch.wrappers", "gymnasium.wrappers.vector"
GYMNASIUM, MINIGRID = "gymnasium.wrappers", "minigrid.wrappers"
# These leave the results as they are. A recipe must not make them, as some write files.
ONLOOKERS = frozenset(
    [
        "HumanRendering",
        "Monitor",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordVideo",
        "RenderCollection",
    ]
)
_ONLOOKERS_ARE_FROM = ("envbatch", "gymnasium", "stable_baselines3")
# These hand out arrays of other libraries, which they import.
_CONVERTERS = frozenset(["ArrayConversion", "JaxToNumpy", "JaxToTorch", "NumpyToTorch"])


def name_of(wrapper: Any) -> str:
    """The public name of a class or function."""
    module = str(getattr(wrapper, "__module__", ""))
    return public_name(module, str(getattr(wrapper, "__name__", type(wrapper).__name__)))


def public_name(module: str, name: str) -> str:
    packages = [each for each in (GYMNASIUM_VECTOR, GYMNASIUM) if module.startswith(f"{each}.")]
    return f"{packages[0] if packages else module}.{name}"


def is_onlooker(name: str) -> bool:
    return name.partition(".")[0] in _ONLOOKERS_ARE_FROM and name.rpartition(".")[2] in ONLOOKERS


def is_known(name: str) -> bool:
    module, _, own = name.rpartition(".")
    return own in _names_in(module)


def find(name: str) -> Any:
    if not is_known(name):
        raise ValueError(f"{name} is not among the wrappers that envbatch makes from a name.")
    module, _, own = name.rpartition(".")
    return getattr(importlib.import_module(module), own)


def full_name(typed: str) -> str:
    """For a name as a person types it: in any letter case, and perhaps without its module."""
    module, _, own = typed.rpartition(".")
    names: dict[str, str] = {}
    for each in [module] if module else [OURS, GYMNASIUM, MINIGRID]:
        names |= {name.lower(): name for name in _names_in(each)}
        if own.lower() in names:
            return f"{each}.{names[own.lower()]}"
    nearest = difflib.get_close_matches(own.lower(), names, 1)
    hint = f"Did you mean {names[nearest[0]]}? " if nearest else ""
    raise ValueError(
        f"envbatch, Gymnasium and MiniGrid have no wrapper {typed!r} that a command can make. "
        f"{hint}Name a wrapper of your own as module:Class."
    )


def _names_in(module: str) -> set[str]:
    names: set[str] = set()
    if module == OURS:
        names = {*wrappers.__all__}
    elif module == GYMNASIUM_VECTOR:
        names = {*gymnasium.wrappers.vector.__all__}
    elif module == GYMNASIUM:
        names = {*gymnasium.wrappers.__all__} - {"vector"}
    elif module == MINIGRID and importlib.util.find_spec("minigrid"):
        names = {
            name
            for name, value in vars(importlib.import_module(MINIGRID)).items()
            if isinstance(value, type)
            and issubclass(value, gymnasium.Wrapper)
            and value.__module__ == MINIGRID
        }
    return names - ONLOOKERS - _CONVERTERS
