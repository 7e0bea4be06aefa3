"""Snapshots, attributes, methods and rendering of native batches."""

import copy
import gc
import gzip
import logging
import pickle

import numpy as np
import pytest
from box2d_support import HARD_WALKER, IDS, LANDER, RACER, WALKER, equal_pair, play_well
from envbatch import make_vec
from envbatch._vector.snapshots import SnapshotFormat
from support import STORED, assert_same, play, random_actions


@pytest.mark.parametrize(
    ("env_id", "arguments", "steps"),
    [
        (LANDER, {"enable_wind": True}, 260),
        (LANDER, {"render_mode": "rgb_array"}, 110),
        (HARD_WALKER, {"max_episode_steps": 60}, 200),
        (RACER, {"max_episode_steps": 30, "domain_randomize": True}, 70),
    ],
)
def test_an_env_restored_at_every_step_never_strays(env_id, arguments, steps):
    """The other envs have played other episodes, and so have used their worlds differently."""
    envs, other = (make_vec(env_id, 2, **arguments) for _ in range(2))
    envs.reset(seed=0), other.reset(seed=7)
    for step, actions in enumerate(random_actions(envs, steps)):
        if step % 7:
            other.step(actions[::-1])
        other.restore(envs.snapshot())
        assert_same(other.step(actions), envs.step(actions))
        assert other.snapshot() == envs.snapshot()


@pytest.mark.parametrize("env_id", IDS)
def test_a_copy_before_the_first_reset(env_id):
    envs = make_vec(env_id, 2)
    assert_same(copy.deepcopy(envs).reset(), envs.reset())


