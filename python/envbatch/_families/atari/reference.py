"""ale-py's plain env and its vector env, which ours are checked against and timed beside."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from envbatch._families.bench_case import Case, MakePeer, MakeVec, UnavailableError
from envbatch._families.family import Comparison


def beside_plain_envs(mode: AutoresetMode) -> Comparison:
    arguments = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    return Comparison("raw", arguments, arguments, tolerance=0, inner_state=_memories)


def beside_vector_env(mode: AutoresetMode) -> Comparison:
    return Comparison("ale", {"autoreset_mode": mode}, {"autoreset_mode": mode}, tolerance=0)


def _memories(ours: Any, reference: Any) -> dict[str, tuple[Any, Any]]:
    """RAM goes wrong before the picture does."""
    expected = np.array([env.unwrapped.ale.getRAM() for env in reference.envs])
    return {"RAM": (np.array(ours.get_attr("ram")), expected)}


def _vector_env(case: Case, _: MakeVec) -> Any:
    if gymnasium.spec(case.env_id).vector_entry_point is None:
        raise UnavailableError("has no such env")
    # Its own default is a thread for each env or each of the host's CPUs, whichever is fewer.
    threads = min(case.threads, case.num_envs)
    return gymnasium.make_vec(case.env_id, case.num_envs, num_threads=threads)


PEERS: dict[str, MakePeer] = {"ale-py": _vector_env}
