"""Agents that carry a state, and PPO with an LSTM or a GRU."""

import warnings

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import Driver, make_vec
from envbatch.learn import PPO, EnvReturn, TDError, load
from envbatch.learn._algorithms.ppo import _PPOTraining
from envbatch.learn._ranks import Ranks
from envbatch.replay import Dataset
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from learning_support import (
    Recall,
    assert_resumes_exactly,
    command,
    random_play,
    several,
    small,
    small_dreamer,
    train_briefly,
    weights_of,
)
from support import DEVICES, assert_same


@pytest.fixture(scope="module", params=["lstm", "gru", "dreamer"])
def agent(request):
    kind = request.param
    new = small_dreamer() if kind == "dreamer" else small("PPO", memory=kind, memory_size=5)
    return new.fit_online(make_vec("Pendulum-v1", 4, max_episode_steps=5), 40)


SEEN = np.random.default_rng(0).normal(size=(3, 4, 3)).astype(np.float32)


def test_a_state_carries_the_past_until_an_episode_starts(agent):
    fresh, fresh_state = agent.predict(SEEN[1], None)
    _, state = agent.predict(SEEN[0], agent.initial_state(4))
    before = state.copy()
    actions, after = agent.predict(SEEN[1], state, [True, False, 1, 0])
    assert_same((actions[::2], after[::2], state), (fresh[::2], fresh_state[::2], before))
    assert (after[1::2] != fresh_state[1::2]).any(1).all()
    assert_same(agent.predict(SEEN[1], torch.from_numpy(state), True), (fresh, fresh_state))
    one, its_state = agent.predict(SEEN[1, 1], state[1].tolist())
    np.testing.assert_allclose([*one, *its_state], [*actions[1], *after[1]], atol=1e-5)


def test_a_call_without_a_state_warns_and_takes_each_observation_for_a_first(agent):
    with pytest.warns(UserWarning, match="has a memory"):
        assert_same(agent.predict(SEEN[0]), agent.predict(SEEN[0], None)[0])


