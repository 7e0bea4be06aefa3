"""The adapters, each with the real library."""

import re
import runpy
from pathlib import Path

import dm_env
import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch.adapters import to_dm_env, to_sb3, to_torchrl
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize
from support import assert_same, random_actions
from torchrl.collectors import Collector
from torchrl.envs.utils import check_env_specs
from wrapper_cases import NESTED, gallery

EXAMPLES = sorted((Path(__file__).parent.parent.parent / "examples").glob("*.py"))
EXAMPLES = [path for path in EXAMPLES if "jax" not in path.name]  # that runs with JAX's tests


def assert_close(ours, theirs):
    if isinstance(theirs, dict):
        assert sorted(ours) == sorted(theirs)
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    else:
        assert np.asarray(ours).dtype.kind == np.asarray(theirs).dtype.kind
        np.testing.assert_allclose(np.float64(ours), np.float64(theirs), 1e-6, 1e-6)


@pytest.mark.parametrize(
    "make",
    [
        make_vec,
        lambda *batch, autoreset_mode, **rest: gymnasium.make_vec(
            *batch, "sync", {"autoreset_mode": autoreset_mode}, **rest
        ),
    ],
    ids=["ours", "gymnasiums"],
)
@pytest.mark.parametrize(
    "env_id", ["CartPole-v1", pytest.param("Hopper-v5", marks=pytest.mark.slow)]
)
def test_to_sb3_equals_dummy_vec_env(env_id, make, mode):
    ours = to_sb3(make(env_id, 4, autoreset_mode=mode, max_episode_steps=17))
    theirs = DummyVecEnv([lambda: gymnasium.make(env_id, max_episode_steps=17)] * 4)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert ours.seed(3) == theirs.seed(3)
    endings = set()
    for _ in range(2):
        assert_close(ours.reset(), theirs.reset())
        for actions in random_actions(ours.envs, 60):
            result, expected = ours.step(actions), theirs.step(actions)
            assert [each.dtype for each in result[:3]] == [each.dtype for each in expected[:3]]
            assert_close([result, ours.reset_infos], [expected, theirs.reset_infos])
            endings |= {
                info["TimeLimit.truncated"] for info in result[3] if "terminal_observation" in info
            }
    assert endings == {True, False}


def test_to_sb3s_attributes_methods_and_options():
    ours = to_sb3(make_vec("CartPole-v1", 3, render_mode="rgb_array"))
    theirs = DummyVecEnv(
        [lambda: gymnasium.make("CartPole-v1", render_mode="rgb_array").unwrapped] * 3
    )
    for envs in (ours, theirs):
        envs.set_attr("gravity", 1.6, indices=[1])
        envs.env_method("set_wrapper_attr", "force_mag", 3.0, indices=2)
        envs.seed(0)
        envs.set_options({"low": 0.1, "high": 0.11})
    assert_close(ours.reset(), theirs.reset())
    assert_close(ours.step(np.ones(3, int)), theirs.step(np.ones(3, int)))
    assert ours.get_attr("gravity", [1, 2]) == theirs.get_attr("gravity", [1, 2]) == [1.6, 9.8]
    assert (ours.has_attr("tau"), ours.has_attr("wings")) == (True, False)
    assert_same(ours.render(), theirs.render())


def test_to_sb3_reports_an_episode_with_its_last_step(mode):
    bare = make_vec("CartPole-v1", 2, max_episode_steps=3, autoreset_mode=mode)
    envs = to_sb3(wrappers.RecordEpisodeStatistics(bare, stats_key="totals"))
    envs.reset()
    infos = [envs.step(np.ones(2, int))[3][1] for _ in range(6)]
    assert [info.get("totals", {}).get("l") for info in infos] == [None, None, 3] * 2
    assert envs.reset_infos == [{}, {}]


def test_to_sb3_carries_a_game_on_after_a_lost_life():
    envs = to_sb3(make_vec("ALE/Breakout-v5", 3, preset="deepmind", batch_size=2))
    envs.reset()
    while not envs.step(np.ones(3, int))[2][0]:
        pass
    assert envs.reset_infos[0]["lives"] == 4


