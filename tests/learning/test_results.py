"""What the default flags reach, scored in plain Gymnasium. `-rP` shows the scores."""

import functools

import numpy as np
import pytest
from envbatch import Driver, make_vec
from envbatch._tools.cli import main
from envbatch.learn import EnvReturn, load
from envbatch.replay import Dataset, DatasetWriter

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
TEACHERS = {"CartPole-v1": "ppo", "Pendulum-v1": "sac"}


def trained_score(capsys, *arguments):
    main(["train", *map(str, arguments)])
    return float(capsys.readouterr().out.split()[-1])


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    @functools.cache
    def teacher(env_id):
        folder = tmp_path_factory.mktemp("teacher")
        main(["train", TEACHERS[env_id], env_id, "--out", str(folder)])
        return load(folder)

    @functools.cache
    def dataset(env_id, is_mixed):
        """If mixed, each env acts at random more often than the last, from never to always."""
        envs, folder = make_vec(env_id, 20), tmp_path_factory.mktemp("data")
        random, epsilons = np.random.default_rng(0), np.linspace(0, is_mixed, 20)
        envs.action_space.seed(0)

        def policy(observations):
            greedy = teacher(env_id).predict(observations)
            return np.where(random.random(20) < epsilons, envs.action_space.sample().T, greedy.T).T

        with DatasetWriter(folder, envs) as writer:
            driver = Driver(envs, seed=100)
            driver.on_step(writer.add)
            driver.run(policy, 100_000)
        whole = [each for each in Dataset(folder).episodes() if each.terminated or each.truncated]
        return folder, np.mean([each.rewards.sum() for each in whole])

    return dataset


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("algorithm", "env_id", "least"),
    [
        ("ppo", "CartPole-v1", 475),
        ("ppo", "Acrobot-v1", -110),
        ("dqn", "CartPole-v1", 475),
        ("dqn", "Acrobot-v1", -200),
        ("sac", "Pendulum-v1", -250),
        ("ppo", "MiniGrid-DoorKey-5x5-v0", 0.9),
    ],
)
def test_online_learners_solve_their_envs(algorithm, env_id, least, seed, tmp_path, capsys):
    score = trained_score(capsys, algorithm, env_id, "--seed", seed, "--out", tmp_path)
    print(score)
    assert score >= least


@pytest.mark.parametrize("seed", range(3))
def test_dreamer_balances_the_pole(seed, tmp_path, capsys):
    score = trained_score(capsys, "dreamer", "CartPole-v1", "--seed", seed, "--out", tmp_path)
    print(score)
    assert score >= 450


@pytest.mark.parametrize(("env_id", "least"), [("HalfCheetah-v5", 4000), ("Ant-v5", 2500)])
def test_what_ppo_learns_on_fast_physics_holds_in_gymnasium(env_id, least, tmp_path, capsys):
    score = trained_score(capsys, "ppo", env_id, "--physics", "fast", "--out", tmp_path)
    returns = EnvReturn(make_vec(env_id, 50, physics="fast"), 50).returns(load(tmp_path))
    print(f"{score} in Gymnasium, and {returns.mean():.1f} on fast physics")
    assert score >= least and abs(score - returns.mean()) < max(returns.std(), 0.05 * score)
    main(["check", env_id, "--physics", "fast", "--agent", str(tmp_path)])


@pytest.mark.parametrize("env_id", TEACHERS)
@pytest.mark.parametrize("algorithm", ["cql", "iql", "bc"])
def test_offline_learners_beat_mixed_data_or_match_an_expert(
    algorithm, env_id, played, tmp_path, capsys
):
    folder, mean = played(env_id, algorithm != "bc")
    score = trained_score(capsys, algorithm, "--dataset", folder, "--out", tmp_path)
    print(f"{score} from data with {mean:.1f}")
    assert score >= (mean - 0.1 * abs(mean) if algorithm == "bc" else mean + 0.3 * abs(mean))
