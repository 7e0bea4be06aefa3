"""Batched spaces whose memory does not grow with the number of envs."""

import copy

import numpy as np
from gymnasium.spaces import Box


def batched_box(single: Box, num_envs: int) -> Box:
    """Equals `batch_space`, whose four arrays of bounds would take as much memory as the envs."""
    space = copy.copy(single)
    space._shape = (num_envs, *single.shape)
    space._np_random = copy.deepcopy(single.np_random)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, name, np.broadcast_to(getattr(single, name), space.shape))
    return space
