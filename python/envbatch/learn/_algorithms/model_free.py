"""The base of the agents that put heads on an encoder, and train them with Adam."""

from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from envbatch.learn._agent import Agent
from envbatch.learn._networks.heads import Encoder
from envbatch.learn._networks.optimiser import Adam
from envbatch.learn._networks.parts import make_part, name_of


@dataclass(kw_only=True, eq=False)
class ModelFree(Agent):
    _ACTIVATION: ClassVar[str] = "relu"
    _ADAM_EPSILON: ClassVar[float] = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.conv_channels) != 3:
            raise ValueError(f"conv_channels must be three numbers, not {self.conv_channels}.")

    def _new_optimiser(self, network: nn.Module, weights: Tensor) -> Adam:
        return Adam(network, weights, self._ADAM_EPSILON, self.max_gradient_norm)

    def _new_encoder(self, more_inputs: int = 0) -> Encoder:
        *images, (vector,) = self._observations.shapes
        shapes, part = [*images, (vector + more_inputs,)], self.encoder
        if name_of(part) == "auto":
            part = "nature_cnn" if images else "mlp"
        defaults: dict[str, dict[str, Any]] = {
            "mlp": {"activation": self._ACTIVATION},
            "nature_cnn": {"channels": self.conv_channels},
        }
        inner = make_part(
            "encoder", part, shapes, self.hidden_sizes, **defaults.get(name_of(part), {})
        )
        return Encoder(inner, shapes, self.bf16)
