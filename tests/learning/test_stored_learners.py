"""What earlier versions stored still opens."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from envbatch import learn
from envbatch.replay import Dataset
from learning_support import OFFLINE, ONLINE, command, train_briefly

STORED = Path(__file__).parent.parent / "stored"


def test_pickles_of_the_first_release():
    """It holds an agent of each class with its action for one observation, and the other names."""
    things = pickle.loads(gzip.decompress((STORED / "learner-pickle-1.pickle.gz").read_bytes()))
    assert things["agents"].keys() == {*ONLINE, *OFFLINE}
    for name, (agent, action) in things["agents"].items():
        assert type(agent) is getattr(learn, name)
        assert agent.recipe is None
        np.testing.assert_allclose(agent.predict(things["observation"]), action, atol=1e-6)
    assert things["functions"] == [getattr(learn, each.__name__) for each in things["functions"]]
    assert things["progress"] == learn.Progress(1, 2.0, 3.0)
    assert type(things["error"]) is learn.DivergedError
    seen, things["run"].folder = [], None
    train_briefly(learn.PPO(rollout_length=2), 1, run=things["run"], on_update=seen.append)
    assert seen[-1].metrics["eval/return"] >= 8


def test_config_version_2_with_agent_version_4_and_replay_version_2(tmp_path):
    """A SAC that ran for 20 steps, on two of a normalised Pendulum with g=3 and a limit of 7."""
    folder = shutil.copytree(STORED / "run-2", tmp_path / "run")
    [replay] = folder.glob("checkpoint-*/replay")
    for envs in (learn.load(folder).make_envs(), Dataset(replay).make_envs()):
        assert (envs.get_attr("g"), envs.update_running_mean) == ((3.0,), False)
        assert envs.obs_rms.count > 20
    command("train --resume --steps 30 --out", folder)
    [replay] = folder.glob("checkpoint-*/replay")
    assert [len(each) for each in Dataset(replay).episodes()][:4] == [7] * 4


@pytest.mark.parametrize("name", ["ppo", pytest.param("dreamer", marks=pytest.mark.thorough)])
def test_runs_of_agents_with_a_memory(name, tmp_path):
    """On Taxi: PPO with an LSTM and masks, and a Dreamer whose weights are mostly zeros."""
    shutil.unpack_archive(STORED / "runs-with-memory-2.tar.xz", tmp_path)
    agent, state = learn.load(tmp_path / name), None
    for observation in (3, 7):
        _, state = agent.predict(
            observation, state, **{"action_mask": [1] * 6} if name == "ppo" else {}
        )
    np.testing.assert_allclose(
        state, json.loads((tmp_path / f"{name}.json").read_text()), atol=1e-5
    )
    command("train --resume --steps 32 --out", tmp_path / name)
    assert learn.load(tmp_path / name).updates > agent.updates
