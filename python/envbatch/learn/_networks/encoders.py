"""Encoders take a list of tensors, any images and then one vector, to a batch of features."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from envbatch._support.inputs import one_of, whole_number

Shapes = Sequence[tuple[int, ...]]


class MLP(nn.Module):
    def __init__(
        self, shapes: Shapes, hidden_sizes: Sequence[int], activation: str = "relu"
    ) -> None:
        super().__init__()
        self.activation = one_of("activation", activation, {"relu": torch.relu, "tanh": torch.tanh})
        sizes = [sum(math.prod(shape) for shape in shapes), *hidden_sizes]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(sizes))

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        hidden = (
            inputs[0] if len(inputs) == 1 else torch.cat([each.flatten(1) for each in inputs], 1)
        )
        for layer in self.layers:
            hidden = self.activation(layer(hidden))
        return hidden


class _Convolutional(nn.Module):
    """A tower for each image, whose outputs join the vector in a perceptron."""

    def __init__(
        self, shapes: Shapes, hidden_sizes: Sequence[int], towers: list[nn.Module]
    ) -> None:
        super().__init__()
        if not towers:
            raise ValueError(f"{type(self).__name__} needs an image, with sides of at least 36.")
        self.towers = nn.ModuleList(towers)
        outputs = [
            tower(torch.zeros(1, *shape)).shape
            for tower, shape in zip(towers, shapes, strict=False)
        ]
        self.top = MLP([*outputs, shapes[-1]], hidden_sizes)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        seen = [tower(image) for tower, image in zip(self.towers, inputs, strict=False)]
        features: Tensor = self.top([*seen, inputs[-1]])
        return features


class NatureCNN(_Convolutional):
    """DQN's three convolutions (Mnih and others, 2015)."""

    def __init__(
        self, shapes: Shapes, hidden_sizes: Sequence[int], channels: Sequence[int] = (32, 64, 64)
    ) -> None:
        def tower(inputs: int) -> nn.Module:
            layers: list[nn.Module] = []
            for outputs, (side, stride) in zip(channels, ((8, 4), (4, 2), (3, 1)), strict=True):
                layers += [nn.Conv2d(inputs, outputs, side, stride), nn.ReLU(inplace=True)]
                inputs = outputs
            return nn.Sequential(*layers)

        super().__init__(shapes, hidden_sizes, [tower(shape[0]) for shape in shapes[:-1]])


class ImpalaCNN(_Convolutional):
    """IMPALA's residual network (Espeholt and others, 2018)."""

    def __init__(
        self, shapes: Shapes, hidden_sizes: Sequence[int], channels: Sequence[int] = (16, 32, 32)
    ) -> None:
        def tower(inputs: int) -> nn.Module:
            layers: list[nn.Module] = []
            for outputs in (whole_number("channels", each, 1) for each in channels):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
                layers += [_Residual(outputs), _Residual(outputs)]
                inputs = outputs
            return nn.Sequential(*layers, nn.ReLU())

        super().__init__(shapes, hidden_sizes, [tower(shape[0]) for shape in shapes[:-1]])


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(images.relu()).relu())
        return images + change
