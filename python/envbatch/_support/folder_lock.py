"""Keeps a second process from writing into a folder that one is still writing."""

import contextlib
import errno
import os
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from envbatch._support.files import PINS_OPEN_FILES

_NAME = ".envbatch-lock"
# The open, locked file of each folder that this process holds. The system unlocks it when the last
# holder has gone or the process dies, so a lock is never stale.
_held: "weakref.WeakValueDictionary[Path, _LockedFile]" = weakref.WeakValueDictionary()


class FolderLock:
    """Makes the folder and holds it, for writing a `content` such as "run" or "dataset".

    Within one process only holders of the same content exclude each other, so that a callback can
    save an agent into its run's folder.
    """

    def __init__(self, folder: Path, content: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder.resolve() / _NAME
        file = _held.get(path)
        if file is None or not _is_named(file.stream, path):
            file = _held[path] = _LockedFile(path, folder)
        if content in file.holders:
            raise FileExistsError(f"{folder} is in use: this program is writing a {content} there.")
        file.holders[content] = self
        self._file: _LockedFile | None = file
        self._content = content

    def release(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            del file.holders[self._content]
            if not file.holders:
                file.close()

    def __enter__(self) -> "FolderLock":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


class _LockedFile:
    def __init__(self, path: Path, folder: Path) -> None:
        self.holders: weakref.WeakValueDictionary[str, FolderLock] = weakref.WeakValueDictionary()
        while True:
            stream = path.open("ab", buffering=0)
            with _closed_on_error(stream):
                if not _lock(stream):
                    raise FileExistsError(
                        f"{folder} is in use: another process is writing there. Wait for it to "
                        "end, or choose another folder."
                    )
            # The last holder may have deleted the file between our opening and locking it.
            if _is_named(stream, path):
                break
            stream.close()
        self.stream = stream
        self.close = weakref.finalize(self, _unlock, stream, path)


@contextlib.contextmanager
def _closed_on_error(stream: BinaryIO) -> Iterator[None]:
    try:
        yield
    except BaseException:
        stream.close()
        raise


def _lock(stream: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        # Some clusters' file systems have no locks, which is no reason to refuse to train.
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
    return True


def _is_named(stream: BinaryIO, path: Path) -> bool:
    try:
        return not stream.closed and os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except FileNotFoundError:
        return False


def _unlock(stream: BinaryIO, path: Path) -> None:
    with contextlib.suppress(OSError):
        if _is_named(stream, path):
            if PINS_OPEN_FILES:
                stream.close()  # if another process opens it now, the next line fails
            path.unlink()
    stream.close()


def _forget_in_child() -> None:
    """A forked worker shares the lock, and would keep it after its parent was killed."""
    for file in list(_held.values()):
        file.stream.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
