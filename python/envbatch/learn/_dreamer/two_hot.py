"""A number as a softmax over bins, so that its gradients do not grow with its size."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from envbatch.learn._dreamer.layers import head, symexp

# There are so many bins on each side of zero, and they reach to the symexp of this.
_SIDE, _REACH = 127, 20.0


class TwoHotHead(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        # With a last layer of zeros, it expects exactly 0 at first.
        self.layers = head(inputs, widths, 2 * _SIDE + 1, scale=0.0)
        positive = symexp(torch.arange(1, _SIDE + 1) * (_REACH / _SIDE))
        self.bins: Tensor
        bins = torch.cat([-positive.flip(0), positive.new_zeros(1), positive])
        self.register_buffer("bins", bins, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """The logs of the bins' probabilities."""
        return self.layers(features).log_softmax(-1)  # type: ignore[no-any-return]

    def expected(self, features: Tensor) -> Tensor:
        return self._mean(self.layers(features).softmax(-1))

    def mean(self, logs: Tensor) -> Tensor:
        return self._mean(logs.detach().exp())

    def loss(self, logs: Tensor, *targets: Tensor) -> Tensor:
        """For each target, the cross-entropy to the two bins around it whose mean it is. Summed."""
        target = torch.stack(targets, -1).clamp(self.bins[0], self.bins[-1])
        above = torch.bucketize(target, self.bins).clamp(1, 2 * _SIDE)
        low, high = self.bins[above - 1], self.bins[above]
        share = (target - low) / (high - low)
        taken = logs.gather(-1, torch.cat([above - 1, above], -1))
        return -(taken * torch.cat([1 - share, share], -1)).sum(-1)

    def _mean(self, probabilities: Tensor) -> Tensor:
        # Each bin less its mirror image first, or the outer bins' rounding would swamp the rest.
        differences = probabilities[..., _SIDE + 1 :] - probabilities[..., :_SIDE].flip(-1)
        return differences @ self.bins[_SIDE + 1 :]
