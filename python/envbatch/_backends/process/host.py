"""A worker's envs, and what the pool can ask of each. Its public methods are those verbs."""

import contextlib
import copy
import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode

from envbatch._backends.process.memory import SharedArrays
from envbatch._backends.remote import pickled, registry
from envbatch._backends.remote.functions import require_env
from envbatch._backends.remote.observations import write_observation
from envbatch._backends.remote.single_calls import call_on
from envbatch._core import PlainSteps
from envbatch._support import hardware, pickling
from envbatch._vector.space_tree import SpaceTree

Env = gymnasium.Env[Any, Any]
# The values of the leaves that are not in shared memory, by their index.
Loose = dict[int, Any]
# An info and the loose part of an observation, or None if both are empty.
Report = tuple[dict[str, Any], Loose] | None
# What an env's step returned and what it raised, or None if it has not been stepped.
Begun = tuple[Any, BaseException | None] | None

_RESTARTED = {"restarted": True}


class Host:
    def __init__(self, memory: int, inherited_env_fns: Sequence[Callable[[], Env]]) -> None:
        self._memory, self._inherited_env_fns = memory, inherited_env_fns
        self._envs: dict[int, Env] = {}
        self._loose: dict[int, Loose] = {}
        # Rebuilt after a failure, and not yet reset.
        self._lost: set[int] = set()
        self._staged: dict[int, Any] = {}

    def register(self, env: int, parents: tuple[Any, Mapping[str, bytes], bytes]) -> None:
        """Takes the whereabouts of the parent's script, its ids, and its key to its managers."""
        multiprocessing.current_process().authkey = parents[2]
        pickling.script_objects().stand_in_for_script(*parents[0])
        registry.install(parents[1])

    def build(self, env: int, make: Callable[[], Env] | None) -> dict[str, Any]:
        if env in self._envs:
            with contextlib.suppress(Exception):  # it has failed once already
                self.close(env, None)
        hardware.require_room_for_env(len(self._envs))
        made = self._envs[env] = require_env(
            (make or self._inherited_env_fns[env])(), "its function"
        )
        names = ("observation_space", "action_space", "metadata", "render_mode")
        return {name: getattr(made, name) for name in names}

    def attach(self, env: int, layout: tuple[tuple[Any, ...], AutoresetMode]) -> None:
        self.shared = shared = SharedArrays(*layout[0])
        shared.attach(self._memory)
        self._resets_at_once = layout[1] is AutoresetMode.SAME_STEP
        self._plain_steps = None
        is_plain = shared.action_tree.is_leaf and shared.observation_tree.is_leaf
        if is_plain and shared.actions[0] is not None and shared.observations[0] is not None:
            arrays = shared.rewards, shared.terminated, shared.truncated, shared.has_ended
            self._plain_steps = PlainSteps(
                self._envs, shared.observations[0], *arrays, self._resets_at_once
            )

    def lose(self, env: int, last_observation: Loose) -> None:
        self._lost.add(env)
        self._loose[env] = last_observation

    def reset(self, env: int, start: tuple[int | None, dict[str, Any] | None]) -> Report:
        shared = self.shared
        observation, info = self._reset(env, seed=start[0], options=start[1])
        shared.rewards[env] = shared.terminated[env] = shared.truncated[env] = 0
        return self._report(env, observation, info)

    def step(self, env: int, loose_action: Loose | None) -> Report:
        shared = self.shared
        if shared.has_ended[env]:
            observation, info = self._reset(env)
            return self._store(env, (observation, 0.0, False, False, info))
        if env in self._lost:
            return self._store(env, (self._last_observation(env), 0.0, False, True, _RESTARTED))
        action = _value(shared.action_tree, shared.actions, env, loose_action or {})
        return self._store(env, self._envs[env].step(action))

    def begin_steps(self, envs: range) -> dict[int, Begun]:
        """Takes the plain steps of all its envs at once, and gives the rest, for `end_step`."""
        if self._plain_steps is None or self._lost:
            return dict.fromkeys(envs)
        actions: Any = self.shared.actions[0]
        return self._plain_steps.run(envs.start, actions[envs.start : envs.stop].copy())

    def end_step(self, env: int, begun: Begun) -> Report:
        if begun is None:
            return self.step(env, None)
        outcome, error = begun
        if error is not None:
            raise error
        return self._store(env, outcome)

    def call(self, env: int, request: tuple[Any, tuple[Any, ...], dict[str, Any]]) -> Any:
        return call_on(self._envs[env], *request)

    def set_attr(self, env: int, assignment: tuple[str, Any]) -> None:
        self._envs[env].set_wrapper_attr(*assignment)

    def snapshot(self, env: int, has_started: bool) -> bytes:
        observation = self._last_observation(env) if has_started else None
        return pickled.pack(self._envs[env], observation, env in self._lost)

    def stage(self, env: int, request: tuple[bytes, bool]) -> None:
        """The half of restoring that can fail."""
        self._staged[env] = *pickled.unpack(request[0], self._envs[env]), request[1]

    def commit(self, env: int, _: None) -> Report:
        restored, observation, is_lost, has_started = self._staged.pop(env)
        with contextlib.suppress(Exception):  # the other envs have changed already
            self.close(env, None)
        self._envs[env] = restored
        (self._lost.add if is_lost else self._lost.discard)(env)
        return self._report(env, observation, {}) if has_started else None

    def close(self, env: int, _: None) -> None:
        if env in self._envs:
            self._envs.pop(env).close()

    def _store(self, env: int, outcome: tuple[Any, Any, Any, Any, dict[str, Any]]) -> Report:
        shared = self.shared
        observation, shared.rewards[env], terminated, truncated, info = outcome
        shared.terminated[env], shared.truncated[env] = terminated, truncated
        if self._resets_at_once and (terminated or truncated):
            # The env may use the same arrays for its reset.
            finals = copy.deepcopy({"final_obs": observation, "final_info": info})
            observation, info = self._reset(env)
            info = {**finals, **info}
        return self._report(env, observation, info)

    def _reset(self, env: int, **start: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self._envs[env].reset(**start)
        if env in self._lost:
            self._lost.remove(env)
            info = {**info, **_RESTARTED}
        return observation, info

    def _last_observation(self, env: int) -> Any:
        shared = self.shared
        return _value(shared.observation_tree, shared.observations, env, self._loose.get(env, {}))

    def _report(self, env: int, observation: Any, info: dict[str, Any]) -> Report:
        tree, loose = self.shared.observation_tree, {}
        for leaf, value in enumerate(tree.flatten(observation, "its observation")):
            if (rows := self.shared.observations[leaf]) is None:
                loose[leaf] = value
            else:
                write_observation(rows, env, value, tree.paths[leaf])
        self._loose[env] = loose
        return (info, loose) if info or loose else None


def _value(tree: SpaceTree, arrays: list[Any], env: int, loose: Loose) -> Any:
    # Arrays are copied, as an env may keep its action. NumPy's scalars are slow to copy.
    leaves = [
        loose[leaf]
        if rows is None or leaf in loose
        else rows[env]
        if rows.ndim == 1
        else rows[env].copy()
        for leaf, rows in enumerate(arrays)
    ]
    return leaves[0] if tree.is_leaf else tree.nest(leaves)
