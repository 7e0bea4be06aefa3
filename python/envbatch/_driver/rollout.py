"""Joins the actors' records into the steps that one driver would have played."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.cluster.rows import Results
from envbatch._driver.leaves import LeafFormat, Leaves
from envbatch._driver.policy import Extras
from envbatch._driver.step import Step
from envbatch._driver.tour import Flags, Tour, moment_in


class Rollout:
    """After a failure some records are shorter, and the later steps lack those envs' rows."""

    def __init__(
        self, tours: Sequence[Tour], results: Results, observed: LeafFormat, acted: LeafFormat
    ) -> None:
        self._records = [(tour.envs, tour.steps) for tour in tours]
        self._results, self._observed, self._acted = results, observed, acted
        self._length = max(len(steps) for _, steps in self._records)
        # The next step's number, and the observations before it if they have been put together.
        self._next: tuple[int, Leaves | None] = 0, None

    def __bool__(self) -> bool:
        return self._next[0] < self._length

    def pop(self) -> tuple[Step, Flags]:
        """The next step, autoreset rows included, and which those are."""
        number, before = self._next
        records = [(envs, steps[number]) for envs, steps in self._records if number < len(steps)]
        ids, rows = _places_of(*(envs for envs, _ in records))

        def observations(later: int) -> Leaves:
            leaves = [np.empty((len(ids), *film.shape), film.dtype) for film in records[0][1][0]]
            for own, (_, (films, moment, _)) in zip(rows, records, strict=True):
                for film, leaf in zip(films, leaves, strict=True):
                    film.read(moment + later, leaf[own])
            return leaves

        if before is None or len(before[0]) != len(ids):
            before = observations(0)
        reached = following = observations(1)
        moments = [moment_in(pickled) for _, (_, _, pickled) in records]
        flags = np.concatenate([each.flags for each in moments], axis=1)
        is_first, is_last, is_terminal, is_autoreset = flags
        if finals := [each.finals for each in moments if each.finals is not None]:
            reached = [leaf.copy() for leaf in following]
            for leaf, last in zip(reached, _joined(finals), strict=True):
                leaf[is_last] = last
        # Only infos that have a final observation for every env use these, and those are one array.
        seen = [following[0][own] for own in rows]
        info = self._results.join_infos([each.info for each in moments], seen, [*map(len, seen)])
        step = Step(
            env_id=ids,
            observation=self._observed.nest(before),
            action=self._acted.nest(_joined([each.actions for each in moments])),
            reward=np.concatenate([each.reward for each in moments]),
            next_observation=self._observed.nest(reached),
            is_first=is_first,
            is_last=is_last,
            is_terminal=is_terminal,
            extras=_joined_extras([each.extras for each in moments]),
            info=self._results.numbered(info, ids),
        )
        self._next = number + 1, following
        return step, is_autoreset


@functools.lru_cache(maxsize=4)
def _places_of(*shares: range) -> tuple[NDArray[np.int64], list[slice]]:
    """The envs of these shares, and each share's rows among them."""
    ids = np.concatenate([np.arange(share.start, share.stop) for share in shares])
    ids.flags.writeable = False
    bounds = itertools.accumulate(map(len, shares), initial=0)
    return ids, [slice(*pair) for pair in itertools.pairwise(bounds)]


def _joined(batches: list[Leaves]) -> Leaves:
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def _joined_extras(parts: list[Extras]) -> Extras:
    for part in parts:
        if part.keys() != parts[0].keys():
            raise ValueError(
                f"The policy gave the extras {list(parts[0])} on one actor, and {list(part)} on "
                "another."
            )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
