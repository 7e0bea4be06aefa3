import sys

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch._vector.space_tree import SpaceTree
from envbatch.learn import PPO, load
from envbatch.learn._training.progress import Stopwatch
from envbatch.learn._training.rollout import Rollout, estimate_advantages
from gymnasium.vector import AutoresetMode
from learning_support import LONG_DEVICES, briefly_trained, command, score_in_gymnasium, weights_of
from support import DEVICES, IDS, Corners, assert_same


@pytest.mark.parametrize("device", LONG_DEVICES)
def test_the_command_solves_cartpole(device, tmp_path, capsys):
    command(f"train ppo CartPole-v1 --device {device} --out", tmp_path)
    assert capsys.readouterr().out.count("mean return") >= 9
    assert score_in_gymnasium(load(tmp_path), "CartPole-v1") >= 475


def trained_on_corners(device="cpu", **layout):
    envs = gymnasium.vector.SyncVectorEnv(
        [lambda: Corners(**layout)] * 8, autoreset_mode="SameStep"
    )
    settings = {"conv_channels": (4, 4, 4), "hidden_sizes": [16], "rollout_length": 8}
    return PPO.for_images(device=device, learning_rate=3e-3, **settings).fit_online(envs, 3000)


@pytest.mark.thorough
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "layout",
    [
        pytest.param({}, marks=pytest.mark.slow),
        {"shape": (36, 40, 3), "rows": 0, "dtype": np.float32},
    ],
    ids=["first", "last"],
)
def test_the_convolutional_encoder_learns_from_pixels(layout, device, tmp_path):
    trained_on_corners(device, **layout).save(tmp_path)
    pictures = [Corners(**layout).picture(corner) for corner in range(4)]
    assert load(tmp_path).predict(pictures).tolist() == [0, 1, 2, 3]
    assert load(tmp_path).predict(pictures[2].tolist()) == 2


@pytest.mark.parametrize("device", LONG_DEVICES)
def test_the_command_runs_on_pong(device, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.modules["envbatch._tools.cli.evaluate"], "_LONGEST_GAME", 600)
    command(f"train ppo ALE/Pong-v5 --steps 256 --num-envs 2 --device {device} --out", tmp_path)
    assert float(capsys.readouterr().out.split()[-1]) < 0
    observations, _ = make_vec("ALE/Pong-v5", 3).reset(seed=0)
    assert load(tmp_path).predict(observations).shape == (3,)


def test_only_a_truncation_bootstraps_and_nothing_flows_across_an_end():
    def column(*values):
        return torch.tensor(values)[:, None]

    advantages = estimate_advantages(
        rewards=column(1.0, 2.0, 4.0, 8.0, 16.0),
        values=column(10.0, 20.0, 30.0, 40.0, 50.0),
        next_values=column(20.0, 100.0, 40.0, 1000.0, 60.0),
        terminated=column(False, False, False, True, False),
        ended=column(False, True, False, True, False),
        gamma=0.5,
        gae_lambda=0.5,
    )
    truncated, terminated = 2 + 100 / 2 - 20, 8 - 40
    assert advantages[:, 0].tolist() == [
        (1 + 20 / 2 - 10) + truncated / 4,
        truncated,
        (4 + 40 / 2 - 30) + terminated / 4,
        terminated,
        16 + 60 / 2 - 50,
    ]


@pytest.mark.parametrize("copy", [True, False])
def test_every_mode_gives_the_same_real_transitions(counter, mode, copy):
    envs = make_vec(counter, 1, autoreset_mode=mode, max_episode_steps=3, copy=copy)
    two = torch.tensor([2])
    length = 7 if mode is AutoresetMode.NEXT_STEP else 6
    tree, act = SpaceTree(envs.single_observation_space), lambda *_: (two, two, None)
    rollout = Rollout([envs], tree, length, torch.device("cpu"))
    rollout.reset(0)
    rollout.collect(act, torch.zeros(length, 1), Stopwatch())
    real, [observations] = rollout.is_real, rollout.observations
    following = observations[1:].clone()
    if rollout.final_places is not None:
        following.view(-1)[rollout.final_places] = rollout.finals[0]
    assert observations[:-1][real].tolist() == [0, 1, 2] * 2
    assert following[real].tolist() == [1, 2, 3] * 2
    assert rollout.ended[real].tolist() == [False, False, True] * 2
    assert rollout.rewards[real].tolist() == [2] * 6
    assert not rollout.terminated.any()
    assert list(rollout.returns.finished) == [6, 6]


