"""The policy, which reads the world model's state."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from envbatch.learn._dreamer.layers import head
from envbatch.learn._networks.choices import Choices

_UNIFORM_SHARE = 0.01
_LEAST_DEVIATION, _MOST_DEVIATION = 0.1, 1.0
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class ChoosingActor(nn.Module):
    """A softmax for each choice, with a small share of uniform. Its draws are [..., choice]."""

    def __init__(self, inputs: int, widths: Sequence[int], counts: Sequence[int]) -> None:
        super().__init__()
        self.choices = Choices(counts)
        self.layers = head(inputs, widths, self.choices.size, scale=0.01)

    def forward(self, features: Tensor, noise: Tensor | None) -> Tensor:
        """The noise is Gumbel's. Without it, the likeliest."""
        logits = self.layers(features)
        if noise is None:
            return self.choices.mode(logits)
        return self.choices.sample(self.choices.mixed(logits, _UNIFORM_SHARE), noise)

    def log_prob_and_entropy(self, features: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.choices.mixed(self.layers(features), _UNIFORM_SHARE)
        return self.choices.log_prob_and_entropy(logits, draws)


class SteeringActor(nn.Module):
    """A normal whose mean lies from -1 to 1, and whose deviation is bounded too."""

    def __init__(self, inputs: int, widths: Sequence[int], size: int) -> None:
        super().__init__()
        self.layers = head(inputs, widths, 2 * size, scale=0.01)

    def forward(self, features: Tensor, noise: Tensor | None) -> Tensor:
        """The noise is normal. Without it, the mean."""
        means, deviations = self._normal(features)
        return means if noise is None else torch.addcmul(means, deviations, noise)

    def log_prob_and_entropy(self, features: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        means, deviations = self._normal(features)
        normalising = (deviations.log() + _LOG_ROOT_TWO_PI).sum(-1)
        distances = ((draws - means) / deviations).square().sum(-1)
        return -distances / 2 - normalising, normalising + means.shape[-1] / 2

    def _normal(self, features: Tensor) -> tuple[Tensor, Tensor]:
        means, spreads = self.layers(features).chunk(2, -1)
        # It starts near the greatest deviation.
        shares = (spreads + 2).sigmoid()
        return means.tanh(), _LEAST_DEVIATION + (_MOST_DEVIATION - _LEAST_DEVIATION) * shares
