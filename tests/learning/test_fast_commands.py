"""`--physics fast` on the commands."""

import json

import numpy as np
import pytest
from envbatch._families.mujoco import judge
from envbatch._tools.cli import main
from envbatch.learn import load
from envbatch.replay import Dataset


def command(*words):
    main([*map(str, words)])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    physics = ["--physics", "Fast", "--precision", "float32"]
    command("train", "ppo", "Hopper-v5", *physics, "--steps", 4000, "--out", folder)
    return folder


def test_a_run_keeps_its_physics_and_is_scored_in_plain_gymnasium(run, capsys):
    config = json.loads((run / "config.json").read_text())
    assert config["recipe"]["envs"][0]["arguments"] == {"physics": "fast", "precision": "float32"}
    assert config["num_envs"] >= 200
    assert load(run).make_envs().spec.kwargs["physics"] == "fast"
    command("eval", run, "--episodes", 2)
    assert "in plain Gymnasium" in capsys.readouterr().out


def test_a_run_resumes_only_on_its_own_physics(run):
    with pytest.raises(SystemExit, match="physics"):
        command("train", "--resume", "--out", run, "--physics", "reference", "--steps", 20_000)


@pytest.mark.parametrize(("flags", "is_narrow"), [([], True), (["--physics", "reference"], False)])
def test_collect_has_the_agents_physics_unless_told(run, tmp_path, flags, is_narrow):
    command("collect", "--agent", run, "--steps", 64, "--num-envs", 2, "--out", tmp_path, *flags)
    last = next(iter(Dataset(tmp_path).episodes())).observations[-1]
    assert np.array_equal(last, last.astype(np.float32)) == is_narrow


def test_check_reports_single_steps_of_both_policies(run, capsys):
    command("check", "Hopper-v5", "--physics", "fast", "--steps", 40, "--agent", run)
    printed = capsys.readouterr().out
    assert printed.count("99th percentile") == 3 and "trained" in printed
    assert printed.endswith("The 99th percentile is under 1e-06.\n")


def test_check_fails_when_the_reference_differs(monkeypatch):
    def other(model):
        model = converged(model)
        model.geom_size[:] *= 1.01
        return model

    converged = judge.converged
    monkeypatch.setattr(judge, "converged", other)
    with pytest.raises(SystemExit, match="not under 1e-06"):
        command("check", "Hopper-v5", "--physics", "fast", "--steps", 40)


@pytest.mark.parametrize("is_trained", [False, True])
def test_bench_times_it_beside_the_reference_physics(run, tmp_path, is_trained):
    flags = ["--num-envs", 2, "--rounds", 1, "--seconds", 0.01, "--json", tmp_path / "out.json"]
    flags += ["--peers", "reference-physics", "mj-step", *["--agent", run] * is_trained]
    command("bench", "--ids", "Hopper-v5", "--physics", "fast", *flags)
    [case] = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert case["precision"] == "float64"
    assert {*case["libraries"]} == {
        "envbatch",
        "reference-physics",
        *["mj-step"] * (not is_trained),
    }


@pytest.mark.parametrize(
    "words",
    [
        "train ppo CartPole-v1 --out {}",
        "collect CartPole-v1 --steps 1 --out {}",
        "check CartPole-v1",
        "bench --ids CartPole-v1",
    ],
)
def test_other_envs_refuse_it(words, tmp_path):
    with pytest.raises(SystemExit, match="is for tasks on MuJoCo, and CartPole-v1 is not one"):
        command(*words.format(tmp_path).split(), "--physics", "fast")
