"""Optimisers, on weights that lie in one tensor.

A small network's update is mostly the overhead of each operation, and these have a few however many
layers there are. Their state is all on the device, so a CUDA graph can hold it.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from envbatch.learn._ranks import Ranks

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999
# Keeps the averages of a dead unit from decaying into subnormal numbers, which are very slow.
_FLOOR = 1e-18


def flatten_weights(module: nn.Module) -> Tensor:
    """Makes the module's parameters views of one tensor, and returns that."""
    parameters = list(module.parameters())
    weights = torch.cat([each.detach().flatten() for each in parameters])
    for parameter, part in zip(
        parameters, weights.split([each.numel() for each in parameters]), strict=True
    ):
        parameter.data = part.view_as(parameter)
    return weights


class Optimiser:
    def __init__(
        self, module: nn.Module, weights: Tensor, epsilon: float, max_norm: float | None
    ) -> None:
        self._parameters, self._weights = list(module.parameters()), weights
        self._epsilon, self._max_norm = epsilon, max_norm
        # Kept between updates, since a large tensor's fresh pages cost more than filling it does.
        self._gradient = torch.empty_like(weights)
        self.rate = weights.new_zeros(())
        self.state = {
            "count": weights.new_zeros(()),
            "mean": torch.zeros_like(weights),
            "square": torch.zeros_like(weights),
        }

    def minimise(self, loss: Tensor, ranks: Ranks | None = None) -> None:
        minimise_together(loss, [self], ranks)

    def _step(self, gradient: Tensor) -> None:
        raise NotImplementedError


def minimise_together(
    loss: Tensor, optimisers: Sequence[Optimiser], ranks: Ranks | None = None
) -> None:
    """With one backward pass, through weights that none of them has changed yet."""
    every = itertools.chain.from_iterable(each._parameters for each in optimisers)
    wanted = [each for each in every if each.requires_grad]
    found = iter(torch.autograd.grad(loss, wanted, allow_unused=True, materialize_grads=True))
    for optimiser in optimisers:
        parts = [
            # Older torch's zeros for an unused weight track gradients.
            (next(found).detach() if each.requires_grad else torch.zeros_like(each)).flatten()
            for each in optimiser._parameters
        ]
        gradient = torch.cat(parts, out=optimiser._gradient)
        if ranks is not None:
            ranks.average(gradient)
        if (limit := optimiser._max_norm) is not None:
            gradient *= (limit / (torch.linalg.vector_norm(gradient) + 1e-6)).clamp_max(1)
        optimiser._step(gradient)


class Adam(Optimiser):
    def _step(self, gradient: Tensor) -> None:
        gradient += _FLOOR
        count, mean, square = self.state.values()
        # The function, since the class's hooks and checks take longer than a small network's step.
        adam(
            [self._weights],
            [gradient],
            [mean],
            [square],
            [],
            [count],
            fused=True,
            amsgrad=False,
            beta1=_MEAN_DECAY,
            beta2=_SQUARE_DECAY,
            lr=self.rate,
            weight_decay=0.0,
            eps=self._epsilon,
            maximize=False,
        )


class LaProp(Optimiser):
    """Adam with the momentum after the normalisation (Ziyin and others, 2020).

    First each tensor's gradient is shortened to a share of the tensor's own length, which is
    adaptive gradient clipping (Brock and others, 2021).
    """

    _SHARE, _LEAST_LENGTH = 0.3, 1e-3

    def _step(self, gradient: Tensor) -> None:
        sizes = [each.numel() for each in self._parameters]
        parts = gradient.split(sizes)
        own, moves = (
            torch.stack([torch.linalg.vector_norm(each) for each in tensors])
            for tensors in (self._weights.split(sizes), parts)
        )
        limits = self._SHARE * own.clamp_min(self._LEAST_LENGTH)
        for part, factor in zip(parts, limits / moves.maximum(limits), strict=True):
            part.mul_(factor)

        count, mean, square = self.state.values()
        count += 1
        square.lerp_(gradient.square(), 1 - _SQUARE_DECAY).clamp_min_(self._epsilon**2)
        gradient /= (square / (1 - _SQUARE_DECAY**count)).sqrt_()
        mean.lerp_(gradient.add_(_FLOOR), 1 - _MEAN_DECAY)
        self._weights.addcmul_(mean, self.rate / (1 - _MEAN_DECAY**count), value=-1)
