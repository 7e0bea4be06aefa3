"""Saves that write only the chunks which have changed since the last."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from envbatch.replay import _folder
from envbatch.replay._folder import Chunk, Manifest
from envbatch.replay._layout import Columns

# From the first row and the end: the columns of the steps, and those of the extras.
ReadRows = Callable[[int, int], tuple[Columns, Columns]]


class LastSave:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        # The chunks whose extras have been updated since, by number.
        self._changed: set[int] = set()

    def note_update(self, rows: NDArray[np.int64]) -> None:
        self._changed.update(np.unique(rows // self._manifest.chunk_rows).tolist())

    def chunks_still_right(self, chunk_rows: int) -> dict[tuple[str, int], Chunk]:
        """By group and end."""
        saved = self._manifest
        if saved.chunk_rows != chunk_rows:
            return {}
        unchanged = [each for each in saved.extras if each.first // chunk_rows not in self._changed]
        return {
            (group, chunk.first + chunk.rows): chunk
            for group, chunks in (("steps", saved.steps), ("extras", unchanged))
            for chunk in chunks
        }

    def share(self, chunk: Chunk, folder: Path) -> bool:
        """Whether the chunk is in the folder, once it has been linked there if it can be."""
        path = folder / chunk.file
        with contextlib.suppress(OSError):
            os.link(self._folder / chunk.file, path)
        return path.is_file() and path.stat().st_size == chunk.bytes


def write_chunks(
    folder: Path,
    rows: range,
    chunk_rows: int,
    read: ReadRows,
    has_extras: bool,
    last: LastSave | None,
) -> tuple[list[Chunk], list[Chunk]]:
    """Those of the steps, and those of the extras."""
    groups: tuple[list[Chunk], list[Chunk]] = [], []
    earlier = last.chunks_still_right(chunk_rows) if last else {}
    for first, end in _folder.spans(rows.start, rows.stop, chunk_rows):
        columns = None
        for number, group in enumerate(["steps", "extras"] if has_extras else ["steps"]):
            chunk = earlier.get((group, end))
            if not (last and chunk and last.share(chunk, folder)):
                columns = columns or read(first, end)
                chunk = _folder.write_chunk(folder, group, first, columns[number])
            groups[number].append(chunk)
    return groups
