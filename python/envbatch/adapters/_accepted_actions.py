"""Actions for autoreset steps, which ignore them but check them all the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import as_array
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import SpaceTree


class AcceptedActions:
    """Each env's last one. A sample would not do, as a wrapper may not declare its space."""

    def __init__(self, envs: Envs) -> None:
        self._tree = SpaceTree(envs.single_action_space)
        self.batch: Any = None

    def note(self, actions: Any, stepped: NDArray[np.bool_] | None = None) -> None:
        """The envs have taken these, or those in the mask."""
        if stepped is not None and self.batch is not None:
            self.batch = self._mixed(stepped, actions, self.batch)
        else:
            leaves = self._tree.flatten(actions, "actions")
            self.batch = self._tree.nest([as_array(leaf).copy() for leaf in leaves])

    def in_place_of(self, actions: Any, has_ended: NDArray[np.bool_]) -> Any:
        if self.batch is None or not has_ended.any():
            return actions
        return self.batch if has_ended.all() else self._mixed(~has_ended, actions, self.batch)

    def _mixed(self, takes_new: NDArray[np.bool_], new: Any, old: Any) -> Any:
        leaves = []
        for pair in zip(*(self._tree.flatten(each, "actions") for each in (new, old)), strict=True):
            ours, theirs = map(as_array, pair)
            # Actions of the wrong shape are for the envs to refuse.
            if ours.shape == theirs.shape:
                ours = np.where(takes_new.reshape(-1, *[1] * (ours.ndim - 1)), ours, theirs)
            leaves.append(ours)
        return self._tree.nest(leaves)
