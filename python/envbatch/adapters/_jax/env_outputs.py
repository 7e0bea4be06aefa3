"""Any other envs write their observations' leaves, and then each info's values and mask."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.native.layout import FixedInfo
from envbatch._support.inputs import as_array
from envbatch._vector.contract import Envs
from envbatch._vector.infos import Info
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.adapters._info_paths import Path, columns_of, fits, name_of
from envbatch.adapters._jax.info_forms import Blanks
from envbatch.adapters._jax.outputs import Arrays, Observations, Outputs, write
from envbatch.wrappers._finals import read_finals

_FINAL_KEYS = ("final_obs", "_final_obs", "final_info", "_final_info")


def has_own_step(envs: Envs) -> bool:
    """Whether no script has put a method of its own in its place."""
    return "step" not in vars(envs) and type(envs).step.__module__.startswith("envbatch.")


class EnvOutputs(Outputs):
    def __init__(self, envs: Envs, blanks: Blanks, wants_all: bool) -> None:
        """With `wants_all`, a key that has no blank gets a warning."""
        super().__init__(envs)
        self._envs, self._observations = envs, Observations(envs)
        self._blanks, self._wants_all = blanks, wants_all
        self._warned: set[Path] = set()
        self._first_info = len(self._observations.columns)
        self.columns = list(self._observations.columns)
        for blank in blanks.values():
            self.columns += [(blank.dtype, blank.shape), (bool, ())]

    def native_steps(self) -> _core.NativeSteps | None:
        envs, space = self._envs, self._envs.single_observation_space
        if not (isinstance(envs, LocalVectorEnv) and has_own_step(envs)):
            return None
        leaves = SpaceTree(space).leaves
        keys = list(space) if isinstance(space, spaces.Dict) else [None] * len(leaves)
        if len(keys) != len(leaves):
            return None
        pairs = zip(keys, leaves, strict=True)
        parts = [(key, np.empty(0, leaf.dtype)) for key, leaf in pairs if holds_arrays(leaf)]
        return envs._group.native_steps(parts, list(self._blanks))

    def step(self, actions: Any, results: Arrays) -> None:
        result = self._envs.step(actions)
        for values, buffer in zip(result[1:4], results, strict=False):
            write(values, buffer)
        outputs, finals = results[3 : 3 + len(self.columns)], results[3 + len(self.columns) :]
        self._observations.write(result[0], outputs)
        info = result[4]
        if self._has_finals:
            rows, observations = read_finals(self._envs.single_observation_space, result)
            if observations is not None:
                self._observations.write(observations, finals, rows)
            self._write_info(info.get("final_info", {}), finals)
            info = {key: each for key, each in info.items() if key not in _FINAL_KEYS}
        self._write_info(info, outputs)

    def _write_info(self, info: Info, outputs: Arrays) -> None:
        found = dict(columns_of(info))
        for path in found.keys() - self._blanks.keys() if self._wants_all else ():
            if found[path][0].dtype.kind in "biuf":
                self._warn(path, "was not in the spare env's infos")
        for index, (path, blank) in enumerate(self._blanks.items()):
            values, mask = outputs[self._first_info + 2 * index :][:2]
            mask[:] = False
            if path in found:
                self._write_column(
                    path, *found[path], values.reshape(len(mask), *blank.shape), mask
                )

    def _write_column(
        self, path: Path, column: NDArray[Any], rows: Any, values: NDArray[Any], mask: NDArray[Any]
    ) -> None:
        blank = self._blanks[path]
        if column.shape == values.shape and np.can_cast(column.dtype, blank.dtype):
            write(column[rows], values, rows)
            mask[rows] = True
            return
        for row in np.arange(len(mask))[rows].tolist():
            if column[row] is None:
                if blank.dtype.kind == "f":
                    values[row], mask[row] = np.nan, True
            elif fits(column[row], blank):
                write(as_array(column[row]), values, row)
                mask[row] = True
            else:
                self._warn(path, f"is {column[row]!r:.40}, and no {blank.dtype} of {blank.shape}")

    def _warn(self, path: Path, problem: str) -> None:
        if path not in self._warned:
            self._warned.add(path)
            warnings.warn(
                f"{name_of(path)} {problem}. A compiled program's results are fixed, so it is "
                "left out. Give to_jax an example_info that has it.",
                stacklevel=1,
            )

    def _read(self, outcomes: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, FixedInfo]:
        infos = outputs[self._first_info :]
        pairs = zip(infos[::2], infos[1::2], strict=True)
        return self._observations.nest(outputs), dict(zip(self._blanks, pairs, strict=True))
