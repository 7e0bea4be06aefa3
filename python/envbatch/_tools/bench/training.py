"""Our PPO beside Stable-Baselines3's, each on its own library's envs."""

import contextlib
import functools
import importlib.util
import time
from collections.abc import Callable, Iterator
from typing import Any

from envbatch._families.bench_case import Case
from envbatch._make.entry import make_vec
from envbatch._support import hardware
from envbatch._support.extras import require_extra
from envbatch._tools.bench.measure import Measurement, Timer, repeating, take_turns
from envbatch._tools.bench.peers import OURS

_ENV, _GOAL, _SEEDS, _MOST_STEPS = "CartPole-v1", 475, 5, 500_000
_STEPS_BETWEEN_SCORES = 1024
_SB3_DEFAULTS = {
    "rollout_length": 2048,
    "minibatches": 32,
    "epochs": 10,
    "learning_rate": 3e-4,
    "entropy_weight": 0.0,
}
# The RL Baselines3 Zoo's for CartPole-v1, on 8 envs, with both schedules over 100,000 steps.
_ZOO_STEPS = 100_000
_ZOO: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
    "learning_rate": lambda left: 1e-3 * left,
    "clip_range": lambda left: 0.2 * left,
}


def training_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    require_extra("learn", "torch", "safetensors")
    import torch

    has_gpu = torch.cuda.is_available() and importlib.util.find_spec("ale_py")
    return cpu_tasks(rounds, seconds) + (gpu_tasks(rounds, seconds) if has_gpu else [])


def cpu_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    cases = [("PPO, our settings", 128, {}), ("PPO, SB3's settings", 1, _SB3_DEFAULTS)]
    equal = [functools.partial(_equal_settings, *case, rounds, seconds) for case in cases]
    return [*equal, _time_to_the_goal]


def gpu_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    return [functools.partial(_atari, size, rounds, seconds) for size in (8, 16, 128)]


def _equal_settings(
    task: str, num_envs: int, settings: dict[str, Any], rounds: int, seconds: float
) -> Measurement:
    from envbatch.learn import PPO

    ours = PPO(device="cpu", **settings)
    steps = ours.rollout_length * num_envs
    with make_vec(_ENV, num_envs, num_threads=1) as envs, _one_thread():
        timers = {OURS.name: repeating(lambda: ours.fit_online(envs, steps), steps)}
        if not _missing_peer():
            theirs = _sb3(
                num_envs,
                n_steps=ours.rollout_length,
                batch_size=steps // ours.minibatches,
                n_epochs=ours.epochs,
                learning_rate=ours.learning_rate,
                ent_coef=ours.entropy_weight,
            )
            timers["sb3"] = repeating(lambda: theirs.learn(steps), steps)
        rates = take_turns(timers, rounds, seconds)
    return Measurement(Case(_ENV, num_envs, 1, task=task), rates, _missing_peer())


def _time_to_the_goal() -> Measurement:
    from envbatch.learn import PPO

    def ours(seed: int) -> float:
        race = _Race(seed)
        agent = PPO(seed=seed, device="cpu")
        with make_vec(_ENV, 128, num_threads=1) as envs, contextlib.suppress(_Finished):
            agent.fit_online(envs, _MOST_STEPS, on_update=lambda _: race.score(agent))
        return race.seconds

    def theirs(num_envs: int, steps: int, settings: dict[str, Any], seed: int) -> float:
        race, agent = _Race(seed), _sb3(num_envs, seed=seed, **settings)
        # Its first step after an update, as its weights change at no other time.
        period = max(_STEPS_BETWEEN_SCORES, agent.n_steps * num_envs)

        def on_step(*_: Any) -> bool:
            if agent.num_timesteps % period == num_envs:
                race.score(_Greedy(agent))
            return True

        with contextlib.suppress(_Finished):
            agent.learn(steps, on_step)
        return race.seconds

    runners: dict[str, Callable[[int], float]] = {OURS.name: ours}
    if not _missing_peer():
        runners["sb3"] = functools.partial(theirs, 1, _MOST_STEPS, {})
        runners["sb3, tuned"] = functools.partial(theirs, 8, _ZOO_STEPS, _ZOO)
    with _one_thread():
        times = [{name: run(seed) for name, run in runners.items()} for seed in range(_SEEDS)]
    rates = {name: [1 / each[name] for each in times] for name in runners}
    case = Case(_ENV, 128, 1, task=f"PPO to a return of {_GOAL}", unit="runs")
    return Measurement(case, rates, _missing_peer())


def _atari(num_envs: int, rounds: int, seconds: float) -> Measurement:
    from envbatch.learn import PPO

    def timer(halves: int, **settings: Any) -> Timer:
        groups: Any = [
            stack.enter_context(make_vec(case.env_id, num_envs // halves)) for _ in range(halves)
        ]

        def run(seconds: float) -> float:
            """The first two rollouts capture the graphs, as they would once in a long run."""
            seen: list[Any] = []

            def note(progress: Any) -> None:
                seen.append(progress)
                if len(seen) > 2 and progress.seconds - seen[1].seconds >= seconds:
                    raise _Finished

            with contextlib.suppress(_Finished):
                agent.fit_online(groups, 10**9, on_update=note)
            return float((seen[-1].steps - seen[1].steps) / (seen[-1].seconds - seen[1].seconds))

        agent = PPO.for_images(device="cuda", **settings)
        return run

    case = Case("ALE/Breakout-v5", num_envs, hardware.usable_cpus(), task="PPO on CUDA")
    with contextlib.ExitStack() as stack, _one_thread():
        timers = {
            OURS.name: timer(1, cuda_graphs=True),
            "two halves": timer(2, cuda_graphs=True),
            "two halves, bf16": timer(2, cuda_graphs=True, bf16=True),
            "two halves, no graphs": timer(2),
        }
        return Measurement(case, take_turns(timers, rounds, seconds), {})


class _Finished(Exception):
    pass


class _Race:
    """Times a run until its greedy agent reaches the goal. Scoring is not counted."""

    def __init__(self, seed: int) -> None:
        from envbatch.learn import EnvReturn

        self._scorer = EnvReturn(_ENV, 20, seed)
        self._start = time.perf_counter()

    def score(self, agent: Any) -> None:
        now = time.perf_counter()
        # A run that never gets there counts with its whole length.
        self.seconds = now - self._start
        if self._scorer(agent) >= _GOAL:
            raise _Finished
        self._start += time.perf_counter() - now


class _Greedy:
    def __init__(self, agent: Any) -> None:
        self.predict = lambda observations: agent.predict(observations, deterministic=True)[0]


def _sb3(num_envs: int, **settings: Any) -> Any:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    return PPO("MlpPolicy", make_vec_env(_ENV, num_envs), device="cpu", **settings)


def _missing_peer() -> dict[str, str]:
    return {} if importlib.util.find_spec("stable_baselines3") else {"sb3": "not installed"}


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Both libraries are fastest so, with networks this small."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
