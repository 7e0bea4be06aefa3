"""An exception on its way from one process to another."""

import pickle
import traceback
from typing import Any, NamedTuple

from envbatch._support import pickling
from envbatch._vector.errors import Wording, wording_of


class Failure(NamedTuple):
    error: bytes
    traceback: str
    wording: Wording | None

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        try:
            pickled = pickling.by_name(error)
            pickle.loads(pickled)
        except Exception:
            # Pickle calls the class with `args`, which many exceptions do not take.
            pickled = pickling.by_name(_Plain(type(error), str(error)))
        return cls(pickled, "".join(traceback.format_exception(error)), wording_of(error))


class _Plain:
    """Unpickles as an exception of this class with only a message."""

    def __init__(self, kind: type[Exception], message: str) -> None:
        self._kind, self._message = kind, message

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_message, (self._kind, self._message)


def _with_message(kind: type[Exception], message: str) -> Exception:
    error = kind.__new__(kind)
    error.args = (message,)
    return error
