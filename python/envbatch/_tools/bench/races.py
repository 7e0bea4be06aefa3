"""The time to a trained agent, beside Stable-Baselines3's, each on its own library's envs."""

import contextlib
import functools
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from envbatch._families.bench_case import Case
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._support.extras import require_extra
from envbatch._tools.bench.learners import FinishedError, missing_peer, one_thread, sb3_agent
from envbatch._tools.bench.measure import Measurement
from envbatch._tools.bench.peers import OURS

_SEEDS = 5


@dataclass(frozen=True)
class Rival:
    num_envs: int
    steps: int
    steps_between_scores: int
    settings: dict[str, Any]


@dataclass(frozen=True)
class Race:
    algorithm: str
    env_id: str
    goal: float
    # The least number of our steps between two scores.
    steps_between_scores: int
    rivals: dict[str, Rival]


# The tuned rivals have the settings and the lengths of the RL Baselines3 Zoo.
_TUNED_PPO: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
    "learning_rate": lambda left: 1e-3 * left,
    "clip_range": lambda left: 0.2 * left,
}
_TUNED_DQN: dict[str, Any] = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
    "policy_kwargs": {"net_arch": [256, 256]},
}
_PPO_RIVALS = {
    "sb3": Rival(1, 500_000, 2048, {}),
    "sb3, tuned": Rival(8, 100_000, 1024, _TUNED_PPO),
}
_TUNED_SAC = Rival(1, 20_000, 256, {"learning_rate": 1e-3})
PPO_RACE = Race("PPO", "CartPole-v1", 475, 4096, _PPO_RIVALS)
_RACES = (
    PPO_RACE,
    Race("DQN", "CartPole-v1", 475, 4096, {"sb3, tuned": Rival(1, 50_000, 256, _TUNED_DQN)}),
    Race("SAC", "Pendulum-v1", -200, 256, {"sb3, tuned": _TUNED_SAC}),
)


def race_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    """A race has a round for each seed, and takes as long as it takes."""
    require_extra("learn", "torch", "safetensors")
    return [functools.partial(run_race, race) for race in _RACES]


def run_race(race: Race) -> Measurement:
    from envbatch.learn._defaults import defaults_for

    defaults = defaults_for(race.algorithm.lower(), find_spec(race.env_id))
    runners = {OURS.name: functools.partial(_train_ours, defaults.num_envs, defaults.steps)}
    if not missing_peer():
        runners |= {name: functools.partial(_train_rival, own) for name, own in race.rivals.items()}
    task = f"{race.algorithm} to a return of {race.goal}"
    rates: dict[str, list[float]] = {name: [] for name in runners}
    with one_thread():
        for seed in range(_SEEDS):
            for name, train in runners.items():
                clock = _Clock(race, seed)
                with contextlib.suppress(FinishedError):
                    train(race, seed, clock)
                    warnings.warn(
                        f"{task}: {name} did not get there with seed {seed}, so its whole run "
                        "counts as its time.",
                        stacklevel=1,
                    )
                rates[name].append(1 / clock.seconds)
    case = Case(race.env_id, defaults.num_envs, 1, task=task, unit="runs")
    return Measurement(case, rates, missing_peer())


class _Clock:
    """Times a run until its greedy agent reaches the goal. Scoring is not counted."""

    def __init__(self, race: Race, seed: int) -> None:
        from envbatch.learn import EnvReturn

        self._scorer, self._goal = EnvReturn(race.env_id, 20, seed), race.goal
        self._start = time.perf_counter()

    def score(self, agent: Any) -> None:
        now = time.perf_counter()
        self.seconds = now - self._start
        if self._scorer(agent) >= self._goal:
            raise FinishedError
        self._start += time.perf_counter() - now


def _train_ours(num_envs: int, steps: int, race: Race, seed: int, clock: _Clock) -> None:
    from envbatch import learn

    agent = getattr(learn, race.algorithm).for_env(race.env_id, seed=seed, device="cpu")

    def on_update(progress: learn.Progress) -> None:
        if progress.steps % race.steps_between_scores < num_envs:
            clock.score(agent)

    with make_vec(race.env_id, num_envs, num_threads=1) as envs:
        agent.fit_online(envs, steps, on_update=on_update)


def _train_rival(rival: Rival, race: Race, seed: int, clock: _Clock) -> None:
    agent = sb3_agent(race.algorithm, race.env_id, rival.num_envs, seed=seed, **rival.settings)

    def on_step(*_: Any) -> bool:
        # Its first step after an update, as its weights change at no other time.
        if agent.num_timesteps % rival.steps_between_scores == rival.num_envs:
            clock.score(_Greedy(agent))
        return True

    agent.learn(rival.steps, on_step)


class _Greedy:
    def __init__(self, agent: Any) -> None:
        self.predict = lambda observations: agent.predict(observations, deterministic=True)[0]
