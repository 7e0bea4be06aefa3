"""`envbatch run` and `install`: a script's results are its own."""

import copy
import functools
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import envbatch
import gymnasium
import numpy as np
import pytest
from chains import Noisy, maker
from envbatch._single.account import Trace
from envbatch._single.journal import Journal
from envbatch._single.link import link_of
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from stable_baselines3.common import env_util, vec_env
from test_batches import play_sb3
from twins import GAME, assert_equal, installed, native_steps, play_batches, play_envs

pytestmark = [pytest.mark.thorough, pytest.mark.filterwarnings("ignore::UserWarning")]

SCRIPTS = Path(__file__).parent / "scripts"
RUN = ["-m", "envbatch", "run"]
CARTPOLE = maker("CartPole-v1", ["statistics"])


def with_and_without(*words, cwd=None):
    commands = [sys.executable, *RUN, *words], [sys.executable, *words]
    return [
        subprocess.run(each, capture_output=True, text=True, cwd=cwd, timeout=200)
        for each in commands
    ]


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("command", "where"),
    [
        ("cleanrl_manner.py mujoco SyncVectorEnv 400", "in a batch"),
        ("cleanrl_manner.py cartpole AsyncVectorEnv 400", "in a batch"),
        slow("cleanrl_manner.py mujoco AsyncVectorEnv 400", "in processes"),
        slow("cleanrl_manner.py atari SyncVectorEnv 900", "in a batch"),
        slow("sb3_manner.py pendulum DummyVecEnv", "in a batch"),
        slow("sb3_manner.py pendulum SubprocVecEnv", "in a batch"),
        slow("sb3_manner.py atari DummyVecEnv", "in a batch"),
    ],
)
def test_a_training_script_has_the_same_returns(command, where):
    ours, theirs = with_and_without(*command.split(), cwd=SCRIPTS)
    assert (ours.returncode, theirs.returncode) == (0, 0), ours.stderr
    assert ours.stdout == theirs.stdout and ours.stdout.count("return") >= 2
    assert re.search(rf"-v\d +2 +{where} +\w+Env, .* nothing", ours.stderr)
    assert 0 < int(re.search(r"Time in envs: .* \((\d+)%\)", ours.stderr)[1]) < 100


