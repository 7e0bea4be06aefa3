"""Our PPO beside Stable-Baselines3's, each on its own library's envs."""

import contextlib
import functools
import importlib.util
from collections.abc import Callable
from typing import Any

from envbatch._families.bench_case import Case
from envbatch._make.entry import make_vec
from envbatch._support import hardware
from envbatch._support.extras import require_extra
from envbatch._tools.bench.learners import FinishedError, missing_peer, one_thread, sb3_agent
from envbatch._tools.bench.measure import Measurement, Timer, repeating, take_turns
from envbatch._tools.bench.peers import OURS
from envbatch._tools.bench.races import PPO_RACE, run_race

_ENV = "CartPole-v1"
_SB3_DEFAULTS = {
    "rollout_length": 2048,
    "minibatches": 32,
    "epochs": 10,
    "learning_rate": 3e-4,
    "entropy_weight": 0.0,
}


def training_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    require_extra("learn", "torch", "safetensors")
    import torch

    has_gpu = torch.cuda.is_available() and importlib.util.find_spec("ale_py")
    on_gpu = gpu_tasks(rounds, seconds) if has_gpu else []
    return [*cpu_tasks(rounds, seconds), functools.partial(run_race, PPO_RACE), *on_gpu]


def cpu_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    cases = [("PPO, our settings", 128, {}), ("PPO, SB3's settings", 1, _SB3_DEFAULTS)]
    return [functools.partial(_equal_settings, *case, rounds, seconds) for case in cases]


def gpu_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    return [functools.partial(_atari, size, rounds, seconds) for size in (8, 16, 128)]


def _equal_settings(
    task: str, num_envs: int, settings: dict[str, Any], rounds: int, seconds: float
) -> Measurement:
    from envbatch.learn import PPO

    ours = PPO(device="cpu", **settings)
    steps = ours.rollout_length * num_envs
    with make_vec(_ENV, num_envs, num_threads=1) as envs, one_thread():
        timers = {OURS.name: repeating(lambda: ours.fit_online(envs, steps), steps)}
        if not missing_peer():
            theirs = sb3_agent(
                "PPO",
                _ENV,
                num_envs,
                n_steps=ours.rollout_length,
                batch_size=steps // ours.minibatches,
                n_epochs=ours.epochs,
                learning_rate=ours.learning_rate,
                ent_coef=ours.entropy_weight,
            )
            timers["sb3"] = repeating(lambda: theirs.learn(steps), steps)
        rates = take_turns(timers, rounds, seconds)
    return Measurement(Case(_ENV, num_envs, 1, task=task), rates, missing_peer())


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
                    raise FinishedError

            with contextlib.suppress(FinishedError):
                agent.fit_online(groups, 10**9, on_update=note)
            return float((seen[-1].steps - seen[1].steps) / (seen[-1].seconds - seen[1].seconds))

        agent = PPO.for_images(device="cuda", **settings)
        return run

    case = Case("ALE/Breakout-v5", num_envs, hardware.usable_cpus(), task="PPO on CUDA")
    with contextlib.ExitStack() as stack, one_thread():
        timers = {
            OURS.name: timer(1, cuda_graphs=True),
            "two halves": timer(2, cuda_graphs=True),
            "two halves, bf16": timer(2, cuda_graphs=True, bf16=True),
            "two halves, no graphs": timer(2),
        }
        return Measurement(case, take_turns(timers, rounds, seconds), {})
