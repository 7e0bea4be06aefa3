"""Any vector env, for frameworks that see an episode's end and then ask for a reset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._support.inputs import as_array
from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.contract import Envs
from envbatch._vector.games import Endings
from envbatch._vector.space_tree import SpaceTree
from envbatch.adapters._accepted_actions import AcceptedActions
from envbatch.wrappers._base import (
    foreign_part,
    has_whole_contract,
    require_masked_reset,
    require_plain_results,
)
from envbatch.wrappers._finals import read_finals
from envbatch.wrappers._info_rows import InfoRows, received, with_info_rows
from envbatch.wrappers._table import Ids, ResultTable, WaitingInfos

Mask = NDArray[np.bool_]


class Episodes:
    """Every result has a row for each env. Observations are copies, whose leaves are arrays."""

    def __init__(self, envs: Envs, adapter: str) -> None:
        require_plain_results(envs, adapter)
        require_masked_reset(envs, adapter)
        self.envs: Any = envs
        self.tree = SpaceTree(envs.single_observation_space)
        self._actions_tree = SpaceTree(envs.single_action_space)
        for leaf in (*self.tree.leaves, *self._actions_tree.leaves):
            if leaf.shape is None:
                raise TypeError(
                    f"{adapter} takes spaces of arrays, not {leaf}. Leave that part out or make it "
                    "an array, as with FilterObservation or FlattenObservation."
                )
        size = envs.num_envs
        self._adapter, self._endings = adapter, Endings(envs)
        self._mode, self._everyone = autoreset_mode_of(envs), np.arange(size)
        self._table = ResultTable(envs.single_observation_space, size)
        self._accepted = AcceptedActions(envs)
        self._has_ended, self._goes_on = np.zeros((2, size), bool)
        # Of the episodes that have begun already, and that `restart` has yet to show.
        self._first_infos = WaitingInfos(size)
        self.has_started = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_ended" not in state:
            return vars(self).update(state)
        # Those of envbatch 0.1.0.
        Episodes.__init__(self, state["envs"], "The adapter")
        self._table.leaves, self._has_ended = state["_table"].leaves, state["_ended"].copy()
        self.has_started = "_actions" in state
        if self.has_started:
            self._accepted.note(state["_actions"])

    def reset(self, seed: Any, options: Any = None, mask: Mask | None = None) -> tuple[Any, Any]:
        """A true reset of all envs, or of those in the mask."""
        envs = self._everyone
        if mask is not None:
            envs, options = mask.nonzero()[0], {**(options or {}), "reset_mask": mask.copy()}
        (observations, _), info = with_info_rows(self.envs.reset, seed=seed, options=options)
        self._has_ended[envs] = self._goes_on[envs] = False
        self._first_infos.pop(envs)
        self._table.put_observations(envs, observations, envs)
        self.has_started = True
        return self._table.observations(self._everyone), info

    def step(self, actions: Any, mask: Mask | None = None) -> Any:
        """An env that ends gives its last observation and info, and waits for `restart`.

        The envs outside the mask stand still, and their rows mean nothing.
        """
        if mask is None:
            result = self._stepped(self._everyone, *with_info_rows(self.envs.step, actions))
            if self._mode is AutoresetMode.NEXT_STEP:
                self._accepted.note(actions)
            return result
        if not has_whole_contract(self.envs):
            raise TypeError(
                f"{self._adapter} can step some envs alone only on envbatch's own envs and "
                f"wrappers. {foreign_part(self.envs)}"
            )
        size = len(mask)
        whole, parts = ResultTable(self.envs.single_observation_space, size), []
        for envs, result, info in self._step_some(mask.nonzero()[0], actions):
            whole.put(envs, result := self._stepped(envs, result, info))
            parts.append((result[4], envs))
        self._accepted.note(actions, mask)
        return *whole.take(self._everyone), InfoRows.merged(parts, size)

    def restart(self, mask: Mask) -> tuple[Any, InfoRows]:
        """Starts new episodes in these envs. Gives all observations, and these envs' infos."""
        has_begun = mask & (
            self._has_ended if self._mode is AutoresetMode.SAME_STEP else self._goes_on
        )
        parts: list[tuple[InfoRows, Ids]] = [
            (self._first_infos.pop(envs := has_begun.nonzero()[0]), envs)
        ]
        waiting = mask & ~has_begun
        if self._mode is AutoresetMode.NEXT_STEP and not restarts_by_reset(self.envs):
            # Unlike a reset, the autoreset step carries on a game after a lost life.
            ended = (waiting & self._has_ended).nonzero()[0]
            for ids, result, info in self._step_some(ended, self._accepted.batch):
                self._table.put_observations(ids, result[0], slice(None))
                parts.append((info.copy(), ids))
            waiting[ended] = False
        if waiting.any():
            _, info = self.reset(None, None, waiting)
            parts.append((info.take(envs := waiting.nonzero()[0]), envs))
        self._has_ended[mask] = self._goes_on[mask] = False
        return self._table.observations(self._everyone), InfoRows.merged(parts, len(mask))

    def _step_some(self, envs: Ids, actions: Any) -> Iterator[tuple[Ids, Any, InfoRows]]:
        """Takes an action for every env. With copy=False, each result lasts until the next."""
        if len(envs):
            tree = self._actions_tree
            leaves = tree.flatten(actions, "actions")
            self.envs.send(tree.nest(as_array(leaf)[envs] for leaf in leaves), envs)
        for _ in range(0, len(envs), self.envs.batch_size):
            result, info = received(self.envs)
            yield result[4]["env_id"].copy(), result, info

    def _stepped(self, envs: Ids, result: Any, info: InfoRows) -> Any:
        table, ended = self._table, result[2] | result[3]
        self._first_infos.pop(envs)
        self._has_ended[envs] = ended
        table.put_observations(envs, result[0], slice(None))
        observations = table.observations(envs)
        if self._mode is AutoresetMode.SAME_STEP and ended.any():
            return observations, *result[1:4], self._show_finals(envs, result, info, observations)
        if self._endings.can_go_on:
            self._goes_on[envs] = goes_on = ended & ~self._endings.of(result[2], result[3], envs)
            rows = goes_on.nonzero()[0]
            self._first_infos.put(envs[rows], info.without(*_report_keys(info)), rows)
        # The rows keep views of the columns, which copy=False would write over.
        return observations, *result[1:4], info.copy()

    def _show_finals(self, envs: Ids, result: Any, info: InfoRows, observations: Any) -> InfoRows:
        """Puts the last observations in place of the first ones, and gives the infos likewise."""
        space, ended = self.envs.single_observation_space, result[2] | result[3]
        rows, finals = read_finals(space, result)
        if finals is not None:
            leaves = (self.tree.flatten(each, "") for each in (observations, finals))
            for leaf, values in zip(*leaves, strict=True):
                leaf[rows] = values
        (rows,), (others,) = ended.nonzero(), (~ended).nonzero()
        reports = _report_keys(info)
        firsts = info.without("final_obs", "final_info", *reports)
        self._first_infos.put(envs[rows], firsts, rows)
        # ale-py's layout has no final info unless it has scores.
        has_finals = "final_info" in info.columns or any("final_info" in e for e in info.own or ())
        lasts = info.inside("final_info") if has_finals else firsts
        lasts = lasts.joined(InfoRows(info.size, info.only(*reports)))
        # In the rows that go on, these keys can only be a Python env's own.
        going = InfoRows(info.size, firsts.columns, info.own)
        parts = [(lasts.take(rows), rows), (going.take(others), others)]
        return InfoRows.merged(parts, len(envs))


def restarts_by_reset(envs: Envs) -> bool:
    """Whether they have autoreset steps that some envs cannot take alone."""
    return autoreset_mode_of(envs) is AutoresetMode.NEXT_STEP and not has_whole_contract(envs)


def _report_keys(info: InfoRows) -> list[Any]:
    """A vector RecordEpisodeStatistics reports on the episode that ended, outside `final_info`."""
    return [
        key
        for key, each in info.columns.items()
        if isinstance(each, dict) and each.keys() == {"r", "l", "t"}
    ]