PREAMBLE = "import sys, gymnasium\nprint(sys.argv[1:], __name__, sys.path[0])\n"


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("sys.exit(3)", 3),
        ("def fail():\n    raise ValueError('mine')\nfail()", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_arguments_exit_code_and_traceback_are_the_scripts(ending, code, tmp_path):
    (script := tmp_path / "script.py").write_text(PREAMBLE + ending)
    ours, theirs = with_and_without(str(script), "--help", "-m", "--no-exact", "--", "a b")
    assert ours.returncode == theirs.returncode == code
    assert ours.stdout == theirs.stdout
    assert ours.stderr.partition("envbatch: the script made no envs")[0] == theirs.stderr


def test_a_module_runs_and_the_report_says_what_stayed_in_python(tmp_path):
    (tmp_path / "mine.py").write_text(
        PREAMBLE
        + "class Mine(gymnasium.Wrapper): pass\n"
        + "gymnasium.make_vec('Taxi-v4', 3, wrappers=[Mine])\n"
        + "gymnasium.make_vec('CartPole-v1', 5)\n"
        + "class Own(gymnasium.Env):\n"
        + "    action_space = observation_space = gymnasium.spaces.Discrete(2)\n"
        + "gymnasium.register('Own-v0', Own, max_episode_steps=9)\n"
        + "[gymnasium.make('Own-v0') for _ in range(2)]\n"
        + "assert 'torch' not in sys.modules\n"
    )
    ours, theirs = with_and_without("-m", "mine", "-x", cwd=tmp_path)
    assert (ours.returncode, ours.stdout) == (0, theirs.stdout)
    for row in (
        r"Taxi-v4 +3 +in a batch +TaxiEnv, TimeLimit +Mine +Mine: it is not a wrapper that",
        r"CartPole-v1 +5 +in a batch +nothing +CartPoleVectorEnv .* other trajectories",
        r"Own-v0 +2 +alone +nothing +Own, TimeLimit .* no native env",
    ):
        assert re.search(row, ours.stderr), ours.stderr


def test_names_that_were_imported_before_install_are_covered():
    theirs = SyncVectorEnv([CARTPOLE] * 2)
    with installed():
        ours, single = SyncVectorEnv([CARTPOLE] * 2), gymnasium.make("CartPole-v1")
    play_batches(ours, theirs, 30)
    play_envs(single, gymnasium.make("CartPole-v1"), 30)
    assert native_steps(ours.envs[0]) > 20 and native_steps(single) > 20
    assert link_of(gymnasium.make("CartPole-v1").unwrapped) is None


def test_a_subclass_of_a_vector_class_keeps_its_parents_workings():
    class Mine(SyncVectorEnv):
        pass

    with installed():
        ours = Mine([CARTPOLE] * 2)
    play_batches(ours, SyncVectorEnv([CARTPOLE] * 2), 10)
    assert type(ours) is Mine and ours._rewards.any()


@pytest.mark.parametrize("env_id", ["Blackjack-v1", "Pendulum-v1"])
def test_make_vec_gives_the_same_numbers(env_id, mode):
    arguments = {"vector_kwargs": {"autoreset_mode": mode}, "max_episode_steps": 4}
    with installed():
        ours = gymnasium.make_vec(env_id, 3, **arguments)
    theirs = gymnasium.make_vec(env_id, 3, **arguments)
    play_batches(ours, theirs, 20)
    play_batches(copy.deepcopy(ours), theirs, 20, seed=None)
    assert ours.spec == theirs.spec and native_steps(ours.envs[0]) > 5


def test_ales_own_vector_env_is_native():
    import ale_py  # noqa: F401

    with installed():
        ours = gymnasium.make_vec("ALE/Pong-v5", 2)
    theirs = gymnasium.make_vec("ALE/Pong-v5", 2)
    assert_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    assert_equal(ours.step(np.array([2, 3]))[:4], theirs.step(np.array([2, 3]))[:4])
    assert ours.backend == "native"


def test_what_gymnasium_lets_a_script_do_still_works():
    env_fns = [maker(GAME, [], obs_type="ram")] * 2
    with installed():
        ours = SyncVectorEnv(env_fns)
    theirs = SyncVectorEnv(env_fns)
    play_batches(ours, theirs, 5)
    assert_equal(ours.step([-1, 1]), theirs.step([-1, 1]))
    ours.close(), theirs.close()
    play_batches(ours, theirs, 5, seed=None)
    if not (child := os.fork()):
        try:
            play_batches(ours, theirs, 5, seed=None)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def random_gravity():
    return gymnasium.make("Pendulum-v1", g=np.random.uniform(1, 20))


@pytest.mark.parametrize("make_env", [random_gravity, maker("CartPole-v1", ["noisy"])])
def test_envs_that_could_tell_keep_their_own_processes(make_env):
    np.random.seed(0)
    with installed():
        ours, after = AsyncVectorEnv([make_env] * 2, context="fork"), np.random.random()
    np.random.seed(0)
    theirs = AsyncVectorEnv([make_env] * 2, context="fork")
    assert after == np.random.random() and len(ours.processes) == 2
    play_batches(ours, theirs, 10)
    ours.close(), theirs.close()


@pytest.mark.parametrize("kind", [vec_env.DummyVecEnv, vec_env.SubprocVecEnv])
def test_sb3s_classes_and_its_frame_stack_give_the_same_numbers(kind):
    def make():
        how = {"start_method": "fork"} if kind is vec_env.SubprocVecEnv else {}
        games = env_util.make_atari_env(GAME, 2, seed=0, vec_env_cls=kind, vec_env_kwargs=how)
        return vec_env.VecFrameStack(games, 3 if how else 4)

    with installed():
        ours = make()
    theirs = make()
    assert_equal(ours.reset(), theirs.reset())
    endings = 0
    for step in range(40):
        actions = np.array([step % 4, 1])
        assert_equal(ours.step(actions), result := theirs.step(actions))
        endings += result[2].sum()
    assert ours.has_attr("lives") and not ours.has_attr("nine_lives")
    assert endings and isinstance(ours.venv, kind) and native_steps(ours.venv.envs[0]) >= 39
    ours.close(), theirs.close()


def test_an_unknown_env_for_subprocesses_is_never_made_in_this_one():
    made = []

    class Mine(Noisy):
        def __init__(self, env):
            made.append(os.getpid())
            super().__init__(env)

    with installed():
        envs = vec_env.SubprocVecEnv([lambda: Mine(CARTPOLE())], "fork")
    assert not made and len(envs.processes) == 1
    envs.close()


def test_a_model_that_is_given_one_env_lifts_it():
    with installed():
        env = gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 0.5)
        ours = vec_env.DummyVecEnv([lambda: env])
    theirs = vec_env.DummyVecEnv([lambda: gymnasium.wrappers.ClipReward(CARTPOLE().env, 0, 0.5)])
    ours.seed(0), theirs.seed(0)
    play_sb3(ours, theirs, 30)
    assert link_of(env).slot.native_steps > 25


