"""MultiDiscrete and MultiBinary actions, and action masks."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import ProcessVectorEnv, make_vec
from envbatch.learn import DQN, EnvReturn, load
from envbatch.learn._masks import as_masks
from envbatch.learn._networks.choices import Choices
from envbatch.replay import Dataset
from gymnasium.spaces import Discrete, MultiBinary, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as some
from learning_support import (
    Walk,
    assert_resumes_exactly,
    command,
    random_play,
    several,
    small,
    train_briefly,
)
from support import assert_same

QUICK = {"hidden_sizes": [32], "learning_rate": 1e-2}
SPACES = [
    MultiDiscrete([2, 4, 3], start=[0, -2, 5], dtype=np.int16),
    MultiDiscrete([[2, 3], [1, 2]]),
    MultiBinary([2, 2]),
]


class Copy(gymnasium.Env):
    """One step, which pays for each choice that equals the observation's."""

    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.action_space.seed(int(self.np_random.integers(2**30)))
        self.seen = self.action_space.sample()
        return self.seen, {}

    def step(self, action):
        assert action.dtype == self.action_space.dtype and action in self.action_space
        return self.seen, float((action == self.seen).mean()), True, False, {}


class Fenced(Walk):
    """Pays the action's number, and forbids 2 and 3 but for the first step. It may not be told."""

    def __init__(self, terminates=True, source="info"):
        super().__init__(terminates)
        self.action_space, self.source = Discrete(4), source

    def allowed(self):
        is_over = self.count == 3 and self.terminates
        return np.array([not is_over] * 2 + [self.count == 0] * 2, np.int8)

    def __getattr__(self, name):
        if name != "action_masks" or self.source != "method":
            raise AttributeError(name)
        return lambda: self.allowed().tolist()

    def info(self):
        return {"action_mask": self.allowed()} if self.source == "info" else {}

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self.info()

    def step(self, action):
        assert self.allowed()[action]
        seen, _, terminated, truncated, _ = super().step(action)
        return seen, float(action), terminated, truncated, self.info()


@given(counts=some.lists(some.integers(1, 5), min_size=1, max_size=4))
def test_choices_are_independent_softmaxes(counts):
    logits = torch.randn(6, sum(counts), generator=torch.Generator().manual_seed(0))
    each = [torch.distributions.Categorical(logits=part) for part in logits.split(counts, 1)]
    choices = Choices(counts)
    actions = choices.mode(logits)
    assert actions.T.tolist() == [one.mode.tolist() for one in each]
    log_probs = sum(one.log_prob(taken) for one, taken in zip(each, actions.T, strict=True))
    torch.testing.assert_close(
        choices.log_prob_and_entropy(logits, actions),
        (log_probs, sum(one.entropy() for one in each)),
    )
    mixed = torch.cat([0.9 * one.probs + 0.1 / one.probs.shape[1] for one in each], 1)
    torch.testing.assert_close(choices.mixed(logits, 0.1).exp(), mixed)
    assert torch.equal(choices.mode(choices.one_hot(actions)), actions)


@pytest.mark.thorough
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_ppo_learns_several_choices_at_once(space, tmp_path):
    agent = small("PPO", reward_scale=1, minibatches=1, **QUICK)
    agent.fit_online(several(lambda: Copy(space)), 2500).save(tmp_path)
    space.seed(0)
    wanted = np.array([space.sample() for _ in range(20)])
    assert_same(load(tmp_path).predict(wanted), wanted)
    assert_same(agent.predict(wanted[0]), wanted[0])


def test_each_choice_keeps_to_its_part_of_a_mask():
    agent = small("PPO").fit_online(several(lambda: Copy(SPACES[0])), 1)
    parts = np.int8([0, 1]), np.int8([0, 0, 1, 0]), np.int8([1, 0, 0])
    flat = np.concatenate(parts)
    for mask in (parts, flat, flat.tolist(), torch.from_numpy(flat).bool()):
        assert agent.predict([0, 0, 5], action_mask=mask).tolist() == [1, 0, 5]
    assert agent.predict([[0, 0, 5]] * 2, action_mask=[parts] * 2).tolist() == [[1, 0, 5]] * 2
    assert as_masks(np.eye(2)[None], [2, 2], (1,)).tolist() == [[True, False, False, True]]


