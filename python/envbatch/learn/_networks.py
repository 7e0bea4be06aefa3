"""The policy and the value function."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from envbatch.learn._spaces import ActionCoding


class ActorCritic(nn.Module):
    """Made without memory; `initialise` or loading with `assign=True` gives it weights."""

    def __init__(self, features: int, actions: ActionCoding, hidden_sizes: Sequence[int]) -> None:
        super().__init__()
        self.is_discrete = actions.choices > 0
        with torch.device("meta"):
            self.actor = _perceptron([features, *hidden_sizes, actions.outputs])
            self.critic = _perceptron([features, *hidden_sizes, 1])
            self.log_std = nn.Parameter(torch.empty(0 if self.is_discrete else actions.outputs))

    def initialise(self, generator: torch.Generator) -> None:
        self.to_empty(device="cpu")
        nn.init.zeros_(self.log_std)
        # A small last layer starts the policy off close to uniform.
        for network, last_gain in ((self.actor, 0.01), (self.critic, 1.0)):
            for layer in network:
                if isinstance(layer, nn.Linear):
                    gain = last_gain if layer is network[-1] else math.sqrt(2)
                    nn.init.orthogonal_(layer.weight, gain, generator)
                    nn.init.zeros_(layer.bias)

    def value(self, features: Tensor) -> Tensor:
        values: Tensor = self.critic(features)
        return values.squeeze(-1)

    def policy(self, features: Tensor) -> Distribution:
        outputs = self.actor(features)
        # Validation would make the host wait for the device.
        if self.is_discrete:
            return Categorical(logits=outputs, validate_args=False)
        normal = Normal(outputs, self.log_std.exp(), validate_args=False)
        return Independent(normal, 1, validate_args=False)

    def greedy(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.actor(features)
        return outputs.argmax(-1) if self.is_discrete else outputs

    def sample(self, features: Tensor, generator: torch.Generator) -> Tensor:
        """As `policy(features).sample()`, which can draw only from torch's global generator."""
        outputs: Tensor = self.actor(features)
        if self.is_discrete:
            return torch.multinomial(outputs.softmax(-1), 1, generator=generator).squeeze(-1)
        return outputs + self.log_std.exp() * torch.empty_like(outputs).normal_(generator=generator)


def _perceptron(sizes: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.Tanh()]
    return nn.Sequential(*layers[:-1])
