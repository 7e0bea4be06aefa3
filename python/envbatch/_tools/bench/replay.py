"""Replay beside other libraries' buffers, all fed the same steps by envbatch's envs."""

import contextlib
import functools
import importlib.util
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from envbatch._driver.driver import Driver
from envbatch._families.bench_case import Case, random_actions
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._support import hardware
from envbatch._tools.bench.measure import Measurement, repeating, take_turns
from envbatch._tools.bench.peers import OURS
from envbatch.replay import Replay

_BATCH, _MANY_ENVS = 256, 4096
_PONG_STEPS, _CARTPOLE_STEPS = 16_000, 1_000_000
_STEPS_A_RUN = 64
_LARGER = "ours at 10x the capacity"

Buffer = tuple[Callable[..., object], Callable[[], object]]


def _sb3(envs: Any, capacity: int, is_prioritised: bool) -> Buffer | None:
    from stable_baselines3.common.buffers import ReplayBuffer

    spaces = envs.single_observation_space, envs.single_action_space
    buffer = ReplayBuffer(capacity, *spaces, "cpu", envs.num_envs, handle_timeout_termination=False)

    def add(observation: Any, action: Any, reward: Any, following: Any, terminated: Any) -> None:
        buffer.add(observation, following, action, reward, terminated, [])

    return None if is_prioritised else (add, lambda: buffer.sample(_BATCH))


def _torchrl(envs: Any, capacity: int, is_prioritised: bool) -> Buffer | None:
    import torch
    from tensordict import TensorDict
    from torchrl import data

    try:
        sampler = data.PrioritizedSampler(capacity, 0.6, 0.4) if is_prioritised else None
    except RuntimeError:
        return None  # its sum tree is built for one version of torch
    buffer = data.ReplayBuffer(storage=data.LazyTensorStorage(capacity), sampler=sampler)

    def add(*arrays: Any) -> None:
        tensors = {str(number): torch.from_numpy(array) for number, array in enumerate(arrays)}
        buffer.extend(TensorDict(tensors, [envs.num_envs]))

    return add, lambda: buffer.sample(_BATCH)


def _cpprb(envs: Any, capacity: int, is_prioritised: bool) -> Buffer | None:
    import cpprb

    space: Box = envs.single_observation_space
    observation = {"shape": space.shape, "dtype": space.dtype}
    fields = {"obs": observation, "act": {"dtype": int}, "rew": {}, "next": observation, "done": {}}
    kind = cpprb.PrioritizedReplayBuffer if is_prioritised else cpprb.ReplayBuffer
    buffer = kind(capacity, fields)
    return (
        lambda *arrays: buffer.add(**dict(zip(fields, arrays, strict=True))),
        lambda: buffer.sample(_BATCH),
    )


_PEERS = {
    "sb3": ("stable_baselines3", _sb3),
    "torchrl": ("torchrl", _torchrl),
    "cpprb": ("cpprb", _cpprb),
}


def replay_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    tasks = [
        ("CartPole-v1", _MANY_ENVS, "step and add", _adding),
        ("CartPole-v1", _MANY_ENVS, "sample", _sampling),
        (
            "CartPole-v1",
            _MANY_ENVS,
            "sample by priority",
            functools.partial(_sampling, is_prioritised=True),
        ),
    ]
    if importlib.util.find_spec("ale_py"):
        tasks.append(("ALE/Pong-v5", 16, "sample stacks", _sampling_stacks))
    return [functools.partial(_measure, *task, rounds, seconds) for task in tasks]


def _measure(
    env_id: str, num_envs: int, task: str, timers_for: Any, rounds: int, seconds: float
) -> Measurement:
    skipped = {
        name: "not installed"
        for name, (module, _) in _PEERS.items()
        if importlib.util.find_spec(module) is None
    }
    with contextlib.ExitStack() as stack:

        def make() -> Any:
            return stack.enter_context(make_vec(find_spec(env_id), num_envs))

        rates = take_turns(timers_for(make), rounds, seconds)
    return Measurement(Case(env_id, num_envs, hardware.usable_cpus(), task=task), rates, skipped)


