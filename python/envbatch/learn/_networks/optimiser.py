"""torch's fused Adam, on weights that lie in one tensor.

A small network's update is mostly the overhead of each operation, and this has a few however many
layers there are. Its state is all on the device, so a CUDA graph can hold it.
"""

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


class Adam:
    def __init__(
        self, module: nn.Module, weights: Tensor, epsilon: float, max_norm: float | None
    ) -> None:
        self._parameters, self._weights = list(module.parameters()), weights
        self._epsilon, self._max_norm = epsilon, max_norm
        self.rate = weights.new_zeros(())
        self.state = {
            "count": weights.new_zeros(()),
            "mean": torch.zeros_like(weights),
            "square": torch.zeros_like(weights),
        }

    def minimise(self, loss: Tensor, ranks: Ranks | None = None) -> None:
        wanted = [each for each in self._parameters if each.requires_grad]
        found = iter(torch.autograd.grad(loss, wanted, allow_unused=True, materialize_grads=True))
        gradient = torch.cat(
            [
                (next(found) if each.requires_grad else torch.zeros_like(each)).flatten()
                for each in self._parameters
            ]
        ).detach()  # older torch's zeros for an unused weight track gradients
        if ranks is not None:
            ranks.average(gradient)
        if self._max_norm is not None:
            gradient *= (self._max_norm / (torch.linalg.vector_norm(gradient) + 1e-6)).clamp_max(1)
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
