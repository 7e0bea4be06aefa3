"""TorchRL's EnvBase."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from tensordict import TensorDict, TensorDictBase
from torchrl import data as specs
from torchrl.envs import EnvBase
from torchrl.envs.utils import _make_compatible_policy

from envbatch._support.inputs import without_tensors
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import bounds_of, holds_arrays
from envbatch.adapters._episodes import Episodes
from envbatch.adapters._torch import as_tensors, usable_device
from envbatch.adapters._torchrl_infos import InfoEntries, first_infos
from envbatch.wrappers._info_rows import InfoRows

_FLAGS = ("done", "terminated", "truncated")


class TorchRlEnvs(EnvBase):  # type: ignore[misc]
    # Pickles of envbatch 0.1.0 have no entries for them.
    _reads_infos = False

    def __init__(
        self, envs: Envs, device: str | torch.device, example_info: Mapping[Any, Any] | None
    ) -> None:
        episodes, size = Episodes(envs, "to_torchrl"), envs.num_envs
        super().__init__(device=usable_device(device), batch_size=[size])
        self.envs, self._episodes, self._next_seed = envs, episodes, None
        seen = _spec(envs.single_observation_space, size)
        self._is_dict = isinstance(envs.single_observation_space, spaces.Dict)
        observed = seen if self._is_dict else specs.Composite(observation=seen, shape=[size])
        examples = first_infos(envs) if example_info is None else [example_info]
        self._observed_keys = list(observed.keys())
        self._infos = InfoEntries(examples, self._observed_keys, size)
        self._reads_infos = example_info != {}
        for key, spec in self._infos.specs():
            observed[key] = spec
        self.observation_spec = observed
        self.full_action_spec = specs.Composite(
            action=_spec(envs.single_action_space, size), shape=[size]
        )
        self.reward_spec = specs.Unbounded((size, 1), dtype=torch.float32)
        flags = {name: specs.Categorical(2, (size, 1), dtype=torch.bool) for name in _FLAGS}
        self.full_done_spec = specs.Composite(flags, shape=[size])

    def _set_seed(self, seed: Any) -> None:
        self._next_seed = seed

    def _reset(
        self, tensordict: TensorDictBase | None = None, *, seed: Any = None, options: Any = None
    ) -> TensorDict:
        mask = _mask(tensordict, "_reset")
        if mask is None or mask.all():
            seed = self._next_seed if seed is None else seed
            if seed is not None or not self._episodes.has_started:
                mask = None
        if mask is not None and (not mask.any() or (seed is None and options is None)):
            observations, info = self._episodes.restart(mask)
        else:
            observations, info = self._episodes.reset(seed, options, mask)
        if mask is None:
            self._next_seed = None
        flags = dict.fromkeys(_FLAGS, np.zeros(self.envs.num_envs, bool))
        return self._packed(observations, flags, info)

    def _step(self, tensordict: TensorDictBase) -> TensorDict:
        actions = _unpacked(self.envs.single_action_space, tensordict["action"])
        mask = _mask(tensordict, "_step")
        mask = None if mask is None or mask.all() else mask
        observations, rewards, terminated, truncated, info = self._episodes.step(actions, mask)
        flags = dict(zip(_FLAGS, (terminated | truncated, terminated, truncated), strict=True))
        stepped = self._packed(observations, {"reward": rewards.astype(np.float32), **flags}, info)
        if mask is None:
            return stepped
        # As in TorchRL's own batches, an env that stands still keeps the entries that it had.
        still = torch.from_numpy(~mask).to(self.device)
        for key in list(stepped.keys(True, True)):
            if (before := tensordict.get(key, None)) is not None:
                entry = stepped.get(key)
                entry[still] = before.to(entry).reshape(entry.shape)[still]
        return stepped

    def rollout(self, max_steps: int, policy: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A policy that takes tensors is given the observations alone, and no infos."""
        if policy is not None and self._reads_infos and not kwargs.get("trust_policy"):
            observed = specs.Composite(
                {key: self.observation_spec[key] for key in self._observed_keys}
            )
            policy = _make_compatible_policy(policy, observed, env=self, fast_wrap=True)
        return super().rollout(max_steps, policy, *args, **kwargs)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.envs.close()
        super().close(raise_if_closed=raise_if_closed)

    def _packed(self, observations: Any, columns: dict[str, Any], info: InfoRows) -> TensorDict:
        values = _keyed(observations) if self._is_dict else {"observation": _keyed(observations)}
        values |= {name: column[:, None].copy() for name, column in columns.items()}
        packed = TensorDict(as_tensors(values, self.device), self.batch_size, self.device)
        if self._reads_infos:
            for key, entry in self._infos.values(info, is_of_step="reward" in columns):
                packed.set(key, as_tensors(entry, self.device))
        return packed


def _mask(tensordict: TensorDictBase | None, key: str) -> Any:
    mask = None if tensordict is None else tensordict.get(key, None)
    return None if mask is None else without_tensors(mask).reshape(-1).astype(bool)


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
    if not holds_arrays(space):
        raise TypeError(f"TorchRL has no spec for {space}. Make it an array with a wrapper.")
    if isinstance(space, spaces.Box) and not (space.bounded_below | space.bounded_above).any():
        return specs.Unbounded(shape, dtype=dtype)
    low, high = (
        torch.from_numpy(np.array(each, space.dtype)).expand(shape) for each in bounds_of(space)
    )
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
