"""Native envs from shared libraries."""

import copy
import os
import pickle
import subprocess
from pathlib import Path

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, register_native
from envbatch._tools.check.compare import EXACT_TOLERANCE, SideBySide
from envbatch._tools.cli import main
from envbatch._vector.snapshots import sealed
from support import CAR, PINPAD, SIGNPOST, STORED, assert_same, build_plugin, play, random_actions

pytestmark = pytest.mark.usefixtures("plugins")
DOWN, UP, RIGHT, LEFT = 1, 2, 3, 4


def edited(source, folder, *replacements):
    gymnasium.registry.pop("Edited-v0", None)
    register_native("Edited-v0", build_plugin(source, folder, *replacements))
    return "Edited-v0"


def player_in(picture):
    row, column = np.argwhere((picture == 0).all(axis=-1))[0]
    return column // 4, row // 4


def test_a_plugin_gives_gymnasiums_numbers(mode):
    reference = gymnasium.make_vec(
        "MountainCar-v0", 5, "sync", {"autoreset_mode": mode}, goal_velocity=0.01
    )
    ours = make_vec("Car-v0", 5, autoreset_mode=mode, goal_velocity=0.01)
    ours.metadata = reference.metadata
    pair = SideBySide(ours, reference, EXACT_TOLERANCE)
    observations, _ = pair.reset(seed=0)
    for _ in range(420):
        # The first three swing out of the valley, and the others run out of time.
        observations = pair.step(np.where(observations[:, 1] > 0, 2, 0) * (np.arange(5) < 3))[0]
    assert ours.backend == "native"
    assert min(pair.played.terminations, pair.played.truncations) >= 3


def test_the_headers_integers_are_numpys():
    pictures = make_vec("PinPad-v0", 200, pads=3).reset(seed=0)[0]
    pads = [
        (x + right, y + down)
        for x, y in [(1, 1), (12, 10), (12, 1)]
        for right in range(3)
        for down in range(3)
    ]
    for seed, picture in enumerate(pictures):
        draw = np.random.default_rng(seed).integers
        while (place := (1 + draw(14), 1 + draw(12))) in pads:
            pass
        assert player_in(picture) == place


def test_the_header_draws_the_same_without_wide_integers(tmp_path):
    """Microsoft's compiler has none."""
    include = "#include <envbatch_plugin.h>"
    narrow = edited(PINPAD, tmp_path, (include, f"#undef __SIZEOF_INT128__\n{include}"))
    assert_same(*(make_vec(each, 200).reset(seed=0)[0] for each in (narrow, "PinPad-v0")))


@pytest.mark.parametrize(("order", "prize"), [([0, 1, 2], 2.5), ([1, 0, 2], 0)])
def test_pinpad_pays_for_the_right_order(order, prize):
    env = gymnasium.make("PinPad-v0", pads=3, prize=2.5)
    picture, total = env.reset(seed=0)[0], 0
    for pad in order:
        x, y = [(2, 2), (13, 11), (13, 2)][pad]
        # The middle row and column are clear of pads.
        for goal in [(7, player_in(picture)[1]), (7, 7), (x, 7), (x, y)]:
            while (place := player_in(picture)) != goal and not total:
                across, down = np.subtract(goal, place)
                action = (RIGHT if across > 0 else LEFT) if across else DOWN if down > 0 else UP
                picture, reward, *_, info = env.step(action)
                total += reward
        assert info == {"last_pad": pad + 1}
    assert total == prize
    for _ in range(10):
        info = env.step(0)[-1]
    assert info["last_pad"] == (0 if prize else 3)


def test_threads_async_snapshots_and_clones():
    def started(**arguments):
        envs = make_vec("PinPad-v0", 40, max_episode_steps=9, **arguments)
        envs.reset(seed=0)
        play(envs, random_actions(envs, 5))
        return envs

    envs = started(num_threads=1)
    actions, snapshots = random_actions(envs, 20), envs.snapshot()
    twins = [
        started(num_threads=4),
        copy.deepcopy(envs),
        pickle.loads(pickle.dumps(envs)),
        started(),
    ]
    twins[-1].reset()
    twins[-1].restore(snapshots)
    expected = play(envs, actions)
    for twin in twins:
        assert_same(play(twin, actions), expected)
    envs.restore(snapshots)
    envs.send(actions[0][[7, 3, 4]], [7, 3, 4])
    observations, *_, info = envs.recv()
    assert_same(observations, expected[0][0][info["env_id"]])
    assert envs.get_attr("pads") == (4,) * 40


def test_a_stored_snapshot_version_1():
    """Taken after reset(seed=42) and a push to the right. Never rewrite it."""
    envs, reference = make_vec("Car-v0"), gymnasium.make("MountainCar-v0")
    envs.restore([(STORED / "snapshot-1" / "plugin.bin").read_bytes()])
    reference.reset(seed=42)
    reference.step(2)
    assert envs.step([0])[0][0] == pytest.approx(reference.step(0)[0])


def test_an_unfit_snapshot_is_refused(tmp_path):
    envs = make_vec("PinPad-v0")
    envs.reset(seed=0)
    [good] = envs.snapshot()
    newer = make_vec(edited(PINPAD, tmp_path, (".state_version = 1", ".state_version = 2")))
    for snapshot, message in [
        (sealed(good[:-15] + b"\xff" + good[-14:-4]), "outside the room"),
        (make_vec("PinPad-v0", pads=5).snapshot()[0], "other parameters"),
        (newer.snapshot()[0], "pinpad:2"),
    ]:
        with pytest.raises(ValueError, match=message):
            envs.restore([snapshot])
    assert envs.snapshot() == [good]


