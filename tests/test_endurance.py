"""Scarce cores, scarce memory, and long runs."""

import os
import time

import numpy as np
import pytest
from envbatch import Driver, make_vec, wrappers
from envbatch.replay import Replay
from memory import status
from support import run_python


def test_a_crowd_of_threads_on_one_core_does_not_collapse():
    """It compares processor time, which other load hardly moves. A collapse is tenfold or more."""
    printed = run_python("""
        import os, time, envbatch
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        def cost(threads, asynchronous):
            envs = envbatch.make_vec("Acrobot-v1", 8192, num_threads=threads)
            envs.reset(seed=0)
            actions, start = envs.action_space.sample() * 0, time.process_time()
            for _ in range(300):
                result = envs.send(actions) or envs.recv() if asynchronous else envs.step(actions)
            return time.process_time() - start, result[0].tobytes()
        print(envbatch.make_vec("CartPole-v1").num_threads)
        for asynchronous in (False, True):
            (alone, expected), (crowded, result) = (cost(count, asynchronous) for count in (1, 16))
            assert result == expected
            print(crowded / alone)
    """)
    default, *ratios = map(float, printed.split())
    assert default == 1
    assert max(ratios) < 5


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'CartPole-v1', 10**9", "MemoryError"),
        ("'CartPole-v1', 2 * 10**7", "MemoryError"),
        ("'ALE/Pong-v5', 10**9", "MemoryError"),
        ("'Ant-v5', 10**9", "MemoryError"),
        ("'LunarLander-v3', 10**9", "MemoryError"),
        ("'python_lander:PythonLander-v0', 10**9", "ValueError"),
    ],
)
def test_too_many_envs_under_a_memory_cap(arguments, message):
    printed = run_python(f"""
        import resource, envbatch
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        try:
            envbatch.make_vec({arguments}).reset(seed=0)
        except (MemoryError, ValueError) as error:
            print(type(error).__name__, error)
        print(len(envbatch.make_vec("CartPole-v1", 8).reset()[0]))
    """)
    assert printed.startswith(message)
    assert "num_envs" in printed
    assert printed.endswith("\n8")


def usage():
    return status("VmRSS") / 1024, status("Threads"), len(os.listdir("/proc/self/fd"))


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_ten_minutes_leave_memory_threads_and_descriptors_flat():
    def start(env_id, size, **arguments):
        envs = make_vec(env_id, size, batch_size=size // 2, autoreset_mode="SameStep", **arguments)
        return wrappers.RecordEpisodeStatistics(envs)

    def exercise(envs, replay=None):
        driver = Driver(envs)
        if replay is not None:
            driver.on_step(replay.add)
        actions = envs.action_space.sample()
        driver.run(lambda seen: actions[: len(seen)], 100 * envs.num_envs)
        envs.reset()
        envs.restore(envs.snapshot(), allow_pickle=True)
        with pytest.raises(ValueError, match="shape"):
            envs.step(actions[:1])
        envs.step(actions)
        if replay is not None:
            replay.sample(64, n_step=3)

    cases = [
        ("CartPole-v1", 512, {}),
        ("ALE/Pong-v5", 4, {}),
        ("Hopper-v5", 4, {}),
        ("CartPole-v1", 4, {"backend": "process"}),
    ]
    lasting = [start(env_id, size, **arguments) for env_id, size, arguments in cases]
    replays = [Replay(envs, 200 * envs.num_envs, selector="prioritized") for envs in lasting]
    samples, end = [], time.monotonic() + 600
    while time.monotonic() < end:
        for envs, replay, (env_id, size, arguments) in zip(lasting, replays, cases, strict=True):
            exercise(envs, replay)
            with start(env_id, size, **arguments) as passing:
                exercise(passing)
        samples.append(usage())
    _, early, _, late = (np.median(part, 0) for part in np.array_split(samples, 4))
    print(f"{len(samples)} rounds. MiB, threads and descriptors went from {early} to {late}.")
    assert (late - early <= [5, 0, 0]).all()


@pytest.mark.thorough
def test_a_million_cartpoles_take_under_300_mb():
    megabytes = run_python("""
        import envbatch, memory
        envs = envbatch.make_vec("CartPole-v1", 1_000_000)
        result, actions = envs.reset(seed=0), envs.action_space.sample()
        for _ in range(30):
            result = envs.step(actions)
        print(memory.status("VmHWM") * 1024 / 1e6)
    """)
    assert float(megabytes) < 300
