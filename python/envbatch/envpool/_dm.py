"""EnvPool's dm_env interface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.envpool_task import Flags, Rows
from envbatch._vector.results import StepResult
from envbatch.envpool._options import Plan
from envbatch.envpool._pool import EnvPool
from envbatch.envpool._spec import dm_entries, dm_state, import_dm_env


class DMEnvPool(EnvPool):
    """A `dm_env.Environment` with a row for each env. Its specs are those of one env.

    `make_dm` makes it. A time step's observation is a named tuple that has the infos too.

    Example:
        >>> import envbatch.envpool as envpool
        >>> envs = envpool.make_dm("CartPole-v1", num_envs=2)
        >>> envs.reset().first().tolist()
        [True, True]
        >>> envs.step([0, 1]).observation.obs.shape
        (2, 4)
    """

    def __init__(self, _plan: Plan) -> None:
        dm_env = import_dm_env()
        # To inherit from it would import dm_env with envbatch.
        dm_env.Environment.register(DMEnvPool)
        self._time_step = dm_env.TimeStep
        super().__init__(_plan)

    def reset(self, env_id: Any = None) -> Any:
        """Reset the given envs, or all, and give their rows."""
        return self._reset(env_id)

    def observation_spec(self) -> Any:
        """Of one env."""
        return self.spec.observation_spec()

    def action_spec(self) -> Any:
        """Of one env."""
        return self.spec.action_spec()

    def reward_spec(self) -> Any:
        """dm_env's default, as in EnvPool, although the rewards are float32."""
        return import_dm_env().Environment.reward_spec(self)

    def discount_spec(self) -> Any:
        """dm_env's default, likewise."""
        return import_dm_env().Environment.discount_spec(self)

    def _lay_out(
        self, result: StepResult, rows: Rows, is_first: Flags, elapsed: NDArray[np.int32]
    ) -> Any:
        view, ids = self._view, self._ids[rows]
        own = {**dm_entries(view.observations(result[0])), **view.infos(result, rows, is_first)}
        # dm_env numbers the first step 0, those in the middle 1 and the last 2.
        step_types = np.add(~is_first, result[2] | result[3], dtype=np.int32)
        return self._time_step(
            step_types,
            view.rewards(result[1]),
            view.discounts(result, rows, is_first),
            dm_state(ids.copy(), ids.copy(), own),
        )
