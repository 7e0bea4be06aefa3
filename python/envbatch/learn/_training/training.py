"""The state of one training, and the hooks that an algorithm fills in."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from envbatch._recipe import Recipe, recipe_of
from envbatch._recipe.scoring import hides_scores
from envbatch._support.keys import as_count
from envbatch._vector.contract import Envs
from envbatch._vector.games import keeps_scores
from envbatch.learn._agent import Agent
from envbatch.learn._devices import GraphedFunction
from envbatch.learn._ranks import Ranks
from envbatch.learn._training.progress import RecentReturns, Stopwatch
from envbatch.wrappers._base import require_plain_results

_Agent = TypeVar("_Agent", bound=Agent)


class Training(Generic[_Agent]):
    """One call of `fit` or `fit_online`."""

    def __init__(
        self, agent: _Agent, steps: int, groups: Sequence[Envs] = (), ranks: Ranks | None = None
    ) -> None:
        for envs in groups:
            if not isinstance(envs, VectorEnv):
                raise TypeError(f"fit_online takes a vector env, as from make_vec, not {envs!r}.")
            require_plain_results(envs, "The learner")
            agent._build_for(envs.single_observation_space, envs.single_action_space)
            # Its bounds may differ from the agent's by a rounding, which predict must respect.
            agent._actions.space = envs.single_action_space
        self.agent, self.groups, self.ranks = agent, groups, ranks or Ranks()
        # Of each group of envs, or of the dataset's if it has one.
        self.recipes: list[Recipe] = [recipe_of(envs) for envs in groups]
        for envs, recipe in zip(groups, self.recipes, strict=True):
            if not keeps_scores(envs) and hides_scores(recipe):
                warnings.warn(
                    "These envs do not tell the games' scores, so mean_return adds up their "
                    "clipped or scaled rewards. Native envs from envbatch.make_vec do.",
                    stacklevel=4,
                )
        self._graphed: list[GraphedFunction] = []
        self.total, self.done, self.seconds = as_count("steps", steps, 1), 0, 0.0
        self.env_seed, _, noise_seed, draw_seed = agent._seeds()
        self.generator = torch.Generator(agent._device).manual_seed(noise_seed + self.ranks.rank)
        self.random = np.random.default_rng(draw_seed)
        self.returns = RecentReturns(sum(envs.num_envs for envs in groups))
        self.stopwatch = Stopwatch()
        # Whole numbers of its own that a checkpoint must keep.
        self.counts: dict[str, int] = {}
        if self.ranks.count > 1:
            self._agree()

    def begin(self) -> None:
        """Called unless the run is resumed."""

    def reset_envs(self, seed: int) -> None:
        pass

    def advance(self) -> Tensor | None:
        """One iteration. Gives the losses, if there was an update."""
        raise NotImplementedError

    def save_large(self, folder: Path) -> None:
        """For what has a format of its own."""

    def state(self) -> dict[str, NDArray[Any]]:
        """What goes with the envs' snapshots."""
        return {}

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        """The state is None if the envs could not be restored, and have been reset."""

    def graphed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """As CUDA graphs, if the settings ask for that. They last until `finish`."""
        if not (self.agent.cuda_graphs and self.agent._device.type == "cuda"):
            return function
        self._graphed.append(GraphedFunction(function, self.agent._device))
        return self._graphed[-1]

    def finish(self) -> None:
        """Called however the training ends. A traceback may keep this object for long after."""
        for each in self._graphed:
            each.release()
        if self.agent._recipe is not None:
            self.agent._recipe = self.agent._recipe.detached()

    def noise(self, *shape: int) -> Tensor:
        """Gumbel's for discrete actions, or else normal. Drawn here, it stays out of graphs."""
        noise = torch.empty(shape, device=self.agent._device)
        if self.agent._actions.is_continuous:
            return noise.normal_(generator=self.generator)
        return noise.uniform_(1e-20, 1, generator=self.generator).log_().neg_().log_().neg_()

    def agent_tensors(self) -> dict[str, Tensor]:
        """The weights and the optimisers' state, by their names in a checkpoint."""
        groups = {"model": self.agent._model.state_dict()}
        groups |= {f"optimiser.{name}": each.state for name, each in self.agent._optimisers.items()}
        return {
            f"{prefix}.{name}": tensor
            for prefix, tensors in groups.items()
            for name, tensor in tensors.items()
        }

    def _agree(self) -> None:
        """The ranks start as one agent, and stay so."""
        has_statistics = any(
            each.statistics for recipe in self.recipes for each in recipe.vector_wrappers
        )
        mine = self.agent._config(), self.total, sum(envs.num_envs for envs in self.groups)
        everyones = self.ranks.gather((mine, has_statistics))
        if any(has_statistics for _, has_statistics in everyones):
            raise ValueError(
                "Each rank's normalising wrapper would learn statistics of its own. Use "
                "observation_scaler or reward_scaler, which the ranks share."
            )
        if any(theirs != mine for theirs, _ in everyones):
            raise ValueError("The ranks must have the same settings, steps and number of envs.")
        for tensor in self.agent_tensors().values():
            self.ranks.broadcast(tensor)
