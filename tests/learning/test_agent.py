"""Saving, loading and using an agent."""

import json
import shutil

import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch.learn import PPO, load
from learning_support import briefly_trained
from support import assert_same, run_python


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    briefly_trained().save(folder)
    return folder


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.float64, torch.from_numpy])
def test_observations_as_people_have_them(saved, form):
    observations = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    agent = load(saved)
    assert_same(agent.predict(form(observations)), agent.predict(observations))


@pytest.mark.parametrize(
    ("observations", "message"), [([0, 0, 0], r"shape \(4,\)"), ([0, 0, np.nan, 0], "NaN")]
)
def test_a_bad_observation_is_refused(saved, observations, message):
    with pytest.raises(ValueError, match=message):
        load(saved).predict(observations)


def test_a_loaded_agent_trains_on_but_only_in_its_own_spaces(saved):
    agent = load(saved).fit_online(make_vec("CartPole-v1", 4), 32)
    assert agent.steps == 96
    with pytest.raises(ValueError, match="other spaces"):
        agent.fit_online(make_vec("Acrobot-v1"), 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": 1.5},
        {"epochs": 0},
        {"clip_range": None},
        {"learning_rate": np.nan},
        {"device": "cuda:99"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        PPO(**settings)


def test_saving_does_not_replace_an_agent_unless_asked(tmp_path):
    briefly_trained().save(tmp_path)
    other = briefly_trained(seed=5)
    with pytest.raises(FileExistsError):
        other.save(tmp_path)
    assert load(tmp_path).seed == 0
    other.save(tmp_path, overwrite=True)
    assert load(tmp_path).seed == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_description_saved_on_windows_loads(saved, tmp_path, encoding):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    description = tmp_path / "agent.json"
    description.write_text(description.read_text(), encoding, newline="\r\n")
    assert load(tmp_path).steps == 64


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("agent.json", lambda text: text[:50], "damaged"),
        ("agent.json", lambda text: json.dumps({"version": 99}).encode(), "newer envbatch"),
        ("agent.json", lambda text: text.replace(b"   8\n", b"   9999999999\n"), "damaged"),
        ("weights.safetensors", lambda content: content[:-10], "damaged"),
    ],
)
def test_a_damaged_agent_is_refused(saved, tmp_path, name, spoil, message):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(spoil((saved / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(tmp_path)


def test_a_missing_extra_is_named():
    printed = run_python("""
        import sys
        sys.modules["torch"] = None
        try:
            import envbatch.learn
        except ImportError as error:
            print(error)
    """)
    assert "envbatch[learn]" in printed
