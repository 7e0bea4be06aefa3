"""From observations to embeddings, and from states back to observations."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from envbatch.learn._dreamer.layers import (
    Activation,
    head,
    initial_weights,
    linear,
    perceptron,
    symexp,
    symlog,
)
from envbatch.learn._networks.choices import Choices
from envbatch.learn._networks.spaces import Features, Observations


class Embedder(nn.Module):
    """Convolutions that halve each image's sides, and a perceptron on the symlog of the vector."""

    def __init__(
        self, observations: Observations, widths: Sequence[int], channels: Sequence[int]
    ) -> None:
        super().__init__()
        *images, (vector,) = observations.shapes
        self.are_pixels = observations.images_are_pixels
        self.towers = nn.ModuleList(
            nn.Sequential(
                *(_Rescale(*pair, 0.5) for pair in itertools.pairwise([shape[0], *channels]))
            )
            for shape in images
        )
        self.dense = perceptron(vector, widths) if vector else None

    def forward(self, features: Features) -> Tensor:
        parts = [
            tower(image - 0.5 if is_pixels else symlog(image)).movedim(1, -1).flatten(1)
            for tower, image, is_pixels in zip(self.towers, features, self.are_pixels, strict=False)
        ]
        if self.dense is not None:
            parts.append(self.dense(symlog(features[-1])))
        return torch.cat(parts, 1)


class Decoder(nn.Module):
    """Pixels come from a sigmoid, other numbers as their symlog, and choices from softmaxes."""

    def __init__(
        self,
        observations: Observations,
        inputs: int,
        widths: Sequence[int],
        channels: Sequence[int],
    ) -> None:
        super().__init__()
        *images, (vector,) = observations.shapes
        self.are_pixels = observations.images_are_pixels
        self.painters = nn.ModuleList(_Painter(inputs, shape, channels) for shape in images)
        self.dense = head(inputs, widths, vector) if vector else None
        is_choice, counts = observations.choices_in_vector
        self.choices = Choices(counts) if counts else None
        self.numbers: Tensor
        self.chosen: Tensor
        for name, wanted in (("numbers", False), ("chosen", True)):
            places = [place for place, each in enumerate(is_choice) if each == wanted]
            self.register_buffer(name, torch.tensor(places, dtype=torch.long), persistent=False)

    def loss(self, states: Tensor, features: Features) -> Tensor:
        """Summed over everything in the batch."""
        total = states.new_zeros(())
        for painter, image, is_pixels in zip(
            self.painters, features, self.are_pixels, strict=False
        ):
            outputs = painter(states)
            pair = (outputs.sigmoid_(), image) if is_pixels else (outputs, symlog(image))
            # One call, as every pass over the pixels shows in an update's time.
            total = total + functional.mse_loss(*pair, reduction="sum")
        if self.dense is None:
            return total
        outputs, vector = self.dense(states), features[-1]
        total = total + (outputs - symlog(vector)).index_select(1, self.numbers).square().sum()
        if self.choices is not None:
            logits, one_hot = (each.index_select(1, self.chosen) for each in (outputs, vector))
            log_probs, _ = self.choices.log_prob_and_entropy(logits, self.choices.mode(one_hot))
            total = total - log_probs.sum()
        return total  # type: ignore[no-any-return]

    def forward(self, states: Tensor) -> Features:
        """The likeliest observations, as the networks take them."""
        images = [
            (torch.sigmoid if is_pixels else symexp)(painter(states))
            for painter, is_pixels in zip(self.painters, self.are_pixels, strict=True)
        ]
        # It keeps the order of a choice's logits, so the likeliest option stays the greatest.
        return [*images, states[:, :0] if self.dense is None else symexp(self.dense(states))]


class _Rescale(nn.Module):
    """A convolution that halves the sides of an image, rounding up, or one that doubles them."""

    def __init__(self, inputs: int, outputs: int, factor: float, is_last: bool = False) -> None:
        super().__init__()
        self.grows = factor > 1
        if self.grows:
            self.weight = initial_weights(inputs, outputs, 4, 4, fan_in=4 * inputs)
        else:
            self.weight = initial_weights(outputs, inputs, 5, 5, fan_in=25 * inputs)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.activation = nn.Identity() if is_last else Activation(outputs)

    def forward(self, images: Tensor) -> Tensor:
        if self.grows:
            images = functional.conv_transpose2d(images, self.weight, self.bias, 2, 1)
        else:
            images = functional.conv2d(images, self.weight, self.bias, 2, 2)
        return self.activation(images.movedim(1, -1)).movedim(-1, 1)  # type: ignore[no-any-return]


class _Painter(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], channels: Sequence[int]) -> None:
        super().__init__()
        colours, *self.sides = shape
        self.seed_shape = [*(-(-side // 2 ** len(channels)) for side in self.sides), channels[-1]]
        self.first = linear(inputs, math.prod(self.seed_shape))
        self.activation = Activation(channels[-1])
        pairs = list(itertools.pairwise([*reversed(channels), colours]))
        self.tower = nn.Sequential(
            *(_Rescale(*pair, 2, place == len(pairs)) for place, pair in enumerate(pairs, 1))
        )

    def forward(self, states: Tensor) -> Tensor:
        seed = self.activation(self.first(states).unflatten(1, self.seed_shape)).movedim(-1, 1)
        images: Tensor = self.tower(seed)
        # Even a slice of the whole would cost a copy of the gradient.
        if list(images.shape[2:]) == self.sides:
            return images
        return images[..., : self.sides[0], : self.sides[1]]
