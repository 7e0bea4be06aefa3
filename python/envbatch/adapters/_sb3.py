"""Stable-Baselines3's VecEnv."""

import collections
import functools
import operator
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from envbatch._vector import errors
from envbatch._vector.contract import Envs
from envbatch._vector.infos import Info
from envbatch._vector.space_tree import SpaceTree
from envbatch.adapters._episodes import Episodes, restarts_by_reset
from envbatch.adapters._single_envs import single_envs
from envbatch.wrappers import RecordEpisodeStatistics, TimeLimit
from envbatch.wrappers._base import require_plain_results
from envbatch.wrappers._finals import stacked
from envbatch.wrappers._info_rows import InfoRows
from envbatch.wrappers._layers import hides_game_scores, layers_of

# Where the scores of whole games are on their way to "episode", which another wrapper may use.
_GAME_KEY = "envbatch.game"


class Sb3Envs(VecEnv):
    def __init__(self, envs: Envs) -> None:
        require_plain_results(envs, "to_sb3")
        self.envs = envs
        self._is_monitored, resets = _reports_every_episode(envs), restarts_by_reset(envs)
        self._adds_scores = hides_game_scores(envs) and (resets or not self._is_monitored)
        played = envs
        if self._adds_scores:
            played = recorder = RecordEpisodeStatistics(envs, stats_key=_GAME_KEY)
            recorder._caller_resets |= resets
        self._episodes, self._singles = Episodes(played, "to_sb3"), single_envs(envs.unwrapped)
        self._action_tree = SpaceTree(envs.single_action_space)
        self._actions: Any = None
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {
            key: each for key, each in envs.metadata.items() if key != "autoreset_mode"
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_singles" not in state:  # as in those of envbatch 0.1.0
            Sb3Envs.__init__(self, state["envs"])
            del state["_episodes"], state["_pool"]
        vars(self).update(state)

    def reset(self) -> Any:
        if len(self._options) != self.num_envs:
            raise ValueError(
                f"set_options was given {len(self._options)} dictionaries for {self.num_envs} envs."
            )
        groups: list[tuple[Any, list[int]]] = []
        for env, options in enumerate(self._options):
            alike = (envs for each, envs in groups if _are_equal(each, options))
            if (envs := next(alike, None)) is None:
                groups.append((options, envs := []))
            envs.append(env)
        for options, envs in groups:
            observations, infos = self._reset(envs, self._seeds, options or None)
            for env in envs:
                self.reset_infos[env] = infos[env]
        self._reset_seeds()
        self._reset_options()
        return self._ordered(observations)

    def step_async(self, actions: Any) -> None:
        # For a Dict or a Tuple, DummyVecEnv takes a list with each env's action.
        if not self._action_tree.is_leaf and not isinstance(actions, Mapping):
            actions = stacked(self.action_space, actions)
        self._actions = actions

    def step_wait(self) -> Any:
        if self._actions is None:
            raise errors.NothingSent(
                "step_wait() has no actions. Call step_async() first, or step()."
            )
        observations, rewards, terminated, truncated, info = self._episodes.step(self._actions)
        # The steps that restart envs may write over these, with copy=False.
        rewards, ended = rewards.astype(np.float32), terminated | truncated
        infos = self._as_list(info, is_of_step=True)
        for each, is_cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = is_cut
        if len(rows := ended.nonzero()[0]):
            lasts = self._singly(observations, rows)
            observations, info = self._episodes.restart(ended)
            firsts = self._as_list(info, is_of_step=False)
            for row, last in zip(rows.tolist(), lasts, strict=True):
                infos[row]["terminal_observation"], self.reset_infos[row] = last, firsts[row]
                if self._adds_scores:
                    infos[row].pop("episode", None)
                    if _GAME_KEY in infos[row]:
                        infos[row]["episode"] = infos[row].pop(_GAME_KEY)
        return self._ordered(observations), rewards, ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"There are no images with render_mode={self.render_mode!r}. Make the envs with "
                "render_mode='rgb_array'.",
                stacklevel=2,
            )
            return [None] * self.num_envs
        return list(self.envs.render() or ())

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in self._of_the_batch() or all(
            self._singles.has(self._chosen(None), attr_name)
        )

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        chosen = self._chosen(indices)
        if attr_name in (shared := self._of_the_batch()):
            return [shared[attr_name]] * len(chosen)
        return self._singles.get(chosen, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._singles.set(self._chosen(indices), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        chosen = self._chosen(indices)
        if method_name == "reset":
            return [self._reset_one(env, *args, **kwargs) for env in chosen]
        return self._singles.call(chosen, method_name, args, kwargs)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        chosen = self._chosen(indices)
        # A vector wrapper stands for the single-env wrapper of the same name.
        kinds = [kind for layer in layers_of(self.envs) for kind in type(layer).__mro__]
        kinds += [vars(gymnasium.wrappers).get(kind.__name__, object) for kind in kinds]
        # This is how evaluate_policy learns to trust info["episode"] over the rewards and dones.
        kinds += [Monitor] * (self._is_monitored or self._adds_scores)
        if any(issubclass(kind, wrapper_class) for kind in kinds):
            return [True] * len(chosen)
        return self._singles.are_wrapped(chosen, wrapper_class)

    def _chosen(self, indices: Any) -> list[int]:
        everyone = range(self.num_envs)
        if indices is None:
            return list(everyone)
        given = list(indices) if np.iterable(indices) else [indices]
        for index in given:
            if not -self.num_envs <= operator.index(index) < self.num_envs:
                raise IndexError(f"indices has {index}, but there are {self.num_envs} envs.")
        return [everyone[index] for index in given]

    def _of_the_batch(self) -> dict[str, Any]:
        """Vector wrappers may have changed these."""
        return {
            "render_mode": self.envs.render_mode,
            "observation_space": self.observation_space,
            "action_space": self.action_space,
        }

    def _reset(self, envs: list[int], seeds: list[Any], options: Any) -> tuple[Any, list[Info]]:
        mask = None
        if len(envs) < self.num_envs:
            mask = np.isin(np.arange(self.num_envs), envs)
            if not self._episodes.has_started:
                self._episodes.reset(None)  # as some envs can be reset only after all have been
        is_seeded = any(seeds[env] is not None for env in envs)
        observations, info = self._episodes.reset(seeds if is_seeded else None, options, mask)
        return observations, self._as_list(info.copy(), is_of_step=False)

    def _reset_one(self, env: int, *, seed: Any = None, options: Any = None) -> tuple[Any, Info]:
        observations, infos = self._reset([env], [seed] * self.num_envs, options)
        return self._singly(observations, np.array([env]))[0], infos[env]

    def _singly(self, observations: Any, rows: NDArray[np.intp]) -> list[Any]:
        tree = self._episodes.tree
        leaves = [
            values[rows].tolist() if isinstance(leaf, gymnasium.spaces.Discrete) else values[rows]
            for leaf, values in zip(tree.leaves, tree.flatten(observations, ""), strict=True)
        ]
        return list(leaves[0] if tree.is_leaf else map(tree.nest, zip(*leaves, strict=True)))

    def _ordered(self, observations: Any) -> Any:
        is_dict = isinstance(observations, dict)
        return collections.OrderedDict(observations) if is_dict else observations

    def _as_list(self, info: InfoRows, is_of_step: bool) -> list[Info]:
        return info.as_list(functools.partial(self._as_the_env_gave, is_of_step))

    def _as_the_env_gave(self, is_of_step: bool, key: Any, column: NDArray[Any]) -> Any:
        """A column's numbers are taken for Python's, unless a single env shows otherwise."""
        if column.ndim > 1 or column.dtype.kind not in "biuf":
            return column
        sample = self._sample_infos[is_of_step].get(key)
        if isinstance(sample, np.generic):
            return column
        if type(sample) is int and not (column % 1).any():
            column = column.astype(np.int64)
        return column.tolist()

    @functools.cached_property
    def _sample_infos(self) -> tuple[Info, Info]:
        return self._singles.sample_infos()


def _reports_every_episode(envs: Envs) -> bool:
    """Whether one of our wrappers fills info["episode"] as SB3's Monitor would."""
    for layer in layers_of(envs):
        if isinstance(layer, TimeLimit):
            break  # as those inside it do not see the episodes that it ends
        if isinstance(layer, RecordEpisodeStatistics) and layer._key == "episode":
            return True
    return False


def _are_equal(one: Any, other: Any) -> bool:
    return one is other or data_equivalence(one, other, exact=True)
