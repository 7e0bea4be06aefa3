"""From a name, a config or a folder to an agent."""

import os
from pathlib import Path
from typing import Any

import torch

from envbatch._support.inputs import one_of
from envbatch._support.keys import as_count
from envbatch._support.space_json import space_from
from envbatch.learn import _agent_files, _older_agents
from envbatch.learn._agent import Agent
from envbatch.learn._algorithms.bc import BC
from envbatch.learn._algorithms.cql import CQL, DiscreteCQL
from envbatch.learn._algorithms.dqn import DQN
from envbatch.learn._algorithms.iql import IQL
from envbatch.learn._algorithms.ppo import PPO
from envbatch.learn._algorithms.sac import SAC
from envbatch.learn._devices import find_device
from envbatch.learn._dreamer.agent import Dreamer
from envbatch.learn._settings import Config, read_config, recipe_in

_ALGORITHMS: tuple[type[Agent], ...] = (PPO, DQN, SAC, BC, CQL, DiscreteCQL, IQL, Dreamer)


def find_algorithm(name: Any) -> type[Agent]:
    return one_of("The algorithm", name, {each.NAME: each for each in _ALGORITHMS})


def from_json(config: Config, **settings: Any) -> Any:
    """A new agent from a JSON file, a run's folder or a dictionary, which keywords override."""
    values = read_config(config)
    return find_algorithm(values.get("algorithm"))._from_settings(
        values.get("settings", {}), settings
    )


def load(folder: str | os.PathLike[str], *, device: str | torch.device = "cpu") -> Any:
    """The agent that `save` or `envbatch train` wrote in a folder."""
    found_device = find_device(device)
    description, weights = _agent_files.read(Path(folder))
    try:
        is_older = description["version"] <= _older_agents.LAST_VERSION
        if is_older:
            description = _older_agents.upgraded(description)
        algorithm = find_algorithm(description["algorithm"])
        agent = algorithm._from_settings(description["settings"], {"device": found_device})
        agent.steps = as_count("steps", description["steps"], 0)
        agent.updates = as_count("updates", description["updates"], 0)
        agent._recipe = recipe_in(description)
        spaces = [space_from(description[name]) for name in ("observation_space", "action_space")]
        # First without memory, as the description may ask for far more than the weights hold.
        with torch.device("meta"):
            wanted = sum(each.numel() for each in agent._make_model(*spaces).parameters())
        if wanted > sum(each.numel() for each in weights.values()):
            raise ValueError("its settings describe larger networks than its weights")
        model = agent._make_model(*spaces)
        model.load_state_dict(_older_agents.renamed(weights, model) if is_older else weights)
    except (LookupError, TypeError, ValueError, RuntimeError, AssertionError) as error:
        problem = "needs a part" if "Register your own" in str(error) else "is damaged"
        raise ValueError(f"The agent in {folder} {problem}: {error}") from None
    agent._adopt_model(model)
    return agent
