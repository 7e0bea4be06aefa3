"""What a batch of Crafter offers beyond its steps."""

import gzip
import importlib.util
import pickle
import re

import envbatch
import gymnasium
import numpy as np
import pytest
from crafter_support import ID, SMALL, assert_same_state, at_night, eager_actions, games_in, pair_of
from envbatch._families.crafter import score
from envbatch._tools.cli import main
from support import STORED, assert_same, random_actions, run_python, with_each_mode

pytest.importorskip("crafter")


def test_rendering_and_masked_resets_repeat_the_night_and_draw_nothing():
    envs, twin = at_night(3, render_mode="rgb_array"), at_night(3)
    for actions in random_actions(envs, 12):
        pictures = envs.step(actions)[0]
        assert_same(pictures, twin.step(actions)[0])
        assert_same(envs.render(), tuple(pictures))
    after = envs.reset(options={"reset_mask": np.array([True, False, False])})[0]
    assert_same(after[1:], pictures[1:])
    assert_same(envs.step(actions)[0][1:], twin.step(actions)[0][1:])
    assert twin.render() == (None,) * 3


def test_results_do_not_depend_on_threads_or_the_batchs_size():
    many, few = (
        envbatch.make_vec(ID, size, num_threads=threads) for size, threads in ((200, 2), (2, 1))
    )
    results = [envs.reset(seed=0) for envs in (many, few)]
    for actions in random_actions(many, 200):
        assert_same(*[(each[0][:2], each[-1]["semantic"][:2]) for each in results])
        results = many.step(actions), few.step(actions[:2])


