"""What earlier versions stored still opens."""

import gzip
import pickle
import shutil
from pathlib import Path

import numpy as np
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