@pytest.mark.parametrize("device", DEVICES)
def test_two_halves_train_as_the_whole_batch_does(mode, device):
    def trained(*sizes):
        halves = [make_vec("Taxi-v4", n, autoreset_mode=mode, max_episode_steps=5) for n in sizes]
        agent = PPO(device=device, rollout_length=8)
        return weights_of(agent.fit_online(halves, 200))

    np.testing.assert_allclose(trained(2, 3), trained(5), atol=1e-5)


def test_the_command_trains_in_halves(tmp_path):
    for name, flag in {"whole": "", "halves": "--halves"}.items():
        command(
            f"train ppo Taxi-v4 --steps 200 --num-envs 5 --set rollout_length=8 {flag} --out",
            tmp_path / name,
        )
    whole, halves = (weights_of(load(tmp_path / name)) for name in ("whole", "halves"))
    np.testing.assert_allclose(halves, whole, atol=1e-5)
    with pytest.raises(SystemExit, match="Only ppo"):
        command("train dqn CartPole-v1 --halves --out", tmp_path / "dqn")


def test_neighbouring_runs_share_no_env_seed():
    def env_seeds(seed):
        envs = make_vec("CartPole-v1", 64)
        PPO(seed=seed, device="cpu", rollout_length=1).fit_online(envs, 1)
        return set(envs.np_random_seed)

    assert env_seeds(0) == env_seeds(0)
    assert not env_seeds(0) & env_seeds(1)


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_fixes_the_agent_and_leaves_torchs_generator_alone(device, tmp_path):
    before = torch.get_rng_state()
    for name, seed in {"first": 0, "again": 0, "other": 1}.items():
        briefly_trained(device=device, seed=seed).save(tmp_path / name)
    first, again, other = (
        (tmp_path / name / "weights.safetensors").read_bytes()
        for name in ("first", "again", "other")
    )
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("env_id", IDS)
def test_a_loaded_agent_acts_in_every_env(env_id, device, tmp_path):
    agent = briefly_trained(env_id, device, autoreset_mode="SameStep", max_episode_steps=5)
    agent.save(tmp_path)
    loaded = load(tmp_path, device=device)

    envs = make_vec(env_id, 3)
    observations, _ = envs.reset(seed=0)
    assert loaded.predict(observations) in envs.action_space
    assert_same(loaded.predict(observations), agent.predict(observations))
    env = gymnasium.make(env_id)
    action = loaded.predict(env.reset(seed=0)[0])
    assert action in env.action_space
    env.step(action)


def test_it_trains_on_gymnasiums_envs_to_the_same_weights(mode):
    def predictions(envs):
        agent = PPO(device="cpu", rollout_length=8).fit_online(envs, 200)
        return agent.predict(np.arange(500)), weights_of(agent)

    ours = make_vec("Taxi-v4", 4, autoreset_mode=mode, max_episode_steps=5)
    assert_same(predictions(ours), predictions(gymnasium.make_vec(ours.spec)))


def test_the_step_after_a_lost_life_that_resets_nothing_is_learnt_from():
    envs = make_vec("ALE/Breakout-v5", 1, obs_type="ram", life_loss_info=True)
    rollout = Rollout([envs], SpaceTree(envs.single_observation_space), 200, torch.device("cpu"))
    rollout.reset(0)
    fire = torch.ones(1, dtype=torch.long)
    rollout.collect(lambda *_: (fire, fire, None), torch.zeros(200, 1), Stopwatch())
    ends = rollout.terminated[:, 0].nonzero()[:, 0]
    # Only the fifth life's end is followed by a reset.
    assert rollout.is_real[ends[:5] + 1, 0].tolist() == [True] * 4 + [False]
