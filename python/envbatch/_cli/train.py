"""`envbatch train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from rich import progress as bars
from rich.console import Console

from envbatch._envs.atari import is_atari
from envbatch._ids import find_spec
from envbatch._inputs import one_of, whole_number
from envbatch._make import make_vec

if TYPE_CHECKING:
    from envbatch.learn import PPO, Progress

_SCORED_EPISODES = 20
# A greedy agent can walk into a wall for ever in an env that has no time limit.
_LONGEST_SCORED_EPISODE = 1000
_SCORED_GAMES = 8
_LONGEST_SCORED_GAME = 18_000  # frames: five minutes, as DQN was scored
_LINES_WITHOUT_TERMINAL = 10


def train(
    algorithm: str,
    env_id: str,
    /,
    out: Path,
    seed: int = 0,
    steps: int = 500_000,
    num_envs: int | None = None,
    device: str = "auto",
) -> None:
    """Train an agent, save it and score it in plain Gymnasium.

    Args:
        algorithm: ppo.
        env_id: The env to train on.
        out: The folder for the agent. It must not hold one already.
        seed: Seeds the envs, the network and the exploration.
        steps: How many env steps to train for, over all the envs.
        num_envs: How many envs to step at once. 128 by default, or 16 of an Atari game.
        device: auto, cpu, cuda or cuda:N.
    """
    from envbatch.learn import PPO, _checkpoint  # first, as it names a missing extra  # noqa: I001
    import torch

    learner = one_of("The algorithm", algorithm, {"ppo": PPO})
    spec = find_spec(env_id)
    agent = (learner.for_images if is_atari(spec) else learner)(seed=seed, device=device)
    if num_envs is None:
        num_envs = 16 if is_atari(spec) else 128
    whole_number("--steps", steps, 1)
    if not is_atari(spec):
        # The network is so small that more threads only wait for each other.
        torch.set_num_threads(1)

    with make_vec(spec.id, num_envs) as envs:
        _checkpoint.prepare(out, overwrite=False)
        print(f"Training PPO on {num_envs:,} envs of {spec.id}, on {agent.device}.", flush=True)
        try:
            with _Display(steps) as display:
                agent.fit_online(envs, steps, on_update=display.show)
        finally:
            if agent.steps:
                agent.save(out)
                print(f"Saved the agent in {out} after {agent.steps:,} steps.")
    returns = _returns(agent, _plain_envs(spec), seed)
    print(f"Mean return over {len(returns)} episodes in plain Gymnasium: {returns.mean():.1f}")


class _Display(bars.Progress):
    """A progress bar on a terminal, and a few lines in a log."""

    def __init__(self, steps: int) -> None:
        console = Console()
        super().__init__(
            bars.BarColumn(),
            bars.TextColumn("{task.description}"),
            bars.TimeRemainingColumn(),
            console=console,
            disable=not console.is_terminal,
        )
        self._steps = steps
        self._task = self.add_task("", total=steps)
        self._lines = 0

    def show(self, progress: "Progress") -> None:
        text = (
            f"{progress.steps:,} steps, mean return {progress.mean_return:.1f}, "
            f"{progress.steps / progress.seconds:,.0f} steps/s"
        )
        self.update(self._task, completed=progress.steps, description=text)
        lines_due = progress.steps * _LINES_WITHOUT_TERMINAL // self._steps
        if self.disable and lines_due > self._lines:
            self._lines = lines_due
            print(text, flush=True)


def _plain_envs(spec: EnvSpec) -> VectorEnv[Any, Any, Any]:
    if not is_atari(spec):
        time_limit = spec.max_episode_steps or _LONGEST_SCORED_EPISODE
        return gymnasium.make_vec(spec.id, _SCORED_EPISODES, "sync", max_episode_steps=time_limit)
    unclipped: dict[str, Any] = {"reward_clipping": False} if spec.vector_entry_point else {}
    return gymnasium.make_vec(
        spec.id, _SCORED_GAMES, max_num_frames_per_episode=_LONGEST_SCORED_GAME, **unclipped
    )


def _returns(agent: "PPO", envs: VectorEnv[Any, Any, Any], seed: int) -> NDArray[np.float64]:
    observations, _ = envs.reset(seed=seed % 2**30)  # ale-py takes 31 bits
    returns, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        observations, rewards, terminated, truncated, _ = envs.step(agent.predict(observations))
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    envs.close()
    return returns
