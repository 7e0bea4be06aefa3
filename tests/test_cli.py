import json
import statistics

import ale_py
import pytest
from envbatch._families.bench_case import Case
from envbatch._families.classic import learning as classic
from envbatch._families.learner_defaults import LearnerDefaults
from envbatch._make.entry import make_vec
from envbatch._tools.bench import races
from envbatch._tools.bench.measure import measure
from envbatch._tools.bench.peers import PEERS, Library
from envbatch._tools.cli import main
from envbatch._tools.cli.display import Display
from gymnasium.envs.classic_control import PendulumEnv
from support import IDS


def test_list_names_every_env(capsys):
    main(["list"])
    assert {*IDS, "ALE/Pong-v5", "ALE/Zaxxon-v5"} <= set(capsys.readouterr().out.split())


def test_check_reports_a_match_in_every_mode(capsys):
    main(["check", "cartpole-v1", "--steps", "60", "--num-envs", "3"])
    printed = capsys.readouterr().out
    assert printed.count("match: ") == 6
    assert printed.endswith("The results match Gymnasium's.\n")


def test_check_fails_when_the_reference_differs(capsys, monkeypatch):
    observe = PendulumEnv._get_obs
    monkeypatch.setattr(PendulumEnv, "_get_obs", lambda env: observe(env) * 0.999)
    with pytest.raises(SystemExit, match="differ"):
        main(["check", "Pendulum-v1", "--autoreset-mode", "same-step"])
    assert capsys.readouterr().out.count("DIFFERENT: after a reset: observations") == 2


def test_check_plays_atari_beside_both_of_ale_pys_envs(capsys):
    main(["check", "ALE/Pong-v5", "--steps", "30", "--num-envs", "1"])
    printed = capsys.readouterr().out
    assert (printed.count("raw      match"), printed.count("ale      match")) == (3, 2)


def test_check_names_the_first_byte_of_ram_that_differs(capsys, monkeypatch):
    step = ale_py.AtariEnv.step

    def spoiling_step(env, action):
        result = step(env, action)
        if env.ale.getEpisodeFrameNumber() == 20:
            env.ale.setRAM(77, int(env.ale.getRAM()[77]) ^ 1)
        return result

    monkeypatch.setattr(ale_py.AtariEnv, "step", spoiling_step)
    with pytest.raises(SystemExit, match="differ"):
        main(["check", "PongNoFrameskip-v4", "--num-envs", "1"])
    assert capsys.readouterr().out.count("DIFFERENT: step 20: RAM[0, 77]") == 3


def test_bench_times_atari_beside_ale_pys_vector_env(tmp_path):
    sweep = "--ids ALE/Pong-v5 --num-envs 2 --rounds 1 --seconds 0.01 --json"
    main(["bench", *sweep.split(), str(tmp_path / "bench.json")])
    [case] = json.loads((tmp_path / "bench.json").read_text())["cases"]
    assert case["libraries"].keys() - {"envpool"} == {"envbatch", "ale-py"}


