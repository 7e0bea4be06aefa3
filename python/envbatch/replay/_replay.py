"""The replay store in memory."""

import contextlib
import os
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._driver.step import Step
from envbatch._support import hardware
from envbatch._support.folder_lock import FolderLock
from envbatch._support.inputs import whole_number
from envbatch._vector.contract import Envs
from envbatch.replay import _folder
from envbatch.replay._experience import INDEX_BYTES, MOST_ROWS, Experience, Sample
from envbatch.replay._folder import Manifest
from envbatch.replay._layout import (
    Columns,
    Formats,
    Layout,
    checked,
    extra_formats,
    row_bytes,
    write_rows,
)
from envbatch.replay._limiter import RateLimiter
from envbatch.replay._saves import LastSave, write_chunks
from envbatch.replay._selectors import Selector, find_selector


class Replay(Experience):
    """Keeps the newest steps of some envs in memory, each observation once, and samples from them.

    Args:
        envs: The vector env whose steps it will be given.
        capacity: How many places it has, over all envs. A step takes one, and so does an episode's
            first observation.
        frame_stack: How many frames an observation stacks. Each frame is then kept once. If the
            envs give single frames, they are stacked when they are sampled.
        selector: What chooses the steps to sample, or its name.
        seed: Seeds the sampling.
        stack_axis: The axis on which the envs stack frames: 0, -1, None if they do not, or "auto".
        padding: What fills a stack at an episode's start: the "reset" frame, or "zero".
        limiter: Keeps adding and sampling in step, when different threads do them.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> len(replay), replay.sample(8).observation.shape
        (40, (8, 4))
    """

    def __init__(
        self,
        envs: Envs,
        capacity: int = 1_000_000,
        frame_stack: int | None = 1,
        selector: Selector | str | None = "uniform",
        seed: int | None = None,
        *,
        stack_axis: int | str | None = "auto",
        padding: str = "reset",
        limiter: RateLimiter | None = None,
    ) -> None:
        self._build(Layout.of(envs, frame_stack, stack_axis, padding), capacity, selector, seed)
        self.limiter = limiter

    def _build(self, layout: Layout, capacity: Any, selector: Any, seed: Any) -> None:
        if isinstance(capacity, float) and capacity.is_integer():
            capacity = int(capacity)  # 1e6
        self._capacity = whole_number("capacity", capacity, layout.least_capacity)
        chooser = find_selector(selector)
        self._require_memory(row_bytes(layout.formats) + INDEX_BYTES + chooser._bytes_per_row())
        whole_number("capacity", capacity, 1, MOST_ROWS)
        self._columns = self._allocate(layout.formats)
        super().__init__(layout, self._columns, chooser, seed)
        for name, array in self._columns.items():
            if name not in ("links", "marks"):
                layout.add_field(self._store, name, [array])
        self._add_extras({})
        self._no_autoresets = np.zeros(layout.num_envs, bool)
        self._added, self._identity = 0, secrets.token_hex(16)
        self._last_save: LastSave | None = None

    @property
    def capacity(self) -> int:
        """How many places it has."""
        return self._capacity

    def add(self, step: Step) -> None:
        """Store a `Step`, over the oldest if it is full. After an error nothing has changed."""
        if not isinstance(step, Step):
            raise TypeError(f"add takes an envbatch.Step, not this {type(step).__name__}.")
        whole, is_autoreset = step._with_autoresets()
        observations, actions = self._layout.observations, self._layout.actions
        arrays = [
            whole.env_id,
            self._no_autoresets[: np.size(whole.env_id)] if is_autoreset is None else is_autoreset,
            whole.is_first,
            whole.is_last,
            whole.is_terminal,
        ]
        if observations.is_leaf and actions.is_leaf:
            arrays += whole.observation, whole.next_observation, whole.action
        else:
            arrays += observations.flatten(whole.observation, "observation")
            arrays += observations.flatten(whole.next_observation, "next_observation")
            arrays += actions.flatten(whole.action, "action")
        arrays.append(whole.reward)
        if self.limiter is not None:
            self.limiter._wait_to_insert()
        with self._lock:
            if whole.extras.keys() != self._extras.keys():
                self._adopt_extras(whole, arrays)
            for name in self._extras:
                arrays.append(whole.extras[name])
            if not self._store.add(arrays):
                self._store.add(self._converted(arrays, self._extras))
            self._added += (count := len(step))
        if self.limiter is not None:
            self.limiter._count(inserted=count)

    def update(self, index: Any, extras: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """Replace extras of the steps at `index`. Overwritten steps are passed over."""
        rows, values = self._checked_index(index), {}
        for name, given in {**(extras or {}), **named}.items():
            if name not in self._extras:
                raise ValueError(f"There is no extra {name!r}; it has {list(self._extras)}.")
            dtype, shape = self._extras[name]
            values[name] = checked(f"The extra {name!r}", given, dtype, (*rows.shape, *shape))
        with self._lock:
            is_held = self._holds(rows)
            if self._last_save:
                self._last_save.note_update(rows[is_held])
            for name, array in values.items():
                self._extra_columns[name][rows[is_held] % self._capacity] = array[is_held]

    def stats(self) -> dict[str, int]:
        """The `transitions` held, the `episodes` that end in them, `places` used and `bytes`.

        `added` and `sampled` count all the steps that have gone in and out.
        """
        return {**super().stats(), "capacity": self._capacity, "added": self._added}

    # It copies what it stores, which spares the driver a copy of its own.
    add._keeps_no_step = True  # type: ignore[attr-defined]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what has changed since the last save. If it fails, the folder's last save stands.

        A folder that holds another replay is refused by default.
        """
        folder = Path(folder).absolute()
        with self._lock, FolderLock(folder, "dataset"):
            _folder.prepare(folder, self._identity, overwrite)
            try:
                manifest = self._write(folder)
                _folder.commit(folder, manifest)
                self._last_save = LastSave(folder, manifest)
            finally:
                with contextlib.suppress(ValueError):
                    _folder.sweep(folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Replay":
        """The replay as it was saved, or a dataset's steps in memory."""
        folder = Path(folder).absolute()
        manifest, replay = _folder.read_manifest(folder), cls.__new__(cls)
        with _folder.naming_damage(folder / _folder.MANIFEST):
            places = max(manifest.end - manifest.begin, manifest.layout.least_capacity)
            saved = manifest.replay or {"capacity": places, "selector": None}
            whole_number("capacity", saved["capacity"], places)
            replay._build(manifest.layout, saved["capacity"], saved["selector"], None)
            replay.limiter = None
            replay._add_extras(manifest.extra_formats)
            for first, steps, extras in _folder.map_columns(folder, manifest, verify=True):
                for columns, saved_columns in (
                    (replay._columns, steps),
                    (replay._extra_columns, extras),
                ):
                    for name, array in saved_columns.items():
                        write_rows(columns[name], first, array)
            replay._store.adopt(manifest.begin, manifest.end)
            replay._added = replay._store.held
            if manifest.state:
                replay._restore(saved, _folder.read_state(folder, manifest.state))
                replay._identity = manifest.identity
        replay._last_save = LastSave(folder, manifest)
        return replay

    def _sample_by(
        self, gather: Callable[[np.random.Generator], Sample], steps: int, seed: Any
    ) -> Sample:
        if self.limiter is not None:
            self.limiter._wait_to_sample()
        sample = super()._sample_by(gather, steps, seed)
        if self.limiter is not None:
            self.limiter._count(sampled=steps)
        return sample

    def _require_memory(self, bytes_per_row: int) -> None:
        # The kernel grants far more memory than it has, and kills the process that uses it.
        needed, usable = self._capacity * bytes_per_row, hardware.usable_memory()
        if needed > usable:
            raise MemoryError(
                f"A capacity of {self._capacity:,} needs {needed / 1e9:,.1f} GB, and this process "
                f"can have {usable / 1e9:,.1f} GB. Lower it, or give stacked envs' frame_stack."
            )

    def _allocate(self, formats: Formats) -> Columns:
        return {
            name: np.zeros((self._capacity, *shape), dtype)
            for name, (dtype, shape) in formats.items()
        }

    def _arriving(self, extras: Formats) -> Formats:
        """The arrays of a step, in the order that the native store takes them."""
        layout = self._layout
        formats: Formats = {"env_id": (np.dtype(np.int64), ())}
        for name in ("is_autoreset", "is_first", "is_last", "is_terminal"):
            formats[name] = np.dtype(bool), ()
        trees = [layout.observations, layout.observations, layout.actions]
        for name, tree in zip(("observation", "next_observation", "action"), trees, strict=True):
            for path, leaf in zip(tree.paths, tree.leaves, strict=True):
                formats[name + path] = np.dtype(leaf.dtype), leaf.shape or ()
        formats["reward"] = np.dtype(np.float64), ()
        return formats | {f"The extra {name!r}": each for name, each in extras.items()}

    def _converted(self, arrays: list[Any], extras: Formats) -> list[NDArray[Any]]:
        if (count := np.size(arrays[0])) > self._layout.num_envs:
            raise ValueError(
                f"The step has {count:,} rows, and the replay {self._layout.num_envs:,} envs."
            )
        return [
            checked(name, array, dtype, (count, *shape))
            for array, (name, (dtype, shape)) in zip(
                arrays, self._arriving(extras).items(), strict=True
            )
        ]

    def _adopt_extras(self, step: Step, arrays: list[Any]) -> None:
        if self._store.end or self._extras:
            raise ValueError(
                f"This step has the extras {list(step.extras)}, not {list(self._extras)}."
            )
        formats = extra_formats(step.extras)
        env_ids = self._converted([*arrays, *step.extras.values()], formats)[0]
        if len(np.intersect1d(env_ids, np.arange(self._layout.num_envs))) < len(env_ids):
            raise ValueError(f"env_id must name each env at most once, and is {env_ids}.")
        self._add_extras(formats)

    def _add_extras(self, formats: Formats) -> None:
        if formats:
            self._require_memory(self._bytes_per_row() + row_bytes(formats))
        self._extras, self._extra_columns = formats, self._allocate(formats)
        for array in self._extra_columns.values():
            self._store.add_field([array], 0, False, 0)
        self._store.expect(list(self._arriving(formats).values()))

    def _rows(self, first: int, end: int) -> tuple[Columns, Columns]:
        """Copies of the steps' columns and of the extras'."""
        slots = np.arange(first, end) % self._capacity
        steps, extras = (
            {name: array.take(slots, axis=0) for name, array in columns.items()}
            for columns in (self._columns, self._extra_columns)
        )
        return steps, extras

    def _write(self, folder: Path) -> Manifest:
        chunk_rows = _folder.chunk_rows_for(self._layout, self._extras)
        held = range(self._store.begin, self._store.end)
        steps, extras = write_chunks(
            folder, held, chunk_rows, self._rows, bool(self._extras), self._last_save
        )
        state = {f"selector.{name}": array for name, array in self._selector._state().items()}
        return Manifest(
            self._identity,
            self._layout,
            self._extras,
            chunk_rows,
            self._store.begin,
            self._store.end,
            steps,
            extras,
            replay={
                "capacity": self._capacity,
                "selector": self._selector._describe(),
                "generator": self._generator.bit_generator.state,
                "added": self._added,
                "sampled": self._sampled,
                "limiter": self.limiter and self.limiter._describe(),
            },
            state=_folder.write_state(
                folder, {"tails": self._tails, "served": self._served, **state}
            ),
        )

    def _restore(self, saved: Mapping[str, Any], state: Columns) -> None:
        self._generator.bit_generator.state = saved["generator"]
        self._added, self._sampled = int(saved["added"]), int(saved["sampled"])
        self._tails[:], self._served[:] = state.pop("tails"), state.pop("served")
        self._selector._restore(
            {name.removeprefix("selector."): each for name, each in state.items()}
        )
        self.limiter = saved["limiter"] and RateLimiter._from_description(saved["limiter"])
