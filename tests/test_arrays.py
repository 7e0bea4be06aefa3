"""Who owns the arrays: `copy`, results that are held, and `out=`."""

import copy
import gc

import numpy as np
import pytest
import torch
from envbatch import Buffers, make_vec
from support import IDS, assert_same, play, random_actions


def twins(env_id, num_envs=4, **arguments):
    pair = [make_vec(env_id, num_envs, max_episode_steps=5, **arguments) for _ in range(2)]
    for envs in pair:
        envs.reset(seed=0)
    return pair


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Taxi-v4", "Blackjack-v1"])
def test_held_results_stay_valid_after_steps_and_close(env_id, mode):
    envs, _ = twins(env_id, autoreset_mode=mode)
    held, copies = [], []
    for actions in random_actions(envs, 40):
        held.append(play(envs, [actions]))
        copies.append(copy.deepcopy(held[-1]))
    envs.close()
    del envs
    gc.collect()
    play(twins(env_id)[0], [np.zeros(4, int)] * 10)
    assert_same(held, copies)


@pytest.mark.parametrize("view", [lambda array: array[1:, 0], torch.from_numpy, memoryview])
def test_a_view_alone_keeps_a_result(view):
    envs, _ = twins("CartPole-v1")
    held = view(envs.step([0] * 4)[0])
    expected = held.tolist()
    for _ in range(20):
        envs.step([1] * 4)
    assert held.tolist() == expected


@pytest.mark.parametrize("copied", [True, False])
def test_writing_into_results_does_not_reach_the_envs(copied):
    envs, twin = twins("Taxi-v4", copy=copied)
    for actions in random_actions(envs, 20):
        result = envs.step(actions)
        assert_same(result, twin.step(actions))
        for array in (*result[:4], *result[4].values()):
            array[...] = 1


def test_without_copies_the_same_memory_is_used_again():
    envs, _ = twins("CartPole-v1", copy=False)
    assert np.shares_memory(envs.step([0] * 4)[0], envs.step([0] * 4)[0])


@pytest.mark.parametrize("env_id", IDS)
def test_out_gets_what_step_returns(env_id):
    envs, twin = twins(env_id, autoreset_mode="SameStep")
    buffers = envs.allocate()
    for actions in random_actions(envs, 12):
        result = envs.step(actions, out=buffers)
        assert all(returned is given for returned, given in zip(result, buffers, strict=False))
        assert_same(result, twin.step(actions))


@pytest.mark.parametrize("time_axis", [0, 1])
@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_out_can_be_a_slice_of_a_rollout(time_axis, wrap):
    envs, twin = twins("CartPole-v1")
    rollout = [np.stack([array] * 8, time_axis).swapaxes(0, time_axis) for array in envs.allocate()]
    actions = random_actions(envs, 8)
    for time, batch in enumerate(actions):
        envs.step(batch, out=Buffers(*(wrap(array[time]) for array in rollout)))
    expected = zip(*play(twin, actions), strict=True)
    for array, steps in zip(rollout, expected, strict=False):
        assert_same(array, np.array(steps))


@pytest.mark.gpu
def test_out_can_be_pinned_and_actions_can_be_on_the_gpu():
    envs, twin = twins("CartPole-v1")
    pinned = Buffers(*(torch.from_numpy(array).pin_memory() for array in envs.allocate()))
    for actions in random_actions(envs, 10):
        on_device = envs.step(torch.from_numpy(actions).cuda(), out=pinned)[0].cuda()
        assert_same(on_device.cpu().numpy(), twin.step(actions)[0])
    with pytest.raises(ValueError, match="must be on the CPU"):
        envs.step(actions, out=pinned._replace(observations=on_device))


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda out: out.observations, TypeError, "out must be"),
        (lambda out: out._replace(rewards=np.zeros(4, np.float32)), ValueError, "must be float64"),
        (lambda out: out._replace(rewards=np.zeros(3)), ValueError, r"shape \(4,\)"),
        (lambda out: out._replace(rewards=[0.0] * 4), TypeError, "not list"),
        (lambda out: out._replace(rewards=np.broadcast_to(0.0, 4)), ValueError, "read-only"),
        (lambda out: out._replace(truncated=out.terminated), ValueError, "overlap"),
        (
            lambda out: out._replace(observations=torch.zeros(4, 4, requires_grad=True)),
            ValueError,
            "gradients",
        ),
    ],
)
def test_bad_buffers_move_no_env(spoil, error, message):
    envs, twin = twins("CartPole-v1")
    with pytest.raises(error, match=message):
        envs.step([0] * 4, out=spoil(envs.allocate()))
    assert envs.snapshot() == twin.snapshot()


def test_the_actions_may_be_the_array_that_is_written():
    envs, twin = twins("FrozenLake-v1", 5000, desc=["SF", "FG"])
    buffers = envs.allocate()
    for _ in range(6):
        expected = twin.step(buffers.observations.copy())
        assert_same(envs.step(buffers.observations, out=buffers), expected)
