"""`call`, `get_attr`, `set_attr` and `render`."""

import numpy as np
import pytest
from envbatch import make_vec
from support import IDS, assert_same, play, random_actions, side_by_side

PHYSICS = {
    "CartPole-v1": "gravity masscart masspole total_mass length polemass_length force_mag tau "
    "x_threshold theta_threshold_radians",
    "Pendulum-v1": "g m l dt max_speed max_torque",
    "Acrobot-v1": "dt LINK_LENGTH_1 LINK_LENGTH_2 LINK_MASS_1 LINK_MASS_2 LINK_COM_POS_1 "
    "LINK_COM_POS_2 LINK_MOI MAX_VEL_1 MAX_VEL_2",
    "MountainCar-v0": "force gravity max_speed min_position max_position goal_position",
    "MountainCarContinuous-v0": "power max_speed min_position max_position goal_position "
    "min_action max_action",
}


def set_on_both(pair, name, values):
    pair.ours.set_attr(name, values)
    pair.reference.set_attr(name, values)
    pair.compare(name, pair.ours.get_attr(name), pair.reference.get_attr(name))


@pytest.mark.filterwarnings("ignore:.*not within the observation space")
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("env_id", "name"), [(env, name) for env, names in PHYSICS.items() for name in names.split()]
)
def test_each_env_has_its_own_physics(env_id, name, exact):
    pair = side_by_side(env_id, 4, exact=exact)
    usual = pair.reference.get_attr(name)[0]
    assert pair.ours.get_attr(name) == (usual,) * 4
    # The smallest factor brings limits and goals within reach of random play.
    factors = [1.0, 1.25, 0.75, 0.75 if name.startswith("LINK") or name in ("l", "m") else 0.05]
    set_on_both(pair, name, [usual * factor for factor in factors])
    pair.play(60, seed=0)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("env_id", "name", "values"),
    [
        ("CartPole-v1", "gravity", 1.6),
        ("CartPole-v1", "kinematics_integrator", ["euler", "semi-implicit"]),
        ("Acrobot-v1", "book_or_nips", ["nips", "book"]),
        ("Acrobot-v1", "torque_noise_max", [0.0, 0.5]),
        ("Acrobot-v1", "AVAIL_TORQUE", [[-2.0, 0.0, 1.0], [0.0, 0.5, 1.0]]),
        ("Blackjack-v1", "sab", [True, False]),
        ("Taxi-v4", "fickle_passenger", [True, False]),
    ],
)
def test_settings_that_switch_the_dynamics(env_id, name, values, exact, mode):
    pair = side_by_side(env_id, 2, mode, exact=exact, max_episode_steps=30)
    set_on_both(pair, name, values)
    pair.play(100, seed=0)


def test_an_array_holds_a_constant_for_each_env():
    envs = make_vec("CartPole-v1", 2)
    envs.set_attr("gravity", np.array([1.5, 9.5], np.float32))
    assert envs.get_attr("gravity") == (1.5, 9.5)


@pytest.mark.parametrize(
    ("env_id", "name", "values"),
    [
        ("CartPole-v1", "state", [np.array([2.3, 3.0, 0.0, 0.0]), np.zeros(4)]),
        ("Pendulum-v1", "state", [np.array([1e5, 7.9]), np.array([-np.pi, 0.0])]),
        ("Acrobot-v1", "state", [np.array([3.0, -3.0, 12.0, 28.0]), np.zeros(4)]),
        ("MountainCarContinuous-v0", "state", [np.array([-1.19, -0.06]), np.array([0.4, 0.06])]),
        ("FrozenLake-v1", "s", [14, 10]),
        ("Blackjack-v1", "player", [[1, 10], [1, 1, 2]]),
    ],
)
def test_state_can_be_written(env_id, name, values):
    pair = side_by_side(env_id, 2)
    pair.reset(seed=0)
    set_on_both(pair, name, values)
    for actions in random_actions(pair.reference, 20):
        pair.step(actions)
        np.testing.assert_equal(pair.ours.get_attr(name), pair.reference.get_attr(name))


@pytest.mark.parametrize("env_id", IDS)
def test_generators_are_in_the_references_state(env_id):
    pair = side_by_side(env_id, 3)
    pair.play(60, seed=9)
    for ours, reference in zip(pair.ours.np_random, pair.reference.np_random, strict=True):
        assert ours.bit_generator.state == reference.bit_generator.state


def test_a_generator_can_be_set():
    pair = side_by_side("Taxi-v4", 2)
    for envs in (pair.ours, pair.reference):
        envs.set_attr("np_random", [np.random.default_rng(seed) for seed in (5, 6)])
    assert_same(pair.reset(), make_vec("Taxi-v4", 2).reset(seed=5))


