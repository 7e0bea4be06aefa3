"""A native batch writes the engine's own columns, and the compiled program arranges them."""

from collections.abc import Collection, Sequence
from typing import Any

import jax.numpy as jnp

from envbatch import _core
from envbatch._backends.native.layout import FIRST_OBSERVATION, FixedInfo
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch.adapters._info_paths import Path
from envbatch.adapters._jax.outputs import Arrays, Outputs, write


class PoolOutputs(Outputs):
    def __init__(self, envs: NativeVectorEnv, wanted: Collection[Path] | None) -> None:
        """`wanted` are the infos to pass on, if not all."""
        super().__init__(envs)
        self._envs, self._wanted = envs, wanted
        outputs = envs._pool.columns()[FIRST_OBSERVATION:]
        outputs = outputs[: len(outputs) // (1 + self._has_finals)]
        self._is_text = [dtype.kind == "S" for _, dtype, _ in outputs]
        self.columns = [(dtype, shape) for _, dtype, shape in outputs if dtype.kind != "S"]

    def native_steps(self) -> _core.NativeSteps:
        return self._envs._pool.native_steps()

    def step(self, actions: Any, results: Arrays) -> None:
        envs = self._envs
        if not envs._needs_only_the_engine():
            raise RuntimeError("These envs have left the native batch. Give them to to_jax again.")
        columns = envs._pool.step(envs._actions.pack(actions), ())
        numbers = (column for column in columns if column.dtype.kind != "S")
        for column, buffer in zip(numbers, results, strict=True):
            write(column.reshape(-1), buffer)

    def _read(self, outcomes: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, FixedInfo]:
        each = iter(outputs)
        columns = (*outcomes, *(None if is_text else next(each) for is_text in self._is_text))
        observations, info = self._envs._results.fixed(columns, jnp)
        if self._wanted is not None:
            info = {path: entry for path, entry in info.items() if path in self._wanted}
        return observations, info
