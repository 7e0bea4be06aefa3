"""The snapshot of a Python env, which docs/formats.md describes."""

from typing import Any

from envbatch._vector.contract import PHASES
from envbatch._vector.errors import about_snapshot
from envbatch._vector.snapshots import PICKLED_MAGIC, sealed, unsealed

_VERSION = b"1"


def dump(phase: bytes, pickled: bytes) -> bytes:
    return sealed(b" ".join((PICKLED_MAGIC, _VERSION, phase)) + b"\n" + pickled)


def load(snapshot: Any, index: int) -> tuple[bytes, bytes]:
    """The phase and the pickle, which is not opened here."""
    header, _, pickled = unsealed(snapshot, index, PICKLED_MAGIC).partition(b"\n")
    _, version, phase = [*header.split(b" ", 2), b"", b""][:3]
    if version != _VERSION:
        problem = (
            f"has format version {version[:20].decode('latin-1')!r}, which needs a newer envbatch"
        )
    elif phase not in PHASES:
        problem = "is damaged: its phase is unknown"
    else:
        return phase, pickled
    raise about_snapshot(ValueError, index, problem)
