"""`async_reset`, `send` and `recv`."""

import numpy as np
import pytest
from envbatch import make_vec
from support import IDS, assert_same, random_actions


def row_of(result, row):
    """One env's part of a result, without the keys that only `recv` has."""
    observations, *flags, info = result
    parts = observations if isinstance(observations, tuple) else [observations]
    keys = [key for key in info if key[0] != "_" and key not in ("env_id", "final_info")]
    seen = {key: info[key][row] for key in keys if info[f"_{key}"][row]}
    return [part[row] for part in parts], [flag[row] for flag in flags], seen


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", IDS)
def test_each_envs_trajectory_equals_its_synchronous_one(env_id, mode):
    arguments = {"autoreset_mode": mode, "max_episode_steps": 9}
    twin = make_vec(env_id, 7, **arguments)
    actions = np.array(random_actions(twin, 60))
    start, info = twin.reset(seed=0)
    nothing = (np.zeros(7), np.zeros(7, bool), np.zeros(7, bool))
    expected = [(start, *nothing, info), *(twin.step(batch) for batch in actions)]

    envs = make_vec(env_id, 7, batch_size=3, **arguments)
    envs.async_reset(seed=0)
    clocks = np.zeros(7, int)
    for _ in range(100):
        result = envs.recv()
        ids = result[4]["env_id"]
        assert len(set(ids)) == 3
        for row, env in enumerate(ids):
            assert_same(row_of(result, row), row_of(expected[clocks[env]], env))
        envs.send(actions[clocks[ids], ids], ids)
        clocks[ids] += 1
    assert clocks.min() >= 40


def test_large_batches_on_background_threads_equal_synchronous_ones():
    twin, envs = (make_vec("Acrobot-v1", 6000, batch_size=2500, num_threads=3) for _ in range(2))
    actions = np.array(random_actions(twin, 30))
    expected = np.array([twin.reset(seed=0)[0], *(twin.step(batch)[0] for batch in actions)])
    envs.async_reset(seed=0)
    clocks = np.zeros(6000, int)
    while clocks.max() < 30:
        observations, *_, info = envs.recv()
        ids = info["env_id"]
        assert_same(observations, expected[clocks[ids], ids])
        envs.send(actions[clocks[ids], ids], ids)
        clocks[ids] += 1


def test_a_full_batch_comes_in_env_order(counter):
    envs = make_vec(counter, 4, num_threads=4)
    envs.set_attr("step_seconds", [0.03, 0.02, 0.01, 0])
    envs.reset()
    envs.send([1, 2, 3, 4])
    _, rewards, _, _, info = envs.recv()
    assert (info["env_id"].tolist(), rewards.tolist()) == ([0, 1, 2, 3], [1, 2, 3, 4])


def test_the_first_to_finish_come_first_and_none_starves(counter):
    envs = make_vec(counter, 4, batch_size=2, num_threads=4)
    envs.set_attr("step_seconds", [1, 0.001, 0.001, 0.001])
    envs.reset()
    envs.send([0] * 4)
    rounds = 0
    while 0 not in (ids := envs.recv()[4]["env_id"]):
        envs.send([0, 0], ids)
        rounds += 1
    assert rounds >= 2


def test_recv_gives_what_is_left_when_less_than_a_batch_is_in_flight(counter):
    envs = make_vec(counter, 4, batch_size=3)
    envs.reset()
    envs.send([7], [2])
    _, rewards, _, _, info = envs.recv()
    assert (info["env_id"].tolist(), rewards.tolist()) == ([2], [7])


def test_actions_may_change_once_sent(counter):
    envs = make_vec(counter, 4, num_threads=1)
    envs.set_attr("step_seconds", 0.01)
    envs.reset()
    actions = np.arange(4)
    envs.send(actions)
    actions[:] = 9
    assert envs.recv()[1].tolist() == [0, 1, 2, 3]


def test_a_reset_discards_work_in_flight(counter):
    envs = make_vec(counter, 4, batch_size=2)
    envs.set_attr("step_seconds", 0.01)
    envs.reset()
    envs.send([1] * 4)
    envs.async_reset()
    assert [envs.recv()[0].tolist() for _ in range(2)] == [[0, 0], [0, 0]]
    envs.send([1] * 4)
    assert envs.reset()[0].tolist() == [0] * 4
    with pytest.raises(RuntimeError, match="nothing to wait for"):
        envs.recv()


def test_without_autoreset_an_ended_env_cannot_be_sent(counter):
    envs = make_vec(counter, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset()
    envs.send([0], [1])
    assert envs.recv()[3].tolist() == [True]
    with pytest.raises(RuntimeError, match="env 1 has ended"):
        envs.send([0, 0])
    envs.reset(options={"reset_mask": [False, True]})
    envs.send([0, 0])
    assert envs.recv()[0].tolist() == [1, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda envs: envs.step([0] * 3),
        lambda envs: envs.send([0], [1]),
        lambda envs: envs.snapshot(),
        lambda envs: envs.set_attr("count", 5),
    ],
)
def test_an_env_in_flight_must_be_received_first(counter, call):
    envs = make_vec(counter, 3)
    envs.reset()
    envs.send([4], [1])
    with pytest.raises(RuntimeError, match="env 1 has a result that was not received"):
        call(envs)
    assert envs.recv()[1].tolist() == [4]


@pytest.mark.parametrize(
    ("actions", "env_ids", "error", "message"),
    [
        ([0, 0], [1, 1], ValueError, "env 1 more than once"),
        ([0], [3], ValueError, "numbered 0 to 2"),
        ([0], [-1], ValueError, "numbered 0 to 2"),
        ([0], [0.5], TypeError, "must be integers"),
        ([0, 0], [True, False, True], TypeError, "flatnonzero"),
        ([0, 0], [1], ValueError, r"shape \(1,\)"),
        ([0, 10], [0, 2], ValueError, "env 2 got action 10"),
    ],
)
def test_a_bad_send_moves_no_env(counter, actions, env_ids, error, message):
    envs = make_vec(counter, 3)
    envs.reset()
    with pytest.raises(error, match=message):
        envs.send(actions, env_ids)
    assert envs.step([0] * 3)[0].tolist() == [1, 1, 1]


def test_sending_nothing_does_nothing(counter):
    envs = make_vec(counter, 2)
    envs.reset()
    envs.send([], [])
    assert envs.step([0, 0])[0].tolist() == [1, 1]
