"""A recurrent layer whose whole state is one row for each env, which is zero at the start."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

KINDS = ("none", "lstm", "gru")


class Past(NamedTuple):
    """What a memory needs to read the rows of some envs over some time, [time * env, ...]."""

    # [env, size], from before the first row.
    state: Tensor
    # [time * env]. True where a row is the first of its episode.
    starts: Tensor


class Memory(nn.Module):
    def __init__(self, kind: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.is_lstm, self.outputs = kind == "lstm", outputs
        self.state_size = outputs * (1 + self.is_lstm)
        self.cell = (nn.LSTMCell if self.is_lstm else nn.GRUCell)(inputs, outputs)
        for name, parameter in self.cell.named_parameters():
            (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_)(parameter)

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        if self.is_lstm:
            return torch.cat(self.cell(inputs, state.chunk(2, 1)), 1)
        return self.cell(inputs, state)  # type: ignore[no-any-return]

    def forward(self, inputs: Tensor, past: Past) -> Tensor:
        """The state after each row."""
        state, states, kept = past.state, [], (~past.starts).float()[:, None]
        for rows, keeps in zip(inputs.split(len(state)), kept.split(len(state)), strict=True):
            states.append(state := self.step(rows, state * keeps))
        return torch.cat(states)

    def output_of(self, states: Tensor) -> Tensor:
        return states[:, : self.outputs]
