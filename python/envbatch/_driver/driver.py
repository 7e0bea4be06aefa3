"""Runs a policy over a vector env, and turns every autoreset mode into the same steps."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._driver.policy import Extras, Policy, PolicyCaller
from envbatch._driver.step import Rows, Step
from envbatch._support.inputs import as_array, whole_number
from envbatch._vector import infos
from envbatch._vector.autoresets import Autoresets, autoreset_mode_of
from envbatch._vector.contract import Envs, Seed
from envbatch._vector.results import StepResult
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.wrappers._base import has_whole_contract, require_plain_results
from envbatch.wrappers._finals import read_finals

_Callback = TypeVar("_Callback", bound=Callable[[Step], object])
Leaves = list[NDArray[Any]]
Ids = NDArray[np.int64]


class Driver:
    """Plays a policy on any vector env, in any autoreset mode, and hands on each real step.

    Args:
        envs: The vector env.
        seed: The first `run` resets the envs with it, and later ones carry on from there.
        carry: A recurrent policy's state at the start of an episode: arrays or tensors, nested or
            not, with a row for each env.

    Example:
        >>> import envbatch
        >>> driver = envbatch.Driver(envbatch.make_vec("CartPole-v1", 4), seed=0)
        >>> rewards = []
        >>> _ = driver.on_step(lambda step: rewards.extend(step.reward))
        >>> driver.run(lambda observations: [0] * 4, steps=12)
        >>> len(rewards)
        12
    """

    def __init__(self, envs: Envs, seed: Seed = None, *, carry: Any = None) -> None:
        require_plain_results(envs, "Driver")
        self.envs: Any = envs
        self.steps = self.episodes = 0
        self._seed, self._mode = seed, autoreset_mode_of(envs)
        self._observed = _Leaves(envs.single_observation_space, "The observations")
        self._acted = _Leaves(envs.single_action_space, "The actions")
        self._caller = PolicyCaller(envs.single_action_space, envs.num_envs, carry)
        self._autoresets = Autoresets(envs)
        self._callbacks: list[Callable[[Step], object]] = []
        # If so, they need copies of the actions, as a policy may reuse its array.
        self._steps_are_kept = False
        self._everyone = np.arange(envs.num_envs)
        self._everyone.flags.writeable = False
        # The order in which envs are next sent. It outlasts a run, or short runs would starve some.
        self._turns: Ids = self._everyone
        # A masked reset discards the work in flight, so those envs must step together.
        is_first_ready = has_whole_contract(envs) and self._mode is not AutoresetMode.DISABLED
        self._batch_size: int = getattr(envs, "batch_size" if is_first_ready else "num_envs")
        self._must_copy = not (isinstance(envs, NativeVectorEnv) and envs._settings.copy)
        self._observations: Leaves | None = None

    def on_step(self, callback: _Callback) -> _Callback:
        """Call `callback` with each `Step`. It can be used as a decorator."""
        if not callable(callback):
            raise TypeError(f"on_step takes a function, not {callback!r}.")
        self._callbacks.append(callback)
        self._steps_are_kept |= not getattr(callback, "_keeps_no_step", False)
        return callback

    def reset(self, seed: Seed = None) -> None:
        """Abandon the episodes under way and start new ones."""
        self._observations = None
        observations = self._observed.copy(self.envs.reset(seed=seed)[0])
        self._is_first = np.ones(self.envs.num_envs, bool)
        self._autoresets.note_reset()
        self._seed, self._observations, self._turns = None, observations, self._everyone

    def run(self, policy: Policy, steps: int | None = None, episodes: int | None = None) -> None:
        """Play until so many more env steps or episodes have passed, whichever comes first.

        `policy(observations)` returns `actions` or `(actions, extras)`. With a carry,
        `policy(observations, carry)` returns `(actions, carry)` or `(actions, carry, extras)`.
        """
        if steps is None and episodes is None:
            raise TypeError("run needs steps or episodes, or it would never end.")
        last_step = self.steps + _limit("steps", steps)
        last_episode = self.episodes + _limit("episodes", episodes)
        if self._observations is None:
            self.reset(self._seed)

        def is_done(in_flight: int = 0) -> bool:
            return self.steps + in_flight >= last_step or self.episodes >= last_episode

        if self._batch_size < self.envs.num_envs:
            return self._run_first_ready(policy, is_done)
        while not is_done():
            self._step_together(policy)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_autoresets" not in state:  # the first release's pickles
            self._autoresets, self._turns = Autoresets(self.envs), self._everyone
            self._autoresets.is_due[:] = vars(self).pop("_is_filler", False)

    def _state(self) -> dict[str, NDArray[Any]]:
        """With the envs' snapshots, what a driver without a carry needs to go on."""
        leaves = {f"observation{n}": leaf for n, leaf in enumerate(self._observations or ())}
        # Stored checkpoints have these names.
        marks = {"is_first": self._is_first, "is_filler": self._autoresets.is_due.copy()}
        return {**marks, "turns": self._turns, **leaves}

    def _restore(self, state: dict[str, NDArray[Any]]) -> None:
        self._is_first, self._autoresets.is_due[:] = state["is_first"], state["is_filler"]
        self._turns = state.get("turns", self._everyone)
        count = sum(name.startswith("observation") for name in state)
        self._observations = [state[f"observation{n}"] for n in range(count)]

    def _step_together(self, policy: Policy) -> None:
        observations, is_first = self._observations, self._is_first
        assert observations is not None
        actions, extras = self._act(policy, self._everyone, observations, is_first)
        # If anything interrupts the envs, the next run starts afresh.
        self._observations = None
        result = self.envs.step(self._acted.nest(actions))
        step, following = self._step_of(
            result, self._everyone, observations, actions, extras, is_first
        )
        is_autoreset = self._autoresets.note_step(result[2], result[3])
        if self._mode is AutoresetMode.DISABLED and step.is_last.any():
            firsts, _ = self.envs.reset(options={"reset_mask": step.is_last.copy()})
            following = self._observed.replaced(following, step.is_last, firsts, step.is_last)
        self._is_first = self._autoresets.starting(is_autoreset, step.is_last)
        self._observations = following
        self._publish(step, is_autoreset)

    def _run_first_ready(self, policy: Policy, is_done: Callable[[int], bool]) -> None:
        assert self._observations is not None
        # Copies, since earlier steps refer to the originals.
        observations, self._observations = [leaf.copy() for leaf in self._observations], None
        sent = _Sent(self.envs.num_envs)
        idle, in_flight = self._turns, 0
        while True:
            while len(idle) and not is_done(in_flight):
                ids, idle = idle[: self._batch_size], idle[self._batch_size :]
                seen = [leaf[ids] for leaf in observations]
                actions, extras = self._act(policy, ids, seen, self._is_first[ids])
                self.envs.send(self._acted.nest(actions), ids)
                sent.put(ids, self._acted.cast(actions), extras)
                in_flight += len(ids)
            if not in_flight:
                break
            result = self.envs.recv()
            ids = result[4]["env_id"].astype(np.int64)
            seen = [leaf[ids] for leaf in observations]
            step, following = self._step_of(result, ids, seen, *sent.take(ids), self._is_first[ids])
            for leaf, rows in zip(observations, following, strict=True):
                leaf[ids] = rows
            is_autoreset = self._autoresets.note_step(result[2], result[3], ids)
            self._is_first[ids] = self._autoresets.starting(is_autoreset, step.is_last, ids)
            idle, in_flight = np.concatenate([idle, ids]), in_flight - len(ids)
            self._publish(step, is_autoreset)
        self._observations, self._turns = observations, idle

    def _act(
        self, policy: Policy, ids: Ids, observations: Leaves, is_first: NDArray[np.bool_]
    ) -> tuple[Leaves, Extras]:
        actions, extras = self._caller(policy, self._observed.nest(observations), ids, is_first)
        return self._acted.copy(actions) if self._steps_are_kept else self._acted.of(
            actions
        ), extras

    def _step_of(
        self,
        result: StepResult,
        ids: Ids,
        observations: Leaves,
        actions: Leaves,
        extras: Extras,
        is_first: NDArray[np.bool_],
    ) -> tuple[Step, Leaves]:
        """The step, autoreset rows included, and the observations that the policy sees next."""
        copy = True if self._must_copy else None
        reached = following = (self._observed.copy if copy else self._observed.of)(result[0])
        if self._mode is AutoresetMode.SAME_STEP:
            rows, finals = read_finals(self.envs.single_observation_space, result)
            if finals is not None:
                reached = self._observed.replaced(following, rows, finals, slice(None))
        step = Step(
            env_id=ids,
            observation=self._observed.nest(observations),
            action=self._acted.nest(self._acted.cast(actions)),
            reward=np.array(result[1], np.float64, copy=copy),
            next_observation=self._observed.nest(reached),
            is_first=is_first,
            is_last=np.logical_or(result[2], result[3]),
            is_terminal=np.array(result[2], bool, copy=copy),
            extras=extras,
            info=result[4],
        )
        return step, following

    def _publish(self, step: Step, is_autoreset: NDArray[np.bool_]) -> None:
        size = len(is_autoreset) - int(np.count_nonzero(is_autoreset))
        self.steps += size
        self.episodes += int(np.count_nonzero(step.is_last))
        if size < len(is_autoreset):
            step = step._without(is_autoreset, size, self._take)
        for callback in self._callbacks if size else ():
            callback(step)

    def _take(self, name: str, value: Any, rows: Rows) -> Any:
        if name.endswith("observation") or name == "action":
            leaves = self._acted if name == "action" else self._observed
            return leaves.nest([leaf.take(rows, axis=0) for leaf in leaves.of(value)])
        if name == "extras":
            return {key: each[rows] for key, each in value.items()}
        return infos.take(value, rows) if name == "info" else value[rows]


