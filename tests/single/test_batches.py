"""The vector envs that take a list of functions, and `make_vec` with wrappers."""

import copy
import csv
import multiprocessing
import pickle
import time

import envbatch
import gymnasium
import numpy as np
import pytest
from chains import Noisy, maker
from envbatch._recipe.reading import recipe_of
from envbatch._vector import infos
from envbatch.adapters import SB3VecEnv
from gymnasium import error, wrappers
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common import env_util
from support import Courier, assert_same
from twins import GAME, assert_equal, native_steps, play_batches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEANRL_MUJOCO = [
    "flatten",
    "statistics",
    "clip action",
    "normalise",
    "function",
    "normalise reward",
]
NORMALISED = maker("Hopper-v5", CLEANRL_MUJOCO, max_episode_steps=9)
FORKS = {"context": "fork"}


def both(env_fns, **arguments):
    kinds = envbatch.SyncVectorEnv, gymnasium.vector.SyncVectorEnv
    return [kind(env_fns, **arguments) for kind in kinds]


def test_each_function_is_called_once_and_envs_holds_what_it_built():
    built = []
    envs = envbatch.SyncVectorEnv(lambda: built.append(NORMALISED()) or built[-1] for _ in range(3))
    assert [*map(id, envs.envs)] == [*map(id, built)]
    assert isinstance(envs, gymnasium.vector.SyncVectorEnv)


def test_each_envs_statistics_are_its_own_and_are_live():
    ours, theirs = both([NORMALISED] * 2)
    held = ours.get_attr("obs_rms"), theirs.get_attr("obs_rms")
    play_batches(ours, theirs, 25)
    for name in ("episode_returns", "episode_count", "return_queue", "discounted_reward"):
        assert_equal(ours.get_attr(name), theirs.get_attr(name))
    assert_equal(*([(each.mean, each.var, each.count) for each in side] for side in held))
    assert not np.array_equal(held[0][0].mean, held[0][1].mean)


def share_statistics(envs):
    envs.set_attr("obs_rms", envs.get_attr("obs_rms")[0])


def share_a_generator(envs):
    envs.set_attr("np_random", np.random.default_rng(1))


def copy_statistics(envs):
    envs.set_attr("return_rms", pickle.loads(pickle.dumps(envs.get_attr("return_rms")[::-1])))


def wrap_one(envs):
    envs.envs[1] = Noisy(envs.envs[1])


def wrap_all(envs):
    envs.envs = [wrappers.ClipReward(env, 0.0, 0.1) for env in envs.envs]


def step_one(envs):
    envs.envs[0].reset()
    envs.envs[0].unwrapped.step(np.ones(3, np.float32))


@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.set_attr("update_running_mean", False),
        lambda envs: envs.set_attr("gamma", [0.5, 0.0, 1.0]),
        lambda envs: envs.set_attr("func", np.tanh),
        lambda envs: envs.get_attr("obs_rms")[1].mean.fill(2),
        share_statistics,
        share_a_generator,
        copy_statistics,
        wrap_one,
        wrap_all,
        step_one,
    ],
)
def test_what_a_script_changes_takes_effect(change):
    ours, theirs = both([NORMALISED] * 3)
    play_batches(ours, theirs, 6)
    change(ours), change(theirs)
    play_batches(ours, theirs, 90, seed=None)
    assert native_steps(ours.envs[2]) > 70


def test_an_env_that_is_reset_inside_its_function_carries_on():
    def make_env():
        env = maker(GAME, ["sb3's whole set"])()
        env.reset(seed=3)
        return env

    ours, theirs = both([make_env])
    assert_equal(ours.reset(), theirs.reset())
    play_batches(ours, theirs, 10, seed=None)
    assert native_steps(ours.envs[0]) >= 10


def test_a_game_that_was_made_beforehand_stays_on_its_own_emulator():
    made = gymnasium.make(GAME)
    assert "it has ale-py's emulator" in envbatch.SyncVectorEnv([lambda: made]).explain()


