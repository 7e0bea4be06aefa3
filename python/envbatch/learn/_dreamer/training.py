"""The loop that plays, stores, and learns as often as the train ratio says."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._support.trees import map_leaves
from envbatch._vector.contract import Envs
from envbatch.learn._devices import upload
from envbatch.learn._dreamer.frames import as_extras, frames_of
from envbatch.learn._dreamer.sizes import VARIABLES
from envbatch.learn._networks.spaces import into_space
from envbatch.learn._training.collector import Collecting, Collector
from envbatch.learn._training.training import Training
from envbatch.replay import RateLimiter, Replay, TooFewStepsError
from envbatch.replay._layout import stated_stack

# One thread adds and samples in turn, so adding must never wait.
_ANY_BACKLOG = 1e30


class DreamerTraining(Collecting, Training[Any]):
    def __init__(self, agent: Any, steps: int, envs: Envs) -> None:
        super().__init__(agent, steps, [envs])
        frames, _ = stated_stack(envs) or (1, 0)
        # Every step may also take places for an episode's start.
        capacity = max(agent.capacity, (frames + 1) * (agent.sequence_length + 1) * envs.num_envs)
        first = max(agent.warmup_steps, agent.sequence_length * envs.num_envs)
        limiter = RateLimiter(agent.train_ratio, _ANY_BACKLOG, first)
        self._collector = Collector(self, Replay(envs, capacity, frames, limiter=limiter))
        self._act, self._update = self.graphed(agent._act), self.graphed(agent._update)

    def advance(self) -> Tensor | None:
        self._collector.play(self._policy)
        limiter, losses = self._collector.replay.limiter, []
        assert limiter is not None
        try:
            while limiter._owed() > 0:
                losses.append(self._update_once())
        except TooFewStepsError:
            pass  # no env has played a whole sequence yet
        return torch.stack(losses).mean(0) if losses else None

    def finish(self) -> None:
        super().finish()
        # Whoever samples from the agent's replay afterwards should not wait for more steps.
        self._collector.replay.limiter = None

    def _policy(self, observations: Any, state: NDArray[Any]) -> tuple[Any, Any, Any]:
        self.stopwatch.lap("env")
        agent, count = self.agent, len(state)
        *leaves, before = agent._upload(
            [*agent._observations.tree.flatten(observations, ""), state]
        )
        noise = self._latent_noise(1, count), self.noise(count, agent._actions.size)
        actions, after = (each.cpu().numpy() for each in self._act(leaves, before, *noise))
        recurrent, stochastic = agent._world.space.sizes
        extras = as_extras(after[:, : recurrent + stochastic], recurrent)
        self.stopwatch.lap("policy")
        return into_space(actions, agent._actions.space), after, extras

    def _update_once(self) -> Tensor:
        agent, replay = self.agent, self._collector.replay
        shape = length, count = agent.sequence_length, agent.batch_size
        steps = replay.sample_sequences(count, length, online=True, seed=self.random)
        frames, taken_from = frames_of(steps, agent._observations.tree.flatten)
        on_device = map_leaves(lambda array: upload(array, agent._device), frames)
        self.stopwatch.lap("copy")

        agent._set_learning_rate(min(self.done / self.total, 1))
        dreams = agent.horizon, len(range(0, length, agent.imagine_every)) * count
        noise = (
            self._latent_noise(*shape),
            self._latent_noise(*dreams),
            self.noise(*dreams, agent._actions.size),
        )
        losses, states = self._update(on_device, noise)
        agent.updates += 1
        # Later sequences that begin at these steps start from what the newest model made of them.
        is_stored = taken_from >= 0
        fresh = as_extras(states.cpu().numpy()[is_stored], agent._world.space.sizes[0])
        replay.update(taken_from[is_stored], fresh)
        self.stopwatch.lap("update")
        return losses  # type: ignore[no-any-return]

    def _latent_noise(self, *shape: int) -> Tensor:
        """Exponential, by way of uniform draws, which a CPU makes several times as fast."""
        classes = self.agent._world.space.classes
        noise = torch.empty((*shape, classes, VARIABLES), device=self.agent._device)
        return noise.uniform_(1e-20, 1, generator=self.generator).log_().neg_().add_(1e-20)
