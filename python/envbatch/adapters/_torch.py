"""Tensors in and out."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from envbatch._support.inputs import without_tensors
from envbatch._support.uploads import on_device
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Envs, PoolVectorEnv
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree
from envbatch.wrappers._base import Mask, Wrapper

_HOST = torch.device("cpu")
_TORCH_TYPES = frozenset(map(np.dtype, "?bBhHiIlLqQefdFD"))


class TorchEnvs(Wrapper):
    _is_outermost = True

    def __init__(self, env: Envs, device: str | torch.device) -> None:
        super().__init__(env)
        self.device = usable_device(device)
        self._action_tree = SpaceTree(env.single_action_space)

    def step(self, actions: Any, out: Buffers | None = None) -> Any:
        """Step every env. The buffers in `out` may be arrays, or tensors on any device."""
        if out is None:
            return self._step(actions)
        # The envs write to the host's memory, so each buffer that is elsewhere gets a twin there.
        twins: list[tuple[torch.Tensor, torch.Tensor]] = []
        on_host = _on_host(out, twins)
        info = self._format_of(on_host).step_into(on_host, self._step_for_buffers, actions)[4]
        for buffer, twin in twins:
            buffer.copy_(twin)
        return *out, as_tensors(info, self.device)

    def allocate(self) -> Buffers:
        """A new set of tensors on the device, for `step(actions, out=...)`."""
        return Buffers(*as_tensors(tuple(super().allocate()), self.device))

    def _step_for_buffers(self, actions: Any, arrays: list[NDArray[Any]]) -> Any:
        actions = self._actions(actions, None)
        if isinstance(self.env, PoolVectorEnv) and arrays[0].dtype == self._buffers.reward_type:
            return self.env.step(actions, out=Buffers(self._tree.nest(arrays[3:]), *arrays[:3]))
        result = self.env.step(actions)
        self._require_in_space(result[0])
        return result

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        tree = self._action_tree
        return tree.nest(map(without_tensors, tree.flatten(actions, "actions")))

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> Any:
        return as_tensors((observations, info), self.device)

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> Any:
        return as_tensors(result, self.device)


def usable_device(name: str | torch.device) -> torch.device:
    """Otherwise the first upload would raise, after the envs have moved."""
    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device is {name!r}, but torch sees no CUDA device. Pass 'cpu'.")
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"torch cannot use the device {name!r} ({reason}). Pass 'cpu'.") from None
    return device


def as_tensors(value: Any, device: torch.device) -> Any:
    """Each array of a type that torch has becomes a tensor, and all else stays."""
    if type(value) is dict:
        return {key: as_tensors(each, device) for key, each in value.items()}
    if type(value) is tuple:
        return tuple(as_tensors(each, device) for each in value)
    if not isinstance(value, np.ndarray):
        if isinstance(value, dict):
            value = value.copy()
            value.update(as_tensors(dict(value), device))
        return value
    if value.dtype == object:
        each = (as_tensors(each, device) for each in value.flat)
        return np.fromiter(each, object, value.size).reshape(value.shape)
    if value.dtype not in _TORCH_TYPES:
        if (native := value.dtype.newbyteorder("=")) not in _TORCH_TYPES:
            return value
        value = value.astype(native)
    if not value.flags.carray and (not value.flags.behaved or min(value.strides) < 0):
        value = value.copy()
    return on_device(torch.from_numpy(value), device)


def _on_host(value: Any, twins: list[tuple[torch.Tensor, torch.Tensor]]) -> Any:
    if isinstance(value, dict):
        return {key: _on_host(each, twins) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return tuple(_on_host(each, twins) for each in value)
    if not isinstance(value, torch.Tensor) or value.is_cpu or value.requires_grad:
        return value
    twins.append((value, torch.empty(value.shape, dtype=value.dtype, device=_HOST)))
    return twins[-1][1]
