import contextlib
import resource

import gymnasium
import h5py
import numpy as np
import pytest
import torch
from envbatch import Driver, make_vec
from envbatch.replay import Dataset, DatasetWriter, Replay, _folder
from experience_support import (
    assert_same_episodes,
    assert_transitions_are_right,
    collected,
    driven,
    locate,
    policy,
    tallies,
)
from support import STORED, run_python


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(_folder, "_CHUNK_BYTES", 5000)


def written(folder, steps=3000, mode="NextStep", frames=1):
    envs = tallies(mode=mode)
    with DatasetWriter(folder, envs, frames) as writer:
        driver = driven(envs, writer, steps)
    dataset = Dataset(folder, seed=0)
    assert len(dataset) == driver.steps
    return envs, dataset


@pytest.mark.parametrize("frames", [1, 3])
def test_a_dataset_has_every_episode(tmp_path, small_chunks, mode, frames):
    envs, dataset = written(tmp_path, mode=mode, frames=frames)
    assert_transitions_are_right(envs, dataset.sample(300, 3, returns=True), 3, 0.99, frames)
    episodes = list(dataset.episodes())
    assert len(episodes) == sum(bool(each.actions) for env in envs.envs for each in env.episodes)
    for episode in episodes:
        played, _ = locate(envs, episode.observations[0])
        assert np.array_equal(
            episode.observations, [played.stack(time, frames) for time in range(len(episode) + 1)]
        )
        assert (episode.actions.tolist(), episode.rewards.tolist()) == (
            played.actions,
            played.rewards,
        )
        assert episode.has_start
        assert (episode.terminated, episode.truncated) == (
            played.ending == "terminated",
            played.ending == "truncated",
        )
    assert_same_episodes(Replay.load(tmp_path), episodes)
    with pytest.raises(FileExistsError):
        DatasetWriter(tmp_path, envs)


def test_a_split_shares_no_episode(tmp_path):
    _, dataset = written(tmp_path, steps=400)

    def names(part):
        drawn = {tuple(row[:2]) for row in part.sample(20_000, n_step=2).observation}
        whole = {tuple(each.observations[0, :2]) for each in part.episodes()}
        assert drawn <= whole and len(drawn) >= len(whole) - 3
        return whole

    train, test = dataset.split(0.2, seed=1)
    assert len(train) + len(test) == len(dataset)
    assert names(train) | names(test) == names(dataset) and not names(train) & names(test)
    assert len(names(test)) == round(0.2 * len(names(dataset)))
    assert names(dataset.split(0.2, seed=1)[1]) == names(test) != names(dataset.split(0.2, 2)[1])
    assert names(train.split(0.5)[1]) < names(train)


@pytest.mark.slow
def test_a_dataset_larger_than_memory_and_with_more_chunks_than_descriptors(tmp_path):
    program = f"""
        import re, resource, envbatch
        from envbatch.replay import Dataset, DatasetWriter, _folder
        _folder._CHUNK_BYTES = 2 << 20
        envs = envbatch.make_vec("ALE/Pong-v5", 4, preset="raw")
        driver = envbatch.Driver(envs, 0)
        driver.run(lambda _: [0] * 4, 8)
        envbatch.replay._dataset_writer._STEPS_OF_SLACK = 0
        # This limit counts the heap and not mapped files.
        heap = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (heap + 100_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        with DatasetWriter({str(tmp_path)!r}, envs) as writer:
            driver.on_step(writer.add)
            driver.run(lambda _: [0] * 4, 2400)
        dataset = Dataset({str(tmp_path)!r})
        print(dataset.stats()["bytes"], end=" ")
        print(min(dataset.sample(16).observation.mean() for _ in range(50)))
    """
    size, brightness = map(float, run_python(program).split())
    assert size > 200e6 and brightness > 50


@pytest.mark.parametrize(
    "env_id",
    [
        "pendulum-v1",
        "Blackjack-v1",
        "LunarLander-v3",
        pytest.param("python_lander:PythonLander-v0", marks=pytest.mark.slow),
    ],
)
def test_collect_records_what_gymnasium_would_do(tmp_path, capsys, env_id):
    dataset = collected(tmp_path / "a", env_id, 450)
    assert f"Saved {len(dataset)} steps" in capsys.readouterr().out and 450 <= len(dataset) < 452
    assert_same_episodes(dataset, collected(tmp_path / "b", env_id, 450).episodes())
    env, episode = gymnasium.make(dataset.env_id), next(dataset.episodes())
    env.reset(seed=int(np.random.default_rng(0).integers(2**30)))
    assert np.allclose(
        [env.step(action)[1] for action in episode.actions], episode.rewards, atol=1e-4
    )
    with pytest.raises(SystemExit, match="already holds"):
        collected(tmp_path / "a", env_id, 10)


