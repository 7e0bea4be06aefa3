import dataclasses
import threading

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import Driver, make_vec, wrappers
from envbatch.replay import Fifo, Replay, TooFewStepsError
from experience_support import (
    assert_same_batches,
    assert_transitions_are_right,
    driven,
    filled,
    locate,
    policy,
    tallies,
)
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as some
from support import run_python


@some.composite
def scenes(draw):
    num_envs, depth = draw(some.integers(1, 4)), draw(some.sampled_from([1, 1, 2, 4]))
    padding = draw(some.sampled_from(["reset", "zero"]))
    envs = tallies(
        num_envs, draw(some.sampled_from(AutoresetMode)), draw(some.sampled_from([1, 7, 30]))
    )
    if depth > 1 and draw(some.booleans()):
        envs = wrappers.FrameStackObservation(envs, depth, padding_type=padding)
    capacity = draw(some.integers(2 * (depth + 1) * num_envs, 150))
    selector = draw(some.sampled_from(["uniform", "prioritized", "recency"]))
    replay = Replay(envs, capacity, depth, selector, seed=0, padding=padding)
    return envs, replay, driven(envs, replay, draw(some.integers(1, 300))), depth, padding


def held_steps(envs, replay):
    """For each env, the (episode, time) of its steps that the replay's episodes have, in order."""
    held = {}
    for episode in replay.episodes():
        for observation in episode.observations[:-1]:
            held.setdefault(observation.reshape(-1, 3)[-1, 0], []).append(locate(envs, observation))
    return held


@given(scenes(), some.integers(1, 5), some.booleans())
def test_transitions_equal_the_models_and_all_are_drawn(scene, n_step, returns):
    envs, replay, driver, depth, padding = scene
    for _ in range(2):
        drawable = {
            tuple(episode.observations[time])
            for steps in held_steps(envs, replay).values()
            for episode, time in steps
            if episode.ending or (time + n_step <= len(episode.actions) and not returns)
        }
        if not drawable:
            with pytest.raises(TooFewStepsError):
                replay.sample(1, n_step, returns=returns)
        else:
            assert_transitions_are_right(
                envs, replay.sample(60, n_step, 0.9, returns=returns), n_step, 0.9, depth, padding
            )
            batch = replay.sample(20_000, n_step, returns=returns)
            drawn = batch.observation[np.unique(batch.index, return_index=True)[1]]
            assert {tuple(each.reshape(-1, 3)[-1]) for each in drawn} == drawable
        driver.run(policy, steps=23)


@given(scenes())
def test_it_holds_the_newest_steps_that_fit(scene):
    envs, replay, driver, depth, _ = scene
    held, stats = held_steps(envs, replay), replay.stats()
    for env, steps in held.items():
        played = [
            (each, time)
            for each in envs.unwrapped.envs[env].episodes
            for time in range(len(each.actions))
        ]
        assert [(id(each), time) for each, time in steps] == [
            (id(each), time) for each, time in played[-len(steps) :]
        ]
    ends = sum(
        each.ending is not None and time + 1 == len(each.actions)
        for steps in held.values()
        for each, time in steps
    )
    assert len(replay) == stats["transitions"] == sum(map(len, held.values()))
    assert (stats["added"], stats["episodes"]) == (driver.steps, ends)
    if stats["places"] < replay.capacity:
        assert len(replay) == driver.steps
    # A place goes to each step and each first observation, but for those at the edges.
    assert len(replay) + ends >= stats["places"] - (depth + 3) * envs.num_envs


@given(scenes(), some.integers(1, 9), some.booleans(), some.booleans())
def test_sequences_are_consecutive_steps_of_one_env(scene, length, within, online):
    envs, replay, _, depth, padding = scene
    windows = {
        tuple(tuple(episode.observations[time]) for episode, time in window)
        for steps in held_steps(envs, replay).values()
        for window in zip(*(steps[offset:] for offset in range(length)), strict=False)
        if not within or window[0][0] is window[-1][0]
    }
    if not windows:
        with pytest.raises(TooFewStepsError, match=r"sample|consecutive"):
            replay.sample_sequences(1, length, within_episodes=within, online=online)
        return
    batch = replay.sample_sequences(30, length, within_episodes=within, online=online)
    for row, time_in_row in np.ndindex(30, length):
        at = row, time_in_row
        assert tuple(tuple(each.reshape(-1, 3)[-1]) for each in batch.observation[row]) in windows
        episode, time = locate(envs, batch.observation[at])
        is_last = time + 1 == len(episode.actions) and episode.ending is not None
        assert np.array_equal(batch.observation[at], episode.stack(time, depth, padding))
        assert np.array_equal(batch.next_observation[at], episode.stack(time + 1, depth, padding))
        assert (batch.action[at], batch.reward[at]) == (
            episode.actions[time],
            episode.rewards[time],
        )
        assert (batch.is_first[at], batch.is_last[at]) == (time == 0, is_last)
        assert batch.is_terminal[at] == (is_last and episode.ending == "terminated")
        assert np.array_equal(batch.extras["echo"][at], episode.observations[time] * 2)


