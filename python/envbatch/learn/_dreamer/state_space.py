"""The recurrent state-space model, which carries what the agent knows from step to step.

A state has a recurrent part, and a stochastic one of one-hot variables. Distributions over those
are [..., class, variable], since a CPU is slow to reduce over a short last axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from envbatch.learn._dreamer.layers import Activation, BlockLinear, head, initial_weights, linear
from envbatch.learn._dreamer.sizes import BLOCKS, VARIABLES

# The share of every distribution that is uniform, which bounds the divergences.
_UNIFORM_SHARE = 0.01


class State(NamedTuple):
    recurrent: Tensor
    stochastic: Tensor

    def features(self) -> Tensor:
        return torch.cat(self, -1)


class StateSpace(nn.Module):
    def __init__(self, width: int, classes: int, action_size: int, embedding_size: int) -> None:
        super().__init__()
        self.classes = classes
        self.sizes = recurrent, stochastic = BLOCKS * width, classes * VARIABLES
        self.readers = nn.ModuleList(
            linear(size, width) for size in (recurrent, stochastic, action_size)
        )
        self.after_readers = Activation(3, width)
        # Each block reads itself, and the same summary of the whole state and the action.
        self.shared = initial_weights(recurrent, 3 * width, fan_in=4 * width)
        self.own = BlockLinear(BLOCKS, width, width, fan_in=4 * width)
        self.after_blocks = Activation(recurrent)
        self.gates = nn.ModuleList(BlockLinear(BLOCKS, width, width) for _ in range(3))
        self.predictor = head(recurrent, [width] * 2, stochastic)
        self.from_recurrent = linear(recurrent, width)
        self.from_embedding = linear(embedding_size, width)
        self.corrector = nn.Sequential(Activation(width), linear(width, stochastic))

    def advance(self, state: State, actions: Tensor) -> Tensor:
        """The next recurrent part, by a GRU whose weights are block-diagonal."""
        inputs = zip(self.readers, (*state, actions), strict=True)
        summary = self.after_readers(torch.stack([reader(each) for reader, each in inputs], 1))
        before = _in_blocks(state.recurrent)
        hidden = functional.linear(summary.flatten(1), self.shared).unflatten(1, (BLOCKS, -1))
        hidden = (hidden + self.own(before).transpose(0, 1)).flatten(1)
        hidden = _in_blocks(self.after_blocks(hidden))
        reset, candidate, update = (gate(hidden) for gate in self.gates)
        # The bias of -1 makes it keep most of its state at first.
        after = torch.lerp(before, (reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())
        return after.transpose(0, 1).flatten(1)

    def prior(self, recurrent: Tensor) -> Tensor:
        """The probabilities of the stochastic part, before the observation is seen."""
        return self._probabilities(self.predictor(recurrent))

    def observe(
        self, state: State, actions: Tensor, embeddings: Tensor, keeps: Tensor, noise: Tensor | None
    ) -> tuple[State, Tensor]:
        """Over [time, batch]: the states and the posteriors. `keeps` is 0 at an episode's start."""
        states, posteriors = [], []
        seen, actions = self.from_embedding(embeddings), actions * keeps[..., None]
        rows = zip(actions, seen, keeps[..., None], strict=True)
        for time, (action, sight, keep) in enumerate(rows):
            recurrent = self.advance(State(state.recurrent * keep, state.stochastic * keep), action)
            posterior = self._probabilities(self.corrector(self.from_recurrent(recurrent) + sight))
            states.append(
                state := State(recurrent, draw(posterior, None if noise is None else noise[time]))
            )
            posteriors.append(posterior)
        return State(*map(torch.stack, zip(*states, strict=True))), torch.stack(posteriors)

    def imagine(self, state: State, actions: Tensor, noise: Tensor | None) -> State:
        recurrent = self.advance(state, actions)
        return State(recurrent, draw(self.prior(recurrent), noise))

    def _probabilities(self, logits: Tensor) -> Tensor:
        probabilities: Tensor = logits.unflatten(-1, (self.classes, VARIABLES)).softmax(-2)
        return probabilities * (1 - _UNIFORM_SHARE) + _UNIFORM_SHARE / self.classes


def draw(probabilities: Tensor, noise: Tensor | None) -> Tensor:
    """One-hot and flat, with the probabilities' gradient. Without noise, the likeliest class.

    The noise is exponential. Of clocks that ring at the rates of the probabilities, one is first.
    """
    scores = probabilities.detach() if noise is None else probabilities.detach() / noise
    chosen = (scores == scores.amax(-2, keepdim=True)).to(scores.dtype)
    if probabilities.requires_grad:
        chosen = chosen + (probabilities - probabilities.detach())
    return chosen.flatten(-2)


def divergence(probabilities: Tensor, others: Tensor) -> Tensor:
    """Kullback and Leibler's, summed over the variables."""
    return (probabilities * (probabilities.log() - others.log())).sum((-2, -1))


def _in_blocks(values: Tensor) -> Tensor:
    return values.unflatten(1, (BLOCKS, -1)).transpose(0, 1)  # type: ignore[no-any-return]
