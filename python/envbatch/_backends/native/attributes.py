"""`call`, `get_attr` and `set_attr` for native envs.

Attributes that the dynamics use live in the engine. To call a method for an env, a reference env is
given that env's attributes, and whatever the method changes is copied back.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._backends.native.rows import Attribute, Row, integer
from envbatch._support.inputs import without_tensors
from envbatch._vector.contract import PHASES
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import UNKNOWN_SEED, SeedRecord
from envbatch._vector.selection import EnvIds, for_each_env

_UNSTARTED = PHASES.index(b"unstarted")
OF_THE_ENGINE = ("np_random", "np_random_seed", "_elapsed_steps")
_FIXED_FOR_ALL = ("_max_episode_steps", "action_space", "observation_space", "np_random_seed")


def _to_generator(
    state: list[int], increment: list[int], has_spare: int, spare: int
) -> np.random.Generator:
    bits = np.random.PCG64(0)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": state[1] << 64 | state[0], "inc": increment[1] << 64 | increment[0]},
        "has_uint32": has_spare,
        "uinteger": spare,
    }
    return np.random.Generator(bits)


def _from_generator(generator: Any) -> list[Any]:
    if not isinstance(getattr(generator, "bit_generator", None), np.random.PCG64):
        raise TypeError("it takes a generator from numpy.random.default_rng")
    state = generator.bit_generator.state
    halves = [[state["state"][key] % 2**64, state["state"][key] >> 64] for key in ("state", "inc")]
    return [*halves, state["has_uint32"], state["uinteger"]]


_GENERATOR = Attribute(
    "np_random",
    ("random_state", "random_increment", "random_has_spare", "random_spare"),
    _to_generator,
    _from_generator,
)
_ELAPSED_STEPS = integer("_elapsed_steps", "elapsed_steps")


class Attributes:
    def __init__(
        self, pool: _core.Pool, row: Row, reference_envs: Sequence[ReferenceEnv], seeds: SeedRecord
    ) -> None:
        self._pool = pool
        self._row = row
        self._reference_envs = reference_envs
        self._seeds = seeds
        self._num_envs = len(seeds.seeds)
        self._dtypes = {name: dtype for name, dtype, _ in pool.fields()}
        self._lists = {name for name, _, shape in pool.fields() if shape == (-1,)}
        self._native = {
            attribute.name: attribute
            for attribute in (*row.constants, *row.state, _GENERATOR, _ELAPSED_STEPS)
        }
        # Each env's value of attributes that were set and that the dynamics do not use.
        self.extras: dict[str, list[Any]] = {}

        for constant in row.constants:
            self._write(constant, [reference_envs[0].get_wrapper_attr(constant.name)])
        if len(reference_envs) > 1:
            pool.write({"map": np.arange(self._num_envs, dtype=np.int32)}, None)

    def call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        if name in OF_THE_ENGINE or name in self._native:
            return self._read_native(envs, name)
        if name in self.extras and not self._reference_envs:
            self._require_usable()
            values = (self.extras[name][env] for env in envs)
            return tuple(each(*args, **kwargs) if callable(each) else each for each in values)
        return self._call_other(envs, name, args, kwargs)

    def _read_native(self, envs: Sequence[int], name: str) -> tuple[Any, ...]:
        is_started = self._is_started().tolist()
        if name == "np_random_seed":
            return tuple(self._seeds.seeds[env] for env in envs)
        values = self._read(self._native[name], np.array(envs, np.uint32))
        if self._native[name] not in self._row.state:
            return tuple(values)
        return tuple(
            value if is_started[env] else None for env, value in zip(envs, values, strict=True)
        )

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        is_started = self._is_started()
        if name in ("render", "step") and not is_started.all():
            raise ResetNeeded(f"Call reset() before {name}().")

        results, reference_envs = [], self._reference_env_of_each()
        for env in envs:
            reference = reference_envs[env]
            value = (
                self.extras[name][env] if name in self.extras else reference.get_wrapper_attr(name)
            )
            if callable(value):
                with self._standing_in(reference, env):
                    value = value(*args, **kwargs)
            results.append(value)
        return tuple(results)

    def set(self, name: str, values: Any) -> None:
        if name in self._row.fixed or name in _FIXED_FOR_ALL:
            raise ValueError(f"{name} is fixed when native envs are made; pass it to make_vec.")
        attribute = self._native.get(name)
        if attribute is not None:
            values = without_tensors(values)
            if isinstance(values, np.ndarray) and values.ndim > attribute.ndim:
                values = list(values)
        values = for_each_env(values, self._num_envs)

        if attribute is None:
            self._require_usable()
            self.extras[name] = list(values) * (self._num_envs // len(values))
        else:
            self._write(attribute, values)
        if attribute is _GENERATOR:
            self._seeds.seeds = [UNKNOWN_SEED] * self._num_envs

    def _require_usable(self) -> None:
        """Raises if the pool is closed, forked, in another thread's use or has work in flight."""
        self._pool.read([], None)

    def _is_started(self, env_ids: EnvIds = None) -> NDArray[np.bool_]:
        is_started: NDArray[np.bool_] = self._pool.read(["phase"], env_ids)["phase"] != _UNSTARTED
        return is_started

    def _read(self, attribute: Attribute, env_ids: EnvIds = None) -> Iterator[Any]:
        columns = self._pool.read(attribute.fields, env_ids).values()
        return map(attribute.from_fields, *(column.tolist() for column in columns))

    def _write(self, attribute: Attribute, values: Sequence[Any], env_ids: EnvIds = None) -> None:
        """Takes a value for each env, or one for them all."""
        value = None
        try:
            rows = [attribute.to_fields(value := each) for each in values]
            columns = {
                field: self._column(field, column)
                for field, column in zip(attribute.fields, zip(*rows, strict=True), strict=True)
            }
        except (TypeError, ValueError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{attribute.name} cannot be {value!r}: {error}") from None
        self._pool.write(columns, env_ids)

    def _column(self, field: str, values: Sequence[Any]) -> NDArray[Any]:
        dtype = self._dtypes[field]
        if field in self._lists:
            return np.fromiter((np.array(each, dtype) for each in values), object, len(values))
        return np.array(values, dtype)

    def _reference_env_of_each(self) -> list[ReferenceEnv]:
        if len(self._reference_envs) == 1:
            return [self._reference_envs[0]] * self._num_envs
        return [self._reference_envs[index] for index in self._pool.read(["map"], None)["map"]]

    @contextlib.contextmanager
    def _standing_in(self, reference: ReferenceEnv, env: int) -> Iterator[None]:
        env_ids = np.array([env], np.uint32)
        for name, values in self.extras.items():
            reference.set_wrapper_attr(name, values[env])
        lent = {}
        for name, attribute in self._native.items():
            [value] = self._read(attribute, env_ids)
            lent[name] = attribute.to_fields(value)
            # State goes on the innermost env, which may not have the attribute before a reset.
            (reference if attribute is _ELAPSED_STEPS else reference.unwrapped).set_wrapper_attr(
                name, value
            )

        yield

        for name, attribute in self._native.items():
            value = reference.get_wrapper_attr(name)
            if attribute.to_fields(value) != lent[name]:
                self._write(attribute, [value], env_ids)
        if reference.unwrapped.np_random_seed != UNKNOWN_SEED:
            self._seeds.note(env, reference.unwrapped.np_random_seed)
