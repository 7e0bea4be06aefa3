"""Wrappers that decide when each env steps or resets: time limits and repeated actions."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from envbatch._backends.actions import ActionFormat
from envbatch._backends.base import Seed
from envbatch._backends.buffers import Buffers
from envbatch._backends.selection import checked_env_ids
from envbatch._backends.space_tree import SpaceTree
from envbatch._inputs import whole_number
from envbatch.wrappers._base import (
    Envs,
    Mask,
    Wrapper,
    everyone_or,
    has_whole_contract,
    require_masked_reset,
)
from envbatch.wrappers._finals import read_finals, write_finals
from envbatch.wrappers._history import require_arrays
from envbatch.wrappers._table import Ids, ResultTable

# A step cannot be interrupted.
_MOST_REPEATS = 10_000


class _Stepper(Wrapper):
    """Results gather in a table, and an env's row is handed out once the env is `_ready`."""

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        size, self._action_tree = self.num_envs, SpaceTree(env.single_action_space)
        require_arrays(self, self._tree)
        require_arrays(self, self._action_tree)
        leaves = self._action_tree.leaves
        self._formats = [ActionFormat(type(self).__name__, leaf, size) for leaf in leaves]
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
        """Step every env. With `out`, write into its four buffers and return them."""
        if out is not None:
            return super().step(actions, out)
        self._send(actions, None)
        self._collect(self.num_envs)
        return self._table.take(self._everyone)

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        """Start to reset every env, for `recv` to return. Discards work in flight."""
        super().async_reset(seed=seed, options=options)
        self._inner_in_flight, self._is_sent[:] = self.num_envs, True

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """Start to step the given envs, or all of them, for `recv` to return."""
        self._require_whole_contract("send")
        self._send(actions, checked_env_ids(env_ids, self.num_envs))

    def recv(self) -> Any:
        """What `step` returns, for the first `batch_size` envs to finish: `info["env_id"]`."""
        if not self._in_flight:
            raise RuntimeError(
                "recv() has nothing to wait for. Call async_reset() or send() first."
            )
        envs = self._collect(min(self.batch_size, self._in_flight))
        result = self._table.take(envs)
        result[4].update(env_id=envs.astype(np.int32), _env_id=np.ones(len(envs), bool))
        return result

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        """The whole state of each of the given envs, or of all, but for shared statistics."""
        self._require_received(checked_env_ids(env_ids, self.num_envs))
        return super().snapshot(env_ids)

    def restore(self, snapshots: Any, env_ids: Any = None, *, allow_pickle: bool = False) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change."""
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
        leaves = self._action_tree.flatten(actions, "actions")
        for held, form, values in zip(self._held, self._formats, leaves, strict=True):
            held[everyone_or(env_ids)] = form.checked(values, env_ids)
        self._begin(envs)
        self._is_sent[envs] = True
        self._in_flight += len(envs)

    def _launch(self, envs: Ids) -> None:
        actions = self._action_tree.nest(held[envs] for held in self._held)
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


class TimeLimit(_Stepper):
    """Truncates episodes after `max_episode_steps`. `make_vec`'s own argument is much faster."""

    def __init__(self, env: Envs, max_episode_steps: int) -> None:
        super().__init__(env)
        require_masked_reset(env, "TimeLimit")
        self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        self._steps = np.zeros(self.num_envs, np.int64)
        # Ended by this limit alone, so that the inner env knows nothing of it.
        self._is_cut = np.zeros(self.num_envs, bool)
        self._awaits_reset = np.zeros(self.num_envs, bool)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {"is_filler": self._is_filler, "steps": self._steps, "is_cut": self._is_cut}

    def _on_reset(self, seed: Seed, mask: Mask) -> None:
        self._steps[everyone_or(mask)] = self._is_cut[everyone_or(mask)] = 0

    def _forget_work(self) -> None:
        super()._forget_work()
        self._awaits_reset[:] = False

    def _begin(self, envs: Ids) -> None:
        cut = envs[self._is_cut[envs]]
        if len(cut) and not self._resets_next_step:
            raise ResetNeeded(
                f"env {cut[0]} has ended and will not reset itself. Call "
                'reset(options={"reset_mask": terminated | truncated}). No env was stepped.'
            )
        # Other envs than ours can only step all at once, and the cut ones' steps are thrown away.
        self._launch(envs[~self._is_cut[envs]] if has_whole_contract(self) else envs)
        self._awaits_reset[cut] = True

    def _arrive(self, envs: Ids, result: Any) -> None:
        table, ended, was_cut = self._table, result[2] | result[3], self._is_cut[envs]
        steps = np.where(self._fillers(ended, envs), 0, self._steps[envs] + 1)
        is_late = steps >= self.max_episode_steps
        table.put(envs, (*result[:3], result[3] | is_late, result[4]))
        self._steps[envs] = steps * ~ended
        self._is_cut[envs] = was_cut | is_late & ~ended
        if self._resets_at_once:
            self._awaits_reset[envs] = was_cut = self._is_cut[envs]
        self._ready.extend(envs[~was_cut].tolist())

    def _is_unsettled(self) -> bool:
        return bool(self._awaits_reset.any())

    def _settle(self) -> None:
        table, (envs,) = self._table, self._awaits_reset.nonzero()
        finals: dict[str, Any] = {}
        if self._resets_at_once:
            everyone = np.arange(len(envs))
            finals = write_finals(
                self.single_observation_space, {}, everyone, table.observations(envs), len(envs)
            )
            finals.update(final_info=table.info.take(envs), _final_info=finals["_final_obs"])
        else:
            table.rewards[envs] = table.terminated[envs] = table.truncated[envs] = 0
        observations, info = self.env.reset(options={"reset_mask": self._awaits_reset.copy()})
        table.put_observations(envs, observations, envs)
        table.info.put(envs, info, envs)
        table.info.add(envs, finals)
        self._steps[envs] = self._is_cut[envs] = self._is_filler[envs] = self._awaits_reset[
            envs
        ] = 0
        self._ready.extend(envs.tolist())