def test_an_agent_without_a_memory_takes_a_state_too():
    agent = train_briefly(small("SAC"), 8)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        actions, state = agent.predict(SEEN[0], state=None, episode_start=np.ones(4))
        assert_same(agent.predict(SEEN[0], state), (actions, agent.initial_state(4)))
        assert_same(agent.predict(SEEN[0]), actions)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda agent: agent.predict(SEEN[0], agent.initial_state(3)), ValueError, "The state"),
        (lambda agent: agent.predict(SEEN[0], None, [0, 1]), ValueError, "episode_start"),
        (lambda agent: agent.predict(SEEN[0], None, [0, 1, 2, 3]), ValueError, "episode_start"),
        (
            lambda agent: agent.predict(SEEN[0, 0], agent.initial_state() * np.nan),
            ValueError,
            "NaN",
        ),
        (lambda agent: TDError(random_play("Pendulum-v1"))(agent), TypeError, "Use EnvReturn"),
    ],
)
def test_misuse_is_named(agent, misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(agent)


def test_the_scorer_a_driver_and_a_loop_of_ones_own_all_play_alike(agent, tmp_path):
    agent.save(tmp_path)
    loaded, envs, rewards = load(tmp_path), agent.make_envs(2), []
    driver = Driver(envs, 0, carry=loaded.initial_state(2))
    driver.on_step(lambda step: rewards.append(step.reward))
    driver.run(loaded.predict, episodes=2)
    observations, state = envs.reset(seed=0)[0], None
    for expected in rewards:
        actions, state = agent.predict(observations, state)
        observations, paid, *_ = envs.step(actions)
        assert_same(paid, expected)
    np.testing.assert_allclose(EnvReturn(envs, 2).returns(agent), np.sum(rewards, 0))


def test_collect_carries_the_state(agent, tmp_path):
    agent.save(tmp_path)
    command("collect --steps 20 --num-envs 2 --agent", tmp_path, "--out", tmp_path / "data")
    for episode in Dataset(tmp_path / "data").episodes():
        state = None
        for seen, taken in zip(episode.observations, episode.actions, strict=False):
            action, state = agent.predict(seen, state)
            np.testing.assert_allclose(action, taken, atol=1e-5)


@pytest.mark.parametrize("memory", ["lstm", "gru"])
def test_ppo_learns_from_the_states_that_it_acted_in(memory, mode):
    """Every value is the one that stepping through that episode alone gives."""
    agent = small("PPO", memory=memory, gae_lambda=0, gamma=1, reward_scale=1, rollout_length=50)
    envs = make_vec("CartPole-v1", 6, autoreset_mode=mode, max_episode_steps=7)
    training, steps = _PPOTraining(agent, [envs], 1, Ranks()), []
    training.reset_envs(0)
    rollout = training._rollout
    samples = []
    for _ in range(2):  # the second begins in the middle of episodes
        rollout.collect(agent._act, training.noise(50, 6, 2), training.stopwatch)
        batch = agent._samples_of(rollout, Ranks())
        real = batch.is_real.view(50, 6)[:, 5].bool()
        samples.append([each.view(50, 6)[real, 5] for each in batch[1:5]])
    actions, _, advantages, returns = (torch.cat(each) for each in zip(*samples, strict=True))

    env = gymnasium.make("CartPole-v1", max_episode_steps=7)
    seen, state = env.reset(seed=5)[0], None
    for action in actions.tolist():
        value, state = agent.predict_value(seen, state=state), agent.predict(seen, state)[1]
        seen, reward, terminated, truncated, _ = env.step(action)
        steps.append((value, reward + (not terminated) * agent.predict_value(seen, state=state)))
        if terminated or truncated:
            seen, state = env.reset()[0], None
    np.testing.assert_allclose(torch.stack([returns - advantages, returns], 1), steps, atol=1e-4)


@pytest.mark.thorough
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("memory", "least", "most"), [("LSTM", 1, 1), ("gru", 1, 1), (None, 0, 0.7)]
)
def test_only_a_memory_recalls(memory, least, most, device):
    settings = {"memory_size": 16, "learning_rate": 1e-2, "reward_scale": 1, "minibatches": 1}
    agent = small("PPO", memory=memory, device=device, **settings)
    agent.fit_online(several(Recall, 16), 3000)
    assert least <= EnvReturn(several(Recall, 50), 50)(agent) <= most


def test_a_resumed_run_has_its_memory(mode, tmp_path):
    def train(**keywords):
        return train_briefly(small("PPO", memory="lstm", epochs=1), 96, mode, **keywords)

    assert_resumes_exactly(train, tmp_path, [32])


def test_two_halves_remember_as_the_whole_batch_does():
    def trained(*sizes):
        halves = [make_vec("Taxi-v4", size, max_episode_steps=5) for size in sizes]
        return weights_of(small("PPO", memory="gru", masked=True, epochs=1).fit_online(halves, 80))

    np.testing.assert_allclose(trained(2, 3), trained(5), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("memory", "seed"), [("lstm", 0), ("lstm", 1), ("lstm", 2), ("gru", 0), ("none", 0)]
)
def test_cartpole_without_its_velocities_needs_a_memory(memory, seed):
    def blind(env):
        return TransformObservation(env, lambda seen: seen[::2], Box(-5, 5, (2,)))

    envs = gymnasium.wrappers.vector.TransformObservation(
        make_vec("CartPole-v1", 128, num_threads=1),
        lambda seen: seen[:, ::2],
        Box(-5, 5, (128, 2)),
        Box(-5, 5, (2,)),
    )
    agent = PPO(memory=memory, seed=seed, device="cpu").fit_online(envs, 500_000)
    score = EnvReturn(gymnasium.make_vec("CartPole-v1", 20, "sync", wrappers=[blind]))(agent)
    print(score)
    assert score < 100 if memory == "none" else score >= 400
