"""What Windows does in its own way: files, the console, Ctrl-C, libraries and processes."""

import ctypes
import os
import subprocess
import sys
import tempfile
import threading
import venv

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch._support import files, hardware
from envbatch._support.folder_lock import FolderLock
from envbatch._tools.check.compare import SideBySide
from envbatch.replay import Dataset, Replay
from support import assert_same, play, python_command, random_actions, run_python
from workers.python_envs import Fragile

if sys.platform != "win32":
    pytest.skip("these are for Windows; `make test-windows` runs them", allow_module_level=True)


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    (path := tmp_path / "manifest").write_bytes(b"old")
    threading.Timer(0.3, path.open("rb").close).start()
    files.replace(path, b"new")
    monkeypatch.setattr(files, "_SECONDS_OF_PATIENCE", 0.1)
    with path.open("rb"), pytest.raises(PermissionError, match=r"has it open.*manifest"):
        files.replace(path, b"newer")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new"]


def test_a_folder_is_locked_against_other_processes_and_left_empty(tmp_path):
    program = f"""
        import pathlib
        from envbatch._support.folder_lock import FolderLock
        try:
            FolderLock(pathlib.Path({str(tmp_path)!r}), "run")
        except FileExistsError as error:
            print(error)
        """
    with FolderLock(tmp_path, "run"):
        assert "another process is writing there" in run_python(program)
    assert not [*tmp_path.iterdir()]


def test_a_replay_is_saved_over_one_that_a_dataset_has_open(tmp_path):
    folder, envs = tmp_path / "données 数据", envbatch.make_vec("CartPole-v1", 2)
    replay, driver = Replay(envs, capacity=40, seed=0), envbatch.Driver(envs, seed=0)
    driver.on_step(replay.add)
    driver.run(lambda observations: [0, 1], steps=40)
    replay.save(folder)
    dataset, expected = Dataset(folder, seed=0), Dataset(folder, seed=0).sample(8).observation
    driver.run(lambda observations: [1, 0], steps=100)
    replay.save(folder)
    assert_same(dataset.sample(8).observation, expected)
    assert_same(Replay.load(folder).sample(8).observation, replay.sample(8).observation)
    pinned = len([*folder.iterdir()])
    del dataset
    replay.save(folder)
    assert len([*folder.iterdir()]) < pinned


def test_a_dataset_with_no_folder_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    observations = np.arange(6.0)[:, None]
    arrays = {"observations": observations, "actions": np.zeros(6, int)}
    arrays |= {"rewards": observations[:, 0], "terminals": np.arange(6) % 3 == 2}
    dataset = Dataset.from_arrays(arrays)
    assert not [*tmp_path.iterdir()]
    batch = dataset.sample(16)
    assert (batch.reward == batch.observation[:, 0]).all() and batch.reward.any()


def test_the_command_escapes_what_the_local_code_page_lacks(tmp_path):
    command = [sys.executable, "-m", "envbatch", "collect", "CartPole-v1", "--steps", "32"]
    printed = subprocess.check_output([*command, "--out", tmp_path / "数据"])
    assert printed.strip().endswith(rb"\u6570\u636e.")
    assert len(Dataset(tmp_path / "数据")) == 32


def test_the_command_stops_quietly_when_its_reader_leaves():
    command = [sys.executable, "-m", "envbatch", "check", "CartPole-v1", "--steps", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_ctrl_c_at_a_console_reaches_the_script_and_not_its_workers(tmp_path):
    program = f"""
        import ctypes, pathlib, threading, time
        from workers.python_envs import DAWDLE, fragile
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        envs = fragile(1)
        pids = envs.call("pid")
        threading.Timer(0.2, ctypes.windll.kernel32.GenerateConsoleCtrlEvent, (0, 0)).start()
        try:
            for _ in range(20):
                envs.step([DAWDLE])
        except KeyboardInterrupt:
            envs.reset()
            pathlib.Path({str(tmp_path)!r}, "heard").write_text(str(envs.call("pid") == pids))
        """
    tests = os.path.dirname(os.path.dirname(__file__))
    # Which gives it a console of its own.
    subprocess.run(python_command(program), cwd=tests, creationflags=subprocess.CREATE_NO_WINDOW)
    assert (tmp_path / "heard").read_text() == "True"


def test_a_venvs_workers_are_in_the_venv(tmp_path):
    venv.create(tmp_path, system_site_packages=True)
    program = """
        import envbatch, gymnasium, os, sys
        class Nosy(gymnasium.Env):
            observation_space = action_space = gymnasium.spaces.Discrete(2)
            def place(self):
                return sys.prefix, os.getppid()
        print(envbatch.ProcessVectorEnv([Nosy]).call("place") == ((sys.prefix, os.getpid()),))
        """
    command = [tmp_path / "Scripts" / "python.exe", *python_command(program)[1:]]
    assert subprocess.check_output(command).strip() == b"True"


def test_a_crash_is_named_by_its_code():
    class Crashing(Fragile):
        def crash(self):
            ctypes.windll.kernel32.ExitProcess(0xC0000005)

    with pytest.raises(RuntimeError, match=r"died with exit code \d+ \(0xC0000005\)"):
        envbatch.ProcessVectorEnv([Crashing]).call("crash")


def test_forking_is_refused():
    with pytest.raises(ValueError, match="cannot fork"):
        envbatch.ProcessVectorEnv([Fragile], context="fork")


def test_the_affinity_mask_counts():
    system, process, count = ctypes.windll.kernel32, ctypes.c_void_p(-1), os.cpu_count()
    assert system.SetProcessAffinityMask(process, 1)
    try:
        assert hardware.usable_cpus() == 1
    finally:
        system.SetProcessAffinityMask(process, ctypes.c_size_t(2**count - 1))
    assert hardware.usable_cpus() == count


def test_box2d_runs_on_workers_and_says_why(caplog):
    ours = envbatch.make_vec("LunarLander-v3", 2, num_threads=1)
    assert ours.backend == "process" and "only on 64-bit Linux" in caplog.text
    SideBySide(ours, gymnasium.make_vec("LunarLander-v3", 2, "sync"), 0).play(100, seed=0)
    ours.close()


def test_a_plugin_plays_in_threads_as_by_itself():
    envbatch.register_native("PinPad-v0", os.environ["BUILT_PINPAD"], max_episode_steps=20)
    pools = [envbatch.make_vec("PinPad-v0", 64, num_threads=threads) for threads in (1, 2)]
    actions = random_actions(pools[0], 30)
    results = [[envs.reset(seed=0), *play(envs, actions)] for envs in pools]
    assert_same(*results)
    assert len({picture.tobytes() for picture in results[0][0][0]}) > 10


@pytest.mark.parametrize(
    ("env_id", "size", "arguments"),
    [
        ("Acrobot-v1", 5000, {}),
        ("ALE/Breakout-v5", 4, {}),
        ("Hopper-v5", 40, {"physics": "fast"}),
        ("Humanoid-v5", 20, {"physics": "fast", "precision": "float32"}),
    ],
)
def test_each_instruction_set_gives_the_same_bits(env_id, size, arguments, monkeypatch):
    """A thread's stack is aligned to only 16 bytes, and its own memory ends with it."""
    results = []
    for name in envbatch._core.instruction_sets():
        monkeypatch.setenv("ENVBATCH_ISA", name)
        with envbatch.make_vec(env_id, size, num_threads=3, **arguments) as envs:
            results.append([envs.reset(seed=0), *play(envs, random_actions(envs, 10))])
        assert_same(results[-1], results[0])
