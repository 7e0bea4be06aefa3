"""A shared library that follows envbatch_plugin.h, and its place in Gymnasium's registry."""

import ctypes
import math
import numbers
import os
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Text

from envbatch import _core
from envbatch._backends.native.rows import Row
from envbatch._support.inputs import whole_number, without_tensors

# Stored specs have this name for the class.
ROW = Row("envbatch._backends.plugin:PluginEnv", "plugin")

_SYMBOL = "envbatch_env"
# The arguments of an id that are not the plugin's own.
_OF_THE_ID = ("library", "max_episode_steps", "disable_env_checker")


def get_include() -> str:
    """The folder that holds envbatch_plugin.h."""
    return str(Path(__file__).parents[2] / "include")


def register_native(
    id: str,
    path: str | os.PathLike[str],
    *,
    max_episode_steps: int | None = None,
    reward_threshold: float | None = None,
    **parameters: float,
) -> None:
    """Load a plugin, which runs its code, and give it an id for `make_vec` and `gymnasium.make`.

    Args:
        id: Such as "PinPad-v0".
        path: A shared library built against `envbatch_plugin.h`.
        max_episode_steps: The id's time limit.
        reward_threshold: The return at which the task counts as solved.
        **parameters: Other defaults than the plugin's own.
    """
    if max_episode_steps is not None:
        max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
    arguments = {**parameters, "library": os.path.abspath(os.path.expanduser(path))}
    Plugin(arguments)
    gymnasium.register(
        id,
        ROW.entry_point,
        reward_threshold,
        max_episode_steps=max_episode_steps,
        kwargs=arguments,
    )


class Plugin:
    """Described for one set of parameters. The library is never unloaded."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        path = arguments["library"]
        library = ctypes.CDLL(path)
        try:
            self.address = ctypes.addressof(ctypes.c_uint32.in_dll(library, _SYMBOL))
        except ValueError:
            raise ValueError(
                f"{path} is not an envbatch plugin: it has no symbol {_SYMBOL}."
            ) from None
        try:
            self.name, self.state_version, self.parameters = _core.plugin_identity(self.address)
            self.parameters |= self._given(arguments)
            entries, is_dict, action, self.state_bytes = _core.plugin_layout(
                self.address, [*self.parameters.values()]
            )
            self.observation_space = _dict_space(entries) if is_dict else _space(entries[0][1])
            self.action_space = _space(action)
        except ValueError as error:
            raise ValueError(f"The plugin {path} cannot be used: {error}") from None

    def _given(self, arguments: Mapping[str, Any]) -> dict[str, float]:
        given: dict[str, float] = {}
        for name, value in arguments.items():
            if name in _OF_THE_ID or (name == "render_mode" and value is None):
                continue
            if name not in self.parameters:
                known = ", ".join(self.parameters) or "none"
                raise TypeError(f"{self.name} has no parameter {name!r}. It takes {known}.")
            number = np.asarray(without_tensors(value))[()]
            if not isinstance(number, numbers.Real | np.bool_) or math.isnan(number):
                raise TypeError(f"{name} must be a number, not {value!r}.")
            given[name] = float(number)
        return given


def _dict_space(entries: list[tuple[str, Any]]) -> Dict:
    groups: dict[str, list[tuple[str, Any]]] = {}
    for name, described in entries:
        groups.setdefault(name.partition("/")[0], []).append((name, described))
    parts: dict[str, gymnasium.Space[Any]] = {}
    for key, group in groups.items():
        if all("/" in name for name, _ in group):
            parts[key] = _dict_space([(name.partition("/")[2], each) for name, each in group])
        elif len(group) == 1:
            parts[key] = _space(group[0][1])
        else:
            raise ValueError(f"its entries have the key {key!r} twice")
    return Dict(parts)


def _space(described: Any) -> gymnasium.Space[Any]:
    if isinstance(described, int):
        return Discrete(described)
    if len(described) == 1:
        return Text(described[0], min_length=0, charset=string.printable)
    *bounds, shape, dtype = described
    low, high = (each.astype(dtype) if np.ndim(each) else each for each in bounds)
    return Box(low, high, shape, dtype.type)
