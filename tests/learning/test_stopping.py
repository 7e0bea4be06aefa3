"""Being stopped loses nothing, and leaves nothing behind."""

import gc
import json
import os
import signal
import subprocess
import sys
import weakref

import pytest
from envbatch import Driver, make_vec, wrappers
from envbatch.learn import PPO, Run, load
from envbatch.replay import Dataset, DatasetWriter, Replay
from learning_support import (
    OFFLINE,
    ONLINE,
    Stop,
    command,
    small,
    stop_at,
    train_briefly,
    weights_of,
)
from support import assert_same

HOLDER = """
import sys, envbatch
writer = envbatch.replay.DatasetWriter(sys.argv[1], envbatch.make_vec("CartPole-v1"))
print(flush=True)
input()
"""


def signalling(function, call, *numbers):
    """The function, but the given call of it first sends these signals to this process."""
    calls = []

    def wrapped(*arguments, **keywords):
        calls.append(None)
        for number in numbers if len(calls) == call else ():
            signal.raise_signal(number)
        return function(*arguments, **keywords)

    return wrapped


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("algorithm", ["PPO", "DQN", "BC"])
def test_sigterm_saves_a_fit_exactly_even_if_it_comes_twice(algorithm, tmp_path, monkeypatch):
    agent = small(algorithm)
    stop = signalling(agent._set_learning_rate, 2, signal.SIGTERM, signal.SIGTERM)
    monkeypatch.setattr(agent, "_set_learning_rate", stop)
    with pytest.raises(SystemExit) as ended:
        train_briefly(agent, run=tmp_path)
    assert ended.value.code == 143
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert 0 < load(tmp_path).updates == agent.updates
    resumed = train_briefly(small(algorithm), run=Run(tmp_path, resume=True))
    assert resumed.updates > agent.updates
    assert_same(weights_of(resumed), weights_of(train_briefly(small(algorithm))))


def test_a_programs_own_handler_runs_after_the_save(tmp_path):
    seen = []
    earlier = signal.signal(signal.SIGTERM, lambda *_: seen.append(load(tmp_path).steps))
    try:
        on_update = signalling(lambda _: None, 2, signal.SIGTERM)
        agent = train_briefly(small("PPO"), run=tmp_path, on_update=on_update)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    assert (seen, agent.steps) == ([64], 160)


def test_a_run_is_saved_if_the_signal_killed_its_workers_too(tmp_path):
    def rewards(values):
        if agent.steps == 32:
            signal.raise_signal(signal.SIGTERM)
            raise RuntimeError("The worker has died.")
        return values

    agent, envs = small("PPO"), wrappers.TransformReward(make_vec("CartPole-v1", 4), rewards)
    with pytest.raises(SystemExit):
        agent.fit_online(envs, 96, run=tmp_path)
    assert load(tmp_path).steps == 32
    agent.steps = 0
    with pytest.warns(UserWarning, match="start new episodes"):
        assert small("PPO").fit_online(envs, 96, run=Run(tmp_path, resume=True)).steps == 96


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_every_long_command_keeps_what_it_has(number, tmp_path, monkeypatch):
    import imageio_ffmpeg

    def stopped(owner, name, call, *words):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(owner, name, signalling(getattr(owner, name), call, number))
            command(*words)
        assert ended.value.code == 128 + number

    run, data = tmp_path / "run", tmp_path / "data"
    stopped(PPO, "_samples_of", 2, "train ppo Pendulum-v1 --num-envs 2 --out", run)
    assert load(run).steps == 128
    stopped(DatasetWriter, "add", 5, "collect Pendulum-v1 --steps 9999 --out", data)
    assert len(Dataset(data)) == 5 * 16
    stopped(PPO, "predict", 4, "eval --video", tmp_path / "a.mp4", run)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 5
    flags = "bench --num-envs 1 --peers --rounds 1 --seconds 0.001 --json"
    stopped(sys.modules["envbatch._tools.cli.bench"], "measure", 3, flags, tmp_path / "a.json")
    assert len(json.loads((tmp_path / "a.json").read_text())["cases"]) == 2
    assert names_in(tmp_path) == {"run", "data", "a.mp4", "a.json"}


