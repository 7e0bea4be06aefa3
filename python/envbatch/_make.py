"""From an id and arguments to a backend."""

import copy as copying
import dataclasses
import logging
from collections.abc import Callable, Sequence
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec, VectorizeMode
from gymnasium.vector import AutoresetMode

from envbatch._backends.base import PoolVectorEnv
from envbatch._backends.settings import AUTORESET_MODES, Settings
from envbatch._envs import atari
from envbatch._envs.family import NotNative
from envbatch._ids import NAMESPACE, EnvId, find_specs
from envbatch._inputs import one_of, true_or_false, whole_number
from envbatch._make_native import can_be_native, make_native_envs, require_native
from envbatch._make_process import make_process_envs
from envbatch._make_ray import for_pools, make_ray_envs

_log = logging.getLogger("envbatch")

_MOST_ENVS = 2**31 - 1
_MOST_THREADS = 1024
_BACKENDS = {name: name for name in ("auto", "native", "process", "ray")}
_OF_THE_BATCH = ("num_envs", "vectorization_mode", "vector_kwargs", "wrappers")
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
) -> PoolVectorEnv:
    """Make a vector env that gives the numbers of `gymnasium.make_vec(id, num_envs, "sync")`.

    For `ALE/*-v5` the default is ale-py's vector env, which is what Gymnasium gives for those ids.

    Args:
        id: An id, "module:id" or an EnvSpec, or a list of them to deal out in turn.
        num_envs: How many envs to step at once.
        vectorization_mode: None, "sync" or "async", which all give the same envs, except that
            the last two make "raw" the default preset of `ALE/*-v5`.
        vector_kwargs: The arguments of `ProcessVectorEnv`. Native envs take only `copy`,
            `autoreset_mode` and `observation_mode`. Ray also takes `actor_options` and
            `start_timeout`.
        wrappers: Wrappers of single envs, which need worker processes.
        autoreset_mode: An `AutoresetMode` or its name. The default is next-step.
        copy: If false, each call may overwrite the arrays that the last one returned.
        backend: "native", "process", "ray", or "auto", which runs native code if it can and
            otherwise logs why it uses workers.
        num_threads: The most threads to step on, or workers if "auto" chooses those. The default
            is the CPUs this process may use. On Ray it is for each actor.
        num_workers: A number of worker processes, which "auto" then uses, or of Ray's actors.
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
    # A batch that Gymnasium made from an `envbatch/<id>` has our keywords in its spec too.
    if is_ours := getattr(id, "namespace", None) == NAMESPACE:
        backend, copy = spec.kwargs.pop("backend", backend), spec.kwargs.pop("copy", copy)
        exact, num_workers = (
            spec.kwargs.pop("exact", exact),
            spec.kwargs.pop("num_workers", num_workers),
        )
    if (is_atari := atari.is_atari(spec)) or is_ours:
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

    backend = one_of("backend", backend, _BACKENDS)
    if preset is not None and not is_atari:
        raise ValueError(f"preset={preset!r} is for Atari games, and {spec.id} is not one.")
    if backend == "process" and num_threads is not None:
        raise ValueError("backend='process' takes num_workers, not num_threads.")
    vector_spec = _vector_spec(spec, settings, vectorization, vector_kwargs, wrappers)
    asked = vectorization if vectorization_mode else None
    each = [spec, *(_with_arguments(other, env_kwargs) for other in specs[1:])]
    is_uniform = all(other == specs[0] for other in specs)

    if backend == "ray":
        if vectorization is VectorizeMode.VECTOR_ENTRY_POINT and not is_atari:
            raise ValueError("backend='ray' cannot split an env's own vector entry point.")
        is_native = can_be_native(spec, specs, wrappers, asked, for_pools(vector_kwargs))
        shared = {"vectorization_mode": asked, "wrappers": wrappers, "preset": preset, **env_kwargs}
        on_ray = make_ray_envs(
            make_vec, each, settings, num_workers, vector_kwargs, is_native, shared
        )
        # An Atari batch's spec would have to name its preset, which only the actors have settled.
        on_ray.spec = vector_spec if is_uniform and not is_atari else None
        return on_ray

    reason = "backend='process' was asked for."
    if backend != "process":
        try:
            require_native(spec, specs, wrappers, num_workers, asked, vector_kwargs)
            return make_native_envs(spec, specs, settings, vector_spec, preset, asked, env_kwargs)
        except NotNative as refusal:
            if backend == "native":
                raise
            reason = str(refusal)

    if preset is not None and str(preset).lower() != "raw":
        raise ValueError(f"preset={preset!r} needs the native backend, but: {reason}")
    if vectorization is VectorizeMode.VECTOR_ENTRY_POINT or (
        spec.entry_point is None and not asked
    ):
        is_plain = settings == Settings(
            num_envs, AutoresetMode.NEXT_STEP, True, None, num_envs, False
        )
        if backend == "process" or num_workers is not None or len(specs) > 1 or not is_plain:
            raise ValueError(
                f"The vector entry point of {spec.id} is its own vector env, which takes none of "
                "envbatch's arguments. Leave them out, or pass vectorization_mode='sync'."
            )
        _log.warning("Running the vector entry point of %s, as Gymnasium does.", spec.id)
        theirs = gymnasium.make_vec(spec, num_envs, "vector_entry_point", vector_kwargs, wrappers)
        theirs.backend = "gymnasium"  # type: ignore[attr-defined]
        return cast(PoolVectorEnv, theirs)
    if num_threads is not None and num_workers is not None:
        raise ValueError(
            "Pass num_workers for worker processes or num_threads for native envs, not both."
        )
    if backend == "auto":
        _log.warning("%s Using worker processes; pass backend='process' to ask for them.", reason)
    workers = num_threads if num_workers is None else num_workers
    envs = make_process_envs(each, settings, wrappers or (), workers, vector_kwargs)
    envs.spec = vector_spec if is_uniform else None
    return envs


def _with_arguments(spec: EnvSpec, env_kwargs: dict[str, Any]) -> EnvSpec:
    own = {name: value for name, value in spec.kwargs.items() if name not in _OF_THE_BATCH}
    return dataclasses.replace(spec, kwargs=own | env_kwargs)


def _autoreset_mode(*given: AutoresetMode | str | None) -> AutoresetMode:
    modes = {one_of("autoreset_mode", mode, AUTORESET_MODES) for mode in given if mode is not None}
    if len(modes) > 1:
        raise ValueError(f"autoreset_mode is {given[0]}, but vector_kwargs says {given[1]}.")
    return modes.pop() if modes else AutoresetMode.NEXT_STEP


def _vector_spec(
    spec: EnvSpec,
    settings: Settings,
    vectorization: VectorizeMode,
    vector_kwargs: dict[str, Any],
    wrappers: Any,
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
    if wrappers:
        spec.kwargs["wrappers"] = wrappers
    return spec
