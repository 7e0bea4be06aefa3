"""EnvPool's calls on a native batch, whichever interface their results are for."""

import abc
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.envpool_task import Flags, Rows
from envbatch._support.inputs import as_array
from envbatch._vector import errors
from envbatch._vector.results import StepResult
from envbatch._vector.seeds import as_words
from envbatch._vector.selection import EnvIds, checked_env_ids, distinct_env_ids
from envbatch.envpool._options import Plan, seeds_of
from envbatch.envpool._spec import EnvSpec

_EVERY_ROW = slice(None)
_NO_SEED = -1


class EnvPool(abc.ABC):
    """What the pools of both interfaces have. `make` gives one of its two subclasses.

    Example:
        >>> import envbatch.envpool as envpool
        >>> envs = envpool.make_gymnasium("CartPole-v1", num_envs=8, batch_size=2)
        >>> envs.async_reset()
        >>> info = envs.recv()[4]
        >>> envs.send([0, 1], info["env_id"])
        >>> len(envs), envs.is_async
        (8, True)
    """

    spec: Any
    closed = False

    def __init__(self, _plan: Plan) -> None:
        config = self._config = _plan.config
        self._task_id, self._pictures = _plan.task_id, _plan.pictures
        self._envs = _plan.make_envs()
        self._view = _plan.task.view(self._envs, config)
        self.spec = EnvSpec(config, self._view)

        size = config["num_envs"]
        self._ids = np.arange(size, dtype=np.int32)
        # Of each env's next result: whether it is a reset, and its `elapsed_step`.
        self._is_first, self._elapsed = np.ones(size, bool), np.zeros(size, np.int32)
        # Each env's place in the order of sending, or 0 if it is not in flight.
        self._turns, self._last_turn = np.zeros(size, np.int64), 0
        self._next_seeds = np.array(seeds_of(config["env_seed"] or config["seed"], size))
        # As in EnvPool, an env's first step is a reset if it has had none. Only an env that has
        # started has a state in which its episode can be ended.
        self._envs.reset(seed=0)
        self._prepare_reset(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def config(self) -> dict[str, Any]:
        """Every option, by name."""
        return dict(self._config)

    @property
    def all_env_ids(self) -> NDArray[np.int32]:
        """The numbers of the envs."""
        return self._ids.copy()

    @property
    def is_async(self) -> bool:
        """Whether `batch_size` is below `num_envs`."""
        return self._envs.batch_size < len(self._ids)

    def seed(self, seed: Any = None) -> None:
        """Give the envs these seeds when `reset` or `async_reset` next resets them."""
        if seed is not None:
            self._next_seeds[:] = seeds_of(seed, len(self))

    def async_reset(self) -> None:
        """Start to reset every env, for `recv` to return. Discards work in flight."""
        self._start_reset(self._ids)

    def send(self, action: Any, env_id: Any = None) -> None:
        """Start to step the given envs, or all. `action` may be a dictionary with both."""
        self._send(*self._order(action, env_id))

    def recv(self) -> Any:
        """Wait for `batch_size` envs, or for all that are in flight if those are fewer."""
        result = self._envs.recv()
        ids = result[4]["env_id"]
        if not self.is_async:
            turns = self._turns[ids]
            if (turns[1:] < turns[:-1]).any():
                order = turns.argsort()
                result, ids = _rows_of(result, order), ids[order]
        self._turns[ids] = 0
        return self._present(result, ids)

    def step(self, action: Any, env_id: Any = None) -> Any:
        """`send`, and then `recv`. An env whose episode has ended is reset instead."""
        actions, ids = self._order(action, env_id)
        if ids is None and not self.is_async:
            return self._present(self._envs.step(actions), _EVERY_ROW)
        self._send(actions, ids)
        return self.recv()

    def render(self, env_ids: Any = None, camera_id: int | None = None) -> Any:
        """An array with a frame for each of the given envs, or for env `render_env_id` alone."""
        if self._pictures["render_mode"] is None:
            raise RuntimeError("To render, pass render_mode='rgb_array' when you make the pool.")
        if camera_id not in (None, self._pictures["render_camera_id"]):
            raise ValueError(
                f"envbatch.envpool cannot render with camera_id={camera_id!r}, as a pool has one "
                "camera. Pass render_camera_id when you make it."
            )
        ids = self._pictures["render_env_id"] if env_ids is None else env_ids
        return np.array(self._envs.render(ids))

    def xla(self) -> Any:
        """Raises NotImplementedError."""
        raise NotImplementedError(
            "envbatch.envpool has no xla(). For steps under jit, give envbatch.make_vec's envs to "
            "envbatch.adapters.to_jax."
        )

    def close(self, **_: Any) -> None:
        """Stop the threads."""
        self._envs.close()
        self.closed = True

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._task_id}, num_envs={len(self)})"

    @abc.abstractmethod
    def _lay_out(
        self, result: StepResult, rows: Rows, is_first: Flags, elapsed: NDArray[np.int32]
    ) -> Any:
        """A result of the native batch, as this interface has it."""

    def _present(self, result: StepResult, rows: Rows) -> Any:
        is_first, elapsed = self._is_first[rows].copy(), self._elapsed[rows].copy()
        ended = self._is_first[rows] = result[2] | result[3]
        self._elapsed[rows] = np.where(ended, self._view.steps_kept(result, elapsed), elapsed + 1)
        return self._lay_out(result, rows, is_first, elapsed)

    def _order(self, action: Any, env_id: Any) -> tuple[Any, EnvIds]:
        """The actions and their envs, which are None for all of them in order."""
        if type(action) is not np.ndarray and isinstance(action, Mapping):
            action, env_id = _from_dictionary(action, env_id)
        if env_id is None:
            return action, None
        ids = checked_env_ids(env_id, len(self))
        assert ids is not None
        is_everyone = len(ids) == len(self) and (ids == self._ids).all()
        return action, None if is_everyone else ids

    def _send(self, actions: Any, ids: EnvIds) -> None:
        self._envs._send(actions, ids)
        rows = self._ids if ids is None else ids
        self._turns[rows] = np.arange(self._last_turn + 1, self._last_turn + 1 + len(rows))
        self._last_turn += len(rows)

    def _reset(self, env_id: Any, seed: Any = None) -> Any:
        ids = distinct_env_ids(env_id, len(self))
        if len(ids) == 0:
            raise ValueError("env_id must name at least one env to reset.")
        self._start_reset(ids, seed)
        return self.recv()

    def _start_reset(self, ids: NDArray[np.integer[Any]], seed: Any = None) -> None:
        seeds = self._next_seeds[ids] if seed is None else np.array(seeds_of(seed, len(self)))[ids]
        if len(ids) < len(self):
            # Others may stay in flight, unless this reset would return or discard their results.
            is_disturbing = not self.is_async or (seeds != _NO_SEED).any()
            others = self._ids if is_disturbing else ids
            if len(waiting := others[self._turns[others] > 0]):
                raise errors.not_received(int(waiting[0]))
        self._next_seeds[ids] = seeds
        self._prepare_reset(ids)
        # A step that resets an env ignores its action.
        space: Any = self._envs.single_action_space
        self._send(np.zeros((len(ids), *space.shape), space.dtype), ids.astype(np.uint32))

    def _prepare_reset(self, ids: NDArray[np.integer[Any]]) -> None:
        """Makes these envs' next step a reset.

        Unlike a masked reset, that needs no other env to have started, or to be at rest.
        """
        ids = ids.astype(np.uint32)
        words = None
        if len(seeded := ids[self._next_seeds[ids] != _NO_SEED]):
            seeds = np.full(len(self), None)
            seeds[seeded] = self._next_seeds[seeded]
            words = as_words(seeds.tolist())
        if words is not None or len(ids) == len(self):
            self._envs._pool.seed(words)  # which also discards the work in flight
            self._turns[:] = 0
            self._next_seeds[ids] = _NO_SEED
        self._envs._pool.write(self._view.ending, ids)
        self._elapsed[ids], self._is_first[ids] = 0, True


def _from_dictionary(order: Mapping[str, Any], env_id: Any) -> tuple[Any, Any]:
    given = dict(order)
    if isinstance(given.get("players"), Mapping):
        given |= {f"players.{key}": each for key, each in given.pop("players").items()}
    if "action" not in given or given.keys() - {"action", "env_id", "players.env_id"}:
        raise ValueError(
            "A dictionary of actions has 'action', and may have 'env_id' and 'players', but this "
            f"one has {list(order)}."
        )
    named = (env_id, given.get("env_id"), given.get("players.env_id"))
    first, *others = [each for each in named if each is not None] or [None]
    for other in others:
        if not np.array_equal(as_array(first).ravel(), as_array(other).ravel()):
            raise ValueError(f"The actions are for env_id {first} and for {other}. Name one list.")
    return given["action"], first


def _rows_of(value: Any, order: NDArray[np.intp]) -> Any:
    if isinstance(value, dict):
        return {key: _rows_of(each, order) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_rows_of(each, order) for each in value)
    return value[order]
