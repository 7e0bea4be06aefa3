"""Writes files so that a kill, a power cut or a full disk leaves the old ones whole."""

import os
import secrets
from pathlib import Path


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
    staged = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    write_new(staged, content)
    sync_folder(path.parent)
    staged.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":
        return  # which cannot open a folder
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
