"""`envbatch collect`."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space
from rich.console import Console
from rich.progress import Progress

from envbatch._driver.driver import Driver
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._support.inputs import real_number, whole_number
from envbatch._support.trees import map_leaves
from envbatch.replay import Dataset, DatasetWriter
from envbatch.replay._layout import stated_stack


def collect(
    env_id: str,
    /,
    steps: int,
    out: Path,
    agent: Path | None = None,
    epsilon: float = 0.0,
    num_envs: int = 16,
    seed: int = 0,
) -> None:
    """Record a dataset of random play, or of an agent's.

    Args:
        env_id: The env to play.
        steps: How many env steps to record, over all the envs.
        out: The folder for the dataset. It must not hold one already.
        agent: A folder from `envbatch train`. Without it, actions are random.
        epsilon: How often a random action takes the place of the agent's.
        num_envs: How many envs to step at once. Each leaves its last episode unfinished.
        seed: Seeds the envs and the random actions.
    """
    whole_number("--steps", steps, 1)
    epsilon = real_number("--epsilon", epsilon, 0, 1)
    if agent is not None:
        from envbatch.learn import load

        predict = load(agent).predict
    # Hashed, so that neighbouring seeds share no env's stream.
    generator = np.random.default_rng(whole_number("--seed", seed, 0))
    env_seed, action_seed = generator.integers(2**30, size=2).tolist()

    with make_vec(find_spec(env_id), num_envs) as envs:
        space = batch_space(envs.single_action_space, num_envs)
        space.seed(action_seed)

        def policy(observations: Any) -> Any:
            if agent is None:
                return space.sample()
            explores = generator.random(num_envs) < epsilon
            return map_leaves(
                lambda random, greedy: np.where(explores, random.T, greedy.T).T,
                space.sample(),
                predict(observations),
            )

        driver, console = Driver(envs, env_seed), Console(stderr=True)
        frames, _ = stated_stack(envs) or (1, 0)
        bar = Progress(console=console, transient=True, disable=not console.is_terminal)
        if agent is not None:
            predict(envs.observation_space.sample())  # fails here if it is for other spaces
        with DatasetWriter(out, envs, frames) as writer, bar:
            task = bar.add_task("Collecting", total=steps)
            driver.on_step(writer.add)
            driver.on_step(lambda _: bar.update(task, completed=driver.steps))
            driver.run(policy, steps)
    stats = Dataset(out, verify=False).stats()
    steps, episodes = stats["transitions"], stats["episodes"]
    print(f"Saved {steps:,} steps and {episodes:,} finished episodes in {out}.")
