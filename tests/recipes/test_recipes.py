"""A recipe, written as JSON and read back, makes envs that play as the first ones did."""

import contextlib
import functools
import json
import pickle
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv, make_vec, wrappers
from envbatch._recipe import Recipe, differences, make_envs, recipe_of, values
from gymnasium import wrappers as single
from gymnasium.spaces import Box
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import vector as theirs
from support import assert_same

LAKE = np.array(["SFF", "FHF", "FFG"], "c")


class Mine(gymnasium.Wrapper):
    pass


def stored(envs):
    return Recipe.from_json(json.loads(json.dumps(recipe_of(envs).to_json())))


def played(envs, steps=30):
    envs.action_space.seed(0)
    results = [envs.reset(seed=1)[0]]
    for _ in range(steps):
        results.append(envs.step(envs.action_space.sample())[:4])
    return results


def limited_outside():
    env = single.MaxAndSkipObservation(gymnasium.make("Pendulum-v1", g=3.0), 2)
    return single.TimeLimit(env, 4)


def nested(envs):
    envs = wrappers.RescaleAction(envs, np.array([0], np.float32), 1)
    envs = wrappers.DtypeObservation(wrappers.RepeatAction(envs, 2), np.float64)
    envs = wrappers.VectorizeTransformReward(
        envs, single.ClipReward, min_reward=-np.inf, max_reward=-1
    )
    return wrappers.TimeLimit(wrappers.FrameStackObservation(envs, 3, padding_type="zero"), 5)


def normalised(envs, package):
    envs = package.NormalizeReward(package.NormalizeObservation(envs), gamma=0.5)
    played(envs)
    envs.update_running_mean = envs.env.update_running_mean = False
    return envs


