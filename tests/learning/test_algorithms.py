import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import learn, make_vec, wrappers
from envbatch.learn import BC, CQL, DQN, IQL, PPO, SAC, DiscreteCQL, load
from envbatch.replay import Dataset
from gymnasium.spaces import Box, Discrete
from learning_support import (
    ENV_IDS,
    LONG_DEVICES,
    OFFLINE,
    ONLINE,
    Target,
    Walk,
    random_play,
    recorded,
    several,
    small,
    train_briefly,
    weights_of,
)
from support import DEVICES, Corners, assert_same

QUICK = {"device": "cpu", "hidden_sizes": [32], "learning_rate": 1e-2, "anneal": True}
# At a discount of a half, from the first three states of the walk.
VALUES = {True: [1.75, 1.5, 1], False: [2, 2, 2]}


def miss(agent):
    seen = {"x": np.linspace(0, 1, 20)[:, None], "sign": np.arange(20) % 2}
    return np.abs(agent.predict(seen) - Target.best(seen)).mean()


@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_online_values_bootstrap_from_a_truncation_alone(algorithm, terminates, mode):
    own = {
        "PPO": {"rollout_length": 8, "reward_scale": 1.0, "minibatches": 1, "epochs": 8},
        "DQN": {"warmup_steps": 50, "updates_per_step": 0.15, "target_period": 10, "n_step": 2},
    }
    agent = getattr(learn, algorithm)(gamma=0.5, **QUICK, **own[algorithm])
    agent.fit_online(several(lambda: Walk(terminates), 8, mode), 1200)
    np.testing.assert_allclose(agent.predict_value([0, 1, 2]), VALUES[terminates], atol=0.05)


@pytest.mark.thorough
@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (DQN, {"target_period": 10, "double": False, "duelling": False}),
        (DQN, {"target_period": 10, "q_function": {"name": "quantile", "quantiles": 4}}),
        (SAC, {"target_rate": 0.2, "first_temperature": 1e-4, "n_step": 2}),
        (IQL, {"target_rate": 0.2}),
    ],
)
def test_offline_values_do_too(algorithm, settings, terminates):
    data = recorded(several(lambda: Walk(terminates, continuous=algorithm is SAC)), 300)
    agent = algorithm(gamma=0.5, batch_size=64, **QUICK, **settings).fit(data, 160)
    np.testing.assert_allclose(agent.predict_value([0, 1, 2]), VALUES[terminates], atol=0.1)


def test_rewards_are_scaled_one_by_one_before_they_are_summed():
    clip = {"name": "clip", "low": 0, "high": 0.5}
    agent = DQN(gamma=0.5, n_step=3, reward_scaler=clip, **QUICK)
    agent.fit(recorded(several(lambda: Walk(True)), 300), 100)
    np.testing.assert_allclose(agent.predict_value([0, 1, 2]), [0.875, 0.75, 0.5], atol=0.03)


@pytest.mark.thorough
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("algorithm", "steps", "settings"),
    [
        (PPO, 6000, {"rollout_length": 16, "reward_scale": 1.0, "minibatches": 2}),
        (SAC, 800, {"warmup_steps": 200, "batch_size": 64, "first_temperature": 0.05}),
    ],
)
def test_continuous_actions_are_learnt_from_dict_observations(algorithm, steps, settings, device):
    relu = {"encoder": {"name": "mlp", "activation": "relu"}, "hidden_sizes": [32, 32]}
    agent = algorithm(**QUICK | relu | settings | {"device": device})
    assert miss(agent.fit_online(several(Target), steps)) < 0.15


