"""Native batches beside shimmy's envs."""

import importlib
import pickle

import numpy as np
import pytest
from envbatch import make_vec
from envbatch._families.dm_control import package, suite
from envbatch._tools.check.compare import EXACT_TOLERANCE, SideBySide
from gymnasium import wrappers
from suite_support import (
    ALL,
    ONE_A_DOMAIN,
    ROUNDING,
    full,
    lasting,
    quick_among,
    shimmys,
    shimmys_batch,
)
from support import STORED, assert_same, play, random_actions, run_python


def pair_of(name, num_envs, mode="NextStep", **arguments):
    ours = make_vec(full(name), num_envs, autoreset_mode=mode, backend="native", **arguments)
    return SideBySide(ours, shimmys_batch(name, num_envs, mode, **arguments), ROUNDING)


def test_the_tasks_are_the_benchmarking_set_and_two_of_the_quadrupeds():
    package.import_shimmy()
    benchmarking = importlib.import_module("dm_control.suite").BENCHMARKING
    assert {*suite.IDS.values()} == {*benchmarking, ("quadruped", "walk"), ("quadruped", "run")}


@pytest.mark.parametrize("name", quick_among(ALL, ONE_A_DOMAIN))
def test_starts_have_the_references_bits(name):
    """Any difference there would grow. A tenth of the manipulator's have the ball in the hand."""
    pair = pair_of(name, 1)
    theirs = pair.reference.envs[0].unwrapped
    pair.play(10, seed=3)
    for _ in range(40 if "manipulator" in name else 5):
        pair.reset()
        for field, [values] in pair.ours._pool.read(["qpos", "qvel"], None).items():
            assert values.tolist() == getattr(theirs.physics.data, field).tolist()
        pair.step(pair.reference.action_space.sample())
    assert_same(pair.ours.np_random[0].get_state(), theirs.np_random.get_state())


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_whole_episodes(name):
    pair = pair_of(name, 2)
    pair.tolerance = EXACT_TOLERANCE
    played = pair.play(2010, seed=7)
    assert played.truncations == 4
    assert played.largest_error < ROUNDING


def test_the_tasks_own_time_limit_and_its_infos(mode):
    pair = pair_of("finger-turn_easy", 3, mode, **lasting(0.07))
    pair.play(2, seed=0)
    for late in range(3):
        # The dtype of the discounts depends on whether the first env has just been reset.
        pair.reset(options={"reset_mask": np.arange(3) == late})
        for actions in random_actions(pair.ours, 6):
            pair.step(actions)
    assert pair.played.truncations >= 9


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("walker-walk", {"environment_kwargs": {"flat_observation": True}}),
        ("cheetah-run", {"environment_kwargs": {"n_sub_steps": 3}, **lasting(0.1)}),
        ("cartpole-balance", {"environment_kwargs": {"control_timestep": 0.04}}),
        ("manipulator-bring_ball", {"task_kwargs": {"fully_observable": False}}),
        ("reacher-hard", {"max_episode_steps": 3, **lasting(float("inf"))}),
    ],
)
def test_dm_controls_arguments(name, arguments):
    assert pair_of(name, 1, **arguments).play(9, seed=0).steps == 9


def test_a_seed_among_the_tasks_arguments_holds_until_another_is_given():
    pair = pair_of("cartpole-swingup", 2, task_kwargs={"random": 5})
    first = pair.reset()[0]["velocity"]
    assert first[0].tolist() == first[1].tolist()
    second = pair.reset(seed=[None, 1])[0]["velocity"]
    assert second[0].tolist() != second[1].tolist()