def test_methods_see_each_envs_state():
    pair = side_by_side("Pendulum-v1", 3)
    pair.play(5, seed=0)
    pair.compare("_get_obs", pair.ours.call("_get_obs"), pair.reference.call("_get_obs"))
    taxis = side_by_side("Taxi-v4", 2)
    assert taxis.ours.call("encode", 1, 2, 3, dest_idx=0) == taxis.reference.call(
        "encode", 1, 2, 3, 0
    )


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Taxi-v4", "Blackjack-v1"])
def test_what_a_method_changes_is_kept(env_id):
    pair = side_by_side(env_id, 3)
    pair.play(2, seed=0)
    pair.reset(seed=0)
    for envs in (pair.ours, pair.reference):
        envs.call("reset", seed=11)
    assert pair.ours.np_random_seed == (11, 11, 11)
    for actions in random_actions(pair.reference, 30):
        pair.step(actions)


def test_attributes_that_the_dynamics_do_not_use():
    envs = make_vec("CartPole-v1", 2)
    envs.set_attr("label", ["left", "right"])
    assert envs.get_attr("label") == ("left", "right")
    assert envs.get_attr("screen_width") == (600, 600)
    with pytest.raises(AttributeError, match="no_such_thing"):
        envs.get_attr("no_such_thing")


@pytest.mark.parametrize(
    ("env_id", "name", "values", "error", "message"),
    [
        ("CartPole-v1", "gravity", [1.0], ValueError, "2 envs and 1 values"),
        ("CartPole-v1", "gravity", [1.0, "high"], TypeError, "gravity cannot be 'high'"),
        ("CartPole-v1", "gravity", None, TypeError, "gravity cannot be None"),
        ("CartPole-v1", "state", [[0] * 4, [0] * 3], ValueError, "4 numbers"),
        ("CartPole-v1", "np_random", np.random.RandomState(0), TypeError, "default_rng"),
        ("CartPole-v1", "_max_episode_steps", 3, ValueError, "pass it to make_vec"),
        ("FrozenLake-v1", "s", [1, 16], ValueError, "env 1"),
        ("FrozenLake-v1", "P", {}, ValueError, "fixed"),
        ("Blackjack-v1", "player", [[1, 2], [11, 2]], ValueError, "a card"),
    ],
)
def test_a_bad_value_changes_no_env(env_id, name, values, error, message):
    envs = make_vec(env_id, 2)
    envs.reset(seed=0)
    before = envs.snapshot()
    with pytest.raises(error, match=message):
        envs.set_attr(name, values)
    assert envs.snapshot() == before


@pytest.mark.parametrize("value", [0.0, -1.0, 1e300, np.inf, np.nan])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("env_id", PHYSICS)
def test_absurd_physics_stays_in_its_own_env(env_id, exact, value):
    actions = random_actions(make_vec(env_id, 2), 30)
    twin = make_vec(env_id, 2, exact=exact)
    twin.reset(seed=0)
    expected = play(twin, actions)[-1][0][1]
    for name in PHYSICS[env_id].split():
        envs = make_vec(env_id, 2, exact=exact)
        envs.set_attr(name, [value, envs.get_attr(name)[1]])
        envs.reset(seed=0)
        assert_same(play(envs, actions)[-1][0][1], expected)


@pytest.mark.parametrize(
    ("env_id", "render_mode"),
    [(env_id, "rgb_array") for env_id in IDS]
    + [(env_id, "ansi") for env_id in ("FrozenLake-v1", "Taxi-v4", "CliffWalking-v1")],
)
def test_frames_are_the_references_and_leave_the_trajectory_alone(env_id, render_mode):
    pair = side_by_side(env_id, 2, render_mode=render_mode, max_episode_steps=4)
    pair.reset(seed=0)
    for actions in random_actions(pair.reference, 7):
        frames = pair.ours.render()
        assert len(frames) == 2
        pair.compare("frames", frames, pair.reference.render())
        pair.step(actions)
    pair.ours.close()
    pair.reference.close()


def test_human_mode_draws_on_every_call(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "gymnasium.envs.classic_control.CartPoleEnv.render", lambda env: drawn.append(env.state)
    )
    envs = make_vec("CartPole-v1", 2, render_mode="human")
    observations = [*envs.reset(seed=0)[0], *envs.step([0, 1])[0]]
    assert_same(np.float32(drawn), np.array(observations))


def test_rendering_needs_a_reset():
    with pytest.raises(RuntimeError, match="before render"):
        make_vec("CartPole-v1", render_mode="rgb_array").render()