class RepeatAction(_Stepper):
    """Takes each action `num_repeats` times, or until the episode ends, and sums the rewards."""

    def __init__(self, env: Envs, num_repeats: int) -> None:
        super().__init__(env)
        if not has_whole_contract(self):
            raise TypeError(
                f"{type(self).__name__} must stop the envs that end, which only envbatch's own "
                "envs and wrappers allow. Wrap the single envs instead, with make_vec's wrappers=."
            )
        self.num_repeats = whole_number("The number of repeats", num_repeats, 1, _MOST_REPEATS)
        self._taken = np.zeros(self.num_envs, np.int64)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {"is_filler": self._is_filler}

    def _forget_work(self) -> None:
        super()._forget_work()
        self._taken[:] = 0

    def _begin(self, envs: Ids) -> None:
        self._launch(envs)

    def _arrive(self, envs: Ids, result: Any) -> None:
        ended, is_repeat = result[2] | result[3], self._taken[envs] > 0
        rewards = result[1] + np.where(is_repeat, self._table.rewards[envs], 0)
        result = self._seen(envs, (result[0], rewards, *result[2:]), is_repeat)
        self._table.put(envs, result)
        taken = self._taken[envs] + 1
        is_done = self._fillers(ended, envs) | ended | (taken == self.num_repeats)
        self._taken[envs] = taken * ~is_done
        self._ready.extend(envs[is_done].tolist())
        if not is_done.all():
            self._launch(envs[~is_done])

    def _seen(self, envs: Ids, result: Any, is_repeat: NDArray[np.bool_]) -> Any:
        return result


class MaxAndSkipObservation(RepeatAction):
    """Repeats each action `skip` times, and gives the greater of the last two observations."""

    def __init__(self, env: Envs, skip: int = 4) -> None:
        super().__init__(env, whole_number("skip", skip, 2))
        if not self._tree.is_leaf:
            raise TypeError(
                f"MaxAndSkipObservation takes one array, not {self.single_observation_space}."
            )
        self._previous = np.zeros_like(self._table.leaves[0])

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**super()._state(), "shown": self._table.leaves[0]}

    def _after_reset(self, observations: Any, info: Any, mask: Mask) -> tuple[Any, Any]:
        # The envs outside the mask show what they showed before, not their last frame alone.
        self._table.leaves[0][everyone_or(mask)] = observations[everyone_or(mask)]
        return self._table.observations(self._everyone), info

    def _seen(self, envs: Ids, result: Any, is_repeat: NDArray[np.bool_]) -> Any:
        space, frames, info = self.single_observation_space, result[0], result[4]
        before, self._previous[envs] = self._previous[envs], frames
        rows, finals = read_finals(space, result)
        if finals is not None:
            pooled = _pooled(finals, before[rows], is_repeat[rows])
            info = write_finals(space, info, rows, pooled, len(envs))
            is_repeat = is_repeat & ~(result[2] | result[3])
        return _pooled(frames, before, is_repeat), *result[1:4], info


def _pooled(frames: NDArray[Any], before: NDArray[Any], has_two: NDArray[np.bool_]) -> NDArray[Any]:
    before[~has_two] = frames[~has_two]
    return np.maximum(frames, before)  # type: ignore[no-any-return]
