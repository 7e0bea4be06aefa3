import copy
import csv
import pickle
import sys

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch._families import FAMILIES
from envbatch._support.trees import map_leaves
from envbatch.learn import Dreamer, EnvReturn, load
from envbatch.learn._dreamer.frames import RECURRENT, STOCHASTIC, frames_of
from envbatch.learn._dreamer.returns import lambda_returns
from envbatch.learn._dreamer.sizes import SIZES
from envbatch.learn._dreamer.state_space import State, StateSpace, draw
from envbatch.learn._dreamer.two_hot import TwoHotHead
from envbatch.learn._networks.optimiser import LaProp, flatten_weights
from envbatch.learn._networks.spaces import Observations
from envbatch.replay import Sequences
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as some
from learning_support import (
    LONG_DEVICES,
    Recall,
    Target,
    Walk,
    assert_resumes_exactly,
    command,
    several,
    small_dreamer,
    weights_of,
)
from support import DEVICES, Corners, assert_same
from torch import nn

MIXED = spaces.Dict(
    colour=spaces.Box(0, 255, (37, 50, 3), np.uint8),
    depth=spaces.Box(0, 9, (2, 36, 36)),
    rest=spaces.Tuple([spaces.Discrete(3, start=4), spaces.Box(-5, 5, (2, 2))]),
    switches=spaces.MultiDiscrete([2, 3]),
)
QUICK = {"batch_size": 16, "train_ratio": 8, "hidden_sizes": [32], "warmup_updates": 5}
QUICK |= {"learning_rate": 1e-2, "horizon": 3, "imagine_every": 1, "target_rate": 0.3}


class Noise(gymnasium.Env):
    observation_space = MIXED

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        return MIXED.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return MIXED.sample(), 0.0, False, False, {}


@given(some.floats(-1e8, 1e8, width=32))
def test_the_two_bins_of_a_number_have_it_as_their_mean(number):
    head, logs = TwoHotHead(1, []), torch.zeros(255, requires_grad=True)
    [slopes] = torch.autograd.grad(head.loss(logs, torch.tensor(number)), logs)
    assert (slopes <= 0).all() and slopes.count_nonzero() <= 2
    assert slopes.sum().item() == pytest.approx(-1)
    assert head.mean((-slopes).log()).item() == pytest.approx(number, rel=1e-5, abs=1e-6)
    assert head.expected(torch.ones(1)).item() == 0


def test_lambda_returns():
    rewards, discounts, values = torch.tensor([[1, 2, 4], [0.5, 0, 0.5], [10, 20, 30]])
    returns = lambda_returns(rewards, discounts, values, torch.full((3,), 0.25))
    assert returns.tolist() == [1 + (0.75 * 10 + 0.25 * 2) / 2, 2, 4 + 30 / 2]


def test_latents_are_drawn_by_their_probabilities_and_pass_gradients_straight_through():
    probabilities = torch.tensor([0.1, 0.6, 0.3], requires_grad=True)
    noise = torch.empty(3, 20_000).exponential_(generator=torch.Generator().manual_seed(0))
    drawn = draw(probabilities[:, None].expand_as(noise), noise).view_as(noise)
    assert set(drawn.sum(0).tolist()) == {1}
    torch.testing.assert_close(drawn.mean(1), probabilities, atol=0.01, rtol=0)
    slopes = torch.autograd.grad(drawn.mean(1) @ torch.arange(3.0), probabilities)[0]
    torch.testing.assert_close(slopes, torch.arange(3.0), atol=1e-3, rtol=0)


def test_an_episodes_start_forgets_the_state_and_the_action():
    space = StateSpace(16, 2, 3, 5)
    state = State(*(torch.rand(2, size) for size in space.sizes))
    actions, seen = torch.rand(2, 2, 3), torch.rand(2, 1, 5).expand(2, 2, 5)
    states, _ = space.observe(state, actions, seen, torch.tensor([[1.0, 1], [0, 0]]), None)
    (first, second), (third, fourth) = states.recurrent
    assert not torch.allclose(first, second) and torch.allclose(third, fourth)


