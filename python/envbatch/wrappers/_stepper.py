"""The base of wrappers that decide when each env steps or resets."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Envs, Seed
from envbatch._vector.selection import checked_env_ids
from envbatch.wrappers._base import (
    Wrapper,
    everyone_or,
    has_whole_contract,
    require_arrays,
)
from envbatch.wrappers._table import Ids, ResultTable


class Stepper(Wrapper):
    """Results gather in a table, and an env's row is handed out once the env is `_ready`."""

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        size = self.num_envs
        self._format = NestedActionFormat(type(self).__name__, env.single_action_space, size)
        require_arrays(self, self._tree)
        require_arrays(self, self._format.tree)
        leaves = self._format.tree.leaves
        self._held = [np.zeros((size, *(leaf.shape or ())), leaf.dtype) for leaf in leaves]
        self._table = ResultTable(env.single_observation_space, size)
        self._everyone, self._is_sent = np.arange(size), np.zeros(size, bool)
        self._ready: collections.deque[int] = collections.deque()
        self._inner_in_flight = 0

    def _begin(self, envs: Ids) -> None:
        """Their actions are in `_held`."""
        raise NotImplementedError

    def _arrive(self, envs: Ids, result: Any) -> None:
        raise NotImplementedError

    def _is_unsettled(self) -> bool:
        return False

    def _settle(self) -> None:
        """Does any work that has waited for the inner envs to stand still."""

    def step(self, actions: Any, out: Buffers | None = None) -> Any:
        if out is not None:
            return super().step(actions, out)
        self._send(actions, None)
        self._collect(self.num_envs)
        return self._table.take(self._everyone)

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        super().async_reset(seed=seed, options=options)
        self._inner_in_flight, self._is_sent[:] = self.num_envs, True

    def send(self, actions: Any, env_ids: Any = None) -> None:
        self._require_whole_contract("send")
        self._send(actions, checked_env_ids(env_ids, self.num_envs))

    def recv(self) -> Any:
        if not self._in_flight:
            raise RuntimeError(
                "recv() has nothing to wait for. Call async_reset() or send() first."
            )
        envs = self._collect(min(self.batch_size, self._in_flight))
        result = self._table.take(envs)
        result[4].update(env_id=envs.astype(np.int32), _env_id=np.ones(len(envs), bool))
        return result

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        self._require_received(checked_env_ids(env_ids, self.num_envs))
        return super().snapshot(env_ids)

    def restore(self, snapshots: Any, env_ids: Any = None, *, allow_pickle: bool = False) -> None:
        self._require_received(checked_env_ids(env_ids, self.num_envs))
        super().restore(snapshots, env_ids, allow_pickle=allow_pickle)

    def _forget_work(self) -> None:
        super()._forget_work()
        self._ready.clear()
        self._inner_in_flight, self._is_sent[:] = 0, False

    def _send(self, actions: Any, env_ids: Any) -> None:
        self._require_received(env_ids)
        envs = self._everyone if env_ids is None else env_ids
        if env_ids is not None and len(np.unique(envs)) < len(envs):
            raise ValueError("env_ids names an env more than once.")
        leaves = self._format.checked_leaves(actions, env_ids)
        for held, values in zip(self._held, leaves, strict=True):
            held[everyone_or(env_ids)] = values
        self._begin(envs)
        self._is_sent[envs] = True
        self._in_flight += len(envs)

    def _launch(self, envs: Ids) -> None:
        actions = self._format.tree.nest(held[envs] for held in self._held)
        if has_whole_contract(self):
            self.env.send(actions, envs)
            self._inner_in_flight += len(envs)
        else:
            self._arrive(envs, self.env.step(actions))

    def _collect(self, count: int) -> Ids:
        # While an env waits for a reset, the others' results are gathered too, or it would starve.
        while len(self._ready) < count or self._is_unsettled():
            if not self._inner_in_flight:
                self._settle()
                continue
            result = self.env.recv()
            self._inner_in_flight -= len(result[1])
            self._arrive(result[4]["env_id"], result)
        envs = self._everyone
        if count == self.num_envs:
            self._ready.clear()
        else:
            envs = np.array([self._ready.popleft() for _ in range(count)])
        self._is_sent[envs] = False
        self._in_flight -= count
        return envs

    def _require_received(self, env_ids: Any) -> None:
        if self._in_flight and self._is_sent[everyone_or(env_ids)].any():
            raise RuntimeError(
                "An env has a result that was not received. Call recv() until it has come back, or "
                "reset()."
            )