def test_our_own_batches_are_untouched_by_install():
    with installed():
        envs = envbatch.make_vec("FrozenLake-v1", 2)
    assert link_of(envs._reference_envs[0].unwrapped) is None


@pytest.mark.parametrize("name", ["make", "make_vec"])
def test_gymnasiums_functions_can_be_sent_to_another_process(name):
    with installed():
        sent = pickle.dumps(functools.partial(getattr(gymnasium, name), "CartPole-v1"))
    assert pickle.loads(sent).func is getattr(gymnasium, name)


def test_a_final_info_keeps_its_arrays_and_may_hold_what_cannot_be_copied():
    class Handles(gymnasium.Wrapper):
        def step(self, action):
            count[0] += 1
            return *self.env.step(action)[:4], {"lock": lock, "inner": {"count": count}}

        def reset(self, **start):
            count[0] = 0
            return self.env.reset(**start)

    lock, count = threading.Lock(), np.zeros(1)
    with installed():
        env_fns = [lambda: Handles(gymnasium.make("CartPole-v1", 1))]
        envs = SyncVectorEnv(env_fns, autoreset_mode="SameStep")
    envs.reset()
    final = envs.step([0])[4]["final_info"]
    assert final["lock"][0] is lock and final["inner"]["count"].tolist() == [[1]]


def test_statistics_that_are_saved_through_their_dictionary_are_the_present_ones():
    env_fns = [lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1"))]
    with installed():
        ours = SyncVectorEnv(env_fns)
    theirs = SyncVectorEnv(env_fns)
    play_batches(ours, theirs, 9)
    assert_equal(vars(ours.envs[0].obs_rms), vars(theirs.envs[0].obs_rms))
    play_batches(ours, theirs, 9, seed=None)


NORMALIZE = gymnasium.wrappers.NormalizeObservation
NORMALIZED = [lambda: NORMALIZE(gymnasium.make("Pendulum-v1"))] * 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: AsyncVectorEnv(NORMALIZED),
        lambda: vec_env.SubprocVecEnv(NORMALIZED),
        lambda: envbatch.make_vec("Pendulum-v1", 2, wrappers=[NORMALIZE]),
    ],
)
def test_envs_in_the_place_of_processes_give_and_take_copies(make):
    with installed():
        envs = make()
    envs.reset()
    statistics = envs.get_attr("obs_rms")[0]
    count = statistics.count
    envs.step(np.zeros((2, 1), np.float32))
    envs.set_attr("obs_rms", statistics)
    envs.step(np.zeros((2, 1), np.float32))
    assert statistics.count == count
    assert [env.obs_rms.count for env in envs.envs] == [count + 1] * 2


@pytest.mark.parametrize("kind", [AsyncVectorEnv, envbatch.AsyncVectorEnv])
def test_each_process_gets_its_own_copy_of_an_env_that_was_made_beforehand(kind):
    with installed():
        env = gymnasium.make("CartPole-v1")
        ours = kind([lambda: env] * 2, context="fork")
    play_batches(ours, SyncVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2), 10)
    ours.close()
    assert env.unwrapped.state is None


def test_the_report_tells_apart_envs_that_were_made_alike():
    journal = Journal()
    for index in range(7):
        journal.follow(Trace(env := envbatch.make("FrozenLake-v1")), "alone")
        if index in (1, 5):
            assert env.unwrapped.P
    counts = {bool(account.native): count for account, _, count in journal.entries()}
    assert counts == {True: 5, False: 2}


def test_a_dummy_vec_envs_buffers_have_the_last_step():
    with installed():
        envs = vec_env.DummyVecEnv([CARTPOLE] * 2)
    envs.reset()
    for _ in range(100):
        results = envs.step(np.array([0, 1]))
        assert_equal((envs.buf_obs[None], envs.buf_rews, envs.buf_dones, envs.buf_infos), results)
