"""Runs a policy over a vector env, and turns every autoreset mode into the same steps."""

import functools
import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._backends.cluster.visits import Moves
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._driver.leaves import LeafFormat, Leaves
from envbatch._driver.policy import Extras, Policy, PolicyCaller
from envbatch._driver.rollout import Rollout
from envbatch._driver.step import Rows, Step
from envbatch._driver.tour import Place, Tour
from envbatch._support.inputs import whole_number
from envbatch._vector import infos
from envbatch._vector.autoresets import Autoresets, autoreset_mode_of
from envbatch._vector.contract import Envs, PoolVectorEnv, Seed
from envbatch._vector.results import StepResult
from envbatch.wrappers._base import has_whole_contract, require_plain_results
from envbatch.wrappers._finals import read_finals

_Callback = TypeVar("_Callback", bound=Callable[[Step], object])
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

    # Steps that the actors have played and the callbacks have yet to see.
    _unseen: Rollout | None = None
    _infos_are_reused = False

    def __init__(self, envs: Envs, seed: Seed = None, *, carry: Any = None) -> None:
        require_plain_results(envs, "Driver")
        self.envs: Any = envs
        self.steps = self.episodes = 0
        self._seed, self._mode = seed, autoreset_mode_of(envs)
        self._observed = LeafFormat(envs.single_observation_space, "The observations")
        self._acted = LeafFormat(envs.single_action_space, "The actions")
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
        pool = getattr(envs, "unwrapped", envs)
        self._infos_are_reused = isinstance(pool, NativeVectorEnv) and not pool._settings.copy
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
        self._observations = self._unseen = None
        observations = self._observed.copy(self.envs.reset(seed=seed)[0])
        self._is_first = np.ones(self.envs.num_envs, bool)
        self._autoresets.note_reset()
        self._seed, self._observations, self._turns = None, observations, self._everyone

    def run(
        self,
        policy: Policy,
        steps: int | None = None,
        episodes: int | None = None,
        *,
        rollout: int | None = None,
    ) -> None:
        """Play until so many more env steps or episodes have passed, whichever comes first.

        `policy(observations)` returns `actions` or `(actions, extras)`. With a carry,
        `policy(observations, carry)` returns `(actions, carry)` or `(actions, carry, extras)`.

        With `rollout` and envs on Ray, each actor gets a copy of the policy and plays so many steps
        of its own envs with it. Then the callbacks see those steps, and the policy is sent again.
        """
        if steps is None and episodes is None:
            raise TypeError("run needs steps or episodes, or it would never end.")
        last_step = self.steps + _limit("steps", steps)
        last_episode = self.episodes + _limit("episodes", episodes)
        if rollout is not None:
            rollout = whole_number("rollout", rollout, 1)
            _require_actors(self.envs)
        self._publish_unseen()
        if self._observations is None:
            self.reset(self._seed)

        def is_done(in_flight: int = 0) -> bool:
            return self.steps + in_flight >= last_step or self.episodes >= last_episode

        if rollout is None and self._batch_size < self.envs.num_envs:
            return self._run_first_ready(policy, is_done)
        while not is_done():
            if rollout is None:
                self._publish(*self._play_together(policy))
            else:
                batches_left = (last_step - self.steps) / self.envs.num_envs
                self._roll_out(policy, math.ceil(min(rollout, batches_left)))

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
        self._turns, self._unseen = state.get("turns", self._everyone), None
        count = sum(name.startswith("observation") for name in state)
        self._observations = [state[f"observation{n}"] for n in range(count)]

    def _place(self, envs: range) -> Place:
        assert self._observations is not None
        rows = slice(envs.start, envs.stop)
        observations = [leaf[rows] for leaf in self._observations]
        is_due = self._autoresets.is_due[rows].copy()
        return Place(observations, self._is_first[rows], is_due, self._caller.carry_of(envs))

    def _go_to(self, places: dict[range, Place]) -> None:
        for envs, place in places.items():
            self._caller.set_carry(envs, place.carry)
        observations, is_first, is_due, _ = zip(*places.values(), strict=True)
        self._is_first, self._autoresets.is_due[:] = map(np.concatenate, (is_first, is_due))
        self._observations = [np.concatenate(parts) for parts in zip(*observations, strict=True)]

    def _roll_out(self, policy: Policy, length: int) -> None:
        from envbatch._driver.parcel import Parcel  # which loads cloudpickle

        parcel, tours = Parcel(policy, self), []
        for envs in self.envs._shares:
            make_player = functools.partial(_player_on_actor, self._caller.initial_of(envs))
            tours.append(Tour(envs, length, parcel, make_player, self._place(envs), self._observed))
        self._observations = None
        try:
            try:
                self.envs._host(tours)
            finally:
                self._unseen = Rollout(tours, self.envs._results, self._observed, self._acted)
                if b"unstarted" not in self.envs._phase_names():
                    self._go_to({tour.envs: tour.place for tour in tours})
        except Exception:
            self._publish_unseen()
            raise
        self._publish_unseen()

    def _publish_unseen(self) -> None:
        """If a callback raises, the rest wait for the next run, which so leaves no gap."""
        while self._unseen:
            try:
                step, is_autoreset = self._unseen.pop()
            except Exception:
                self._observations = self._unseen = None
                raise
            self._publish(step, is_autoreset)
        self._unseen = None

    def _play_together(self, policy: Policy) -> tuple[Step, NDArray[np.bool_]]:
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
        return step, is_autoreset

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
            rows, finals = read_finals(self._observed.space, result)
            if finals is not None:
                reached = self._observed.replaced(following, rows, finals, slice(None))
        info = result[4]
        if self._steps_are_kept and self._infos_are_reused:
            info = deepcopy(info)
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
            info=info,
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


def _require_actors(envs: Any) -> None:
    if getattr(getattr(envs, "unwrapped", envs), "backend", None) != "ray":
        raise ValueError(
            "rollout sends the policy to Ray's actors, and these envs have none. Make them with "
            "backend='ray', or leave rollout out."
        )
    if envs is not envs.unwrapped:
        raise ValueError(
            f"With rollout the envs step on the actors, where {type(envs).__name__} cannot see "
            "them. Wrap the single envs instead, with make_vec's wrappers=, or leave rollout out."
        )


def _player_on_actor(carry: Any, pool: PoolVectorEnv, moves: Moves, place: Place) -> Driver:
    driver = Driver(pool, carry=carry)
    driver.envs = moves
    driver._go_to({range(pool.num_envs): place})
    return driver


def _limit(name: str, count: int | None) -> float:
    return math.inf if count is None else whole_number(name, count, 0)


_Leaves = LeafFormat  # stored pickles have this name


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
