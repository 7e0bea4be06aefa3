"""What shared code may know of a batch, whatever its family and wherever it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector import seeds
from envbatch._vector.scores import Scoring


@dataclass(frozen=True)
class Traits:
    # Whether its snapshots need `allow_pickle`.
    has_pickles: bool = False
    reward_type: type[np.number[Any]] = np.float64
    # Whether its infos have `env_id`, no masks, and a row of `final_obs` for every env.
    has_dense_infos: bool = False
    # The number of frames in an observation, and the axis that they lie along.
    frame_stack: tuple[int, int] | None = None
    # Of games that keep a score of their own.
    scoring: Scoring | None = None
    # From the argument of `reset`, the number of envs and the mask.
    seeds_of: Callable[[Any, int, NDArray[np.bool_] | None], seeds.Seeds | None] = seeds.seeds_of


def traits_of(envs: Any) -> Traits:
    """Those of the envs inside any wrappers. Other libraries' envs have the defaults."""
    return getattr(getattr(envs, "unwrapped", envs), "_traits", _USUAL)


_USUAL = Traits()