CASES = {
    "arguments": lambda: make_vec("FrozenLake-v1", 2, is_slippery=False, desc=LAKE),
    "limit and mode": lambda: make_vec(
        "Pendulum-v1",
        2,
        max_episode_steps=7,
        autoreset_mode="SameStep",
        exact=True,
        g=np.float32(2),
    ),
    "no limit": lambda: make_vec("Taxi-v4", 2, max_episode_steps=-1),
    "unpickled": lambda: pickle.loads(pickle.dumps(make_vec("Pendulum-v1", 2, exact=True, g=1))),
    "our wrappers": lambda: nested(make_vec("Pendulum-v1", 2)),
    "our statistics": lambda: normalised(make_vec("CartPole-v1", 2), wrappers),
    "their statistics": lambda: normalised(make_vec("CartPole-v1", 2), theirs),
    "their wrappers": lambda: theirs.RecordEpisodeStatistics(
        theirs.ClipReward(theirs.ReshapeObservation(make_vec("CartPole-v1", 2), (2, 2)), 0, 0.5), 7
    ),
    "their envs": lambda: gymnasium.make_vec("FrozenLake-v1", 2, "sync", map_name="8x8"),
    "single wrappers": lambda: make_vec(
        "CartPole-v1",
        2,
        wrappers=[functools.partial(single.DelayObservation, delay=2), single.TimeAwareObservation],
        num_workers=1,
    ),
    "functions": lambda: SyncVectorEnv([limited_outside] * 2),
    "functions on workers": lambda: ProcessVectorEnv(
        [lambda: single.ClipReward(gymnasium.make("Pendulum-v1", g=3.0), -1, 0)] * 2, num_workers=1
    ),
    "several ids": lambda: make_vec(["CartPole-v0", "CartPole-v1"], 2, num_workers=1),
    "preset": lambda: make_vec("ALE/Breakout-v5", 2, preset="dreamer", full_action_space=False),
    "ale": lambda: make_vec("ALE/Pong-v5", 2, stack_num=2),
    "several games": lambda: make_vec(["ALE/Pong-v5", "ALE/Qbert-v5"], 2, preset="envpool"),
    "raw": lambda: make_vec("ALE/Pong-v5", 2, "sync", obs_type="ram"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_envs_are_made_again_from_their_recipe(case):
    with contextlib.closing(CASES[case]()) as envs:
        recipe = stored(envs)
        with contextlib.closing(make_envs(recipe, 2)) as again:
            assert differences(recipe, recipe_of(again)) == []
            assert_same(played(again), played(envs))


@pytest.mark.parametrize(
    "value",
    [(1, [2.5, None]), {0: "a", "$b": ()}, np.float32(0.1), np.uint8, Path("/a"), Box(0, 1, (2,))],
    ids=repr,
)
def test_an_argument_comes_back_as_it_was(value):
    again = values.decoded(json.loads(json.dumps(values.encoded(value))))
    assert (type(again), again) == (type(value), value)


def test_a_large_table_is_only_named():
    assert values.encoded(np.zeros((400, 400))) == {"$not_data": "an array of 160,000 values"}


def test_spellings_of_one_env_do_not_differ():
    def both(first, second):
        return differences(stored(first), stored(second))

    explicit = make_vec("ALE/Pong-v5", 1, preset="ale", reward_clipping=True, copy=False)
    assert both(make_vec("ALE/Pong-v5", 2), explicit) == []
    cart = make_vec("cartpole-v1", 1, max_episode_steps=500, render_mode="rgb_array")
    assert both(cart, gymnasium.make_vec("CartPole-v1", 1, "sync")) == []
    stack = wrappers.FrameStackObservation
    assert both(stack(cart, 2), stack(cart, stack_size=2, padding_type="reset")) == []
    assert both(stack(cart, 2), stack(cart, 3)) == [
        "vector_wrappers=[FrameStackObservation(stack_size=2)], not "
        "[FrameStackObservation(stack_size=3)]"
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda envs: wrappers.TransformReward(envs, lambda x: x),
            "TransformReward was given <lam",
        ),
        (lambda envs: theirs.TransformObservation(envs, np.abs), "was given absolute"),
        (lambda envs: gymnasium.make_vec(envs.spec.id, 1, "sync", wrappers=[Mine]), "Mine is not"),
        (
            lambda _: gymnasium.make_vec("Taxi-v4", 1, "sync", wrappers=[lambda env: env]),
            "<lambda>",
        ),
        (lambda _: SyncVectorEnv([lambda: Mine(gymnasium.make("Taxi-v4"))]), "Mine is not"),
        (
            lambda _: SyncVectorEnv([lambda: single.NormalizeObservation(limited_outside())]),
            "keeps its statistics inside each env",
        ),
        (lambda _: SyncVectorEnv([lambda: gymnasium.envs.toy_text.TaxiEnv()]), "have no id"),
    ],
)
def test_what_is_not_data_is_refused_by_name(make, message):
    recipe = stored(make(make_vec("CartPole-v1")))
    with pytest.raises(ValueError, match=f"cannot be made again: .*{message}"):
        make_envs(recipe, 1)


@pytest.mark.parametrize(
    ("env", "vector_wrappers", "message"),
    [
        ({"id": "planted:CartPole-v1"}, [], "would import a module"),
        ({"wrappers": [{"name": "planted.Wrapper"}]}, [], "planted.Wrapper is not one"),
        ({}, [{"name": "planted.Wrapper"}], "planted.Wrapper is not one"),
        ({"wrappers": [{"name": "minigrid.wrappers.reduce"}]}, [], "reduce is not one"),
        ({"arguments": {"g": {"$wrapper": "planted.Wrapper"}}}, [], "planted.Wrapper is not among"),
        ({"arguments": {"library": "planted.so"}}, [], "library would load code"),
        ({"arguments": {"backend": "process"}}, [], "backend is an argument of make_vec"),
    ],
)
def test_a_recipe_runs_nothing_that_it_names(env, vector_wrappers, message, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("Wrapper = None")
    monkeypatch.syspath_prepend(tmp_path)
    description = {"envs": [{"id": "Pendulum-v1", **env}], "vector_wrappers": vector_wrappers}
    with pytest.raises(ValueError, match=message):
        make_envs(Recipe.from_json(description), 1)
    assert "planted" not in sys.modules


def test_a_recipe_never_makes_a_wrapper_that_writes_files(tmp_path):
    video = {
        "name": "envbatch.wrappers.RecordVideo",
        "arguments": {"video_folder": str(tmp_path / "a")},
    }
    envs = make_envs(Recipe.from_json({"envs": [{"id": "Taxi-v4"}], "vector_wrappers": [video]}), 1)
    assert envs is envs.unwrapped
    assert not list(tmp_path.iterdir())
