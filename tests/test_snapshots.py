"""`snapshot`, `restore`, pickle and deepcopy."""

import copy
import pickle

import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._vector.snapshots import sealed
from hypothesis import given
from hypothesis import strategies as st
from support import IDS, assert_same, play, random_actions


def under_way(env_id, num_envs=5, **arguments):
    envs = make_vec(env_id, num_envs, max_episode_steps=7, **arguments)
    envs.reset(seed=0)
    # In next-step mode this stops with resets pending.
    play(envs, random_actions(envs, 7))
    return envs


@pytest.mark.parametrize("env_id", IDS)
def test_restored_envs_play_the_same_again(env_id, mode):
    envs = under_way(env_id, autoreset_mode=mode)
    snapshots, actions = envs.snapshot(), random_actions(envs, 40, seed=1)
    expected = play(envs, actions)
    fresh = make_vec(env_id, 5, max_episode_steps=7, autoreset_mode=mode)
    for target in (envs, fresh):
        target.restore(snapshots)
        assert target.snapshot() == snapshots
        assert_same(play(target, actions), expected)


def test_one_env_can_be_branched_into_others_with_its_physics():
    source = under_way("Pendulum-v1")
    source.set_attr("g", [1, 2, 3, 4, 5])
    branches = under_way("Pendulum-v1", 3)
    untouched = branches.snapshot([1])
    branches.restore(source.snapshot([3]) * 2, [2, 0])
    assert branches.get_attr("g") == (4, 10, 4)
    assert branches.snapshot([1]) == untouched
    for _ in range(12):
        expected = source.step(np.ones((5, 1)))[0][[3, 3]]
        assert_same(branches.step(np.ones((3, 1)))[0][[0, 2]], expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
@pytest.mark.parametrize(
    ("env_id", "arguments"), [*((each, {}) for each in IDS), ("FrozenLake-v1", {"map_name": None})]
)
def test_a_clone_is_independent_and_plays_the_same(env_id, arguments, clone):
    envs = under_way(env_id, autoreset_mode="SameStep", batch_size=2, exact=True, **arguments)
    envs.set_attr("label", list("abcde"))
    twin = clone(envs)
    assert (twin.spec, twin.batch_size, twin.metadata) == (envs.spec, 2, envs.metadata)
    assert (twin.get_attr("label"), twin.np_random_seed) == (tuple("abcde"), (0, 1, 2, 3, 4))
    assert_same(twin.action_space.sample(), envs.action_space.sample())
    actions = random_actions(envs, 30)
    expected = play(envs, actions)
    envs.close()
    assert_same(play(twin, actions), expected)


def test_a_clone_of_envs_that_were_never_reset_needs_a_reset():
    envs = make_vec("CartPole-v1", 2)
    twin = copy.deepcopy(envs)
    with pytest.raises(RuntimeError, match="has not been reset"):
        twin.step([0, 0])
    assert_same(twin.reset(), envs.reset())


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda good: good[:-9], ValueError, "damaged"),
        (lambda good: good[:-9] + b"\xff" + good[-8:], ValueError, "checksum"),
        (lambda good: sealed(good[:-5]), ValueError, "length"),
        (lambda good: b"", ValueError, "not an envbatch snapshot"),
        (lambda good: good.hex(), TypeError, "not bytes"),
        (lambda good: sealed(good[:-4].replace(b" 1 ", b" 99 ", 1)), ValueError, "newer"),
        (lambda good: under_way("CartPole-v1").snapshot()[0], ValueError, "another env"),
        (lambda good: under_way("FrozenLake8x8-v1").snapshot()[0], ValueError, "another map"),
    ],
)
def test_a_bad_snapshot_changes_no_env(spoil, error, message):
    envs = under_way("FrozenLake-v1", 2)
    earlier = envs.snapshot()
    play(envs, random_actions(envs, 3))
    now = envs.snapshot()
    with pytest.raises(error, match=f"Snapshot 1 .*{message}"):
        envs.restore([earlier[0], spoil(earlier[1])])
    assert envs.snapshot() == now


def test_snapshots_come_as_a_list_with_one_for_each_env():
    envs = under_way("CartPole-v1", 2)
    with pytest.raises(TypeError, match="a list of snapshots"):
        envs.restore(envs.snapshot()[0])
    with pytest.raises(ValueError, match="2 envs to restore but 1 snapshots"):
        envs.restore(envs.snapshot([0]))


@pytest.mark.thorough
@pytest.mark.parametrize("env_id", IDS)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.binary(min_size=1, max_size=8)), min_size=1, max_size=4
    )
)
def test_any_record_with_a_right_checksum_is_refused_or_safe(env_id, edits):
    envs = under_way(env_id, 1)
    [before] = envs.snapshot()
    header, _, record = before[:-4].partition(b"\n")
    edited = bytearray(record)
    for place, content in edits:
        edited[place % len(record) : place % len(record) + len(content)] = content
    forged = sealed(header + b"\n" + edited[: len(record)])
    try:
        envs.restore([forged])
    except ValueError as error:
        assert "No env was changed" in str(error) and envs.snapshot() == [before]
        return
    assert envs.snapshot() == [forged]
    try:
        play(envs, random_actions(envs, 20))
    except RuntimeError as error:
        assert "has not been reset" in str(error)


@pytest.mark.parametrize("backend", ["native", "process"])
def test_a_sound_snapshot_of_other_wrappers_is_not_called_damaged(backend):
    with make_vec("CartPole-v1", 1, backend=backend) as bare:
        stacked, deeper = (wrappers.FrameStackObservation(bare, size) for size in (2, 3))
        delayed = wrappers.DelayObservation(bare, 2)
        stacked.reset(seed=0)
        for giver, taker, message in [
            (stacked, bare, "the wrapper FrameStackObservation, which these lack"),
            (bare, stacked, "it has no FrameStackObservation"),
            (stacked, deeper, "its FrameStackObservation has other arguments"),
            (stacked, delayed, "has FrameStackObservation where these have DelayObservation"),
        ]:
            with pytest.raises(ValueError, match=f"{message}.*wrappers that it was taken through"):
                taker.restore(giver.snapshot(), allow_pickle=True)
