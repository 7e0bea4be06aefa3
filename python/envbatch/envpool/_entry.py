"""From one of EnvPool's ids to a pool."""

import difflib
from typing import Any

from envbatch._families import FAMILIES
from envbatch._families.envpool_task import EnvPoolTask
from envbatch._support.inputs import one_of
from envbatch._support.physics import arguments_for, precision_in, without_physics
from envbatch.envpool._dm import DMEnvPool
from envbatch.envpool._gymnasium import GymnasiumEnvPool
from envbatch.envpool._options import Plan, plan_of
from envbatch.envpool._spec import EnvSpec

_KINDS = {"gymnasium": GymnasiumEnvPool, "gym": GymnasiumEnvPool, "dm": DMEnvPool}


def make(task_id: str, env_type: str, **options: Any) -> Any:
    """Make a pool with the interface that `env_type` names: "gymnasium", "gym" or "dm".

    Args:
        task_id: One of `list_all_envs()`.
        env_type: "gym" means "gymnasium", as it does in EnvPool.
        **options: EnvPool's, such as `num_envs`, `batch_size`, `num_threads`, `seed` and
            `max_episode_steps`, and the env's own. One that envbatch lacks is refused.

    Example:
        >>> import envbatch.envpool as envpool
        >>> envs = envpool.make("CartPole-v1", "gymnasium", num_envs=3, seed=0)
        >>> envs.reset()[1]["env_id"].tolist()
        [0, 1, 2]
    """
    return one_of("env_type", env_type, _KINDS)(_plan(task_id, options))


def make_gymnasium(task_id: str, **options: Any) -> GymnasiumEnvPool:
    """Make a pool whose results are Gymnasium's tuples."""
    return GymnasiumEnvPool(_plan(task_id, options))


def make_gym(task_id: str, **options: Any) -> GymnasiumEnvPool:
    """The same as `make_gymnasium`."""
    return make_gymnasium(task_id, **options)


def make_dm(task_id: str, **options: Any) -> DMEnvPool:
    """Make a pool whose results are dm_env's time steps."""
    return DMEnvPool(_plan(task_id, options))


def make_spec(task_id: str, **options: Any) -> EnvSpec:
    """The `spec` that a pool with these options would have, without making all its envs."""
    plan = _plan(task_id, options)
    with plan.make_envs(num_envs=1, batch_size=1) as envs:
        return EnvSpec(plan.config, plan.task.view(envs, plan.config))


def list_all_envs() -> list[str]:
    """Those of EnvPool's ids that envbatch has. Some need an extra to be installed."""
    return list(_tasks())


def _tasks() -> dict[str, EnvPoolTask]:
    return {name: task for family in FAMILIES for name, task in family.envpool_tasks.items()}


def _plan(task_id: str, options: dict[str, Any]) -> Plan:
    if not isinstance(task_id, str):
        raise TypeError(f"task_id must be text, such as 'Pong-v5', not {task_id!r}.")
    tasks = _tasks()
    if task_id not in tasks:
        nearest = difflib.get_close_matches(task_id, tasks, n=1, cutoff=0.75)
        hint = f"The nearest is {nearest[0]!r}. " if nearest else ""
        raise ValueError(
            f"envbatch.envpool has no env {task_id!r}. {hint}list_all_envs() gives them all."
        )
    plan = plan_of(task_id, tasks[task_id], without_physics(options))
    plan.arguments.update(arguments_for(precision_in(options)))
    return plan
