"""Writes files so that a kill, a power cut or a full disk leaves the old ones whole."""

import contextlib
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from envbatch import _core

_STAGED = re.compile(r"\..+\.[0-9a-f]{8}\.part")
# Windows will neither delete nor replace a file that any process has open or mapped.
PINS_OPEN_FILES = sys.platform == "win32"
# For a reader, or a virus scanner, to let go.
_SECONDS_OF_PATIENCE = 5.0


def write_new(path: Path, content: bytes | memoryview) -> None:
    """For a file that nothing refers to yet. It is on the disk when this returns."""
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except BaseException as error:
        path.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno and error.filename is None:
            error.filename = str(path)  # which only opening a file does by itself
        raise


def replace(path: Path, content: bytes) -> None:
    """Readers find the old content or the new, and with the new all files written before it."""
    replace_all(path.parent, {path.name: content})


def replace_all(folder: Path, contents: Mapping[str, bytes]) -> None:
    """All are whole before any takes its place, so a full disk leaves every old file as it was."""
    staged = {name: folder / f".{name}.{secrets.token_hex(4)}.part" for name in contents}
    try:
        for name, content in contents.items():
            write_new(staged[name], content)
        sync_folder(folder)
        for name, path in staged.items():
            move(path, folder / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)
    sync_folder(folder)


def move(source: Path, target: Path) -> None:
    deadline = time.monotonic() + _SECONDS_OF_PATIENCE
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if not PINS_OPEN_FILES or target.is_dir():
                raise
            if time.monotonic() > deadline:
                reason = "It is read-only, or another program has it open"
                raise PermissionError(error.errno, reason, str(target)) from None
        time.sleep(0.02)


def discard(path: Path) -> None:
    """For a file or a folder that nothing refers to. What Windows pins is left for next time."""
    try:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    except PermissionError:
        if not PINS_OPEN_FILES:
            raise


def mapped(file: BinaryIO, size: int) -> _core.MappedFile:
    if sys.platform == "win32":
        import msvcrt

        # The extension may have another C runtime, with other descriptors.
        return _core.MappedFile(msvcrt.get_osfhandle(file.fileno()), size)
    return _core.MappedFile(file.fileno(), size)


def clear_staged(folder: Path) -> None:
    """Deletes what a killed `replace` left. Only the holder of the folder's lock may."""
    for path in [*folder.iterdir()]:
        if _STAGED.fullmatch(path.name):
            discard(path)


def sync_folder(folder: Path) -> None:
    if sys.platform == "win32":
        return  # which cannot open a folder
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":
            import fcntl

            # There fsync stops at the drive's cache. This empties it, of the folder's files too.
            with contextlib.suppress(OSError):  # not every file system can
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
