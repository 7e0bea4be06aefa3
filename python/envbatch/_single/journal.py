"""The envs that a script has made, for the report of `envbatch run`."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

from envbatch._single import building
from envbatch._single.account import Account, Trace, account_of
from envbatch._support import meter

# Envs that are alike share an entry, so a script may make any number of them.
_Key = tuple[str, ...]


class Journal:
    def __init__(self) -> None:
        self._counts: collections.Counter[_Key] = collections.Counter()
        self._latest: dict[_Key, Callable[[], Account]] = {}

    def add(self, key: _Key, count: int, account: Callable[[], Account]) -> None:
        """The key's first part says where the envs run."""
        self._counts[key] += count
        self._latest[key] = account

    def entries(self) -> list[tuple[Account, str, int]]:
        return [(self._latest[key](), key[0], count) for key, count in self._counts.items()]


# There is one only while a report is wanted. An env that is made inside a batch's function is
# noted with the batch.
current: Journal | None = None


def note_envs(made: Any, envs: Sequence[Any], where: str) -> None:
    """`made` is what the script will step: the one env, or their batch."""
    if current is not None and not building.is_building():
        meter.time_calls_of(made)
        for trace in map(Trace, envs):
            current.add((where, trace.name, *trace.classes), 1, trace.account)


def note(made: Any, account: Account, where: str) -> None:
    """For a batch whose envs are not at hand."""
    if current is not None and not building.is_building():
        meter.time_calls_of(made)
        current.add((where, repr(account)), made.num_envs, lambda: account)


def note_batch(made: Any, env_id: str) -> None:
    """For what either library's `make_vec` gave."""
    if current is None:
        return
    backend = getattr(made, "backend", "gymnasium")
    if hasattr(made, "envs"):
        note_envs(made, made.envs, "in a batch")
    elif backend == "process":
        note(made, made._call([0], account_of, (), {})[0], "on workers")
    elif backend == "gymnasium":
        reason = "it is the id's own vector env, which has other trajectories than the single one"
        note(made, Account(env_id, (), (type(made).__name__,), reason), "in a batch")
    else:
        note(made, Account(env_id, ("all of it",)), "in a batch")
