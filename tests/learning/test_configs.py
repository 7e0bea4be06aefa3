"""Config files, as a run writes them and as people do."""

import json
import shutil

import pytest
from envbatch.learn import DQN, from_json, load
from learning_support import (
    command,
    weights_of,
)
from support import assert_same


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_people_write_it(encoding, tmp_path):
    config = {"Algorithm": "DQN", "settings": {"Capacity": 1e4, "n-step": 2, "encoder": "MLP"}}
    (tmp_path / "a.json").write_text(json.dumps(config, indent=1), encoding, newline="\r\n")
    agent = from_json(tmp_path / "a.json", seed=3)
    assert agent._config() == DQN(capacity=10_000, n_step=2, encoder="mlp", seed=3)._config()
    agent.to_json(tmp_path / "b.json")
    assert from_json(tmp_path / "b.json")._config() == agent._config()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"algorithm": "ppo", "settings": {"learnig_rate": 1}}, "'learnig_rate'.*'learning_rate'"),
        ({"algorithm": "ppo", "setings": {}}, "'setings'.*'settings'"),
        ({"algorithm": "ppo", "version": 3}, "newer envbatch"),
        ({"settings": {}}, "algorithm must be one of"),
    ],
)
def test_a_wrong_config_is_named(config, message):
    with pytest.raises(ValueError, match=message):
        from_json(config)


def test_a_config_rebuilds_the_run_and_never_imports_a_module(tmp_path):
    flags = "train SAC pendulum-v1 --steps 80 --seed 4 --set warmup_steps=40 anneal=True --out"
    command(flags, tmp_path / "first")
    config = shutil.copy(tmp_path / "first" / "config.json", tmp_path)
    command("train --config", config, "--out", tmp_path / "again")
    assert_same(weights_of(load(tmp_path / "again")), weights_of(load(tmp_path / "first")))
    (tmp_path / "config.json").write_text('{"algorithm": "ppo", "env_id": "this:CartPole-v1"}')
    with pytest.raises(SystemExit, match="would import a module"):
        command("train --config", config, "--out", tmp_path / "other")
