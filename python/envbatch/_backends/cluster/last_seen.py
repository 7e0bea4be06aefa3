"""What the caller last saw of each env, so that a new actor can end a lost one's episodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import create_empty_array

from envbatch._backends.cluster.rows import Rows
from envbatch._backends.cluster.shard import ResetOrder, StepOrder
from envbatch._vector.results import StepResult
from envbatch._vector.space_tree import SpaceTree


class LastSeen:
    def __init__(self, space: Space[Any], shares: Sequence[range], mode: AutoresetMode) -> None:
        self._tree, self._shares, self._mode = SpaceTree(space), shares, mode
        # A batch for each actor.
        self.observations: dict[int, Any] = {
            actor: create_empty_array(space, len(share), np.zeros)
            for actor, share in enumerate(shares)
        }
        self.has_ended = np.zeros(shares[-1].stop, bool)

    def note(
        self, actor: int, ids: Rows, order: ResetOrder | StepOrder, result: StepResult
    ) -> None:
        share, seen = self._shares[actor], result[0]
        if isinstance(order, StepOrder) and order.ids is not None:
            rows = np.arange(len(share))
            rows[order.ids] = len(share) + np.arange(len(ids))
            seen = self._tree.take(self._tree.join([self.observations[actor], seen]), rows)
        self.observations[actor] = seen
        if isinstance(order, ResetOrder):
            self.has_ended[ids if order.mask is None else ids[order.mask]] = False
        elif self._mode is not AutoresetMode.SAME_STEP:
            self.has_ended[ids] = result[2] | result[3]

    def of(self, actor: int) -> tuple[Any, Any]:
        """The arguments of `Shard.take_over`."""
        share = self._shares[actor]
        return self.observations[actor], self.has_ended[share.start : share.stop]
