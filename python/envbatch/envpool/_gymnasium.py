"""EnvPool's Gymnasium interface."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from envbatch._families.envpool_task import Flags, Rows
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import reset_mask
from envbatch.envpool._options import Plan
from envbatch.envpool._pool import EnvPool


# EnvPool's is both kinds of env, and scripts put `gymnasium.Wrapper`s around it.
class GymnasiumEnvPool(EnvPool, VectorEnv[Any, Any, Any], gymnasium.Env[Any, Any]):  # type: ignore[misc]
    """A pool whose results are Gymnasium's tuples. Its spaces are those of one env.

    `make_gymnasium` makes it.

    Example:
        >>> import envbatch.envpool as envpool
        >>> envs = envpool.make_gymnasium("CartPole-v1", num_envs=4)
        >>> observations, info = envs.reset()
        >>> observations, rewards, terminated, truncated, info = envs.step([1, 0], env_id=[3, 1])
        >>> info["env_id"].tolist(), info["elapsed_step"].tolist()
        ([3, 1], [1, 1])
    """

    is_vector_env = True

    def __init__(self, _plan: Plan) -> None:
        super().__init__(_plan)
        self.num_envs = len(self)
        self.observation_space = self.single_observation_space = self.spec.observation_space
        self.action_space = self.single_action_space = self.spec.action_space
        self.render_mode = self._pictures["render_mode"]
        self.metadata = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}

    def reset(
        self, env_id: Any = None, *, seed: Any = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Reset the envs in `env_id` or `options["reset_mask"]`, or all, and give their rows."""
        is_masked = not isinstance(options, Mapping) or options.get("reset_mask") is not None
        mask = reset_mask(options, len(self)) if is_masked else None
        for name in options or ():
            if name != "reset_mask":
                raise ValueError(f"reset takes the option 'reset_mask', and not {name!r}.")
        if mask is not None and env_id is not None:
            raise ValueError("env_id and reset_mask both name the envs to reset. Pass only one.")
        result = self._reset(env_id if mask is None else mask.nonzero()[0], seed)
        return result[0], result[4]

    def _lay_out(
        self, result: StepResult, rows: Rows, is_first: Flags, elapsed: NDArray[np.int32]
    ) -> Any:
        observations, rewards, terminated, truncated, _ = result
        view, ids = self._view, self._ids[rows]
        info = {
            "env_id": ids.copy(),
            "players": {"env_id": ids.copy()},
            **view.infos(result, rows, is_first),
            "elapsed_step": elapsed,
        }
        # EnvPool reports an episode that ends in both ways only as truncated.
        terminated = terminated > truncated
        return view.observations(observations), view.rewards(rewards), terminated, truncated, info
