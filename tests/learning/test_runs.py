import csv
import errno
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._support import files
from envbatch.learn import BC, DivergedError, EnvReturn, Run, from_json, load
from envbatch.replay import Dataset
from learning_support import (
    ENV_IDS,
    OFFLINE,
    ONLINE,
    Stop,
    Walk,
    command,
    several,
    small,
    stop_at,
    train_briefly,
    weights_of,
)
from support import assert_same


def logged(folder):
    with (folder / "progress.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [{key: row[key] for key in row if not key.endswith("seconds")} for row in rows]


def test_a_run_leaves_its_config_weights_logs_and_plot(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = Run(tmp_path, evaluators={"a,$b$": EnvReturn("CartPole-v1", 2)})
    agent = train_briefly(small("DQN", n_step=2), run=run)
    assert_same(weights_of(load(tmp_path)), weights_of(agent))
    assert_same(weights_of(train_briefly(from_json(tmp_path, device="cpu"))), weights_of(agent))
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    last = logged(tmp_path)[-1]
    assert float(last["eval/a,$b$"]) == EnvReturn("CartPole-v1", 2)(agent)
    event = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("q_loss")[-1]
    assert (event.step, event.value) == (agent.steps, pytest.approx(float(last["q_loss"])))


@pytest.mark.parametrize(
    ("algorithm", "settings", "mode"),
    [
        *((name, {}, "NextStep") for name in ONLINE + OFFLINE),
        ("PPO", {"observation_scaler": "standard", "reward_scaler": "standard"}, "SameStep"),
        ("PPO", {}, "Disabled"),
        ("DQN", {"prioritized": True, "capacity": 50, "reward_scaler": "standard"}, "SameStep"),
        ("SAC", {"observation_scaler": "min_max"}, "Disabled"),
    ],
)
def test_a_resumed_run_is_the_run_that_never_stopped(algorithm, settings, mode, tmp_path):
    def train(folder, resume=False, on_update=None):
        run = Run(tmp_path / folder, resume=resume)
        return train_briefly(small(algorithm, **settings), 160, mode, run=run, on_update=on_update)

    whole = train("whole")
    for steps in (20, 44):
        with pytest.raises(Stop):
            train("broken", resume=steps > 20, on_update=stop_at(steps))
    assert_same(weights_of(train("broken", resume=True)), weights_of(whole))
    assert logged(tmp_path / "broken") == logged(tmp_path / "whole")
    assert len(list((tmp_path / "broken").glob("checkpoint-*"))) == 1


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize("backend", ["native", pytest.param("process", marks=pytest.mark.slow)])
def test_wrapped_envs_resume_too(algorithm, backend, tmp_path):
    def train(**keywords):
        with make_vec("CartPole-v1", 4, backend=backend) as envs:
            envs = wrappers.NormalizeReward(wrappers.NormalizeObservation(envs))
            envs = wrappers.FrameStackObservation(envs, 2)
            return weights_of(small(algorithm).fit_online(envs, 128, **keywords))

    with pytest.raises(Stop):
        train(run=tmp_path, on_update=stop_at(60))
    assert_same(train(run=Run(tmp_path, resume=True, allow_pickle=backend == "process")), train())


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gymnasium.make_vec("CartPole-v1", 2, "sync"), "could not be taken"),
        (lambda: make_vec("CartPole-v1", 2, backend="process"), "need allow_pickle"),
    ],
)
def test_envs_that_cannot_be_restored_start_afresh_with_a_warning(
    algorithm, make, reason, tmp_path
):
    envs = make()
    with pytest.raises(Stop):
        small(algorithm).fit_online(envs, 96, run=tmp_path, on_update=stop_at(48))
    with pytest.warns(UserWarning, match=reason):
        agent = small(algorithm).fit_online(envs, 96, run=Run(tmp_path, resume=True))
    envs.close()
    assert agent.steps in (96, 97)


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGINT,
        signal.SIGTERM,
        getattr(signal, "SIGKILL", None),  # Windows has none
    ],
    ids=["ctrl-c", "term", "kill"],
)
@pytest.mark.slow
def test_the_command_resumes_exactly_after_a_signal(number, tmp_path, capsys):
    flags = "train dqn CartPole-v1 --steps 6000 --set hidden_sizes=[8] batch_size=8 --out"
    program = f"""
from envbatch._tools import cli
from envbatch import learn
learn.Run.__init__.__kwdefaults__["checkpoint_seconds"] = 0
learn._training.logs.Logs.plot = lambda logs: None
cli.main({[*flags.split(), str(tmp_path / "broken")]})
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as child:
        for _ in range(4):
            child.stdout.readline()
        time.sleep(0.05)
        child.send_signal(number)
        child.communicate()
    assert child.returncode == (-number if number == signal.SIGKILL else 128 + number)
    command("train --resume --out", tmp_path / "broken")
    assert 1 < capsys.readouterr().out.count("steps/s (env") < 10
    command(flags, tmp_path / "whole")
    assert_same(weights_of(load(tmp_path / "broken")), weights_of(load(tmp_path / "whole")))
    assert logged(tmp_path / "broken") == logged(tmp_path / "whole")


def test_ctrl_c_waits_for_the_iteration_and_then_saves(tmp_path):
    class Pressing(Walk):
        def step(self, action):
            if self.count == 1 and not presses:
                presses.append(signal.raise_signal(signal.SIGINT))
            return super().step(action)

    presses = []
    with pytest.raises(KeyboardInterrupt):
        small("PPO").fit_online(several(lambda: Pressing(True)), 10_000, run=tmp_path)
    assert load(tmp_path).steps == 64
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("algorithm", ["PPO", "DQN", "SAC"])
def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(algorithm, tmp_path):
    agent = small(algorithm)
    envs = wrappers.TransformReward(
        make_vec(ENV_IDS[algorithm], 4),
        lambda rewards: rewards * (np.nan if agent.steps >= 64 else 1),
    )
    with pytest.raises(DivergedError, match=r"_loss is nan"):
        agent.fit_online(envs, 1000, run=Run(tmp_path, checkpoint_seconds=0))
    assert 64 <= load(tmp_path).steps < agent.steps
    assert np.isfinite(weights_of(load(tmp_path))).all()


@pytest.mark.parametrize("writes_left", range(6))
def test_a_full_disk_keeps_the_last_checkpoint(writes_left, tmp_path, monkeypatch):
    def fsync(descriptor):
        if not next(allowed, False):
            raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(progress):
        if progress.steps == 96:
            patch.setattr(files.os, "fsync", fsync)

    allowed, run = iter([True] * writes_left), Run(tmp_path, checkpoint_seconds=0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        train_briefly(small("PPO"), run=run, on_update=fill_the_disk)
    assert load(tmp_path).steps in (64, 96)
    resumed = train_briefly(small("PPO"), run=Run(tmp_path, resume=True))
    assert_same(weights_of(resumed), weights_of(train_briefly(small("PPO"))))


def test_a_run_is_neither_overwritten_nor_resumed_as_another(tmp_path):
    before = weights_of(train_briefly(small("PPO"), run=tmp_path))
    with pytest.raises(FileExistsError, match="already holds a run"):
        train_briefly(small("PPO"), run=tmp_path)
    with pytest.raises(ValueError, match=r"has gamma=0\.99, not 0\.5"):
        train_briefly(small("PPO", gamma=0.5), run=Run(tmp_path, resume=True))
    with pytest.raises(ValueError, match="has env_id='CartPole-v1', not 'CartPole-v0'"):
        small("PPO").fit_online(make_vec("CartPole-v0", 4), 320, run=Run(tmp_path, resume=True))
    assert_same(weights_of(load(tmp_path)), before)
    assert train_briefly(small("PPO"), 320, run=Run(tmp_path, resume=True)).steps == 320


@pytest.mark.parametrize("name", ["checkpoint.json", "state.safetensors", "replay/replay.json"])
def test_a_damaged_checkpoint_is_named(name, tmp_path):
    train_briefly(small("DQN"), run=tmp_path)
    [path] = tmp_path.glob(f"checkpoint-*/{name}")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"checkpoint-\d+.* damaged"):
        train_briefly(small("DQN"), run=Run(tmp_path, resume=True))


def test_the_commands_collect_train_offline_and_film(tmp_path, capsys):
    import imageio_ffmpeg

    command("collect CartPole-v1 --steps 300 --out", tmp_path / "data")
    command("train cql --steps 20 --dataset", tmp_path / "data", "--out", tmp_path / "run")
    trained = capsys.readouterr().out
    assert "Training DiscreteCQL" in trained
    command("eval", tmp_path / "run")
    assert trained.endswith(capsys.readouterr().out)
    command("eval --episodes 1 --video", tmp_path / "a.mp4", tmp_path / "run")
    frames, _ = imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")
    assert frames == float(capsys.readouterr().out.split()[-1]) + 1
    with pytest.raises(SystemExit, match="already exists"):
        command("eval --video", tmp_path / "a.mp4", tmp_path / "run")


@pytest.mark.filterwarnings("error:The run goes on")
def test_resuming_offline_with_other_data_is_warned_of(tmp_path):
    def fit(steps, reward, count=6):
        arrays = {"observations": np.ones((count, 2)), "actions": np.arange(count) % 2}
        arrays |= {"rewards": np.full(count, reward), "terminals": np.ones(count)}
        BC().fit(Dataset.from_arrays(arrays), steps, run=Run(tmp_path, resume=steps > 1))

    fit(1, reward=0)
    fit(2, reward=0)
    with pytest.warns(UserWarning, match="learnt from 6 steps, and these are 6 different"):
        fit(3, reward=1)
    with pytest.warns(UserWarning, match="learnt from 6 steps, and these are 8 different"):
        fit(4, reward=1, count=8)
    fit(5, reward=1, count=8)


@pytest.mark.parametrize(
    ("flags", "named"),
    [("--env-arg map_name=9x9", "map_name='9x9'"), ("--wrapper ImgObsWrapper", "ImgObsWrapper")],
)
def test_the_command_names_what_does_not_fit_the_env(tmp_path, flags, named):
    with pytest.raises(SystemExit, match=f"FrozenLake-v1 cannot be made with {named}"):
        command(f"train ppo FrozenLake-v1 --num-envs 1 {flags} --out", tmp_path)