def test_collect_plays_an_agent_and_keeps_each_atari_frame_once(tmp_path):
    agent = ["--agent", str(STORED / "agent-1")]
    assert min(map(len, collected(tmp_path / "a", "CartPole-v1", 900, *agent).episodes())) > 400
    assert (
        collected(tmp_path / "b", "CartPole-v1", 900, *agent, "--epsilon", "1").stats()["episodes"]
        > 20
    )
    with pytest.raises(SystemExit, match="shape"):
        collected(tmp_path / "c", "Acrobot-v1", 10, *agent)
    assert not (tmp_path / "c").exists()
    pong = collected(tmp_path / "c", "ALE/Pong-v5", 200)
    assert pong.sample(2).observation.shape == (2, 4, 84, 84) and pong.stats()["bytes"] < 200 * 7500


def d4rl_arrays():
    return {
        "observations": np.array([[0], [1], [2], [10], [11], [12], [20], [21]], np.float32),
        "actions": np.arange(8)[:, None] / 4,
        "rewards": np.arange(8.0),
        "terminals": np.arange(8) == 2,
        "timeouts": np.arange(8) == 5,
    }


def summary(dataset):
    return [
        (each.observations.ravel().tolist(), each.rewards.tolist(), each.terminated, each.truncated)
        for each in dataset.episodes()
    ]


def test_d4rl_arrays_never_join_two_episodes(tmp_path):
    expected = [
        ([0, 1, 2, 2], [0, 1, 2], True, False),
        ([10, 11, 12], [3, 4], False, True),
        ([20, 21], [6], False, False),
    ]
    assert summary(dataset := Dataset.from_arrays(d4rl_arrays())) == expected
    assert dataset.action_space == gymnasium.spaces.Box(-1.75, 1.75, (1,), np.float64)
    with h5py.File(tmp_path / "d4rl.hdf5", "w") as file:
        file.update(d4rl_arrays() | {"infos/goal": np.zeros(8)})
        assert summary(Dataset.from_arrays(file)) == expected
    messy = {
        name.title(): array.reshape(8, 1).astype(float).tolist()
        for name, array in d4rl_arrays().items()
    }
    assert summary(Dataset.from_arrays(messy)) == expected

    arrays = d4rl_arrays() | {"actions": np.arange(8)[:, None] % 3}
    arrays["next_observations"] = arrays["observations"] + 1
    del arrays["timeouts"]
    dataset = Dataset.from_arrays(arrays)
    assert [each[0] for each in summary(dataset)] == [
        [0, 1, 2, 3],
        [10, 11, 12, 13],
        [20, 21, 22],
    ]
    assert dataset.action_space == gymnasium.spaces.Discrete(3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": {"arm": np.zeros(8)}}, "one array, not a dictionary"),
        ({"terminals": None}, "no 'terminals'"),
        ({"actions": np.zeros(7)}, r"actions has the shape \(7,\)"),
        ({"rewards": np.zeros((8, 2))}, "one value a step"),
        ({"actions": np.zeros((8, 2), int)}, "Pass action_space"),
        ({"terminals": np.full(8, 0.99)}, r"terminals\[0\] is 0.99"),
        ({"terminations": np.zeros(8)}, "both 'terminals' and 'terminations'"),
        ({"next_observations": np.zeros((8, 2))}, r"next_observations has the shape \(8, 2\)"),
        ({"actions": np.array([0.5] * 7 + [np.nan])}, r"actions\[7\] is NaN"),
    ],
)
def test_bad_arrays_are_named(change, message):
    arrays = {name: each for name, each in (d4rl_arrays() | change).items() if each is not None}
    with pytest.raises(ValueError, match=message):
        Dataset.from_arrays(arrays)


def test_an_interrupted_recording_keeps_its_steps(tmp_path):
    driver = Driver(envs := make_vec("CartPole-v1", 4), 0)

    def tiring(_):
        if driver.steps > 100:
            raise KeyboardInterrupt
        return [0] * 4

    with pytest.raises(KeyboardInterrupt), DatasetWriter(tmp_path, envs) as writer:
        driver.on_step(writer.add)
        driver.run(tiring, steps=1000)
    assert len(Dataset(tmp_path)) == driver.steps


@contextlib.contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 2000])
def test_a_failed_write_keeps_every_whole_chunk_and_names_its_file(tmp_path, small_chunks, room):
    envs = tallies()
    writer = DatasetWriter(tmp_path, envs)
    driver = driven(envs, writer, 2000)
    with files_of_at_most(room):
        for call in (lambda: driver.run(policy, 2000), writer.close):
            with pytest.raises(OSError, match=rf"too large: '{tmp_path}/steps-\d+-\w+.npy'"):
                call()
    kept = Dataset(tmp_path, seed=0)
    rows = sum(len(np.load(path)["marks"]) for path in tmp_path.glob("steps-*"))
    assert kept.stats()["places"] == rows > 1000
    assert_transitions_are_right(envs, kept.sample(300), 1, 0.99)
    writer.close()  # there is room again
    whole = Dataset(tmp_path, seed=0)
    assert driver.steps - envs.num_envs <= len(whole) <= driver.steps
    assert_transitions_are_right(envs, whole.sample(300, 2), 2, 0.99)


