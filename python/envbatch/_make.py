"""From an id and arguments to a backend."""

import copy as copying
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, VectorizeMode
from gymnasium.vector import AutoresetMode

from envbatch._backends.atari import AtariVectorEnv
from envbatch._backends.mujoco import MujocoVectorEnv
from envbatch._backends.native import NativeVectorEnv
from envbatch._backends.settings import Settings
from envbatch._envs import atari, find_family, mujoco
from envbatch._ids import EnvId, find_specs
from envbatch._inputs import one_of, true_or_false, whole_number

_MOST_ENVS = 2**31 - 1
_MOST_THREADS = 1024
_BACKENDS = {name: name for name in ("auto", "native", "process", "ray")}
_AUTORESET_MODES = {mode.value: mode for mode in AutoresetMode}
_VECTORIZATION_MODES = {mode.value: mode for mode in VectorizeMode}


def make_vec(
    id: EnvId | Sequence[EnvId],
    num_envs: int = 1,
    vectorization_mode: VectorizeMode | str | None = None,
    vector_kwargs: dict[str, Any] | None = None,
    wrappers: Sequence[Callable[[gymnasium.Env[Any, Any]], gymnasium.Env[Any, Any]]] | None = None,
    *,
    autoreset_mode: AutoresetMode | str | None = None,
    copy: bool = True,
    backend: str = "auto",
    num_threads: int | None = None,
    num_workers: int | None = None,
    batch_size: int | None = None,
    exact: bool = False,
    preset: str | None = None,
    **env_kwargs: Any,
) -> NativeVectorEnv:
    """Make a vector env that gives the numbers of `gymnasium.make_vec(id, num_envs, "sync")`.

    For `ALE/*-v5` the default is ale-py's vector env, which is what Gymnasium gives for those ids.

    Args:
        id: An id, "module:id" or an EnvSpec, or a list of Atari ids to deal out in turn.
        num_envs: How many envs to step at once.
        vectorization_mode: None, "sync" or "async", which all give the same envs, except that
            the last two make "raw" the default preset of `ALE/*-v5`.
        vector_kwargs: `copy`, `autoreset_mode` and `observation_mode`, as for `SyncVectorEnv`.
        wrappers: Wrappers of single envs. Native envs refuse them.
        autoreset_mode: An `AutoresetMode` or its name. The default is next-step.
        copy: If false, each call may overwrite the arrays that the last one returned.
        backend: "auto" or "native".
        num_threads: The most threads to step on. The default is the CPUs this process may use.
        num_workers: A number of worker processes. Native envs refuse it.
        batch_size: How many envs `recv` returns. The default is all of them.
        exact: Use the C library's maths, and so stay with Gymnasium for whole episodes.
        preset: Whose Atari preprocessing to follow: "ale", "raw", "gymnasium", "deepmind", "rllib",
            "dreamer" or "envpool". `env_kwargs` override its options. Other envs refuse it.
        **env_kwargs: The env's own arguments, and `max_episode_steps`.
    """
    specs = find_specs(id)
    spec = copying.deepcopy(specs[0])

    # The spec of a vector env holds the arguments that made it, and Gymnasium lets those win.
    num_envs = whole_number("num_envs", spec.kwargs.pop("num_envs", num_envs), 1, _MOST_ENVS)
    vectorization_mode = spec.kwargs.pop("vectorization_mode", vectorization_mode)
    vector_kwargs = dict(spec.kwargs.pop("vector_kwargs", vector_kwargs) or {})
    wrappers = spec.kwargs.pop("wrappers", wrappers)
    spec.kwargs.update(env_kwargs)
    if is_atari := atari.is_atari(spec):
        # ale-py's vector env has these three in its spec, and takes 0 for the last two's defaults.
        autoreset_mode = spec.kwargs.pop("autoreset_mode", autoreset_mode)
        num_threads = spec.kwargs.pop("num_threads", num_threads) or None
        batch_size = spec.kwargs.pop("batch_size", batch_size) or None

    vectorization = one_of("vectorization_mode", vectorization_mode or "sync", _VECTORIZATION_MODES)
    if num_threads is not None:
        num_threads = whole_number("num_threads", num_threads, 1, _MOST_THREADS)
    settings = Settings(
        num_envs=num_envs,
        autoreset_mode=_autoreset_mode(autoreset_mode, vector_kwargs.get("autoreset_mode")),
        copy=true_or_false("copy", copy) and true_or_false("copy", vector_kwargs.get("copy", True)),
        num_threads=num_threads,
        batch_size=whole_number(
            "batch_size", num_envs if batch_size is None else batch_size, 1, num_envs
        ),
        exact=true_or_false("exact", exact),
    )

    if one_of("backend", backend, _BACKENDS) not in ("auto", "native"):
        raise NotImplementedError(f"This version of envbatch has no {backend!r} backend.")
    if preset is not None and not is_atari:
        raise ValueError(f"preset={preset!r} is for Atari games, and {spec.id} is not one.")
    family = find_family(spec)
    unsupported = {
        "a list of different ids": not is_atari and any(other != specs[0] for other in specs),
        "wrappers": bool(wrappers) or any(each.additional_wrappers for each in specs),
        "num_workers (it takes num_threads)": num_workers is not None,
        "vectorization_mode='vector_entry_point', which seeds differently": (
            vectorization is VectorizeMode.VECTOR_ENTRY_POINT and not is_atari
        ),
        **{
            f"vector_kwargs[{key!r}]": not _is_native_vector_kwarg(key, value)
            for key, value in vector_kwargs.items()
        },
    }
    if any(unsupported.values()):
        reasons = "; ".join(reason for reason, applies in unsupported.items() if applies)
        raise ValueError(
            f"The native {spec.id} does not support {reasons}. This version of envbatch runs "
            "only native envs; use gymnasium.make_vec for this one."
        )

    vector_spec = _vector_spec(spec, settings, vectorization, vector_kwargs)
    if is_atari:
        asked = vectorization if vectorization_mode else None
        games = atari.plan_games(specs, num_envs, preset, asked, env_kwargs)
        envs: NativeVectorEnv = AtariVectorEnv(spec, games, settings)
        envs.spec = atari.vector_spec(vector_spec, games[0]) if len(games) == 1 else None
        return envs
    if family is mujoco.FAMILY:
        envs = MujocoVectorEnv(spec, settings)
    else:
        envs = NativeVectorEnv(spec, family, settings)
    envs.spec = vector_spec
    return envs