def test_attributes_are_each_envs_own():
    pair = pair_of(2, render_mode="rgb_array", **SMALL)
    assert pair.ours.get_attr("_player") == (None, None)
    pair.play(11, seed=0)
    assert_same(pair.ours.render(), pair.reference.render())
    for name in ("action_names", "_step", "_sem_view", "np_random_seed"):
        assert_same(pair.ours.call(name), pair.reference.call(name))
    for ours, theirs in zip(pair.ours.get_attr("game"), games_in(pair), strict=True):
        assert_same_state(ours, theirs)
    with pytest.raises(ValueError, match="game is fixed in a native batch"):
        pair.ours.set_attr("game", None)
    pair.ours.set_attr("label", ["a", "b"])
    assert pair.ours.get_attr("label") == ("a", "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"area": (1, 2, 3)}, "area is a width and a height"),
        ({"size": 0}, "size must be at least 1"),
        ({"size": 17}, "a cell needs 2 pixels"),
        ({"view": (4, 4)}, "leaves no room for the world"),
        ({"length": -1}, "length must be at least 0"),
        ({"render_mode": "ansi"}, "render_mode is None or 'rgb_array'"),
        ({"area": 257}, "area is from 3 to 256"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_an_argument_that_cannot_work_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        envbatch.make_vec(ID, backend="native", **arguments)


def test_a_missing_package_names_the_extra(monkeypatch):
    usual = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "crafter" else usual(name)
    )
    for make in (envbatch.make_vec, envbatch.make):
        with pytest.raises(ImportError, match=r"envbatch\[crafter\]"):
            make(ID)


def test_it_is_native_without_the_old_gym():
    program = f"""
        import sys
        sys.modules["gym"] = None
        import envbatch
        print(envbatch.make_vec({ID!r}, backend="native").backend)
    """
    assert run_python(program) == "native"


def test_an_id_that_a_script_has_registered_is_left_alone():
    program = f"""
        import gymnasium
        gymnasium.register({ID!r}, "support:Counter")
        import envbatch, sys
        print(gymnasium.spec({ID!r}).entry_point, "crafter" in sys.modules)
    """
    assert run_python(program) == "support:Counter False"


def test_a_snapshot_fits_only_the_same_shapes():
    snapshots = at_night(1).snapshot()
    envbatch.make_vec("CrafterNoReward-v1", length=5, **SMALL).restore(snapshots)
    with pytest.raises(ValueError, match="another area, view or size"):
        envbatch.make_vec(ID, area=(15, 14)).restore(snapshots)


@pytest.mark.parametrize("rounds", [1500, pytest.param(50_000, marks=pytest.mark.slow)])
def test_damaged_state_is_refused_or_safe(rounds):
    envs, random = at_night(1), np.random.default_rng(0)
    for actions in eager_actions(random, 40, 1):
        envs.step(actions)
    sound, refusals = envs._snapshots.load(envs.snapshot()), set()
    for _ in range(rounds):
        fields = {name: value.copy() for name, value in sound.items()}
        for name in random.choice(list(fields), 2):
            is_list = fields[name].dtype == object
            value = fields[name][0].copy() if is_list else fields[name]
            if is_list:
                value = fields[name][0] = np.resize(
                    value, random.choice([0, 1, 1, 1, 2]) * len(value)
                )
            raw = value.reshape(-1).view(np.uint8)
            if len(raw) and random.random() < 0.1:
                raw[:] = random.choice([0, 255])
            elif len(raw):
                raw[random.integers(len(raw))] = random.choice([0, 1, 4, 13, 127, 255])
        try:
            envs.restore(envs._snapshots.dump(fields))
        except ValueError as refusal:
            refusals.add(str(refusal))
            continue
        if fields["phase"] != 2:
            for actions in random.integers(17, size=(11, 1)):
                envs.step(actions)
    assert len(refusals) >= 12


def played_to_the_mark(envs):
    envs.reset(seed=42)
    for step in range(25):
        envs.step(np.full(envs.num_envs, step * 7 // 3 % 17))
    return envs


@pytest.mark.parametrize(
    "name", ["snapshot-1/CrafterReward-v1.bin.gz", "crafter-pickle-1.pickle.gz"]
)
def test_stored_files_carry_on(name):
    pair, stored = pair_of(1, length=40, **SMALL), gzip.decompress((STORED / name).read_bytes())
    if "pickle" in name:
        pair.ours = pickle.loads(stored)
    else:
        pair.ours.restore([stored])
    played_to_the_mark(pair.reference)
    for actions in eager_actions(np.random.default_rng(0), 20, 1):
        pair.step(actions)
    assert pair.played.truncations == 1


def test_an_env_takes_under_64_kib():
    program = f"""
        import envbatch, memory
        envbatch.make_vec({ID!r}).reset()
        before = memory.status("VmHWM")
        envs = envbatch.make_vec({ID!r}, 256)
        result = envs.reset(seed=0)
        for _ in range(200):
            result = envs.step(envs.action_space.sample())
        print((memory.status("VmHWM") - before) / 256)
    """
    assert 16 < float(run_python(program)) < 64


def test_the_score_is_a_geometric_mean_of_rates():
    lines = score.summary_of([{"a": 3, "b": 0, "c": 0}, {"a": 1, "b": 2, "c": 0}])
    assert [line.split() for line in lines[1:4]] == [["a", "100.0%"], ["b", "50.0%"], ["c", "0.0%"]]
    assert lines[-1] == f"Crafter score: {(101 * 51) ** (1 / 3) - 1:.1f}%"


class Forager:
    """Its action follows from the picture alone."""

    def predict(self, pictures):
        return np.array([[1, 2, 3, 4, 5, 5, 6, 10][int(each.sum()) % 8] for each in pictures])


@pytest.mark.parametrize(("seed", "mode"), with_each_mode([9]))
def test_eval_reports_the_first_episode_of_each_env(seed, mode, capsys):
    from envbatch._recipe import recipe_of
    from envbatch._tools.cli.evaluate import print_score

    print_score(Forager(), recipe_of(envbatch.make_vec(ID, autoreset_mode=mode)), seed, episodes=35)
    env, episodes = envbatch.make(ID), []
    for each in range(seed, seed + 35):
        picture, has_ended = env.reset(seed=each)[0], False
        while not has_ended:
            picture, _, has_ended, _, info = env.step(Forager().predict([picture])[0])
        episodes.append(info["achievements"])
    printed = capsys.readouterr().out
    assert "\n".join(score.summary_of(episodes)) in printed and "35 episodes in envbatch" in printed
    assert 0 < float(re.search(r"collect_wood +([\d.]+)%", printed)[1]) < 100


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_the_commands(algorithm, tmp_path, capsys):
    main(["train", algorithm, ID, "--steps", "1024", "--out", str(tmp_path / "run")])
    main(["eval", str(tmp_path / "run"), "--episodes", "3", "--video", str(tmp_path / "a.mp4")])
    main(["list"])
    printed = capsys.readouterr().out
    assert printed.count("Crafter score") == 2 and "CrafterNoReward-v1" in printed
    assert gymnasium.make_vec(f"envbatch/{ID}", 2).backend == "native"