def _limit(name: str, count: int | None) -> float:
    return math.inf if count is None else whole_number(name, count, 0)


class _Leaves:
    """A batch as a list of arrays. Text and the like, which come as tuples, are object arrays."""

    def __init__(self, space: Space[Any], name: str) -> None:
        self._tree, self._name = SpaceTree(space), name
        self._dtypes = [leaf.dtype if holds_arrays(leaf) else None for leaf in self._tree.leaves]
        self._is_one_array = self._tree.is_leaf and self._dtypes[0] is not None

    def of(self, batch: Any) -> Leaves:
        if self._is_one_array and type(batch) is np.ndarray:
            return [batch]
        return [
            np.fromiter(leaf, object, len(leaf)) if dtype is None else as_array(leaf)
            for leaf, dtype in zip(self._tree.flatten(batch, self._name), self._dtypes, strict=True)
        ]

    def copy(self, batch: Any) -> Leaves:
        return [leaf.copy() for leaf in self.of(batch)]

    def cast(self, leaves: Leaves) -> Leaves:
        """For actions that the envs have accepted."""
        if self._is_one_array and leaves[0].dtype is self._dtypes[0]:
            return leaves
        return [np.asarray(leaf, dtype) for leaf, dtype in zip(leaves, self._dtypes, strict=True)]

    def replaced(self, leaves: Leaves, rows: Any, batch: Any, batch_rows: Any) -> Leaves:
        copies = [leaf.copy() for leaf in leaves]
        for copy, leaf in zip(copies, self.of(batch), strict=True):
            copy[rows] = leaf[batch_rows]
        return copies

    def nest(self, leaves: Leaves) -> Any:
        if self._is_one_array:
            return leaves[0]
        return self._tree.nest(
            tuple(leaf) if dtype is None else leaf
            for leaf, dtype in zip(leaves, self._dtypes, strict=True)
        )


class _Sent:
    """The policy's outputs for the envs in flight."""

    def __init__(self, num_envs: int) -> None:
        self._num_envs = num_envs
        self._actions: Leaves = []
        self._extras: Extras = {}

    def put(self, ids: Ids, actions: Leaves, extras: Extras) -> None:
        if not self._actions:
            self._actions = [self._table_for(leaf) for leaf in actions]
            self._extras = {name: self._table_for(rows) for name, rows in extras.items()}
        if extras.keys() != self._extras.keys():
            raise ValueError(
                f"The policy gave the extras {list(self._extras)}, then {list(extras)}."
            )
        for table, rows in zip(self._actions, actions, strict=True):
            table[ids] = rows
        for name, rows in extras.items():
            self._extras[name][ids] = rows

    def take(self, ids: Ids) -> tuple[Leaves, Extras]:
        extras = {name: table[ids] for name, table in self._extras.items()}
        return [table[ids] for table in self._actions], extras

    def _table_for(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.empty((self._num_envs, *rows.shape[1:]), rows.dtype)
