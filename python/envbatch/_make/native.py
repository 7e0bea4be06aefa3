"""`make_vec` on the thread pool. What needs workers raises NotNative."""

import dataclasses
from typing import Any

from gymnasium.envs.registration import EnvSpec, VectorizeMode

from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.native.rows import NotNative
from envbatch._make.from_functions import SyncVectorEnv, build_envs, unless_all_native
from envbatch._make.process import env_functions
from envbatch._make.request import Request
from envbatch._single.link import Options
from envbatch._vector.contract import PoolVectorEnv


def _unsupported(request: Request) -> list[str]:
    family = request.family
    applies = {
        "a list of different ids": not family.mixes_ids and not request.is_uniform,
        "wrappers": bool(request.wrappers)
        or any(each.additional_wrappers for each in request.found),
        "num_workers (it takes num_threads)": request.num_workers is not None,
        "vectorization_mode='vector_entry_point', which seeds differently": (
            request.vectorization is VectorizeMode.VECTOR_ENTRY_POINT
            and not family.follows_vector_entry_point
        ),
        **{
            f"vector_kwargs[{key!r}]": not _is_native_vector_kwarg(key, value)
            for key, value in request.vector_kwargs.items()
        },
    }
    return [reason for reason in applies if applies[reason]]


def can_be_native(request: Request) -> bool:
    return request.family.backend == "native" and not _unsupported(request)


def make_native_envs(request: Request) -> PoolVectorEnv:
    if _unsupported(request) == ["wrappers"] and _can_be_lifted(request):
        return _make_lifted_envs(request)
    if request.family.backend == "native" and (reasons := _unsupported(request)):
        raise NotNative(f"The native {request.spec.id} does not support {'; '.join(reasons)}.")
    envs = request.family.make(request)
    request.label(envs, native_specs(request))
    return envs


def _can_be_lifted(request: Request) -> bool:
    family = request.family
    return family.is_plain(request.preset) and all(map(family.has_link, request.found))


def _make_lifted_envs(request: Request) -> LocalVectorEnv:
    env_fns = env_functions(request)
    # One env at a time gains nothing from the faster maths.
    envs = build_envs(env_fns, Options(exact=True), unless_all_native)
    if not isinstance(envs, list):
        raise NotNative(
            f"Native code cannot run all the wrappers of {request.spec.id}. {envs.why}."
        )
    lifted = SyncVectorEnv.__new__(SyncVectorEnv)
    mode = request.vector_kwargs.get("observation_mode", "same")
    lifted._adopt(envs, dataclasses.replace(request.settings, exact=True), mode, casts_actions=True)
    # Programs from when these ran on workers may read the second.
    vars(lifted).update(env_fns=env_fns, num_workers=min(lifted.num_threads, lifted.num_envs))
    request.label(lifted, request.vector_specs())
    return lifted


def native_specs(request: Request) -> list[EnvSpec]:
    pairs = zip(request.vector_specs(), request.found, strict=True)
    return [request.family.native_spec(spec, found, request) for spec, found in pairs]


def _is_native_vector_kwarg(key: str, value: Any) -> bool:
    # All the envs have one space, so "different" batches it just as "same" does.
    if key == "observation_mode":
        return value in ("same", "different")
    return key in ("copy", "autoreset_mode")
