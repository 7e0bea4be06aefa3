import numpy as np
import pytest
import torch
from envbatch import learn, make_vec
from envbatch.learn._networks import q_functions
from envbatch.learn._networks.heads import Distribution, squashed_sample
from envbatch.learn._networks.optimiser import Adam, flatten_weights
from envbatch.learn._networks.parts import PARTS, make_part
from hypothesis import given
from hypothesis import strategies as some
from learning_support import random_play, small, train_briefly
from support import assert_same
from torch import distributions, nn


@pytest.fixture
def own_parts(monkeypatch):
    for kind, named in PARTS.items():
        monkeypatch.setitem(PARTS, kind, dict(named))


def observed(kind, part, values, pieces=3):
    scaler = make_part(kind, part, values.shape[1:])
    for piece in values.tensor_split(pieces):
        scaler.observe(piece)
    return scaler


@pytest.mark.parametrize("name", ["none", "pixel", "min_max", "standard"])
@given(seed=some.integers(0, 1000), scale=some.sampled_from([0, 1e-3, 1, 1e4]))
def test_scalers_are_reversible(name, seed, scale):
    values = torch.from_numpy(np.random.default_rng(seed).normal(3, 1, (30, 2)) * scale).float()
    scaler = observed("observation_scaler", name, values)
    torch.testing.assert_close(scaler.reverse(scaler(values)), values, atol=1e-5 * scale, rtol=1e-5)


def test_scalers_give_what_their_names_say():
    values = torch.from_numpy(np.random.default_rng(0).normal(1000, 3, (90, 2))).float()
    scaled = observed("observation_scaler", "standard", values)(values)
    np.testing.assert_allclose([scaled.mean(0), scaled.std(0, correction=0) - 1], 0, atol=1e-4)
    scaled = observed("action_scaler", "min_max", values)(values)
    np.testing.assert_allclose(torch.stack(scaled.aminmax(dim=0)), [[-1, -1], [1, 1]], atol=1e-4)
    rewards = torch.tensor([-2.0, 0, 6])
    for part, expected in [
        ("clip", [-1, 0, 1]),
        ({"name": "multiply", "factor": 0.5}, [-1, 0, 3]),
        ("min_max", [0, 0.25, 1]),
    ]:
        assert observed("reward_scaler", part, rewards)(rewards).tolist() == expected


def test_offline_scalers_take_their_statistics_from_the_dataset():
    data = random_play("Pendulum-v1")
    agent = small("IQL", observation_scaler="Standard", reward_scaler="standard").fit(data, 1)
    seen = np.concatenate([episode.observations[:-1] for episode in data.episodes()])
    paid = np.concatenate([episode.rewards for episode in data.episodes()])
    np.testing.assert_allclose(agent._observations.parts[0].scaler.spread, seen.std(0), rtol=1e-4)
    assert agent._rewards.centre.item() == pytest.approx(paid.mean())


def test_quantile_regression_finds_the_quantiles():
    draws = torch.linspace(0, 800, 401)[None]
    guess = torch.zeros(1, 4, requires_grad=True)
    for _ in range(100):
        [slope] = torch.autograd.grad(q_functions.Quantile(4).loss(guess, draws).sum(), guess)
        guess.data -= 1000 * slope
    np.testing.assert_allclose(guess.detach()[0], [100, 300, 500, 700], atol=3)


@pytest.mark.parametrize("max_norm", [None, 0.1])
def test_the_optimiser_is_torchs_adam(max_norm):
    def network():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))

    ours, theirs, inputs = network(), network(), torch.randn(20, 8, 3)
    adam = Adam(ours, flatten_weights(ours), 1e-5, max_norm)
    adam.rate.fill_(0.01)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    for batch in inputs:
        adam.minimise((ours(batch) - 1).square().mean())
        reference.zero_grad()
        (theirs(batch) - 1).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or np.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_densities_are_torchs():
    torch.manual_seed(0)
    outputs, noise, choices = torch.randn(7, 4), torch.randn(7, 4), torch.arange(7) % 4
    expected = distributions.Categorical(logits=outputs)
    torch.testing.assert_close(
        Distribution(4, True).log_prob_and_entropy(outputs, choices),
        (expected.log_prob(choices), expected.entropy()),
    )
    normal = Distribution(4, False)
    normal.log_std.data = torch.randn(4)
    expected = distributions.Independent(distributions.Normal(outputs, normal.log_std.exp()), 1)
    torch.testing.assert_close(
        normal.log_prob_and_entropy(outputs, noise),
        (expected.log_prob(noise), expected.entropy()[0]),
    )
    actions, log_probs = squashed_sample(outputs.double() / 2, noise[:, :2].double())
    inner = distributions.Normal(outputs[:, :2].double() / 2, (outputs[:, 2:].double() / 2).exp())
    squashed = distributions.TransformedDistribution(inner, distributions.TanhTransform())
    torch.testing.assert_close(log_probs, squashed.log_prob(actions).sum(-1))


def test_registered_parts_train_save_and_load(own_parts, tmp_path):
    class Waves(nn.Module):
        def __init__(self, shapes, hidden_sizes, count):
            super().__init__()
            self.layer = nn.Linear(shapes[-1][0], count)

        def forward(self, inputs):
            return self.layer(inputs[-1]).sin()

    class Peak(learn.Scaler):
        def __init__(self, shape):
            super().__init__(shape)
            self.register_buffer("peak", torch.full(shape, 1e-3))

        def observe(self, values):
            self.peak.copy_(self.peak.maximum(values.abs().amax(0)))

        def forward(self, values):
            return values / self.peak

    class Absolute:
        atoms = 1

        def loss(self, predicted, target):
            return (predicted - target).abs().sum(-1)

    parts = {"encoder": Waves, "observation_scaler": Peak, "q_function": Absolute}
    for kind, part in parts.items():
        learn.register(kind, "own", part)
    chosen = dict.fromkeys(parts, "own") | {"encoder": {"name": "own", "count": 5}}
    agent = train_briefly(small("SAC", **chosen), 60)
    agent.save(tmp_path)
    observations = make_vec("Pendulum-v1", 5).reset(seed=0)[0]
    assert_same(learn.load(tmp_path).predict(observations), agent.predict(observations))
    assert agent._actor.last.in_features == 5
    assert agent._observations.parts[0].scaler.peak.min() > 0.5

    del PARTS["encoder"]["own"]
    with pytest.raises(ValueError, match=r"needs a part.*'own'.*register"):
        learn.load(tmp_path)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: learn.register("encoder", "MLP", nn.Identity), "is built in"),
        (lambda: learn.register("decoder", "own", nn.Identity), "kind must be one of"),
        (lambda: learn.DQN(q_function="median"), "must be one of 'mean', 'quantile'"),
        (lambda: train_briefly(small("DQN", encoder="nature_cnn")), "needs an image"),
        (lambda: train_briefly(small("DQN", encoder={"name": "mlp", "depth": 2})), "depth"),
    ],
)
def test_a_wrong_part_is_named(own_parts, misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse()