@pytest.mark.parametrize("source", ["info", "method"])
@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_no_forbidden_action_is_taken(algorithm, source, mode):
    envs = several(lambda: Fenced(source=source), 3, mode)
    agent = small(algorithm, masked=True).fit_online(envs, 72)
    assert 0 <= EnvReturn(envs, 3)(agent) <= 5


@pytest.mark.thorough
@pytest.mark.parametrize("terminates", [True, False])
def test_dqn_values_only_what_will_be_allowed(terminates, mode):
    own = {"batch_size": 64, "target_period": 10, "n_step": 2, "last_epsilon": 0, "gamma": 0.5}
    agent = small("DQN", masked=True, **QUICK, **own)
    agent.fit_online(several(lambda: Fenced(terminates), 8, mode), 1200)
    masks = [[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]]
    assert agent.predict([0, 1, 2], action_mask=masks).tolist() == [3, 1, 1]
    expected = [3.75, 1.5, 1] if terminates else [4, 2, 2]
    np.testing.assert_allclose(
        agent.predict_value([0, 1, 2], action_mask=masks), expected, atol=0.2
    )


def test_a_target_has_the_mask_after_the_last_step_of_its_window():
    agent = small("DQN", masked=True).fit_online(make_vec("Taxi-v4", 4, max_episode_steps=9), 80)
    batch = agent.replay.sample(50, n_step=3)
    taxi = gymnasium.make("Taxi-v4").unwrapped
    expected = np.array([taxi.action_mask(int(each)) for each in batch.next_observation], bool)
    assert_same(agent.replay._last_extra("next_action_mask", batch.index, 3), expected)


@pytest.mark.thorough
def test_the_method_is_reached_through_wrappers_on_workers():
    def make():
        return gymnasium.wrappers.TimeLimit(Fenced(source="method"), 2)

    with ProcessVectorEnv([make] * 2) as envs:
        assert small("PPO", masked=True).fit_online(envs, 32).steps == 32


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_a_resumed_run_has_its_masks(algorithm, tmp_path):
    def train(**keywords):
        envs = make_vec("Taxi-v4", 4, max_episode_steps=9)
        return small(algorithm, masked=True).fit_online(envs, 64, **keywords)

    assert_resumes_exactly(train, tmp_path, [32])


@pytest.mark.thorough
def test_the_commands_keep_to_the_masks(tmp_path):
    run, data = tmp_path / "run", tmp_path / "data"
    command(
        "train dqn Taxi-v4 --steps 64 --env-arg max_episode_steps=9 --set masked=True --out", run
    )
    command("collect --steps 200 --epsilon 0.5 --agent", run, "--out", data)
    taxi, batch = gymnasium.make("Taxi-v4").unwrapped, Dataset(data).sample(200)
    for seen, taken in zip(batch.observation, batch.action, strict=True):
        assert taxi.action_mask(int(seen))[taken]
    assert DQN(masked=True).fit(data, 2).updates == 2


@functools.cache
def masked_ppo():
    return small("PPO", masked=True).fit_online(several(Fenced), 1)


def test_a_masked_agent_warns_if_it_is_given_no_mask():
    with pytest.warns(UserWarning, match="action_mask"):
        masked_ppo().predict(0)
    with pytest.warns(UserWarning, match="action_mask"):
        small("DQN", masked=True).fit_online(several(Fenced), 1).predict_value(0)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: masked_ppo().predict([0, 1], action_mask=[1, 1, 1, 1]), ValueError, r"\(2, 4\)"),
        (lambda: masked_ppo().predict(0, action_mask=[0, 0, 0, 0]), ValueError, "no action"),
        (lambda: masked_ppo().predict(0, action_mask=[0, 1, 2, 3]), ValueError, "only 1 or True"),
        (lambda: train_briefly(small("PPO", masked=True)), ValueError, "no 'action_mask'"),
        (
            lambda: small("PPO", masked=True).fit_online(make_vec("Pendulum-v1"), 1),
            ValueError,
            "discrete",
        ),
        (lambda: small("DQN", masked=True).fit(random_play("CartPole-v1")), ValueError, "extra"),
        (
            lambda: small("DQN").fit_online(several(lambda: Copy(SPACES[2])), 1),
            ValueError,
            "Use PPO",
        ),
        (
            lambda: train_briefly(small("SAC"), 4).predict([0] * 3, action_mask=[1]),
            TypeError,
            "PPO",
        ),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
