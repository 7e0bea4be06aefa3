"""From an id and arguments to a backend."""

import logging
from collections.abc import Sequence
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import VectorizeMode
from gymnasium.vector import AutoresetMode

from envbatch._backends.native.rows import NotNative
from envbatch._make.cluster import make_ray_envs
from envbatch._make.ids import EnvId
from envbatch._make.native import make_native_envs
from envbatch._make.process import make_process_envs
from envbatch._make.request import Request, Wrappers, read_request
from envbatch._single import journal
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.errors import as_gymnasiums_too
from envbatch._vector.settings import Settings

_log = logging.getLogger("envbatch")


def make_vec(
    id: EnvId | Sequence[EnvId],
    num_envs: int = 1,
    vectorization_mode: VectorizeMode | str | None = None,
    vector_kwargs: dict[str, Any] | None = None,
    wrappers: Wrappers | None = None,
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
        wrappers: Wrappers of single envs. Those that envbatch knows run natively. With any other,
            the envs run on workers.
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
        **env_kwargs: The env's own arguments, and `max_episode_steps`. MuJoCo's tasks also take
            `physics="fast"`, for our own engine, and with it `precision="float32"`.

    Example:
        >>> import envbatch
        >>> envs = envbatch.make_vec("Pendulum-v1", 64, g=1.6)
        >>> envs.reset(seed=0)[0].shape
        (64, 3)
    """
    given = {
        "num_envs": num_envs,
        "vectorization_mode": vectorization_mode,
        "vector_kwargs": vector_kwargs,
        "wrappers": wrappers,
        "autoreset_mode": autoreset_mode,
        "copy": copy,
        "backend": backend,
        "num_threads": num_threads,
        "num_workers": num_workers,
        "batch_size": batch_size,
        "exact": exact,
    }
    with as_gymnasiums_too():
        envs = _envs_for(request := read_request(id, given, preset, env_kwargs))
    journal.note_batch(envs, request.spec.id)
    return envs


def _envs_for(request: Request) -> PoolVectorEnv:
    if request.backend == "ray":
        return make_ray_envs(make_vec, request)

    reason = "backend='process' was asked for."
    if request.backend != "process":
        try:
            return make_native_envs(request)
        except NotNative as refusal:
            if request.backend == "native":
                raise
            reason = str(refusal)

    if not request.family.is_plain(request.preset):
        raise ValueError(f"preset={request.preset!r} needs the native backend, but: {reason}")
    has_no_other_way = request.spec.entry_point is None and request.vectorization is None
    if request.vectorization is VectorizeMode.VECTOR_ENTRY_POINT or has_no_other_way:
        return _own_vector_env(request)
    if request.settings.num_threads is not None and request.num_workers is not None:
        raise ValueError(
            "Pass num_workers for worker processes or num_threads for native envs, not both."
        )
    if request.backend == "auto":
        _log.warning("%s Using worker processes; pass backend='process' to ask for them.", reason)
    return make_process_envs(request)


def _own_vector_env(request: Request) -> PoolVectorEnv:
    spec, size = request.spec, request.settings.num_envs
    if (
        request.backend == "process"
        or request.num_workers is not None
        or len(request.found) > 1
        or request.settings != Settings(size, AutoresetMode.NEXT_STEP, True, None, size, False)
    ):
        raise ValueError(
            f"The vector entry point of {spec.id} is its own vector env, which takes none of "
            "envbatch's arguments. Leave them out, or pass vectorization_mode='sync'."
        )
    _log.warning("Running the vector entry point of %s, as Gymnasium does.", spec.id)
    wrappers: Any = (
        request.wrappers
    )  # Gymnasium's type has no room for a wrapper that is a plain env
    theirs = gymnasium.make_vec(spec, size, "vector_entry_point", request.vector_kwargs, wrappers)
    theirs.backend = "gymnasium"  # type: ignore[attr-defined]
    return cast(PoolVectorEnv, theirs)
