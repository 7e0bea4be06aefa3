"""The vector env over the C++ engine."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.reference_envs import make_stock_envs
from envbatch._backends.native.rows import Family, Tables
from envbatch._families import find_family
from envbatch._support import hardware, pickling
from envbatch._vector.actions import ActionFormat
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import PHASES, PoolVectorEnv, Seed
from envbatch._vector.results import Info, ResultLayout, StepResult
from envbatch._vector.seeds import UNKNOWN_SEED, SeedRecord, as_words, random_seeds, seeds_of
from envbatch._vector.selection import checked_env_ids, reset_mask, to_restore
from envbatch._vector.settings import Settings
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree

_NO_TIME_LIMIT = 2**63 - 1
_PICKLE_VERSION = 1
# Upper estimates, with spaces and results included.
_BYTES_PER_ENV = 300
_BYTES_PER_MAP = 200_000


class NativeVectorEnv(PoolVectorEnv):
    """Envs in C++ on a thread pool, with the contract of `SyncVectorEnv`. `make_vec` makes it."""

    backend = "native"

    def __init__(self, spec: EnvSpec, family: Family, settings: Settings) -> None:
        make_map = family.map_maker(spec.kwargs)
        bytes_each = _BYTES_PER_ENV + (make_map is not None) * _BYTES_PER_MAP
        hardware.require_memory(spec.id, settings.num_envs, bytes_each)
        maps = [{}] if make_map is None else [make_map() for _ in range(settings.num_envs)]
        self._start(spec, family, settings, maps)

    def _start(
        self, spec: EnvSpec, family: Family, settings: Settings, maps: list[dict[str, Any]]
    ) -> None:
        self._env_spec, self._family, self._settings, self._maps = spec, family, settings, maps
        self._build(spec, family, settings, maps)
        self._pool.seed(as_words(self._seeds.seeds))

    def _build(
        self, spec: EnvSpec, family: Family, settings: Settings, maps: list[dict[str, Any]]
    ) -> None:
        self._stock_envs = make_stock_envs(spec, family, maps)
        stock = self._stock_envs[0]
        assert stock.spec is not None

        size = settings.num_envs
        self._adopt_spaces(
            stock.observation_space, stock.action_space, stock.metadata, stock.render_mode
        )
        tables = family.tables([env.unwrapped for env in self._stock_envs])
        pool = self._open_pool(tables, stock.spec.max_episode_steps)
        self._attributes = Attributes(pool, family, self._stock_envs, self._seeds)
        self._actions = ActionFormat(spec.id, stock.action_space, size)
        self._results = ResultLayout(len(pool.observations), [key for key, *_ in pool.infos], size)
        self._buffers = BufferFormat(SpaceTree(stock.observation_space), size)
        self._snapshots = SnapshotFormat(family.kind, tables, pool.fields())

    def _adopt_spaces(
        self, observation: Space[Any], action: Space[Any], metadata: Info, render_mode: str | None
    ) -> None:
        self.metadata = {**metadata, "autoreset_mode": self._settings.autoreset_mode}
        self.render_mode = render_mode
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, self._settings.num_envs)
        self.action_space = batch_space(action, self._settings.num_envs)

    def _open_pool(self, tables: Tables, time_limit: int | None, **more: Any) -> _core.Pool:
        settings = self._settings
        self.num_envs, self._batch_size = settings.num_envs, settings.batch_size
        self.autoreset_mode = settings.autoreset_mode
        self._num_threads = settings.num_threads or hardware.usable_cpus()
        self._seeds = SeedRecord(random_seeds(settings.num_envs))
        self._pool = _core.Pool(
            self._family.kind,
            settings.num_envs,
            tables=tables,
            instruction_set=hardware.instruction_set(),
            exact=settings.exact,
            autoreset=settings.autoreset_mode.value,
            time_limit=min(time_limit or _NO_TIME_LIMIT, _NO_TIME_LIMIT),
            threads=self._num_threads,
            copy=settings.copy,
            **more,
        )
        return self._pool

    @property
    def num_threads(self) -> int:
        """The most threads that step envs at once."""
        return self._num_threads

    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        mask = reset_mask(options, self.num_envs)
        seeds = seeds_of(seed, self.num_envs, mask)
        columns = self._pool.reset(as_words(seeds), self._start_options(options), mask)
        self._seeds.note_reset(seeds)
        if self.render_mode == "human":
            self.render()
        return self._results.of_reset(columns, mask)

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        try:
            if out is None:
                result = self._results.of_step(self._pool.step(self._actions.pack(actions), ()))
            else:
                result = self._step_into(self._actions.pack(actions), out)
        except _core.InvalidAction:
            raise self._actions.refusal(actions) from None
        if self.render_mode == "human":
            self.render()
        return result

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        self._require_no_mask(options)
        if self.render_mode == "human":
            raise ValueError("render_mode='human' draws on reset() and step(), not asynchronously.")
        seeds = seeds_of(seed, self.num_envs)
        self._pool.async_reset(as_words(seeds), self._start_options(options))
        self._seeds.note_reset(seeds)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        ids = checked_env_ids(env_ids, self.num_envs)
        try:
            self._pool.send(self._actions.pack(actions, ids), ids)
        except _core.InvalidAction:
            raise self._actions.refusal(actions, ids) from None

    def recv(self) -> StepResult:
        env_ids, columns = self._pool.recv(self._settings.batch_size)
        result = self._results.of_step(columns)
        result[-1].update(env_id=env_ids, _env_id=np.ones(len(env_ids), bool))
        return result

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        ids = checked_env_ids(env_ids, self.num_envs)
        return self._snapshots.dump(self._pool.read(self._snapshots.field_names, ids))

    def restore(
        self, snapshots: Iterable[bytes], env_ids: Any = None, *, allow_pickle: bool = False
    ) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change.

        Native snapshots hold no pickle, so they open with or without `allow_pickle`.
        """
        snapshots, ids = to_restore(snapshots, env_ids, self.num_envs)
        self._pool.write(self._snapshots.load(snapshots), ids)
        for env in range(self.num_envs) if ids is None else ids.tolist():
            self._seeds.note(env, UNKNOWN_SEED)

    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        return self._attributes.call(envs, name, args, kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        self._attributes.set(name, values)

    def _phase_names(self) -> list[bytes]:
        return [PHASES[phase] for phase in self._pool.read(["phase"], None)["phase"]]

    def close_extras(self, **kwargs: Any) -> None:
        self._pool.close()
        for env in self._stock_envs:
            env.close()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _PICKLE_VERSION,
            "env_spec": self._env_spec,
            "settings": dataclasses.asdict(self._settings),
            "maps": self._maps,
            "snapshots": self.snapshot(),
            "seeds": self._seeds.seeds[:],
            "extras": dict(self._attributes.extras),
            "public": self._public_attributes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        spec, settings = state["env_spec"], Settings(**state["settings"])
        self._start(spec, find_family(spec), settings, state["maps"])
        self.restore(state["snapshots"])
        self._seeds.seeds = state["seeds"]
        self._attributes.extras = state["extras"]
        vars(self).update(state["public"])

    def _step_into(self, actions: Any, out: Buffers) -> StepResult:
        arrays = self._buffers.arrays_of(out)
        # The engine writes packed rows, so a strided buffer gets a copy.
        is_packed = all(array.flags.carray for array in arrays)
        # Its rewards are always float64.
        rewards = arrays[0] if arrays[0].dtype == np.float64 else np.empty(self.num_envs)
        columns = self._pool.step(actions, (rewards, *arrays[1:]) if is_packed else ())
        for array, column in zip(arrays, columns, strict=False):
            if array is not column:
                array[...] = column
        return out[0], out[1], out[2], out[3], self._results.of_step(columns)[-1]

    def _start_options(self, options: Mapping[str, Any] | None) -> list[float]:
        values = self._pool.reset_options
        for name in values.keys() & (options or {}).keys():
            assert options is not None
            try:
                values[name] = float(options[name])
            except (TypeError, ValueError):
                raise ValueError(f"options[{name!r}] is {options[name]!r}, not a number.") from None
        for low, high in self._family.start_ranges(**values):
            if not 0 <= high - low < math.inf:
                raise ValueError(
                    f"The reset options {values} ask for a start from {low} up to {high}, "
                    "which is not a finite range."
                )
        return list(values.values())
