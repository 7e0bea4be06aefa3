"""The Ray backend, on the local Ray that it starts. test_ray.py runs this."""

import copy
import os
import pickle
import re
import signal
import threading
import time
import types

import gymnasium
import isolation
import numpy as np
import pytest
import ray
from envbatch import make_vec, wrappers
from envbatch._tools.check.compare import EXACT_TOLERANCE, SideBySide
from envbatch._tools.cli import main
from envbatch.replay._layout import stated_stack
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation
from machine import check_random_calls
from python_envs import DAWDLE, HANG, RAISE, Chatty, Echo, Fragile, wait_until_gone
from support import STORED, assert_same, play, random_actions

isolation.require_isolation()
FORK = {"context": "fork"}


def on_ray(env_id, num_envs=3, actors=2, **arguments):
    return make_vec(env_id, num_envs, backend="ray", num_workers=actors, num_threads=1, **arguments)


def beside_sync(env_id, num_envs, actors, mode, vector_kwargs=None, **arguments):
    ours = on_ray(
        env_id,
        num_envs,
        actors,
        autoreset_mode=mode,
        exact=True,
        vector_kwargs=vector_kwargs,
        **arguments,
    )
    reference = gymnasium.make_vec(env_id, num_envs, "sync", {"autoreset_mode": mode}, **arguments)
    return SideBySide(ours, reference, EXACT_TOLERANCE)


def fragile(**vector_kwargs):
    envs = on_ray(EnvSpec("Fragile-v0", Fragile), 4, vector_kwargs=FORK | vector_kwargs)
    envs.reset()
    return envs


def pid_of(envs, actor):
    return ray.get(envs._actors._handles[actor].__ray_call__.remote(lambda _: os.getpid()))


def test_it_starts_ray_and_equals_the_reference_under_random_calls(mode):
    check_random_calls(lambda **arguments: on_ray("CartPole-v1", **arguments), "CartPole-v1", mode)
    assert ray.is_initialized()


@pytest.mark.parametrize(
    ("env_id", "actors", "mode"),
    [
        ("Hopper-v5", 3, AutoresetMode.DISABLED),
        ("Blackjack-v1", 1, AutoresetMode.NEXT_STEP),
        *(
            pytest.param(env_id, 2, mode, marks=pytest.mark.slow)
            for env_id in (
                "Hopper-v5",
                "CartPole-v1",
                "LunarLander-v3",
                "python_lander:PythonLander-v0",
            )
            for mode in AutoresetMode
        ),
    ],
)
def test_any_split_equals_the_reference(env_id, actors, mode):
    pair = beside_sync(env_id, 5, actors, mode)
    assert pair.play(120, seed=3).terminations > 2
    pair.close()


def test_python_envs_infos_and_spaces_are_joined():
    mixed = spaces.Dict(mission=spaces.Text(5), image=spaces.Box(0, 255, (2, 2), np.uint8))

    class Both(Echo, Chatty):
        def step(self, action):
            return *super().step(action)[:4], self._info()

    spec = EnvSpec("Both-v0", lambda: Both(copy.deepcopy(mixed)), disable_env_checker=True)
    pair = beside_sync(spec, 3, 2, AutoresetMode.SAME_STEP, FORK)
    assert pair.play(60, seed=0).terminations > 5
    with pytest.raises(ValueError, match="a value for each env"):
        pair.ours.step({"mission": ["a"], "image": np.zeros((3, 2, 2), np.uint8)})
    with pytest.raises(ValueError, match="allow_pickle"):
        pair.ours.restore(pair.ours.snapshot())
    pair.close()


