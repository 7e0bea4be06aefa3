"""envbatch and the libraries that it is timed beside, each with its default settings."""

import dataclasses
import functools
import importlib.util
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from envbatch._families import FAMILIES, family_of
from envbatch._families.bench_case import Case, UnavailableError
from envbatch._make.entry import make_vec
from envbatch._support.physics import arguments_for

# Gymnasium's async env starts a process for each env, and its sync env a Python object.
_MOST_PROCESSES = 64
_MOST_PYTHON_ENVS = 16_384
# SB3's default would import torch afresh for each env. Stepping is the same either way.
QUICKEST_START = "fork" if sys.platform == "linux" else None


@dataclass(frozen=True)
class Library:
    name: str
    make: Callable[[Case], Any]
    # Each gets discrete actions in the type that it would otherwise convert them to.
    discrete_dtype: type = np.int64
    rival_to: tuple[str, ...] = ("native",)
    # Whether it gives observations, on which a policy can act.
    observes: bool = True


def _is_preprocessed(case: Case) -> bool:
    spec = gymnasium.spec(case.env_id)
    return case.backend == "native" and family_of(spec).preprocesses(spec)


def _gymnasium(mode: str, most_envs: int) -> Callable[[Case], Any]:
    def make(case: Case) -> Any:
        if _is_preprocessed(case):
            raise UnavailableError("does no preprocessing")
        if case.num_envs > most_envs:
            raise UnavailableError(f"not run above {most_envs:,} envs")
        return gymnasium.make_vec(case.env_id, case.num_envs, mode)

    return make


def _gymnasium_numpy(case: Case) -> Any:
    if gymnasium.spec(case.env_id).vector_entry_point is None or _is_preprocessed(case):
        raise UnavailableError("has no such env")
    return gymnasium.make_vec(case.env_id, case.num_envs, "vector_entry_point")


def _of_a_family(name: str) -> Library:
    def make(case: Case) -> Any:
        peers = family_of(gymnasium.spec(case.env_id)).bench_peers
        if name not in peers:
            raise UnavailableError("has no such env")
        return peers[name](case, make_vec)

    return Library(name, make, observes=False)


def _envpool(case: Case) -> Any:
    if importlib.util.find_spec("envpool") is None:
        raise UnavailableError("not installed")
    import envpool

    # Its ids have no namespace, and some differ in letter case.
    names = {name.lower(): name for name in envpool.list_all_envs()}
    tasks = family_of(gymnasium.spec(case.env_id)).envpool_tasks
    others = (name.lower() for name, task in tasks.items() if task.env_id == case.env_id)
    own = case.env_id.rpartition("/")[2].lower()
    name = next((names[each] for each in (own, *others) if each in names), None)
    if name is None:
        raise UnavailableError("has no such env")
    warnings.filterwarnings("ignore", ".*precision lowered")  # about EnvPool's own spaces
    return envpool.make_gymnasium(
        name, num_envs=case.num_envs, num_threads=min(case.threads, case.num_envs)
    )


def _sb3(case: Case) -> Any:
    if importlib.util.find_spec("stable_baselines3") is None:
        raise UnavailableError("not installed")
    if case.num_envs > _MOST_PROCESSES:
        raise UnavailableError(f"not run above {_MOST_PROCESSES:,} envs")
    from stable_baselines3.common.vec_env import SubprocVecEnv

    return SubprocVecEnv([lambda: gymnasium.make(case.env_id)] * case.num_envs, QUICKEST_START)


def _ours(case: Case) -> Any:
    make = functools.partial(make_vec, case.env_id, case.num_envs, **arguments_for(case.precision))
    if case.backend == "ray":
        return make(backend="ray", num_workers=case.threads, num_threads=1)
    if case.backend == "process":
        return make(backend="process", num_workers=case.threads)
    return make(backend="native", num_threads=case.threads)


def _reference_physics(case: Case) -> Any:
    if case.precision is None:
        raise UnavailableError("is no rival to itself")
    return _ours(dataclasses.replace(case, precision=None))


def _local(case: Case) -> Any:
    return make_vec(
        case.env_id, case.num_envs, num_threads=case.threads, **arguments_for(case.precision)
    )


OURS = Library("envbatch", _ours)
_BOTH = ("native", "process")
# Those that fork are made first, before the others have started threads.
PEERS = {
    library.name: library
    for library in (
        Library("gymnasium-async", _gymnasium("async", _MOST_PROCESSES), rival_to=_BOTH),
        Library("sb3-subproc", _sb3, rival_to=("process",)),
        Library("gymnasium-sync", _gymnasium("sync", _MOST_PYTHON_ENVS), rival_to=_BOTH),
        Library("gymnasium-numpy", _gymnasium_numpy),
        *(_of_a_family(name) for family in FAMILIES for name in family.bench_peers),
        Library("reference-physics", _reference_physics),
        Library("envpool", _envpool, np.int32),
        Library("local-pool", _local, rival_to=("ray",)),
    )
}