def test_prioritised_sequences_never_straddle_an_episode_or_the_write_position(mode):
    envs = tallies(mode=mode)
    replay = Replay(envs, 64, selector="prioritised", seed=0)
    driver = driven(envs, replay, 100)
    for _ in range(50):
        driver.run(policy, steps=5)
        batch = replay.sample_sequences(64, 3, within_episodes=True)
        assert (np.diff(batch.observation, axis=1) == [0, 0, 1]).all()
        replay.update_priorities(batch.index, batch.reward.sum(axis=1))


def test_the_online_queue_serves_each_fresh_step_once_before_any_other():
    envs, replay, driver = filled(steps=60, capacity=10_000)
    served = []
    for _ in range(6):
        unserved = [
            len(steps) - sum(env == each[0] for each in served)
            for env, steps in held_steps(envs, replay).items()
        ]
        fresh = sum(count // 4 for count in unserved)
        batch = replay.sample_sequences(fresh + 3, 4, online=True)
        served += map(tuple, batch.observation[:fresh].reshape(-1, 3))
        driver.run(policy, steps=30)
    assert len(set(served)) == len(served) > 180


def test_the_online_queue_skips_to_the_newest_when_it_has_fallen_behind():
    envs, replay, _ = filled(steps=500, capacity=100)
    lasts = replay.sample_sequences(3, 4, online=True).observation[:, -1]
    newest = [
        steps[-1][0].observations[steps[-1][1]] for steps in held_steps(envs, replay).values()
    ]
    assert set(map(tuple, lasts)) == set(map(tuple, newest))


def test_extras_are_updated_by_index_unless_overwritten():
    _, replay, driver = filled(steps=90, capacity=100)
    batch = replay.sample_sequences(200, 2)
    driver.run(policy, steps=40)
    replay.update(
        torch.from_numpy(batch.index), echo=-torch.from_numpy(batch.extras["echo"]).float()
    )
    after = replay.sample(5000)
    signs = np.where(np.isin(after.index, batch.index), -2, 2)
    assert np.array_equal(after.extras["echo"], after.observation * signs[:, None])
    assert set(signs) == {-2, 2} and batch.index.min() < after.index.min()
    with pytest.raises(ValueError, match=r"no extra 'eco'; it has \['echo'\]"):
        replay.update([1], eco=[1])
    with pytest.raises(ValueError, match=r"shape \(1, 3\)"):
        replay.update([1], {"echo": [1]})


def assert_gives_back_the_steps(envs, frames, steps, places_a_step=1.0, **settings):
    replay, driver, seen = Replay(envs, 8 * steps, frames, Fifo(), **settings), Driver(envs, 0), []
    driver.on_step(replay.add)
    driver.on_step(seen.append)
    envs.single_action_space.seed(0)
    space = envs.single_action_space
    driver.run(lambda rows: np.array([space.sample() for _ in rows]), steps)
    batch = replay.sample(driver.steps)
    for name in ("observation", "action", "reward", "next_observation"):
        expected = np.concatenate([getattr(step, name) for step in seen])
        assert np.array_equal(getattr(batch, name), expected.astype(getattr(batch, name).dtype)), (
            name
        )
    assert driver.episodes >= 2
    assert replay.stats()["places"] <= places_a_step * driver.steps + frames * (
        driver.episodes + envs.num_envs
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"batch_size": 1},
        {"preset": "gymnasium"},
        {"preset": "envpool", "episodic_life": True},
        {"preset": "deepmind", "stack_num": 4},
        {"preset": "rllib", "stack_num": 4, "stack_padding": "zero"},
        {"preset": "gymnasium", "grayscale": False, "layout": "channels_first"},
        {"preset": "gymnasium", "grayscale": False, "layout": "channels_last"},
    ],
    ids=str,
)
def test_atari_stacks_come_back_as_the_env_gave_them(mode, arguments):
    envs = make_vec(
        "ALE/Breakout-v5", 2, autoreset_mode=mode, max_num_frames_per_episode=280, **arguments
    )
    assert_gives_back_the_steps(envs, 4, 160)