def test_wrappers_of_both_kinds():
    wrapped = make_vec("Car-v0", 3, wrappers=[gymnasium.wrappers.RecordEpisodeStatistics])
    native = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec("Car-v0", 3))
    assert_same(wrapped.reset(seed=0)[0], native.reset(seed=0)[0])
    results = [play(envs, [np.ones(3, int)] * 200)[-1] for envs in (wrapped, native)]
    assert_same(*(each[:4] for each in results))
    assert [each[-1]["episode"]["r"].tolist() for each in results] == [[-200] * 3] * 2


def test_check(capsys):
    main(["check", "PinPad-v0", "--steps", "40", "--num-envs", "2"])
    assert "results match" in capsys.readouterr().out


def test_continuous_actions_a_discrete_observation_and_an_error(tmp_path):
    name = edited(
        CAR,
        tmp_path,
        (
            "description->action.choices = 3;",
            "description->action = (envbatch_space){.ndim = 1, .shape = {2}, .high = 1};"
            "description->observation.choices = 9;",
        ),
        (
            "const double push = (",
            "car->position = ((const float*)batch->actions)[2 * env + 1];"
            'if (car->position > 8) return "too far"; continue; const double push = (',
        ),
        (
            "for (size_t number = 2 * begin;",
            "for (; begin < end; ++begin) ((int64_t*)batch->observations)[begin] ="
            "((Car*)batch->states)[begin].position; for (size_t number = 2 * begin;",
        ),
    )
    envs = make_vec(name, 2)
    for _ in range(2):
        envs.reset()
        assert_same(
            envs.step([[0, 3], [0, 5]])[:3], (np.array([3, 5]), np.zeros(2), np.zeros(2, bool))
        )
        with pytest.raises(RuntimeError, match="mountain car failed in envs 0 to 1: too far"):
            envs.step([[0, 3], [0, 9]])


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (
            ("= ENVBATCH_PLUGIN_VERSION", "= 99"),
            "built for plugin version 99, and this envbatch has version 2",
        ),
        (("envbatch_plugin envbatch_env", "envbatch_plugin my_env"), "no symbol envbatch_env"),
        ((".step = step,", ""), "its step is null"),
        ((".ndim = 1", ".ndim = 9"), "its observation needs choices, or 1 to 4 dimensions"),
        (("= sizeof(Car)", "= 0"), "state_bytes"),
        (("= 20;", "= 0;"), "step_nanoseconds"),
    ],
)
def test_a_faulty_plugin_is_refused(replacement, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        edited(CAR, tmp_path, replacement)
    assert "Edited-v0" not in gymnasium.registry


def test_a_file_that_is_no_library_is_named():
    with pytest.raises(OSError, match=r"pinpad\.c"):
        register_native("Edited-v0", PINPAD)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"pads": 9}, ValueError, "pads must be from 3 to 8"),
        ({"pad": 3}, TypeError, "no parameter 'pad'. It takes pads, prize"),
        ({"pads": "3"}, TypeError, "pads must be a number"),
        ({"num_envs": 10**9}, MemoryError, "Lower num_envs"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        make_vec("PinPad-v0", **arguments)


def test_the_header_is_valid_cpp():
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++17",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        "-x",
        "c++",
    ]
    assert (
        subprocess.run([*command, Path(envbatch.get_include()) / "envbatch_plugin.h"]).returncode
        == 0
    )


def test_a_plugin_that_was_built_for_version_1(tmp_path):
    library = build_plugin(PINPAD, tmp_path, include=STORED / "plugin-1")
    gymnasium.registry.pop("Edited-v0", None)
    register_native("Edited-v0", library, max_episode_steps=1000)
    pair = SideBySide(make_vec("Edited-v0", 3), make_vec("PinPad-v0", 3), 0)
    assert pair.play(50, seed=0).steps == 50


def test_a_dict_observation():
    envs = make_vec("Signpost-v0", 2, autoreset_mode="SameStep")
    posts = np.array([np.random.default_rng(seed).integers(4) for seed in (0, 1)])
    observations, info = envs.reset(seed=0)
    assert observations in envs.observation_space and observations["sign"] == ("go on",) * 2
    assert_same(observations["where"], {"post": posts, "view": np.eye(5, dtype=np.uint8)[posts]})
    assert info["posts/left"].tolist() == (4 - posts).tolist()
    for _ in range(4 - posts[0]):
        *_, info = envs.step([1, 0])
    assert (info["final_obs"][0]["sign"], info["final_obs"][0]["where"]["post"]) == ("the end!", 4)


def test_a_dict_of_arrays_steps_into_buffers_whatever_the_order_of_its_entries(tmp_path):
    as_array = (".text_bytes = SIGN_BYTES", ".space = {.dtype = 2, .ndim = 1, .shape = {8}}")
    envs, twin = (make_vec(edited(SIGNPOST, tmp_path, as_array), 3) for _ in "ab")
    envs.reset(seed=0), twin.reset(seed=0)
    assert_same(envs.step([1, 0, 1], out=envs.allocate()), twin.step([1, 0, 1]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"sign",', '"where",'), "the key 'where' twice"),
        (('"where/view"', '"where/post"'), "the key 'post' twice"),
        ((".ndim = 1", ".ndim = 9"), "its entry where/view needs choices"),
        (("->entries = entries", "->entries = entries + 3"), "list of entries is empty"),
    ],
)
def test_entries_that_make_no_dict_are_named(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        edited(SIGNPOST, tmp_path, change)
