"""`call`, `get_attr` and `set_attr` for Box2D's envs.

Numbers live in the engine. For anything else, an env gets a twin: a Gymnasium env that is given
its whole state. Whatever a method changes in the twin is copied back.
"""

import contextlib
import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._families.box2d import saving
from envbatch._families.box2d.saving import ORIGIN, Origin
from envbatch._families.box2d.task import Fields, Task, write_attributes
from envbatch._vector.contract import PHASES
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import SeedRecord

_ORIGIN_FIELDS = ("origin_state", "origin_increment", "origin_has_spare", "origin_spare")
# Workers give these effect, and the engine has no field for them.
_OF_THE_WRAPPERS = ("_max_episode_steps", "action_space", "observation_space", "np_random_seed")
_ON_THE_ENV = ("_np_random", "_np_random_seed", "env")


class Box2DAttributes(Attributes):
    def __init__(
        self,
        pool: _core.Pool,
        task: Task,
        reference: ReferenceEnv,
        make_twin: Callable[[], ReferenceEnv],
        seeds: SeedRecord,
    ) -> None:
        super().__init__(pool, task.row, [reference], seeds)
        self._task, self._make_twin = task, make_twin
        self._twins: dict[int, ReferenceEnv] = {}
        weakref.finalize(self, _retire_all, self._twins)
        pool.write(task.unstarted_fields(reference.unwrapped, self._num_envs), None)

    def can_set(self, name: str, values: Sequence[Any]) -> bool:
        """Whether a native batch can give these values the effect that they have in Gymnasium."""
        if name == "np_random":
            return all(
                type(each.bit_generator) is np.random.PCG64
                for each in values
                if isinstance(each, np.random.Generator)
            )
        reference = self._reference_envs[0]
        is_method = callable(getattr(type(reference.unwrapped), name, None))
        return not is_method and name not in (
            *self._task.scene,
            *self._task.built_in,
            *_OF_THE_WRAPPERS,
            *_ON_THE_ENV,
        )

    def twin_of(self, env: int) -> ReferenceEnv:
        """It has the env's present state."""
        read = self._pool.read(list(self._dtypes), np.array([env], np.uint32))
        fields = {name: rows[0] for name, rows in read.items()}
        has_world = len(fields["world_integers"]) > 0
        generator = self._native["np_random"]
        origin = None
        if has_world:
            first = generator.from_fields(*(fields[name].tolist() for name in _ORIGIN_FIELDS))
            origin = Origin.of(first, bool(fields["origin_variant"]))

        twin = self._twins.get(env)
        # A caller may hold the bodies of an earlier episode, so those are never destroyed.
        if twin is None or vars(twin.unwrapped).get(ORIGIN) != origin:
            if twin is not None:
                _retire(twin)
            twin = self._twins[env] = self._make_twin()
            if origin is not None:
                saving.build_scene(self._task, twin.unwrapped, origin)
                _tie_bodies_to_world(vars(twin.unwrapped))
        values = vars(twin.unwrapped)
        write_attributes(values, fields, self._task.settings)
        if has_world:
            saving.install(self._task, twin.unwrapped, fields)
        values["_np_random"] = generator.from_fields(
            *(fields[name].tolist() for name in generator.fields)
        )
        values["_np_random_seed"] = self._seeds.seeds[env]
        if has_world and twin.has_wrapper_attr("_elapsed_steps"):
            twin.set_wrapper_attr("_elapsed_steps", int(fields["elapsed_steps"]))
        for name, each in self.extras.items():
            twin.set_wrapper_attr(name, each[env])
        return twin

    def hand_over_twins(self) -> list[ReferenceEnv]:
        """One for each env, which then belong to the caller."""
        self.close()
        twins = [self.twin_of(env) for env in range(self._num_envs)]
        self._twins.clear()
        return twins

    def close(self) -> None:
        _retire_all(self._twins)

    def _read_native(self, envs: Sequence[int], name: str) -> tuple[Any, ...]:
        # Before its first reset, an env has some of its state as the constructor left it.
        initial = vars(self._reference_envs[0].unwrapped).get(name)
        return tuple(initial if each is None else each for each in super()._read_native(envs, name))

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        is_started = self._is_started()
        if name in ("render", "step") and not is_started[list(envs)].all():
            raise ResetNeeded(f"Call reset() before {name}().")
        if name in self.extras:
            found = [self.extras[name][env] for env in envs]
            return tuple(each(*args, **kwargs) if callable(each) else each for each in found)
        with contextlib.suppress(AttributeError):
            value = self._reference_envs[0].get_wrapper_attr(name)
            is_of_an_env = name in (*self._task.scene, *_ON_THE_ENV, "unwrapped", "surf")
            if not is_of_an_env and not callable(value):
                return (value,) * len(envs)
        return tuple(self._call_twin(env, name, args, kwargs) for env in envs)

    def _call_twin(
        self, env: int, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        twin = self.twin_of(env)
        value = twin.get_wrapper_attr(name)
        if not callable(value):
            return value
        inner: Any = twin.unwrapped
        vars(inner)["reset"] = functools.partial(self._reset_twin, inner)
        try:
            result = twin.get_wrapper_attr(name)(*args, **kwargs)
        finally:
            del vars(inner)["reset"]
        self._copy_back(env, twin)
        return result

    def _reset_twin(self, env: Any, *, seed: Any = None, options: Any = None) -> Any:
        origin = saving.origin_of_reset(self._task, env, seed, options)
        result = type(env).reset(env, seed=seed, options=options)
        vars(env)[ORIGIN] = origin
        _tie_bodies_to_world(vars(env))
        return result

    def _copy_back(self, env: int, twin: ReferenceEnv) -> None:
        values, env_ids = vars(twin.unwrapped), np.array([env], np.uint32)
        if not self._task.has_started(values):
            return
        generator, origin = self._native["np_random"], values[ORIGIN]
        fields: Fields = saving.capture(self._task, values)
        fields.update(zip(generator.fields, generator.to_fields(values["_np_random"]), strict=True))
        fields.update(zip(_ORIGIN_FIELDS, generator.to_fields(origin.generator()), strict=True))
        fields["origin_variant"] = origin.variant
        if twin.has_wrapper_attr("_elapsed_steps"):
            fields["elapsed_steps"] = twin.get_wrapper_attr("_elapsed_steps") or 0
        if not self._is_started(env_ids)[0]:
            fields["phase"] = PHASES.index(b"running")
        self._pool.write({name: self._column(name, [fields[name]]) for name in fields}, env_ids)
        if values["_np_random_seed"] != self._seeds.seeds[env]:
            self._seeds.note(env, values["_np_random_seed"])


def _tie_bodies_to_world(values: dict[str, Any]) -> None:
    """A body's Python object would not keep the world alive that its memory belongs to."""
    for name in ("lander", "moon", "hull", "legs", "joints", "terrain"):
        found = values.get(name)
        for each in found if isinstance(found, list) else filter(None, [found]):
            each._envbatch_world = values["world"]
    if values.get("car") is not None:
        values["car"].hull._envbatch_world = values["world"]


def _retire(twin: ReferenceEnv) -> None:
    """CarRacing's wheels and tiles are their own `userData`, and so would never be freed."""
    values = vars(twin.unwrapped)
    if values.get("car") is not None:
        for body in (*values["car"].wheels, *values["road"]):
            body.userData, body._envbatch_world = None, values["world"]


def _retire_all(twins: dict[int, ReferenceEnv]) -> None:
    while twins:
        _retire(twins.popitem()[1])