@pytest.mark.parametrize("device", LONG_DEVICES)
@pytest.mark.parametrize("algorithm", [CQL, IQL])
def test_offline_learners_do_better_than_their_data(algorithm, device):
    def sloppy(seen):
        return Target.best(seen) + random.uniform(-0.4, 1, (8, 1)).astype(np.float32)

    random = np.random.default_rng(0)
    data = recorded(several(Target), 2000, sloppy)
    own = {"advantage_weight": 10} if algorithm is IQL else {"conservative_weight": 0.05}
    settings = QUICK | {"device": device, "batch_size": 64}
    assert miss(algorithm(**settings, **own).fit(data, 400)) < 0.15
    assert miss(BC(**settings).fit(data, 200)) == pytest.approx(0.3, abs=0.05)


def test_cql_shuns_actions_that_the_data_lacks():
    data = recorded(several(lambda: Walk(True)), 100, lambda _: np.ones(8, int))
    agent = DiscreteCQL(**QUICK).fit(data, 60)
    assert (agent.predict_value([0, 1], [0, 0]) < agent.predict_value([0, 1], [1, 1]) - 2).all()
    data = recorded(several(lambda: Walk(True, True)), 100, lambda _: np.full((8, 1), 0.5))
    agent = CQL(batch_size=32, **QUICK).fit(data, 100)
    assert agent.predict_value(0, [-0.5]) < agent.predict_value(0, [0.5]) - 2


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(
            {"encoder": {"name": "impala_cnn", "channels": [4, 4]}}, marks=pytest.mark.slow
        ),
        {"conv_channels": [8, 16, 16], "prioritized": True},
    ],
    ids=["impala", "nature"],
)
def test_dqn_learns_from_pixels(settings, device):
    quick = QUICK | {"device": device, "learning_rate": 3e-3, "anneal": False}
    agent = DQN(warmup_steps=64, batch_size=24, updates_per_step=0.2, **quick, **settings)
    agent.fit_online(several(Corners), 900)
    assert agent.predict([Corners().picture(each) for each in range(4)]).tolist() == [0, 1, 2, 3]


def test_priorities_follow_the_errors():
    agent = train_briefly(small("DQN", prioritized=True))
    assert agent.replay.sample(64).weight.std() > 0.01


def test_exploration_follows_its_schedule():
    taken = []

    class Watched(Walk):
        def step(self, action):
            taken.append((self.count, action))
            return super().step(action)

    schedule = {"exploring_share": 0.5, "first_epsilon": 1, "last_epsilon": 0.1}
    agent = small("DQN", learning_rate=0, updates_per_step=0, warmup_steps=0, **schedule)
    agent.fit_online(several(lambda: Watched(True), 50), 8000)
    counts, actions = np.transpose(taken)
    random_share = 2 * (actions != agent.predict(counts)).reshape(4, -1).mean(1)
    np.testing.assert_allclose(random_share, [0.775, 0.325, 0.1, 0.1], atol=0.06)


@pytest.mark.parametrize("stack_first", [True, False])
def test_normalising_and_stacking_train_in_either_order(stack_first, mode):
    envs = make_vec("CartPole-v1", 4, autoreset_mode=mode, max_episode_steps=6)
    layers = [lambda envs: wrappers.FrameStackObservation(envs, 3), wrappers.NormalizeObservation]
    for wrap in layers if stack_first else layers[::-1]:
        envs = wrap(envs)
    agent = small("DQN").fit_online(envs, 200)
    batch = agent.replay.sample(200)
    assert batch.observation.shape == batch.next_observation.shape == (200, 3, 4)
    assert agent.updates == 40


@pytest.mark.parametrize("algorithm", ["CQL", "DiscreteCQL", "IQL", "DQN"])
def test_fine_tuning_goes_on_from_what_was_learnt_offline(algorithm):
    data = random_play(ENV_IDS[algorithm])
    agent = small(algorithm, observation_scaler="standard", learning_rate=1e-4).fit(data, 5)
    before, scale = weights_of(agent), agent._observations.parts[0].scaler.spread.clone()
    agent.fit_online(make_vec(ENV_IDS[algorithm], 4), 80, dataset=data)
    assert agent.updates == 5 + 10
    assert 0 < np.abs(weights_of(agent) - before).max() < 0.01
    assert torch.equal(agent._observations.parts[0].scaler.spread, scale)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("algorithm", ONLINE + OFFLINE)
