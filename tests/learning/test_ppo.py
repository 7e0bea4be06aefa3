import json
import shutil
import sys

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch._backends.space_tree import SpaceTree
from envbatch._cli import main
from envbatch.learn import PPO, load
from envbatch.learn._progress import Stopwatch
from envbatch.learn._rollout import Rollout, estimate_advantages
from gymnasium.vector import AutoresetMode
from learning_support import DEVICES, score_in_gymnasium, weights_of
from support import IDS, Corners, assert_same, run_python


def briefly_trained(env_id="CartPole-v1", device="cpu", seed=0, **arguments):
    agent = PPO(seed=seed, device=device, hidden_sizes=[8], rollout_length=8)
    return agent.fit_online(make_vec(env_id, 4, **arguments), 64)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    briefly_trained().save(folder)
    return folder


@pytest.mark.parametrize("device", DEVICES)
def test_the_command_solves_cartpole(device, tmp_path, capsys):
    main([*f"train ppo CartPole-v1 --device {device} --out".split(), str(tmp_path)])
    assert capsys.readouterr().out.count("mean return") >= 9
    assert score_in_gymnasium(load(tmp_path), "CartPole-v1") >= 475


def trained_on_corners(device="cpu", **layout):
    envs = gymnasium.vector.SyncVectorEnv(
        [lambda: Corners(**layout)] * 8, autoreset_mode="SameStep"
    )
    settings = {"conv_channels": (4, 4, 4), "hidden_sizes": [16], "rollout_length": 8}
    return PPO.for_images(device=device, learning_rate=3e-3, **settings).fit_online(envs, 3000)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "layout", [{}, {"shape": (36, 40, 3), "rows": 0, "dtype": np.float32}], ids=["first", "last"]
)
def test_the_convolutional_encoder_learns_from_pixels(layout, device, tmp_path):
    trained_on_corners(device, **layout).save(tmp_path)
    pictures = [Corners(**layout).picture(corner) for corner in range(4)]
    assert load(tmp_path).predict(pictures).tolist() == [0, 1, 2, 3]
    assert load(tmp_path).predict(pictures[2].tolist()) == 2


@pytest.mark.parametrize("device", DEVICES)
def test_the_command_runs_on_pong(device, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.modules["envbatch._cli.evaluate"], "_LONGEST_GAME", 600)
    command = f"train ppo ALE/Pong-v5 --steps 256 --num-envs 2 --device {device} --out"
    main([*command.split(), str(tmp_path)])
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
    length = 7 if mode is AutoresetMode.NEXT_STEP else 6
    tree, act = SpaceTree(envs.single_observation_space), lambda *_: (torch.tensor([2]),) * 2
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


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.float64, torch.from_numpy])
def test_observations_as_people_have_them(saved, form):
    observations = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    agent = load(saved)
    assert_same(agent.predict(form(observations)), agent.predict(observations))


@pytest.mark.parametrize(
    ("observations", "message"), [([0, 0, 0], r"shape \(4,\)"), ([0, 0, np.nan, 0], "NaN")]
)
def test_a_bad_observation_is_refused(saved, observations, message):
    with pytest.raises(ValueError, match=message):
        load(saved).predict(observations)


def test_a_loaded_agent_trains_on_but_only_in_its_own_spaces(saved):
    agent = load(saved).fit_online(make_vec("CartPole-v1", 4), 32)
    assert agent.steps == 96
    with pytest.raises(ValueError, match="other spaces"):
        agent.fit_online(make_vec("Acrobot-v1"), 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": 1.5},
        {"epochs": 0},
        {"clip_range": None},
        {"learning_rate": np.nan},
        {"device": "cuda:99"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        PPO(**settings)


def test_saving_does_not_replace_an_agent_unless_asked(tmp_path):
    briefly_trained().save(tmp_path)
    other = briefly_trained(seed=5)
    with pytest.raises(FileExistsError):
        other.save(tmp_path)
    assert load(tmp_path).seed == 0
    other.save(tmp_path, overwrite=True)
    assert load(tmp_path).seed == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_description_saved_on_windows_loads(saved, tmp_path, encoding):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    description = tmp_path / "agent.json"
    description.write_text(description.read_text(), encoding, newline="\r\n")
    assert load(tmp_path).steps == 64


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("agent.json", lambda text: text[:50], "damaged"),
        ("agent.json", lambda text: json.dumps({"version": 99}).encode(), "newer envbatch"),
        ("agent.json", lambda text: text.replace(b"   8\n", b"   9999999999\n"), "damaged"),
        ("weights.safetensors", lambda content: content[:-10], "damaged"),
    ],
)
def test_a_damaged_agent_is_refused(saved, tmp_path, name, spoil, message):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(spoil((saved / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(tmp_path)


def test_a_missing_extra_is_named():
    printed = run_python("""
        import sys
        sys.modules["torch"] = None
        try:
            import envbatch.learn
        except ImportError as error:
            print(error)
    """)
    assert "envbatch[learn]" in printed
