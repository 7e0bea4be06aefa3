"""Steps inside JAX's `lax.scan`, beside other libraries' there and beside our NumPy interface."""

import contextlib
import functools
import importlib.util
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from envbatch._families.bench_case import Case, UnavailableError, random_actions
from envbatch._make.ids import find_spec
from envbatch._support import hardware
from envbatch._support.extras import require_extra
from envbatch._tools.bench.measure import Measurement, Timer, repeating, stepping, take_turns
from envbatch._tools.bench.peers import OURS, PEERS
from envbatch.adapters import to_jax

# The id, the envs, the precision of fast physics, and the package that it needs.
_CASES = (
    ("CartPole-v1", 4096, None, "gymnasium"),
    ("ALE/Pong-v5", 16, None, "ale_py"),
    ("HalfCheetah-v5", 32, None, "mujoco"),
    ("HalfCheetah-v5", 256, "float64", "mujoco"),
)
_SCAN_LENGTH = 128

# From a carry and actions to the next carry, and the observations, rewards and endings.
Step = Callable[[Any, Any], tuple[Any, Any]]


def compiled_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    """Those whose packages are installed."""
    require_extra("jax", "jax")
    cpus = hardware.usable_cpus()
    return [
        functools.partial(
            _measure,
            Case(find_spec(env_id).id, size, cpus, task="lax.scan", precision=precision),
            rounds,
            seconds,
        )
        for env_id, size, precision, package in _CASES
        if importlib.util.find_spec(package)
    ]


def _measure(case: Case, rounds: int, seconds: float) -> Measurement:
    with OURS.make(case) as plain, contextlib.ExitStack() as stack:
        actions = list(itertools.islice(itertools.cycle(random_actions(plain)), _SCAN_LENGTH))
        timers, skipped = {}, {}
        for name, make in ((OURS.name, _ours), ("gymnax", _gymnax), ("envpool-xla", _envpool)):
            try:
                timers[name] = _scanning(*make(case, stack), np.stack(actions))
            except UnavailableError as reason:
                skipped[name] = str(reason)
        plain.reset(seed=0)
        timers["envbatch-numpy"] = stepping(plain, itertools.cycle(actions), case.num_envs)
        return Measurement(case, take_turns(timers, rounds, seconds), skipped)


def _scanning(step: Step, start: Any, actions: Any) -> Timer:
    import jax

    def keeping_the_latest(carry: Any, batch: Any) -> tuple[Any, None]:
        return step(carry[0], batch), None

    on_device = jax.device_put(actions)
    carry = jax.jit(step)(start, on_device[0])
    scan = jax.jit(lambda carry, actions: jax.lax.scan(keeping_the_latest, carry, actions)[0])

    def run() -> None:
        nonlocal carry
        carry = jax.block_until_ready(scan(carry, on_device))

    return repeating(run, actions.shape[0] * actions.shape[1])


def _ours(case: Case, stack: contextlib.ExitStack) -> tuple[Step, Any]:
    envs = stack.enter_context(to_jax(OURS.make(case)))

    def step(state: Any, actions: Any) -> tuple[Any, Any]:
        state, *result, _ = envs.step(state, actions)
        return state, result

    return step, envs.reset(0)[0]


def _gymnax(case: Case, stack: contextlib.ExitStack) -> tuple[Step, Any]:
    if importlib.util.find_spec("gymnax") is None:
        raise UnavailableError("not installed")
    import gymnax
    import jax

    if case.env_id not in gymnax.registered_envs:
        raise UnavailableError("has no such env")
    env, params = gymnax.make(case.env_id)

    def step(carry: Any, actions: Any) -> tuple[Any, Any]:
        key, used = jax.random.split(carry[0])
        keys = jax.random.split(used, case.num_envs)
        observations, state, *outcomes, _ = jax.vmap(env.step, (0, 0, 0, None))(
            keys, carry[1], actions, params
        )
        return (key, state), [observations, *outcomes]

    keys = jax.random.split(jax.random.key(0), case.num_envs)
    return step, (jax.random.key(1), jax.vmap(env.reset, (0, None))(keys, params)[1])


def _envpool(case: Case, stack: contextlib.ExitStack) -> tuple[Step, Any]:
    envs = stack.enter_context(contextlib.closing(PEERS["envpool"].make(case)))
    if envs.action_space.dtype == np.float64:
        raise UnavailableError("its xla() needs 64-bit JAX for this env")
    handle, _, _, their_step = envs.xla()
    envs.reset()

    def step(handle: Any, actions: Any) -> tuple[Any, Any]:
        handle, (*result, _) = their_step(handle, actions)
        return handle, result

    return step, handle