@pytest.mark.parametrize("env_id", [LANDER, HARD_WALKER, RACER])
def test_snapshot_version_1(env_id):
    """Each was taken after these steps. Never rewrite one."""
    pair = equal_pair(env_id, 1, max_episode_steps=70 if env_id != RACER else 9)
    actions = random_actions(pair.reference, 210 if env_id != RACER else 24)
    pair.reference.reset(seed=42)
    play(pair.reference, actions[: len(actions) * 5 // 8])
    pair.ours.restore([gzip.decompress((STORED / "snapshot-1" / f"{env_id}.bin.gz").read_bytes())])
    for each in actions[len(actions) * 5 // 8 :]:
        pair.step(each)
    assert pair.played.terminations + pair.played.truncations > 0


def test_pickle_version_1():
    """It holds a batch and a single env, each after these steps."""
    stored = pickle.loads(gzip.decompress((STORED / "box2d-pickle-1.pickle.gz").read_bytes()))
    pair = equal_pair(LANDER, 1, enable_wind=True)
    pair.reference.reset(seed=42)
    play(pair.reference, np.zeros((50, 1), int))
    pair.ours, single = stored
    for _ in range(10):
        assert_same(single.step(2)[0], pair.step(np.array([2]))[0][0])


def damaged(envs, random):
    """A snapshot with a right checksum and some wrong values."""
    layout: SnapshotFormat = envs._snapshots
    fields = layout.load(envs.snapshot([0]))
    names = [*fields, *["world_integers", "world_reals"] * len(fields)]
    for name in random.choice(names, random.integers(1, 3)):
        values = fields[name][0] if fields[name].dtype == object else fields[name].reshape(-1)
        if len(values) == 0:
            continue
        if values.dtype.kind == "f":
            wrong = random.choice([np.nan, np.inf, 1e14, -1e14, 1e-30, 0, -1, 3])
        else:
            wrong = random.choice(
                [-1, 0, 1, 2, 3, 17, 2**31 - 1, random.choice(values).item() % 99]
            )
        values[random.integers(len(values))] = np.array(wrong).astype(values.dtype)
        if fields[name].dtype == object and random.random() < 0.03:
            fields[name][0] = values[: random.integers(len(values))]
    return layout.dump(fields)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("rounds", [100, pytest.param(3000, marks=pytest.mark.slow)])
def test_a_damaged_snapshot_is_refused_or_safe(env_id, rounds):
    envs, random, refusals = make_vec(env_id, 1), np.random.default_rng(0), 0
    envs.reset(seed=0)
    actions = random_actions(envs, 60)
    play(envs, actions)
    sound = envs.snapshot()
    for _ in range(rounds):
        try:
            envs.restore(damaged(envs, random))
        except ValueError:
            refusals += 1
            assert envs.snapshot() == sound
            continue
        try:
            play(envs, actions[:4])
            envs.reset()
        except RuntimeError as error:
            assert "failed" in str(error) or "not been reset" in str(error)
        envs.restore(sound)
    assert rounds / 10 < refusals < rounds * 9 / 10


def test_a_failed_assertion_is_an_error_that_names_the_env():
    envs = make_vec(WALKER, 3)
    envs.reset(seed=0)
    fields = envs._snapshots.load(envs.snapshot([1]))
    fields["world_reals"][0][3:150] = 1e14  # so far away that a ray of the lidar has no length
    envs.restore(envs._snapshots.dump(fields), [1])
    with pytest.raises(RuntimeError, match="env 1 of BipedalWalker-v3 failed: Box2D's assertion"):
        envs.step(np.zeros((3, 4)))
    assert np.isfinite(envs.reset(seed=0)[0]).all()
    assert np.isfinite(envs.step(np.zeros((3, 4)))[0]).all()


def do_both(pair, method, *arguments, **keywords):
    results = [
        getattr(envs, method)(*arguments, **keywords) for envs in (pair.ours, pair.reference)
    ]
    assert_same(*results)
    return results[0]


@pytest.mark.parametrize(
    ("env_id", "name", "values"),
    [
        (LANDER, "gravity", [-3.0, -11.0]),
        (LANDER, "wind_power", [0.7, 19.0]),
        (LANDER, "enable_wind", [False, True]),
        (LANDER, "game_over", [False, True]),
        (LANDER, "prev_shaping", None),
        (LANDER, "helipad_y", 1.0),
        (WALKER, "hardcore", [True, False]),
        (RACER, "road_color", np.array([9, 50, 200])),
        (RACER, "t", 0.7),
        (RACER, "domain_randomize", [True, False]),
    ],
)
def test_an_attribute_has_its_effect_in_native_code(env_id, name, values):
    arguments = {"enable_wind": True} if env_id == LANDER else {}
    pair = equal_pair(env_id, 2, max_episode_steps=3, **arguments)
    pair.play(1, seed=0)
    do_both(pair, "set_attr", name, values)
    do_both(pair, "get_attr", name)
    for actions in random_actions(pair.ours, 5):
        pair.step(actions)
    assert pair.ours.explain().endswith("in one native batch")


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        (LANDER, "_max_episode_steps", [9, 4]),
        (LANDER, "np_random", [np.random.Generator(np.random.MT19937(each)) for each in (0, 1)]),
        (WALKER, "_generate_clouds", lambda: None),
        (RACER, "road_poly", [[], []]),
    ],
)
def test_any_other_attribute_has_its_effect_on_single_envs(env_id, name, value, caplog):
    pair = equal_pair(env_id, 2, max_episode_steps=5)
    pair.play(5, seed=0)
    with caplog.at_level(logging.WARNING, "envbatch"):
        pair.ours.set_attr(name, value)
    pair.reference.set_attr(name, copy.deepcopy(value))
    assert "goes on as single envs" in caplog.text
    for actions in random_actions(pair.ours, 8):
        pair.step(actions)
    assert (pair.ours.spec.id, pair.ours.num_workers) == (env_id, min(2, pair.ours.num_threads))


@pytest.mark.parametrize(
    ("env_id", "names"),
    [
        (LANDER, "sky_polys helipad_x1 continuous prev_shaping game_over np_random_seed"),
        (HARD_WALKER, "terrain_y cloud_poly scroll _elapsed_steps _max_episode_steps"),
        (RACER, "track tile_visited_count reward state new_lap render_mode"),
    ],
)
def test_reading_attributes(env_id, names):
    pair = equal_pair(env_id, 2)
    pair.play(6, seed=0)
    for name in names.split():
        do_both(pair, "get_attr", name)
    with pytest.raises(AttributeError):
        pair.ours.get_attr("nothing")
    do_both(pair, "set_attr", "label", ["a", "b"])
    assert do_both(pair, "get_attr", "label") == ("a", "b")


def test_a_body_outlives_its_episode_and_its_batch():
    envs = make_vec(LANDER, 2)
    observations = envs.reset(seed=0)[0]
    landers = envs.get_attr("lander")
    envs.reset(), envs.get_attr("lander"), envs.close()
    del envs
    gc.collect()
    make_vec(LANDER, 8).reset()  # which would take the memory that had been freed
    assert [each.angle for each in landers] == observations[:, 4].tolist()


@pytest.mark.parametrize("env_id", IDS)
def test_what_a_method_changes_is_kept(env_id):
    pair = equal_pair(env_id, 2)
    pair.play(2, seed=0)
    [action], later = random_actions(pair.ours, 1), random_actions(pair.ours, 3)
    for call in (("step", action[0]), ("reset",)):
        do_both(pair, "call", *call)
        for actions in later:
            pair.step(actions)
    do_both(pair, "call", "reset", seed=5)
    do_both(pair, "get_attr", "np_random_seed")
    pair.step(action)


def test_workers_can_still_be_asked_for():
    with make_vec(LANDER, 3, num_workers=2) as envs:
        assert (envs.backend, envs.num_workers) == ("process", 2)
        native = make_vec(LANDER, 3, num_threads=2)
        assert_same(native.reset(seed=0), envs.reset(seed=0))
        assert native.num_workers == 2


@pytest.mark.parametrize(
    ("env_id", "render_mode", "rounds", "steps"),
    [
        (LANDER, "rgb_array", 25, 9),
        (HARD_WALKER, "rgb_array", 12, 5),
        (RACER, "state_pixels", 2, 2),
    ],
)
def test_rendering(env_id, render_mode, rounds, steps):
    pair = equal_pair(env_id, 1, render_mode=render_mode)
    with pytest.raises(RuntimeError, match="reset"):
        pair.ours.render()
    for index in range(rounds):
        play_well(pair, steps, seed=None if index else 0)
        do_both(pair, "render")


@pytest.mark.parametrize("steps", [60, pytest.param(500, marks=pytest.mark.slow)])
def test_skid_marks_are_rendered(steps):
    pair = equal_pair(RACER, 1, render_mode="rgb_array")
    pair.reset(seed=0)
    for step in range(steps):
        pair.step(np.array([[step // 25 % 3 - 1, 1, step % 40 > 33]], np.float32))
        if step % 20 == 19:
            do_both(pair, "render")
    assert len(pair.ours.get_attr("car")[0].particles) >= min(30, steps // 20)


@pytest.mark.parametrize("env_id", IDS)
def test_rendering_never_changes_the_trajectory(env_id):
    watched, unwatched = (make_vec(env_id, 1, render_mode=each) for each in ("rgb_array", None))
    assert_same(watched.reset(seed=0), unwatched.reset(seed=0))
    for step, actions in enumerate(random_actions(watched, 120)):
        assert_same(watched.step(actions), unwatched.step(actions))
        if step % 20 == 0:
            watched.render()