def _autoreset_mode(*given: AutoresetMode | str | None) -> AutoresetMode:
    modes = {one_of("autoreset_mode", mode, _AUTORESET_MODES) for mode in given if mode is not None}
    if len(modes) > 1:
        raise ValueError(f"autoreset_mode is {given[0]}, but vector_kwargs says {given[1]}.")
    return modes.pop() if modes else AutoresetMode.NEXT_STEP


def _is_native_vector_kwarg(key: str, value: Any) -> bool:
    # All the envs have one space, so "different" batches it just as "same" does.
    if key == "observation_mode":
        return value in ("same", "different")
    return key in ("copy", "autoreset_mode")


def _vector_spec(
    spec: EnvSpec, settings: Settings, vectorization: VectorizeMode, vector_kwargs: dict[str, Any]
) -> EnvSpec:
    """A spec from which either library's make_vec makes these envs again."""
    spec = copying.deepcopy(spec)
    if settings.autoreset_mode is not AutoresetMode.NEXT_STEP:
        vector_kwargs = {"autoreset_mode": settings.autoreset_mode, **vector_kwargs}
    if settings.num_envs != 1:
        spec.kwargs["num_envs"] = settings.num_envs
    spec.kwargs["vectorization_mode"] = vectorization.value
    if vector_kwargs:
        spec.kwargs["vector_kwargs"] = vector_kwargs
    return spec