def test_the_optimiser_clips_each_tensor_and_then_averages_normalised_gradients():
    layer = nn.Linear(3, 2)
    expected = [each.detach().double().numpy().copy() for each in layer.parameters()]
    optimiser = LaProp(layer, flatten_weights(layer), 1e-15, None)
    optimiser.rate.fill_(0.01)
    means, squares, random = [0, 0], [0, 0], np.random.default_rng(0)
    for count, scale in enumerate([100, 0.01, 1, 0.001, 50], 1):
        slopes = [scale * random.normal(size=each.shape) for each in expected]
        pairs = zip(layer.parameters(), slopes, strict=True)
        optimiser.minimise(sum((each * torch.tensor(slope)).sum() for each, slope in pairs))
        for n, slope in enumerate(slopes):
            slope *= min(1, 0.3 * np.linalg.norm(expected[n]) / np.linalg.norm(slope))
            squares[n] = 0.999 * squares[n] + 0.001 * slope**2
            means[n] = 0.9 * means[n] + 0.1 * slope / np.sqrt(squares[n] / (1 - 0.999**count))
            expected[n] -= 0.01 * means[n] / (1 - 0.9**count)
    for each, wanted in zip(layer.parameters(), expected, strict=True):
        np.testing.assert_allclose(each.detach(), wanted, atol=1e-5)


def test_frames_have_both_the_final_and_the_first_observation():
    def row(*values):
        return np.array([values])

    steps = Sequences(
        observation=row(11, 12, 20, 21, 22),
        action=row(1, 2, 3, 4, 5),
        reward=row(1.0, 2.0, 3.0, 4.0, 5.0),
        next_observation=row(12, 13, 21, 22, 23),
        is_first=row(0, 0, 1, 0, 0) == 1,
        is_last=row(0, 1, 0, 0, 0) == 1,
        is_terminal=row(0, 1, 0, 0, 0) == 1,
        weight=None,
        index=row(100, 101, 102, 103, 104),
        extras={RECURRENT: row(7, 0, 0, 0, 0), STOCHASTIC: row(8, 0, 0, 0, 0)},
    )
    frames, taken_from = frames_of(steps, lambda values, _: [values])
    assert map_leaves(lambda each: each.ravel().tolist(), frames) == (
        [[12, 13, 20, 21, 22]],
        [1, 2, 3, 3, 4],
        [1, 2, 0, 3, 4],
        [0, 0, 1, 0, 0],
        *[[0, 1, 0, 0, 0]] * 2,
        [7],
        [8],
    )
    assert taken_from.ravel().tolist() == [101, -1, 102, 103, 104]


def test_features_lead_back_to_their_observations():
    observations = Observations(MIXED, "auto")
    batch = gymnasium.vector.utils.batch_space(MIXED, 3).sample()
    leaves = [torch.from_numpy(each) for each in observations.checked(batch)[0]]
    assert_same(observations.reverse(observations.forward(leaves)), batch)


@pytest.mark.parametrize("size", SIZES)
def test_a_size_has_about_the_parameters_that_it_is_named_for(size):
    with torch.device("meta"):
        model = Dreamer(size=size.upper())._make_model(
            spaces.Box(0, 255, (64, 64, 3), np.uint8), spaces.Discrete(17)
        )
    count = sum(each.numel() for each in model.parameters() if each.requires_grad)
    assert 0.6 < count / 1e6 / int(size[:-1]) < 1.2


def test_it_replays_by_its_ratio_and_refreshes_the_stored_states():
    def stored(agent):
        return np.concatenate([each.extras[RECURRENT] for each in agent.replay.episodes()])

    seen, agent = [], small_dreamer(train_ratio=2)
    envs = make_vec("Pendulum-v1", 2)
    agent.fit_online(envs, 40, on_update=lambda _: seen.append(stored(agent)))
    assert agent.updates == 5  # 17 steps from the 24th on, twice each, in batches of 8
    before, after = seen[10].reshape(2, 11, -1), seen[-1].reshape(2, 20, -1)[:, :11]
    # The online queue serves the first steps at once. A sequence's own first state is only read.
    assert (before != after).any(2)[:, 1:4].all() and (before == after)[:, 0].all()
    assert agent.replay.sample(4).reward.shape == (4,)


