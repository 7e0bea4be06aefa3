"""Times libraries in alternating rounds, so that a machine's changing speed reaches them all."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from envbatch._families import family_of
from envbatch._families.bench_case import Case, UnavailableError, random_actions
from envbatch._tools.bench.peers import OURS, Library
from envbatch._tools.policies import Policy

_STEPS_TO_GET_GOING = 100

# Works for about so many seconds, and returns the steps a second.
Timer = Callable[[float], float]


@dataclass(frozen=True)
class Measurement:
    case: Case
    # Env steps a second in each round, by library; ours comes first.
    rates: dict[str, list[float]]
    # Why the other libraries did not run.
    skipped: dict[str, str]

    def median(self, library: str) -> float:
        return statistics.median(self.rates[library])

    def spread(self, library: str) -> float:
        """The range of the rounds, as a fraction of their median."""
        return (max(self.rates[library]) - min(self.rates[library])) / self.median(library)

    def fastest_peer(self) -> str:
        return max(self.rates.keys() - {OURS.name}, key=self.median)

    def ratio(self, library: str) -> float:
        """How many times as fast envbatch is."""
        return self.median(OURS.name) / self.median(library)


def measure(
    case: Case, peers: Sequence[Library], rounds: int, seconds: float, policy: Policy | None = None
) -> Measurement:
    with contextlib.ExitStack() as stack:
        stack.enter_context(family_of(gymnasium.spec(case.env_id)).quiet_reference())
        ours = stack.enter_context(OURS.make(case))
        actions = random_actions(ours)

        def timer_of(envs: Any, library: Library) -> Timer:
            if policy is None:
                return _timer(envs, library, actions, case.num_envs)
            return _following(envs, policy, case.num_envs)

        timers, skipped = {}, {}
        for library in peers:
            try:
                if case.backend not in library.rival_to:
                    raise UnavailableError(f"is no rival to the {case.backend} backend")
                if policy is not None and not library.observes:
                    raise UnavailableError("cannot follow an agent")
                envs = stack.enter_context(contextlib.closing(library.make(case)))
            except UnavailableError as reason:
                skipped[library.name] = str(reason)
            else:
                timers[library.name] = timer_of(envs, library)
        timers = {OURS.name: timer_of(ours, OURS), **timers}
        return Measurement(case, take_turns(timers, rounds, seconds), skipped)


def take_turns(timers: dict[str, Timer], rounds: int, seconds: float) -> dict[str, list[float]]:
    for timer in timers.values():
        timer(seconds)
    rates: dict[str, list[float]] = {name: [] for name in timers}
    for _, (name, timer) in itertools.product(range(rounds), timers.items()):
        rates[name].append(timer(seconds))
    return rates


def repeating(call: Callable[[], object], steps_a_call: int) -> Timer:
    def run(seconds: float) -> float:
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds or not calls:
            _held = call()
            calls += 1
        return calls * steps_a_call / elapsed

    return run


def _timer(envs: Any, library: Library, actions: list[Any], num_envs: int) -> Timer:
    if library.discrete_dtype is not np.int64 and actions[0].dtype.kind == "i":
        actions = [batch.astype(library.discrete_dtype) for batch in actions]
    # The baselines of bare physics replay the episodes of this seed.
    envs.reset(**{"seed": 0} if library is OURS else {})
    return stepping(envs, itertools.cycle(actions), num_envs)


def _following(envs: Any, policy: Policy, num_envs: int) -> Timer:
    """Only the steps are timed."""
    observations = envs.reset()[0]
    for _ in range(_STEPS_TO_GET_GOING):
        observations = envs.step(policy(observations))[0]

    def run(seconds: float) -> float:
        nonlocal observations
        calls, elapsed = 0, 0.0
        while elapsed < seconds:
            actions, start = policy(observations), time.perf_counter()
            observations = envs.step(actions)[0]
            elapsed += time.perf_counter() - start
            calls += 1
        return calls * num_envs / elapsed

    return run


def stepping(envs: Any, endless_actions: Iterator[Any], num_envs: int) -> Timer:
    def run(seconds: float) -> float:
        step, calls, elapsed, start = envs.step, 0, 0.0, time.perf_counter()
        while elapsed < seconds:
            # Reading the clock after every call would add a tenth to the fastest.
            burst = calls // 8 + 1
            for batch in itertools.islice(endless_actions, burst):
                _held = step(batch)  # as a training loop holds each result through the next step
            calls += burst
            elapsed = time.perf_counter() - start
        return calls * num_envs / elapsed

    return run
