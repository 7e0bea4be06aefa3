"""Files that released versions wrote still open whole. Never rewrite one; add to them.

Each snapshot and pickle was taken where `played_to_the_mark` stops, so the live reference says
what must follow. The agent is a trained one, so it must still solve its env.
"""

import gzip
import pickle
import shutil

import envbatch
import gymnasium
import numpy as np
import pytest
from atari_pairs import ale_pair, raw_pair
from envbatch import make_vec
from envbatch._tools.check.compare import EXACT_TOLERANCE, SideBySide
from envbatch.learn import Run, from_json, load
from gymnasium.envs.registration import EnvSpec
from support import IDS, PINPAD, STORED, Corners, assert_same, build_plugin

MARK = 13
ARGUMENTS = {"max_episode_steps": 9}


def actions_at(step, envs):
    space = envs.single_action_space
    if isinstance(space, gymnasium.spaces.Discrete):
        return np.full(envs.num_envs, step * 7 // 3 % space.n)
    return np.full((envs.num_envs, 1), np.sin(step), np.float32)


def played_to_the_mark(envs):
    envs.reset(seed=42)
    for step in range(MARK):
        envs.step(actions_at(step, envs))
    return envs


def assert_carries_on(envs, env_id, **arguments):
    reference = gymnasium.make_vec(env_id, envs.num_envs, "sync", **ARGUMENTS, **arguments)
    pair = SideBySide(envs, played_to_the_mark(reference), EXACT_TOLERANCE)
    for step in range(MARK, MARK + 30):
        pair.step(actions_at(step, envs))
    assert pair.played.terminations + pair.played.truncations >= 2


@pytest.mark.parametrize("env_id", IDS)
def test_snapshot_version_1(env_id):
    envs = make_vec(env_id, exact=True, **ARGUMENTS)
    envs.restore([(STORED / "snapshot-1" / f"{env_id}.bin").read_bytes()])
    assert_carries_on(envs, env_id)


def carry_on_in_atari(pair, stored_frames):
    """The stack's frames stay as stored, by a release whose resizing could be 1 off."""
    played_to_the_mark(pair.reference)
    for step, old in enumerate(range(stored_frames, 0, -1), MARK):
        ours, *rest = pair.ours.step(actions_at(step, pair.ours))
        expected, *expected_rest = pair.reference.step(actions_at(step, pair.ours))
        assert np.abs(ours[:, :old].astype(int) - expected[:, :old]).max() <= 1
        pair.compare("the new frames", [ours[:, old:], rest], [expected[:, old:], expected_rest])
    for step in range(MARK + stored_frames, MARK + 60):
        pair.step(actions_at(step, pair.ours))


@pytest.mark.parametrize(("game", "make_pair"), [("Breakout", ale_pair), ("Pitfall2", raw_pair)])
def test_atari_snapshot_version_1(game, make_pair):
    pair = make_pair(f"ALE/{game}-v5", max_num_frames_per_episode=120)
    pair.ours.restore([gzip.decompress((STORED / "snapshot-1" / f"{game}.bin.gz").read_bytes())])
    carry_on_in_atari(pair, stored_frames=3 if make_pair is ale_pair else 0)
    assert pair.played.truncations > 0


def test_atari_pickle_version_1():
    pair = ale_pair("ALE/Pong-v5", 2, stack_num=2)
    pair.ours = pickle.loads(gzip.decompress((STORED / "atari-pickle-1.pickle.gz").read_bytes()))
    carry_on_in_atari(pair, stored_frames=1)
    assert pair.played.rewards > 0


def test_pickle_version_1():
    envs = pickle.loads((STORED / "pickle-1.pickle").read_bytes())
    assert (envs.batch_size, envs.get_attr("label")) == (2, ("a", "b", "c"))
    assert_carries_on(envs, "Pendulum-v1", g=3.7)


@pytest.mark.parametrize("algorithm", ["dqn", "ppo"])
def test_agent_version_3_with_config_and_checkpoint_version_1(algorithm, tmp_path):
    """Each ran for 96 steps, on 4 of CartPole."""
    run = Run(shutil.copytree(STORED / "run-1" / algorithm, tmp_path / "run"), resume=True)
    envs, saved = make_vec("CartPole-v1", 4), load(run.folder)
    agent = from_json(run.folder, device="cpu").fit_online(envs, saved.steps, run=run)
    observations = np.array(envs.get_attr("state"))
    assert agent.steps == saved.steps >= 96
    assert agent.observation_scaler == "standard"
    assert (agent.predict_value(observations) == saved.predict_value(observations)).all()
    assert max(envs.get_attr("_elapsed_steps")) > 0

    agent = from_json(run.folder, device="cpu").fit_online(envs, 192, run=run)
    assert agent.updates > saved.updates > 0
    if algorithm == "dqn":
        assert len(agent.replay) == agent.steps


def test_agent_version_2():
    agent = load(STORED / "agent-2")
    assert agent.conv_channels == [4, 4, 4]
    assert agent.predict([Corners().picture(corner) for corner in range(4)]).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_agent_version_1():
    agent, envs = load(STORED / "agent-1"), gymnasium.make_vec("CartPole-v1", 4, "sync")
    assert (agent.seed, agent.hidden_sizes) == (3, [16, 16])
    observations, _ = envs.reset(seed=0)
    for _ in range(300):
        observations, _, terminated, *_ = envs.step(agent.predict(observations))
        assert not terminated.any()


def test_pickles_and_specs_that_name_the_first_releases_modules(tmp_path):
    """The driver had taken both steps of each of three episodes, from the seed 42."""
    stored = pickle.loads((STORED / "objects-1.pickle").read_bytes())
    assert stored["functions"] == [make_vec, envbatch.register_native, envbatch.get_include]
    assert type(stored["buffers"]) is envbatch.Buffers and stored["step"].is_last.all()

    twin = envbatch.Driver(make_vec("CartPole-v1", 3, exact=True, max_episode_steps=2), seed=42)
    twin.run(lambda _: [0] * 3, steps=6)
    steps = []
    for driver in (stored["driver"], twin):
        driver.on_step(steps.append)
        driver.run(lambda _: [0] * 3, steps=3)
    assert len(steps) == 2 and steps[0].is_first.all()
    assert_same(steps[0].next_observation, steps[1].next_observation)

    alias, plugin = (EnvSpec.from_json(stored[name]) for name in ("alias", "plugin"))
    assert gymnasium.make_vec(alias, 2).backend == "native"
    plugin.kwargs["library"] = str(build_plugin(PINPAD, tmp_path))
    assert make_vec(plugin).backend == "native"
    assert gymnasium.make(plugin).reset(seed=0)[0].shape == (64, 64, 3)
