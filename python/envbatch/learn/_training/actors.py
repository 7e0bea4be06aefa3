"""Choosing one vector env's actions through a rollout, on the CPU or on a device."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from numpy.typing import NDArray
from torch import Tensor

# From observations and noise to the actions as the network has them, and as the envs take them.
Act = Callable[[list[Tensor], Tensor], tuple[Tensor, Tensor]]
# Makes a function faster, as `Training.graphed` does, or gives it back.
Accelerate = Callable[[Callable[..., Any]], Callable[..., Any]]


class Actor(Protocol):
    """Its tensors are [time, env, ...], and hold only its own envs."""

    def start(self, noise: Tensor) -> None:
        """Begins a rollout, whose first observations the envs have written."""

    def choose(self) -> None:
        """Begins to choose the next actions, for the observations that were last written."""

    def chosen(self) -> NDArray[Any]:
        """Waits for them. The envs may then write again, and may keep this array."""

    def finish(self) -> Tensor:
        """Keeps the last observations, and gives the rollout's actions as the network has them."""


class HostActor:
    """On a CPU, where the envs write straight into the rollout."""

    def __init__(self, act: Act, observations: list[Tensor]) -> None:
        self._act, self._observations = act, observations

    def start(self, noise: Tensor) -> None:
        self._noise, self._actions = noise, list[Tensor]()

    def choose(self) -> None:
        time = len(self._actions)
        leaves = [leaf[time] for leaf in self._observations]
        actions, self._decoded = self._act(leaves, self._noise[time])
        self._actions.append(actions)

    def chosen(self) -> NDArray[Any]:
        return self._decoded.numpy().copy()

    def finish(self) -> Tensor:
        return torch.stack(self._actions)


class DeviceActor:
    """On a device. The envs write each step into `written`, which for CUDA is pinned."""

    def __init__(
        self, act: Act, observations: list[Tensor], written: list[Tensor], accelerate: Accelerate
    ) -> None:
        self._step = _DeviceStep(act, observations, written)
        self._launch = accelerate(self._step.run)
        self._device = observations[0].device
        self._arrival = torch.cuda.Event() if self._device.type == "cuda" else None

    def start(self, noise: Tensor) -> None:
        self._step.start(noise)
        if self._arrival is not None:
            self._stream = torch.cuda.current_stream(self._device)

    def choose(self) -> None:
        self._launch()
        if self._arrival is not None:
            self._arrival.record(self._stream)

    def chosen(self) -> NDArray[Any]:
        if self._arrival is not None:
            self._arrival.synchronize()
        return self._step.decoded.numpy().copy()

    def finish(self) -> Tensor:
        self._step.store_last()
        return self._step.actions


class _DeviceStep:
    """All of a step's work, from the observations' upload to the actions' download.

    The host's calls cost more than this work does. So it uses only tensors that last, and counts
    the time on the device, which lets one CUDA graph stand for every step.
    """

    def __init__(self, act: Act, observations: list[Tensor], written: list[Tensor]) -> None:
        self._act, self._observations, self._written = act, observations, written
        self._latest = [torch.empty_like(leaf[0]) for leaf in observations]
        self._time = observations[0].new_zeros(1, dtype=torch.long)
        self._noise: Tensor | None = None
        self._has_run = False

    def start(self, noise: Tensor) -> None:
        self._noise = noise.clone() if self._noise is None else self._noise.copy_(noise)
        self._time.zero_()

    def run(self) -> None:
        assert self._noise is not None
        for latest, written in zip(self._latest, self._written, strict=True):
            latest.copy_(written, non_blocking=True)
        actions, decoded = self._act(self._latest, self._noise.index_select(0, self._time)[0])
        if not self._has_run:
            self.actions = actions.new_empty(len(self._noise), *actions.shape)
            self.decoded = torch.zeros(
                decoded.shape, dtype=decoded.dtype, pin_memory=decoded.is_cuda
            )
            self._has_run = True
        self.decoded.copy_(decoded, non_blocking=True)
        self.actions.index_copy_(0, self._time, actions[None])
        for leaf, latest in zip(self._observations, self._latest, strict=True):
            _as_words(leaf).index_copy_(0, self._time, _as_words(latest[None]))
        self._time += 1

    def store_last(self) -> None:
        for leaf, written in zip(self._observations, self._written, strict=True):
            leaf[-1].copy_(written, non_blocking=True)


def _as_words(leaf: Tensor) -> Tensor:
    """`index_copy_` lacks some dtypes, and takes as long for a byte as for eight."""
    octets = leaf.view(*leaf.shape[:2], leaf[0, 0].numel()).view(torch.uint8)
    width = octets.shape[2]
    return octets.view(torch.int64) if width and width % 8 == 0 else octets
