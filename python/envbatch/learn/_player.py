"""Plays any agent on a vector env, with the state and the masks that it needs."""

from typing import Any

from envbatch._driver.driver import Driver
from envbatch._vector.contract import Envs
from envbatch.learn._agent import Agent
from envbatch.learn._masks import MaskReader


class Player:
    """A driver, and the greedy policy for it. An object that has only `predict` will do."""

    def __init__(self, agent: Any, envs: Envs, seed: int) -> None:
        self._agent, self.masks, carry = agent, None, None
        if isinstance(agent, Agent):
            agent._require_networks()
            if agent._is_masked():
                envs = self.masks = MaskReader(envs, agent._actions.counts)
            if agent._state_size():
                carry = agent.initial_state(envs.num_envs)
        self.driver = Driver(envs, seed, carry=carry)

    def policy(self, observations: Any, *state: Any) -> Any:
        given = {} if self.masks is None else {"action_mask": self.masks.current}
        return self._agent.predict(observations, *state, **given)

    def step(self) -> None:
        """Plays on until some env has made a step."""
        self.driver.run(self.policy, steps=1)
