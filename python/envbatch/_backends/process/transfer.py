"""The pool's side of the shared arrays: actions go in, and results come out."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from envbatch._backends.process.host import Loose, Report
from envbatch._backends.process.memory import SharedArrays
from envbatch._vector import infos
from envbatch._vector.actions import ActionFormat
from envbatch._vector.results import Info
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import holds_arrays


class Transfer:
    """`env_ids` says which env each row is for; None is all of them, in order."""

    def __init__(self, shared: SharedArrays, loose: list[Loose], copies: bool, casts: bool) -> None:
        self._check = ActionFormat.checked if casts else ActionFormat.checked_in_own_precision
        self._shared, self._loose, self._num_envs = shared, loose, len(loose)
        # Even with copy=False the caller never gets the shared arrays. They are the envs' last
        # observations, which an edit would change for a masked reset, a snapshot or a restart.
        self._reused = [
            None if copies or rows is None else rows.copy() for rows in shared.observations
        ]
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
            actions = self._check(form, actions, None)
            if actions.dtype == rows.dtype:
                rows[...] = actions
                return None
        count = self._num_envs if env_ids is None else len(env_ids)
        loose: list[Loose] | None = None
        for leaf, values in enumerate(self._shared.action_tree.flatten(actions, "actions")):
            if (form := self._formats[leaf]) is not None:
                column: Any = self._shared.actions[leaf]
                values = self._check(form, values, env_ids)
                if values.dtype == column.dtype:
                    column[... if env_ids is None else env_ids] = values
                    continue
            loose = loose or [{} for _ in range(count)]
            for row, value in enumerate(values if form else self._split(leaf, values, count)):
                loose[row][leaf] = value
        return loose

    def info(self, reports: Mapping[int, Report], env_ids: Sequence[int]) -> Info:
        """Also keeps the observations that came in the reports."""
        if not reports:
            return {}
        singles = []
        for row, env in enumerate(env_ids):
            if report := reports.get(env):
                singles.append((row, report[0]))
                self._loose[env] = report[1]
        return infos.batch(singles, len(env_ids))

    def observations(self, env_ids: EnvIds, into: Sequence[Any] | None = None) -> Any:
        """`into` has an array for each leaf, if all the envs' observations are to go there."""
        tree, leaves = self._shared.observation_tree, []
        for leaf, rows in enumerate(self._shared.observations):
            if rows is None:
                leaves.append(self._loose_leaf(leaf, env_ids))
            elif env_ids is not None:
                leaves.append(rows[env_ids])
            elif (target := (into or self._reused)[leaf]) is None:
                leaves.append(rows.copy())
            else:
                target[...] = rows
                # A view, as the caller may reshape what it gets or make that read-only.
                leaves.append(target if into else target.view())
        return leaves[0] if tree.is_leaf else tree.nest(leaves)

    def _loose_leaf(self, leaf: int, env_ids: EnvIds) -> Any:
        space = self._shared.observation_tree.leaves[leaf]
        envs = range(self._num_envs) if env_ids is None else env_ids.tolist()
        values = [self._loose[env][leaf] for env in envs]
        if not holds_arrays(space):
            values = copy.deepcopy(values)  # the batch would hold the very objects that we keep
        empty: Any = create_empty_array(space, len(values), np.zeros)
        return concatenate(space, values, empty)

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
