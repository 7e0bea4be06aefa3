import dataclasses

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._tools.check.compare import SideBySide
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.vector import AutoresetMode
from support import assert_same, run_python


@pytest.mark.parametrize(
    "env_id",
    [
        "cartpole-V1",
        " CartPole-v1\r\n",
        "gymnasium.envs.classic_control:CartPole-v1",
        gymnasium.spec("CartPole-v1"),
        ["CartPole-v1", "CartPole-v1"],
    ],
)
def test_ids_as_people_have_them(env_id):
    assert make_vec(env_id, 2).spec.id == "CartPole-v1"


def test_an_id_without_a_version_is_the_latest():
    with pytest.warns(UserWarning, match="latest"):
        assert make_vec("CartPole").spec.id == "CartPole-v1"


@pytest.mark.parametrize(
    ("env_id", "nearest"), [("CartPol-v1", "CartPole-v1"), ("Taxi-v3", "Taxi-v4")]
)
def test_an_unknown_id_suggests_the_nearest(env_id, nearest):
    with pytest.raises(gymnasium.error.Error, match=f"nearest ids are {nearest}"):
        make_vec(env_id)


def test_an_id_with_no_native_env_says_so():
    with pytest.raises(ValueError, match=r"PythonLander-v0 .* has no native env"):
        make_vec("python_lander:PythonLander-v0", backend="native")


def test_an_id_that_points_at_a_subclass_is_not_native():
    class Tilted(CartPoleEnv):
        pass

    with pytest.raises(ValueError, match="has no native env"):
        make_vec(
            dataclasses.replace(gymnasium.spec("CartPole-v1"), entry_point=Tilted), backend="native"
        )


def test_a_new_id_for_a_stock_class_keeps_its_arguments():
    moon = dataclasses.replace(
        gymnasium.spec("Pendulum-v1"), id="Moon-v0", kwargs={"g": 1.6}, max_episode_steps=5
    )
    pair = SideBySide(make_vec(moon, 2), gymnasium.make_vec(moon, 2, "sync"), 1e-5)
    assert pair.play(12, seed=0).truncations == 4


@pytest.mark.parametrize("library", [envbatch, gymnasium])
def test_the_spec_makes_the_same_envs_again(library):
    envs = make_vec("Pendulum-v1", 3, autoreset_mode="SameStep", g=2.0, max_episode_steps=4)
    assert SideBySide(envs, library.make_vec(envs.spec), 1e-5).play(8, seed=0).truncations == 6


@pytest.mark.parametrize(
    "arguments",
    [
        {"autoreset_mode": AutoresetMode.SAME_STEP},
        {"autoreset_mode": "SameStep"},
        {"autoreset_mode": "same_step"},
        {"vector_kwargs": {"autoreset_mode": AutoresetMode.SAME_STEP}},
        {"autoreset_mode": "same-step", "vector_kwargs": {"autoreset_mode": "SameStep"}},
    ],
)
def test_ways_to_give_the_autoreset_mode(arguments):
    envs = make_vec("CartPole-v1", **arguments)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP


@pytest.mark.parametrize("vectorization", ["sync", "async", gymnasium.VectorizeMode.SYNC])
def test_gymnasiums_positional_arguments(vectorization):
    envs = make_vec("CartPole-v1", np.int64(2), vectorization, {"copy": True}, [])
    assert_same(envs.reset(seed=0), make_vec("CartPole-v1", 2).reset(seed=0))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"num_envs": 0}, ValueError, "num_envs must be from 1"),
        ({"num_envs": 2.5}, TypeError, "num_envs must be an integer"),
        ({"num_envs": 10**12}, ValueError, "num_envs must be from 1"),
        ({"num_threads": 0}, ValueError, "num_threads"),
        ({"num_threads": 10**6}, ValueError, "num_threads"),
        ({"num_envs": 4, "batch_size": 5}, ValueError, "batch_size must be from 1 to 4"),
        ({"autoreset_mode": "sometimes"}, ValueError, "'NextStep', 'SameStep', 'Disabled'"),
        (
            {"autoreset_mode": "SameStep", "vector_kwargs": {"autoreset_mode": "Disabled"}},
            ValueError,
            "but vector_kwargs says",
        ),
        ({"exact": "false"}, TypeError, "exact must be True or False"),
        ({"backend": "gpu"}, ValueError, "backend must be one of"),
        ({"preset": "deepmind"}, ValueError, "Atari"),
        ({"num_workers": 2}, ValueError, "num_workers"),
        ({"wrappers": [gymnasium.wrappers.TimeAwareObservation]}, ValueError, "wrappers"),
        ({"vectorization_mode": "vector_entry_point"}, ValueError, "seeds differently"),
        ({"vector_kwargs": {"context": "spawn"}}, ValueError, "context"),
        ({"max_episode_steps": 0}, ValueError, "max_episode_steps"),
        ({"render_mode": "rgb_array_list"}, ValueError, "render modes"),
        ({"gravity": 3}, TypeError, "gravity"),
    ],
    ids=str,
)
def test_no_argument_is_ignored(arguments, error, message):
    with pytest.raises(error, match=message):
        make_vec("CartPole-v1", **{"backend": "native", **arguments})


def test_a_list_of_different_ids_is_refused():
    with pytest.raises(ValueError, match="different ids"):
        make_vec(["CartPole-v1", "Acrobot-v1"], 2, backend="native")


def test_importing_loads_only_numpy_and_gymnasium():
    loaded = run_python("""
        import sys, gymnasium, numpy
        before = {name.partition(".")[0] for name in sys.modules}
        import envbatch
        envbatch.make_vec("CartPole-v1", 2).reset()
        after = {name.partition(".")[0] for name in sys.modules}
        print(*sorted(after - before - sys.stdlib_module_names))
    """)
    assert loaded == "envbatch"


def test_the_public_names():
    public = {name for name in dir(envbatch) if name[0] != "_"} - {"learn"}
    assert public == {
        "AsyncVectorEnv",
        "Buffers",
        "Driver",
        "ProcessVectorEnv",
        "Step",
        "SyncVectorEnv",
        "adapters",
        "envpool",
        "get_include",
        "install",
        "make",
        "make_vec",
        "register_native",
        "replay",
        "wrappers",
    }


def test_native_envs_need_nothing_that_only_linux_has():
    printed = run_python("""
        import gymnasium, os, select, signal, socket, subprocess, sys
        for module, names in [
            (os, "fork killpg memfd_create posix_fallocate sched_getaffinity sched_yield sysconf"),
            (select, "poll POLLIN"),
            (signal, "SIGKILL"),
            (socket, "AF_UNIX CMSG_SPACE MSG_NOSIGNAL SCM_RIGHTS"),
        ]:
            for name in names.split():
                vars(module).pop(name, None)
        import envbatch
        sys.platform = "darwin"
        print(len(envbatch.make_vec("CartPole-v1", 3).reset()[0]))
    """)
    assert printed.split() == ["3"]


@pytest.mark.parametrize(
    ("arguments", "keywords", "built_in"),
    [
        ((5,), {}, TypeError),
        (("CartPole-v1", 2, "vector_entry_point", {"copy": False}), {}, ValueError),
        (("ale_py:ALE/Pong-v5", 2, "sync"), {"obs_type": "sound"}, ValueError),
        (("ale_py:ALE/Pong-v5", 2, "sync"), {"frameskip": 0}, ValueError),
    ],
)
def test_a_refused_argument_is_of_gymnasiums_type_too(arguments, keywords, built_in):
    with pytest.raises(gymnasium.error.Error) as theirs:
        gymnasium.make_vec(*arguments, **keywords)
    with pytest.raises(theirs.type) as ours:
        make_vec(*arguments, **keywords)
    assert isinstance(ours.value, built_in)
