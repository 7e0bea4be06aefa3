"""Any chain of wrappers, known or not, gives what it gives under Gymnasium's SyncVectorEnv."""

import envbatch
import gymnasium
import numpy as np
import pytest
from chains import ALL, AWKWARD, FOR_GAMES, KNOWN, maker
from envbatch._families import FAMILIES
from envbatch._single import known, lifting, trials
from envbatch._single.account import account_of
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st
from support import with_each_mode
from twins import GAME, native_steps, play_batches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IDS = ["CartPole-v1", "Pendulum-v1", "CliffWalking-v1", "Blackjack-v1", "Taxi-v4", "Hopper-v5"]


def both(env_fns, mode=AutoresetMode.NEXT_STEP):
    kinds = envbatch.SyncVectorEnv, gymnasium.vector.SyncVectorEnv
    return [kind(env_fns, autoreset_mode=mode) for kind in kinds]


def chains_of(names, most):
    return st.lists(st.sampled_from(list(names)), max_size=most)


@pytest.mark.thorough
@given(
    st.sampled_from(IDS),
    chains_of(KNOWN | AWKWARD, 6),
    st.sampled_from(AutoresetMode),
    st.booleans(),
)
def test_a_random_chain_is_gymnasiums(env_id, names, mode, widens):
    ours, theirs = both([maker(env_id, names, max_episode_steps=11)] * 3, mode)

    def act(actions):
        return actions * np.float64(1.1) if widens and actions.dtype.kind == "f" else actions

    assert play_batches(ours, theirs, 30, act=act) >= 6


@pytest.mark.thorough
@given(chains_of(FOR_GAMES, 4), chains_of(ALL, 3), st.sampled_from(AutoresetMode))
@settings(max_examples=settings().max_examples // 8)
def test_a_random_chain_on_a_game_is_gymnasiums(inner, outer, mode):
    make_env = maker(GAME, inner + outer, max_episode_steps=70)
    assert play_batches(*both([make_env] * 2, mode), 75) >= 2


@given(
    st.lists(
        chains_of(["statistics", "clip reward", "time limit", *AWKWARD], 3), min_size=2, max_size=4
    )
)
def test_the_envs_of_a_batch_may_differ(chains):
    ids = ["CartPole-v1", "CartPole-v0"] * 2
    env_fns = [maker(env_id, names) for env_id, names in zip(ids, chains, strict=False)]
    play_batches(*both(env_fns, AutoresetMode.SAME_STEP), 25)


@pytest.mark.parametrize(("name", "mode"), with_each_mode(KNOWN))
def test_a_known_wrapper_is_native(name, mode):
    ours, theirs = both([maker("Pendulum-v1", [name], max_episode_steps=7)] * 2, mode)
    play_batches(ours, theirs, 30)
    assert not account_of(ours.envs[0]).python
    assert account_of(ours.envs[0]).calls_functions == ("function" in name)
    assert native_steps(ours.envs[0]) >= 18


@pytest.mark.parametrize("name", FOR_GAMES)
def test_a_known_wrapper_of_games_is_native(name):
    ours, theirs = both([maker(GAME, [name], max_episode_steps=40)])
    assert play_batches(ours, theirs, 45)
    account = account_of(ours.envs[0])
    assert len(account.native) > 2 and not account.python and not account.calls_functions
    assert native_steps(ours.envs[0]) >= 30


def test_the_tests_have_every_known_wrapper():
    made = [
        maker(GAME if name in FOR_GAMES else "Pendulum-v1", [name]) for name in KNOWN | FOR_GAMES
    ]
    layers = [layer for env in envbatch_envs(made) for layer in lifting.layers_of(env)[:-1]]
    # Each family tests its own package's wrappers.
    shared = set(known.WRAPPER_LINKS).difference(*(each.wrapper_links() for each in FAMILIES))
    assert {f"{each.__module__}:{type(each).__name__}" for each in layers} == shared


def envbatch_envs(env_fns):
    return [envbatch.SyncVectorEnv([each]).envs[0] for each in env_fns]


CLEANRL_ATARI = ["statistics", "no-ops", "skip", "life", "fire", "sign", "resize", "grey", "stack"]


@pytest.mark.parametrize(
    "names", [CLEANRL_ATARI, ["monitor", "sb3's whole set"], ["preprocessing by life", "stack"]]
)
@pytest.mark.parametrize("steps", [230, pytest.param(3000, marks=pytest.mark.slow)])
def test_the_usual_chains_of_games_agree_through_lost_lives(names, steps):
    ours, theirs = both([maker(GAME, names)], AutoresetMode.SAME_STEP)
    assert play_batches(ours, theirs, steps) >= 5
    assert native_steps(ours.envs[0]) >= steps - 3


def test_a_game_that_ends_while_a_wrapper_starts_it():
    names = ["statistics", "monitor", "no-ops", "skip", "life", "fire"]
    for frames in (3, 14):
        make_env = maker(GAME, names, max_num_frames_per_episode=frames)
        ours, theirs = both([make_env], AutoresetMode.SAME_STEP)
        play_batches(ours, theirs, 10)
        for name in ("length_queue", "episode_lengths", "total_steps", "episode_count"):
            assert ours.get_attr(name) == theirs.get_attr(name)
        assert len(ours.get_attr("length_queue")[0]) > 5


def test_a_function_of_another_dtype_than_its_space_stays_native():
    ours, theirs = both([maker("CartPole-v1", ["another dtype than the space's", "normalise"])])
    play_batches(ours, theirs, 100)
    assert native_steps(ours.envs[0]) > 85


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("float32 rewards", "the function of TransformReward gives float32"),
        ("a function of the env", "the function of TransformReward uses the env"),
        ("noisy", "Noisy: it is not a wrapper that envbatch knows"),
        ("a subclass", "ShorterLimit: it is a subclass of TimeLimit"),
    ],
)
def test_what_is_beneath_python_stays_native_and_the_reason_is_given(name, reason):
    ours, theirs = both([maker("CartPole-v1", ["normalise", name, "statistics"])] * 2)
    play_batches(ours, theirs, 120)
    assert reason in ours.explain()
    assert "native: CartPoleEnv, TimeLimit, NormalizeObservation" in ours.explain()
    assert ours.backend == "native" and native_steps(ours.envs[1].unwrapped) > 90


