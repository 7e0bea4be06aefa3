"""What the vector envs of all backends have in common."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.errors import named
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import Seeds
from envbatch._vector.selection import EnvIds, checked_env_ids, reset_mask, to_restore
from envbatch._vector.traits import Traits

Envs = VectorEnv[Any, Any, Any]
Seed = int | Sequence[int | None] | None
# Where an env is in its episode, in the engine's order.
PHASES = (b"running", b"ended", b"unstarted")
_Self = TypeVar("_Self", bound="PoolVectorEnv")


class PoolVectorEnv(VectorEnv[Any, Any, Any], abc.ABC):
    """The contract of `SyncVectorEnv`, with buffers, first-ready stepping and snapshots.

    `make_vec` returns one of its subclasses. The public methods check their arguments, and a
    backend supplies only the private ones that move its envs.

    Example:
        >>> import envbatch
        >>> with envbatch.make_vec("CartPole-v1", 4) as envs:
        ...     observations, info = envs.reset(seed=0)
        ...     envs.step([0, 1, 0, 1])[1].tolist()
        [1.0, 1.0, 1.0, 1.0]
    """

    backend: str
    _batch_size: int
    _buffers: BufferFormat
    _traits: Traits
    # From `make_vec`: for each of its ids, the spec of a batch of that id alone; and its `exact`.
    _specs: list[EnvSpec]
    _exact: bool

    @property
    def batch_size(self) -> int:
        """How many envs `recv` returns."""
        return self._batch_size

    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Reset all envs, or those in `options["reset_mask"]`. Discards work in flight.

        An integer seed gives env `i` the seed `seed + i`.
        """
        mask = reset_mask(options, self.num_envs)
        seeds = self._traits.seeds_of(seed, self.num_envs, mask)
        return self._reset(seeds, _without_mask(options), mask)

    @abc.abstractmethod
    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        """Step every env. With `out`, write into its four buffers and return them."""

    def allocate(self) -> Buffers:
        """A new set of arrays for `step(actions, out=...)`."""
        return self._buffers.allocate()

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        """Start to reset every env, for `recv` to return. Discards work in flight."""
        if reset_mask(options, self.num_envs) is not None:
            raise ValueError("async_reset resets every env; reset() takes a reset_mask.")
        self._async_reset(self._traits.seeds_of(seed, self.num_envs, None), _without_mask(options))

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """Start to step the given envs, or all of them, for `recv` to return."""
        self._send(actions, checked_env_ids(env_ids, self.num_envs))

    def recv(self) -> StepResult:
        """Wait for the first `batch_size` envs to finish, or for all if fewer are in flight.

        Returns what `step` does, with a row for each env in `info["env_id"]`.
        """
        env_ids, result = self._recv()
        info = result[4]
        info["env_id"] = env_ids
        if not self._traits.has_dense_infos:
            info["_env_id"] = np.ones(len(env_ids), bool)
        elif "final_info" in info:
            info["final_info"]["env_id"] = env_ids.copy()
        return result

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        """The whole state of each of the given envs, or of all."""
        return self._snapshot(checked_env_ids(env_ids, self.num_envs))

    def restore(
        self, snapshots: Iterable[bytes], env_ids: Any = None, *, allow_pickle: bool = False
    ) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change.

        The snapshots of Python envs are pickles, which can run code, and need `allow_pickle`.
        """
        self._restore(*to_restore(snapshots, env_ids, self.num_envs), allow_pickle)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's result of a method of the Gymnasium env, or its value of an attribute."""
        return self._call(range(self.num_envs), name, args, kwargs)

    @abc.abstractmethod
    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute, from one value for all the envs or a list with one for each."""

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's value of an attribute. State comes as a copy."""
        return self.call(name)

    def render(self, env_ids: Any = None) -> tuple[Any, ...]:
        """A frame for each of the given envs, or for all."""
        return (
            self.call("render") if env_ids is None else self._call_some(env_ids, "render", (), {})
        )

    def explain(self) -> str:
        """Says where each env runs, which parts of it are native, and why the others are not."""
        names = ", ".join(dict.fromkeys(spec.id for spec in getattr(self, "_specs", ())))
        where = "in one native batch" if self.backend == "native" else "on Ray's actors"
        return f"{named(range(self.num_envs), 'Env', 1)}: {names}, {where}"

    def _call_some(
        self, env_ids: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        ids = checked_env_ids(env_ids, self.num_envs)
        return self._call(range(self.num_envs) if ids is None else ids.tolist(), name, args, kwargs)

    @abc.abstractmethod
    def _reset(
        self, seeds: Seeds | None, options: Info | None, mask: NDArray[np.bool_] | None
    ) -> tuple[Any, Info]: ...

    @abc.abstractmethod
    def _async_reset(self, seeds: Seeds | None, options: Info | None) -> None: ...

    @abc.abstractmethod
    def _send(self, actions: Any, env_ids: EnvIds) -> None: ...

    @abc.abstractmethod
    def _recv(self) -> tuple[NDArray[np.int32], StepResult]: ...

    @abc.abstractmethod
    def _snapshot(self, env_ids: EnvIds) -> list[bytes]: ...

    @abc.abstractmethod
    def _restore(self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool) -> None: ...

    @abc.abstractmethod
    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]: ...

    def _scores(self, env_ids: Any) -> tuple[Any, Any]:
        """These games' scores as of their last steps, and whether those steps ended them."""
        raise NotImplementedError

    @abc.abstractmethod
    def _move_count(self) -> int:
        """A number that changes whenever Python resets or steps an env."""

    @abc.abstractmethod
    def _phase_names(self) -> list[bytes]:
        """Whether each env is running, ended or unstarted."""

    @property  # type: ignore[misc]
    def np_random(self) -> tuple[np.random.Generator, ...]:  # type: ignore[override]
        """A copy of each env's generator."""
        return self.call("np_random")

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """Each env's last seed, or -1 if that no longer says where its generator is."""
        return self.call("np_random_seed")

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _attributes_to_pickle(self) -> dict[str, Any]:
        """The spaces have generators of their own, and users add attributes."""
        kept = ("_specs", "_exact")
        return {name: value for name, value in vars(self).items() if name[0] != "_" or name in kept}


def _without_mask(options: Mapping[str, Any] | None) -> Info | None:
    return (
        None if options is None else {key: options[key] for key in options if key != "reset_mask"}
    )
