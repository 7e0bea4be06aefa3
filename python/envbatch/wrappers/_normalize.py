"""Normalisation by running statistics, which can be frozen, saved and loaded."""

import io
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import InvalidBound
from gymnasium.wrappers.utils import RunningMeanStd
from numpy.typing import NDArray

from envbatch._support import files
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.wrappers._base import Mask, Wrapper, everyone_or
from envbatch.wrappers._finals import transform_finals
from envbatch.wrappers._kernels import kernels

_FILE_VERSION = 1
_PARTS = ("mean", "var", "count")


class _Normalizer(Wrapper):
    def __init__(self, env: Envs, epsilon: float) -> None:
        super().__init__(env)
        if not epsilon > 0:
            raise InvalidBound(f"epsilon must be above 0, not {epsilon}.")
        self.epsilon, self.update_running_mean = epsilon, True
        self._kernels = kernels()

    def _statistics(self) -> dict[str, RunningMeanStd]:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the statistics to a file in NumPy's npz format, all at once or not at all."""
        statistics = self._statistics().items()
        arrays = {
            f"{name}.{part}": getattr(each, part) for name, each in statistics for part in _PARTS
        }
        np.savez(content := io.BytesIO(), version=_FILE_VERSION, **arrays)
        files.replace(Path(path), content.getvalue())

    def load(self, path: str | os.PathLike[str]) -> None:
        """Take the statistics from a file that `save` wrote."""
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = {name: file[name].astype(np.float64) for name in file}
        except (OSError, MemoryError):
            raise
        except Exception:  # NumPy's and zipfile's parsers raise nearly anything
            raise ValueError(f"{path} is damaged, or is not a file of statistics.") from None
        if (version := arrays.pop("version", None)) is None:
            raise ValueError(f"{path} is not a file of statistics that a wrapper's save wrote.")
        if not np.array_equal(version, _FILE_VERSION):
            raise ValueError(
                f"{path} has version {np.array2string(version).rstrip('.')}, and this envbatch "
                f"reads {_FILE_VERSION}. Upgrade envbatch."
            )
        statistics = self._statistics().items()
        targets = {f"{name}.{part}": (each, part) for name, each in statistics for part in _PARTS}
        ours = {key: np.shape(getattr(*target)) for key, target in targets.items()}
        if (theirs := {key: array.shape for key, array in arrays.items()}) != ours:
            raise ValueError(
                f"{path} holds {theirs}, but this wrapper has {ours}. Load it into the "
                "wrapper that saved it, on the same envs."
            )
        for key, target in targets.items():
            setattr(*target, arrays[key][()])


class NormalizeObservation(_Normalizer):
    """Gives observations a running mean of 0 and variance of 1, in float32.

    The statistics are in `obs_rms`. Of a Dict or a Tuple, each Box is normalised, and `obs_rms` is
    nested likewise. Set `update_running_mean` to False to freeze the statistics, as for evaluation.
    `save` and `load` keep them in a file.

    Args:
        env: The vector env to wrap.
        epsilon: Added to the variance, so that nothing is divided by 0.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.NormalizeObservation(make_vec("CartPole-v1", 1000))
        >>> observations, info = envs.reset(seed=0)
        >>> round(float(observations.std()), 1)
        1.0
    """

    _SHARED = ("obs_rms", "epsilon", "update_running_mean")

    def __init__(self, env: Envs, epsilon: float = 1e-8) -> None:
        super().__init__(env, epsilon)
        self._inner = tree = SpaceTree(env.single_observation_space)
        chosen = [
            holds_arrays(leaf) if tree.is_leaf else isinstance(leaf, spaces.Box)
            for leaf in tree.leaves
        ]
        if not any(chosen):
            raise TypeError(
                f"{env.single_observation_space} has no Box to normalise. Put "
                "FlattenObservation first."
            )
        shapes = [
            leaf.shape if is_chosen else None
            for leaf, is_chosen in zip(tree.leaves, chosen, strict=True)
        ]
        self.obs_rms = tree.nest(
            None if shape is None else RunningMeanStd(shape=shape) for shape in shapes
        )
        self._observe(
            tree.nest_spaces(
                leaf if shape is None else spaces.Box(-np.inf, np.inf, shape, np.float32)
                for leaf, shape in zip(tree.leaves, shapes, strict=True)
            )
        )

    def observations(self, observations: Any) -> Any:
        """Normalises a batch of any size, and adds it to the statistics unless they are frozen."""
        return self._normalized(observations, self.update_running_mean)

    def _statistics(self) -> dict[str, RunningMeanStd]:
        named = zip(self._inner.paths, self._inner.flatten(self.obs_rms, "obs_rms"), strict=True)
        return {f"observations{path}": each for path, each in named if each is not None}

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        if mask is None:
            return self.observations(observations), info
        # The others have been counted already.
        self.observations(self._inner.take(observations, mask.nonzero()[0]))
        return self._normalized(observations, False), info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        info = result[4]
        if self._resets_at_once:
            inner, outer = self.env.single_observation_space, self.single_observation_space
            info = transform_finals(inner, outer, result, self.observations)
        return (
            self._normalized(result[0], self.update_running_mean),
            result[1],
            result[2],
            result[3],
            info,
        )

    def _normalized(self, batch: Any, updates: bool) -> Any:
        tree = self._inner
        if tree.is_leaf:
            return self._leaf(batch, self.obs_rms, updates)
        pairs = zip(
            tree.flatten(batch, "observations"), tree.flatten(self.obs_rms, "obs_rms"), strict=True
        )
        return tree.nest(
            leaf if rms is None else self._leaf(leaf, rms, updates) for leaf, rms in pairs
        )

    def _leaf(self, batch: NDArray[Any], rms: Any, updates: bool) -> NDArray[Any]:
        values = np.ascontiguousarray(batch, np.float32 if batch.itemsize <= 4 else np.float64)
        # Copies, as users may hold the old arrays, or have put in others of any dtype.
        mean, variance = np.array(rms.mean, np.float64), np.array(rms.var, np.float64)
        if updates:
            rms.count = self._kernels.update(values, mean, variance, rms.count)
            rms.mean, rms.var = mean, variance
        return self._kernels.normalize(values, mean, variance, self.epsilon)