def test_only_the_first_env_needs_to_record():
    class Frames(gymnasium.Wrapper):
        def step(self, action):
            *result, info = self.env.step(action)
            return *result, {**info, "pixels": self.render().sum()}

    def recording():
        env = gymnasium.make("CartPole-v1", render_mode="rgb_array")
        return wrappers.RecordEpisodeStatistics(Frames(env))

    ours, theirs = both([recording, *[maker("CartPole-v1", ["statistics"])] * 2])
    assert play_batches(ours, theirs, 30)
    assert ours.explain().splitlines() == [
        "Env 0: CartPole-v1, in this process",
        "  native: CartPoleEnv, TimeLimit",
        "  Python: Frames, RecordEpisodeStatistics",
        "  why:    Frames: it is not a wrapper that envbatch knows",
        "Envs 1 to 2: CartPole-v1, in this process",
        "  native: CartPoleEnv, TimeLimit, RecordEpisodeStatistics",
    ]


def test_envs_with_nothing_native_run_too(mode):
    class Fresh(Courier):
        def observe(self):
            return copy.deepcopy(super().observe())

    ours, theirs = both([Fresh] * 2, autoreset_mode=mode)
    assert play_batches(ours, theirs, 20)
    assert ours.backend == "python"


def test_an_error_in_a_function_is_its_own_and_asks_for_a_reset():
    def make_env():
        return wrappers.TransformReward(gymnasium.make("Hopper-v5"), lambda _: 1 / divisor)

    ours, theirs = both([make_env] * 2)
    divisor = 1
    play_batches(ours, theirs, 5)
    divisor = 0
    with pytest.raises(ZeroDivisionError):
        ours.step(ours.action_space.sample())
    divisor = 1
    with pytest.raises(error.ResetNeeded):
        ours.step(ours.action_space.sample())
    play_batches(ours, theirs, 5)


@pytest.mark.parametrize("make_env", [NORMALISED, maker(GAME, ["skip", "life", "grey", "stack"])])
@pytest.mark.parametrize("kind", [envbatch.SyncVectorEnv, envbatch.AsyncVectorEnv])
def test_a_copy_carries_on(kind, make_env):
    ours, theirs = kind([make_env] * 2), gymnasium.vector.SyncVectorEnv([make_env] * 2)
    play_batches(ours, theirs, 7)
    play_batches(twin := pickle.loads(pickle.dumps(ours)), theirs, 20, seed=None)
    assert type(twin) is type(ours) and native_steps(twin.envs[0]) > 15


def test_make_vec_lifts_the_wrappers_that_it_knows(mode):
    chain = [wrappers.RecordEpisodeStatistics, wrappers.NormalizeObservation]
    arguments = {"vector_kwargs": {"autoreset_mode": mode}, "wrappers": chain}
    ours, theirs = (
        each.make_vec("CartPole-v1", 3, "sync", **arguments) for each in (envbatch, gymnasium)
    )
    assert play_batches(ours, theirs, 40)
    assert ours.backend == "native" and native_steps(ours.envs[0]) > 30
    assert 1 <= ours.num_workers <= 3


def test_make_vec_runs_other_wrappers_on_workers_over_native_envs():
    arguments = (
        "CartPole-v1",
        2,
        "sync",
        None,
        [wrappers.NormalizeReward, wrappers.TimeAwareObservation],
    )
    with envbatch.make_vec(*arguments) as ours:
        play_batches(ours, gymnasium.make_vec(*arguments), 20)
        assert "on workers\n  native: CartPoleEnv, TimeLimit, NormalizeReward\n" in ours.explain()
    with pytest.raises(
        ValueError, match="TimeAwareObservation: it is not a wrapper that envbatch knows"
    ):
        envbatch.make_vec(*arguments, backend="native")


