"""What pipes could break and sockets could not. These run on every system."""

import _thread
import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from envbatch import ProcessVectorEnv
from python_envs import DAWDLE, EXIT, HANG, QUICK_START, Fragile, fragile, wait_until_gone
from support import python_command

LARGE = bytes(range(256)) * 4000


@pytest.fixture(autouse=True)
def portable(monkeypatch):
    monkeypatch.setenv("ENVBATCH_WORKERS", "portable")


def carriers():
    return {thread for thread in threading.enumerate() if thread.name == "envbatch pipe"}


def test_steps_reach_workers_that_spin_and_that_sleep_and_nothing_is_left():
    before = carriers()
    with fragile() as envs:
        for count in range(1, 300):
            time.sleep(0.0001 * (count % 8))
            assert envs.step([0] * 4)[0].tolist() == [count] * 4
        pids = envs.call("pid")
        assert len(carriers() - before) == 4
        assert not [*Path("/dev/shm").glob("envbatch*")]
    wait_until_gone(pids, seconds=0)
    assert carriers() <= before


def test_a_hung_worker_that_reads_nothing_cannot_hang_the_pool():
    with fragile(1, timeout=0.3) as envs:
        envs.send([HANG])
        with pytest.raises(TimeoutError, match="env 0 passed the timeout"):
            envs.reset(options={"load": LARGE})


def test_ctrl_c_at_any_moment_tears_no_message():
    with fragile() as envs:
        for turn in range(8):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.005 + turn * 0.003, _thread.interrupt_main).start()
                while True:
                    envs.set_attr("load", LARGE)
                    envs.get_attr("load")
                    envs.step([0] * 4)
            envs.reset()
            envs.set_attr("load", LARGE[turn:])
            assert envs.get_attr("load") == (LARGE[turn:],) * 4
            assert envs.step([0] * 4)[0].tolist() == [1] * 4


def test_a_death_is_named_and_a_restart_mends_it(caplog):
    with fragile(2, restart=True) as envs:
        assert envs.step([0, EXIT])[3].tolist() == [False, True]
        assert "env 1 died with exit code 42" in caplog.text
        assert envs.step([0, 0])[0].tolist() == [2, 0]


def test_a_pool_collected_on_its_own_pipes_thread_still_closes_its_envs(tmp_path):
    class Tidy(Fragile):
        def close(self):
            (tmp_path / "closed").touch()

    class Trap:
        """Runs the collector in the thread that is writing it."""

        def __enter__(self):
            gc.collect()

        def __exit__(self, *_):
            pass

    envs = ProcessVectorEnv([Tidy], context=QUICK_START)
    envs.reset()
    [pid], end = envs.call("pid"), envs._workers._workers[0].process.channel
    envs.send([DAWDLE])  # so that the request to close must queue
    envs.cycle, end._writing = envs, Trap()
    del envs
    end._outbox.put(bytes(8))
    wait_until_gone([pid])
    assert (tmp_path / "closed").exists()


@pytest.mark.slow
def test_neither_a_hung_worker_nor_its_child_outlives_a_killed_parent():
    program = """
        import subprocess, sys, envbatch, python_envs
        class Parent(python_envs.Fragile):
            def spawn(self):
                return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid
        envs = envbatch.ProcessVectorEnv([Parent])
        envs.reset()
        pids = *envs.call("pid"), *envs.call("spawn")
        envs.send([python_envs.HANG])
        print(*pids, flush=True)
        envs.recv()
        """
    command = python_command(program)
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as parent:
        worker, child = map(int, parent.stdout.readline().split())
        time.sleep(0.2)
        parent.kill()
    wait_until_gone([worker, child])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_a_stopped_worker_is_late_and_not_dead():
    with fragile(1, timeout=0.3) as envs:
        os.kill(envs.call("pid")[0], signal.SIGSTOP)
        with pytest.raises(TimeoutError):
            envs.step([0])


def test_a_misspelt_choice_of_workers_is_refused(monkeypatch):
    monkeypatch.setenv("ENVBATCH_WORKERS", "pipes")
    with pytest.raises(ValueError, match="ENVBATCH_WORKERS is 'pipes'"):
        fragile()
