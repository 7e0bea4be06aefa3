"""Native envs beside the bsuite package itself."""

import copy
import pickle
import sys
from pathlib import Path

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families.bsuite import ids
from envbatch._tools.check.compare import SideBySide
from support import STORED, assert_same, random_actions, side_by_side

sys.path.append(str(Path(__file__).parent.parent / "single"))
from twins import native_steps, play_envs

EVERY_ID = [f"{name}/{n}" for name, count in ids.EXPERIMENTS.items() for n in range(count)]
SOME = [f"{name}/{3 if 'deep' in name else 5}" for name in ids.EXPERIMENTS]


@pytest.fixture(scope="module")
def bsuite():
    import bsuite.sweep

    return bsuite


def packages(bsuite, name, seed):
    """Made here, so that it owes nothing to our Gymnasium env."""
    experiment, settings = name.partition("/")[0], dict(bsuite.sweep.SETTINGS[name])
    if experiment.startswith("deep_sea"):
        from bsuite.environments.deep_sea import DeepSea

        return DeepSea(**settings, deterministic=experiment == "deep_sea", seed=seed)
    takes_seed = experiment not in ("bandit", "discounting_chain")
    return bsuite.load(experiment, settings | ({"seed": seed} if takes_seed else {}))


def clever(name, env, observation, random):
    """It reaches the ends that chance does not: the treasure, the hilltop and the time limit."""
    if name.startswith("deep_sea") and env._row < env._size and random.random() < 0.98:
        return env._action_mapping[env._row, env._column]
    if name.startswith("mountain_car"):
        return 2 * (observation[0, 1] >= 0)
    if name.startswith("cartpole") and random.random() < 0.9:
        return 2 * (observation[0] @ (0.3, 0.9, 10, 0, 2, 0) > 0)
    return random.integers(env.action_spec().num_values)


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * (each not in SOME)) for each in EVERY_ID]
)
def test_it_is_the_packages_env_with_that_seed(bsuite, name):
    ours, random = make_vec(f"bsuite/{name}", 2, backend="native"), np.random.default_rng(0)
    ours.reset(seed=99)
    theirs = [packages(bsuite, name, seed) for seed in (7, 8)]
    steps, endings = [env.reset() for env in theirs], np.zeros(2)
    assert_same(ours.reset(seed=7)[0], np.stack([step.observation for step in steps]))
    for _ in range(1100 if name.startswith("cartpole") else 350):
        first = clever(name, theirs[0], steps[0].observation, random)
        actions = [int(first), int(random.integers(ours.single_action_space.n))]
        steps = [env.step(action) for env, action in zip(theirs, actions, strict=True)]
        observations, rewards, terminated, truncated, _ = ours.step(actions)
        assert observations.tobytes() == np.stack([step.observation for step in steps]).tobytes()
        assert rewards.tolist() == [step.reward or 0 for step in steps]
        assert terminated.tolist() == [step.last() for step in steps] and not truncated.any()
        endings += terminated
    assert endings[0] > 0
    assert ours.call("bsuite_info") == tuple(env.bsuite_info() for env in theirs)


