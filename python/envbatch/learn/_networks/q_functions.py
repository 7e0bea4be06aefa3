"""How a value is represented: by so many numbers, called atoms, whose mean is the value."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from envbatch._support.inputs import real_number, whole_number


class QFunction(Protocol):
    atoms: int

    def loss(self, predicted: Tensor, target: Tensor) -> Tensor:
        """From two tensors of [batch, atoms] to one of [batch]."""


class Mean:
    """The squared error, which grows only linearly beyond `huber` if that is given."""

    atoms = 1

    def __init__(self, huber: float | None = None) -> None:
        self._huber = None if huber is None else real_number("huber", huber, 1e-9)

    def loss(self, predicted: Tensor, target: Tensor) -> Tensor:
        if self._huber is None:
            return (predicted - target).square().sum(-1) / 2
        return functional.huber_loss(predicted, target, reduction="none", delta=self._huber).sum(-1)


class Quantile:
    """Quantile regression (Dabney and others, 2018)."""

    def __init__(self, quantiles: int = 32) -> None:
        self.atoms = whole_number("quantiles", quantiles, 1, 1024)

    def loss(self, predicted: Tensor, target: Tensor) -> Tensor:
        levels = (torch.arange(self.atoms, device=predicted.device) + 0.5) / self.atoms
        predicted, target = torch.broadcast_tensors(predicted[:, None, :], target[:, :, None])
        tilt = torch.where(target < predicted, 1 - levels, levels)
        return (tilt * functional.huber_loss(predicted, target, reduction="none")).mean((1, 2))