def test_stacks_of_other_libraries_are_recognised():
    import ale_py  # noqa: F401

    envs = gymnasium.make_vec("ALE/Pong-v5", 2, max_num_frames_per_episode=120)
    assert_gives_back_the_steps(envs, 4, 70)

    def stack(env):
        return gymnasium.wrappers.FrameStackObservation(env, 3, padding_type=np.full(4, 0.1, "f4"))

    assert_gives_back_the_steps(
        gymnasium.make_vec("CartPole-v1", 2, "sync", wrappers=[stack]), 3, 150
    )


@pytest.mark.parametrize("normalises_last", [False, True])
def test_normalising_and_stacking_in_either_order(mode, normalises_last):
    envs = make_vec("CartPole-v1", 3, autoreset_mode=mode)
    if normalises_last:
        envs = wrappers.NormalizeObservation(wrappers.FrameStackObservation(envs, 4))
    else:
        envs = wrappers.FrameStackObservation(wrappers.NormalizeObservation(envs), 4)
    assert_gives_back_the_steps(envs, 4, 200, places_a_step=4 if normalises_last else 1)


class Nested(gymnasium.Env):
    observation_space = spaces.Dict(
        image=spaces.Box(0, 255, (2, 5), np.uint8),
        rest=spaces.Tuple(
            [spaces.Discrete(200), spaces.MultiBinary(3), spaces.Box(0, 200, (), np.float16)]
        ),
    )
    action_space = spaces.Dict(turn=spaces.MultiDiscrete([3, 3]), push=spaces.Box(-1, 1, (2,)))

    def observe(self):
        return {
            "image": np.full((2, 5), self.time, np.uint8),
            "rest": (self.time, np.ones(3, "i1"), np.array(self.time, "f2")),
        }

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), action["turn"].sum() + action["push"][0], self.time == 5, False, {}


@pytest.mark.parametrize("frames", [1, 3])
def test_nested_spaces_keep_their_form_through_a_save(mode, frames, tmp_path):
    envs = gymnasium.vector.SyncVectorEnv([Nested] * 2, autoreset_mode=mode)
    replay, driver = Replay(envs, 50, frames), Driver(envs)
    driver.on_step(replay.add)
    driver.run(lambda _: envs.action_space.sample(), steps=80)
    replay.save(tmp_path)
    loaded = Replay.load(tmp_path)
    batch = loaded.sample(64)
    assert (loaded.observation_space, loaded.action_space) == (
        replay.observation_space,
        Nested.action_space,
    )
    assert batch.observation in gymnasium.vector.utils.batch_space(replay.observation_space, 64)
    assert np.allclose(
        batch.reward, batch.action["turn"].sum(1) + batch.action["push"][:, 0], atol=1e-6
    )
    times = batch.observation["rest"][0].reshape(64, -1)[:, -1]
    assert np.array_equal(batch.next_observation["image"].reshape(64, -1)[:, -1], times + 1)
    assert np.array_equal(batch.terminated, times == 4)


def test_two_drivers_never_splice_their_episodes(counter):
    drivers = [Driver(make_vec(counter, 2)) for _ in range(2)]
    replay = Replay(drivers[0].envs, 100)
    drivers[1].run(lambda _: [0, 0], steps=100)
    for driver in drivers:
        driver.on_step(replay.add)
    for driver in drivers * 3:
        driver.run(lambda _: [0, 0], steps=4)
    batch = replay.sample(500, n_step=3, gamma=0.5)
    assert len(replay) == 24 and not batch.terminated.any()
    assert np.array_equal(0.5 ** (batch.next_observation - batch.observation), batch.discount)


def first_step(envs):
    driver, steps = Driver(envs, 0), []
    driver.on_step(steps.append)
    driver.run(policy, steps=1)
    return steps[0]


def test_lists_tensors_and_other_dtypes_are_stored_alike():
    step = first_step(envs := tallies())
    messy = dataclasses.replace(
        step,
        env_id=step.env_id.tolist(),
        observation=np.asfortranarray(step.observation, float),
        action=torch.from_numpy(step.action).to(torch.uint8),
        reward=torch.tensor(step.reward, requires_grad=True),
        is_first=[1, 1, 1],
        extras={"echo": step.extras["echo"].tolist()},
    )
    replays = [Replay(envs, 1e2, seed=0) for _ in range(2)]
    replays[0].add(step)
    replays[1].add(messy)
    assert_same_batches(*(replay.sample(9) for replay in replays))


