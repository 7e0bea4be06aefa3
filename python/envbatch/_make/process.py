"""`make_vec` on worker processes."""

import dataclasses
import functools
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._backends.process.vector_env import ProcessVectorEnv
from envbatch._backends.remote.functions import MOST_ENVS
from envbatch._backends.remote.registry import portable
from envbatch._make.from_functions import EnvFunction, lifted_functions
from envbatch._make.request import Request, Wrappers
from envbatch._single.link import Options
from envbatch._support.inputs import whole_number

Env = gymnasium.Env[Any, Any]


def make_process_envs(request: Request) -> ProcessVectorEnv:
    settings, env_fns = request.settings, env_functions(request)
    if request.names_physics or (request.backend == "auto" and request.family.env_links()):
        env_fns = lifted_functions(env_fns, Options())
    arguments: dict[str, Any] = {
        "batch_size": settings.batch_size,
        **request.vector_kwargs,
        "autoreset_mode": settings.autoreset_mode,
        "copy": settings.copy,
    }
    workers = settings.num_threads if request.num_workers is None else request.num_workers
    if workers is not None:
        arguments["num_workers"] = workers
    envs = ProcessVectorEnv(env_fns, **arguments)
    request.label(envs, request.vector_specs())
    return envs


def env_functions(request: Request) -> list[EnvFunction]:
    specs, settings, wrappers = request.specs(), request.settings, request.wrappers or ()
    whole_number("num_envs on worker processes", settings.num_envs, 1, MOST_ENVS)
    if len({spec.id for spec in specs}) > settings.num_envs:
        raise ValueError(
            f"There are {len(specs)} ids but num_envs is {settings.num_envs}, so some would not be "
            f"played. Pass num_envs={len(specs)} or more."
        )
    for spec in specs:
        if spec.entry_point is None:
            raise ValueError(f"{spec.id} has no entry point, so workers cannot make it.")
        if spec.kwargs.get("max_episode_steps") not in (None, -1):
            limit = whole_number("max_episode_steps", spec.kwargs["max_episode_steps"], 1)
            spec.kwargs["max_episode_steps"] = limit
    makers = [functools.partial(_make_env, portable(spec), wrappers) for spec in specs]
    return [makers[env % len(makers)] for env in range(settings.num_envs)]


def _make_env(spec: EnvSpec, wrappers: Wrappers) -> Env:
    # Stored pickles name this function.
    env = gymnasium.make(dataclasses.replace(spec, kwargs={}), **spec.kwargs)
    for wrap in wrappers:
        env = wrap(env)
    return env
