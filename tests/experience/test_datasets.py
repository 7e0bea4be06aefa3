import gymnasium
import h5py
import numpy as np
import pytest
from envbatch import Driver, make_vec
from envbatch.replay import Dataset, DatasetWriter, Replay, _folder
from experience_support import (
    assert_same_episodes,
    assert_transitions_are_right,
    collected,
    driven,
    locate,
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


@pytest.mark.parametrize("env_id", ["pendulum-v1", "Blackjack-v1", "LunarLander-v3"])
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
        ({"terminals": None}, "no 'terminals'"),
        ({"actions": np.zeros(7)}, r"actions has the shape \(7,\)"),
        ({"rewards": np.zeros((8, 2))}, "one value a step"),
        ({"actions": np.zeros((8, 2), int)}, "Pass action_space"),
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
