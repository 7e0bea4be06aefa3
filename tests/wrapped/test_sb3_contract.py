"""Every method of SB3's VecEnv, beside DummyVecEnv."""

import functools

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv, make_vec, wrappers
from envbatch.adapters import to_sb3
from gymnasium import wrappers as single
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from info_cases import assert_identical
from maze import Strict, maze
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from wrapper_cases import NESTED, Gallery

MAKERS = [functools.partial(maze, length, "rgb_array") for length in (3, 4, 5)]
KINDS = [gymnasium.Wrapper, single.TimeLimit, Strict, single.OrderEnforcing, Monitor]


@pytest.fixture(params=["workers", "sync"])
def pair(request):
    on_workers = functools.partial(ProcessVectorEnv, context="fork", num_workers=1)
    ours = to_sb3((on_workers if request.param == "workers" else SyncVectorEnv)(MAKERS))
    theirs = DummyVecEnv(MAKERS)
    for envs in (ours, theirs):
        envs.seed(0)
    yield ours, theirs
    ours.close()


def assert_both(pair, do):
    assert_identical(*map(do, pair))


def test_looking_at_a_method_does_not_call_it(pair):
    for name in ("action_masks", "lock", "length", "render_mode", "_max_episode_steps", "wings"):
        assert_both(pair, lambda envs, name=name: envs.has_attr(name))
    methods = [envs.get_attr("action_masks") for envs in pair]
    assert pair[0].get_attr("asked") == [0, 0, 0]
    for envs in pair:
        envs.reset()
        envs.step(np.array([0, 1, 0]))
    assert_identical(*([method() for method in each] for each in methods))
    assert_both(pair, lambda envs: [envs.get_attr("asked"), envs.get_attr("shaping")])


def test_indices_of_every_form(pair):
    for indices in (None, 1, -1, [], [2, 0], (1, 1), range(2), np.array([0, -2])):
        assert_both(pair, lambda envs, at=indices: envs.env_method("grow", 1, name=2, indices=at))
        assert_both(pair, lambda envs, at=indices: envs.get_attr("length", at))
        for kind in KINDS:
            assert_both(pair, lambda envs, at=indices, kind=kind: envs.env_is_wrapped(kind, at))
    assert pair[0].env_is_wrapped(single.TimeLimit) == [True, False, True]


def test_mistakes_raise_what_they_do_there(pair):
    for envs in pair:
        with pytest.raises(IndexError):
            envs.get_attr("length", 3)
        with pytest.raises(AttributeError, match="wings"):
            envs.get_attr("wings")
        with pytest.raises(AttributeError, match="wings"):
            envs.env_method("wings")
        with pytest.raises(TypeError, match="not callable"):
            envs.env_method("length")
    assert_both(pair, lambda envs: envs.reset())


def test_an_attribute_is_set_whole_and_for_the_chosen_envs_alone(pair):
    for envs in pair:
        envs.set_attr("goal", [1, 2, 3], indices=1)
        with pytest.raises(AttributeError, match="goal"):
            envs.get_attr("goal", 0)
    assert_both(pair, lambda envs: [envs.get_attr("goal", 1), envs.has_attr("goal")])


def test_each_env_has_its_own_options_for_one_reset(pair):
    for envs in pair:
        envs.set_options([{"start": np.array([1, 1])}, {}, {"start": np.array([1, 0])}])
    for _ in range(2):
        assert_both(pair, lambda envs: [envs.reset(), envs.reset_infos])
    assert_both(
        pair, lambda envs: envs.env_method("reset", seed=4, options={"start": 2}, indices=1)
    )
    assert_both(pair, lambda envs: envs.step(np.zeros(3, int))[:3])


def test_masks_are_those_of_the_new_episode_as_maskable_ppo_needs(pair):
    assert_both(pair, lambda envs: envs.reset())
    for _ in range(8):
        assert_both(pair, lambda envs: np.stack(envs.env_method("action_masks")))
        assert_both(pair, lambda envs: envs.step(np.zeros(3, int))[:3])