def test_snapshots_pass_between_workers_and_lifted_envs():
    arguments = {"wrappers": [wrappers.NormalizeObservation], "max_episode_steps": 9}
    lifted = envbatch.make_vec("CartPole-v1", 2, **arguments)
    with envbatch.make_vec(
        "CartPole-v1", 2, backend="process", vector_kwargs=FORKS, **arguments
    ) as workers:
        workers.reset(seed=0), workers.step([0, 1])
        for source, target in ((workers, lifted), (lifted, workers)):
            target.restore(source.snapshot(), allow_pickle=True)
            play_batches(lifted, workers, 12, seed=None)
    assert native_steps(lifted.envs[0]) > 15


def test_async_uses_threads_unless_an_env_needs_python():
    known, unknown = maker("CartPole-v1", ["statistics"]), maker("CartPole-v1", ["noisy"])
    for env_fns, backend in (([known] * 2, "native"), ([known, unknown], "process")):
        with envbatch.AsyncVectorEnv(env_fns, **FORKS) as ours:
            play_batches(ours, gymnasium.vector.SyncVectorEnv(env_fns), 20)
            assert ours.backend == backend and ours.env_fns == env_fns
            assert isinstance(ours, envbatch.AsyncVectorEnv)
            assert isinstance(ours, gymnasium.vector.AsyncVectorEnv)
            assert ours.explain().count("native: CartPoleEnv") == 1 + (backend == "process")


def test_async_hands_float64_actions_to_its_workers_as_they_are():
    env_fns = [maker("Pendulum-v1", ["twice"])] * 2
    with envbatch.AsyncVectorEnv(env_fns, **FORKS) as ours:
        theirs = gymnasium.vector.SyncVectorEnv(env_fns)
        play_batches(ours, theirs, 10, act=lambda actions: actions * np.float64(0.9))
        ours.step_async([[0.1], [0.2]])
        assert_equal(ours.step_wait(), theirs.step(np.array([[0.1], [0.2]])))


def test_async_can_be_subclassed():
    class Counting(envbatch.AsyncVectorEnv):
        def step(self, actions):
            return super().step(actions)[1].sum()

    for names in ([], ["twice"]):
        with Counting([maker("CartPole-v1", names)] * 2, **FORKS) as envs:
            envs.reset(seed=0)
            assert envs.step([0, 1]) == 2


SPLIT = [
    envbatch.AsyncVectorEnv,
    lambda fns, **more: envbatch.ProcessVectorEnv(fns, **more, **FORKS),
]


@pytest.mark.parametrize("kind", SPLIT)
def test_calls_come_in_two_halves(kind, mode):
    env_fns = [maker("FrozenLake-v1", ["statistics"], max_episode_steps=1)] * 3
    theirs = gymnasium.vector.SyncVectorEnv(env_fns, autoreset_mode=mode)
    with kind(env_fns, autoreset_mode=mode, batch_size=2) as ours:
        ours.reset_async(seed=1)
        assert_equal(ours.reset_wait(), theirs.reset(seed=1))
        ours.step_async([0, 1, 2])
        assert_equal(ours.step_wait(timeout=30), theirs.step([0, 1, 2]))
        mask = np.array([True, False, True])
        ours.reset_async(options={"reset_mask": mask})
        assert_equal(ours.reset_wait(), theirs.reset(options={"reset_mask": mask}))
        ours.call_async("episode_count")
        assert ours.call_wait() == (1, 1, 1)


@pytest.mark.parametrize("kind", SPLIT)
def test_halves_out_of_order_raise_gymnasiums_errors(kind):
    with kind([maker("CartPole-v1", [])]) as envs:
        with pytest.raises(error.NoAsyncCallError, match="reset_async") as raised:
            envs.reset_wait()
        assert raised.value.name == "reset"
        envs.reset_async()
        with pytest.raises(error.AlreadyPendingCallError, match="reset_wait") as raised:
            envs.step_async([0])
        assert raised.value.name == "reset"
        with pytest.raises(error.NoAsyncCallError):
            envs.step_wait()
        envs.reset()
        envs.step_async([0])
        assert envs.step_wait()[1] == 1
    with pytest.raises(error.ClosedEnvironmentError):
        envs.step_async([0])


