"""Runs, agents and datasets know their envs."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from envbatch import Driver, make_vec, wrappers
from envbatch._tools.cli import main
from envbatch.learn import EnvReturn, Run, load
from envbatch.replay import Dataset
from gymnasium.wrappers import vector as theirs
from learning_support import Stop, command, recorded, small, stop_at, weights_of
from support import assert_same

STORED = Path(__file__).parent.parent / "stored"
SMALL = "--num-envs 4 --set hidden_sizes=[8] --set rollout_length=8"


class Halved(gymnasium.vector.VectorObservationWrapper):
    def observations(self, observation):
        return observation / 2


def normalised(package=wrappers, mode="SameStep"):
    envs = make_vec("CartPole-v1", 4, max_episode_steps=9, autoreset_mode=mode, exact=True)
    return package.NormalizeReward(package.NormalizeObservation(envs))


def last_score(capsys):
    return float(capsys.readouterr().out.split()[-1])


def older_run(name, tmp_path):
    return shutil.copytree(STORED / "run-1" / name, tmp_path / name)


@pytest.fixture(scope="module")
def normalised_run(tmp_path_factory):
    folder, envs = (
        tmp_path_factory.mktemp("run"),
        wrappers.NormalizeObservation(make_vec("CartPole-v1", 4)),
    )
    small("PPO").fit_online(envs, 320, run=folder)
    return folder, envs.obs_rms


def test_the_command_resumes_a_run_under_its_wrappers(tmp_path):
    with pytest.raises(Stop):
        small("PPO").fit_online(normalised(), 160, run=tmp_path, on_update=stop_at(64))
    command("train --resume --out", tmp_path)
    whole = small("PPO").fit_online(normalised(), 160)
    assert_same(weights_of(load(tmp_path)), weights_of(whole))
    assert load(tmp_path).recipe == whole.recipe
    assert len(list(tmp_path.glob("checkpoint-160/statistics-*"))) == 2


def test_gymnasiums_normalisers_resume_with_their_statistics(tmp_path):
    first, second = normalised(theirs, "NextStep"), normalised(theirs, "NextStep")
    small("PPO").fit_online(first, 64, run=tmp_path)
    with pytest.warns(UserWarning, match="start new episodes"):
        small("PPO").fit_online(second, 64, run=Run(tmp_path, resume=True))
    assert second.return_rms.var == first.return_rms.var != 1
    assert second.env.obs_rms.count == first.env.obs_rms.count + 4  # the new episodes' first


@pytest.mark.parametrize(
    ("arguments", "wrap", "message"),
    [
        ({"is_slippery": True}, None, "is_slippery=False, not True"),
        ({"max_episode_steps": 5}, None, "max_episode_steps=100, not 5"),
        ({"autoreset_mode": "SameStep"}, None, "autoreset_mode='NextStep', not 'SameStep'"),
        ({"exact": True}, None, "exact=False, not True"),
        (
            {},
            lambda envs: wrappers.ClipReward(envs, 0, 0.5),
            r"\[\], not \[ClipReward\(max_reward=0.5",
        ),
    ],
)
def test_resuming_on_other_envs_names_the_difference(arguments, wrap, message, tmp_path):
    small("PPO").fit_online(make_vec("FrozenLake-v1", 2, is_slippery=False), 16, run=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    envs = make_vec("FrozenLake-v1", 2, **{"is_slippery": False} | arguments)
    with pytest.raises(ValueError, match=message):
        small("PPO").fit_online(wrap(envs) if wrap else envs, 32, run=Run(tmp_path, resume=True))
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_eval_and_collect_play_the_lake_that_the_agent_learnt(tmp_path, capsys):
    envs = make_vec("FrozenLake-v1", 8, is_slippery=False, desc=["SFG", "HHH"])
    agent = small("PPO", learning_rate=0.02).fit_online(envs, 1500)
    agent.save(tmp_path / "agent")
    command("eval", tmp_path / "agent")
    assert last_score(capsys) == EnvReturn()(agent) == EnvReturn("FrozenLake-v1")(agent) == 1
    command("eval", tmp_path / "agent", "--env-arg", "is_slippery=true")
    printed = capsys.readouterr()
    assert float(printed.out.split()[-1]) < 0.6
    assert "trained with is_slippery=False, not True" in printed.err

    command(
        "collect FrozenLake-v1 --steps 64 --out", tmp_path / "data", "--agent", tmp_path / "agent"
    )
    episodes = [each for each in Dataset(tmp_path / "data").episodes() if each.terminated]
    assert {tuple(each.observations) for each in episodes} == {(0, 1, 2)}
    command("train bc --steps 100 --out", tmp_path / "clone", "--dataset", tmp_path / "data")
    assert last_score(capsys) == 1


def test_the_statistics_go_with_the_agent_and_its_data(normalised_run, tmp_path, capsys):
    folder, statistics = normalised_run
    load(folder).save(tmp_path / "copy")
    agent = load(tmp_path / "copy")

    def by_hand(count):
        envs = wrappers.NormalizeObservation(gymnasium.make_vec("CartPole-v1", count, "sync"))
        envs.obs_rms, envs.update_running_mean = statistics, False
        return envs

    assert_same(agent.make_envs(3).reset(seed=0)[0], by_hand(3).reset(seed=0)[0])
    command("eval --episodes 5", tmp_path / "copy")
    assert last_score(capsys) == pytest.approx(EnvReturn(by_hand(5), 5)(agent))

    command("collect --steps 50 --out", tmp_path / "data", "--agent", tmp_path / "copy")
    student = small("BC").fit(tmp_path / "data", 1)
    assert_same(student.make_envs(3).reset(seed=0)[0], by_hand(3).reset(seed=0)[0])


def test_an_agents_statistics_stop_with_its_training():
    envs = normalised()
    agent = small("PPO").fit_online(envs, 32)
    before = agent.recipe
    Driver(envs).run(agent.predict, 20)
    assert agent.recipe == before


def test_a_replay_that_stacks_frames_says_so():
    replay = recorded(make_vec("CartPole-v1", 2), 40, frame_stack=3, stack_axis=None)
    agent = small("BC").fit(replay, 1)
    assert agent.make_envs().single_observation_space == replay.observation_space
    assert EnvReturn(episodes=1)(agent) >= 8


def test_a_score_is_of_the_envs_own_rewards(tmp_path, capsys):
    envs = wrappers.TransformReward(
        make_vec("CartPole-v1", 2, max_episode_steps=5), lambda x: x * 9
    )
    small("PPO").fit_online(envs, 16, run=tmp_path)
    command("eval", tmp_path)
    printed = capsys.readouterr()
    assert printed.out.endswith("in plain Gymnasium: 5.0\n")
    assert "without TransformReward" in printed.err
    with pytest.raises(SystemExit, match="TransformReward was given <lambda>"):
        command("train --resume --steps 32 --out", tmp_path)


def test_a_wrapper_of_ones_own_is_made_only_when_it_is_typed(tmp_path, capsys):
    mine = f"--wrapper {__name__}:Halved"
    command(f"train ppo CartPole-v1 --steps 32 {SMALL} {mine} --out", tmp_path)
    trained = last_score(capsys)
    for text in ("eval", "train --resume --out", "collect --steps 1 --out unused --agent"):
        with pytest.raises(SystemExit, match="Halved is not one that a file may name"):
            command(text, tmp_path)
    command("eval", tmp_path, *mine.split())
    assert last_score(capsys) == trained


def test_minigrid_is_trained_resumed_and_scored_from_the_command(tmp_path, capsys):
    flags = f"{SMALL} --env-arg max_steps=6 --wrapper ViewSizeWrapper(3) --wrapper imgobswrapper"
    command(
        f"train ppo MiniGrid-Empty-5x5-v0 --steps 32 {flags} --wrapper FlattenObservation --out",
        tmp_path,
    )
    command("train --resume --allow-pickle --steps 64 --out", tmp_path)
    trained, agent = last_score(capsys), load(tmp_path)
    assert (agent.steps, agent._observations.space.shape) == (64, (27,))
    assert agent.recipe["envs"][0]["arguments"] == {"max_steps": 6}
    command("eval", tmp_path)
    assert last_score(capsys) == trained


def test_repeated_flags_add_up(tmp_path):
    main(
        [
            *["train", "--set=epochs=1", "ppo", "Pendulum-v1", "--set", "learning_rate=1e-3"],
            *["--steps", "1", "--env_arg", "g=1", "--set", "gamma=0.5", "epochs=2", "--num-envs=2"],
            *["--env-arg", "max_episode_steps=3", "--out", str(tmp_path)],
        ]
    )
    agent = load(tmp_path)
    assert (agent.learning_rate, agent.gamma, agent.epochs) == (1e-3, 0.5, 2)
    [env] = agent.recipe["envs"]
    assert (env["arguments"], env["max_episode_steps"]) == ({"g": 1}, 3)

    sweep = "--ids Taxi-v4 --num-envs 1 --ids CartPole-v1 --num-envs 2 --peers --rounds 1"
    command(f"bench {sweep} --seconds 0.001 --json", tmp_path / "bench.json")
    assert len(json.loads((tmp_path / "bench.json").read_text())["cases"]) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--wrapper FramStackObservation", "Did you mean FrameStackObservation"),
        ("--wrapper ClipReward(print(1))", "plain values in brackets"),
        ("--wrapper FlattenObservation ImgObsWrapper", "must come before FlattenObservation"),
        ("--env-arg g", "takes NAME=VALUE"),
        ("--preset deepmind", "is for Atari games"),
    ],
)
def test_a_wrong_env_flag_is_named(flags, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        command(f"train ppo Pendulum-v1 {flags} --out", tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message", "flags"),
    [
        (
            "normalised",
            "had NormalizeObservation",
            "--wrapper NormalizeObservation NormalizeReward",
        ),
        ("sticky", "had StickyAction", "--wrapper StickyAction(0.5)"),
        ("lake", "another map", "--env-arg is_slippery=False"),
    ],
)
def test_a_run_without_a_recipe_is_not_taken_for_the_plain_env(name, message, flags, tmp_path):
    """Each is a PPO that the first release trained for 48 steps."""
    folder = older_run(name, tmp_path)
    before = weights_of(load(folder))
    for text in ("eval", "train --resume --steps 64 --out"):
        with pytest.raises(SystemExit, match=message):
            command(text, folder)
    assert_same(weights_of(load(folder)), before)
    command("eval --episodes 1", folder, *flags.split())
    command(f"train --resume --steps 64 {flags} --out", folder)
    command("train --resume --steps 80 --out", folder)
    assert load(folder).steps == 80


def test_a_run_without_a_recipe_lends_its_statistics(tmp_path):
    folder = older_run("normalised", tmp_path)
    command(
        "collect --steps 1 --wrapper NormalizeObservation --agent",
        folder,
        "--out",
        tmp_path / "data",
    )
    with np.load(folder / "checkpoint-48" / "statistics-0-1.npz") as saved:
        assert_same(Dataset(tmp_path / "data").make_envs().obs_rms.var, saved["observations.var"])
    with pytest.raises(ValueError, match="had NormalizeObservation and NormalizeReward"):
        small("PPO", hidden_sizes=[4]).fit_online(
            make_vec("CartPole-v1", 2), 64, run=Run(folder, resume=True)
        )