def test_an_agent_survives_saving_pickling_and_copying(algorithm, device, tmp_path):
    scalers = {"observation_scaler": "standard", "reward_scaler": "min_max"}
    agent = train_briefly(small(algorithm, device=device, **scalers), 64)
    agent.save(tmp_path)
    observations = random_play(ENV_IDS[algorithm]).sample(9).observation
    twins = [load(tmp_path, device=device), pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)]
    for twin in twins:
        assert type(twin) is type(agent)
        assert_same(twin.predict(observations), agent.predict(observations))
    first, *others = (weights_of(train_briefly(twin, 64)) for twin in twins)
    assert_same(others, [first, first])
    assert (first != weights_of(agent)).any()


@pytest.mark.filterwarnings("ignore:.* is set to None")
def test_every_form_of_a_dataset_teaches_the_same(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    recorded(make_vec("CartPole-v1", 1), 100).save(tmp_path / "data")
    Dataset(tmp_path / "data").to_minari("play-v0")
    forms = [str(tmp_path / "data"), "play-v0", minari.load_dataset("play-v0")]
    first, *others = (weights_of(small("BC").fit(form, 5)) for form in forms)
    assert_same(others, [first, first])


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: DQN().predict([0]), RuntimeError, "no networks yet"),
        (lambda: DQN().fit_online(make_vec("Pendulum-v1"), 1), ValueError, "Use SAC"),
        (lambda: CQL().fit(random_play("CartPole-v1")), ValueError, "DiscreteCQL"),
        (lambda: BC().fit([1, 2]), TypeError, "from_arrays"),
        (lambda: BC().fit("nowhere"), FileNotFoundError, "nowhere"),
        (lambda: train_briefly(small("BC"), 2).predict_value([0, 0, 0]), TypeError, "no values"),
        (lambda: train_briefly(small("DQN"), 4).predict_value([0] * 4, 2), ValueError, "not in"),
        (lambda: PPO().fit_online(gymnasium.make("CartPole-v1"), 1), TypeError, "vector env"),
        (lambda: DQN().fit_online("CartPole-v1", 1), TypeError, "vector env"),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


@pytest.mark.parametrize(
    ("algorithm", "space"),
    [
        ("PPO", Box(-0.1, 0.1, (2,), np.float64)),
        ("SAC", Box(-0.1, 0.1, (2,), np.float64)),
        ("IQL", Box(np.array([1e9, 0.3]), np.array([1e9 + 1, 0.3]), dtype=np.float64)),
        ("SAC", Box(-0.1, 0.7, (), np.float16)),
        ("PPO", Discrete(3, start=-1, dtype=np.int8)),
        ("DQN", Discrete(6, start=250, dtype=np.uint8)),
    ],
    ids=str,
)
def test_every_action_is_in_the_space(algorithm, space):
    class Strict(Walk):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    def make():
        env = Strict(True)
        env.action_space = space
        return env

    taken, agent = [], small(algorithm)
    agent.fit_online(several(make), 80)
    for weights in agent._weights.values():
        weights *= 30  # so that the policy presses against the bounds
    agent.learning_rate = 0
    agent.fit_online(several(make), 80)
    taken += [*agent.predict([0, 1, 2, 3]), agent.predict(0)]
    assert {each.dtype for each in taken} == {space.dtype}
    # Gymnasium 1.3 overflows when it asks whether a space that ends at 255 contains a number.
    wide = Discrete(int(space.n), start=int(space.start)) if isinstance(space, Discrete) else space
    assert all(wide.contains(np.asarray(each)) for each in taken)


def test_bounds_that_float32_cannot_scale_are_named():
    with pytest.raises(ValueError, match="too far apart"):
        small("PPO")._build_for(Discrete(2), Box(-1e300, 1e300, (1,), np.float64))
