"""The world model: what the agent will see, earn and survive, from what it does."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from envbatch.learn._dreamer.frames import Frames
from envbatch.learn._dreamer.layers import head
from envbatch.learn._dreamer.senses import Decoder
from envbatch.learn._dreamer.sizes import Size
from envbatch.learn._dreamer.state_space import State, StateSpace, divergence
from envbatch.learn._dreamer.two_hot import TwoHotHead
from envbatch.learn._networks.heads import Encoder
from envbatch.learn._networks.spaces import Features, Observations

# The prior moves to the posterior ten times as hard as the posterior moves to it.
_DYNAMICS_WEIGHT, _REPRESENTATION_WEIGHT = 1.0, 0.1


class WorldModel(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        observations: Observations,
        action_size: int,
        size: Size,
        widths: Sequence[int],
        channels: Sequence[int],
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.space = StateSpace(size.width, size.classes, action_size, encoder.outputs)
        self.feature_size = features = sum(self.space.sizes)
        self.decoder = Decoder(observations, features, widths, channels)
        self.reward = TwoHotHead(features, widths[:1])
        self.discount = head(features, widths[:1], 1)

    def stored_state(self, frames: Frames) -> State:
        classes = torch.arange(self.space.classes, device=frames.stochastic.device)
        one_hot = frames.stochastic[:, None, :] == classes[:, None]
        return State(frames.recurrent.float(), one_hot.flatten(1).float())

    def losses(
        self,
        frames: Frames,
        seen: Features,
        actions: Tensor,
        rewards: Tensor,
        noise: Tensor,
        gamma: float,
        free_nats: float,
    ) -> tuple[Tensor, Tensor]:
        """Of the observations, rewards, discounts and latents. Also the states' features."""
        shape = frames.is_first.shape
        embeddings = self.encoder.forward(seen).unflatten(0, shape)
        keeps = (~frames.is_first).float()
        states, posteriors = self.space.observe(
            self.stored_state(frames), actions, embeddings, keeps, noise
        )
        features, priors = states.features(), self.space.prior(states.recurrent)
        # Below the free nats there is no gradient, so that the latents need not be predictable.
        dynamics = divergence(posteriors.detach(), priors).clamp_min(free_nats).mean()
        representation = divergence(posteriors, priors.detach()).clamp_min(free_nats).mean()
        parts = [
            self.decoder.loss(features.flatten(0, 1), seen) / shape.numel(),
            self.reward.loss(self.reward.forward(features), rewards).mean(),
            functional.binary_cross_entropy_with_logits(
                self.discount(features)[..., 0], gamma * ~frames.is_terminal
            ),
            _DYNAMICS_WEIGHT * dynamics + _REPRESENTATION_WEIGHT * representation,
        ]
        return torch.stack(parts), features
