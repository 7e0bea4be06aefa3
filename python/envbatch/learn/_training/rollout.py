"""Collects on-policy experience, and estimates its advantages."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from torch import Tensor

from envbatch._vector.autoresets import Autoresets, autoreset_mode_of
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Envs
from envbatch._vector.games import finished_scores, keeps_scores
from envbatch._vector.space_tree import SpaceTree
from envbatch.learn._devices import upload
from envbatch.learn._masks import MaskReader
from envbatch.learn._networks.memory import Past
from envbatch.learn._networks.spaces import into_space
from envbatch.learn._training.progress import RecentReturns, Stopwatch
from envbatch.wrappers._finals import read_finals

# From observations, noise, any masks and any memory's past. It gives the actions as the network has
# them, the actions as the envs take them, and the memory's next state.
Act = Callable[
    [list[Tensor], Tensor, Tensor | None, Past | None], tuple[Tensor, Tensor, Tensor | None]
]


class Rollout:
    """Tensors of shape [time, env, ...] on the device. There is one more observation than steps.

    The envs write straight into host memory, which for CUDA is pinned. With several vector envs,
    the device chooses the actions of each while the next one steps.
    """

    def __init__(
        self,
        groups: Sequence[Envs],
        tree: SpaceTree,
        length: int,
        device: torch.device,
        masked_counts: Sequence[int] = (),
        state_size: int = 0,
    ) -> None:
        """It reads masks if given the choices' counts, and keeps a state if that has a size."""
        self.length, self.num_envs = length, sum(envs.num_envs for envs in groups)
        self._tree, self._device = tree, device
        shape = (length, self.num_envs)
        self._host = [
            self._in_host_memory((length + 1, self.num_envs, *(leaf.shape or ())), leaf.dtype)
            for leaf in tree.leaves
        ]
        self.observations = [leaf.to(device) for leaf in self._host]
        self._arrays = [leaf.numpy() for leaf in self._host]
        # What else the policy is told with each observation.
        self._host_cues: dict[str, Tensor] = {}
        if masked_counts:
            mask_shape = (length + 1, self.num_envs, sum(masked_counts))
            self._host_cues["masks"] = self._in_host_memory(mask_shape, bool)
        if state_size:
            self._host_cues["is_first"] = self._in_host_memory((length + 1, self.num_envs), bool)
        self._cue_arrays = {name: each.numpy() for name, each in self._host_cues.items()}
        self._cues = {name: each.to(device) for name, each in self._host_cues.items()}
        self.masks, self._starts = self._cues.get("masks"), self._cues.get("is_first")
        self._memory = torch.zeros(self.num_envs, state_size, device=device)
        self._rewards = np.zeros(shape)
        self._terminated, self._truncated = np.zeros(shape, bool), np.zeros(shape, bool)
        # False where an env ignored its action, and only started its next episode.
        self._is_real = np.ones(shape, bool)
        self._sums_rewards = np.ones(self.num_envs, bool)
        self.returns = RecentReturns(self.num_envs)
        self._groups, start = [], 0
        for envs in groups:
            rows = slice(start, start := start + envs.num_envs)
            group = _Group(MaskReader(envs, masked_counts) if masked_counts else envs, rows, device)
            self._groups.append(group)
            self._sums_rewards[group.rows] = not group.plays_games
        self._actions: Tensor | None = None

    def reset(self, seed: int) -> None:
        for group in self._groups:
            self._put(self.length, group.rows, group.envs.reset(seed=seed + group.rows.start)[0])
            group.autoresets.note_reset()
            self._note_cues(group, self.length, True)

    def state(self) -> dict[str, NDArray[Any]]:
        leaves = {f"observation{number}": leaf[-1] for number, leaf in enumerate(self._arrays)}
        is_due = np.concatenate([group.autoresets.is_due for group in self._groups])
        cues = {name: array[-1] for name, array in self._cue_arrays.items()}
        if self._starts is not None:
            cues["memory"] = self._memory.cpu().numpy()
        return {"is_filler": is_due, **leaves, **cues}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name, array in self.state().items():
            array[...] = state[name]
        for group in self._groups:
            group.autoresets.is_due[:] = state["is_filler"][group.rows]
        if self._starts is not None:
            self._memory.copy_(torch.from_numpy(state["memory"]))

    def past(self) -> Past | None:
        """Of all the observations of the last rollout, if the policy has a memory."""
        return None if self._starts is None else Past(self._first_memory, self._starts.flatten())

    @torch.no_grad()
    def collect(self, act: Act, noise: Tensor, stopwatch: Stopwatch) -> None:
        self._finals: list[tuple[NDArray[np.intp], list[NDArray[Any]]]] = []
        for leaf in (*self._arrays, *self._cue_arrays.values()):
            leaf[0] = leaf[-1]
        self._first_memory = self._memory.clone()
        for group in self._groups:
            self._begin_choosing(group, 0, act, noise, stopwatch)
        for time in range(self.length):
            for group in self._groups:
                actions = group.chosen_actions()
                stopwatch.lap("policy")
                self._step(group, time, actions)
                if self._cues:
                    self._note_cues(group, time + 1, self._starting(group, time))
                stopwatch.lap("env")
                self._begin_choosing(group, time + 1, act, noise, stopwatch)
        self._finish()
        stopwatch.lap("copy")

    def _begin_choosing(
        self, group: "_Group", time: int, act: Act, noise: Tensor, stopwatch: Stopwatch
    ) -> None:
        leaves = [leaf[time, group.rows] for leaf in self.observations]
        if self._device.type != "cpu":
            for leaf, host in zip(leaves, self._host, strict=True):
                leaf.copy_(host[time, group.rows], non_blocking=True)
            for name, host in self._host_cues.items():
                self._cues[name][time, group.rows].copy_(host[time, group.rows], non_blocking=True)
            stopwatch.lap("copy")
        if time < self.length:
            mask, past = None if self.masks is None else self.masks[time, group.rows], None
            if self._starts is not None:
                past = Past(self._memory[group.rows], self._starts[time, group.rows])
            actions, decoded, state = act(leaves, noise[time, group.rows], mask, past)
            if state is not None:
                self._memory[group.rows] = state
            if self._actions is None:
                self._actions = actions.new_empty(self.length, self.num_envs, *actions.shape[1:])
            self._actions[time, group.rows] = actions
            group.download(decoded)
        stopwatch.lap("policy")

    def _step(self, group: "_Group", time: int, actions: NDArray[Any]) -> None:
        rows = group.rows
        flags = self._terminated[time, rows], self._truncated[time, rows]
        if group.rewards is None:
            result = group.envs.step(actions)
            self._put(time + 1, rows, result[0])
            flags[0][:], flags[1][:] = result[2:4]
        else:
            observations = self._tree.nest(leaf[time + 1, rows] for leaf in self._arrays)
            result = group.envs.step(actions, out=Buffers(observations, group.rewards, *flags))
        self._rewards[time, rows] = result[1]
        np.logical_not(group.autoresets.note_step(*flags), self._is_real[time, rows])
        if group.plays_games:
            outcome = np.arange(group.envs.num_envs), flags[0], flags[0] | flags[1]
            self.returns.finished.extend(finished_scores(group.envs, *outcome))
        if group.mode is AutoresetMode.NEXT_STEP or not (ended := flags[0] | flags[1]).any():
            return

        # Only a truncated episode's final observation is worth anything.
        (cut,) = (flags[1] > flags[0]).nonzero()
        if len(cut):
            leaves = [leaf[time + 1, rows].copy() for leaf in self._arrays]
            which, finals = read_finals(group.envs.single_observation_space, result)
            for leaf, values in zip(
                leaves, self._tree.flatten(finals, "") if len(which) else (), strict=False
            ):
                leaf[which] = values
            self._finals.append(
                (time * self.num_envs + rows.start + cut, [leaf[cut] for leaf in leaves])
            )
        if group.mode is AutoresetMode.DISABLED:
            firsts, _ = group.envs.reset(options={"reset_mask": ended.copy()})
            for leaf, values in zip(self._arrays, self._tree.flatten(firsts, ""), strict=True):
                leaf[time + 1, rows][ended] = values[ended]

    def _starting(self, group: "_Group", time: int) -> NDArray[np.bool_]:
        ended = self._terminated[time, group.rows] | self._truncated[time, group.rows]
        return group.autoresets.starting(~self._is_real[time, group.rows], ended)

    def _note_cues(self, group: "_Group", time: int, is_first: NDArray[np.bool_] | bool) -> None:
        if self.masks is not None:
            self._cue_arrays["masks"][time, group.rows] = group.envs.current
        if self._starts is not None:
            self._cue_arrays["is_first"][time, group.rows] = is_first

    def _finish(self) -> None:
        ended = self._terminated | self._truncated
        is_real = self._is_real.copy()
        for rewards, ends in zip(self._rewards * is_real, ended, strict=True):
            self.returns.add(slice(None), rewards, ends & self._sums_rewards)
        assert self._actions is not None
        self.actions = self._actions
        self.real_rewards = self._rewards[is_real].astype(np.float32)
        self.rewards, self.terminated, self.ended, self.is_real = (
            upload(array, self._device)
            for array in (self._rewards.astype(np.float32), self._terminated.copy(), ended, is_real)
        )
        # The final observations that the next row does not hold, and their places in [time * env].
        self.final_places: Tensor | None = None
        if self._finals:
            places, leaves = zip(*self._finals, strict=True)
            self.final_places = upload(np.concatenate(places), self._device)
            self.finals = [
                upload(np.concatenate(each), self._device) for each in zip(*leaves, strict=True)
            ]

    def _put(self, time: int, rows: slice, observations: Any) -> None:
        for leaf, values in zip(self._arrays, self._tree.flatten(observations, ""), strict=True):
            leaf[time, rows] = values

    def _in_host_memory(self, shape: tuple[int, ...], dtype: Any) -> Tensor:
        dtype = torch.from_numpy(np.empty(0, dtype)).dtype
        return torch.zeros(shape, dtype=dtype, pin_memory=self._device.type == "cuda")


