"""`make_vec` on the thread pool. What needs workers raises NotNative."""

from typing import Any

from gymnasium.envs.registration import VectorizeMode

from envbatch._backends.native.rows import NotNative
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families import find_family
from envbatch._families.atari import games as atari
from envbatch._families.atari.vector_env import AtariVectorEnv
from envbatch._families.mujoco import tasks as mujoco
from envbatch._families.mujoco.vector_env import MujocoVectorEnv
from envbatch._families.plugin import library as plugin
from envbatch._families.plugin.vector_env import PluginVectorEnv
from envbatch._make.request import Request


def _require_native(request: Request) -> None:
    spec = request.spec
    find_family(spec)
    is_atari = atari.is_atari(spec)
    unsupported = {
        "a list of different ids": not is_atari and not request.is_uniform,
        "wrappers": bool(request.wrappers)
        or any(each.additional_wrappers for each in request.found),
        "num_workers (it takes num_threads)": request.num_workers is not None,
        "vectorization_mode='vector_entry_point', which seeds differently": (
            request.vectorization is VectorizeMode.VECTOR_ENTRY_POINT and not is_atari
        ),
        **{
            f"vector_kwargs[{key!r}]": not _is_native_vector_kwarg(key, value)
            for key, value in request.vector_kwargs.items()
        },
    }
    if any(unsupported.values()):
        reasons = "; ".join(reason for reason, applies in unsupported.items() if applies)
        raise NotNative(f"The native {spec.id} does not support {reasons}.")


def can_be_native(request: Request) -> bool:
    try:
        _require_native(request)
    except NotNative:
        return False
    return True


def make_native_envs(request: Request) -> NativeVectorEnv:
    _require_native(request)
    spec, settings, vector_spec = request.spec, request.settings, request.vector_spec()
    family = find_family(spec)
    envs: NativeVectorEnv
    if family is atari.FAMILY:
        games = atari.plan_games(
            request.found,
            settings.num_envs,
            request.preset,
            request.vectorization,
            request.env_kwargs,
        )
        envs = AtariVectorEnv(spec, games, settings)
        envs.spec = atari.vector_spec(vector_spec, games[0]) if len(games) == 1 else None
        return envs
    if family is mujoco.FAMILY:
        envs = MujocoVectorEnv(spec, settings)
    elif family is plugin.FAMILY:
        envs = PluginVectorEnv(spec, settings)
    else:
        envs = NativeVectorEnv(spec, family, settings)
    envs.spec = vector_spec
    return envs


def _is_native_vector_kwarg(key: str, value: Any) -> bool:
    # All the envs have one space, so "different" batches it just as "same" does.
    if key == "observation_mode":
        return value in ("same", "different")
    return key in ("copy", "autoreset_mode")
