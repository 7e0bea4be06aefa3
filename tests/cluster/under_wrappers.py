"""Wrappers and adapters over the Ray backend. test_ray.py runs this."""

import gymnasium
import isolation
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch.adapters import to_sb3
from gymnasium.envs.registration import EnvSpec
from python_envs import Chatty
from support import assert_same, play, random_actions

isolation.require_isolation()
ON_RAY = {"backend": "ray", "num_workers": 2, "num_threads": 1}


@pytest.mark.parametrize(("preset", "mode"), [("ale", "SameStep"), ("deepmind", "NextStep")])
def test_games_have_the_scores_that_they_have_here(preset, mode):
    def games(**where):
        made = make_vec("ALE/Asterix-v5", 3, preset=preset, autoreset_mode=mode, **where)
        with wrappers.RecordEpisodeStatistics(made) as envs:
            envs.reset(seed=0)
            play(envs, random_actions(envs, 350))
            return list(envs.return_queue), list(envs.length_queue)

    scores, lengths = games(**ON_RAY)
    assert (scores, lengths) == games()
    assert min(scores) >= 50


def test_infos_pass_through_a_time_limit():
    spec, fork = EnvSpec("Chatty-v0", Chatty), {"context": "fork"}
    pair = [
        wrappers.TimeLimit(make_vec(spec, 3, vector_kwargs=fork, **where), 3)
        for where in (ON_RAY, {"backend": "process"})
    ]
    actions = random_actions(pair[0], 20)
    assert_same(*([envs.reset(seed=0), *play(envs, actions)] for envs in pair))
    for envs in pair:
        envs.close()


@pytest.mark.parametrize("wrapped", [None, [gymnasium.wrappers.RecordEpisodeStatistics]])
def test_to_sb3_reaches_native_and_python_envs(wrapped):
    envs = to_sb3(make_vec("CartPole-v1", 3, wrappers=wrapped, **ON_RAY))
    envs.reset()
    envs.set_attr("gravity", 1.6, indices=-1)
    assert envs.get_attr("gravity") == [9.8, 9.8, 1.6]
    assert (envs.has_attr("render"), envs.has_attr("wings")) == (True, False)
    assert envs.env_is_wrapped(gymnasium.wrappers.RecordEpisodeStatistics) == [bool(wrapped)] * 3
    assert envs.env_is_wrapped(gymnasium.wrappers.TimeLimit, 2) == [True]
    assert envs.step(np.zeros(3, int))[3] == [{"TimeLimit.truncated": False}] * 3
    envs.close()
