"""The policy and the value function."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from envbatch.learn._spaces import ActionCoding, ObservationCoding

# The side and stride of each convolution, from DQN (Mnih and others, 2015).
_KERNELS = ((8, 4), (4, 2), (3, 1))


class ActorCritic(nn.Module):
    """Made without memory; `initialise` or loading with `assign=True` gives it weights."""

    def __init__(
        self,
        observations: ObservationCoding,
        actions: ActionCoding,
        hidden_sizes: Sequence[int],
        conv_channels: Sequence[int],
    ) -> None:
        super().__init__()
        self.is_discrete = actions.choices > 0
        with torch.device("meta"):
            self.encoder: nn.Module = nn.Identity()
            sizes = [observations.features, *hidden_sizes]
            if observations.image_shape:
                # Images cost too much to be read twice, so the two heads share all other layers.
                self.encoder = _ImageEncoder(observations.image_shape, conv_channels, hidden_sizes)
                sizes = [self.encoder.outputs]
            self.actor = _perceptron([*sizes, actions.outputs])
            self.critic = _perceptron([*sizes, 1])
            self.log_std = nn.Parameter(torch.empty(0 if self.is_discrete else actions.outputs))

    def initialise(self, generator: torch.Generator) -> None:
        self.to_empty(device="cpu")
        nn.init.zeros_(self.log_std)
        # A small last layer starts the policy off close to uniform.
        last_gains = {self.actor[-1]: 0.01, self.critic[-1]: 1.0}
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, last_gains.get(layer, math.sqrt(2)), generator)
                nn.init.zeros_(layer.bias)

    def value(self, features: Tensor) -> Tensor:
        values: Tensor = self.critic(self.encoder(features))
        return values.squeeze(-1)

    def policy_and_value(self, features: Tensor) -> tuple[Distribution, Tensor]:
        encoded = self.encoder(features)
        return self._policy(self.actor(encoded)), self.critic(encoded).squeeze(-1)

    def _policy(self, outputs: Tensor) -> Distribution:
        # Validation would make the host wait for the device.
        if self.is_discrete:
            return Categorical(logits=outputs, validate_args=False)
        normal = Normal(outputs, self.log_std.exp(), validate_args=False)
        return Independent(normal, 1, validate_args=False)

    def greedy(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.actor(self.encoder(features))
        return outputs.argmax(-1) if self.is_discrete else outputs

    def sample(self, features: Tensor, generator: torch.Generator) -> Tensor:
        """As the policy's `sample()`, which can draw only from torch's global generator."""
        outputs: Tensor = self.actor(self.encoder(features))
        if self.is_discrete:
            return torch.multinomial(outputs.softmax(-1), 1, generator=generator).squeeze(-1)
        return outputs + self.log_std.exp() * torch.empty_like(outputs).normal_(generator=generator)


class _ImageEncoder(nn.Sequential):
    def __init__(
        self, shape: tuple[int, int, int], conv_channels: Sequence[int], hidden_sizes: Sequence[int]
    ) -> None:
        layers: list[nn.Module] = []
        channels, rows, columns = shape
        for outputs, (side, stride) in zip(conv_channels, _KERNELS, strict=True):
            layers += [nn.Conv2d(channels, outputs, side, stride), nn.ReLU()]
            channels = outputs
            rows, columns = (rows - side) // stride + 1, (columns - side) // stride + 1
        layers.append(nn.Flatten())
        sizes = [channels * rows * columns, *hidden_sizes]
        for inputs, outputs in itertools.pairwise(sizes):
            layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        super().__init__(*layers)
        self.outputs = sizes[-1]

    def forward(self, images: Tensor) -> Tensor:
        batch = images.flatten(0, -4).contiguous(memory_format=torch.channels_last)
        encoded = batch / 255 if batch.dtype == torch.uint8 else batch
        for layer in self:
            encoded = layer(encoded)
        return encoded.reshape(*images.shape[:-3], self.outputs)


def _perceptron(sizes: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.Tanh()]
    return nn.Sequential(*layers[:-1])
