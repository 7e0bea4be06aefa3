"""Collects on-policy experience, and estimates its advantages."""

from collections.abc import Sequence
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
from envbatch.learn._devices import is_host, upload
from envbatch.learn._networks.spaces import into_space
from envbatch.learn._training.actors import Accelerate, Act, Actor, DeviceActor, HostActor
from envbatch.learn._training.progress import RecentReturns, Stopwatch
from envbatch.wrappers._finals import read_finals


class Rollout:
    """Tensors of shape [time, env, ...] on the device. There is one more observation than steps.

    On a CPU the envs write straight into it. Otherwise they write each step into the same row of
    host memory, which for CUDA is pinned. With several vector envs, the device chooses the actions
    of each while the next one steps.
    """

    def __init__(
        self,
        groups: Sequence[Envs],
        tree: SpaceTree,
        length: int,
        act: Act,
        device: torch.device,
        accelerate: Accelerate = lambda function: function,
    ) -> None:
        self.length, self.num_envs = length, sum(envs.num_envs for envs in groups)
        self._tree, self._device = tree, device
        shape, is_on_host = (length, self.num_envs), is_host(device)
        self._host_rows = length + 1 if is_on_host else 1
        self._host = [
            self._in_host_memory((self._host_rows, self.num_envs, *(leaf.shape or ())), leaf.dtype)
            for leaf in tree.leaves
        ]
        self.observations = [
            leaf if is_on_host else leaf.new_empty(length + 1, *leaf.shape[1:], device=device)
            for leaf in self._host
        ]
        self._arrays = [leaf.numpy() for leaf in self._host]
        self._rewards = np.zeros(shape)
        self._terminated, self._truncated = np.zeros(shape, bool), np.zeros(shape, bool)
        # False where an env ignored its action, and only started its next episode.
        self._is_real = np.ones(shape, bool)
        self._sums_rewards = np.ones(self.num_envs, bool)
        self.returns = RecentReturns(self.num_envs)
        self._groups, start = [], 0
        for envs in groups:
            rows = slice(start, start := start + envs.num_envs)
            own = [leaf[:, rows] for leaf in self.observations]
            actor: Actor = (
                HostActor(act, own)
                if is_on_host
                else DeviceActor(act, own, [leaf[0, rows] for leaf in self._host], accelerate)
            )
            self._groups.append(group := _Group(envs, rows, actor))
            self._sums_rewards[rows] = not group.plays_games

    def reset(self, seed: int) -> None:
        for group in self._groups:
            observations, _ = group.envs.reset(seed=seed + group.rows.start)
            self._put(self._written(self.length, group.rows), observations)
            group.autoresets.note_reset()

    def state(self) -> dict[str, NDArray[Any]]:
        leaves = {f"observation{number}": leaf[-1] for number, leaf in enumerate(self._arrays)}
        is_due = np.concatenate([group.autoresets.is_due for group in self._groups])
        return {"is_filler": is_due, **leaves}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name, array in self.state().items():
            array[...] = state[name]
        for group in self._groups:
            group.autoresets.is_due[:] = state["is_filler"][group.rows]

    @torch.no_grad()
    def collect(self, noise: Tensor, stopwatch: Stopwatch) -> None:
        self._finals: list[tuple[NDArray[np.intp], list[NDArray[Any]]]] = []
        for leaf in self._arrays if self._host_rows > 1 else ():
            leaf[0] = leaf[-1]
        for group in self._groups:
            group.actor.start(noise[:, group.rows])
            group.actor.choose()
        for time in range(self.length):
            for group in self._groups:
                actions = into_space(group.actor.chosen(), group.action_space)
                stopwatch.lap("policy")
                self._step(group, time, actions)
                stopwatch.lap("env")
                if time + 1 < self.length:
                    group.actor.choose()
        self._finish()
        stopwatch.lap("copy")

    def _step(self, group: "_Group", time: int, actions: NDArray[Any]) -> None:
        rows = group.rows
        written = self._written(time + 1, rows)
        flags = self._terminated[time, rows], self._truncated[time, rows]
        if group.rewards is None:
            result = group.envs.step(actions)
            self._put(written, result[0])
            flags[0][:], flags[1][:] = result[2:4]
        else:
            out = Buffers(self._tree.nest(written), group.rewards, *flags)
            result = group.envs.step(actions, out=out)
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
            leaves = [leaf.copy() for leaf in written]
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
            for leaf, values in zip(written, self._tree.flatten(firsts, ""), strict=True):
                leaf[ended] = values[ended]

    def _finish(self) -> None:
        ended = self._terminated | self._truncated
        is_real = self._is_real.copy()
        for rewards, ends in zip(self._rewards * is_real, ended, strict=True):
            self.returns.add(slice(None), rewards, ends & self._sums_rewards)
        self.actions = torch.cat([group.actor.finish() for group in self._groups], 1)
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

    def _written(self, time: int, rows: slice) -> list[NDArray[Any]]:
        """Where the envs put the observations of that time."""
        return [leaf[time % self._host_rows, rows] for leaf in self._arrays]

    def _put(self, leaves: list[NDArray[Any]], observations: Any) -> None:
        for leaf, values in zip(leaves, self._tree.flatten(observations, ""), strict=True):
            leaf[...] = values

    def _in_host_memory(self, shape: tuple[int, ...], dtype: Any) -> Tensor:
        dtype = torch.from_numpy(np.empty(0, dtype)).dtype
        return torch.zeros(shape, dtype=dtype, pin_memory=self._device.type == "cuda")


class _Group:
    """One vector env, and what chooses its actions."""

    def __init__(self, envs: Any, rows: slice, actor: Actor) -> None:
        self.envs, self.rows, self.mode = envs, rows, autoreset_mode_of(envs)
        self.autoresets, self.plays_games = Autoresets(envs), keeps_scores(envs)
        # In the envs' own dtype, if they can write into buffers.
        self.rewards = envs.allocate().rewards if hasattr(envs, "allocate") else None
        self.actor, self.action_space = actor, envs.single_action_space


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
