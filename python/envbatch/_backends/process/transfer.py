"""The pool's side of the shared arrays: actions go in, and results come out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from envbatch._backends.process.host import Loose, Report
from envbatch._backends.process.memory import SharedArrays
from envbatch._backends.remote.infos import batch_infos
from envbatch._vector.actions import ActionFormat
from envbatch._vector.results import Info
from envbatch._vector.selection import EnvIds


class Transfer:
    """`env_ids` says which env each row is for; None is all of them, in order."""

    def __init__(self, shared: SharedArrays, loose: list[Loose]) -> None:
        self._shared, self._loose, self._num_envs = shared, loose, len(loose)
        tree = shared.action_tree
        self._formats = [
            None
            if rows is None
            else ActionFormat(f"the action{path or ' space'}", leaf, len(loose))
            for path, leaf, rows in zip(tree.paths, tree.leaves, shared.actions, strict=True)
        ]
        # The usual space, which is one array, takes a shorter way.
        self._only_action: Any = None
        if tree.is_leaf and self._formats[0]:
            self._only_action = shared.actions[0], self._formats[0]

    def put_actions(self, actions: Any, env_ids: EnvIds) -> list[Loose] | None:
        """Gives what must go to each env as a message, if anything must."""
        if env_ids is None and self._only_action:
            rows, form = self._only_action
            rows[...] = form.checked(actions, None)
            return None
        count = self._num_envs if env_ids is None else len(env_ids)
        loose: list[Loose] | None = None
        for leaf, values in enumerate(self._shared.action_tree.flatten(actions, "actions")):
            if (form := self._formats[leaf]) is not None:
                column: Any = self._shared.actions[leaf]
                column[... if env_ids is None else env_ids] = form.checked(values, env_ids)
                continue
            loose = loose or [{} for _ in range(count)]
            for row, value in enumerate(self._split(leaf, values, count)):
                loose[row][leaf] = value
        return loose

    def info(self, reports: Mapping[int, Report], env_ids: Sequence[int]) -> Info:
        """Also keeps the observations that came in the reports."""
        if not reports:
            return {}
        infos = []
        for row, env in enumerate(env_ids):
            if report := reports.get(env):
                infos.append((row, report[0]))
                self._loose[env] = report[1]
        return batch_infos(infos, len(env_ids))

    def observation_leaves(self, env_ids: EnvIds, copy: bool) -> list[Any]:
        leaves = []
        for leaf, rows in enumerate(self._shared.observations):
            if rows is None:
                space = self._shared.observation_tree.leaves[leaf]
                envs = range(self._num_envs) if env_ids is None else env_ids.tolist()
                values = [self._loose[env][leaf] for env in envs]
                empty: Any = create_empty_array(space, len(values), np.zeros)
                leaves.append(concatenate(space, values, empty))
            else:
                leaves.append(
                    rows[env_ids] if env_ids is not None else rows.copy() if copy else rows
                )
        return leaves

    def _split(self, leaf: int, values: Any, count: int) -> list[Any]:
        tree = self._shared.action_tree
        batched = batch_space(tree.leaves[leaf], 1)
        is_plain = isinstance(batched, spaces.Tuple)
        if is_plain and (isinstance(values, str) or not hasattr(values, "__len__")):
            raise ValueError(
                f"actions{tree.paths[leaf]} must be a list, with a value for each env."
            )
        each = list(values if is_plain else iterate(batched, values))
        if len(each) != count:
            raise ValueError(
                f"actions{tree.paths[leaf]} has {len(each)} values for {count} envs. "
                "No env was stepped."
            )
        return each