def test_a_folder_that_another_process_is_writing_is_refused_until_that_dies(tmp_path):
    agent, envs = train_briefly(small("PPO"), 32, run=tmp_path), make_vec("CartPole-v1", 4)
    before = weights_of(agent)
    program = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for write in (
            lambda: train_briefly(small("PPO"), run=Run(tmp_path, resume=True)),
            lambda: agent.save(tmp_path, overwrite=True),
            lambda: DatasetWriter(tmp_path, envs),
            lambda: Replay(envs, 100).save(tmp_path, overwrite=True),
        ):
            with pytest.raises(FileExistsError, match="another process is writing there"):
                write()
        holder.kill()
    assert_same(weights_of(load(tmp_path)), before)
    assert train_briefly(small("PPO"), 64, run=Run(tmp_path, resume=True)).steps == 64
    assert not [name for name in names_in(tmp_path) if name.startswith(".")]


def test_a_live_run_holds_its_folder(tmp_path):
    def meddle(progress):
        program = [sys.executable, "-c", HOLDER, tmp_path]
        refused = subprocess.run(program, input="\n", capture_output=True, text=True)
        assert "another process is writing there" in refused.stderr
        with pytest.raises(FileExistsError, match="this program is writing a run there"):
            train_briefly(small("PPO"), run=Run(tmp_path, resume=True))
        agent.save(tmp_path, overwrite=True)

    agent = small("PPO")
    assert train_briefly(agent, 32, run=tmp_path, on_update=meddle).steps == 32


def test_a_forked_child_does_not_keep_the_lock(tmp_path):
    from envbatch._support.folder_lock import FolderLock

    lock, (ready, announce) = FolderLock(tmp_path, "run"), os.pipe()
    if not (child := os.fork()):
        os.write(announce, b"!")
        signal.pause()
        os._exit(0)
    try:
        os.read(ready, 1)
        lock._file.stream.close()  # as if this process had been killed
        assert subprocess.run([sys.executable, "-c", HOLDER, tmp_path], input=b"\n").returncode == 0
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def test_leftovers_of_killed_saves_are_cleared(tmp_path):
    train_briefly(small("PPO"), 64, run=tmp_path)
    (tmp_path / "notes.part").write_text("mine")
    clean = names_in(tmp_path)
    for name in (
        "checkpoint-32/checkpoint.json",
        "checkpoint-96/state.safetensors",
        "tmpab3_9xyz/weights.safetensors",
        ".agent.json.0123abcd.part",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("half")
    train_briefly(small("PPO"), 64, run=Run(tmp_path, resume=True))
    assert names_in(tmp_path) == clean

    (data := tmp_path / "data").mkdir()
    (data / "steps-0-0123abcd.npy").write_text("half")
    with DatasetWriter(data, envs := make_vec("CartPole-v1")) as writer:
        (driver := Driver(envs)).on_step(writer.add)
        driver.run(lambda _: [0], 3)
    assert len(names_in(data)) == 2


def test_another_programs_checkpoints_are_not_deleted(tmp_path):
    (tmp_path / "checkpoint-500").mkdir()
    with pytest.raises(FileExistsError, match="checkpoint-500"):
        train_briefly(small("PPO"), run=tmp_path)
    assert names_in(tmp_path) == {"checkpoint-500"}


@pytest.fixture
def graphs(monkeypatch):
    """Weak references to stand-ins for the CUDA graphs of each training. Nothing is collected."""
    from envbatch.learn import _devices
    from envbatch.learn._training import training

    class Graph:
        pass

    class StandIn(_devices.GraphedFunction):
        def __init__(self, function):
            self._function, self._graphs = function, {(): Graph()}
            made.append(weakref.ref(self._graphs[()]))

        def __call__(self, *inputs):
            return self._function(*inputs)

    def graphed(training, function):
        made.append(weakref.ref(training))
        training._graphed.append(StandIn(function))
        return training._graphed[-1]

    made = []
    monkeypatch.setattr(training.Training, "graphed", graphed)
    gc.disable()
    yield made
    gc.enable()


@pytest.mark.parametrize("algorithm", ONLINE + OFFLINE)
def test_a_finished_training_is_freed_without_the_collector(
    algorithm, graphs, tmp_path, monkeypatch
):
    monkeypatch.setattr("torch.compile", lambda function, **_: function)
    settings = {"prioritized": True} if algorithm == "DQN" else {}
    agent = train_briefly(small(algorithm, compile=True, **settings), 64, run=tmp_path)
    assert graphs
    assert [each() for each in graphs] == [None] * len(graphs)
    others = [weakref.ref(each) for each in (agent, getattr(agent, "replay", agent))]
    del agent
    assert [each() for each in others] == [None, None]


def test_a_traceback_keeps_no_graphs(graphs):
    with pytest.raises(Stop) as held:
        train_briefly(small("DQN"), on_update=stop_at(60))
    training, graph = graphs
    assert held.traceback and training() is not None
    assert graph() is None
