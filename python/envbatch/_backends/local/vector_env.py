"""The vector env over single envs in this process."""

import collections
import contextlib
import copy
import pickle
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch._backends.local.player import Env, Player
from envbatch._backends.remote import batched_spaces, pickled
from envbatch._backends.remote.single_calls import call_on
from envbatch._backends.remote.vector_env import Ids, Mask, RemoteVectorEnv
from envbatch._single.account import account_of, explanation
from envbatch._single.link import Options
from envbatch._support import pickling
from envbatch._vector import errors
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.phases import Outcomes, Phases
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import Seeds
from envbatch._vector.selection import EnvIds, for_each_env
from envbatch._vector.settings import Settings
from envbatch._vector.space_tree import SpaceTree
from envbatch._vector.traits import Traits

_PICKLE_VERSION = 1


class LocalVectorEnv(RemoteVectorEnv):
    """`send` does its work before it returns, on all the threads, and `recv` hands that over."""

    _traits = Traits(has_pickles=True)
    envs: list[Env]

    def _handed_on(self, value: Any) -> Any:
        """A value on its way to or from an env. One that stands in for a worker's gets a copy."""
        return copy.deepcopy(value) if self._stands_for_workers() else value

    def _stands_for_workers(self) -> bool:
        """Those that cast their actions are `make_vec`'s, which otherwise runs on workers."""
        return self._casts_actions

    def _adopt(
        self,
        envs: list[Env],
        settings: Settings,
        observation_mode: Any,
        checks_actions: bool = True,
        casts_actions: bool = False,
    ) -> None:
        self._take_ownership()
        self._arguments = settings, observation_mode, checks_actions, casts_actions
        self.envs, self.num_envs, self._batch_size = envs, len(envs), settings.batch_size
        self.copy, self.observation_mode = settings.copy, observation_mode
        self.autoreset_mode, self._exact = settings.autoreset_mode, settings.exact
        self.metadata = {**envs[0].metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = envs[0].render_mode
        batched_spaces.require_equal("action", dict(enumerate(env.action_space for env in envs)))
        self.single_action_space = envs[0].action_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space, self.single_observation_space = batched_spaces.observation_spaces(
            [env.observation_space for env in envs], observation_mode
        )
        self._player = player = Player(
            envs,
            (self.single_observation_space, self.single_action_space),
            self.autoreset_mode,
            Options(settings.exact, checks_actions),
            settings.num_threads,
            settings.copy,
        )
        self._group = player.group
        is_wide = self.single_action_space.dtype == np.float64
        self._group.takes_float64 = is_wide or not casts_actions
        self._checks_actions, self._casts_actions = checks_actions, casts_actions
        self._phases = Phases(
            Outcomes(player.terminated, player.truncated, player.has_ended), self.autoreset_mode
        )
        self._actions = NestedActionFormat(
            getattr(envs[0].unwrapped.spec, "id", None), self.single_action_space, self.num_envs
        )
        self._buffers = BufferFormat(SpaceTree(self.single_observation_space), self.num_envs)
        # Each env that was sent and not yet received, with its info and any final results.
        self._arrived: collections.deque[tuple[int, Info, Any]] = collections.deque()

    @property
    def backend(self) -> str:  # type: ignore[override]
        """It is "native" if any env is, whatever wraps it, and otherwise it is "python"."""
        return "native" if any(account_of(env).native for env in self.envs) else "python"

    @property
    def num_threads(self) -> int:
        """The most threads that step envs at once."""
        return self._player.threads

    def explain(self) -> str:
        return explanation([account_of(env) for env in self.envs], "in this process")

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        self._player.envs = envs = self.envs
        if out is None and (result := self._group.step(envs, actions)):
            return result
        result = RemoteVectorEnv.step(self, actions, out)
        self._group.takes_steps = True
        return result

    def _move_count(self) -> int:
        return self._moves + self._group.plain_steps

    def _require_free(self) -> None:
        """Every call but a plain step comes through here."""
        if self._group.is_busy:
            raise errors.busy()
        super()._require_free()
        self._group.takes_steps, self._player.envs = False, self.envs
        self._forget_if_spoilt()

    def _after_failure(self, error: BaseException) -> None:
        self._forget_if_spoilt()

    def _forget_if_spoilt(self) -> None:
        if self._player.is_spoilt:
            self._phases.forget()
            self._arrived.clear()
            self._player.is_spoilt = False

    def _start_afresh(self) -> None:
        if self._phases.in_flight:
            self._phases.forget()
        self._arrived.clear()

    def _run_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> tuple[Any, Info]:
        infos = self._reset_each(seeds, options, mask)
        return self._player.observations_of(self._player.everyone), self._player.batch(infos)

    def _reset_each(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> list[Info]:
        self._player.is_spoilt = True
        infos = [
            self._player.reset(env, seed=seed, options=options) if mask is None or mask[env] else {}
            for env, seed in enumerate(seeds or [None] * self.num_envs)
        ]
        self._player.is_spoilt = False
        return infos

    def _run_step(self, actions: Any, arrays: list[NDArray[Any]] | None) -> StepResult:
        return self._player.step_all(self._action_rows(actions, None))

    def _submit_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> None:
        infos = self._reset_each(seeds, options, mask)
        self._arrived.extend((env, info, None) for env, info in enumerate(infos))

    def _submit_step(self, actions: Any, ids: Ids) -> None:
        rows, envs = self._action_rows(actions, ids), ids.tolist()
        infos, finals = self._group.step_some(self.envs, envs, rows)
        self._arrived.extend(
            (env, infos[row], finals and finals.get(row)) for row, env in enumerate(envs)
        )

    def _receive(self, count: int) -> tuple[NDArray[np.int32], StepResult]:
        arrived, player = [self._arrived.popleft() for _ in range(count)], self._player
        if count == self.num_envs:
            arrived.sort(key=lambda each: each[0])
        envs = [env for env, *_ in arrived]
        ids = np.array(envs, np.int32)
        self._phases.note_received(ids)
        finals = {row: final for row, (*_, final) in enumerate(arrived) if final}
        info = player.batch([info for _, info, _ in arrived], finals)
        outcomes = player.rewards[ids], player.terminated[ids], player.truncated[ids]
        return ids, (player.observations_of(envs), *outcomes, info)

    def _action_rows(self, actions: Any, env_ids: EnvIds) -> Any:
        """A sequence with each env's action."""
        tree = self._actions.tree
        if self._checks_actions:
            leaves = self._actions.checked_leaves(actions, env_ids, self._casts_actions)
        else:
            leaves = tree.flatten(actions, "actions")
        size = self.num_envs if env_ids is None else len(env_ids)
        if any(len(leaf) != size for leaf in leaves):
            raise errors.InvalidAction(f"There must be {size} actions. No env was stepped.")
        return leaves[0] if tree.is_leaf else [*map(tree.nest, zip(*leaves, strict=True))]

    def _run_snapshot(self, ids: Ids) -> list[bytes]:
        snapshots = []
        for env in ids.tolist():
            phase = self._phases.name_of(env)
            observation = None if phase == b"unstarted" else self._player.observation_of(env)
            snapshots.append(pickled.dump(phase, pickled.pack(self.envs[env], observation)))
        return snapshots

    def _run_restore(self, snapshots: list[bytes], ids: Ids, allow_pickle: bool) -> None:
        loaded, staged = pickled.load_all(snapshots, allow_pickle), []
        for index, (env, (phase, body)) in enumerate(zip(ids.tolist(), loaded, strict=True)):
            try:
                staged.append((env, phase, *pickled.unpack(body, self.envs[env])))
            except ValueError as error:
                raise errors.about_snapshot(
                    ValueError, index, f"does not fit: {str(error).rstrip('.')}"
                ) from None
        for env, phase, restored, observation, _ in staged:
            with contextlib.suppress(Exception):  # the other envs have changed already
                self.envs[env].close()
            self._put(env, restored, phase, observation)

    def _put(self, index: int, env: Env, phase: bytes, observation: Any) -> None:
        self.envs[index] = env
        self._phases.set(index, phase)
        if phase != b"unstarted":
            self._player.store(index, observation)

    def _run_call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        hand_on = self._handed_on
        return tuple(
            hand_on(call_on(self.envs[env], name, *hand_on((args, kwargs)))) for env in envs
        )

    def _run_set_attr(self, name: str, values: Any) -> None:
        each = for_each_env(values, self.num_envs)
        for index, env in enumerate(self.envs):
            env.set_wrapper_attr(name, self._handed_on(each[index % len(each)]))

    def close_extras(self, **_: Any) -> None:
        self._require_free()
        self._group.close()
        with contextlib.ExitStack() as stack:  # closes them all, even if one raises
            for env in reversed(self.envs):
                stack.callback(env.close)

    def __getstate__(self) -> dict[str, Any]:
        settings, *rest = self._arguments
        public = {
            name: each for name, each in self._attributes_to_pickle().items() if name != "envs"
        }
        return {
            "version": _PICKLE_VERSION,
            "parts": pickling.by_value((vars(settings), rest, public)),
            "snapshots": self.snapshot(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        settings, rest, public = pickle.loads(state["parts"])
        loaded: list[tuple[Any, ...]] = [
            (phase, *pickle.loads(body))
            for phase, body in pickled.load_all(state["snapshots"], True)
        ]
        self._adopt([env for _, env, *_ in loaded], Settings(**settings), *rest)
        for index, (phase, env, observation, _) in enumerate(loaded):
            self._put(index, env, phase, observation)
        vars(self).update(public)
