"""`make_vec` on Ray's actors."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from gymnasium.envs.registration import EnvSpec, VectorizeMode

from envbatch._backends.remote.registry import portable
from envbatch._make.native import can_be_native, native_specs
from envbatch._make.request import Request
from envbatch._support.extras import require_extra
from envbatch._support.inputs import seconds, true_or_false, whole_number
from envbatch._vector.contract import PoolVectorEnv

MakeVec = Callable[..., PoolVectorEnv]

_MOST_ACTORS = 4096
_OF_RESTARTS = {"restart": False, "max_restarts": 10, "restart_window": 60}
_DEFAULTS: dict[str, Any] = {
    "actor_options": {},
    "start_timeout": 120,
    "timeout": None,
    **_OF_RESTARTS,
}


def make_ray_envs(make_vec: MakeVec, request: Request) -> PoolVectorEnv:
    is_its_own = request.vectorization is VectorizeMode.VECTOR_ENTRY_POINT
    if is_its_own and not request.family.follows_vector_entry_point:
        raise ValueError("backend='ray' cannot split an env's own vector entry point.")
    require_extra("ray", "ray")
    from envbatch._backends.cluster.actors import Options
    from envbatch._backends.cluster.vector_env import RayVectorEnv

    specs, settings, num_actors = request.specs(), request.settings, request.num_workers
    given = _DEFAULTS | request.vector_kwargs
    # Those that are not about the actors.
    inner = {name: value for name, value in given.items() if name not in _DEFAULTS}
    is_native = can_be_native(dataclasses.replace(request, vector_kwargs=inner, num_workers=None))
    for name in sorted(inner.keys() & {"num_workers", "batch_size"}):
        raise ValueError(f"With backend='ray', pass {name} to make_vec, not in vector_kwargs.")
    if inner.get("observation_mode", "same") != "same":
        raise ValueError("backend='ray' takes only observation_mode='same'.")
    if len({spec.id for spec in specs}) > settings.num_envs:
        raise ValueError(f"There are {len(specs)} ids, but num_envs is {settings.num_envs}.")
    if num_actors is not None:
        num_actors = whole_number("num_workers", num_actors, 1, _MOST_ACTORS)
    options = Options(
        num_actors=num_actors,
        num_threads=settings.num_threads,
        actor_options=dict(given["actor_options"]),
        start_timeout=seconds("start_timeout", given["start_timeout"]),
        timeout=None if given["timeout"] is None else seconds("timeout", given["timeout"]),
        restart=true_or_false("restart", given["restart"]),
        max_restarts=whole_number("max_restarts", given["max_restarts"], 0),
        restart_window=seconds("restart_window", given["restart_window"]),
    )
    if not is_native:
        inner |= {name: given[name] for name in _OF_RESTARTS}
    specs = [portable(spec) for spec in specs]
    # The arguments of make_vec that are the same for the whole and for each pool.
    shared = {
        "vectorization_mode": request.vectorization,
        "wrappers": request.wrappers,
        "preset": request.preset,
        **request.env_kwargs,
        "autoreset_mode": settings.autoreset_mode,
        "exact": settings.exact,
    }
    make_pool = functools.partial(_make_pool, make_vec, specs, is_native, inner, shared)
    # Stored pickles hold this, so it has only public names.
    remake = functools.partial(
        make_vec,
        specs,
        settings.num_envs,
        vector_kwargs=dict(request.vector_kwargs),
        backend="ray",
        num_workers=num_actors,
        num_threads=settings.num_threads,
        batch_size=settings.batch_size,
        **shared,
    )
    envs = RayVectorEnv(make_pool, settings, options, remake)
    request.label(envs, native_specs(request) if is_native else request.vector_specs())
    return envs


def _make_pool(
    make_vec: MakeVec,
    specs: Sequence[EnvSpec],
    is_native: bool,
    vector_kwargs: dict[str, Any],
    arguments: dict[str, Any],
    start: int,
    count: int,
    threads: int,
) -> PoolVectorEnv:
    own = [specs[env % len(specs)] for env in range(start, start + min(count, len(specs)))]
    how = {"num_threads": threads} if is_native else {"backend": "process", "num_workers": threads}
    # A native pool's own results cost nothing, and a rollout's driver would otherwise copy them.
    return make_vec(own, count, vector_kwargs=vector_kwargs, copy=is_native, **how, **arguments)
