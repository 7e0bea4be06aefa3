"""The snapshot format, which docs/formats.md describes."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAGIC = b"envbatch-snapshot"
PICKLED_MAGIC = b"envbatch-pickled-env"
_VERSION = 1
_CHECKSUM_BYTES = 4


class SnapshotFormat:
    """Snapshots of one kind of env, on one set of tables."""

    def __init__(
        self,
        kind: str,
        tables: Mapping[str, NDArray[np.float64]],
        fields: Sequence[tuple[str, np.dtype[Any], tuple[int, ...]]],
        other_tables: str = "another map or other transition rules",
    ) -> None:
        self._other_tables = other_tables
        fields = sorted(fields)
        self.field_names = [name for name, _, _ in fields]
        self._record = np.dtype(
            [(name, dtype.newbyteorder("<"), shape) for name, dtype, shape in fields]
        )
        tables_checksum = 0
        for name in sorted(tables):
            tables_checksum = zlib.crc32(tables[name].astype("<f8").data, tables_checksum)
        listing = [
            ":".join([name, dtype.str[1:], *map(str, shape)]) for name, dtype, shape in fields
        ]
        self._header = (
            _MAGIC + f" {_VERSION} {kind} {tables_checksum:08x} {','.join(listing)}\n".encode()
        )

    def dump(self, values: Mapping[str, NDArray[Any]]) -> list[bytes]:
        records = np.empty(len(values[self.field_names[0]]), self._record)
        for name in self.field_names:
            records[name] = values[name]
        bodies = (self._header + record for record in records.view(f"V{records.itemsize}").tolist())
        return [sealed(body) for body in bodies]

    def load(self, snapshots: Sequence[Any]) -> dict[str, NDArray[Any]]:
        joined = b"".join(self._record_of(each, index) for index, each in enumerate(snapshots))
        records = np.frombuffer(joined, self._record)
        return {name: records[name].copy() for name in self.field_names}

    def load_heads(self, snapshots: Sequence[Any]) -> tuple[dict[str, NDArray[Any]], list[bytes]]:
        """For snapshots that each have another after them, which are given back."""
        size = len(self._header) + self._record.itemsize + _CHECKSUM_BYTES
        for index, each in enumerate(snapshots):
            if not isinstance(each, bytes | bytearray | memoryview):
                unsealed(each, index, _MAGIC)
            if bytes(each[: len(self._header)]) != self._header:
                raise ValueError(
                    f"Snapshot {index} is not of envs with the same wrappers. No env was changed."
                )
        return self.load([each[:size] for each in snapshots]), [each[size:] for each in snapshots]

    def _record_of(self, snapshot: Any, index: int) -> bytes:
        body = unsealed(snapshot, index, _MAGIC)
        if not body.startswith(self._header):
            problem = self._mismatch(body)
        elif len(body) != len(self._header) + self._record.itemsize:
            problem = "is damaged: its length is wrong"
        else:
            return body[len(self._header) :]
        raise ValueError(f"Snapshot {index} {problem}. No env was changed.")

    def _mismatch(self, body: bytes) -> str:
        _, version, kind, tables, *_ = [*body.decode("latin-1").split(" ", 4), "", "", ""]
        _, our_version, our_kind, our_tables, _ = self._header.decode().split(" ")
        if version != our_version:
            return f"has format version {version[:20]!r}, which needs a newer envbatch"
        if kind != our_kind:
            return f"is of another env: {kind[:40]!r}, not {our_kind!r}"
        if tables != our_tables:
            return f"is of an env with {self._other_tables}"
        return "does not have this env's fields"


def sealed(body: bytes) -> bytes:
    return body + _checksum(body)


def unsealed(snapshot: Any, index: int, magic: bytes) -> bytes:
    if not isinstance(snapshot, bytes | bytearray | memoryview):
        raise TypeError(f"Snapshot {index} is {type(snapshot).__name__}, not bytes.")
    body, checksum = bytes(snapshot[:-_CHECKSUM_BYTES]), snapshot[-_CHECKSUM_BYTES:]
    if not body.startswith((_MAGIC, PICKLED_MAGIC)):
        problem = "is not an envbatch snapshot"
    elif not body.startswith(magic):
        problem = "is of the other backend: native and Python envs do not share snapshots"
    elif checksum != _checksum(body):
        problem = "is damaged: its checksum is wrong"
    else:
        return body
    raise ValueError(f"Snapshot {index} {problem}. No env was changed.")


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")
