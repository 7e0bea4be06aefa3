"""Writes files so that a kill, a power cut or a full disk leaves the old ones whole."""

import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

_STAGED = re.compile(r"\..+\.[0-9a-f]{8}\.part")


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
            path.replace(folder / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)
    sync_folder(folder)


def clear_staged(folder: Path) -> None:
    """Deletes what a killed `replace` left. Only the holder of the folder's lock may."""
    for path in [*folder.iterdir()]:
        if _STAGED.fullmatch(path.name):
            path.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":
        return  # which cannot open a folder
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
