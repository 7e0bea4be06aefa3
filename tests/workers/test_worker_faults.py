"""Envs that raise, workers that die or hang, and what is left behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv, make_vec
from gymnasium.vector import AutoresetMode
from python_envs import (
    CRASH,
    DAWDLE,
    EXIT,
    HANG,
    RAISE,
    RAISE_KEY,
    RAISE_STUBBORN,
    Echo,
    Fragile,
    Stubborn,
    fragile,
    wait_until_gone,
)
from support import python_command, run_python

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (RAISE, ZeroDivisionError, "^env 2: the cart fell off$"),
        (RAISE_STUBBORN, Stubborn, "^env 2: code 7 at the wheel$"),
        (RAISE_KEY, KeyError, "wheel"),
    ],
)
def test_an_envs_exception_reaches_the_caller(action, kind, message):
    envs = fragile()
    with pytest.raises(kind, match=message) as caught:
        envs.step([0, 0, action, 0])
    report = "".join(traceback.format_exception(caught.value))
    assert "env 2 raised" in report
    assert 'python_envs.py", line' in report
    with pytest.raises(RuntimeError, match="has not been reset"):
        envs.step([0] * 4)
    envs.reset()
    assert envs.step([0] * 4)[0].tolist() == [1] * 4


def test_an_exception_in_a_constructor_leaves_no_worker(tmp_path):
    def make():
        (tmp_path / str(os.getpid())).touch()
        return Fragile()

    def fail():
        make()
        raise FileNotFoundError("no licence")

    with pytest.raises(FileNotFoundError, match="no licence"):
        ProcessVectorEnv([make, make, fail], num_workers=2)
    wait_until_gone([path.name for path in tmp_path.iterdir()], seconds=0)


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (
            (np.zeros(3, np.uint8), {}),
            ValueError,
            r"env 0: its observation is uint8 of shape \(3,\)",
        ),
        ((np.zeros(2), {}), ValueError, "env 0: its observation is float64"),
        (
            (np.zeros(2, np.uint8), {"lock": threading.Lock()}),
            TypeError,
            "env 0: .*cannot be pickled",
        ),
    ],
)
def test_a_result_that_cannot_be_delivered_is_named(result, error, message):
    class Odd(Echo):
        def reset(self, **_):
            return result

    envs = ProcessVectorEnv(
        [lambda: Odd(gymnasium.spaces.Box(0, 9, (2,), np.uint8))], context="fork"
    )
    with pytest.raises(error, match=message):
        envs.reset()


@pytest.mark.thorough
@pytest.mark.parametrize("context", [None, "fork"])
@pytest.mark.parametrize(
    ("action", "message"),
    [
        (EXIT, "died with exit code 42"),
        (CRASH, r"died with exit code -9 \(Killed\)"),
        (HANG, "passed the timeout of 1 s"),
    ],
)
def test_a_lost_worker_is_named_and_a_reset_recovers(action, message, context):
    with fragile(timeout=1, context=context) as envs:
        start = time.monotonic()
        with pytest.raises(RuntimeError, match=f"worker of envs 2, 3 {message}"):
            envs.step([0, 0, 0, action])
        assert time.monotonic() - start < 10
        with pytest.raises(RuntimeError, match="reset"):
            envs.get_attr("count")
        envs.reset()
        assert envs.step([0] * 4)[0].tolist() == [1] * 4
        pids = envs.call("pid")
    wait_until_gone(pids, seconds=0)


def test_close_returns_straight_after_a_death():
    envs = fragile()
    pids = envs.call("pid")
    with pytest.raises(RuntimeError, match="exit code 42"):
        envs.step([0, 0, 0, EXIT])
    envs.close()
    wait_until_gone(pids, seconds=0)


def test_a_death_is_noticed_though_a_child_holds_the_socket():
    class Parent(Fragile):
        def spawn(self):
            if not (child := os.fork()):
                time.sleep(600)
                os._exit(0)
            return child

    envs = ProcessVectorEnv([Parent], context="fork")
    envs.reset()
    children = envs.call("spawn")
    with pytest.raises(RuntimeError, match="env 0 died with exit code 42"):
        envs.step([EXIT])
    wait_until_gone(children)


def test_waiting_before_recv_is_no_timeout():
    envs = fragile(timeout=1)
    envs.send([0] * 4)
    time.sleep(1.1)
    envs.recv()
    assert envs.step([0] * 4)[0].tolist() == [2] * 4


@pytest.mark.parametrize(("action", "lost"), [(RAISE, [3]), (EXIT, [2, 3]), (HANG, [2, 3])])
def test_a_restart_truncates_and_marks_the_lost_episodes(action, lost, mode, caplog):
    envs, is_lost = fragile(restart=True, timeout=1, autoreset_mode=mode), np.isin(range(4), lost)
    envs.step([0] * 4)
    observations, rewards, terminated, truncated, info = envs.step([0, 0, 0, action])
    assert (truncated == is_lost).all() and (rewards == ~is_lost).all() and not terminated.any()
    assert (info["restarted"] == is_lost).all()
    assert "Restarting" in caplog.text
    if mode is AutoresetMode.SAME_STEP:
        assert (info["final_obs"][3], observations[3]) == (1, 0)
    elif mode is AutoresetMode.NEXT_STEP:
        assert (observations[3], envs.step([0] * 4)[0][3]) == (1, 0)
    else:
        envs.reset(options={"reset_mask": truncated})
    observations, *_, info = envs.step([0] * 4)
    assert (observations[0], observations[3], info) == (3 + (mode.value == "NextStep"), 1, {})


def test_a_restart_reaches_envs_that_were_not_in_flight():
    envs = fragile(restart=True)
    envs.send([CRASH], [3])
    assert envs.recv()[3].tolist() == [True]
    assert envs.step([0] * 4)[3].tolist() == [False, False, True, False]


def test_a_worker_killed_between_steps_is_restarted():
    envs = fragile(restart=True, context=None)
    os.kill(pid := envs.call("pid")[0], signal.SIGKILL)
    wait_until_gone([pid])
    assert envs.step([0] * 4)[3].tolist() == [True, True, False, False]


def test_a_crash_loop_is_stopped():
    class Doomed(Fragile):
        fails_to_reset = True

    envs = ProcessVectorEnv([Doomed], restart=True, max_restarts=3, context="fork")
    with pytest.raises(RuntimeError, match=r"more than max_restarts=3 times .*simulator is gone"):
        envs.reset()


def test_old_failures_are_forgotten():
    envs = fragile(1, restart=True, max_restarts=1, restart_window=0.1, autoreset_mode="SameStep")
    for _ in range(3):
        assert envs.step([RAISE])[3]
        time.sleep(0.15)


def test_close_closes_the_envs_and_does_not_wait_for_a_hung_one(tmp_path):
    class Tidy(Fragile):
        def close(self):
            (tmp_path / str(os.getpid())).touch()

    envs = ProcessVectorEnv([Tidy] * 2, num_workers=2, context="fork")
    envs.reset()
    pids = envs.call("pid")
    envs.send([HANG], [1])
    envs.close()
    assert [path.name for path in tmp_path.iterdir()] == [str(pids[0])]
    wait_until_gone(pids, seconds=0)


def test_dropping_a_pool_ends_its_workers_and_leaves_no_descriptor():
    before = set(os.listdir("/proc/self/fd"))
    wait_until_gone(fragile(context=None).call("pid"), seconds=0)
    assert len(os.listdir("/proc/self/fd")) <= len(before)


@pytest.mark.parametrize("times", [12, pytest.param(60, marks=pytest.mark.slow)])
def test_reset_works_after_ctrl_c_at_any_moment(times):
    envs = fragile(8)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(times):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                while True:
                    envs.step([0] * 8)
            assert envs.reset()[0].tolist() == [0] * 8
            assert envs.step([0] * 8)[0].tolist() == [1] * 8
    finally:
        signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("stop", "action"), [(signal.SIGINT, DAWDLE), (signal.SIGKILL, HANG), (signal.SIGKILL, 0)]
)
def test_nothing_outlives_the_parent(stop, action):
    program = f"""
        import signal
        from python_envs import fragile
        signal.signal(signal.SIGINT, signal.default_int_handler)
        envs = fragile(3, num_workers=3, context=None)
        print(*envs.call("pid"), flush=True)
        while True:
            envs.step([{action}] * 3)
        """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        python_command(program), cwd=HERE, start_new_session=True, **pipes
    ) as parent:
        pids = parent.stdout.readline().split()
        shared = [
            line
            for line in Path(f"/proc/{pids[0]}/maps").read_text().splitlines()
            if " rw-s " in line
        ]
        time.sleep(0.2)
        os.killpg(parent.pid, stop)  # as a terminal sends Ctrl-C
        errors = parent.communicate(timeout=20)[1]
    assert len(set(pids)) == 3
    # Memory without a name goes with the last process that has it.
    assert shared and all(line.endswith("(deleted)") for line in shared)
    wait_until_gone(pids)
    assert errors.count("Traceback") == errors.count("KeyboardInterrupt") == (stop == signal.SIGINT)


def test_workers_outlive_the_thread_that_made_them():
    made = []
    maker = threading.Thread(target=lambda: made.append(fragile(context=None)))
    maker.start()
    maker.join()
    time.sleep(0.7)
    assert made[0].step([0] * 4)[0].tolist() == [1] * 4


def test_a_pool_inherited_through_fork_is_refused_and_left_alone():
    program = """
        import os, sys, envbatch
        envs = envbatch.make_vec("CartPole-v1", 2, backend="process")
        envs.reset()
        if not os.fork():
            try:
                envs.step([0, 0])
            except RuntimeError as error:
                print("fork" in str(error), flush=True)
            envs.close()
            sys.exit()
        os.wait()
        print(envs.step([0, 0])[1].sum())
        """
    assert run_python(program) == "True\n2.0"


@pytest.mark.thorough
@pytest.mark.parametrize("count", [4, pytest.param(50, marks=pytest.mark.slow)])
def test_many_pools_beside_torchs_threads_and_our_own(count):
    program = f"""
        import threading, torch, envbatch
        torch.set_num_threads(2)
        def churn():
            native = envbatch.make_vec("CartPole-v1", 50_000, num_threads=2)
            native.reset()
            while not done.wait(0.05):
                native.step(native.action_space.sample())
                torch.ones(256, 256) @ torch.ones(256, 256)
        done = threading.Event()
        thread = threading.Thread(target=churn)
        thread.start()
        total = 0
        try:
            for _ in range({count}):
                with envbatch.make_vec("CartPole-v1", 2, backend="process") as envs:
                    envs.reset()
                    total += envs.step([0, 1])[1].sum()
        finally:
            done.set()
        print(total)
        """
    assert run_python(program) == f"{2 * count}.0"


def test_a_script_with_no_main_guard_and_its_own_classes(tmp_path):
    (tmp_path / "script.py").write_text("""