@pytest.mark.slow
def test_sb3_learns_normalises_and_evaluates():
    envs = VecNormalize(VecMonitor(to_sb3(make_vec("CartPole-v1", 32))), norm_reward=False)
    agent = PPO(
        "MlpPolicy", envs, n_steps=32, batch_size=256, learning_rate=1e-3, seed=0, device="cpu"
    )
    before = evaluate_policy(agent, envs, 32, deterministic=False)[0]
    assert evaluate_policy(agent.learn(15_000), envs, 32, deterministic=False)[0] > 2 * before


def test_sac_stores_the_true_last_observations():
    envs = to_sb3(
        wrappers.RecordEpisodeStatistics(make_vec("Pendulum-v1", 2, max_episode_steps=20))
    )
    agent = SAC(
        "MlpPolicy", envs, learning_starts=100, buffer_size=200, batch_size=16, seed=0, device="cpu"
    )
    stored = agent.learn(160).replay_buffer
    assert stored.timeouts[:80].sum() == 8
    assert np.abs(stored.next_observations - stored.observations)[:80, :, :2].max() < 0.5
    assert [each["l"] for each in agent.ep_info_buffer] == [20] * 8


@pytest.mark.parametrize(
    "env_id", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", "ALE/Pong-v5", None]
)
def test_to_torchrl_passes_its_check(env_id):
    envs = to_torchrl(
        make_vec(env_id, 3)
        if env_id
        else gallery("", gymnasium.spaces.Dict(arm=NESTED["arm"])).bare(3)
    )
    check_env_specs(envs)
    assert envs.rollout(3, break_when_any_done=False).batch_size == (3, 3)


def test_a_torchrl_collector_gets_the_references_transitions(mode):
    envs = to_torchrl(make_vec("CartPole-v1", 4, autoreset_mode=mode, max_episode_steps=17))
    collector = Collector(envs, None, frames_per_batch=4 * 60, total_frames=4 * 60)
    envs.set_seed(3)
    collector.reset()
    [batch] = collector
    reference = gymnasium.make_vec(
        "CartPole-v1", 4, "sync", {"autoreset_mode": "Disabled"}, max_episode_steps=17
    )
    observations, _ = reference.reset(seed=3)
    for step in batch.unbind(1):
        assert_close(step["observation"].numpy(), observations)
        observations, *outcomes, _ = reference.step(step["action"].numpy())
        assert_close(step["next", "observation"].numpy(), observations)
        assert_close(
            [step["next", key].numpy()[:, 0] for key in ("reward", "terminated", "truncated")],
            outcomes,
        )
        if (ended := outcomes[1] | outcomes[2]).any():
            observations, _ = reference.reset(options={"reset_mask": ended})
    assert batch["next", "terminated"].any() and batch["next", "truncated"].any()


def test_to_dm_env():
    env = to_dm_env(make_vec("CartPole-v1", 4, max_episode_steps=17), seed=3)
    bare = make_vec("CartPole-v1", 4, max_episode_steps=17)
    step = env.step(env.action_spec().generate_value())
    assert isinstance(env, dm_env.Environment) and step.first().all()
    assert_same(step.observation, bare.reset(seed=3)[0])
    discounts = set()
    for actions in random_actions(bare, 60):
        was_last, step = step.last(), env.step(env.action_spec().validate(actions))
        observations, rewards, terminated, truncated, _ = bare.step(actions)
        assert_same(
            [step.observation, step.reward, step.last(), step.first()],
            [observations, rewards, terminated | truncated, was_last],
        )
        assert_same(step.discount == 0, terminated)
        for spec, value in [
            (env.observation_spec(), observations),
            (env.reward_spec(), step.reward),
            (env.discount_spec(), step.discount),
        ]:
            spec.validate(value)
        discounts |= set(step.discount[step.last()])
    assert discounts == {0, 1}
    with pytest.raises(ValueError, match="next-step"):
        to_dm_env(make_vec("CartPole-v1", autoreset_mode="SameStep"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs(path, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(path), "4096"])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(r"mean [a-z ]+ -?\d", capsys.readouterr().out)
