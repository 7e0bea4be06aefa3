"""Actions that are sometimes repeated (Machado and others, 2018)."""

from typing import Any

import numpy as np
from gymnasium.wrappers import StickyAction as SingleStickyAction
from numpy.typing import NDArray

from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.contract import Envs, Seed
from envbatch._vector.results import StepResult
from envbatch._vector.seeds import seeds_of
from envbatch._vector.selection import EnvIds
from envbatch.wrappers._base import Mask, Wrapper, everyone_or, require_arrays
from envbatch.wrappers._kernels import SpacesOnly

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class StickyAction(Wrapper):
    """Makes each env sometimes repeat its last action in place of the new one.

    Each env has a generator of its own for this, which `reset` seeds.

    Args:
        env: The vector env to wrap.
        repeat_action_probability: The chance that a repeat starts at a step, at least 0 and below
            1.
        repeat_action_duration: How many steps a repeat lasts, or a range `(least, most)`.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.StickyAction(make_vec("CliffWalking-v1", 2), 0.99)
        >>> _ = envs.reset(seed=0), envs.step([0, 0])  # up, from square 36
        >>> envs.step([2, 2])[0].tolist()  # up again, although 2 is down
        [12, 12]
    """

    def __init__(
        self,
        env: Envs,
        repeat_action_probability: float,
        repeat_action_duration: int | tuple[int, int] = 1,
    ) -> None:
        super().__init__(env)
        durations: Any = tuple(np.broadcast_to(repeat_action_duration, 2).tolist())
        SingleStickyAction(SpacesOnly(env), repeat_action_probability, durations)
        self.repeat_action_probability = repeat_action_probability
        self.repeat_action_duration_range = durations
        size = self.num_envs
        self._format = NestedActionFormat("StickyAction", env.single_action_space, size)
        require_arrays(self, tree := self._format.tree)
        self._last = [np.zeros((size, *(leaf.shape or ())), leaf.dtype) for leaf in tree.leaves]
        self._has_acted, self._repeats_left = np.zeros(size, bool), np.zeros(size, np.int64)
        self._counters = np.random.default_rng().integers(2**64, size=size, dtype=np.uint64)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {
            **self._autoreset_state(),
            "has_acted": self._has_acted,
            "repeats_left": self._repeats_left,
            "counter": self._counters,
            **{f"last_{index}": rows for index, rows in enumerate(self._last)},
        }

    def _on_reset(self, seed: Seed, mask: Mask) -> None:
        self._has_acted[everyone_or(mask)] = False
        seeds = seeds_of(seed, self.num_envs, mask) or ()
        given = {env: each % 2**64 for env, each in enumerate(seeds) if each is not None}
        self._counters[list(given)] = _mixed(np.array([*given.values()], np.uint64))

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        leaves = self._format.checked_leaves(actions, env_ids)
        envs = everyone_or(env_ids)
        is_real = ~self._autoresets.is_due[envs]
        # An autoreset step draws nothing, so that every autoreset mode gives the same episodes.
        counters = self._counters[envs] + _GOLDEN_RATIO * is_real
        bits = _mixed(counters)
        least, most = self.repeat_action_duration_range
        durations = least + ((bits & 0xFFFFFFFF) % (most - least + 1)).astype(np.int64)
        starts = (bits >> 32) < self.repeat_action_probability * 2**32
        left = self._repeats_left[envs]
        left = np.where(left > 0, left, durations * starts) * self._has_acted[envs]
        taken = [
            np.where((left > 0).reshape(-1, *[1] * (new.ndim - 1)), last[envs], new)
            for last, new in zip(self._last, leaves, strict=True)
        ]
        self._to_keep = envs, taken, counters, np.maximum(left - 1, 0), is_real
        return self._format.tree.nest(taken)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        super().send(actions, env_ids)
        self._keep()

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        if env_ids is None:
            self._keep()
        self._autoreset_steps(result, env_ids)
        self._has_acted[everyone_or(env_ids)] &= ~self._ended(result, env_ids)
        return result

    def _keep(self) -> None:
        """Only once the envs have accepted the actions."""
        envs, taken, counters, left, is_real = self._to_keep
        self._counters[envs] = counters
        self._repeats_left[envs] = left
        self._has_acted[envs] = is_real
        for last, rows in zip(self._last, taken, strict=True):
            last[envs] = rows


def _mixed(values: Any) -> Any:
    """SplitMix64 (Steele, Lea and Flood, 2014), which NumPy can run for all envs at once."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> 31
