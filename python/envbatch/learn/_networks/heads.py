"""The heads that algorithms put on encoders."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from envbatch.learn._networks.spaces import Features

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Encoder(nn.Module):
    """Any encoder, with the size of its output. Only it ever runs in bf16."""

    def __init__(self, inner: nn.Module, shapes: list[tuple[int, ...]], bf16: bool) -> None:
        super().__init__()
        self.inner, self.bf16 = inner, bf16
        output = inner([torch.zeros(2, *shape) for shape in shapes])
        if output.ndim != 2:
            raise ValueError(f"An encoder must give [batch, features], not {tuple(output.shape)}.")
        self.outputs: int = output.shape[1]

    def forward(self, features: Features) -> Tensor:
        if not self.bf16:
            return self.inner(features)  # type: ignore[no-any-return]
        # A CUDA graph would go on using cached copies of the weights.
        with torch.autocast(features[0].device.type, torch.bfloat16, cache_enabled=False):
            return self.inner(features).float()  # type: ignore[no-any-return]


class Head(nn.Module):
    """An encoder and a linear layer."""

    def __init__(self, encoder: Encoder, outputs: int) -> None:
        super().__init__()
        self.encoder, self.last = encoder, nn.Linear(encoder.outputs, outputs)

    def forward(self, features: Features) -> Tensor:
        return self.last(self.encoder.forward(features))  # type: ignore[no-any-return]


class Distribution(nn.Module):
    """Over actions, given a network's outputs: a softmax, or a normal with a learnt deviation.

    torch.distributions would take longer than a small network does.
    """

    def __init__(self, size: int, is_discrete: bool) -> None:
        super().__init__()
        self.is_discrete = is_discrete
        self.log_std = nn.Parameter(torch.zeros(0 if is_discrete else size))

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(-1) if self.is_discrete else outputs

    def sample(self, outputs: Tensor, noise: Tensor) -> Tensor:
        """The noise is Gumbel's for a softmax, and otherwise normal."""
        if self.is_discrete:
            return (outputs + noise).argmax(-1)
        return torch.addcmul(outputs, self.log_std.exp(), noise)

    def log_prob_and_entropy(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        if self.is_discrete:
            # With the actions' axis first, a softmax over a few actions is vectorised on a CPU.
            logs = outputs.T.contiguous().log_softmax(0)
            return logs.gather(0, actions[None])[0], -(logs.exp() * logs).sum(0)
        normalising = (self.log_std + _LOG_ROOT_TWO_PI).sum()
        distances = ((actions - outputs) / self.log_std.exp()).square().sum(-1)
        return -distances / 2 - normalising, normalising + len(self.log_std) / 2


def squashed_sample(outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """The tanh of a normal whose means and log deviations are the outputs, and its log density."""
    means, log_stds = outputs.chunk(2, -1)
    log_stds = log_stds.clamp(-10, 2)
    draws = torch.addcmul(means, log_stds.exp(), noise)
    # log(1 - tanh(x) ** 2), without its cancellation.
    log_slopes = 2 * (math.log(2) - draws - functional.softplus(-2 * draws))
    return draws.tanh(), (-noise.square() / 2 - _LOG_ROOT_TWO_PI - log_stds - log_slopes).sum(-1)


class DiscreteQ(nn.Module):
    """Gives [batch, actions, atoms]. Duelling (Wang and others, 2016) adds a state's value."""

    def __init__(self, encoder: Encoder, actions: int, atoms: int, duelling: bool = False) -> None:
        super().__init__()
        self.head = Head(encoder, (actions + duelling) * atoms)
        self.atoms = atoms
        self.duelling = duelling

    def forward(self, features: Features) -> Tensor:
        outputs = self.head.forward(features).unflatten(1, (-1, self.atoms))
        if not self.duelling:
            return outputs  # type: ignore[no-any-return]
        values, advantages = outputs[:, :1], outputs[:, 1:]
        return values + advantages - advantages.mean(1, keepdim=True)  # type: ignore[no-any-return]


def atoms_of(all_atoms: Tensor, actions: Tensor) -> Tensor:
    return all_atoms.gather(1, actions[:, None, None].expand(-1, 1, all_atoms.shape[2]))[:, 0]


class Critics(nn.Module):
    """Several Q functions of a state and an action. They give [critic, batch, atoms]."""

    def __init__(self, members: list[Head] | list[DiscreteQ]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, features: Features, actions: Tensor) -> Tensor:
        if not actions.is_floating_point():
            return torch.stack([atoms_of(member(features), actions) for member in self.members])
        inputs = [*features[:-1], torch.cat([features[-1], actions], 1)]
        return torch.stack([member(inputs) for member in self.members])

    def least(self, features: Features, actions: Tensor) -> Tensor:
        """The atoms of the critic that expects least, which offsets their bias upwards."""
        atoms = self.forward(features, actions)
        lowest = atoms.mean(-1, keepdim=True).argmin(0, keepdim=True)
        return atoms.gather(0, lowest.expand(1, *atoms.shape[1:]))[0]
