"""The envs that a script has made, for the report of `envbatch run`."""

import collections
from collections.abc import Sequence
from typing import Any

from envbatch._single import building
from envbatch._single.account import Account, Trace, account_of
from envbatch._support import meter


class Journal:
    """Envs whose accounts are alike share an entry, so a script may make any number of them."""

    def __init__(self) -> None:
        self._counts: collections.Counter[tuple[Account, str]] = collections.Counter()
        # What a script does to an env may yet change its account.
        self._open: list[tuple[Trace, str]] = []
        self._most_open = 0

    def add(self, account: Account, where: str, count: int) -> None:
        self._counts[account, where] += count

    def follow(self, trace: Trace, where: str) -> None:
        if len(self._open) > self._most_open:
            followed, self._open = self._open, []
            for each in followed:
                if each[0].is_settled:
                    self.add(each[0].account(), each[1], 1)
                else:
                    self._open.append(each)
            self._most_open = 2 * len(self._open)
        self._open.append((trace, where))

    def entries(self) -> list[tuple[Account, str, int]]:
        counts = self._counts.copy()
        counts.update((trace.account(), where) for trace, where in self._open)
        return [(account, where, count) for (account, where), count in counts.items()]


# There is one only while a report is wanted. An env that is made inside a batch's function is
# noted with the batch.
current: Journal | None = None


def note_envs(made: Any, envs: Sequence[Any], where: str) -> None:
    """`made` is what the script will step: the one env, or their batch."""
    if current is not None and not building.is_building():
        meter.time_calls_of(made)
        for trace in map(Trace, envs):
            current.follow(trace, where)


def note(made: Any, account: Account, where: str) -> None:
    """For a batch whose envs are not at hand."""
    if current is not None and not building.is_building():
        meter.time_calls_of(made)
        current.add(account, where, made.num_envs)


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