@pytest.mark.parametrize(
    ("preset", "mode"),
    [
        ("ale", "SameStep"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("ale", "NextStep"),
                ("deepmind", "SameStep"),
                ("envpool", "SameStep"),
                ("dreamer", "SameStep"),
                ("raw", "Disabled"),
            ]
        ),
    ],
)
def test_a_list_of_games_equals_the_local_pool(preset, mode):
    games = ["ALE/Breakout-v5", "ALE/Pong-v5", "ALE/Seaquest-v5"]
    arguments = {"preset": preset, "autoreset_mode": mode, "full_action_space": True}
    arguments["max_num_frames_per_episode"] = 100 if preset == "raw" else 300
    pair = SideBySide(on_ray(games, 4, **arguments), make_vec(games, 4, **arguments), 0)
    assert pair.play(90, seed=1).truncations > 2
    pair.reset(7, {"reset_mask": np.array([False, False, False, True])})
    pair.play(5, seed=2)
    assert stated_stack(pair.ours) == stated_stack(pair.reference)
    if preset == "ale":
        from envbatch.learn import EnvReturn

        assert stated_stack(pair.ours) == (4, 0)
        agent = types.SimpleNamespace(predict=lambda observations: [1] * len(observations))
        scores = [EnvReturn(envs, 4).returns(agent) for envs in (pair.ours, pair.reference)]
        assert_same(*scores)
        assert scores[0].any()
    pair.close()


def test_the_rest_of_the_contract():
    envs = on_ray("Pendulum-v1", 5, render_mode="rgb_array", g=3.0)
    local = make_vec(envs.spec)
    assert (envs.backend, envs.num_workers) == ("ray", 2)
    assert_same(envs.reset(seed=1), local.reset(seed=1))
    with pytest.raises(ValueError, match="not a finite range"):
        envs.reset(options={"x_init": -1})
    assert_same(envs.render([4, 0]), local.render([4, 0]))
    assert envs.np_random_seed == local.np_random_seed

    out, actions = envs.allocate(), random_actions(envs, 3)
    assert envs.step(actions[0], out=out)[0] is out.observations
    assert_same(tuple(out), local.step(actions[0])[:4])
    with pytest.raises(ValueError, match="env 3 got action"):
        envs.step([[0], [0], [0], [np.nan], [0]])
    snapshots = envs.snapshot()
    with pytest.raises(ValueError, match="Snapshot 4 is damaged"):
        envs.restore([*snapshots[1:], snapshots[0][:-1]])
    assert envs.snapshot() == snapshots == local.snapshot()

    normalised = [NormalizeObservation(each) for each in (envs, local)]
    assert_same(*(each.reset(seed=2) for each in normalised))
    assert_same(*(each.step(actions[0]) for each in normalised))

    twin = wrappers.RecordEpisodeStatistics(pickle.loads(pickle.dumps(envs)))
    held = play(envs, actions)
    assert_same(play(twin.env, actions), held)
    pids = [pid_of(each, 0) for each in (envs, twin.env)]
    envs.close()
    del twin
    wait_until_gone(pids)
    assert held[0][0].flags.writeable
    assert_same(held, play(local, actions))
    with pytest.raises(RuntimeError, match="closed"):
        envs.reset()


@pytest.mark.slow
def test_pickle_version_1():
    from test_stored_formats import assert_carries_on

    envs = pickle.loads((STORED / "ray-pickle-1.pickle").read_bytes())
    assert (envs.backend, envs.batch_size) == ("ray", 2)
    assert_carries_on(envs, "Pendulum-v1", g=3.7)


