"""Real envs on workers, `make_vec`'s choice of backend, and the adapters."""

import dataclasses
import functools
import json
import re

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv, make_vec
from envbatch._cli import main
from envbatch._compare import SideBySide, make_pair
from envbatch.adapters import from_dm_env, from_gym
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FrameStackObservation, RecordEpisodeStatistics, TimeLimit
from python_envs import Echo
from support import assert_same, run_python


def limited(make, steps):
    return lambda: TimeLimit(make(), steps)


def assert_equals_sync(make, steps=25, mode=AutoresetMode.SAME_STEP):
    env_fns = [limited(make, 10)] * 2
    ours = ProcessVectorEnv(env_fns, autoreset_mode=mode, num_workers=2)
    played = SideBySide(ours, SyncVectorEnv(env_fns, autoreset_mode=mode), 0).play(steps, seed=3)
    assert played.terminations + played.truncations >= 4


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("LunarLander-v3", {"enable_wind": True, "max_episode_steps": 80}),
        ("BipedalWalker-v3", {"max_episode_steps": 40}),
        ("CarRacing-v3", {"max_episode_steps": 12}),
        ("minigrid:MiniGrid-DoorKey-5x5-v0", {"max_episode_steps": 30}),
        ("ale_py:ALE/Breakout-v5", {"max_episode_steps": 30, "sound_obs": True}),
    ],
)
def test_a_real_env_equals_the_reference(env_id, arguments, caplog):
    pair = SideBySide(*make_pair(env_id, 2, AutoresetMode.SAME_STEP, **arguments), 0)
    assert pair.ours.backend == "process"
    assert "has no native env" in caplog.text or "sound_obs" in caplog.text
    played = pair.play(arguments["max_episode_steps"] + 5, seed=0)
    assert played.terminations + played.truncations >= 2


def test_deepmind_control(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    from dm_control import suite

    def make():
        from dm_control import suite

        return from_dm_env(suite.load("cartpole", "swingup", {"time_limit": 0.08}))

    assert_equals_sync(make)
    env, original = make(), suite.load("cartpole", "swingup", {"time_limit": 0.08, "random": 5})
    assert_same(env.reset(seed=5)[0], dict(original.reset().observation))
    for _ in range(8):
        result, expected = env.step(np.ones(1)), original.step(np.ones(1))
        assert_same(result[:2], (dict(expected.observation), float(expected.reward)))
        assert result[0] in env.observation_space
    assert result[2:4] == (False, True)


def catch(seed):
    from bsuite.environments.catch import Catch

    return Catch(seed=seed)


def test_bsuite():
    assert_equals_sync(lambda: from_dm_env(catch))
    env, original = from_dm_env(catch), catch(4)
    assert_same(env.reset(seed=4)[0], original.reset().observation)
    for _ in range(9):
        result, expected = env.step(2), original.step(2)
        assert_same(result[:2], (expected.observation, expected.reward))
    assert (result[2:4], env.action_space) == ((True, False), gymnasium.spaces.Discrete(3))
    with pytest.warns(UserWarning, match="Catch cannot be seeded"):
        from_dm_env(catch(0)).reset(seed=1)


def small_crafter(seed):
    import crafter

    return crafter.Env(area=(16, 16), length=7, seed=seed)


def test_crafter():
    assert_equals_sync(lambda: from_gym(small_crafter), steps=16)
    env, original = from_gym(small_crafter, render_mode="rgb_array"), small_crafter(4)
    assert_same(env.reset(seed=4)[0], original.reset())
    for _ in range(7):
        result = env.step(1)
        assert_same(result[0], original.step(1)[0])
    assert result[2:4] == (False, True)
    assert_same(env.render(), result[0])


@pytest.mark.parametrize(
    ("info", "flags"), [({}, (True, False)), ({"TimeLimit.truncated": True}, (False, True))]
)
def test_an_old_gym_env_with_a_seed_method(info, flags):
    class Old:
        observation_space = action_space = gymnasium.spaces.Discrete(100)

        def seed(self, seed):
            self.start = seed

        def reset(self):
            return self.start

        def step(self, action):
            return action, 1, True, info

    env = from_gym(Old())
    assert env.reset(seed=12) == (12, {})
    assert env.step(3) == (3, 1.0, *flags, info)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"wrappers": [lambda env: FrameStackObservation(env, 2)]}, "wrappers"),
        ({"render_mode": "rgb_array_list"}, "render modes"),
        ({"vector_kwargs": {"context": "spawn"}}, "context"),
    ],
)
def test_auto_falls_back_and_says_why(arguments, reason, caplog):
    batch = ("CartPole-v1", 3, "async")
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
        ("LunarLander-v3",) * 2 + ("process",),
        ("Pong-v5", "ALE/Pong-v5", "native"),
    ],
)
def test_gymnasium_makes_our_envs_from_a_prefixed_id(name, original, backend):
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
