"""`make_vec` on the thread pool. What needs workers raises NotNative."""

from typing import Any

from gymnasium.envs.registration import EnvSpec, VectorizeMode

from envbatch._backends.native.rows import NotNative
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._make.request import Request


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


def make_native_envs(request: Request) -> NativeVectorEnv:
    if request.family.backend == "native" and (reasons := _unsupported(request)):
        raise NotNative(f"The native {request.spec.id} does not support {'; '.join(reasons)}.")
    envs = request.family.make(request)
    request.label(envs, native_specs(request))
    return envs


def native_specs(request: Request) -> list[EnvSpec]:
    pairs = zip(request.vector_specs(), request.found, strict=True)
    return [request.family.native_spec(spec, found, request) for spec, found in pairs]


def _is_native_vector_kwarg(key: str, value: Any) -> bool:
    # All the envs have one space, so "different" batches it just as "same" does.
    if key == "observation_mode":
        return value in ("same", "different")
    return key in ("copy", "autoreset_mode")