def test_images(pair):
    assert_both(pair, lambda envs: [envs.reset(), envs.get_images(), envs.render()])
    assert pair[0].metadata == {"render_modes": ["rgb_array"], "render_fps": 4}
    with pytest.warns(UserWarning, match="render_mode"):
        assert to_sb3(make_vec("CartPole-v1", 2)).get_images() == [None, None]


def test_a_video_is_recorded_under_to_sb3(tmp_path):
    envs = ProcessVectorEnv(MAKERS, context="fork", num_workers=1)
    envs = to_sb3(wrappers.RecordVideo(envs, tmp_path, episode_trigger=lambda _: True))
    envs.reset()
    for _ in range(4):
        envs.step(np.zeros(3, int))
    envs.close()
    assert len(list(tmp_path.iterdir())) == 2


def test_gymnasiums_async_vector_env():
    pair = to_sb3(AsyncVectorEnv(MAKERS, context="fork")), DummyVecEnv(MAKERS)
    assert_both(pair, lambda envs: [envs.has_attr("action_masks"), envs.has_attr("wings")])
    assert_both(pair, lambda envs: [envs.get_attr("asked", [0, -1]), envs.env_is_wrapped(Strict)])
    with pytest.raises(AttributeError, match="wings"):
        pair[0].get_attr("wings")
    assert_both(pair, lambda envs: envs.env_method("grow", 2))
    pair[0].close()


@pytest.mark.parametrize(
    ("env_id", "method"),
    [
        ("CartPole-v1", "render"),
        ("Hopper-v5", "state_vector"),
        ("ALE/Pong-v5", "get_action_meanings"),
    ],
)
def test_native_envs_answer_as_those_of_gymnasium_make(env_id, method):
    pair = to_sb3(make_vec(env_id, 2, "sync")), DummyVecEnv([lambda: gymnasium.make(env_id)] * 2)
    for name in (method, "render", "np_random", "observation_space", "action_masks"):
        assert_both(pair, lambda envs, name=name: envs.has_attr(name))
    for kind in (*KINDS, single.PassiveEnvChecker):
        assert_both(pair, lambda envs, kind=kind: envs.env_is_wrapped(kind))
    [ours], [theirs] = (envs.get_attr(method, -1) for envs in pair)
    for envs in pair:
        envs.seed(1)
        envs.reset()
        envs.set_attr("note", abs, indices=1)
        with pytest.raises(TypeError):
            envs.env_method("np_random")
    assert_both(pair, lambda envs: [envs.has_attr("note"), envs.env_method("note", -2, indices=1)])
    if method != "render":
        assert_identical(ours(), theirs())


def test_a_batch_of_several_games_has_methods_too():
    envs = to_sb3(make_vec(["ALE/Pong-v5", "ALE/Qbert-v5"], 2))
    assert envs.get_attr("get_action_meanings", 1)[0]()[2] == "UP"


def test_a_plugins_infos_are_python_numbers(plugins):
    envs = to_sb3(make_vec("PinPad-v0", 2))
    theirs = DummyVecEnv([lambda: gymnasium.make("PinPad-v0")] * 2)
    assert_both(
        (envs, theirs), lambda each: [each.seed(0), each.reset(), each.step(np.ones(2, int))]
    )


def test_vector_wrappers_stand_for_the_single_ones():
    envs = to_sb3(wrappers.ClipAction(make_vec("Pendulum-v1", 2)))
    assert (
        envs.env_is_wrapped(single.ClipAction)
        == envs.env_is_wrapped(wrappers.ClipAction)
        == [True] * 2
    )
    assert envs.env_is_wrapped(single.RescaleAction) == [False] * 2
    assert envs.get_attr("action_space", 0) == [envs.action_space]


def test_dictionaries_of_observations_and_a_list_of_such_actions():
    def make():
        env = Gallery(gymnasium.spaces.Dict(arm=NESTED["arm"]))
        space = gymnasium.spaces.Dict(move=env.action_space)
        return single.TransformAction(env, lambda action: action["move"], space)

    pair = to_sb3(ProcessVectorEnv([make] * 2, context="fork")), DummyVecEnv([make] * 2)
    assert_both(pair, lambda envs: [envs.seed(0), envs.reset()])
    for _ in range(15):
        assert_both(pair, lambda envs: envs.step([{"move": 0}, {"move": 2}])[:3])
    pair[0].close()
