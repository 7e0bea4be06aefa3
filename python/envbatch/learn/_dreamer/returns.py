"""Lambda-returns, and the scale that makes one entropy weight suit every env."""

import torch
from torch import Tensor, nn

_PERCENTILES, _RATE = (0.05, 0.95), 0.01


def lambda_returns(rewards: Tensor, discounts: Tensor, values: Tensor, trust: Tensor) -> Tensor:
    """The return from each state, given for [time, ...] what came with the state after it.

    `trust` is how far the next state's return counts in the place of its value.
    """
    at_once, carried = rewards + discounts * (1 - trust) * values, discounts * trust
    returns = [values[-1]]
    for own, share in zip(at_once.flip(0), carried.flip(0), strict=True):
        returns.append(torch.addcmul(own, share, returns[-1]))
    return torch.stack(returns[:0:-1])


class ReturnScale(nn.Module):
    """A running mean of the range of returns, without their outliers."""

    def __init__(self) -> None:
        super().__init__()
        self.range: Tensor
        self.register_buffer("range", torch.zeros(()))

    def forward(self, returns: Tensor) -> Tensor:
        """Small returns are not scaled up, since they may be only noise."""
        ordered = returns.flatten().sort().values
        low, high = (ordered[round(share * (len(ordered) - 1))] for share in _PERCENTILES)
        return self.range.lerp_(high - low, _RATE).clamp_min(1)
