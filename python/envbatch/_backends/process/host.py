"""A worker's envs, and what the pool can ask of each. Its public methods are those verbs."""

import contextlib
import copy
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode

from envbatch._backends.process.memory import SharedArrays
from envbatch._backends.remote import registry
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

# Each raises a helpful error if an env that it knows is about to fail to draw.
RENDER_CHECKS: list[Callable[[Env], None]] = []

_RESTARTED = {"restarted": True}
_ENVS_BETWEEN_CHECKS = 16
_LEAST_MEMORY = 200_000_000


class Host:
    def __init__(self, memory_file: int, inherited_env_fns: Sequence[Callable[[], Env]]) -> None:
        self._memory_file, self._inherited_env_fns = memory_file, inherited_env_fns
        self._envs: dict[int, Env] = {}
        self._loose: dict[int, Loose] = {}
        # Rebuilt after a failure, and not yet reset.
        self._lost: set[int] = set()
        self._staged: dict[int, Any] = {}

    def register(self, env: int, parents: tuple[Any, Mapping[str, bytes]]) -> None:
        """Takes the whereabouts of the parent's script, and its ids."""
        pickling.script_objects().stand_in_for_script(*parents[0])
        registry.install(parents[1])

    def build(self, env: int, make: Callable[[], Env] | None) -> dict[str, Any]:
        if env in self._envs:
            with contextlib.suppress(Exception):  # it has failed once already
                self.close(env, None)
        # What an env takes is known only once it is made, and the kernel would kill some process.
        if len(self._envs) % _ENVS_BETWEEN_CHECKS == 1 and hardware.usable_memory() < _LEAST_MEMORY:
            raise MemoryError("the machine has too little memory left to make it. Lower num_envs.")
        made = (make or self._inherited_env_fns[env])()
        if not isinstance(made, gymnasium.Env):
            raise TypeError(
                f"its function made a {type(made).__name__}, which is not a gymnasium.Env. "
                "envbatch.adapters has from_gym and from_dm_env."
            )
        self._envs[env] = made
        names = ("observation_space", "action_space", "metadata", "render_mode")
        return {name: getattr(made, name) for name in names}

    def attach(self, env: int, layout: tuple[tuple[Any, ...], AutoresetMode]) -> None:
        self.shared = shared = SharedArrays(*layout[0])
        shared.attach(self._memory_file)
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
        """In place of a name there may be a function, which is given the env."""
        name, args, kwargs = request
        if callable(name):
            return name(self._envs[env], *args, **kwargs)
        for check in RENDER_CHECKS if name == "render" else ():
            check(self._envs[env])
        value = self._envs[env].get_wrapper_attr(name)
        return value(*args, **kwargs) if callable(value) else value

    def set_attr(self, env: int, assignment: tuple[str, Any]) -> None:
        self._envs[env].set_wrapper_attr(*assignment)

    def snapshot(self, env: int, has_started: bool) -> bytes:
        layer = self._envs[env]
        while not isinstance(layer, EzPickle) and isinstance(layer, gymnasium.Wrapper):
            layer = layer.env
        if isinstance(layer, EzPickle):
            raise TypeError(
                f"{type(layer).__name__} is an EzPickle, so its pickle holds only its arguments "
                "and not its state. Such an env has no snapshots."
            )
        observation = self._last_observation(env) if has_started else None
        return pickling.by_value((self._envs[env], observation, env in self._lost))

    def stage(self, env: int, request: tuple[bytes, bool]) -> None:
        """The half of restoring that can fail."""
        restored, observation, is_lost = pickle.loads(request[0])
        ours = self._envs[env]
        names = [type(each.unwrapped).__qualname__ for each in (restored, ours)]
        if names[0] != names[1]:
            raise ValueError(f"the snapshot is of another env: {names[0]}, not {names[1]}.")
        for name in ("observation_space", "action_space"):
            if getattr(restored, name) != getattr(ours, name):
                raise ValueError(f"the snapshot is of an env with another {name}.")
        self._staged[env] = restored, observation, is_lost, request[1]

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
                _write(rows, env, value, tree.paths[leaf])
        self._loose[env] = loose
        return (info, loose) if info or loose else None


def _value(tree: SpaceTree, arrays: list[Any], env: int, loose: Loose) -> Any:
    # Arrays are copied, as an env may keep its action. NumPy's scalars are slow to copy.
    leaves = [
        loose[leaf] if rows is None else rows[env] if rows.ndim == 1 else rows[env].copy()
        for leaf, rows in enumerate(arrays)
    ]
    return leaves[0] if tree.is_leaf else tree.nest(leaves)


def _write(rows: Any, env: int, value: Any, path: str) -> None:
    """As strict as the reference. Assigning alone would broadcast, and round floats."""
    value = np.asarray(value)
    if value.shape != rows.shape[1:] or (
        value.dtype != rows.dtype and not np.can_cast(value.dtype, rows.dtype, "same_kind")
    ):
        raise ValueError(
            f"its observation{path} is {value.dtype} of shape {value.shape}, but its space has "
            f"{rows.dtype} of shape {rows.shape[1:]}."
        )
    rows[env] = value
