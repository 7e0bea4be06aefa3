"""Behaviour cloning: predict the data's actions."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from envbatch.learn._algorithms.offline import Offline, Transitions
from envbatch.learn._networks.heads import Head
from envbatch.learn._networks.spaces import Features


@dataclass(kw_only=True, eq=False)
class BC(Offline):
    """Behaviour cloning. It learns offline to repeat a dataset's discrete or continuous actions.

    It takes the keywords of `Agent`, and this one.

    Args:
        batch_size: How many transitions each update learns from.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import BC
        >>> envs = envbatch.make_vec("CartPole-v1", 4)
        >>> replay, driver = envbatch.replay.Replay(envs, 200), envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: envs.action_space.sample(), steps=100)
        >>> BC(batch_size=16).fit(replay, steps=2).updates
        2
    """

    NAME = "bc"
    _LOSSES = ("actor_loss",)

    def _make_networks(self) -> dict[str, nn.Module]:
        self._actor = Head(self._new_encoder(), self._actions.size)
        return {"actor": self._actor}

    def _greedy(self, features: Features) -> Tensor:
        outputs = self._actor.forward(features)
        return outputs.argmax(-1) if self._actions.is_discrete else outputs

    def _learn(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        loss, errors = self._compiled(self._loss)(batch)
        self._optimisers["actor"].minimise(loss)
        return loss.detach()[None], errors

    def _loss(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        outputs = self._actor.forward(batch.features)
        if self._actions.is_discrete:
            errors = functional.cross_entropy(outputs, batch.actions, reduction="none")
        else:
            errors = (outputs - batch.actions).square().mean(-1)
        return (errors * batch.weights).mean(), errors.detach()
