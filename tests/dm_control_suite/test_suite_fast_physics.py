"""The tasks on our own engine."""

import envbatch
import numpy as np
import pytest
from envbatch import _core, make_vec
from envbatch._make.ids import find_spec
from envbatch._tools.check import one_step
from gymnasium.wrappers import OrderEnforcing
from suite_support import FAST, ONE_A_DOMAIN, full, lasting, quick_among, shimmys
from support import assert_same, play, random_actions


@pytest.mark.parametrize("name", quick_among(FAST, ONE_A_DOMAIN))
def test_a_step_agrees_with_dm_controls_from_the_same_state(name):
    errors = one_step.errors_of(find_spec(full(name)), "float64", None, 3, 50, seed=0)
    assert len(errors) == 150
    assert max(errors) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("precision", one_step.BOUNDS)
@pytest.mark.parametrize("name", FAST)
def test_steps_agree_over_whole_episodes(name, precision):
    errors = one_step.errors_of(find_spec(full(name)), precision, None, 3, 1010, seed=1)
    assert np.quantile(errors, 0.99) < one_step.BOUNDS[precision] / 10


def test_the_hoppers_toe_and_heel_feel_the_floor_and_its_own_body():
    envs = make_vec(full("hopper-stand"), 16, physics="fast")
    judge, felt, errors = envbatch._families.family_of(envs.spec).step_judge(envs), [], []
    envs.reset(seed=0)
    for actions in random_actions(envs, 60):
        observations, found = judge(np.sign(actions))
        felt.append(observations["touch"])
        errors += found
    assert (np.count_nonzero(felt, axis=(0, 1)) > 30).all()
    assert max(errors) < 1e-8


@pytest.mark.parametrize("name", ["humanoid-walk", "reacher-hard", "cheetah-run"])
def test_starts_are_the_references(name):
    ours, theirs = (make_vec(full(name), 3, physics=each) for each in ("fast", "reference"))
    for seed in (0, None):
        first, expected = ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0]
        for key in expected:
            # The cheetah has fallen for two seconds, and MuJoCo's solver stops early.
            np.testing.assert_allclose(first[key], expected[key], 0, 1e-5 * ("cheetah" in name))
    ours.restore(theirs.snapshot())
    actions = ours.action_space.sample()
    np.testing.assert_allclose(ours.step(actions)[1], theirs.step(actions)[1], atol=1e-6)


@pytest.mark.parametrize("name", ["hopper-hop", "swimmer-swimmer6"])
def test_an_envs_bits_depend_on_nothing_around_it(name, monkeypatch):
    arguments = {"physics": "fast", "action_repeat": 3, "flatten": True, **lasting(0.4)}

    def journey(size, **more):
        envs = make_vec(full(name), size, **arguments, **more)
        envs.reset(seed=0)
        results = []
        for step in range(12):
            # Their episodes then end at different repeats of a step.
            envs.reset(options={"reset_mask": np.arange(size) == step % 3})
            actions = np.sin(
                np.arange(size)[:, None] + step + np.zeros(envs.single_action_space.shape)
            )
            results += [[each[:3] for each in envs.step(actions)[:4]] for _ in range(step // 2)]
        return results

    expected = journey(3, num_threads=1)
    assert any(truncated.any() for *_, truncated in expected)
    assert_same(journey(19, num_threads=3), expected)
    for found, wanted in zip(journey(3, wrappers=[OrderEnforcing]), expected, strict=True):
        # Python makes the first observation of a lifted env.
        np.testing.assert_allclose(found[0], wanted[0], 0, 1e-14)
        assert_same(found[1:], wanted[1:])
    for instruction_set in _core.instruction_sets()[1:]:
        monkeypatch.setenv("ENVBATCH_ISA", instruction_set)
        assert_same(journey(3), expected)


def test_a_single_envs_data_and_model_are_live_and_looking_changes_nothing():
    watched, alone = (envbatch.make(full("walker-walk"), physics="fast") for _ in range(2))
    theirs = shimmys("walker-walk")
    for env in (watched, alone, theirs):
        env.reset(seed=0)
    for step, action in enumerate(np.random.default_rng(0).uniform(-1, 1, (9, 6))):
        if step == 5:
            for env in (watched, alone, theirs):
                env.unwrapped.physics.model.opt.gravity[2] = -2
                env.unwrapped.physics.model.jnt_range[3:] *= 0.5
                env.unwrapped.physics.forward()
        assert_same(watched.step(action), alone.step(action))
        theirs.step(action)
        places = (env.unwrapped.physics.named.data.geom_xpos[:] for env in (watched, theirs))
        np.testing.assert_allclose(*places, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "feature"),
    [("ball_in_cup-catch", "spatial tendons"), ("cartpole-two_poles", "not the task")],
)
def test_other_tasks_are_refused_with_the_reason(name, feature):
    with pytest.raises(ValueError, match=f"Fast physics cannot run.*{feature}"):
        envbatch.make(full(name), physics="fast")
    with pytest.raises(ValueError, match=f"Fast physics cannot run.*{feature}"):
        make_vec(full(name), physics="fast")


def test_each_async_trajectory_equals_its_synchronous_one():
    whole, split = (
        make_vec(
            full("cheetah-run"), 20, physics="fast", flatten=True, batch_size=size, **lasting(0.04)
        )
        for size in (20, 7)
    )
    whole.reset(seed=0)
    expected = np.array([each[0] for each in play(whole, [np.ones((20, 6))] * 40)])
    split.async_reset(seed=0)
    steps = np.full(20, -1)
    for _ in range(30):
        observations, *_, info = split.recv()
        ids = info["env_id"]
        started = steps[ids] >= 0
        assert_same(observations[started], expected[steps[ids], ids][started])
        steps[ids] += 1
        split.send(np.ones((7, 6)), ids)
    assert steps.max() > 6
