import copy
import dataclasses

import envbatch
import gymnasium
import numpy as np
import pytest
import torch
from envbatch import Driver, make_vec, wrappers
from envbatch._support.trees import map_leaves
from experience_support import locate, policy, tallies
from gymnasium import spaces

# A fork starts at once, and the start is not what is tested here.
BACKENDS = {
    "native": {"backend": "native"},
    "process": {"backend": "process", "vector_kwargs": {"context": "fork"}},
}


def recorded(envs, policy, seed=0, **limits):
    driver, steps = Driver(envs, seed), []
    driver.on_step(steps.append)
    driver.run(policy, **limits)
    return driver, steps


def by_env(steps, name):
    values = {}
    for step in steps:
        for env, value in zip(step.env_id, getattr(step, name), strict=True):
            values.setdefault(int(env), []).append(value)
    return values


@pytest.mark.parametrize("copies", [True, False])
def test_steps_are_the_envs_own_transitions_each_once(mode, copies):
    envs = tallies(mode=mode, copy=copies)
    driver, steps = recorded(envs, policy, steps=200)
    seen = set()
    for step in steps:
        assert len(step) == len(step.reward) == len(step.info.get("time", step.reward))
        for row, observation in enumerate(step.observation):
            episode, time = locate(envs, observation)
            seen.add(tuple(observation))
            is_last = time + 1 == len(episode.actions) and episode.ending is not None
            assert step.env_id[row] == observation[0]
            assert (step.action[row], step.reward[row]) == (
                episode.actions[time],
                episode.rewards[time],
            )
            assert np.array_equal(step.next_observation[row], episode.observations[time + 1])
            assert (step.is_first[row], step.is_last[row]) == (time == 0, is_last)
            assert step.is_terminal[row] == (is_last and episode.ending == "terminated")
            assert np.array_equal(step.extras["echo"][row], observation * 2)
    played = [episode for env in envs.envs for episode in env.episodes]
    assert 200 <= driver.steps == len(seen) == sum(len(each.actions) for each in played) < 203
    assert driver.episodes == sum(each.ending is not None for each in played)


def test_runs_carry_on_and_stop_at_the_first_limit():
    envs = make_vec("Pendulum-v1", 2, max_episode_steps=5)
    driver, steps = recorded(envs, lambda _: [[0.5], [1]], episodes=4, steps=1000)
    assert (driver.steps, driver.episodes) == (20, 4)
    driver.run(lambda _: torch.zeros(2, 1, requires_grad=True), steps=6, episodes=9)
    driver.run(None, steps=0)
    assert (driver.steps, driver.episodes) == (26, 4)
    assert {step.action.dtype for step in steps} == {np.dtype(np.float32)}
    driver.reset(seed=0)
    driver.run(lambda _: [[0.5], [1]], steps=1)
    assert np.array_equal(steps[-1].next_observation, steps[0].next_observation)


@pytest.mark.parametrize("backend", BACKENDS)
def test_first_ready_stepping_gives_each_env_its_own_trajectory(mode, backend):
    sizes = []

    def lean(observations):
        sizes.append(len(observations))
        return (observations[:, 2] > 0.1).astype(int), {"angle": observations[:, 2]}

    _, together = recorded(
        make_vec("CartPole-v1", 6, autoreset_mode=mode, exact=True), lean, steps=1500
    )
    sizes.clear()
    with make_vec(
        "CartPole-v1", 6, autoreset_mode=mode, batch_size=2, exact=True, **BACKENDS[backend]
    ) as envs:
        driver, steps = recorded(envs, lean, steps=150)
        driver.run(lean, steps=150)
        assert len(envs.snapshot()) == 6  # so nothing is in flight
    assert max(sizes) == (6 if mode.value == "Disabled" else 2)
    assert 300 <= driver.steps < 312 and driver.episodes
    assert all(np.array_equal(step.extras["angle"], step.observation[:, 2]) for step in steps)
    for name in ("observation", "action", "next_observation", "is_first", "is_last"):
        expected = by_env(together, name)
        for env, values in by_env(steps, name).items():
            np.testing.assert_allclose(values, expected[env][: len(values)], atol=1e-6)


