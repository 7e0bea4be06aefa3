"""`call`, `get_attr` and `set_attr`, for which shimmy's env is given one env's state at a time."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native import legacy_random
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._backends.native.rows import Attribute
from envbatch._families.dm_control import package, suite
from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.mujoco.state import state_signature, state_sizes
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import UNKNOWN_SEED, SeedRecord

Fields = dict[str, NDArray[Any]]
# Native code does the work of these.
_FIXED = ("_env", "physics", "task", "step", "reset")
_RANDOM_STATE = Attribute(
    "np_random",
    legacy_random.names("legacy_random"),
    legacy_random.from_fields,
    legacy_random.to_fields,
)


class StandIn:
    """Moves an env between the engine's fields and a `control.Environment`."""

    def __init__(self, env: Any, layout: Sequence[str]) -> None:
        self._env, self._layout = env, layout
        self._model, self._data = env.physics.model.ptr, env.physics.data.ptr
        self._sizes = state_sizes(self._model)
        self.fields = [*self._sizes, *layout, "task_steps"]

    def load(self, fields: Fields, row: int) -> None:
        mujoco, model, data = import_mujoco(), self._model, self._data
        for name in self._layout:
            getattr(model, name).flat[:] = fields[name][row]
        mujoco.mj_resetData(model, data)
        state = np.concatenate([fields[name][row] for name in self._sizes])
        mujoco.mj_setState(model, data, state, state_signature())
        mujoco.mj_forward(model, data)
        # Older versions change the solver's first guess.
        mujoco.mj_setState(model, data, state, state_signature())
        self._env._step_count, self._env._reset_next_step = int(fields["task_steps"][row]), False

    def saved(self) -> Fields:
        state = np.empty(sum(self._sizes.values()))
        import_mujoco().mj_getState(self._model, self._data, state, state_signature())
        parts = np.split(state, np.cumsum([*self._sizes.values()])[:-1])
        parts += [getattr(self._model, name).flatten() for name in self._layout]
        fields = {name: part[None] for name, part in zip(self.fields, parts, strict=False)}
        return fields | {"task_steps": np.array([self._env._step_count], np.float64)}


class SuiteAttributes(Attributes):
    def __init__(
        self, pool: _core.Pool, wrapped: ReferenceEnv, stand_in: StandIn, seeds: SeedRecord
    ) -> None:
        super().__init__(pool, suite.ROW, [wrapped], seeds)
        self._native["np_random"], self._stand_in = _RANDOM_STATE, stand_in

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        is_started, [reference] = self._is_started(), self._reference_envs
        if name in ("render", "step") and not is_started.all():
            raise ResetNeeded(f"Call reset() before {name}().")
        if name == "close":
            return (None,) * len(envs)
        results = []
        for env in envs:
            # Unlike Gymnasium's, shimmy's env keeps its last seed when it is given a generator.
            reference.unwrapped._np_random_seed = UNKNOWN_SEED
            with self._standing_in(reference, env), self._posed(env, is_started[env]):
                if name == "render" and reference.unwrapped.render_mode:
                    package.require_renderer()
                value = reference.get_wrapper_attr(name)
                results.append(copy.deepcopy(value(*args, **kwargs) if callable(value) else value))
        return tuple(results)

    def set(self, name: str, values: Any) -> None:
        if name in _FIXED or "." in name:
            raise ValueError(
                f"{name} is fixed in a native batch. To edit each env's own, make them with "
                "envbatch.SyncVectorEnv, or pass backend='process'."
            )
        super().set(name, values)

    @contextlib.contextmanager
    def _posed(self, env: int, is_started: bool) -> Iterator[None]:
        if not is_started:
            yield
            return
        ids = np.array([env], np.uint32)
        before = self._pool.read(self._stand_in.fields, ids)
        with package.quietly():
            self._stand_in.load(before, 0)
            yield
        after = self._stand_in.saved()
        if not all(np.array_equal(before[name], after[name]) for name in before):
            self._pool.write(after, ids)
