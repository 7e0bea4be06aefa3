import contextlib
import json

import gymnasium
import numpy as np
import pytest
from envbatch._tools.cli import main
from envbatch.replay import Dataset
from experience_support import assert_same_episodes, collected

minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def local_minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Blackjack-v1", "ALE/Pong-v5"])
def test_minari_reads_our_export_and_gives_it_back(tmp_path, env_id):
    dataset = collected(tmp_path / "data", env_id, 120)
    with pytest.warns(match="preset 'ale'") if "Pong" in env_id else contextlib.nullcontext():
        dataset.to_minari("ours/random-v0", description="random play")
    theirs = minari.load_dataset("ours/random-v0")
    assert theirs.total_steps == len(dataset)
    assert_same_episodes(dataset, theirs)
    for ours, episode in zip(dataset.episodes(), theirs, strict=True):
        assert (episode.terminations.sum(), episode.truncations[-1]) == (
            ours.terminated,
            not ours.terminated,
        )
    assert (theirs.env_spec is None) == ("Pong" in env_id)  # whose plain env is not preprocessed
    assert_same_episodes(Dataset.from_minari("ours/random-v0"), theirs)
    assert Dataset.from_minari("ours/random-v0").recipe == dataset.recipe
    with pytest.raises(FileExistsError):
        dataset.to_minari("ours/random-v0")


@pytest.mark.filterwarnings("ignore:.* is set to None")
def test_what_minari_wrote_is_imported(tmp_path):
    env, buffers = gymnasium.make("CartPole-v1", max_episode_steps=15), []
    for seed in range(12):
        episode = minari.data_collector.EpisodeBuffer(
            observations=[env.reset(seed=seed)[0]], actions=[]
        )
        while not any(episode.terminations + episode.truncations):
            episode.actions.append(env.action_space.sample())
            columns = (
                episode.observations,
                episode.rewards,
                episode.terminations,
                episode.truncations,
            )
            for column, value in zip(columns, env.step(episode.actions[-1]), strict=False):
                column.append(value)
        buffers.append(episode)
    theirs = minari.create_dataset_from_buffers("theirs-v0", buffers, env)
    dataset = Dataset.from_minari(theirs, tmp_path / "copy")
    assert_same_episodes(Dataset(tmp_path / "copy"), theirs)
    assert [each.terminated for each in dataset.episodes()] == [
        each.terminations[-1] for each in theirs
    ]
    assert dataset.env_id == "CartPole-v1"

    path = tmp_path / "minari" / "theirs-v0" / "data" / "metadata.json"
    metadata = json.loads(path.read_text())
    del metadata["action_space"]
    path.write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match="runs code"):
        Dataset.from_minari("theirs-v0")


@pytest.mark.slow
def test_d3rlpy_reads_our_export(tmp_path):
    import d3rlpy

    dataset = collected(tmp_path / "data", "Pendulum-v1", 800)
    dataset.to_minari("pendulum-v0")
    buffer, env = d3rlpy.datasets.get_minari("pendulum-v0")
    assert env.observation_space == dataset.observation_space
    for ours, theirs in zip(dataset.episodes(), buffer.episodes, strict=True):
        assert np.array_equal(ours.actions, theirs.actions)
        assert np.allclose(ours.rewards, theirs.rewards[:, 0])
    # It joins all the observations without dropping the final ones, so later episodes are shifted.
    assert np.array_equal(
        next(dataset.episodes()).observations[:-1], buffer.episodes[0].observations
    )


def test_minari_recovers_the_env_that_was_played(tmp_path):
    flags = "--env-arg is_slippery=False max_episode_steps=3 --wrapper FrameStackObservation(2)"
    main([*f"collect FrozenLake-v1 --steps 90 {flags} --out".split(), str(tmp_path / "data")])
    exported = Dataset(tmp_path / "data").to_minari("ours/lake-v0")
    env = minari.load_dataset("ours/lake-v0").recover_environment()
    for episode in Dataset(tmp_path / "data").episodes():
        env.reset()
        results = [env.step(action) for action in episode.actions]
        assert [each[0].tolist() for each in results] == episode.observations[1:].tolist()
        assert results[-1][3] == (len(episode) == 3)

    # As in a dataset that another program made, which has only Gymnasium's spec.
    exported.storage.update_metadata({"envbatch_recipe": ""})
    with Dataset.from_minari("ours/lake-v0").make_envs(num_workers=1) as envs:
        envs.reset()
        results = [envs.step([2]) for _ in range(3)]
    assert (results[-1][0].tolist(), results[-1][3].tolist()) == ([[2, 3]], [True])


def test_an_export_names_no_env_that_would_play_differently(tmp_path):
    flags = "collect CartPole-v1 --steps 30 --wrapper NormalizeReward --out"
    main([*flags.split(), str(tmp_path / "data")])
    with pytest.warns(UserWarning, match="names no env.*NormalizeReward"):
        assert Dataset(tmp_path / "data").to_minari("ours/scaled-v0").env_spec is None
    assert Dataset.from_minari("ours/scaled-v0").make_envs().return_rms.count > 30
