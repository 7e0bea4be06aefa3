"""Writes a dataset of any size, holding about one chunk in memory."""

import contextlib
import dataclasses
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from envbatch._driver.step import Step
from envbatch._support.folder_lock import FolderLock
from envbatch._vector.contract import Envs
from envbatch.replay import _folder
from envbatch.replay._batches import Episode
from envbatch.replay._folder import Manifest
from envbatch.replay._layout import (
    LAST,
    OPENS,
    STEP,
    TERMINAL,
    Columns,
    Layout,
    checked,
    checked_leaves,
    extra_formats,
)
from envbatch.replay._replay import Replay

# Each chunk is listed as it is written, until there are so many that the list would cost more than
# the chunk. Then this share of them may wait.
_UNLISTED_SHARE = 1e-3
# How many steps the other envs may take while one is slow, before its episode is cut in two.
_STEPS_OF_SLACK = 32


class DatasetWriter:
    """Records steps in a new folder, for `Dataset` to open. It holds about one chunk in memory.

    It is a context manager, and `close` writes the last chunk. Until then no other process can
    write into the folder.

    Args:
        folder: It must not hold a dataset already.
        envs: The vector env whose steps it will be given.
        frame_stack: How many frames an observation stacks. Each frame is then kept once. If the
            envs give single frames, they are stacked when they are sampled.
        stack_axis: The axis on which the envs stack frames: 0, -1, None if they do not, or "auto".
        padding: What fills a stack at an episode's start: the "reset" frame, or "zero".

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Dataset, DatasetWriter
        >>> envs = envbatch.make_vec("Acrobot-v1", 2)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> with DatasetWriter("data", envs) as writer:
        ...     _ = driver.on_step(writer.add)
        ...     driver.run(lambda observations: [0, 1], steps=40)
        >>> len(Dataset("data"))
        40
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        envs: Envs,
        frame_stack: int | None = 1,
        *,
        stack_axis: int | str | None = "auto",
        padding: str = "reset",
    ) -> None:
        layout = Layout.of(envs, frame_stack, stack_axis, padding)
        capacity = (_STEPS_OF_SLACK + 4 * layout.frame_stack) * max(envs.num_envs, 32)
        self._recent = Replay(envs, capacity, frame_stack, stack_axis=stack_axis, padding=padding)
        self._log = _Log(Path(folder), layout)
        self._is_closing = self._is_closed = False

    def add(self, step: Step) -> None:
        """Record a `Step`. If a write fails, the chunks before it still open as a dataset."""
        if self._is_closing:
            raise RuntimeError("This writer is closed.")
        # First, so that a full disk cannot let rows be overwritten before they are logged.
        if self._recent._store.end - self._log.end > self._recent.capacity // 2:
            self._flush()
        self._recent.add(step)

    def close(self) -> None:
        """Finish the dataset. If that fails for want of space, it can be called again."""
        if not self._is_closed:
            self._is_closing = True
            self._flush()
            self._log.finish()
            self._log.lock.release()
            self._is_closed = True

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _flush(self) -> None:
        first, end = self._log.end, self._recent._store.end
        if first < end:
            self._log.hold(*self._recent._rows(first, end))
        self._log.write_whole_chunks()


def write_episodes(folder: Path, layout: Layout, episodes: Iterable[Episode]) -> None:
    log = _Log(folder, layout, commits_early=False)
    try:
        for episode in episodes:
            if len(episode):
                log.hold(*_rows_of(layout, episode))
                log.write_whole_chunks()
        log.finish()
    finally:
        with log.lock:
            _folder.sweep(folder)


def _rows_of(layout: Layout, episode: Episode) -> tuple[Columns, Columns]:
    count = len(episode)
    marks = np.array([OPENS, *[STEP] * count], np.uint8)
    marks[-1] |= LAST * episode.truncated | (LAST | TERMINAL) * episode.terminated
    rewards = checked("rewards", episode.rewards, np.dtype(np.float64), (count,))
    per_step = [*checked_leaves("actions", layout.actions, episode.actions, count), rewards]
    # The first observation's row has no action, reward or extras.
    *actions, rewards = (np.insert(array, 0, 0, axis=0) for array in per_step)
    observations = checked_leaves(
        "observations", layout.observations, episode.observations, count + 1
    )
    links = (marks != OPENS).astype(np.uint32)
    steps = dict(zip(layout.formats, (*observations, *actions, links, marks, rewards), strict=True))
    return steps, {name: np.insert(array, 0, 0, axis=0) for name, array in episode.extras.items()}


class _Log:
    """Rows on their way into chunks. Any first part of them is a whole dataset.

    Each change is one assignment, so that an error or Ctrl-C neither drops rows nor repeats them.
    """

    def __init__(self, folder: Path, layout: Layout, commits_early: bool = True) -> None:
        self._folder, self._commits_early = folder.absolute(), commits_early
        self._manifest = Manifest(secrets.token_hex(16), layout, {}, 1, 0, 0, [], [])
        self.lock = FolderLock(folder, "dataset")
        try:
            _folder.prepare(folder, self._manifest.identity, overwrite=False)
            _folder.sweep(folder)
        except BaseException:
            self.lock.release()
            raise
        # The end of each piece's rows, its steps and its extras. The first may be partly written.
        self._held: list[tuple[int, Columns, Columns]] = []
        self._listed_chunks = 0

    @property
    def end(self) -> int:
        return self._held[-1][0] if self._held else 0

    def hold(self, steps: Columns, extras: Columns) -> None:
        manifest = self._manifest
        if not self._held:
            manifest.extra_formats = extra_formats(extras)
            manifest.chunk_rows = _folder.chunk_rows_for(manifest.layout, manifest.extra_formats)
        self._held.append((self.end + len(steps["marks"]), steps, extras))

    def write_whole_chunks(self) -> None:
        while self.end - self._manifest.end >= self._manifest.chunk_rows:
            self._write(self._manifest.chunk_rows)
            chunks = len(self._manifest.steps)
            if self._commits_early and chunks - self._listed_chunks > chunks * _UNLISTED_SHARE:
                self._commit()

    def finish(self) -> None:
        if rows := self.end - self._manifest.end:
            self._write(rows)
        self._commit()

    def _commit(self) -> None:
        _folder.commit(self._folder, self._manifest)
        self._listed_chunks = len(self._manifest.steps)

    def _write(self, rows: int) -> None:
        manifest, written = self._manifest, []
        try:
            for group, columns in zip(("steps", "extras"), self._unwritten(), strict=True):
                if columns:
                    part = _part(columns, slice(rows))
                    written.append(_folder.write_chunk(self._folder, group, manifest.end, part))
        except BaseException:
            with contextlib.suppress(OSError):  # the first error is the one to report
                for chunk in written:
                    (self._folder / chunk.file).unlink()
                if self._commits_early and self._listed_chunks < len(manifest.steps):
                    self._commit()
            raise
        self._manifest = dataclasses.replace(
            manifest,
            steps=manifest.steps + written[:1],
            extras=manifest.extras + written[1:],
            end=manifest.end + rows,
        )

    def _unwritten(self) -> tuple[Columns, Columns]:
        (end, *first), *others = self._held
        skipped = len(first[0]["marks"]) - (end - self._manifest.end)
        pieces = [[_part(columns, slice(skipped, None)) for columns in first]]
        pieces += [list(piece[1:]) for piece in others]
        steps, extras = (
            {name: np.concatenate([each[name] for each in group]) for name in group[0]}
            if others
            else group[0]
            for group in zip(*pieces, strict=True)
        )
        self._held = [(self.end, steps, extras)]
        return steps, extras


def _part(columns: Columns, rows: slice) -> Columns:
    return {name: array[rows] for name, array in columns.items()}
