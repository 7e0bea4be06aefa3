"""`check` and `bench` on Python envs."""

import functools
import json
import re

import gymnasium
import numpy as np
import pytest
from envbatch._tools.cli import main
from python_envs import Echo

pytestmark = pytest.mark.thorough


class Careless(Echo):
    def __init__(self, flaw):
        super().__init__(gymnasium.spaces.Box(0, 1, (2,)))
        self.observation_space, self.flaw = gymnasium.spaces.Box(0, 1, (2,)), flaw

    def step(self, action):
        observation, reward, *rest = super().step(action)
        noise = np.random.default_rng().random() if self.flaw == "unseeded" else 0
        return observation + (self.flaw == "outside"), reward + noise, *rest


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        (None, None),
        ("outside", "step 1: the observation .* is not in Box"),
        ("unseeded", "step 1: two envs with one seed gave the rewards"),
    ],
)
def test_check_on_a_users_env(flaw, message, monkeypatch, capsys):
    spec = gymnasium.envs.registration.EnvSpec("Careless-v0", functools.partial(Careless, flaw))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    command = ["check", "Careless-v0", "--steps", "30", "--autoreset-mode", "same-step"]
    if flaw is None:
        main(command)
        assert capsys.readouterr().out.count("match") == 2
    else:
        with pytest.raises(SystemExit):
            main(command)
        assert re.search(message, capsys.readouterr().out)


def test_bench_times_workers_and_suggests_how_many(capsys, tmp_path):
    sweep = (
        "--ids CartPole-v1 --backend process --num-envs 2 --threads 1 2 --rounds 1 --seconds 0.01"
    )
    main(["bench", *sweep.split(), "--json", str(tmp_path / "bench.json")])
    cases = json.loads((tmp_path / "bench.json").read_text())["cases"]
    assert [case["backend"] for case in cases] == ["process"] * 2
    assert set(cases[0]["libraries"]) == {
        "envbatch",
        "gymnasium-sync",
        "gymnasium-async",
        "sb3-subproc",
    }
    assert re.search(r"CartPole-v1 with 2 envs: use num_workers=[12]", capsys.readouterr().out)