def test_the_ids_are_bsuites(bsuite):
    left_out = ("mnist", "cartpole_swingup")
    assert {each for each in bsuite.sweep.SWEEP if not each.startswith(left_out)} == {*EVERY_ID}
    assert make_vec(" BSuite/Catch/3").spec.id == "bsuite/catch.3"
    with pytest.raises(gymnasium.error.Error, match=r"nearest ids are bsuite/catch\.2"):
        make_vec("bsuite/catch/20")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("catch.0", {"rows": 3, "columns": np.int64(8)}),
        ("deep_sea.0", {"size": 1, "unscaled_move_cost": 0.5}),
        ("cartpole.0", {"init_range": 0.5, "max_time": 0.1, "timescale": 0.02}),
        ("mountain_car.0", {"max_steps": 6}),
        ("bandit_noise.0", {"num_actions": 3, "noise_scale": 2}),
        ("umbrella_length.0", {"n_distractor": 0}),
    ],
)
def test_settings_can_be_replaced(name, settings):
    pair = side_by_side(f"bsuite/{name}", 3, **settings)
    assert pair.play(30, seed=0).terminations > 6


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("memory_size/0", {"num_bits": 129}, "num_bits is not a whole number from 1 to 128"),
        ("bandit/0", {"mapping_seed": None}, "share one mapping"),
        ("catch/0", {"seed": 1}, r"in reset\(seed=\)"),
    ],
)
def test_what_is_not_native_says_why(name, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make_vec(f"bsuite/{name}", backend="native", **settings)


def test_another_version_of_an_env_is_noticed(bsuite, monkeypatch):
    monkeypatch.setattr("bsuite.environments.catch._ACTIONS", (1, 0, -1))
    with pytest.raises(ValueError, match="first steps differ"):
        make_vec("bsuite/catch/0", backend="native")


def test_unseeded_envs_differ_though_bsuites_default_seed_is_fixed():
    observations = make_vec("bsuite/memory_size/16", 4).reset()[0]
    assert len(np.unique(observations, axis=0)) == 4


@pytest.mark.parametrize("name", [each for each in SOME if "scale" not in each])
def test_single_envs_pictures_and_copies(name):
    arguments = {"render_mode": "rgb_array", "max_episode_steps": 12}
    ours = envbatch.make(f"bsuite/{name}", **arguments)
    theirs = gymnasium.make(ids.registered_name(f"bsuite/{name}"), **arguments)
    assert play_envs(ours, theirs, 26) >= 2
    assert native_steps(ours) > 15
    assert_same(ours.render(), theirs.render())
    assert ours.unwrapped.bsuite_info() == theirs.unwrapped.bsuite_info()
    for duplicate in (copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))):
        play_envs(duplicate(ours), duplicate(theirs), 14, seed=None)
    play_envs(ours, theirs, 14, seed=None)

    pair = side_by_side(theirs.spec.id, 2, **arguments)
    pair.play(3, seed=0)
    assert_same(pair.ours.render(), pair.reference.render())
    pair.reset()
    assert all(picture.any() for picture in pair.ours.render())
    pair.step(pair.ours.action_space.sample())


@pytest.mark.filterwarnings("ignore:.*Box observation space m.* value is")
def test_gymnasiums_checker():
    from gymnasium.utils.env_checker import check_env

    check_env(envbatch.make("bsuite/umbrella_length/3", render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("name", [each for each in SOME if "_scale" not in each])
def test_any_state_is_refused_or_is_safe(name):
    envs, random, refused = make_vec(f"bsuite/{name}", 2), np.random.default_rng(0), 0
    for field, dtype, shape in envs._pool.fields():
        for value in (0, 1, -1, 2**31 - 1, -(2**31), 100):
            envs.reset(seed=0)
            try:
                envs._pool.write({field: np.full((1, *shape), value).astype(dtype)}, None)
            except ValueError:
                refused += 1
                continue
            if field != "phase":
                for _ in range(3):
                    envs.step(random.integers(envs.single_action_space.n, size=2))
    assert refused > 0


def test_the_stored_snapshot_and_pickles_carry_on():
    """All were taken after these steps."""
    env_id = "bsuite/cartpole_noise.4"
    restored = make_vec(env_id)
    restored.restore([(STORED / "snapshot-1" / "bsuite-cartpole_noise.bin").read_bytes()])
    batch, single = pickle.loads((STORED / "bsuite-pickle-1.pickle").read_bytes())

    def reference():
        envs = gymnasium.make_vec(env_id, 1, "sync")
        envs.reset(seed=42)
        for step in range(13):
            envs.step([step % 3])
        return envs

    for envs in (restored, batch):
        pair = SideBySide(envs, reference(), 0)
        for actions in random_actions(envs, 200):
            pair.step(actions)
        assert pair.played.terminations > 0
    assert play_envs(single, reference().envs[0], 200, seed=None) > 0
