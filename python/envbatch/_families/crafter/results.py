"""The engine's columns as Crafter's infos, two of which are dictionaries of many counts."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.layout import Columns, FixedInfo, ResultLayout
from envbatch._families.crafter.rules import Rules
from envbatch._vector.infos import mask_key
from envbatch._vector.results import Info, StepResult


class CrafterLayout(ResultLayout):
    def __init__(self, keys: Sequence[str], rules: Rules, num_envs: int) -> None:
        super().__init__(1, keys, num_envs)
        # For each dictionary, its names and their masks' in turn.
        self._inner_keys = {
            key: [each for name in names for each in (name, mask_key(name))]
            for key, names in (("inventory", rules.items), ("achievements", rules.achievements))
        }

    def of_step(self, columns: Columns) -> StepResult:
        result = super().of_step(columns)
        self._name_counts(result[-1])
        return result

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        observations, info = super().fixed(columns, arrays)
        for key, inner_keys in self._inner_keys.items():
            counts, _ = info.pop((key,))
            info |= {(key, name): (counts[:, at], True) for at, name in enumerate(inner_keys[::2])}
        return observations, info

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        info: Info = {}
        (rows,) = mask.nonzero()
        for key, key_of_mask, index in self._infos:
            # Few envs end on a step, and the pages of the others' maps are then never touched.
            info[key] = np.zeros(columns[index].shape, columns[index].dtype)
            info[key][rows], info[key_of_mask] = columns[index][rows], mask.copy()
        self._name_counts(info)
        return info

    def _name_counts(self, info: Info) -> None:
        for key, inner_keys in self._inner_keys.items():
            counts: Any = info[key].T.copy()
            masks = np.empty(counts.shape, bool)
            masks[:] = info[mask_key(key)]
            columns = itertools.chain.from_iterable(zip(counts, masks, strict=True))
            info[key] = dict(zip(inner_keys, columns, strict=True))
