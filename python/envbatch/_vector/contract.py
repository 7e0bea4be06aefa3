"""What the vector envs of all backends have in common."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium.vector import VectorEnv

from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.results import Info, StepResult
from envbatch._vector.scores import Scoring
from envbatch._vector.selection import checked_env_ids, reset_mask

Envs = VectorEnv[Any, Any, Any]
Seed = int | Sequence[int | None] | None
# Where an env is in its episode, in the engine's order.
PHASES = (b"running", b"ended", b"unstarted")
_Self = TypeVar("_Self", bound="PoolVectorEnv")


class PoolVectorEnv(VectorEnv[Any, Any, Any], abc.ABC):
    """The contract of `SyncVectorEnv`, with buffers, first-ready stepping and snapshots."""

    backend: str
    _batch_size: int
    _buffers: BufferFormat
    # Whether its snapshots need `allow_pickle`.
    _has_pickles = False
    # Of an Atari batch: the first game's arguments, whose preprocessing all the games share.
    _atari_game: Mapping[str, Any] | None = None
    # Of games that keep a score of their own, which `_scores` gives.
    _scoring: Scoring | None = None

    @property
    def batch_size(self) -> int:
        """How many envs `recv` returns."""
        return self._batch_size

    @abc.abstractmethod
    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Reset all envs, or those in `options["reset_mask"]`. Discards work in flight.

        An integer seed gives env `i` the seed `seed + i`.
        """

    @abc.abstractmethod
    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        """Step every env. With `out`, write into its four buffers and return them."""

    def allocate(self) -> Buffers:
        """A new set of arrays for `step(actions, out=...)`."""
        return self._buffers.allocate()

    @abc.abstractmethod
    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        """Start to reset every env, for `recv` to return. Discards work in flight."""

    @abc.abstractmethod
    def send(self, actions: Any, env_ids: Any = None) -> None:
        """Start to step the given envs, or all of them, for `recv` to return."""

    @abc.abstractmethod
    def recv(self) -> StepResult:
        """Wait for the first `batch_size` envs to finish, or for all if fewer are in flight.

        Returns what `step` does, with a row for each env in `info["env_id"]`.
        """

    @abc.abstractmethod
    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        """The whole state of each of the given envs, or of all."""

    @abc.abstractmethod
    def restore(
        self, snapshots: Iterable[bytes], env_ids: Any = None, *, allow_pickle: bool = False
    ) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change.

        The snapshots of Python envs are pickles, which can run code, and need `allow_pickle`.
        """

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

    def _call_some(
        self, env_ids: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        ids = checked_env_ids(env_ids, self.num_envs)
        return self._call(range(self.num_envs) if ids is None else ids.tolist(), name, args, kwargs)

    @abc.abstractmethod
    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]: ...

    def _scores(self, env_ids: Any) -> tuple[Any, Any]:
        """These games' scores as of their last steps, and whether those steps ended them."""
        raise NotImplementedError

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

    def _require_no_mask(self, options: Mapping[str, Any] | None) -> None:
        if reset_mask(options, self.num_envs) is not None:
            raise ValueError("async_reset resets every env; reset() takes a reset_mask.")

    def _public_attributes(self) -> dict[str, Any]:
        """For a pickle: the spaces have generators of their own, and users add attributes."""
        return {name: value for name, value in vars(self).items() if name[0] != "_"}
