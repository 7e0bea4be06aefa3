"""The infos of some rows, in a form that can be regrouped without changing them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from envbatch._vector import infos
from envbatch._vector.infos import Info, Rows


class InfoRows(NamedTuple):
    size: int
    # What is known only as columns: native envs' infos, and what vector wrappers added.
    columns: Info
    # Each Python env's own info, as it was before batching.
    own: list[Info] | None = None

    @classmethod
    def merged(cls, parts: Sequence[tuple["InfoRows", Rows]], size: int) -> "InfoRows":
        """Takes each part with the places of its rows."""
        parts = [(part, places) for part, places in parts if len(places) and not part.is_empty]
        if not parts:
            return cls(size, {})
        columns = infos.merge([(part.columns, places) for part, places in parts], size)
        if all(part.own is None for part, _ in parts):
            return cls(size, columns)
        own: list[Info] = [{}] * size
        for part, places in parts:
            for place, single in zip(places.tolist(), part.own or (), strict=False):
                own[place] = single
        return cls(size, columns, own)

    @property
    def is_empty(self) -> bool:
        return not (self.columns or self.own)

    def take(self, rows: Rows) -> "InfoRows":
        own = self.own and [self.own[row] for row in rows.tolist()]
        return InfoRows(len(rows), self.columns and infos.take(self.columns, rows), own)

    def copy(self) -> "InfoRows":
        return self if self.is_empty else self.take(np.arange(self.size))

    def under(self, key: str) -> "InfoRows":
        """Each row's info as the value of one key."""
        columns = {key: self.columns, infos.mask_key(key): np.ones(self.size, bool)}
        return InfoRows(self.size, columns, self.own and [{key: each} for each in self.own])

    def inside(self, key: str) -> "InfoRows":
        """The reverse of `under`."""
        own = self.own and [each.get(key, {}) for each in self.own]
        return InfoRows(self.size, self.columns.get(key, {}), own)

    def without(self, *keys: Any) -> "InfoRows":
        gone = {*keys, *map(infos.mask_key, keys)}
        own = self.own and [
            {key: each[key] for key in each if key not in keys} for each in self.own
        ]
        return InfoRows(self.size, {k: v for k, v in self.columns.items() if k not in gone}, own)

    def only(self, *keys: Any) -> Info:
        """These keys' columns, with their masks."""
        kept = {*keys, *map(infos.mask_key, keys)}
        return {key: column for key, column in self.columns.items() if key in kept}

    def joined(self, other: "InfoRows") -> "InfoRows":
        """The keys of both, for the same rows."""
        own = self.own or other.own
        if self.own and other.own:
            own = [ours | theirs for ours, theirs in zip(self.own, other.own, strict=True)]
        return InfoRows(self.size, self.columns | other.columns, own)

    def as_batch(self) -> Info:
        if self.own is None:
            return dict(self.columns)
        shared = [key for key in self.columns if any(key in each for each in self.own)]
        singles = self._replace(columns=self.only(*shared)).as_list()
        return self.without(*shared).columns | infos.batch(enumerate(singles), self.size)

    def as_list(self, convert: infos.Convert | None = None) -> list[Info]:
        singles = infos.unbatch(self.columns, self.size, convert)
        return list(map(_overlaid, singles, self.own)) if self.own else singles


def with_info_rows(call: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, InfoRows]:
    """What a vector env's `reset` or `step` returns, and its info as rows."""
    with infos.Originals() as originals:
        result = call(*args, **kwargs)
    size = call.__self__.num_envs  # type: ignore[attr-defined]
    own, columns = originals.split(result[-1], size)
    return result, InfoRows(size, columns, own)


def received(envs: Any) -> tuple[Any, InfoRows]:
    """What `recv` returns, and the info that `step` would have given those envs."""
    with infos.Originals() as originals:
        result = envs.recv()
    size, info = len(result[1]), result[4]
    # In ale-py's layout every info has env ids, with no mask.
    added = ("env_id", "_env_id") if "_env_id" in info else ()
    own, columns = originals.split({k: v for k, v in info.items() if k not in added}, size, added)
    return result, InfoRows(size, columns, own)


def _overlaid(under: Info, over: Info) -> Info:
    nested = {
        key: _overlaid(each, over[key])
        for key, each in under.items()
        if isinstance(each, dict) and isinstance(over.get(key), dict) and key != "final_obs"
    }
    return under | over | nested