@pytest.mark.parametrize("is_first_add", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation": np.zeros((3, 4), np.int32)}, r"observation must have the shape \(3, 3\)"),
        ({"next_observation": np.zeros((2, 3), np.int32)}, "next_observation must have the shape"),
        ({"action": [0.5, 0, 0]}, "cannot hold 0.5"),
        ({"reward": None}, "reward must have the shape"),
        ({"reward": ["a", "b", "c"]}, "reward must hold numbers"),
        ({"env_id": np.array([0, 1, 3])}, "env_id"),
        ({"env_id": np.array([1, 0, 1])}, "env_id"),
        ({"env_id": np.arange(4)}, "4 rows"),
        ({"extras": {"echo": np.zeros((2, 3))}}, "extra 'echo' must have the shape"),
    ],
)
def test_a_bad_step_is_named_and_changes_nothing(change, message, is_first_add):
    step = first_step(envs := tallies())
    replay, twin = (Replay(envs, 100, seed=0) for _ in range(2))
    for each in () if is_first_add else (replay, twin):
        each.add(step)
    with pytest.raises((ValueError, TypeError), match=message):
        replay.add(dataclasses.replace(step, **change))
    for each in (replay, twin):
        each.add(dataclasses.replace(step, extras={}) if is_first_add else step)
    assert replay.stats() == twin.stats()
    assert_same_batches(replay.sample(20), twin.sample(20))


def test_what_cannot_be_sampled_is_an_error_that_changes_nothing():
    with pytest.raises(TooFewStepsError, match="empty"):
        Replay(tallies()).sample(1)
    (_, replay, _), (_, twin, _) = filled(), filled()
    with pytest.raises(TooFewStepsError, match="8 consecutive steps of one episode"):
        replay.sample_sequences(1, 8, within_episodes=True, online=True)
    with pytest.raises(MemoryError, match="GB"):
        replay.sample(10**13)
    for arguments in ((0,), (1, 0), (1, 1, 1.5), (1, 1, float("nan")), (2.5,)):
        with pytest.raises((ValueError, TypeError), match="must be"):
            replay.sample(*arguments)
    replay.sample(5, seed=1)
    assert_same_batches(*(each.sample_sequences(50, 2, online=True) for each in (replay, twin)))


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"capacity": 10**12}, MemoryError, "1,000,000,000,000 needs"),
        ({"capacity": 3}, ValueError, "capacity must be at least 4"),
        ({"frame_stack": 2}, ValueError, "the envs stack 4 frames"),
        ({"frame_stack": 5, "stack_axis": 0}, ValueError, "no stack of 5 frames"),
        ({"selector": "newest"}, ValueError, "'uniform'"),
    ],
)
def test_bad_settings_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        Replay(make_vec("ALE/Pong-v5", 2), **{"capacity": 100} | settings)


def test_adding_and_sampling_from_several_threads():
    envs, replay, driver = filled(capacity=64, selector="prioritized")
    adder = threading.Thread(target=driver.run, args=(policy, 6000))
    adder.start()
    batches = []
    while adder.is_alive() or not batches:
        batches.append(replay.sample(8, n_step=2, gamma=0.5))
        replay.update_priorities(batches[-1].index, batches[-1].reward)
    assert driver.steps > 6000
    for batch in batches[:: len(batches) // 200 + 1]:
        assert_transitions_are_right(envs, batch, 2, 0.5)


@pytest.mark.slow
def test_each_frame_of_100_000_atari_steps_is_stored_once():
    program = """
        import os, sys, envbatch
        from memory import status
        def memory():
            return status("VmRSS") * 1024
        envs = envbatch.make_vec("ALE/Pong-v5", 16, frameskip=1, maxpool=False)
        driver, actions = envbatch.Driver(envs, 0), envs.action_space.sample()
        driver.run(lambda _: actions, 500)
        start, replay = memory(), envbatch.replay.Replay(envs, 100_000, frame_stack=4)
        driver.on_step(replay.add)
        driver.run(lambda _: actions, 101_000)
        full = memory()
        driver.run(lambda _: actions, 20_000)
        print((full - start) / len(replay) / 84**2, memory() - full, "torch" in sys.modules)
        replay.sample(256)
        if (child := os.fork()) == 0:  # which has none of the threads that gathered
            replay.sample(256)
            del replay, driver
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    frames, growth, has_torch, child = run_python(program).split()
    assert 0.9 < float(frames) < 1.1 and int(growth) < 5e6
    assert (has_torch, child) == ("False", "7")


@pytest.mark.slow
@settings(max_examples=300)
@given(scenes(), some.integers(1, 5), some.integers(1, 9), some.booleans(), some.booleans())
def test_many_more_scenes(scene, n_step, length, first_flag, second_flag):
    test_transitions_equal_the_models_and_all_are_drawn.hypothesis.inner_test(
        scene, n_step, first_flag
    )
    test_it_holds_the_newest_steps_that_fit.hypothesis.inner_test(scene)
    test_sequences_are_consecutive_steps_of_one_env.hypothesis.inner_test(
        scene, length, first_flag, second_flag
    )
