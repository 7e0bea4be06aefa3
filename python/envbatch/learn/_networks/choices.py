"""Several choices that are made at once, each with a softmax of its own."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# The logit of what cannot be chosen. Minus infinity would make the entropy NaN.
_IMPOSSIBLE = -1e9


def only_allowed(logits: Tensor, mask: Tensor | None) -> Tensor:
    return logits if mask is None else torch.where(mask, logits, _IMPOSSIBLE)


class Choices(nn.Module):
    """Its logits lie side by side on the last axis, and its actions are [..., choice]."""

    def __init__(self, counts: Sequence[int]) -> None:
        super().__init__()
        self.size = sum(counts)
        sizes, options = torch.tensor(counts), torch.arange(max(counts))[:, None]
        self.starts: Tensor
        self.places: Tensor
        self.exists: Tensor
        self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        # [option, choice], with the shorter choices filled up.
        self.register_buffer("exists", options < sizes, persistent=False)
        self.register_buffer("places", (self.starts + options) * self.exists, persistent=False)
        self.order: Tensor
        order = [
            n * len(counts) + choice for choice, size in enumerate(counts) for n in range(size)
        ]
        self.register_buffer("order", torch.tensor(order), persistent=False)

    def mode(self, logits: Tensor) -> Tensor:
        return self._table(logits).argmax(-2)

    def sample(self, logits: Tensor, gumbel_noise: Tensor) -> Tensor:
        return self.mode(logits + gumbel_noise)

    def log_prob_and_entropy(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        logs = self._table(logits).log_softmax(-2)
        taken = logs.gather(-2, actions.unsqueeze(-2))
        return taken.sum((-2, -1)), -(logs.exp() * logs).sum((-2, -1))

    def mixed(self, logits: Tensor, share: float) -> Tensor:
        """The logits of each softmax with so much of the uniform distribution mixed in."""
        table = self._table(logits).softmax(-2) * (1 - share) + share / self.exists.sum(0)
        return table.flatten(-2).index_select(-1, self.order).log()

    def one_hot(self, actions: Tensor) -> Tensor:
        zeros = torch.zeros(*actions.shape[:-1], self.size, device=actions.device)
        return zeros.scatter_(-1, actions + self.starts, 1.0)

    def _table(self, logits: Tensor) -> Tensor:
        spread = logits.index_select(-1, self.places.flatten()).unflatten(-1, self.places.shape)
        # Below a masked logit, so that a choice always falls on something that exists.
        return torch.where(self.exists, spread, 2 * _IMPOSSIBLE)