class _Group:
    """One vector env, and its actions on their way back from the device."""

    def __init__(self, envs: Any, rows: slice, device: torch.device) -> None:
        self.envs, self.rows, self.mode = envs, rows, autoreset_mode_of(envs)
        self.autoresets, self.plays_games = Autoresets(envs), keeps_scores(envs)
        # In the envs' own dtype, if they can write into buffers.
        self.rewards = envs.allocate().rewards if hasattr(envs, "allocate") else None
        self._device, self._action_space = device, envs.single_action_space
        self._arrival = torch.cuda.Event() if device.type == "cuda" else None

    def download(self, actions: Tensor) -> None:
        # Without blocking, torch copies into pinned memory.
        self._actions = actions.to("cpu", non_blocking=True)
        if self._arrival is not None:
            self._arrival.record(torch.cuda.current_stream(self._device))

    def chosen_actions(self) -> NDArray[Any]:
        if self._arrival is not None:
            self._arrival.synchronize()
        return into_space(self._actions.numpy(), self._action_space)


def estimate_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    ended: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Generalised advantage estimation (Schulman and others, 2016), over [time, env].

    A truncated episode would have gone on, so it is worth the value of its last observation. A
    terminated one is worth nothing more. No advantage flows back across either kind of end.
    """
    advantages = rewards + gamma * next_values * ~terminated - values
    carried = gamma * gae_lambda * ~ended
    # Each pass doubles how far the sums reach, so a long rollout takes few operations.
    reach = 1
    while reach < len(rewards):
        advantages[:-reach] += carried[:-reach] * advantages[reach:]
        carried[:-reach] = carried[:-reach] * carried[reach:]
        reach *= 2
    return advantages
