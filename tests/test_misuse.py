"""Misuse is an exception, never a hang or a crash."""

import signal
import subprocess
import threading
import time

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._support import hardware
from support import assert_same, python_command, run_python

CALLS = {
    "reset": lambda envs: envs.reset(),
    "step": lambda envs: envs.step([0, 0]),
    "async_reset": lambda envs: envs.async_reset(),
    "send": lambda envs: envs.send([0, 0]),
    "recv": lambda envs: envs.recv(),
    "snapshot": lambda envs: envs.snapshot(),
    "get_attr": lambda envs: envs.get_attr("gravity"),
    "set_attr": lambda envs: envs.set_attr("gravity", 1),
    "render": lambda envs: envs.render(),
}


@pytest.mark.parametrize("error", [RuntimeError, gymnasium.error.ResetNeeded])
@pytest.mark.parametrize("call", ["step", "send"])
def test_stepping_before_a_reset(call, error):
    envs = make_vec("CartPole-v1", 2)
    with pytest.raises(error, match="env 0 has not been reset"):
        CALLS[call](envs)
    envs.reset()
    assert envs.step([0, 0])[1].tolist() == [1, 1]


def test_a_masked_reset_cannot_come_first():
    with pytest.raises(RuntimeError, match="env 1 has not been reset"):
        make_vec("CartPole-v1", 2).reset(options={"reset_mask": [True, False]})


@pytest.mark.parametrize("call", CALLS)
def test_use_after_close(call):
    envs = make_vec("CartPole-v1", 2)
    envs.async_reset()
    envs.close()
    with pytest.raises(RuntimeError, match="closed"):
        CALLS[call](envs)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"seed": 1.5}, TypeError, "seed must be an integer"),
        ({"seed": "1"}, TypeError, "seed must be an integer"),
        ({"seed": [1]}, ValueError, "2 envs but 1 seeds"),
        ({"seed": [1, -1]}, ValueError, "at least 0"),
        ({"seed": 2**5000}, ValueError, "at most 1024 bits"),
        ({"options": [1]}, TypeError, "dictionary"),
        ({"options": {"reset_mask": [0, 1]}}, TypeError, "boolean"),
        ({"options": {"reset_mask": [True]}}, ValueError, "shape"),
        ({"options": {"reset_mask": [False, False]}}, ValueError, "at least one"),
        ({"seed": 1, "options": {"low": 1, "high": 0}}, ValueError, "range"),
        ({"seed": 1, "options": {"low": np.nan}}, ValueError, "range"),
        ({"seed": 1, "options": {"low": "little"}}, ValueError, "not a number"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_reset_changes_no_env(arguments, error, message):
    envs = make_vec("CartPole-v1", 2)
    envs.reset(seed=0)
    before = envs.snapshot()
    with pytest.raises(error, match=message):
        envs.reset(**arguments)
    assert (envs.snapshot(), envs.np_random_seed) == (before, (0, 1))


def test_a_size_that_memory_cannot_hold(monkeypatch):
    monkeypatch.setattr(hardware, "usable_memory", lambda: 16 * 10**9)
    with pytest.raises(MemoryError, match="Lower num_envs"):
        make_vec("CartPole-v1", 2 * 10**9)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_env_that_fails_raises_and_a_reset_recovers(counter, asynchronous):
    envs = make_vec(counter, 6, num_threads=3)
    envs.set_attr("fails_at", [-1, -1, -1, -1, 1, -1])
    envs.reset()
    with pytest.raises(RuntimeError, match="the counter failed"):
        (envs.send([0] * 6), envs.recv()) if asynchronous else envs.step([0] * 6)
    with pytest.raises(RuntimeError, match="Call reset"):
        envs.step([0] * 6)
    envs.set_attr("fails_at", -1)
    envs.reset()
    assert envs.step([0] * 6)[0].tolist() == [1] * 6


def test_a_second_thread_is_refused_while_the_first_steps_without_the_gil(counter):
    envs = make_vec(counter, 2)
    envs.set_attr("step_seconds", 0.5)
    envs.reset()
    results = []
    first = threading.Thread(target=lambda: results.append(envs.step([3, 4])))
    first.start()
    with pytest.raises(RuntimeError, match="Another thread"):
        while first.is_alive():
            time.sleep(0.02)
            envs.set_attr("label", 0)
    for call in (CALLS["step"], CALLS["reset"], type(envs).close):
        with pytest.raises(RuntimeError, match="Another thread"):
            call(envs)
    first.join()
    assert results[0][1].tolist() == [3, 4]
    assert not envs.closed


def test_threads_that_race_lose_no_step(counter):
    envs = make_vec(counter, 4)
    envs.reset()
    counts, refusals = [], set()

    def race():
        for _ in range(300):
            try:
                counts.append(envs.step([0] * 4)[0].tolist())
            except RuntimeError as error:
                refusals.add(str(error).partition(".")[0])
                time.sleep(1e-4)

    threads = [threading.Thread(target=race) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert refusals <= {"Another thread is using these envs"} and counts
    assert_same(sorted(counts), [[count] * 4 for count in range(1, envs.get_attr("count")[0] + 1)])


def test_envs_inherited_through_a_fork_are_refused_and_new_ones_work():
    printed = run_python("""
        import os, sys, envbatch
        envs = envbatch.make_vec("Acrobot-v1", 20_000, num_threads=4)
        envs.reset()
        envs.send(envs.action_space.sample())
        if os.fork() == 0:
            try:
                envs.recv()
            except RuntimeError as error:
                print(error)
            envs = envbatch.make_vec("Acrobot-v1", 20_000, num_threads=4)
            envs.reset()
            print(len(envs.step(envs.action_space.sample())[0]))
            sys.exit()
        print(os.wait()[1], len(envs.recv()[0]))
    """)
    refusal, child, parent = printed.splitlines()
    assert "before a fork" in refusal
    assert (child, parent) == ("20000", "0 20000")


@pytest.mark.parametrize("call", ["envs.step(actions)", "envs.send(actions); envs.recv()"])
def test_after_ctrl_c_a_reset_recovers(call):
    program = f"""
        import signal, envbatch
        signal.signal(signal.SIGINT, signal.default_int_handler)
        envs = envbatch.make_vec("Acrobot-v1", 50_000, num_threads=8)
        start, actions = envs.reset(seed=0)[0], envs.action_space.sample()
        expected = envs.step(actions)[0]
        try:
            print("stepping", flush=True)
            while True:
                {call}
        except KeyboardInterrupt:
            print((envs.reset(seed=0)[0] == start).all(), (envs.step(actions)[0] == expected).all())
    """
    with subprocess.Popen(python_command(program), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "stepping\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "True True\n"
        finally:
            process.kill()
    assert process.returncode == 0


def test_a_program_can_end_with_work_in_flight_and_a_daemon_thread_stepping():
    printed = run_python("""
        import threading, envbatch
        stepped, sent = (envbatch.make_vec("Acrobot-v1", 20_000, num_threads=3) for _ in range(2))
        under_way = threading.Event()
        def forever():
            actions = stepped.action_space.sample()
            stepped.reset()
            while True:
                stepped.step(actions)
                under_way.set()
        threading.Thread(target=forever, daemon=True).start()
        under_way.wait()
        sent.async_reset()
        print("ending")
    """)
    assert printed == "ending"
