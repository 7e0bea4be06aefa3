"""Steps on disk, sampled through memory mapping."""

import copy
import os
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from envbatch._support import files, hardware
from envbatch._support.inputs import real_number, true_or_false
from envbatch.replay import _flat_arrays, _folder, _minari
from envbatch.replay._batches import Episode
from envbatch.replay._dataset_writer import write_episodes
from envbatch.replay._draw import SHORTENS, Rows
from envbatch.replay._experience import INDEX_BYTES, MOST_ROWS, Experience
from envbatch.replay._folder import Manifest
from envbatch.replay._layout import INDEX_FORMATS, Columns, Layout, row_bytes, write_rows
from envbatch.replay._selectors import Selector, find_selector

Folder = str | os.PathLike[str]


class Dataset(Experience):
    """Steps on disk, which are sampled as a `Replay`'s are, without being loaded into memory.

    Args:
        folder: What `DatasetWriter`, `envbatch collect` or `Replay.save` wrote.
        selector: What chooses the steps to sample, or its name.
        seed: Seeds the sampling.
        verify: Whether to read every file once, to check it for damage.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Dataset, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> replay.save("data")
        >>> train, test = Dataset("data").split(test_fraction=0.25)
        >>> len(train), len(test)
        (30, 10)
    """

    def __init__(
        self,
        folder: Folder,
        selector: Selector | str | None = "uniform",
        seed: int | None = None,
        *,
        verify: bool = True,
    ) -> None:
        manifest = _folder.read_manifest(path := Path(folder))
        chooser, verify = find_selector(selector), true_or_false("verify", verify)
        with _folder.naming_damage(path / _folder.MANIFEST):
            chunks = list(_folder.map_columns(path, manifest, verify))
            self._open(manifest, chunks, _read_index(manifest, chunks), chooser, seed)

    def _open(
        self,
        manifest: Manifest,
        chunks: list[tuple[int, Columns, Columns]],
        index: Columns,
        selector: Selector,
        seed: Any,
    ) -> None:
        layout = manifest.layout
        super().__init__(layout, index, selector, seed)
        self._manifest, self._chunks, self._extras = manifest, chunks, manifest.extra_formats
        self._store.adopt(manifest.begin, manifest.end)
        if not chunks:
            return
        for name in layout.formats:
            if name not in ("links", "marks"):
                arrays = [steps[name] for _, steps, _ in chunks]
                layout.add_field(self._store, name, arrays, manifest.chunk_rows)
        for name in self._extras:
            arrays = [extras[name] for *_, extras in chunks]
            self._store.add_field(arrays, manifest.chunk_rows, False, 0)

    def split(self, test_fraction: float = 0.1, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """A training set and a test set, with no episode in both and at least one in each."""
        fraction = real_number("test_fraction", test_fraction, 0, 1)
        with self._lock:
            starts = self._store.episode_starts()
        if len(starts) < 2 or fraction in (0, 1):
            raise ValueError(f"{len(starts)} episodes cannot be split at {fraction:g}.")
        generator = np.random.default_rng(seed)
        tested = min(max(round(fraction * len(starts)), 1), len(starts) - 1)
        test, train = np.split(generator.permutation(starts), [tested])
        return self._with_only(train, generator), self._with_only(test, generator)

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, Any],
        folder: Folder | None = None,
        *,
        observation_space: Space[Any] | None = None,
        action_space: Space[Any] | None = None,
    ) -> "Dataset":
        """From D4RL's `observations`, `actions`, `rewards`, `terminals` and `timeouts`.

        `next_observations` are used if they are there. Without a `folder`, it is temporary.
        """
        return cls._of(*_flat_arrays.read(arrays, observation_space, action_space), folder)

    @classmethod
    def from_minari(cls, dataset: Any, folder: Folder | None = None) -> "Dataset":
        """From a Minari dataset, or the id of a local one. Without a `folder`, it is temporary."""
        return cls._of(*_minari.read(dataset), folder)

    def to_minari(self, dataset_id: str, **metadata: Any) -> Any:
        """Write a local Minari dataset, and return it. Unfinished episodes count as truncated.

        The keywords are those of `minari.create_dataset_from_buffers`, such as `author`.
        """
        return _minari.write(self, dataset_id, metadata)

    @classmethod
    def _of(cls, layout: Layout, episodes: Iterable[Episode], folder: Folder | None) -> "Dataset":
        if folder is not None:
            write_episodes(Path(folder), layout, episodes)
            return cls(folder, verify=False)
        with tempfile.TemporaryDirectory() as temporary:
            if files.PINS_OPEN_FILES:
                write_episodes(Path(temporary), layout, episodes)
                return cls._read_into_memory(Path(temporary))
            return cls._of(layout, episodes, temporary)  # a mapped file outlives its name

    @classmethod
    def _read_into_memory(cls, folder: Path) -> "Dataset":
        manifest, dataset = _folder.read_manifest(folder), cls.__new__(cls)
        chunks = copy.deepcopy(list(_folder.map_columns(folder, manifest, verify=False)))
        for _, steps, extras in chunks:
            for array in (*steps.values(), *extras.values()):
                array.flags.writeable = False
        index = _read_index(manifest, chunks)
        dataset._open(manifest, chunks, index, find_selector("uniform"), None)
        return dataset

    def _checksum(self) -> int:
        """Of the steps in its files, wherever those are."""
        return zlib.crc32(str([chunk.crc32 for chunk in self._manifest.steps]).encode())

    def _with_only(self, starts: Rows, generator: np.random.Generator) -> "Dataset":
        part = Dataset.__new__(Dataset)
        selector = find_selector(self._selector._describe())
        part._open(self._manifest, self._chunks, self._index, selector, generator.spawn(1)[0])
        begin = self._manifest.begin
        is_left_out = np.ones(self._manifest.end - begin, bool)
        with self._lock:
            is_left_out[self._store.windows(starts, MOST_ROWS, SHORTENS) - begin] = False
        part._store.release(is_left_out.nonzero()[0] + begin)
        return part


def _read_index(manifest: Manifest, chunks: list[tuple[int, Columns, Columns]]) -> Columns:
    places = max(manifest.end - manifest.begin, manifest.layout.num_envs)
    needed = places * (row_bytes(INDEX_FORMATS) + INDEX_BYTES)
    if places > MOST_ROWS or needed > hardware.usable_memory():
        raise MemoryError(f"The index of {places:,} steps needs {needed / 1e9:,.1f} GB of memory.")
    index = {name: np.zeros(places, dtype) for name, (dtype, _) in INDEX_FORMATS.items()}
    for first, steps, _ in chunks:
        for name, array in index.items():
            write_rows(array, first, steps[name])
    return index
