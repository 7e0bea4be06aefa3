"""TorchRL's EnvBase."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from tensordict import TensorDict, TensorDictBase
from torchrl import data as specs
from torchrl.envs import EnvBase

from envbatch._support.inputs import without_tensors
from envbatch._vector.contract import Envs
from envbatch.adapters._episodes import Episodes
from envbatch.adapters._torch import as_tensors

_FLAGS = ("done", "terminated", "truncated")


class TorchRlEnvs(EnvBase):  # type: ignore[misc]
    def __init__(self, envs: Envs, device: str | torch.device) -> None:
        episodes, size = Episodes(envs, "to_torchrl"), envs.num_envs
        super().__init__(device=device, batch_size=[size])
        self.envs, self._episodes, self._next_seed = envs, episodes, None
        seen = _spec(envs.single_observation_space, size)
        self._is_dict = isinstance(envs.single_observation_space, spaces.Dict)
        self.observation_spec = (
            seen if self._is_dict else specs.Composite(observation=seen, shape=[size])
        )
        self.full_action_spec = specs.Composite(
            action=_spec(envs.single_action_space, size), shape=[size]
        )
        self.reward_spec = specs.Unbounded((size, 1), dtype=torch.float32)
        flags = {name: specs.Categorical(2, (size, 1), dtype=torch.bool) for name in _FLAGS}
        self.full_done_spec = specs.Composite(flags, shape=[size])

    def _set_seed(self, seed: Any) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: TensorDictBase | None = None, **options: Any) -> TensorDict:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        seed = options.pop("seed", self._next_seed)
        if mask is None or (seed is not None and mask.all()):
            observations, _ = self._episodes.reset(seed, options.get("options"))
            self._next_seed = None
        else:
            observations, _ = self._episodes.restart(without_tensors(mask).reshape(-1))
        return self._packed(observations, dict.fromkeys(_FLAGS, np.zeros(self.envs.num_envs, bool)))

    def _step(self, tensordict: TensorDictBase) -> TensorDict:
        actions = _unpacked(self.envs.single_action_space, tensordict["action"])
        observations, rewards, terminated, truncated, _ = self._episodes.step(actions)
        flags = dict(zip(_FLAGS, (terminated | truncated, terminated, truncated), strict=True))
        return self._packed(observations, {"reward": rewards.astype(np.float32), **flags})

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.envs.close()
        super().close(raise_if_closed=raise_if_closed)

    def _packed(self, observations: Any, columns: dict[str, Any]) -> TensorDict:
        values = _keyed(observations) if self._is_dict else {"observation": _keyed(observations)}
        values |= {name: column[:, None].copy() for name, column in columns.items()}
        return TensorDict(as_tensors(values, self.device), self.batch_size, self.device)


def _spec(space: Space[Any], size: int) -> Any:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return specs.Composite({str(key): _spec(each, size) for key, each in parts}, shape=[size])
    shape, dtype = (size, *(space.shape or ())), torch.from_numpy(np.empty(0, space.dtype)).dtype
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return specs.Categorical(int(space.n), shape, dtype=dtype)
    if isinstance(space, spaces.MultiBinary):
        return specs.Binary(shape=shape, dtype=dtype)
    if isinstance(space, spaces.MultiDiscrete) and not space.start.any():
        return specs.MultiCategorical(torch.from_numpy(space.nvec), shape, dtype=dtype)
    if not isinstance(space, spaces.Box):
        raise TypeError(f"to_torchrl has no spec for {space}.")
    if not (space.bounded_below.any() or space.bounded_above.any()):
        return specs.Unbounded(shape, dtype=dtype)
    low, high = (torch.from_numpy(np.array(each)).expand(shape) for each in (space.low, space.high))
    return specs.Bounded(low, high, shape, dtype=dtype)


def _keyed(value: Any) -> Any:
    """A Tuple's parts get the keys "0", "1" and so on."""
    if not isinstance(value, dict | tuple):
        return value
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {str(key): _keyed(each) for key, each in parts}


def _unpacked(space: Space[Any], value: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _unpacked(each, value[key]) for key, each in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_unpacked(each, value[str(index)]) for index, each in enumerate(space))
    return without_tensors(value)
