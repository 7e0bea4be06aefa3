"""dm_env's Environment, with a row for each env."""

from typing import Any

import dm_env
import numpy as np
from dm_env import specs
from gymnasium import Space
from gymnasium.vector import AutoresetMode

from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.contract import Envs
from envbatch._vector.games import Endings
from envbatch._vector.space_tree import SpaceTree, bounds_of, holds_arrays
from envbatch.adapters._accepted_actions import AcceptedActions
from envbatch.wrappers._base import require_plain_results


class BatchedDmEnv(dm_env.Environment):  # type: ignore[misc]
    def __init__(self, envs: Envs, seed: Any) -> None:
        require_plain_results(envs, "to_dm_env")
        if autoreset_mode_of(envs) is not AutoresetMode.NEXT_STEP:
            raise ValueError(
                "In dm_env a first step follows a last one, so to_dm_env needs next-step "
                "autoreset. Leave autoreset_mode out when you make the envs."
            )
        self.envs, self._seed = envs, seed
        self._observation_spec, self._action_spec = (
            _specs(space, envs.num_envs)
            for space in (envs.single_observation_space, envs.single_action_space)
        )
        self._is_first: Any = None
        self._endings, self._accepted = Endings(envs), AcceptedActions(envs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Those of envbatch 0.1.0 have neither.
        self._endings, self._accepted = Endings(state["envs"]), AcceptedActions(state["envs"])
        self.__dict__.update(state)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seed)
        size = self.envs.num_envs
        self._seed, self._is_first = None, np.zeros(size, bool)
        return dm_env.TimeStep(
            np.full(size, dm_env.StepType.FIRST), np.zeros(size), np.ones(size), observations
        )

    def step(self, action: Any) -> Any:
        if self._is_first is None:
            return self.reset()
        # In dm_env, the action after a last step is ignored, whatever it is.
        action = self._accepted.in_place_of(action, self._is_first)
        result = self.envs.step(action)
        observations, rewards, terminated = result[:3]
        # A game that goes on after a lost life is in the middle of its sequence, with no discount.
        ended, kinds = self._endings.of(result[2], result[3], None), dm_env.StepType
        types = np.select([self._is_first, ended], [kinds.FIRST, kinds.LAST], kinds.MID)
        self._is_first = ended
        self._accepted.note(action)
        return dm_env.TimeStep(types, rewards.astype(np.float64), 1.0 - terminated, observations)

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return self._action_spec

    def reward_spec(self) -> Any:
        return specs.Array((self.envs.num_envs,), np.float64, "reward")

    def discount_spec(self) -> Any:
        return specs.BoundedArray((self.envs.num_envs,), np.float64, 0, 1, "discount")

    def close(self) -> None:
        self.envs.close()


def _specs(space: Space[Any], size: int) -> Any:
    tree = SpaceTree(space)
    return tree.nest(
        specs.BoundedArray((size, *(leaf.shape or ())), leaf.dtype, *_bounds(leaf))
        for leaf in tree.leaves
    )


def _bounds(leaf: Space[Any]) -> tuple[Any, Any]:
    if not holds_arrays(leaf):
        raise TypeError(
            f"to_dm_env takes spaces of arrays, not {leaf}. Leave that part out or make it an "
            "array, as with FilterObservation or FlattenObservation."
        )
    return bounds_of(leaf)