def test_slow_and_faulty_envs():
    envs = fragile(timeout=3)
    envs._batch_size = 2
    envs.send([DAWDLE, 0, 0, 0])
    assert envs.recv()[-1]["env_id"].tolist() == [2, 3]
    envs.reset()

    with pytest.raises(ZeroDivisionError, match=r"^env 3: the cart") as raised:
        envs.step([0, 0, 0, RAISE])
    assert "python_envs.py" in str(raised.value.__cause__)
    with pytest.raises(RuntimeError, match="reset"):
        envs.step([0] * 4)
    envs.reset()

    def meddle():
        with pytest.raises(RuntimeError, match="Another thread"):
            envs.reset()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.2, meddle).start()
    with pytest.raises(KeyboardInterrupt):
        envs.step([DAWDLE] * 4)
    envs.reset()
    if not (child := os.fork()):
        try:
            envs.reset()
        except RuntimeError as error:
            os._exit("before a fork" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0

    workers, start = envs.call("pid"), time.monotonic()
    with pytest.raises(TimeoutError, match="actor of envs 2, 3 passed the timeout of 3 s"):
        envs.step([0, 0, HANG, 0])
    assert time.monotonic() - start < 30
    wait_until_gone(workers[2:])
    envs.reset()
    assert envs.step([0] * 4)[0].tolist() == [1] * 4
    envs.close()


@pytest.mark.parametrize(
    ("env_id", "mode"),
    [
        ("CartPole-v1", "SameStep"),
        *(
            pytest.param(env_id, mode, marks=pytest.mark.slow)
            for env_id, mode in [
                ("CartPole-v1", "Disabled"),
                ("CartPole-v1", "NextStep"),
                ("ALE/Pong-v5", "SameStep"),
            ]
        ),
    ],
)
def test_a_lost_actor_is_replaced_until_the_limit(env_id, mode):
    restarts = {"restart": True, "max_restarts": 1}
    envs = on_ray(env_id, 4, autoreset_mode=mode, vector_kwargs=restarts, batch_size=4)
    envs.reset(seed=0)
    envs.send([1], [3])
    last = envs.recv()[0][0]
    os.kill(pid_of(envs, 1), signal.SIGKILL)
    envs.send([0, 0], [3, 0])
    observations, rewards, terminated, truncated, info = envs.recv()
    assert info["env_id"].tolist() == [0, 3]
    assert truncated.tolist() == info["restarted"].tolist() == [False, True]
    assert (rewards[1], terminated[1]) == (0, False)
    assert_same((info["final_obs"] if mode == "SameStep" else observations)[1], last)
    if mode == "Disabled":
        assert envs.reset(options={"reset_mask": np.arange(4) == 3})[1]["restarted"][3]
    assert envs.step([0] * 4)[3].tolist() == [False, False, True, False]

    os.kill(pid_of(envs, 0), signal.SIGKILL)
    with pytest.raises(RuntimeError, match=r"max_restarts=1.*actor of envs 0, 1 was lost"):
        envs.reset()
    envs.close()


def test_actors_that_cannot_be_placed_are_an_error():
    greedy = {"actor_options": {"num_cpus": 10_000}, "start_timeout": 1}
    with pytest.raises(TimeoutError, match="start_timeout=1 s"):
        on_ray("CartPole-v1", vector_kwargs=greedy)


@pytest.mark.slow
def test_an_actors_error_or_warning_reaches_the_caller():
    with pytest.raises(TypeError, match="colour"):
        on_ray("CartPole-v1", colour="red")
    envs, local = on_ray("HalfCheetah-v5", 2), make_vec("HalfCheetah-v5", 2)
    local.reset(seed=0)
    local.set_state(np.zeros(9), np.full(9, 1e11), [1])
    envs.restore(local.snapshot())
    with pytest.warns(RuntimeWarning, match="env 1 of HalfCheetah-v5"):
        envs.step(np.zeros((2, 6)))


@pytest.mark.slow
def test_the_benchmark(capsys):
    flags = "--ids CartPole-v1 --backend ray --threads 2 --rounds 1 --seconds 0.05"
    main(["bench", *flags.split()])
    assert "local-pool" in capsys.readouterr().out


def test_the_manuals_examples():
    page = (isolation.TESTS.parent / "docs" / "scaling.md").read_text()
    examples = [each for each in re.findall(r"```python\n(.*?)```", page, re.S) if '"ray"' in each]
    assert len(examples) == 2
    for code in examples:
        exec(code, {})


def test_envs_say_so_once_ray_has_been_shut_down():
    envs = on_ray("CartPole-v1", actors=1)
    envs.async_reset()
    ray.shutdown()
    for call in (envs.recv, envs.reset):
        with pytest.raises(RuntimeError, match="shut down"):
            call()
    envs.close()
    assert not ray.is_initialized()
