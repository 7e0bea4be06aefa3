"""`call`, `get_attr` and `set_attr` for a batch. The reference env stands in for each in turn."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.attributes import OF_THE_ENGINE, Attributes
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._families.minigrid import from_fields, to_fields
from envbatch._families.minigrid.from_fields import Values
from envbatch._families.minigrid.levels import FIXED, OF_THE_AGENT, ROW
from envbatch._families.minigrid.missions import Missions
from envbatch._families.minigrid.to_fields import Fields
from envbatch._families.minigrid.trial import Findings
from envbatch._support.inputs import without_tensors
from envbatch._vector.contract import PHASES
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.selection import EnvIds, for_each_env

_UNSTARTED = PHASES.index(b"unstarted")
# A batch has one value of each of these.
_SHARED = (*FIXED, "_max_episode_steps", "action_space", "observation_space")


class CannotHold(ValueError):
    """Says why only Python's own envs can have some state. No env has been changed."""


class GridAttributes(Attributes):
    def __init__(
        self,
        pool: _core.Pool,
        reference: ReferenceEnv,
        seeds: SeedRecord,
        findings: Findings,
        missions: Missions,
    ) -> None:
        super().__init__(pool, ROW, [reference], seeds)
        self._findings, self._level, self._missions = findings, findings.level, missions
        self._plain, self._values = type(reference.unwrapped), vars(reference.unwrapped)
        self._unstarted = dict(self._values)
        self._of_episodes = (*OF_THE_AGENT, *self._level.of_the_layout)
        self._notes = (*self._level.notes, *self._level.plans)
        # By env: the values of those, for a layout that cannot be drawn again.
        self.kept_notes: dict[int, Values] = {}
        # During a call: the fields of the envs that it has come to, as they were.
        self._before_call: dict[int, Fields] | None = None
        self.write([to_fields.of_constants(self._level, self._values)], None)

    def holds(self, name: str) -> bool:
        """Whether the engine has each env's value of this attribute."""
        return name in self._of_episodes or name in self._level.constants

    def call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        if name == "unwrapped":
            return tuple(self.copy_of(env).unwrapped for env in envs)
        is_property = isinstance(getattr(self._plain, name, None), property)
        if name in OF_THE_ENGINE or not (self.holds(name) or is_property):
            return super().call(envs, name, args, kwargs)
        is_plain = name in OF_THE_AGENT or name in self._level.constants
        values = []
        for env, fields in zip(envs, self.fields_of(envs), strict=True):
            self._become(env, fields, with_layout=not is_plain)
            values.append(self._reference_envs[0].get_wrapper_attr(name))
        return tuple(values)

    def set(self, name: str, values: Any) -> None:
        for_each_env(values, self._num_envs)  # which checks their number
        if name in _SHARED or name in self._notes or self._is_method(name):
            raise CannotHold(f"its {name} has been set")
        if not self.holds(name):
            return super().set(name, values)
        each, envs = for_each_env(without_tensors(values), self._num_envs), range(self._num_envs)
        changed, notes = [], {}
        for env, fields in zip(envs, self.fields_of(envs), strict=True):
            histories = self._become(env, fields, with_layout=name not in OF_THE_AGENT)
            grid = self._values["grid"]
            self._values[name] = copy.deepcopy(without_tensors(each[env % len(each)]))
            changed.append(self._changed(env, fields, grid, histories))
            if histories is not None:
                notes[env] = self.notes_in(self._values)
        # A place or a direction that the engine refuses would make MiniGrid fail too.
        (self.write if name in OF_THE_AGENT else self.write_or_give_up)(changed, None)
        self.kept_notes.update((env, notes[env]) for env in notes if not changed[env]["has_start"])

    def fields_for(self, values: Values, histories: Mapping[int, int] | None) -> Fields:
        """Without histories, the layout is left out."""
        fields = to_fields.of_constants(self._level, values)
        for name, value in values.items():
            if self._is_method(name) or (name in FIXED and value != self._unstarted.get(name)):
                raise ValueError(f"its {name} has been set")
        fields |= self._missions.fields_for(values["mission"])
        if to_fields.has_begun(values):
            fields |= to_fields.of_agent(values)
            if histories is not None:
                fields |= to_fields.of_layout(self._level, values, histories)
        return fields

    def generator_fields(self, generator: Any) -> Fields:
        attribute = self._native["np_random"]
        try:
            return dict(zip(attribute.fields, attribute.to_fields(generator), strict=True))
        except TypeError:
            raise ValueError("its np_random is not one from numpy.random.default_rng") from None

    def notes_in(self, values: Values) -> Values:
        return {name: values[name] for name in self._notes if name in values}

    def write(self, rows: Sequence[Fields], env_ids: EnvIds) -> None:
        columns = {name: self._column(name, [row[name] for row in rows]) for name in rows[0]}
        self._pool.write(columns, env_ids)

    def write_or_give_up(self, rows: Sequence[Fields], env_ids: EnvIds) -> None:
        try:
            self.write(rows, env_ids)
        except ValueError as error:
            raise CannotHold(str(error).partition(". ")[0]) from None

    def _is_method(self, name: str) -> bool:
        return callable(getattr(self._plain, name, None))

    def fields_of(self, envs: Sequence[int]) -> Iterator[Fields]:
        columns = self._pool.read([*self._dtypes], np.array(envs, np.uint32))
        for row in range(len(envs)):
            yield {name: column[row].tolist() for name, column in columns.items()}

    def copy_of(self, env: int) -> ReferenceEnv:
        """A Python env in the same state."""
        with self._standing_in(reference := self._reference_envs[0], env):
            copied = copy.deepcopy(reference)
        copied.unwrapped._np_random_seed = self._seeds.seeds[env]
        return copied

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        values, seeds, self._before_call = dict(self._values), self._seeds.seeds[:], {}
        try:
            return super()._call_other(envs, name, args, kwargs)
        except CannotHold:
            self._values.clear()
            self._values.update(values)
            self._seeds.seeds = seeds
            self.write([*self._before_call.values()], np.array([*self._before_call], np.uint32))
            raise
        finally:
            self._before_call = None

    def _become(self, env: int, fields: Fields, with_layout: bool) -> dict[int, int] | None:
        """Gives the histories of the objects, if it has made them."""
        level, values = self._level, self._values
        for name in (*self._of_episodes, *level.constants):
            values.pop(name, None)
            if name in self._unstarted:
                values[name] = self._unstarted[name]
        from_fields.set_constants(level, values, fields)
        values["mission"] = self._missions.text_in(fields["mission"], fields["own_mission"])
        if fields["phase"] == _UNSTARTED:
            values["grid"] = copy.deepcopy(values["grid"])
            return {}
        values["agent_pos"] = np.int64(fields["x"]), np.int64(fields["y"])
        values["agent_dir"] = self._findings.direction_type(fields["direction"])
        values["step_count"] = fields["step_count"]
        if not with_layout:
            return None
        if not fields["has_start"]:
            values.update(copy.deepcopy(self.kept_notes.get(env, {})))
            return from_fields.set_layout(level, values, fields, ())
        values.update(from_fields.first_layout(level, self._plain, values, fields))
        return from_fields.set_layout(level, values, fields, values["grid"].grid)

    def _changed(
        self, env: int, fields: Fields, grid: Any, histories: Mapping[int, int] | None
    ) -> Fields:
        """Those fields, as the reference env's attributes have them now."""
        try:
            changed = fields | self.fields_for(self._values, histories)
        except ValueError as error:
            raise CannotHold(f"in env {env} {error}") from None
        if self._values["grid"] is not grid or changed["settings"] != fields["settings"]:
            changed["has_start"] = 0
        return changed

    @contextlib.contextmanager
    def _standing_in(self, reference: ReferenceEnv, env: int) -> Iterator[None]:
        [fields] = self.fields_of([env])
        if self._before_call is not None:
            self._before_call.setdefault(env, fields)
        histories = self._become(env, fields, with_layout=True)
        grid = self._values["grid"]
        with super()._standing_in(reference, env):
            yield
            if (changed := self._changed(env, fields, grid, histories)) != fields:
                self.write_or_give_up([changed], np.array([env], np.uint32))
            if not changed["has_start"]:
                self.kept_notes[env] = self.notes_in(self._values)