def walks(episodes=2, length=5):
    """Steps of episodes that no flag divides, in float64."""
    paths = np.random.default_rng(0).normal(size=(episodes, length + 1, 3)).cumsum(axis=1)
    count = episodes * length
    return {
        "observations": paths[:, :-1].reshape(count, 3),
        "next_observations": paths[:, 1:].reshape(count, 3),
        "actions": np.arange(count) % 2,
        "rewards": np.arange(count),
        "terminals": np.zeros(count),
    }


def rewards_by_episode(arrays, **spaces):
    return [each.rewards.tolist() for each in Dataset.from_arrays(arrays, **spaces).episodes()]


TWO_OF_FIVE = [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
ROUNDINGS = {
    "float32": lambda array: array.astype(np.float32),
    "float16": lambda array: array.astype(np.float16),
    "bfloat16": lambda array: torch.tensor(array).bfloat16(),
    "a list of float32": lambda array: array.astype(np.float32).tolist(),
    "six decimals": lambda array: array.round(6),
    "arithmetic": lambda array: array * 0.1 / 0.1,
    "another axis": lambda array: array[:, None],
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("name", ["observations", "next_observations"])
def test_rounding_one_array_of_observations_changes_no_episode(name, rounding):
    arrays = walks()
    arrays[name] = ROUNDINGS[rounding](arrays[name])
    assert rewards_by_episode(arrays) == TWO_OF_FIVE


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_missing_or_huge_reading_neither_makes_nor_hides_an_ending(value):
    arrays = walks()
    arrays["observations"][:, 0] = arrays["next_observations"][:, 0] = value
    assert rewards_by_episode(arrays) == TWO_OF_FIVE


@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.float64])
def test_a_small_jump_in_large_observations_ends_an_episode(dtype):
    times = 16_000_000 + np.array([0, 1, 2, 3, 4, 6, 7, 8, 9, 10])
    arrays = walks() | {"observations": times.astype(dtype), "next_observations": times + 1}
    assert rewards_by_episode(arrays) == TWO_OF_FIVE


def test_the_log_of_a_vector_env_is_dealt_back_to_its_envs():
    turns = np.arange(10).reshape(2, 5).T.ravel()
    assert rewards_by_episode({name: each[turns] for name, each in walks().items()}) == TWO_OF_FIVE


def test_observations_that_do_not_follow_on_are_named():
    with pytest.warns(UserWarning, match="right for shuffled steps") as caught:
        episodes = rewards_by_episode({name: each[::-1] for name, each in walks().items()})
    assert episodes == [[reward] for reward in range(10)][::-1] and caught[0].filename == __file__
    arrays = walks()
    arrays["next_observations"] += 0.02
    with pytest.raises(ValueError, match=r"next_observations\[0\] is near observations\[1\]"):
        Dataset.from_arrays(arrays)


@pytest.mark.parametrize(
    ("name", "space", "value", "message"),
    [
        ("actions", gymnasium.spaces.Discrete(2), 2, r"actions\[9\] is 2.0, which is outside"),
        ("actions", gymnasium.spaces.Discrete(2), -1, "outside"),
        ("actions", gymnasium.spaces.Discrete(2), 0.5, "cannot hold 0.5"),
        ("actions", gymnasium.spaces.Box(0, 1, (1,)), 1.001, "outside"),
        ("actions", gymnasium.spaces.MultiBinary(1), 2, "outside"),
        ("actions", gymnasium.spaces.MultiDiscrete([2]), 2, "outside"),
        ("observations", gymnasium.spaces.Box(-9, 9, (3,)), np.nan, r"\[9, 0\] is nan"),
        ("next_observations", gymnasium.spaces.Box(-9, 9, (3,)), 10, r"next_\w+\[9, 0\] is 10"),
    ],
)
def test_values_outside_a_given_space_are_refused_at_once(tmp_path, name, space, value, message):
    arrays = {key: each.astype(float) for key, each in walks().items()}
    spaces = {"action_space" if name == "actions" else "observation_space": space}
    assert rewards_by_episode(arrays, **spaces) == TWO_OF_FIVE
    arrays[name][9] = value
    with pytest.raises(ValueError, match=message):
        Dataset.from_arrays(arrays, tmp_path / "new", **spaces)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("dtypes", [(np.float32, np.float64), (np.float64, np.float32)])
def test_a_value_at_a_bound_is_inside_in_any_precision(dtypes):
    space = gymnasium.spaces.Box(dtypes[0](-0.1), dtypes[0](0.1), (1,), dtypes[0])
    arrays = walks() | {"actions": np.full(10, 0.1, dtypes[1])}
    assert Dataset.from_arrays(arrays, action_space=space).sample(1).action[0] in space