@pytest.mark.parametrize("zeros", [np.zeros, torch.zeros])
@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_carry_follows_its_env_and_restarts_with_each_episode(counter, mode, zeros, batch_size):
    def count(observations, carry):
        return [1] * len(observations), {"h": (carry["h"][0] + 1,)}, {"before": carry["h"][0]}

    envs = make_vec(counter, 4, autoreset_mode=mode, max_episode_steps=3, batch_size=batch_size)
    driver, steps = Driver(envs, carry={"h": (zeros(4),)}), []
    driver.on_step(steps.append)
    for _ in range(3):
        driver.run(count, steps=14)
    assert driver.episodes >= 10
    assert all(np.array_equal(step.extras["before"], step.observation) for step in steps)


def test_a_policy_may_reuse_its_arrays(counter):
    actions = np.zeros(2, int)

    def reusing(_):
        actions[:] += 1
        return actions, {"same": actions}

    _, steps = recorded(make_vec(counter, 2, copy=False), reusing, steps=6)
    for name in ("action", "reward", "next_observation"):
        assert by_env(steps, name)[0] == [1, 2, 3]
    assert [step.extras["same"][0] for step in steps] == [1, 2, 3]


def test_infos_are_kept_from_envs_that_reuse_their_arrays(mode):
    def chances(copy):
        envs = make_vec("FrozenLake-v1", 2, autoreset_mode=mode, copy=copy, success_rate=0.5)
        return [
            step.info["prob"].tolist() for step in recorded(envs, lambda _: [1, 2], steps=60)[1]
        ]

    assert chances(False) == chances(True)


class Talker(gymnasium.Env):
    observation_space = spaces.Dict(said=spaces.Text(9), at=spaces.Tuple([spaces.Discrete(9)]))
    action_space = spaces.Tuple([spaces.Text(3), spaces.Dict(turn=spaces.Discrete(2))])

    def reset(self, *, seed=None, options=None):
        self.time, self.length = 0, 2 + (seed or 0)
        return {"said": "hi", "at": (0,)}, {}

    def step(self, action):
        self.time += 1
        return {"said": action[0], "at": (self.time,)}, 0, self.time == self.length, False, {}


def test_nested_spaces_and_text(mode):
    envs = gymnasium.vector.SyncVectorEnv([Talker] * 2, autoreset_mode=mode)
    _, steps = recorded(envs, lambda _: (("a", "b"), {"turn": [0, 1]}), episodes=6)
    for step in steps:
        assert (
            step.next_observation["said"]
            == step.action[0]
            == tuple("ab"[env] for env in step.env_id)
        )
        assert np.array_equal(step.next_observation["at"][0], step.observation["at"][0] + 1)
        assert not step.extras


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make_vec("CartPole-v1", 3),
        lambda: gymnasium.make_vec("CartPole-v1", 3, "async"),
        lambda: wrappers.NormalizeObservation(
            make_vec("CartPole-v1", 3, autoreset_mode="Disabled")
        ),
        lambda: make_vec("Blackjack-v1", 3, autoreset_mode="SameStep"),
        lambda: make_vec(
            "ALE/Pong-v5", 3, autoreset_mode="SameStep", max_num_frames_per_episode=160
        ),
    ],
)
def test_each_step_starts_where_the_last_ended_on_any_vector_env(make):
    envs, latest = make(), {}
    _, steps = recorded(envs, lambda _: envs.action_space.sample(), episodes=6)
    envs.close()
    for step in steps:
        for row, env in enumerate(step.env_id):
            before, after = map_leaves(
                lambda rows, row=row: rows[row], (step.observation, step.next_observation)
            )
            assert step.is_first[row] == (latest.get(env) is None)
            assert step.is_first[row] or np.array_equal(before, latest[env])
            latest[env] = None if step.is_last[row] else after


