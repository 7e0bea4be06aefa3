"""Any vector env, for frameworks that see an episode's end and then ask for a reset."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import SpaceTree
from envbatch.wrappers._base import (
    autoreset_mode_of,
    has_whole_contract,
    require_masked_reset,
    require_plain_results,
)
from envbatch.wrappers._finals import read_finals
from envbatch.wrappers._table import ResultTable

_FINALS = ("final_obs", "_final_obs", "final_info", "_final_info")


class Episodes:
    """Its observations are always copies, whose leaves are arrays."""

    def __init__(self, envs: Envs, adapter: str) -> None:
        require_plain_results(envs, adapter)
        require_masked_reset(envs, adapter)
        self.envs: Any = envs
        self.tree = SpaceTree(envs.single_observation_space)
        self._actions_tree = SpaceTree(envs.single_action_space)
        for leaf in (*self.tree.leaves, *self._actions_tree.leaves):
            if leaf.shape is None:
                raise TypeError(f"{adapter} takes spaces of arrays, not {leaf}.")
        self._mode, self._everyone = autoreset_mode_of(envs), np.arange(envs.num_envs)
        self._table = ResultTable(envs.single_observation_space, envs.num_envs)
        self._ended = np.zeros(envs.num_envs, bool)

    def reset(self, seed: Any, options: Any = None) -> tuple[Any, Any]:
        observations, info = self.envs.reset(seed=seed, options=options)
        self._ended[:] = False
        self._table.put_observations(self._everyone, observations, slice(None))
        return self._table.observations(self._everyone), info

    def step(self, actions: Any) -> Any:
        """An env that ends gives its last observation and info, and waits for `restart`."""
        result = self.envs.step(actions)
        self._actions, self._ended, table = actions, result[2] | result[3], self._table
        table.put_observations(self._everyone, result[0], slice(None))
        observations, info = table.observations(self._everyone), result[4]
        rows, finals = read_finals(self.envs.single_observation_space, result)
        if finals is not None:
            # RecordEpisodeStatistics reports on the episode that ended, but at the top.
            reports = {
                name: info[name]
                for key, each in info.items()
                if isinstance(each, dict) and each.keys() == {"r", "l", "t"}
                for name in (key, f"_{key}")
            }
            self._first_info = {
                key: each for key, each in info.items() if key not in (*_FINALS, *reports)
            }
            for leaf, values in zip(
                self.tree.flatten(observations, ""), self.tree.flatten(finals, ""), strict=True
            ):
                leaf[rows] = values
            table.info.put(self._everyone, self._first_info)
            table.info.put(rows, info.get("final_info", {}), rows)
            table.info.add(rows, reports, rows)
            info = table.info.take(self._everyone)
        return observations, *result[1:4], info

    def restart(self, mask: NDArray[np.bool_]) -> tuple[Any, Any]:
        """Starts new episodes in these envs. Gives all observations, and these envs' infos."""
        table, (ended,) = self._table, (mask & self._ended).nonzero()
        table.info.put(self._everyone, {})
        to_reset = mask
        if len(ended) and self._mode is AutoresetMode.SAME_STEP:
            table.info.put(ended, self._first_info, ended)
            to_reset = mask & ~self._ended
        elif len(ended) and self._mode is AutoresetMode.NEXT_STEP and has_whole_contract(self.envs):
            # Unlike a reset, the filler step carries on an Atari game after a lost life.
            self.envs.send(self._actions_tree.take(self._actions, ended), ended)
            for _ in range(0, len(ended), self.envs.batch_size):
                result = self.envs.recv()
                table.put(result[4]["env_id"], result)
            to_reset = mask & ~self._ended
        if to_reset.any():
            observations, info = self.envs.reset(options={"reset_mask": to_reset.copy()})
            (rows,) = to_reset.nonzero()
            table.put_observations(rows, observations, rows)
            table.info.put(rows, info, rows)
        self._ended = self._ended & ~mask
        return table.observations(self._everyone), table.info.take(self._everyone)
