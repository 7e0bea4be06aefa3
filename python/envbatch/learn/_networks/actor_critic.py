"""PPO's networks, without a memory and with one."""

import math

import torch
from torch import Tensor, nn

from envbatch.learn._networks.choices import Choices
from envbatch.learn._networks.heads import Distribution, Encoder, Head
from envbatch.learn._networks.memory import Memory, Past
from envbatch.learn._networks.spaces import Features

# The policy's outputs, the values, and any memory's state after each row.
Assessment = tuple[Tensor, Tensor, Tensor | None]


class ActorCritic(nn.Module):
    def __init__(
        self, encoders: list[Encoder], outputs: int, distribution: Distribution | Choices
    ) -> None:
        super().__init__()
        self.actor = Head(encoders[0], outputs)
        self.critic_encoder = encoders[1] if len(encoders) > 1 else None
        self.critic = nn.Linear(encoders[-1].outputs, 1)
        self.distribution = distribution
        _initialise(self, self.actor.last, self.critic)

    def act(self, features: Features, state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        return self.actor.forward(features), state

    def forward(self, features: Features, past: Past | None) -> Assessment:
        encoded = self.actor.encoder.forward(features)
        judged = encoded if self.critic_encoder is None else self.critic_encoder.forward(features)
        return self.actor.last(encoded), self.critic(judged).squeeze(-1), None


class RecurrentActorCritic(nn.Module):
    """The actor and the critic each have a dense layer of their own, on one memory."""

    def __init__(
        self,
        encoder: Encoder,
        memory: Memory,
        outputs: int,
        distribution: Distribution | Choices,
    ) -> None:
        super().__init__()
        self.encoder, self.memory, self.distribution = encoder, memory, distribution
        width = memory.outputs
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, size))
            for size in (outputs, 1)
        )
        _initialise(self, self.actor[-1], self.critic[-1])

    def act(self, features: Features, state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        assert state is not None
        state = self.memory.step(self.encoder.forward(features), state)
        return self.actor(self.memory.output_of(state)), state

    def forward(self, features: Features, past: Past | None) -> Assessment:
        assert past is not None
        states = self.memory.forward(self.encoder.forward(features), past)
        recalled = self.memory.output_of(states)
        return self.actor(recalled), self.critic(recalled).squeeze(-1), states


@torch.no_grad()
def _initialise(network: nn.Module, last_of_actor: nn.Module, last_of_critic: nn.Module) -> None:
    # A small last layer starts the policy off close to uniform.
    gains = {last_of_actor: 0.01, last_of_critic: 1.0}
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
            nn.init.orthogonal_(layer.weight, gains.get(layer, math.sqrt(2)))
            nn.init.zeros_(layer.bias)