import gymnasium, envbatch
print("ran")
class Note:
    pass
class Mine(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(9)
    def reset(self, **_):
        return START, {"note": Note()}
START = 7
gymnasium.register("Mine-v0", "__main__:Mine")
by_id = envbatch.make_vec("Mine-v0", backend="process")
for envs in (by_id, envbatch.ProcessVectorEnv([lambda: gymnasium.make("Mine-v0")])):
    observations, info = envs.reset()
    print(observations, type(info["note"][0]) is Note)
""")
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "ran\n[7] True\n[7] True\n"


@pytest.mark.thorough
@pytest.mark.parametrize(("given", "expected"), [(None, "1"), ("3", "3")])
def test_workers_share_the_blas_threads_unless_told(given, expected, monkeypatch):
    class Nosy(Fragile):
        def threads(self):
            return os.environ["OPENBLAS_NUM_THREADS"]

    monkeypatch.setattr("envbatch._support.hardware.usable_cpus", lambda: 2)
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    if given:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", given)
    assert ProcessVectorEnv([Nosy] * 2).call("threads") == (expected,) * 2


def test_a_python_without_memfd_create_runs_workers(monkeypatch):
    """As conda's are. A large message needs a file in memory too."""
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with fragile() as envs:
        envs.set_attr("load", load := bytes(100_000))
        assert envs.get_attr("load") == (load,) * 4


def test_too_little_shared_memory_is_a_clear_error():
    program = """
        import resource, envbatch, gymnasium
        from workers import python_envs
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        image = gymnasium.spaces.Box(0, 255, (100, 100), "uint8")
        try:
            envbatch.ProcessVectorEnv([lambda: python_envs.Echo(image)] * 100)
        except MemoryError as error:
            print(error)
        """
    assert "MB of shared memory, which the system refused" in run_python(program)


def test_more_envs_than_memory_holds_are_refused(monkeypatch):
    with pytest.raises(
        ValueError, match="num_envs on worker processes must be from 1 to 1,000,000"
    ):
        make_vec("CartPole-v1", 10**9, backend="process")
    monkeypatch.setattr("envbatch._support.hardware.usable_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match="env 1: the machine has too little memory left"):
        fragile(num_workers=1)


def test_an_idle_pool_uses_no_cpu():
    def clock_ticks(pids):
        tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
        ticks = (
            task.joinpath("stat").read_text().rpartition(") ")[2].split()[11:13] for task in tasks
        )
        return sum(int(each) for pair in ticks for each in pair)

    envs = fragile(context=None)
    pids = set(envs.call("pid"))
    time.sleep(0.2)
    before = clock_ticks(pids)
    time.sleep(1)
    assert clock_ticks(pids) - before <= 1