def test_functions_that_draw_random_numbers_are_called_in_gymnasiums_order(mode):
    def played(kind):
        random = np.random.default_rng(0)

        def make_env():
            env = gymnasium.make("Hopper-v5", max_episode_steps=4)
            env = gymnasium.wrappers.TransformObservation(env, lambda x: x + random.random(), None)
            return gymnasium.wrappers.TransformReward(env, lambda reward: random.random())

        return kind([make_env] * 3, autoreset_mode=mode)

    play_batches(played(envbatch.SyncVectorEnv), played(gymnasium.vector.SyncVectorEnv), 20)


@pytest.fixture
def untested_releases(monkeypatch):
    monkeypatch.setattr(trials, "TESTED", dict.fromkeys(trials.TESTED, ((0, 0), (0, 0))))
    monkeypatch.setattr(trials, "_DOUBTS", {})


@pytest.mark.parametrize(
    "name", [*KNOWN, *(pytest.param(name, marks=pytest.mark.slow) for name in FOR_GAMES)]
)
def test_a_wrapper_of_an_untested_release_passes_its_trial(name, untested_releases):
    [env] = envbatch_envs([maker(GAME if name in FOR_GAMES else "Pendulum-v1", [name])])
    assert not account_of(env).python
    assert trials._DOUBTS


def test_a_wrapper_that_a_release_has_changed_fails_its_trial(untested_releases, monkeypatch):
    kind = gymnasium.wrappers.NormalizeReward
    source = "def step(self, action):\n    return self.env.step(action)"
    exec(source, kind.step.__globals__, changed := {})
    monkeypatch.setattr(kind, "step", changed["step"])
    ours, theirs = both([maker("CartPole-v1", ["normalise reward"])])
    assert "is not the one that we know" in ours.explain()
    play_batches(ours, theirs, 10)
