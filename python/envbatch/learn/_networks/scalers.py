"""Scalers of observations, actions and rewards. Their statistics are saved with the weights."""

import torch
from torch import Tensor, nn

from envbatch._support.inputs import real_number


class Scaler(nn.Module):
    """The base of the scalers of observations, actions and rewards. It leaves values as they are.

    Args:
        shape: That of one value.

    Example:
        >>> import torch
        >>> from envbatch.learn import Scaler
        >>> class Halve(Scaler):
        ...     def forward(self, values):
        ...         return values / 2
        >>> Halve(shape=())(torch.tensor([3.0]))
        tensor([1.5000])
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()

    def observe(self, values: Tensor) -> None:
        """Learn from a batch. Statistics must be buffers, and be changed in place."""

    def forward(self, values: Tensor) -> Tensor:
        """The scaled values."""
        return values

    def reverse(self, scaled: Tensor) -> Tensor:
        """The values that scale to these."""
        return scaled


class Multiply(Scaler):
    def __init__(self, shape: tuple[int, ...], factor: float = 1.0) -> None:
        super().__init__(shape)
        self.factor = real_number("factor", factor, 1e-30)

    def forward(self, values: Tensor) -> Tensor:
        return values * self.factor

    def reverse(self, scaled: Tensor) -> Tensor:
        return scaled / self.factor


class Pixel(Multiply):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape, 1 / 255)


class Clip(Scaler):
    def __init__(self, shape: tuple[int, ...], low: float = -1.0, high: float = 1.0) -> None:
        super().__init__(shape)
        self.low = real_number("low", low, -1e30)
        self.high = real_number("high", high, self.low)

    def forward(self, values: Tensor) -> Tensor:
        return values.clamp(self.low, self.high)


class _Affine(Scaler):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.centre: Tensor
        self.spread: Tensor
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.spread

    def reverse(self, scaled: Tensor) -> Tensor:
        return torch.addcmul(self.centre, scaled, self.spread)

    def _set(self, centre: Tensor, spread: Tensor) -> None:
        self.centre.copy_(centre)
        # A value that has never varied is only shifted.
        self.spread.copy_(torch.where(spread > 1e-8, spread, 1))


class MinMax(_Affine):
    """Takes the least and the greatest values seen to `low` and `high`."""

    def __init__(self, shape: tuple[int, ...], low: float = -1.0, high: float = 1.0) -> None:
        super().__init__(shape)
        self.low = real_number("low", low, -1e30)
        self.high = real_number("high", high, self.low + 1e-9)
        self.least: Tensor
        self.greatest: Tensor
        largest = torch.finfo(torch.float32).max
        self.register_buffer("least", torch.full(shape, largest))
        self.register_buffer("greatest", torch.full(shape, -largest))

    def observe(self, values: Tensor) -> None:
        self.least.copy_(self.least.minimum(values.amin(0)))
        self.greatest.copy_(self.greatest.maximum(values.amax(0)))
        spread = (self.greatest - self.least) / (self.high - self.low)
        self._set(self.least - self.low * spread, spread)


class Standard(_Affine):
    """To a mean of 0 and a variance of 1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.count: Tensor
        self.mean: Tensor
        self.squares: Tensor
        for name, size in (("count", ()), ("mean", shape), ("squares", shape)):
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))

    def observe(self, values: Tensor) -> None:
        values = values.double()
        self.count += len(values)
        before = values - self.mean
        self.mean += before.sum(0) / self.count
        self.squares += (before * (values - self.mean)).sum(0)
        self._set(self.mean, (self.squares / self.count).clamp_min(0).sqrt())
