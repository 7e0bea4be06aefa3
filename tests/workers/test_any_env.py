"""Real envs on workers, `make_vec`'s choice of backend, and prefixed ids."""

import dataclasses
import json
import multiprocessing

import gymnasium
import pytest
from envbatch import ProcessVectorEnv, make_vec
from envbatch._make import registry
from envbatch._make.ids import find_spec
from envbatch._tools.check.compare import SideBySide, make_pair
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import DelayObservation, RecordEpisodeStatistics
from support import assert_same, run_python

pytestmark = pytest.mark.thorough


def subclassed(env_id):
    """The same env, which native code no longer stands in for."""
    spec = gymnasium.spec(env_id)
    plain = gymnasium.envs.registration.load_env_creator(spec.entry_point)
    return dataclasses.replace(spec, entry_point=type(f"My{plain.__name__}", (plain,), {}))


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (subclassed("LunarLander-v3"), {"enable_wind": True, "max_episode_steps": 80}),
        pytest.param(
            subclassed("BipedalWalker-v3"), {"max_episode_steps": 40}, marks=pytest.mark.slow
        ),
        pytest.param(subclassed("CarRacing-v3"), {"max_episode_steps": 12}, marks=pytest.mark.slow),
        ("minigrid:BabyAI-GoToRedBall-v0", {"max_episode_steps": 30}),
        ("ale_py:ALE/Breakout-v5", {"max_episode_steps": 30, "sound_obs": True}),
    ],
)
def test_a_real_env_equals_the_reference(env_id, arguments, caplog):
    pair = SideBySide(*make_pair(env_id, 2, AutoresetMode.SAME_STEP, **arguments), 0)
    assert pair.ours.backend == "process"
    assert "has no native env" in caplog.text or "sound_obs" in caplog.text
    played = pair.play(arguments["max_episode_steps"] + 5, seed=0)
    assert played.terminations + played.truncations >= 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"wrappers": [lambda env: DelayObservation(env, 2)]}, "wrappers"),
        ({"render_mode": "rgb_array_list"}, "render modes"),
        ({"vector_kwargs": {"context": "spawn"}}, "context"),
    ],
)
def test_auto_falls_back_and_says_why(arguments, reason, caplog):
    batch = ("CartPole-v1", 2, "async")
    pair = SideBySide(make_vec(*batch, **arguments), gymnasium.make_vec(*batch, **arguments), 0)
    assert (pair.ours.backend, reason in caplog.text) == ("process", True)
    assert pair.play(40, seed=0).terminations > 0
    again = make_vec(pair.ours.spec)
    assert_same(again.reset(seed=1), pair.ours.reset(seed=1))
    pair.close()


def test_an_id_that_points_at_a_subclass_runs_that_class():
    class Tilted(CartPoleEnv):
        def reset(self, **arguments):
            return super().reset(**arguments)[0] + 1, {}

    envs = make_vec(
        dataclasses.replace(gymnasium.spec("CartPole-v1"), entry_point=Tilted), num_threads=1
    )
    assert (envs.backend, envs.num_workers) == ("process", 1)
    assert envs.reset()[0].min() > 0.9


def test_a_list_of_ids_is_dealt_in_turn():
    envs = make_vec(["CartPole-v0", "CartPole-v1"], 3, wrappers=[RecordEpisodeStatistics])
    assert envs.get_attr("_max_episode_steps") == (200, 500, 200)


def test_a_vector_entry_point_is_gymnasiums_own():
    ours, theirs = (
        make("CartPole-v1", 3, "vector_entry_point") for make in (make_vec, gymnasium.make_vec)
    )
    assert ours.backend == "gymnasium"
    assert SideBySide(ours, theirs, 0).play(30, seed=0).terminations > 0


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("ALE/Pong-v5", {"preset": "deepmind", "num_workers": 1}, "needs the native backend"),
        ("CartPole-v1", {"backend": "process", "num_threads": 2}, "takes num_workers"),
        ("CartPole-v1", {"vectorization_mode": "vector_entry_point", "copy": False}, "takes none"),
    ],
)
def test_a_fallback_ignores_no_argument(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_vec(env_id, **arguments)


@pytest.mark.parametrize(
    ("name", "original", "backend"),
    [
        ("Pendulum-v1",) * 2 + ("native",),
        ("LunarLander-v3",) * 2 + ("native",),
        ("PythonLander-v0", "python_lander:PythonLander-v0", "process"),
        ("Pong-v5", "ALE/Pong-v5", "native"),
    ],
)
def test_gymnasium_makes_our_envs_from_a_prefixed_id(name, original, backend):
    # Only ids that were registered before envbatch was imported have a prefixed one.
    if backend == "process":
        registry._register(spec := find_spec(original), spec.id, spec.id)
    envs = gymnasium.make_vec(f"envbatch/{name}", 2, autoreset_mode="SameStep")
    expected = make_vec(original, 2).reset(seed=0)[0]
    assert (envs.backend, envs.metadata["autoreset_mode"].value) == (backend, "SameStep")
    for each in (envs, make_vec(envs.spec), make_vec(f"envbatch/{name}", 2)):
        assert_same(each.reset(seed=0)[0], expected)
    singles = (gymnasium.make(each).reset(seed=0)[0] for each in (f"envbatch/{name}", original))
    assert_same(*singles)
    assert json.loads(gymnasium.spec(f"envbatch/{name}").to_json())


def test_a_framework_need_not_import_envbatch():
    program = "import gymnasium; print(gymnasium.make_vec('envbatch:envbatch/Taxi-v4', 2).backend)"
    assert run_python(program) == "native"


def test_an_env_can_use_its_parents_manager():
    with multiprocessing.get_context("fork").Manager() as manager:
        rewards = manager.list()

        def make_env():
            env = gymnasium.make("CartPole-v1")
            return gymnasium.wrappers.TransformReward(env, lambda each: rewards.append(each) or 0)

        with ProcessVectorEnv([make_env]) as envs:
            envs.reset(), envs.step([0])
        assert list(rewards) == [1]