class NormalizeReward(_Normalizer):
    """Divides rewards by the running standard deviation of the discounted return.

    The statistics are in `return_rms`. Set `update_running_mean` to False to freeze the statistics,
    as for evaluation. `save` and `load` keep them in a file.

    Args:
        env: The vector env to wrap.
        gamma: The discount of that return, from 0 to 1.
        epsilon: Added to the variance, so that nothing is divided by 0.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.NormalizeReward(make_vec("CartPole-v1", 2))
        >>> envs.return_rms.var, envs.update_running_mean = 4.0, False
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 0])[1].round(3).tolist()
        [0.5, 0.5]
    """

    _SHARED = ("return_rms", "gamma", "epsilon", "update_running_mean")
    _changes_rewards, _keeps_reward_type = True, False

    def __init__(self, env: Envs, gamma: float = 0.99, epsilon: float = 1e-8) -> None:
        super().__init__(env, epsilon)
        if not 0 <= gamma <= 1:
            raise InvalidBound(f"gamma must be from 0 to 1, not {gamma}.")
        self.gamma = gamma
        self.return_rms: Any = RunningMeanStd(shape=())
        self.accumulated_reward = np.zeros(self.num_envs, np.float32)

    def normalize(self, reward: Any) -> Any:
        """Scales rewards, after adding the returns so far to the statistics unless frozen."""
        if self.update_running_mean:
            self.return_rms.update(self.accumulated_reward)
        return reward / np.sqrt(self.return_rms.var + self.epsilon)

    def _statistics(self) -> dict[str, RunningMeanStd]:
        return {"returns": self.return_rms}

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**self._autoreset_state(), "accumulated_reward": self.accumulated_reward}

    def _on_reset(self, seed: Any, mask: Mask) -> None:
        self.accumulated_reward[everyone_or(mask)] = 0

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        observations, rewards, terminated, truncated, info = result
        rewards = np.ascontiguousarray(rewards, np.float64)
        rms = self.return_rms
        returns = self.accumulated_reward if env_ids is None else self.accumulated_reward[env_ids]
        skipped, updates = self._autoreset_steps(result, env_ids), self.update_running_mean
        mean, variance, rms.count = self._kernels.accumulate(
            rewards, terminated, skipped, self.gamma, returns, updates, rms.mean, rms.var, rms.count
        )
        rms.mean, rms.var = np.float64(mean), np.float64(variance)
        if self._resets_at_once:
            returns[self._ended(result, env_ids)] = 0
        if env_ids is not None:
            self.accumulated_reward[env_ids] = returns
        return (
            observations,
            rewards * (1 / math.sqrt(variance + self.epsilon)),
            terminated,
            truncated,
            info,
        )
