"""Infos as entries of TorchRL's tensordicts, whose keys, shapes and types cannot change."""

import contextlib
import copy
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from tensordict import NonTensorData, NonTensorStack
from torchrl import data as specs

from envbatch._support.inputs import as_array
from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.contract import Envs, PoolVectorEnv
from envbatch.adapters._info_paths import Path, columns_of, fits, leaves_of, name_of, zeros_like
from envbatch.wrappers import RecordEpisodeStatistics
from envbatch.wrappers._info_rows import InfoRows, with_info_rows
from envbatch.wrappers._layers import layers_of

_TRIAL_ROWS = 16
_TORCHRLS_KEYS = ("action", "collector", "done", "next", "reward", "terminated", "truncated")


class InfoEntries:
    def __init__(
        self, examples: list[Mapping[Any, Any]], taken: Collection[str], size: int
    ) -> None:
        """`examples` are single envs' infos, and `taken` are the keys of the observations."""
        self._size, self._taken = size, {*taken, *_TORCHRLS_KEYS}
        # The value for an env that has none: zeros, or None for what is no array of numbers.
        self._blanks: dict[Path, Any] = {}
        for example in examples:
            for path, value in leaves_of(example):
                blank = _blank_like(value)
                if blank is not None and (known := self._blanks.get(path, blank)) is not None:
                    self._blanks[path] = known.astype(np.result_type(known, blank))
                else:
                    self._blanks[path] = None
        self._groups = {path[:end] for path in self._blanks for end in range(1, len(path))}
        self._blanks = {k: v for k, v in self._blanks.items() if k not in self._groups}
        self._warned: set[Path] = set()

    def specs(self) -> Iterator[tuple[tuple[str, ...], Any]]:
        for path, blank in self._blanks.items():
            if blank is None:
                yield self._key(path), specs.NonTensor((self._size,))
                continue
            shape, dtype = (self._size, *blank.shape), torch.from_numpy(blank).dtype
            if dtype is torch.bool:
                yield self._key(path), specs.Categorical(2, shape, dtype=dtype)
            else:
                yield self._key(path), specs.Unbounded(shape, dtype=dtype)

    def values(self, info: InfoRows, is_of_step: bool) -> Iterator[tuple[tuple[str, ...], Any]]:
        if not self._blanks and not info.columns and not info.own:
            return
        found = dict(columns_of(info.columns))
        own: dict[Path, dict[int, Any]] = {}
        for row, single in enumerate(info.own or ()):
            for path, value in leaves_of(single):
                own.setdefault(path, {})[row] = value
        for path in (found.keys() | own.keys()) - self._blanks.keys() if is_of_step else ():
            self._warn(path, "was not in the first infos")
        for path, blank in self._blanks.items():
            column, rows = found.get(path, (None, None))
            yield self._key(path), self._entry(path, blank, column, rows, own.get(path, {}))

    def _entry(self, path: Path, blank: Any, column: Any, rows: Any, own: dict[int, Any]) -> Any:
        if blank is not None:
            entry = np.zeros((self._size, *blank.shape), blank.dtype)
            if column is not None and (column.dtype, column.shape) == (entry.dtype, entry.shape):
                entry[rows], column = column[rows], None
        if column is not None:
            own = {row: column[row] for row in np.arange(self._size)[rows].tolist()} | own
        if blank is None:
            return NonTensorStack(*(NonTensorData(own.get(row)) for row in range(self._size)))
        for row, value in own.items():
            if fits(value, blank):
                entry[row] = as_array(value)
            else:
                self._warn(path, f"is {value!r:.40}, and no {blank.dtype} of shape {blank.shape}")
        return entry

    def _key(self, path: Path) -> tuple[str, ...]:
        first, *rest = map(str, path)
        is_free = first not in self._taken and first[:1] not in ("", "_")
        return first if is_free else f"info_{first}", *rest

    def _warn(self, path: Path, problem: str) -> None:
        if path not in self._warned:
            self._warned.add(path)
            warnings.warn(
                f"{name_of(path)} {problem}. TorchRL's specs are "
                "fixed, so it is left out. Give to_torchrl an example_info that has it, with None "
                "for a value whose form changes.",
                stacklevel=2,
            )


def first_infos(envs: Envs) -> list[Mapping[Any, Any]]:
    """Those of a trial reset and step, which the wrappers do not see or count."""
    pool: Any = envs.unwrapped
    is_native = isinstance(pool, PoolVectorEnv) and not pool._traits.has_pickles
    is_under_way = is_native and set(pool._phase_names()) != {b"unstarted"}
    before = pool.snapshot() if is_under_way else None
    examples: list[Mapping[Any, Any]] = []
    # An env may refuse a random action. The keys that this hides are named when they appear.
    with contextlib.suppress(Exception):
        for info in _trial(pool):
            examples += info.take(np.arange(min(info.size, _TRIAL_ROWS))).as_list()
    if before is not None:
        pool.restore(before)
    recorders = (each for each in layers_of(envs) if isinstance(each, RecordEpisodeStatistics))
    return [*examples, *({each._key: {"r": 0.0, "l": 0, "t": 0.0}} for each in recorders)]


def _trial(pool: Any) -> Iterator[InfoRows]:
    yield with_info_rows(pool.reset)[1]
    actions = copy.deepcopy(pool.action_space)  # whose generator is the user's
    actions.seed(0)
    info = with_info_rows(pool.step, actions.sample())[1]
    if autoreset_mode_of(pool) is AutoresetMode.SAME_STEP:
        yield info.inside("final_info")
        info = info.without("final_obs", "final_info")
    yield info


def _blank_like(value: Any) -> Any:
    if (blank := zeros_like(value)) is None:
        return None
    # Few of torch's operations take unsigned integers of more than a byte.
    return blank.astype(np.int64) if blank.dtype.kind == "u" and blank.itemsize > 1 else blank