def _buffers(
    envs: Any, capacity: int, is_prioritised: bool = False
) -> Iterator[tuple[str, Buffer]]:
    for name, (module, make) in _PEERS.items():
        if importlib.util.find_spec(module) and (buffer := make(envs, capacity, is_prioritised)):
            yield name, buffer


def _player(envs: Any, add: Callable[..., object] | None) -> Callable[[], None]:
    """A bare loop, which does nothing about episodes' ends."""
    actions, latest = itertools.cycle(random_actions(envs)), [envs.reset(seed=0)[0]]

    def play() -> None:
        for action in itertools.islice(actions, _STEPS_A_RUN):
            observations, rewards, terminated, *_ = envs.step(action)
            if add is not None:
                add(latest[0], action, rewards, observations, terminated)
            latest[0] = observations

    return play


def _filled(envs: Any, capacity: int, **settings: Any) -> tuple[Replay, Callable[[int], None]]:
    replay, driver = Replay(envs, capacity, seed=0, **settings), Driver(envs, seed=0)
    driver.on_step(replay.add)
    actions = itertools.cycle(random_actions(envs))

    def run(steps: int) -> None:
        driver.run(lambda _: next(actions), steps)

    run(capacity)
    return replay, run


def _filled_peers(envs: Any, capacity: int, is_prioritised: bool = False) -> dict[str, Any]:
    timers = {}
    for name, (add, sample) in _buffers(envs, capacity, is_prioritised):
        play = _player(envs, add)
        for _ in range(0, capacity, _STEPS_A_RUN * envs.num_envs):
            play()
        timers[name] = repeating(sample, _BATCH)
    return timers


def _adding(make: Callable[[], Any]) -> dict[str, Any]:
    # The driver counts only real steps, and the bare loops count the steps that reset too.
    steps = _STEPS_A_RUN * _MANY_ENVS
    _, run = _filled(make(), _CARTPOLE_STEPS)
    timers = {
        OURS.name: repeating(lambda: run(steps), steps),
        "envs alone": repeating(_player(make(), None), steps),
    }
    for name, (add, _) in _buffers(make(), _CARTPOLE_STEPS):
        timers[name] = repeating(_player(make(), add), steps)
    return timers


def _sampling(make: Callable[[], Any], is_prioritised: bool = False) -> dict[str, Any]:
    timers, selector = {}, "prioritized" if is_prioritised else "uniform"
    for name, scale in ((OURS.name, 1), (_LARGER, 10)):
        replay, _ = _filled(make(), scale * _CARTPOLE_STEPS, selector=selector)
        timers[name] = repeating(functools.partial(replay.sample, _BATCH), _BATCH)
    return timers | _filled_peers(make(), _CARTPOLE_STEPS, is_prioritised)


def _sampling_stacks(
    make: Callable[[], gymnasium.vector.VectorEnv[Any, Any, Any]],
) -> dict[str, Any]:
    replay, _ = _filled(make(), _PONG_STEPS, frame_stack=4)
    larger, _ = _filled(make(), 10 * _PONG_STEPS, frame_stack=4)
    stacks, generator = replay.sample(_PONG_STEPS).observation, np.random.default_rng(0)

    def gather() -> object:
        rows = generator.integers(len(stacks) - 3, size=_BATCH)
        return stacks[rows], stacks[rows + 3]

    return {
        OURS.name: repeating(lambda: replay.sample(_BATCH, n_step=3), _BATCH),
        _LARGER: repeating(lambda: larger.sample(_BATCH, n_step=3), _BATCH),
        "two numpy gathers": repeating(gather, _BATCH),
        **_filled_peers(make(), _PONG_STEPS),
    }
