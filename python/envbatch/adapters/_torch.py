"""Tensors in and out."""

from typing import Any

import numpy as np
import torch

from envbatch._support.inputs import without_tensors
from envbatch._support.uploads import on_device
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree
from envbatch.wrappers._base import Mask, Wrapper


class TorchEnvs(Wrapper):
    _is_outermost = True

    def __init__(self, env: Envs, device: str | torch.device) -> None:
        super().__init__(env)
        self.device = torch.device(device)
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {device!r}, but torch sees no CUDA device.")
        self._action_tree = SpaceTree(env.single_action_space)

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        tree = self._action_tree
        return tree.nest(map(without_tensors, tree.flatten(actions, "actions")))

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> Any:
        return as_tensors((observations, info), self.device)

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> Any:
        return as_tensors(result, self.device)


def as_tensors(value: Any, device: torch.device) -> Any:
    if isinstance(value, dict):
        return {key: as_tensors(each, device) for key, each in value.items()}
    if type(value) is tuple:
        return tuple(as_tensors(each, device) for each in value)
    if not isinstance(value, np.ndarray) or value.dtype.kind in "SUV":
        return value
    if value.dtype == object:
        return np.fromiter((as_tensors(each, device) for each in value), object, len(value))
    return on_device(torch.from_numpy(value), device)