def test_a_wait_that_times_out_can_be_repeated():
    def make_env():
        return wrappers.TransformReward(
            gymnasium.make("CartPole-v1"), lambda _: time.sleep(0.4) or 7
        )

    with envbatch.ProcessVectorEnv([make_env], **FORKS) as envs:
        envs.reset()
        envs.step_async([0])
        with pytest.raises(multiprocessing.TimeoutError):
            envs.step_wait(timeout=0.01)
        assert envs.step_wait()[1] == 7


def play_sb3(ours, theirs, steps):
    assert_equal(ours.reset(), theirs.reset())
    for _ in range(steps):
        actions = np.array([theirs.action_space.sample() for _ in range(theirs.num_envs)])
        assert_equal(ours.step(actions), theirs.step(actions))
        assert_equal(ours.reset_infos, theirs.reset_infos)


@pytest.mark.parametrize(
    ("make", "env_id", "arguments"),
    [
        (env_util.make_vec_env, "CartPole-v1", {}),
        (env_util.make_vec_env, "FrozenLake-v1", {"wrapper_class": Noisy}),
        (
            env_util.make_vec_env,
            "Hopper-v5",
            {"monitor_kwargs": {"info_keywords": ("x_position",)}},
        ),
        (env_util.make_atari_env, GAME, {"env_kwargs": {"max_num_frames_per_episode": 150}}),
    ],
)
def test_sb3s_vec_env_is_dummy_vec_env_with_its_monitor_files(make, env_id, arguments, tmp_path):
    ours, theirs = (
        make(env_id, 2, seed=0, monitor_dir=tmp_path / name, vec_env_cls=kind, **arguments)
        for name, kind in (("ours", SB3VecEnv), ("theirs", None))
    )
    play_sb3(ours, theirs, 70)
    for name in ("get_episode_rewards", "get_total_steps"):
        assert ours.env_method(name) == theirs.env_method(name)
    assert ours.get_attr("rewards") == theirs.get_attr("rewards")
    files = [(tmp_path / name / "1.monitor.csv").read_text() for name in ("ours", "theirs")]
    rows = [list(csv.DictReader(text.splitlines()[1:])) for text in files]
    assert_equal(*rows)
    assert rows[0] and native_steps(ours.envs[0]) > 60


def test_sb3s_vec_env_refuses_a_bad_action_and_can_be_copied():
    ours, theirs = (
        env_util.make_vec_env("CartPole-v1", 2, 0, vec_env_cls=kind) for kind in (SB3VecEnv, None)
    )
    play_sb3(ours, theirs, 5)
    with pytest.raises(ValueError, match="env 1 got action 2"):
        ours.step(np.array([0, 2]))
    play_sb3(copy.deepcopy(ours), theirs, 30)


_VALUES = st.one_of(
    st.integers(-(2**62), 2**62),
    st.sampled_from([0.5, 2.0, 1e30, True, None, "a", np.float32(0.1), np.float64(3), np.int64(4)]),
    st.sampled_from([np.zeros(2), np.ones(2, np.int8), np.arange(4.0)[::2], np.array(1.0)]),
)
_KEYS = st.sampled_from(["a", "b", "_a", "final_obs", 0])
_INFOS = st.dictionaries(_KEYS, _VALUES | st.dictionaries(_KEYS, _VALUES, max_size=2), max_size=2)


@given(st.lists(_INFOS, min_size=1, max_size=3), st.integers(1, 2))
def test_the_engine_batches_infos_as_python_does(each, repeats):
    each *= repeats
    try:
        expected = infos.batch(enumerate(each), len(each))
    except ValueError:
        with pytest.raises(ValueError, match="do not fit together"):
            infos.batch_all(each)
    else:
        assert_same(infos.batch_all(each), expected)


def test_reading_the_recipe_leaves_the_envs_native():
    envs = envbatch.SyncVectorEnv([maker("CartPole-v1", ["statistics"])])
    assert recipe_of(envs).envs[0].wrappers and "Python" not in envs.explain()
