"""A native batch that turns into single envs when it is given a state that only Python can hold.

These ids once ran on workers, where a program could give the envs anything. Such programs go on
working, and each env is still lifted for as long as its own state allows.
"""

import abc
import dataclasses
import logging
from collections.abc import Mapping, Sequence
from typing import Any, cast

from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.minigrid import worker_snapshots
from envbatch._families.minigrid.attributes import CannotHold, GridAttributes
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.settings import Settings

_log = logging.getLogger("envbatch")


class HandingOver(NativeVectorEnv):
    _attributes: GridAttributes
    _singles: LocalVectorEnv | None = None

    @abc.abstractmethod
    def _restore_natively(
        self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool
    ) -> None:
        """Raises CannotHold, having changed nothing, for snapshots that only single envs take."""

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        if self._singles is None:
            return NativeVectorEnv.step(self, actions, out)
        return self._singles.step(actions, out)

    def reset(self, **arguments: Any) -> tuple[Any, Info]:
        return self._in_charge().reset(**arguments)

    def async_reset(self, **arguments: Any) -> None:
        self._in_charge().async_reset(**arguments)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        self._in_charge().send(actions, env_ids)

    def recv(self) -> StepResult:
        return self._in_charge().recv()

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        return self._in_charge().snapshot(env_ids)

    def explain(self) -> str:
        return self._in_charge().explain()

    def _move_count(self) -> int:
        return self._in_charge()._move_count()

    def _needs_only_the_engine(self) -> bool:
        return self._singles is None and super()._needs_only_the_engine()

    def _phase_names(self) -> list[bytes]:
        return self._in_charge()._phase_names()

    def set_attr(self, name: str, values: Any) -> None:
        try:
            self._in_charge().set_attr(name, values)
        except CannotHold as reason:
            self._hand_over(reason).set_attr(name, values)

    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        try:
            return self._in_charge()._call(envs, name, args, kwargs)
        except CannotHold as reason:
            return self._hand_over(reason)._call(envs, name, args, kwargs)

    def _restore(self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool) -> None:
        if self._singles is None:
            try:
                self._restore_natively(snapshots, env_ids, allow_pickle)
            except CannotHold as reason:
                self._hand_over(reason).restore(snapshots, env_ids, allow_pickle=allow_pickle)
        elif not snapshots or worker_snapshots.is_one(snapshots[0]):
            self._singles.restore(snapshots, env_ids, allow_pickle=allow_pickle)
        else:
            size = len(snapshots)
            settings = dataclasses.replace(self._settings, num_envs=size, batch_size=size)
            with type(self)(self._env_spec, settings, self._variants) as native:
                native.restore(snapshots)
                with native._as_singles() as singles:
                    self._singles.restore(singles.snapshot(), env_ids, allow_pickle=True)

    def close_extras(self, **kwargs: Any) -> None:
        if self._singles is not None:
            self._singles.close()
        super().close_extras(**kwargs)

    def __getstate__(self) -> dict[str, Any]:
        if self._singles is None:
            return super().__getstate__()
        arguments = self._env_spec, dataclasses.asdict(self._settings), self._variants
        public = self._attributes_to_pickle()
        return {"singles": self._singles, "arguments": arguments, "public": public}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "singles" not in state:
            return super().__setstate__(state)
        spec, settings, variants = state["arguments"]
        NativeVectorEnv.__init__(self, spec, Settings(**settings), variants)
        self._stand_aside(state["singles"])
        vars(self).update(state["public"])

    def _in_charge(self) -> PoolVectorEnv:
        return cast(PoolVectorEnv, super()) if self._singles is None else self._singles

    def _as_singles(self) -> LocalVectorEnv:
        phases, singles = self._phase_names(), LocalVectorEnv()
        envs = [self._attributes.copy_of(env) for env in range(self.num_envs)]
        singles._adopt(envs, self._settings, "same", casts_actions=True)
        for index, (env, phase) in enumerate(zip(envs, phases, strict=True)):
            inner: Any = env.unwrapped
            singles._put(index, env, phase, None if phase == b"unstarted" else inner.gen_obs())
        return singles

    def _hand_over(self, reason: CannotHold) -> LocalVectorEnv:
        singles = self._as_singles()
        _log.warning("The batch of %s goes on as single envs, as %s.", self._env_spec.id, reason)
        self._stand_aside(singles)
        return singles

    def _stand_aside(self, singles: LocalVectorEnv) -> None:
        self._singles, self._traits = singles, singles._traits
        self._pool.close()
