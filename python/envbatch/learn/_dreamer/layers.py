"""The layers that every network of the agent is made of."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_NORM_EPSILON = 1e-4
# Of a standard normal that is cut off at two deviations.
_TRUNCATED_DEVIATION = 0.8796


def symlog(values: Tensor) -> Tensor:
    """Close to the identity near zero, and logarithmic far from it."""
    return values.abs().log1p().copysign(values)


def symexp(values: Tensor) -> Tensor:
    return values.abs().expm1().copysign(values)


def initial_weights(*shape: int, fan_in: int, scale: float = 1.0) -> nn.Parameter:
    draws = torch.randn(shape)
    # A draw beyond the cut is folded back, which is close enough to drawing again.
    return nn.Parameter(draws.fmod(2) * (scale / _TRUNCATED_DEVIATION / fan_in**0.5))


def linear(inputs: int, outputs: int, scale: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    layer.weight = initial_weights(outputs, inputs, fan_in=inputs, scale=scale)
    nn.init.zeros_(layer.bias)
    return layer


class Activation(nn.Module):
    """RMS normalisation over the last axis, and then SiLU."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(shape))

    def forward(self, values: Tensor) -> Tensor:
        squares = torch.linalg.vector_norm(values, dim=-1, keepdim=True).square()
        factors = (squares / values.shape[-1] + _NORM_EPSILON).rsqrt()
        return functional.silu(values * factors * self.scale, inplace=not values.requires_grad)


def perceptron(inputs: int, widths: Sequence[int]) -> nn.Sequential:
    pairs = itertools.pairwise([inputs, *widths])
    return nn.Sequential(*(each for a, b in pairs for each in (linear(a, b), Activation(b))))


def head(inputs: int, widths: Sequence[int], outputs: int, scale: float = 1.0) -> nn.Sequential:
    return nn.Sequential(*perceptron(inputs, widths), linear([inputs, *widths][-1], outputs, scale))


class BlockLinear(nn.Module):
    """A linear layer in which each block of outputs sees only its own block of inputs.

    It takes and gives [block, batch, numbers of a block].
    """

    def __init__(self, blocks: int, inputs: int, outputs: int, fan_in: int | None = None) -> None:
        super().__init__()
        self.weight = initial_weights(blocks, inputs, outputs, fan_in=fan_in or inputs)
        self.bias = nn.Parameter(torch.zeros(blocks, 1, outputs))

    def forward(self, blocks: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, blocks, self.weight)
