"""The base of wrappers that decide when each env steps or resets."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector import errors
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Envs, Seed
from envbatch._vector.phases import Outcomes, Phases
from envbatch._vector.selection import checked_env_ids, distinct_env_ids
from envbatch._vector.traits import traits_of
from envbatch.wrappers._base import Wrapper, everyone_or, has_whole_contract, require_arrays
from envbatch.wrappers._finals import with_masked_finals
from envbatch.wrappers._info_rows import InfoRows, received, with_info_rows
from envbatch.wrappers._table import Ids, ResultTable, WaitingInfos


class Stepper(Wrapper):
    """Results gather in a table, and an env's row is handed out once the env is `_ready`."""

    _keeps_reward_type = False

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        size = self.num_envs
        self._format = NestedActionFormat(type(self).__name__, env.single_action_space, size)
        require_arrays(self, self._format.tree)
        leaves = self._format.tree.leaves
        self._held = [np.zeros((size, *(leaf.shape or ())), leaf.dtype) for leaf in leaves]
        self._table = ResultTable(env.single_observation_space, size)
        self._infos = WaitingInfos(size)
        self._everyone: NDArray[Any] = np.arange(size)
        # As the caller sees them. An env may be waiting here while it stands still inside.
        outcomes = Outcomes(self._table.terminated, self._table.truncated, np.zeros(size, bool))
        self._phases = Phases(outcomes, self.autoreset_mode)
        self._ready: collections.deque[int] = collections.deque()
        self._inner_in_flight = 0
        # In `step`, whole batches go through the inner `step`, whose result waits here.
        self._is_synchronous = False
        self._stepped: tuple[Any, InfoRows] | None = None

    def _begin(self, envs: Ids) -> None:
        """Their actions are in `_held`."""
        raise NotImplementedError

    def _arrive(self, envs: Ids, result: Any, info: InfoRows) -> None:
        raise NotImplementedError

    def _is_unsettled(self) -> bool:
        return False

    def _settle(self) -> None:
        """Does any work that has waited for the inner envs to stand still."""

    def step(self, actions: Any, out: Buffers | None = None) -> Any:
        return self._step(actions) if out is None else super().step(actions, out)

    def _step(self, actions: Any) -> Any:
        self._send(actions, None, is_synchronous=True)
        return self._hand_out(self._collect(self.num_envs))

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        super().async_reset(seed=seed, options=options)
        self._inner_in_flight = self.num_envs
        self._phases.note_sent(None)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        self._require_whole_contract("send")
        ids = None if env_ids is None else distinct_env_ids(env_ids, self.num_envs)
        self._send(actions, ids, is_synchronous=False)

    def recv(self) -> Any:
        self._require_whole_contract("recv")
        self._require_open()
        self._phases.require_in_flight()
        envs = self._collect(min(self.batch_size, self._phases.in_flight))
        result = self._hand_out(envs)
        result[4]["env_id"] = envs.astype(np.int32)
        if not traits_of(self).has_dense_infos:
            result[4]["_env_id"] = np.ones(len(envs), bool)
        return result

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        self._require_received(checked_env_ids(env_ids, self.num_envs))
        return super().snapshot(env_ids)

    def restore(self, snapshots: Any, env_ids: Any = None, *, allow_pickle: bool = False) -> None:
        self._require_received(checked_env_ids(env_ids, self.num_envs))
        super().restore(snapshots, env_ids, allow_pickle=allow_pickle)

    def _require_open(self) -> None:
        if self.closed:
            raise errors.closed()

    def _require_received(self, env_ids: Any) -> None:
        self._require_open()
        self._phases.require_received(env_ids)

    def _forget_work(self) -> None:
        super()._forget_work()
        self._ready.clear()
        self._infos.clear()
        self._phases.forget()
        self._inner_in_flight = 0
        self._stepped, self._is_synchronous = None, False

    def _has_work(self) -> bool:
        return self._phases.in_flight > 0

    def _send(self, actions: Any, env_ids: Any, is_synchronous: bool) -> None:
        self._require_received(env_ids)
        envs = self._everyone if env_ids is None else env_ids
        leaves = self._format.checked_leaves(actions, env_ids)
        for held, values in zip(self._held, leaves, strict=True):
            held[everyone_or(env_ids)] = values
        self._is_synchronous = is_synchronous
        self._begin(envs)
        self._phases.note_sent(env_ids)

    def _launch(self, envs: Ids) -> None:
        is_whole = self._is_synchronous and len(envs) == self.num_envs
        if is_whole or not has_whole_contract(self):
            actions = self._format.tree.nest(held.copy() for held in self._held)
            self._stepped = with_info_rows(self.env.step, actions)
        else:
            self.env.send(self._format.tree.nest(held[envs] for held in self._held), envs)
            self._inner_in_flight += len(envs)

    def _collect(self, count: int) -> Ids:
        # While an env waits for a reset, the others' results are gathered too, or it would starve.
        while len(self._ready) < count or self._is_unsettled():
            if self._stepped is not None:
                envs, (result, info), self._stepped = self._everyone, self._stepped, None
            elif self._inner_in_flight:
                result, info = received(self.env)
                envs = result[4]["env_id"].copy()
                self._inner_in_flight -= len(envs)
            else:
                self._settle()
                continue
            if self._resets_at_once:
                space = self.single_observation_space
                info = info._replace(columns=with_masked_finals(space, result, info.columns))
            self._arrive(envs, result, info)
        envs = self._everyone
        if count == self.num_envs:
            self._ready.clear()
        else:
            envs = np.array([self._ready.popleft() for _ in range(count)])
        self._phases.note_received(envs)
        return envs

    def _hand_out(self, envs: Ids) -> Any:
        return *self._table.take(envs), self._infos.pop(envs).as_batch()
