"""`envbatch.make`, and lifted wrappers."""

import copy
import pickle

import envbatch
import gymnasium
import numpy as np
import pytest
from crafter_support import ID, NIGHT, SMALL, assert_same_state, crowd, eager_actions
from envbatch._single.lifting import lift
from envbatch._single.link import Options, link_of
from envbatch._tools.check.compare import SideBySide
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from support import assert_same

pytest.importorskip("crafter")
ACTIONS = eager_actions(np.random.default_rng(0), 24, 1)[:, 0].tolist()


def twins(**arguments):
    return [make(ID, **SMALL, **arguments) for make in (envbatch.make, gymnasium.make)]


def play_alike(ours, theirs, actions=ACTIONS):
    for action in actions:
        assert_same(result := ours.step(action), theirs.step(action))
        if result[2] or result[3]:
            assert_same(ours.reset(), theirs.reset())


def native_steps(env):
    return link_of(env.unwrapped).slot.native_steps


def test_it_equals_the_reference_and_never_asks_the_package_for_a_world():
    ours, theirs = twins(length=15, render_mode="rgb_array")
    # The package's game is made again from the engine's only when it is needed.
    link_of(ours.unwrapped)._game.reset = None
    for seed in (4, None, 2**70):
        assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
        play_alike(ours, theirs, ACTIONS[:17])
        assert_same(ours.render(), theirs.render())
        assert ours.np_random_seed == theirs.np_random_seed
    assert native_steps(ours) == 3 * 17


def test_what_a_script_takes_is_live():
    ours, theirs = twins()
    for env in (ours, theirs):
        env.reset(seed=1)
    play_alike(ours, theirs, ACTIONS[:12])
    players = [env.unwrapped._player for env in (ours, theirs)]
    assert_same_state(ours.unwrapped.game, theirs.unwrapped.game)
    for player in players:
        player.inventory["wood"] = 7
    play_alike(ours, theirs)
    assert_same(*[(each.pos, each.inventory) for each in players])


def test_an_edited_game_can_be_lifted():
    ours, theirs = (gymnasium.make(ID, **SMALL) for _ in range(2))
    for env in (ours, theirs):
        env.reset(seed=1)
        crowd(env.unwrapped.game, np.random.default_rng(4))
        env.unwrapped.game._step = NIGHT
    play_alike(pickle.loads(pickle.dumps(lift(ours, Options()))), theirs)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_natively(clone):
    ours, theirs = twins(render_mode="rgb_array")
    unstarted = clone(ours)
    for env in (ours, theirs, unstarted):
        env.reset(seed=2)
    play_alike(unstarted, clone(theirs), ACTIONS[:3])
    play_alike(ours, theirs, ACTIONS[:11])
    twin, their_twin = clone(ours), clone(theirs)
    assert_same(twin.render(), theirs.render())
    play_alike(twin, their_twin)
    play_alike(ours, theirs)
    assert native_steps(twin) == len(ACTIONS) and native_steps(ours) == 11 + len(ACTIONS)


def test_misuse():
    env = envbatch.make(ID, **SMALL).unwrapped
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    with pytest.raises(gymnasium.error.Error, match="Seed must be"):
        env.reset(seed=-1)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="integers from 0 to 16"):
        env.step(17)
    assert env.step(np.uint8(3))[0] in env.observation_space


def test_gymnasiums_checker():
    check_env(envbatch.make(ID, area=8, render_mode="rgb_array").unwrapped)


def test_wrappers_are_lifted(mode):
    def make():
        env = wrappers.GrayscaleObservation(gymnasium.make(ID, area=9, max_episode_steps=7))
        return wrappers.FrameStackObservation(wrappers.ClipReward(env, 0, 1), 3)

    ours, theirs = (
        kind([make] * 2, autoreset_mode=mode)
        for kind in (envbatch.SyncVectorEnv, gymnasium.vector.SyncVectorEnv)
    )
    assert SideBySide(ours, theirs, 0).play(17, seed=0).truncations == 4
    assert all(native_steps(env) >= 15 and link_of(env).slot.is_ready for env in ours.envs)