def test_a_row_of_the_log_waits_for_an_update(tmp_path):
    small_dreamer().fit_online(make_vec("Pendulum-v1", 2), 48, run=tmp_path)
    rows = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))
    has_losses = [bool(row["actor_loss"]) for row in rows[:-1]]
    assert has_losses == sorted(has_losses) and 1 < sum(has_losses) < len(has_losses)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([[2, 3]], start=[[1, -1]]),
        pytest.param(spaces.Box(2, 3, (2, 1), np.float64), marks=pytest.mark.thorough),
        pytest.param(spaces.Discrete(3, start=-1), marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_any_spaces_train_save_copy_and_imagine(space, device, tmp_path):
    envs = several(lambda: Noise(space), 2)
    agent = small_dreamer(conv_channels=[2, 2, 2], device=device, bf16=space.shape == ())
    agent.fit_online(envs, 28).save(tmp_path)
    seen = envs.observation_space.sample()
    for twin in (
        load(tmp_path, device=device),
        pickle.loads(pickle.dumps(agent)),
        copy.deepcopy(agent),
    ):
        assert_same(twin.predict(seen, None), agent.predict(seen, None))
    imagined = agent.imagine(seen, [space.sample() for _ in range(4)])
    assert imagined in gymnasium.vector.utils.batch_space(MIXED, 5)
    with pytest.raises(ValueError, match="1 to 1 observations"):
        agent.imagine(seen, np.zeros((0, *space.shape)))


def test_a_resumed_run_is_the_run_that_never_stopped(mode, tmp_path):
    def train(**keywords):
        envs = make_vec("CartPole-v1", 2, autoreset_mode=mode, max_episode_steps=7)
        agent = small_dreamer(observation_scaler="standard", capacity=40)
        return agent.fit_online(envs, 48, **keywords)

    assert_resumes_exactly(train, tmp_path, [34])


@pytest.mark.parametrize("device", LONG_DEVICES)
@pytest.mark.parametrize(("terminates", "values"), [(True, [1.75, 1.5, 1]), (False, [2, 2, 2])])
def test_it_learns_the_model_and_the_values_of_a_walk(terminates, values, device):
    agent = small_dreamer(gamma=0.5, anneal=True, device=device, **QUICK)
    agent.fit_online(several(lambda: Walk(terminates)), 1200)
    assert agent.imagine([0], [0, 1, 0]).tolist() == [0, 1, 2, 3 if terminates else 2]
    state = None
    for seen, value in enumerate(values):
        assert agent.predict_value(seen, state=state) == pytest.approx(value, abs=0.15)
        state = agent.predict(seen, state)[1]


@pytest.mark.parametrize("device", LONG_DEVICES)
@pytest.mark.parametrize(
    ("make", "steps", "settings", "least"),
    [
        (Recall, 5600, {"observation_weight": 5}, 1),
        (Corners, 2400, {"conv_channels": [4, 4, 4]}, 1),
        # A policy that does not read the sign gets -0.5 at best.
        (Target, 2400, {}, -0.35),
    ],
    ids=["memory", "pixels", "dict"],
)
def test_it_learns_to_act_in_its_imagination(make, steps, settings, least, device):
    # With free nats, a secret of one bit need not be remembered.
    own = {"learning_rate": 4e-3, "free_nats": 0} | settings
    agent = small_dreamer(device=device, **QUICK | own)
    agent.fit_online(several(make), steps)
    assert EnvReturn(several(make, 40), 40)(agent) >= least


@pytest.mark.parametrize(
    "env_id",
    [
        pytest.param(env_id, marks=pytest.mark.thorough if place == 0 else pytest.mark.slow)
        for place, env_id in enumerate(each.sample_ids[0] for each in FAMILIES if each.sample_ids)
    ],
)
def test_the_command_trains_resumes_scores_and_draws_in_every_family(
    env_id, tmp_path, monkeypatch, capsys
):
    scoring, training = (
        sys.modules[f"envbatch._tools.cli.{name}"] for name in ("evaluate", "train")
    )
    monkeypatch.setattr(scoring, "_LONGEST_GAME", 200)
    monkeypatch.setattr(training, "print_score", lambda *all: scoring.print_score(*all, episodes=1))
    tiny = "batch_size=2 sequence_length=4 horizon=2 warmup_steps=8 train_ratio=1 capacity=99"
    command(f"train dreamer {env_id} --steps 16 --num-envs 2 --set {tiny} --out", tmp_path)
    before = weights_of(load(tmp_path))
    command("train --resume --steps 32 --out", tmp_path)
    assert (weights_of(load(tmp_path)) != before).any()
    command("eval --episodes 1 --imagined", tmp_path / "new" / "dream.png", tmp_path)
    assert capsys.readouterr().out.count("Mean return over") == 3
    for path in (tmp_path / "imagined.png", tmp_path / "new" / "dream.png"):
        assert path.read_bytes().startswith(b"\x89PNG")