@pytest.mark.thorough
def test_bench_writes_a_table_json_and_a_plot(capsys, tmp_path):
    figures, plot = tmp_path / "new" / "bench.json", tmp_path / "bench.png"
    sweep = "--ids CartPole-v1 Pendulum-v1 --num-envs 2 65 --threads 1 2 --rounds 3 --seconds 0.005"
    main(["bench", *sweep.split(), "--json", str(figures), "--plot", str(plot)])

    results = json.loads(figures.read_text())
    assert len(results["cases"]) == 8
    for case in results["cases"]:
        libraries = case["libraries"]
        assert {*libraries, *case["skipped"]} == {"envbatch", *PEERS}
        assert ("gymnasium-async" in libraries) == (case["num_envs"] == 2)
        assert ("gymnasium-numpy" in libraries) == (case["env_id"] == "CartPole-v1")
        ours, sync = (
            libraries[name]["steps_per_second"] for name in ("envbatch", "gymnasium-sync")
        )
        assert len(ours) == len(sync) == 3
        ratio = statistics.median(ours) / statistics.median(sync)
        assert libraries["gymnasium-sync"]["ratio"] == pytest.approx(ratio)
    printed = capsys.readouterr().out
    assert results["machine"]["processor"] in printed
    assert printed.count("gymnasium-sync") == 8
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_rate_is_env_steps_over_time_and_the_libraries_alternate(monkeypatch):
    clock, turns = [0.0], []
    monkeypatch.setattr("envbatch._tools.bench.measure.time.perf_counter", lambda: clock[0])

    def library(name, seconds_a_call):
        def step(actions):
            clock[0] += seconds_a_call
            if turns[-1:] != [name]:
                turns.append(name)

        def make(case):
            envs = make_vec(case.env_id, case.num_envs)
            envs.step = step
            return envs

        return Library(name, make)

    monkeypatch.setattr("envbatch._tools.bench.measure.OURS", library("envbatch", 1 / 64))
    measurement = measure(Case("CartPole-v1", 10, 1), [library("peer", 1 / 4)], 2, 1.0)
    assert measurement.rates == {"envbatch": [640, 640], "peer": [40, 40]}
    assert measurement.ratio("peer") == 16
    assert turns == ["envbatch", "peer"] * 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check CartPol-v1", "nearest ids are CartPole-v1"),
        ("bench --ids python_lander:PythonLander-v0 --backend native", "no native env"),
        ("check CartPole-v1 --steps 0", "--steps must be at least 1"),
        ("bench --peers nobody", "--peers must be one of"),
        ("bench --seconds 0", "--seconds must be a positive number"),
        ("bench --plot figure.docx", "--plot must end in"),
        ("bench --json .", "is a folder"),
        ("train a2c CartPole-v1 --out agent", "must be one of 'ppo'"),
        ("train sac CartPole-v1 --out agent", "SAC cannot act in Discrete"),
        ("train iql CartPole-v1 --out agent", "needs --dataset"),
        ("train dqn CartPole-v1 --out agent --set n_steps=3", "Did you mean 'n_step'"),
        ("train --out agent --resume", "no run to resume"),
        ("eval agent", "holds no agent"),
        ("bench --suite training --ids Taxi-v4", "are for --suite envs"),
        ("train ppo CartPole-v1 --out agent --device tpu", "device must be"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(command, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=f"^envbatch: .*{message}"):
        main(command.split())
    assert not list(tmp_path.iterdir())


def test_train_refuses_a_used_folder_before_it_trains(tmp_path, capsys):
    command = ["train", "PPO", "CartPole-v1", "--steps", "1", "--out", str(tmp_path)]
    main(command)
    capsys.readouterr()
    with pytest.raises(SystemExit, match="already holds a run"):
        main(command)
    assert "steps" not in capsys.readouterr().out


def test_ctrl_c_during_training_saves_the_agent(tmp_path, monkeypatch):
    def interrupt(display, progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(Display, "show", interrupt)
    with pytest.raises(SystemExit) as stop:
        main(["train", "ppo", "CartPole-v1", "--out", str(tmp_path)])
    assert stop.value.code == 130
    assert json.loads((tmp_path / "agent.json").read_text())["steps"] == 32 * 128


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "tasks"),
    [
        ("replay", {"step and add", "sample"}),
        ("training", {"PPO, our settings", "PPO, SB3's settings", "PPO to a return of 475"}),
    ],
)
def test_a_suite_times_its_tasks_beside_sb3(suite, tasks, tmp_path, monkeypatch):
    monkeypatch.setattr("envbatch._tools.bench.races._SEEDS", 1)
    path = tmp_path / "results.json"
    main([*f"bench --suite {suite} --rounds 1 --seconds 0.01 --json".split(), str(path)])
    cases = json.loads(path.read_text())["cases"]
    timed = {case["task"]: case["libraries"] for case in cases}
    for task in tasks:
        ours, theirs = timed[task]["envbatch"], timed[task]["sb3"]
        assert theirs["ratio"] == pytest.approx(ours["median"] / theirs["median"])


@pytest.mark.thorough
def test_a_run_that_never_gets_there_is_named(monkeypatch, tmp_path):
    def race(goal):
        rival = races.Rival(1, 40, 16, {"learning_starts": 32})
        return races.Race("SAC", "Pendulum-v1", goal, 16, {"sb3": rival})

    monkeypatch.setattr(races, "_SEEDS", 1)
    monkeypatch.setattr(races, "_RACES", [race(-1e6), race(1)])
    monkeypatch.setitem(classic.DEFAULTS, "sac", LearnerDefaults(16, 48, {"warmup_steps": 8}))
    with pytest.warns(UserWarning, match="did not get there") as seen:
        main(["bench", "--suite", "trained", "--json", str(tmp_path / "results.json")])
    messages = [str(each.message) for each in seen]
    assert [each.split(" did")[0] for each in messages if "did not get there" in each] == [
        "SAC to a return of 1: envbatch",
        "SAC to a return of 1: sb3",
    ]
    cases = json.loads((tmp_path / "results.json").read_text())["cases"]
    assert [list(case["libraries"]) for case in cases] == [["envbatch", "sb3"]] * 2
