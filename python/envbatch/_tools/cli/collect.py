"""`envbatch collect`."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space
from rich.console import Console
from rich.progress import Progress

from envbatch._driver.driver import Driver
from envbatch._recipe import make_envs
from envbatch._recipe.building import require_rebuildable
from envbatch._support.inputs import real_number, whole_number
from envbatch._support.stopping import DeferredStop
from envbatch._tools.cli.env_flags import WAY_OUT, EnvFlags
from envbatch._tools.cli.stored_envs import recipe_for_agent
from envbatch._vector.games import finished_scores, keeps_scores
from envbatch.replay import Dataset, DatasetWriter
from envbatch.replay._layout import stated_stack


def collect(
    env_id: str | None = None,
    /,
    *,
    steps: int,
    out: Path,
    agent: Path | None = None,
    epsilon: float = 0.0,
    num_envs: int = 16,
    seed: int = 0,
    env_arg: tuple[str, ...] = (),
    preset: str | None = None,
    wrapper: tuple[str, ...] | None = None,
    physics: str | None = None,
    precision: str | None = None,
) -> None:
    """Record a dataset of random play, or of an agent's.

    Args:
        env_id: The env to play. With --agent it has the agent's arguments and wrappers, and is
            the agent's own by default.
        steps: How many env steps to record, over all the envs.
        out: The folder for the dataset. It must not hold one already.
        agent: A folder from `envbatch train`. Without it, actions are random.
        epsilon: How often a random action takes the place of the agent's.
        num_envs: How many envs to step at once. Each leaves its last episode unfinished.
        seed: Seeds the envs and the random actions.
        env_arg: Arguments of the env, such as is_slippery=False max_episode_steps=50.
        preset: Whose Atari preprocessing to follow, such as deepmind.
        wrapper: Wrappers, as `envbatch train` takes them. They replace any of the agent's.
        physics: reference, or fast for our own engine under MuJoCo's tasks.
        precision: Of fast physics: float64, the default, or float32.
    """
    whole_number("--steps", steps, 1)
    epsilon = real_number("--epsilon", epsilon, 0, 1)
    flags = EnvFlags(env_id, env_arg, preset, wrapper, physics=physics, precision=precision)
    if agent is not None:
        from envbatch.learn import load

        loaded = load(agent)
        recipe = recipe_for_agent(loaded, agent, flags)
    elif (named := flags.applied_to(None)) is not None:
        recipe = named
    else:
        raise ValueError("Name the env to play, or pass --agent.")
    require_rebuildable(recipe, WAY_OUT)
    # Hashed, so that neighbouring seeds share no env's stream.
    generator = np.random.default_rng(whole_number("--seed", seed, 0))
    env_seed, action_seed = generator.integers(2**30, size=2).tolist()

    with contextlib.closing(make_envs(recipe, num_envs)) as envs:
        space = batch_space(envs.single_action_space, num_envs)
        space.seed(action_seed)

        policy: Callable[..., Any]
        if agent is None:
            driver, policy = Driver(envs, env_seed), lambda _: space.sample()
        else:
            driver, policy = _sloppy_player(loaded, envs, env_seed, space, epsilon, generator)
        console = Console(stderr=True)
        frames, _ = stated_stack(envs) or (1, 0)
        bar = Progress(console=console, transient=True, disable=not console.is_terminal)
        scores: list[float] = []
        # A signal waits for the step's end, and then for the last chunk to be written.
        with DeferredStop() as stop:
            with DatasetWriter(out, envs, frames) as writer, bar:
                task = bar.add_task("Collecting", total=steps)
                driver.on_step(writer.add)
                driver.on_step(lambda _: bar.update(task, completed=driver.steps))
                if keeps_scores(envs):
                    driver.on_step(
                        lambda step: scores.extend(
                            finished_scores(envs, step.env_id, step.is_terminal, step.is_last)
                        )
                    )
                while driver.steps < steps and not stop.pending:
                    driver.run(policy, steps=1)
            if scores:
                print(
                    f"Mean score of {len(scores):,} whole games, unclipped: {np.mean(scores):.1f}"
                )
            stats = Dataset(out, verify=False).stats()
            saved, episodes = stats["transitions"], stats["episodes"]
            print(f"Saved {saved:,} steps and {episodes:,} finished episodes in {out}.")


def _sloppy_player(
    agent: Any, envs: Any, seed: int, space: Any, epsilon: float, generator: np.random.Generator
) -> tuple[Driver, Callable[..., Any]]:
    """A driver, and the agent's policy with a share epsilon of random actions."""
    from envbatch.learn._masks import random_choices
    from envbatch.learn._player import Player
    from envbatch.learn._training.collector import NEXT_MASK

    agent._observations.checked(envs.observation_space.sample())  # fails if it is for other spaces
    player = Player(agent, envs, seed)
    reader = player.masks

    def policy(observations: Any, *state: Any) -> Any:
        explores = generator.random(envs.num_envs) < epsilon
        if reader is None:
            random = space.sample()
        else:
            random = random_choices(reader.current, agent._actions, generator)
        chosen = player.policy(observations, *state)
        actions = np.where(explores, random.T, (chosen[0] if state else chosen).T).T
        return (actions, agent._after_taking(chosen[1], actions)) if state else actions

    if reader is not None:
        player.driver.on_step(
            lambda step: setattr(step, "extras", {NEXT_MASK: reader.reached[step.env_id]})
        )
    return player.driver, policy
