"""Writes a dataset of any size, holding about one chunk in memory."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from envbatch._backends.base import Envs
from envbatch._step import Step
from envbatch.replay import _folder
from envbatch.replay._batches import Episode
from envbatch.replay._clock import Clock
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

_SECONDS_BETWEEN_COMMITS = 10
# How many steps the other envs may take while one is slow, before its episode is cut in two.
_STEPS_OF_SLACK = 32


class DatasetWriter:
    """`driver.on_step(writer.add)` records steps in a new folder, for `Dataset` to open.

    The keywords are those of `Replay`. It is a context manager, and `close` writes the last chunk.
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
        self._log: _Log | None = _Log(Path(folder), layout)
        self._logged_to = 0

    def add(self, step: Step) -> None:
        """Record a `Step`."""
        if self._log is None:
            raise RuntimeError("This writer is closed.")
        # First, so that a full disk cannot let rows be overwritten before they are logged.
        if self._recent._store.end - self._logged_to > self._recent.capacity // 2:
            self._flush(self._log)
        self._recent.add(step)

    def close(self) -> None:
        """Finish the dataset."""
        if self._log is not None:
            self._flush(self._log)
            self._log.finish()
            self._log = None

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _flush(self, log: "_Log") -> None:
        first, end = self._logged_to, self._recent._store.end
        if first < end:
            log.hold(*self._recent._rows(first, end))
            self._logged_to = end
        log.write_whole_chunks()


def write_episodes(folder: Path, layout: Layout, episodes: Iterable[Episode]) -> None:
    log = _Log(folder, layout, commits_early=False)
    try:
        for episode in episodes:
            if len(episode):
                log.hold(*_rows_of(layout, episode))
                log.write_whole_chunks()
        log.finish()
    finally:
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
    """Rows on their way into chunks. Any first part of them is a whole dataset."""

    def __init__(self, folder: Path, layout: Layout, commits_early: bool = True) -> None:
        self._folder = folder.absolute()
        self._manifest = Manifest(secrets.token_hex(16), layout, {}, 1, 0, 0, [], [])
        _folder.prepare(folder, self._manifest.identity, overwrite=False)
        self._held: list[tuple[Columns, Columns]] = []
        self._held_rows = 0
        self._clock = Clock(seconds=_SECONDS_BETWEEN_COMMITS) if commits_early else None

    def hold(self, steps: Columns, extras: Columns) -> None:
        manifest = self._manifest
        if not manifest.end and not self._held:
            manifest.extra_formats = extra_formats(extras)
            manifest.chunk_rows = _folder.chunk_rows_for(manifest.layout, manifest.extra_formats)
        self._held.append((steps, extras))
        self._held_rows += len(steps["marks"])

    def write_whole_chunks(self) -> None:
        while self._held_rows >= self._manifest.chunk_rows:
            self._write(self._manifest.chunk_rows)
            if self._clock and self._clock():
                _folder.commit(self._folder, self._manifest)

    def finish(self) -> None:
        if self._held_rows:
            self._write(self._held_rows)
        _folder.commit(self._folder, self._manifest)

    def _write(self, rows: int) -> None:
        if len(self._held) > 1:
            steps, extras = (
                {name: np.concatenate([each[name] for each in group]) for name in group[0]}
                for group in zip(*self._held, strict=True)
            )
            self._held = [(steps, extras)]
        manifest, (steps, extras) = self._manifest, self._held[0]
        written = [
            _folder.write_chunk(self._folder, group, manifest.end, _part(columns, slice(rows)))
            for group, columns in (("steps", steps), ("extras", extras))
            if columns
        ]
        manifest.steps += written[:1]
        manifest.extras += written[1:]
        manifest.end += rows
        self._held = [(_part(steps, slice(rows, None)), _part(extras, slice(rows, None)))]
        self._held_rows -= rows


def _part(columns: Columns, rows: slice) -> Columns:
    return {name: array[rows] for name, array in columns.items()}
