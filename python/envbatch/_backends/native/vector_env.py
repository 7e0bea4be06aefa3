"""The vector env over the C++ engine."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.lone_pool import NO_TIME_LIMIT
from envbatch._backends.native.reference_envs import make_reference_envs
from envbatch._backends.native.rows import ROWS
from envbatch._support import hardware, pickling
from envbatch._support.specs import entry_point_of
from envbatch._vector.actions import ActionFormat
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import PHASES, PoolVectorEnv
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import UNKNOWN_SEED, SeedRecord, Seeds, as_words, random_seeds
from envbatch._vector.selection import EnvIds
from envbatch._vector.settings import Settings
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree

_PICKLE_VERSION = 1
_BYTES_PER_ENV = 300

# Arguments on top of the spec's, for each group of envs that differ: maps, or games.
Variants = list[dict[str, Any]]


class NativeVectorEnv(PoolVectorEnv):
    """Envs in C++ on a thread pool, with the contract of `SyncVectorEnv`.

    `make_vec` makes it, and its arguments are described there.

    Example:
        >>> import envbatch
        >>> envs = envbatch.make_vec("CartPole-v1", 8, num_threads=2)
        >>> envs.backend, envs.num_threads
        ('native', 2)
    """

    backend = "native"

    def __init__(self, spec: EnvSpec, settings: Settings, variants: Variants) -> None:
        self._env_spec, self._settings, self._variants = spec, settings, variants
        self.num_envs, self._batch_size = settings.num_envs, settings.batch_size
        self.autoreset_mode = settings.autoreset_mode
        self._num_threads = settings.num_threads or hardware.usable_cpus()
        self._build(self._blueprint())

    def _blueprint(self) -> Blueprint:
        """That of an env which a row describes. A family that needs more has a subclass."""
        spec = self._env_spec
        row = ROWS[entry_point_of(spec)]
        references = make_reference_envs(spec, row, self._variants)
        first = references[0]
        assert first.spec is not None
        tables = row.tables([env.unwrapped for env in references])
        return Blueprint(
            name=spec.id,
            row=row,
            bytes_an_env=_BYTES_PER_ENV,
            time_limit=first.spec.max_episode_steps,
            metadata=first.metadata,
            render_mode=first.render_mode,
            reference_envs=references,
            tables=tables,
            spaces=lambda _: (first.observation_space, first.action_space),
            attributes=lambda pool, seeds: Attributes(pool, row, references, seeds),
            snapshot_kind=row.kind,
            snapshot_tables=tables,
        )

    def _build(self, plan: Blueprint) -> None:
        settings, size = self._settings, self.num_envs
        hardware.require_memory(plan.name, size, plan.bytes_an_env)
        self._row, self._traits, self._reference_envs = plan.row, plan.traits, plan.reference_envs
        self._pool = pool = _core.Pool(
            plan.row.kind,
            size,
            tables=plan.tables,
            blobs=plan.blobs,
            loans=plan.loans,
            lender=plan.lender,
            instruction_set=hardware.instruction_set(),
            exact=settings.exact,
            autoreset=settings.autoreset_mode.value,
            time_limit=min(plan.time_limit or NO_TIME_LIMIT, NO_TIME_LIMIT),
            threads=self._num_threads,
            copy=settings.copy,
        )
        self.metadata = {**plan.metadata, "autoreset_mode": settings.autoreset_mode}
        self.render_mode = plan.render_mode
        observation, action = plan.spaces(pool)
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = plan.batch_observation_space(observation, size)
        self.action_space = batch_space(action, size)

        self._seeds = SeedRecord(random_seeds(size))
        self._attributes = plan.attributes(pool, self._seeds)
        self._actions = ActionFormat(plan.name, action, size)
        self._results = plan.layout(pool, observation, size)
        self._buffers = BufferFormat(SpaceTree(observation), size, plan.traits.reward_type)
        self._snapshots = SnapshotFormat(
            plan.snapshot_kind, plan.snapshot_tables, pool.fields(), plan.other_tables
        )
        pool.seed(as_words(self._seeds.seeds))

    @property
    def num_threads(self) -> int:
        """The most threads that step envs at once."""
        return self._num_threads

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        try:
            if out is None:
                result = self._results.of_step(self._pool.step(self._actions.pack(actions), ()))
            else:
                result = self._buffers.step_into(out, self._step_in_place, actions)
        except _core.InvalidAction:
            raise self._actions.refusal(actions) from None
        if self.render_mode == "human":
            self.render()
        return result

    def _step_in_place(self, actions: Any, arrays: list[NDArray[Any]]) -> StepResult:
        # The engine writes packed rows and float64 rewards. Other buffers get a copy.
        targets = self._results.in_engine_order(arrays)
        if targets[0].dtype != np.float64:
            targets = [np.empty(self.num_envs), *targets[1:]]
        is_packed = all(array.flags.carray for array in targets)
        columns = self._pool.step(self._actions.pack(actions), tuple(targets) if is_packed else ())
        return self._results.of_step(columns)

    def _reset(
        self, seeds: Seeds | None, options: Info | None, mask: NDArray[np.bool_] | None
    ) -> tuple[Any, Info]:
        columns = self._pool.reset(as_words(seeds), self._start_options(options), mask)
        self._seeds.note_reset(seeds)
        if self.render_mode == "human":
            self.render()
        return self._results.of_reset(columns, mask)

    def _async_reset(self, seeds: Seeds | None, options: Info | None) -> None:
        if self.render_mode == "human":
            raise ValueError("render_mode='human' draws on reset() and step(), not asynchronously.")
        self._pool.async_reset(as_words(seeds), self._start_options(options))
        self._seeds.note_reset(seeds)

    def _send(self, actions: Any, env_ids: EnvIds) -> None:
        try:
            self._pool.send(self._actions.pack(actions, env_ids), env_ids)
        except _core.InvalidAction:
            raise self._actions.refusal(actions, env_ids) from None

    def _recv(self) -> tuple[NDArray[np.int32], StepResult]:
        env_ids, columns = self._pool.recv(self._batch_size)
        return env_ids, self._results.of_step(columns)

    def _snapshot(self, env_ids: EnvIds) -> list[bytes]:
        return self._snapshots.dump(self._pool.read(self._snapshots.field_names, env_ids))

    def _restore(self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool) -> None:
        self._pool.write(self._snapshots.load(snapshots), env_ids)
        for env in range(self.num_envs) if env_ids is None else env_ids.tolist():
            self._seeds.note(env, UNKNOWN_SEED)

    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        return self._attributes.call(envs, name, args, kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        self._attributes.set(name, values)

    def _move_count(self) -> int:
        return self._pool.moves

    def _needs_only_the_engine(self) -> bool:
        """Whether a step's results follow from the engine's columns, with nothing left to draw."""
        return self.render_mode != "human"

    def _phase_names(self) -> list[bytes]:
        return [PHASES[phase] for phase in self._pool.read(["phase"], None)["phase"]]

    def close_extras(self, **kwargs: Any) -> None:
        self._pool.close()
        for env in self._reference_envs:
            env.close()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _PICKLE_VERSION,
            "env_spec": self._env_spec,
            "settings": dataclasses.asdict(self._settings),
            "maps": self._variants,
            "snapshots": self.snapshot(),
            "seeds": self._seeds.seeds[:],
            "extras": dict(self._attributes.extras),
            "public": self._attributes_to_pickle(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        type(self).__init__(self, state["env_spec"], Settings(**state["settings"]), state["maps"])
        self.restore(state["snapshots"])
        self._seeds.seeds = state["seeds"]
        self._attributes.extras = state["extras"]
        vars(self).update(state["public"])

    def _start_options(self, options: Info | None) -> list[float]:
        values = self._pool.reset_options
        for name in values.keys() & (options or {}).keys():
            assert options is not None
            try:
                values[name] = float(options[name])
            except (TypeError, ValueError):
                raise ValueError(f"options[{name!r}] is {options[name]!r}, not a number.") from None
        for low, high in self._row.start_ranges(**values):
            if not 0 <= high - low < math.inf:
                raise ValueError(
                    f"The reset options {values} ask for a start from {low} up to {high}, "
                    "which is not a finite range."
                )
        return list(values.values())
