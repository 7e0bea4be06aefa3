"""The state of one training, and the hooks that an algorithm fills in."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from envbatch._vector.contract import Envs
from envbatch.learn._agent import Agent
from envbatch.learn._progress import RecentReturns, Stopwatch
from envbatch.learn._ranks import Ranks
from envbatch.learn._settings import as_count
from envbatch.wrappers import NormalizeObservation, NormalizeReward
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
            agent._meet(envs.single_observation_space, envs.single_action_space)
        self.agent, self.groups, self.ranks = agent, groups, ranks or Ranks()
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

    def noise(self, *shape: int) -> Tensor:
        """Gumbel's for discrete actions, or else normal. Drawn here, it stays out of graphs."""
        noise = torch.empty(shape, device=self.agent._device)
        if not self.agent._actions.is_discrete:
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

    def statistics(self) -> Iterator[tuple[str, Any]]:
        """The wrappers whose running statistics no snapshot holds, and a file's name for each."""
        layer: Any
        for group, layer in enumerate(self.groups):
            depth = 0
            while layer is not layer.unwrapped:
                if isinstance(layer, NormalizeObservation | NormalizeReward):
                    yield f"statistics-{group}-{depth}.npz", layer
                layer, depth = layer.env, depth + 1

    def _agree(self) -> None:
        """The ranks start as one agent, and stay so."""
        has_statistics = any(self.statistics())
        mine = self.agent._config(), self.total, sum(envs.num_envs for envs in self.groups)
        everyones = self.ranks.everyones((mine, has_statistics))
        if any(has_statistics for _, has_statistics in everyones):
            raise ValueError(
                "Each rank's normalising wrapper would learn statistics of its own. Use "
                "observation_scaler or reward_scaler, which the ranks share."
            )
        if any(theirs != mine for theirs, _ in everyones):
            raise ValueError("The ranks must have the same settings, steps and number of envs.")
        for tensor in self.agent_tensors().values():
            self.ranks.follow(tensor)