def test_a_step_without_its_autoresets_is_an_ordinary_dataclass():
    _, steps = recorded(tallies(), policy, steps=30)
    step = next(step for step in steps if len(step) < 3)
    for other in (copy.deepcopy(step), dataclasses.replace(step)):
        assert type(other) is envbatch.Step and np.array_equal(other.reward, step.reward)


@pytest.mark.parametrize(
    ("carry", "output", "message"),
    [
        (None, [0.5, 0], "0.5"),
        (None, ([0, 0], {"value": 1.0}), "extra 'value'.*each of 2 envs"),
        (np.zeros(2), [0, 0], r"returns \(actions, carry\)"),
        (np.zeros(2), ([0, 0], np.zeros((2, 3))), r"carry of shape \(2, 3\)"),
        ([[0, 0]], None, "a row for each of the 2 envs"),
        (np.zeros(2, int), ([0, 0], np.ones(2) / 2), "began as int64"),
    ],
)
def test_a_bad_output_is_named(carry, output, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Driver(make_vec("CartPole-v1", 2), carry=carry).run(lambda *_: output, steps=2)


def test_a_run_needs_an_end_and_recovers_from_an_interruption(counter):
    driver, steps = recorded(
        make_vec(counter, 4, batch_size=2), lambda rows: [0] * len(rows), steps=8
    )
    with pytest.raises(TypeError, match="steps or episodes"):
        driver.run(policy)
    with pytest.raises(ZeroDivisionError):
        driver.run(lambda _: 1 / 0, steps=4)
    steps.clear()
    driver.run(lambda rows: [0] * len(rows), steps=4)
    assert steps[0].is_first.all() and not steps[0].observation.any()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("batch_size", [3, 4])
@pytest.mark.parametrize("length", [{"steps": 1}, {"steps": 5}, {"episodes": 1}], ids=str)
def test_short_runs_give_every_env_its_turn(backend, batch_size, length):
    arguments = {"batch_size": batch_size, "max_episode_steps": 2, **BACKENDS[backend]}
    with make_vec("CartPole-v1", 16, **arguments) as envs:
        driver, moved = Driver(envs, 0), []
        driver.on_step(lambda step: moved.extend(step.env_id))
        for _ in range(40):
            driver.run(lambda rows: [0] * len(rows), **length)
    counts = np.bincount(moved, minlength=16)
    assert counts.min() >= 4


def test_the_turns_are_part_of_a_drivers_state():
    drivers = [Driver(make_vec("CartPole-v1", 8, batch_size=2), 0) for _ in range(2)]
    drivers[0].run(lambda rows: [0] * len(rows), steps=1)
    drivers[1].envs.restore(drivers[0].envs.snapshot())
    drivers[1]._restore(drivers[0]._state())
    drivers[1].on_step((steps := []).append)
    drivers[1].run(lambda rows: [0] * len(rows), steps=1)
    assert steps[0].env_id.tolist() == [2, 3]


def test_dqn_moves_every_env_of_a_first_ready_batch():
    from envbatch.learn import DQN

    envs = make_vec("CartPole-v1", 16, batch_size=4)
    DQN().fit_online(envs, 64)
    assert envs.get_attr("_elapsed_steps") == (4,) * 16


def test_a_lost_life_that_no_reset_follows_costs_no_step():
    envs = make_vec("ALE/Breakout-v5", 1, life_loss_info=True)
    driver, steps = recorded(envs, lambda _: [1], episodes=2)
    assert np.diff([step.info["episode_frame_number"][0] for step in steps]).max() == 4
    assert [step.is_first[0] for step in steps[1:]] == [step.is_last[0] for step in steps[:-1]]
    assert driver.steps == len(steps)
