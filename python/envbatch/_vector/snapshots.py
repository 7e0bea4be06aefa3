"""The snapshot format, which docs/formats.md describes."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector.errors import about_snapshot

_MAGIC = b"envbatch-snapshot"
PICKLED_MAGIC = b"envbatch-pickled-env"
_VERSION = 1
_CHECKSUM_BYTES = 4
_MOST_IN_A_HEADING = 1024
# The shape of a field whose length varies. The record has the length, and the values follow it.
_LIST = (-1,)
_WRAPPER = "wrapper:"
_SAME_WRAPPERS = "Restore it through the wrappers that it was taken through"


class SnapshotFormat:
    """Snapshots of one kind of env, on one set of tables."""

    def __init__(
        self,
        kind: str,
        tables: Mapping[str, NDArray[np.float64]],
        fields: Sequence[tuple[str, np.dtype[Any], tuple[int, ...]]],
        other_tables: str = "another map or other transition rules",
    ) -> None:
        self._kind, self._other_tables = kind, other_tables
        fields = sorted((name, dtype.newbyteorder("<"), shape) for name, dtype, shape in fields)
        self.field_names = [name for name, _, _ in fields]
        self._lists = {name: dtype for name, dtype, shape in fields if shape == _LIST}
        self._record = np.dtype([(each[0], "<u4") if each[2] == _LIST else each for each in fields])
        tables_checksum = 0
        for name in sorted(tables):
            tables_checksum = zlib.crc32(tables[name].astype("<f8").data, tables_checksum)
        listing = [
            ":".join([name, dtype.str[1:], *map(str, "*" if shape == _LIST else shape)])
            for name, dtype, shape in fields
        ]
        self._header = (
            _MAGIC + f" {_VERSION} {kind} {tables_checksum:08x} {','.join(listing)}\n".encode()
        )

    def dump(self, values: Mapping[str, NDArray[Any]]) -> list[bytes]:
        records = np.empty(len(values[self.field_names[0]]), self._record)
        for name in self.field_names:
            records[name] = [*map(len, values[name])] if name in self._lists else values[name]
        bodies = [self._header + record for record in records.view(f"V{records.itemsize}").tolist()]
        for name, dtype in self._lists.items():
            for index, each in enumerate(values[name]):
                bodies[index] += each.astype(dtype).tobytes()
        return [sealed(body) for body in bodies]

    def load(self, snapshots: Sequence[Any]) -> dict[str, NDArray[Any]]:
        contents = [self._content_of(each, index) for index, each in enumerate(snapshots)]
        size = self._record.itemsize
        records = np.frombuffer(b"".join(content[:size] for content in contents), self._record)
        values = {name: records[name].copy() for name in self.field_names}
        offsets = np.full(len(contents), size)
        for name, dtype in self._lists.items():
            parts = zip(contents, values[name].tolist(), offsets.tolist(), strict=True)
            lists = (np.frombuffer(each, dtype, count, at).copy() for each, count, at in parts)
            offsets += values[name].astype(int) * dtype.itemsize
            values[name] = np.fromiter(lists, object, len(contents))
        return values

    def load_heads(self, snapshots: Sequence[Any]) -> tuple[dict[str, NDArray[Any]], list[bytes]]:
        """For snapshots that each have another after them, which are given back."""
        size = len(self._header) + self._record.itemsize + _CHECKSUM_BYTES
        for index, each in enumerate(snapshots):
            _require_ours(each, index)
            if bytes(each[: len(self._header)]) != self._header:
                raise about_snapshot(ValueError, index, self._mismatch(bytes(each)))
        return self.load([each[:size] for each in snapshots]), [each[size:] for each in snapshots]

    def _content_of(self, snapshot: Any, index: int) -> bytes:
        body = unsealed(snapshot, index, _MAGIC, is_for_wrapper=self._kind.startswith(_WRAPPER))
        if not body.startswith(self._header):
            raise about_snapshot(ValueError, index, self._mismatch(body))
        content, size = body[len(self._header) :], self._record.itemsize
        if self._lists and len(content) >= size:
            [record] = np.frombuffer(content, self._record, 1)
            size += sum(int(record[name]) * dtype.itemsize for name, dtype in self._lists.items())
        if len(content) != size:
            raise about_snapshot(ValueError, index, "is damaged: its length is wrong")
        return content

    def _mismatch(self, body: bytes) -> str:
        version, kind, tables = _heading(body)
        our_version, our_kind, our_tables = _heading(self._header)
        if version != our_version:
            return f"has format version {version[:20]!r}, which needs a newer envbatch"
        if our_kind.startswith(_WRAPPER):
            ours = our_kind.removeprefix(_WRAPPER)
            if kind == our_kind:
                found = f"its {ours} has other arguments or spaces"
            elif kind.startswith(_WRAPPER):
                found = f"it has {kind.removeprefix(_WRAPPER)[:40]} where these have {ours}"
            else:
                found = f"it has no {ours}"
            return f"is not of envs with the same wrappers: {found}. {_SAME_WRAPPERS}"
        if kind != our_kind:
            return f"is of another env: {kind[:40]!r}, not {our_kind!r}"
        if tables != our_tables:
            return f"is of an env with {self._other_tables}"
        return "does not have this env's fields"


def sealed(body: bytes) -> bytes:
    return body + _checksum(body)


def unsealed(snapshot: Any, index: int, magic: bytes, is_for_wrapper: bool = False) -> bytes:
    _require_ours(snapshot, index)
    body, checksum = bytes(snapshot[:-_CHECKSUM_BYTES]), snapshot[-_CHECKSUM_BYTES:]
    kind = _heading(body)[1]
    # A wrapper's checksum is in the middle, so this comes before the checksum is tested.
    if kind.startswith(_WRAPPER) and not is_for_wrapper:
        wrapper = kind.removeprefix(_WRAPPER)[:40]
        problem = f"is of envs with the wrapper {wrapper}, which these lack. {_SAME_WRAPPERS}"
    elif not body.startswith(magic):
        problem = "is of the other backend: native and Python envs do not share snapshots"
    elif checksum != _checksum(body):
        problem = "is damaged: its checksum is wrong"
    else:
        return body
    raise about_snapshot(ValueError, index, problem)


def _require_ours(snapshot: Any, index: int) -> None:
    if not isinstance(snapshot, bytes | bytearray | memoryview):
        raise about_snapshot(TypeError, index, f"is {type(snapshot).__name__}, not bytes")
    if not bytes(snapshot[: len(PICKLED_MAGIC)]).startswith((_MAGIC, PICKLED_MAGIC)):
        raise about_snapshot(ValueError, index, "is not an envbatch snapshot")


def _heading(body: bytes) -> list[str]:
    """The version, the kind and the tables' checksum."""
    return [*body[:_MOST_IN_A_HEADING].decode("latin-1").split(" ", 4), "", "", ""][1:4]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")