@pytest.mark.parametrize(
    ("name", "backend"),
    [("walker-walk", "native"), ("walker-walk", "process"), ("cartpole-two_poles", "auto")],
)
def test_repeating_and_flattening_are_gymnasiums_wrappers(name, backend):
    chain = [lambda env: wrappers.RepeatAction(env, 3), wrappers.FlattenObservation]
    on_workers = {} if backend == "native" else {"vector_kwargs": {"context": "fork"}}
    with make_vec(
        full(name),
        2,
        backend=backend,
        autoreset_mode="SameStep",
        action_repeat=np.int64(3),
        flatten=True,
        **lasting(0.2),
        **on_workers,
    ) as ours:
        reference = shimmys_batch(name, 2, "SameStep", chain, **lasting(0.2))
        # Shimmy keeps this on its class, and so gives that of the env that was made last.
        reference.metadata["render_fps"] = ours.metadata["render_fps"]
        assert SideBySide(ours, reference, ROUNDING).play(15, seed=0).truncations >= 4
        assert ours.backend == ("native" if backend == "native" else "process")


@pytest.mark.slow
def test_locomotion_runs_on_workers_with_the_same_arguments():
    name = "CmuHumanoidGoToTarget"
    with make_vec(full(name), 1, action_repeat=2) as ours:
        reference = shimmys(name)
        assert ours.backend == "process"
        expected = reference.reset(seed=4)[0]
        assert_same({key: each[0] for key, each in ours.reset(seed=4)[0].items()}, {
            key: expected[key][()] for key in ours.single_observation_space
        })  # fmt: skip
        action = np.full(reference.action_space.shape, 0.1)
        assert ours.step([action])[1][0] == reference.step(action)[1] + reference.step(action)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"visualize_reward": True}, "visualize_reward"),
        ({"environment_kwargs": {"legacy_step": False}}, "legacy_step=False"),
        ({"task_kwargs": {"random": np.random.RandomState(0)}}, "not a generator"),
        ({"render_mode": "human"}, "human"),
    ],
)
def test_what_needs_workers_says_so(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make_vec(full("pendulum-swingup"), backend="native", **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"action_repeat": 0}, "action_repeat must be"),
        ({"action_repeat": 10**9}, "action_repeat must be"),
        ({"obs_type": "ram"}, "obs_type"),
        ({"width": 84}, "width is for obs_type='pixels'"),
        ({"obs_type": "pixels", "flatten": True}, "flatten is for the state"),
        ({"obs_type": "pixels", "camera_id": "side"}, "the cameras are -1 .free., 0 or 'fixed'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_vec(full("pendulum-swingup"), **arguments)


def test_the_installed_packages_numbers_are_followed_and_its_changed_code_is_not(monkeypatch):
    package.import_shimmy()
    walker = importlib.import_module("dm_control.suite.walker")
    monkeypatch.setattr(walker, "_STAND_HEIGHT", 3.0)
    assert pair_of("walker-walk", 1).play(3, seed=0).steps == 3

    monkeypatch.setattr(walker.rewards, "tolerance", lambda *_, **__: 0.5)
    with pytest.raises(ValueError, match="first steps differ"):
        make_vec(full("walker-walk"), backend="native")


def test_attributes_are_each_envs_own():
    pair = pair_of("reacher-easy", 2)
    pair.play(3, seed=0)
    both = pair.ours, pair.reference
    for name in ("dt", "_step_count", "np_random_seed", "control_timestep"):
        assert pair.ours.get_attr(name) == pair.reference.get_attr(name)
    for ours, theirs in zip(*(envs.get_attr("physics") for envs in both), strict=True):
        assert_same(ours.finger_to_target(), theirs.finger_to_target())
    assert pair.ours.num_workers > 0

    for envs in both:
        envs.set_attr("np_random", [np.random.RandomState(8), np.random.RandomState(9)])
        envs.set_attr("label", ["a", "b"])
    assert pair.ours.get_attr("label") == ("a", "b")
    assert_same(*(envs.call("reset") for envs in both))
    assert_same(*(envs.call("step", np.array([0.5, -1])) for envs in both))
    pair.step(np.ones((2, 2)))
    pair.reset()
    with pytest.raises(ValueError, match="physics is fixed in a native batch"):
        pair.ours.set_attr("physics", None)
    with pytest.raises(TypeError, match="RandomState"):
        pair.ours.set_attr("np_random", np.random.default_rng(0))


def test_actions_keep_all_their_bits_and_may_be_of_any_kind():
    pair = pair_of("cheetah-run", 2)
    pair.tolerance = 0
    pair.reset(seed=0)
    for actions in ([[1 / 3] * 6] * 2, np.ones((2, 6), np.float32) / 3, np.full((2, 6), np.inf)):
        assert_same(pair.ours.step(actions)[0], pair.reference.step(np.array(actions))[0])
    with pytest.raises(ValueError, match=r"below 2\*\*32"):
        pair.ours.reset(seed=2**32 - 1)


@pytest.mark.parametrize("physics", ["reference", "fast"])
def test_a_state_that_blows_up_is_dm_controls_error_and_damage_is_refused(physics):
    envs = make_vec(
        full("ball_in_cup-catch" if physics == "reference" else "hopper-hop"), 3, physics=physics
    )
    envs.reset(seed=0)
    actions, speeds = envs.action_space.sample(), envs._pool.read(["qvel"], None)["qvel"]
    for _ in range(2):
        speeds[1] = 1e20
        envs._pool.write({"qvel": speeds}, None)
        with pytest.raises(package.control().PhysicsError, match="env 1 of dm_control/"):
            envs.step(actions)
        envs.reset(seed=0)
        envs.step(actions)
    with pytest.raises(ValueError, match="not finite"):
        envs._pool.write({"qvel": speeds * np.nan}, None)


def test_a_generator_of_zeros_cannot_hang_a_reset():
    envs = make_vec(full("finger-spin"))
    envs.reset(seed=0)
    envs._pool.write({"legacy_random_words": np.zeros((1, 624), np.uint32)}, None)
    # With every joint at its lower limit, the finger is clear of the toy.
    assert np.isfinite(envs.reset()[0]["position"]).all()


def test_results_do_not_depend_on_threads():
    alone, shared = (make_vec(full("swimmer-swimmer6"), 6, num_threads=n) for n in (1, 4))
    assert_same(alone.reset(seed=0), shared.reset(seed=0))
    assert_same(play(alone, actions := random_actions(alone, 8)), play(shared, actions))


def test_the_stored_snapshot_and_pickle_carry_on():
    """Both were taken after these steps. Other versions of MuJoCo would have played differently."""
    reference = shimmys_batch("reacher-easy", 1, **lasting(0.3))
    restored = make_vec(full("reacher-easy"), **lasting(0.3))
    restored.restore([(STORED / "snapshot-1" / "dm_control-reacher-easy.bin").read_bytes()])
    for envs in (restored, pickle.loads((STORED / "dm-control-pickle-1.pickle").read_bytes())):
        reference.reset(seed=42)
        for step in range(13):
            reference.step(np.full((1, 2), np.sin(step)))
        envs.metadata = reference.metadata
        pair = SideBySide(envs, reference, EXACT_TOLERANCE)
        for actions in random_actions(envs, 20):
            pair.step(actions)
        assert pair.played.truncations == 2


def test_the_ids_need_no_import_and_a_missing_package_names_the_extra():
    program = """
        import sys, envbatch, gymnasium
        assert "dm_control" not in sys.modules
        sys.modules["shimmy"] = None
        try:
            envbatch.make_vec("dm_control/pendulum-swingup-v0")
        except ImportError as error:
            print(error)
        del sys.modules["shimmy"]
        print(gymnasium.make_vec("envbatch/pendulum-swingup-v0", 2).unwrapped.backend)
        print(envbatch.make_vec("DM_Control/Pendulum-Swingup-v0").spec.to_json()[:42])
        """
    refusal, backend, spec = run_python(program).splitlines()
    assert "envbatch[dm-control]" in refusal
    assert (backend, spec) == ("native", '{"id": "dm_control/pendulum-swingup-v0", "')
