"""`envbatch.make` beside `gymnasium.make`."""

import copy
import gc
import logging
import pickle
import threading
import weakref

import envbatch
import gymnasium
import numpy as np
import pytest
import stable_baselines3.common.env_checker
import torch
from envbatch._families import FAMILIES
from envbatch._single.account import account_of
from gymnasium.utils.env_checker import check_env
from support import IDS, Corners
from twins import GAME, assert_equal, native_steps, play_envs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

[MUJOCO] = [family for family in FAMILIES if family.name == "mujoco"]
SAMPLES = ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "Blackjack-v1", "Hopper-v5", GAME]
# Lengths come from BLAS, whose last bit depends on the processor.
LAST_BITS = 1e-14


def both(env_id, **arguments):
    return envbatch.make(env_id, **arguments), gymnasium.make(env_id, **arguments)


@pytest.mark.parametrize("env_id", [*IDS, *MUJOCO.ids(), "ale_py:ALE/Pong-v5", "ale_py:Boxing-v0"])
def test_it_has_gymnasiums_trajectory_and_types(env_id):
    ours, theirs = both(env_id, max_episode_steps=40)
    assert (str(ours), ours.spec, ours.metadata) == (str(theirs), theirs.spec, theirs.metadata)
    assert isinstance(ours.unwrapped, type(theirs.unwrapped))
    assert play_envs(ours, theirs, 100, tolerance=LAST_BITS * (env_id in MUJOCO.ids())) >= 2
    assert native_steps(ours) >= 95


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("CartPole-v1", {"sutton_barto_reward": True, "render_mode": "rgb_array_list"}),
        ("FrozenLake-v1", {"map_name": "8x8", "reward_schedule": (2.5, -1.0, -0.25)}),
        ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}),
        ("Blackjack-v1", {"natural": True}),
        ("Ant-v5", {"frame_skip": 2, "include_cfrc_ext_in_observation": False, "main_body": 2}),
        ("Ant-v4", {"use_contact_forces": True, "healthy_z_range": [0.4, 0.9]}),
        (GAME, {"obs_type": "ram", "mode": 8, "difficulty": 1, "frameskip": (2, 5)}),
        (GAME, {"obs_type": "grayscale", "continuous": True, "repeat_action_probability": 0.4}),
        (GAME, {"full_action_space": True, "max_num_frames_per_episode": 25}),
    ],
)
def test_it_takes_the_envs_arguments(env_id, arguments):
    ours, theirs = both(env_id, **arguments)
    play_envs(ours, theirs, 60, tolerance=LAST_BITS * env_id.startswith("Ant"))
    assert native_steps(ours) >= 55


@pytest.mark.parametrize("env_id", SAMPLES)
def test_it_passes_both_libraries_checkers(env_id):
    check_env(envbatch.make(env_id).unwrapped, skip_render_check=env_id != "CartPole-v1")
    if env_id != "Blackjack-v1":  # SB3 takes no Tuple
        stable_baselines3.common.env_checker.check_env(envbatch.make(env_id), warn=False)


@pytest.mark.parametrize("env_id", SAMPLES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alone(env_id, clone):
    ours, theirs = both(env_id, max_episode_steps=15)
    ours = clone(ours)  # before any reset
    play_envs(ours, theirs, 20)
    twin = clone(ours)
    ours.reset(seed=5)
    play_envs(twin, theirs, 30, seed=None)
    assert native_steps(twin) >= 28


def test_its_second_name_is_native_too():
    for name, env_id in (("CartPole-v1",) * 2, ("Pong-v5", "ale_py:ALE/Pong-v5")):
        ours = gymnasium.make(f"envbatch/{name}")
        play_envs(ours, gymnasium.make(env_id), 30)
        assert native_steps(ours) == 30


def test_an_id_with_no_native_env_is_gymnasiums_and_says_so(caplog):
    with caplog.at_level(logging.WARNING, "envbatch"):
        ours, theirs = both(gymnasium.envs.registration.EnvSpec("Corners-v0", Corners))
    assert "Corners: it has no native env" in caplog.text
    assert type(ours) is type(theirs)


@pytest.mark.parametrize("env_id", ["PinPad-v0", "Car-v0"])
def test_a_plugin_is_lifted(env_id, plugins):
    ours, theirs = both(env_id, max_episode_steps=9)
    play_envs(ours, theirs, 30)
    play_envs(ours := pickle.loads(pickle.dumps(ours)), theirs, 30, seed=None)
    assert native_steps(ours) == 30


def set_to(name, value):
    return lambda env: setattr(env.unwrapped, name, value)


def edit(name, place, value):
    return lambda env: getattr(env.unwrapped, name).__setitem__(place, value)


def edit_model(env):
    model = env.unwrapped.model
    model.body_mass[2] *= 2
    model.geom_size[3] *= 1.2
    model.opt.timestep = 0.003


def push_and_place(env):
    env.unwrapped.data.xfrc_applied[1, 0] = 30
    env.unwrapped.set_state(env.unwrapped.init_qpos + 0.01, env.unwrapped.data.qvel * 0.5)


def patch_step(env):
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(1 - action)


def reward_the_holes(env):
    for moves in env.unwrapped.P.values():
        for action, branches in moves.items():
            moves[action] = [(chance, to, 3 * ends, ends) for chance, to, _, ends in branches]


# The env, what the script does to it, and whether it can stay native.
CHANGES = {
    "a constant": ("CartPole-v1", set_to("gravity", 1.6), True),
    "a constant of the class": ("Acrobot-v1", set_to("LINK_MASS_2", 3.0), True),
    "a list": ("Acrobot-v1", set_to("AVAIL_TORQUE", [-2.0, 0.5, 3.0]), True),
    "the state": ("CartPole-v1", set_to("state", (0.1, 0.2, 0.0, -0.1)), True),
    "a float32 state": ("CartPole-v1", set_to("state", np.float32([0.1, 0.2, 0, 0.3])), True),
    "part of the state": ("Pendulum-v1", edit("state", 1, 3.0), True),
    "a hand of cards": ("Blackjack-v1", edit("player", 0, 2), True),
    "a place": ("Taxi-v4", set_to("s", 77), True),
    "a draw": ("FrozenLake-v1", lambda env: env.np_random.integers(9), True),
    "a generator": (
        "Taxi-v4",
        lambda env: setattr(env, "np_random", np.random.default_rng(4)),
        True,
    ),
    "the time limit": (
        "CartPole-v1",
        lambda env: env.set_wrapper_attr("_max_episode_steps", 3),
        True,
    ),
    "the model": ("Hopper-v5", edit_model, True),
    "the data": ("Hopper-v5", push_and_place, True),
    "a weight": ("Hopper-v5", set_to("_ctrl_cost_weight", 2.0), True),
    "the first pose": ("Hopper-v5", edit("init_qpos", 1, 1.4), True),
    "the frame skip": ("Hopper-v5", set_to("frame_skip", 2), True),
    "RAM": (GAME, lambda env: env.unwrapped.ale.setRAM(57, 2), True),
    "a mode": (GAME, lambda env: env.unwrapped.ale.setMode(12), True),
    "a difficulty": (GAME, lambda env: env.unwrapped.ale.setDifficulty(1), True),
    "a float64 constant": ("Pendulum-v1", set_to("m", np.float64(1.3)), False),
    "another kind of generator": (
        "FrozenLake-v1",
        lambda env: setattr(env, "np_random", np.random.Generator(np.random.MT19937(0))),
        False,
    ),
    "a method": ("CartPole-v1", patch_step, False),
    "the table of moves": ("FrozenLake-v1", reward_the_holes, False),
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_a_script_changes_takes_effect(name):
    env_id, change, stays_native = CHANGES[name]
    ours, theirs = both(env_id, max_episode_steps=30)
    play_envs(ours, theirs, 5)
    change(ours), change(theirs)
    play_envs(ours, theirs, 90, seed=None)
    assert (not account_of(ours).python) == stays_native
    assert not stays_native or native_steps(ours) > 85


@pytest.mark.parametrize(
    ("env_id", "read"),
    [
        ("CartPole-v1", lambda env: (env.state, env.steps_beyond_terminated)),
        ("Pendulum-v1", lambda env: (env.state, env.last_u)),
        ("Blackjack-v1", lambda env: (env.player, env.dealer)),
        ("FrozenLake-v1", lambda env: (int(env.s), env.np_random.bit_generator.state)),
        ("Hopper-v5", lambda env: (env.data.qpos, env.data.cfrc_ext, env.data.xpos, env.dt)),
        (GAME, lambda env: (env.ale.getRAM(), env.ale.getScreen(), env.ale.getScreenGrayscale())),
        (GAME, lambda env: (env.ale.lives(), env.ale.game_over(), env.get_action_meanings())),
    ],
)
def test_what_a_script_reads_is_live(env_id, read):
    ours, theirs = both(env_id)
    play_envs(ours, theirs, 0)
    for steps in range(1, 9):
        play_envs(ours, theirs, steps, seed=None)
        assert_equal(read(ours.unwrapped), read(theirs.unwrapped))
    assert native_steps(ours) > 30


@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1", "Taxi-v4", GAME])
def test_it_renders_as_gymnasium_does(env_id):
    ours, theirs = both(env_id, render_mode="rgb_array")
    play_envs(ours, theirs, 12)
    assert_equal(ours.render(), theirs.render())
    assert not account_of(ours).python


def test_steps_after_the_end_and_reset_options_go_as_in_gymnasium():
    ours, theirs = both("CartPole-v1")
    play_envs(ours, theirs, 3)
    start = {"options": {"low": 0.1, "high": 0.15}}
    assert_equal(ours.reset(**start), theirs.reset(**start))
    results = [(ours.step(1), theirs.step(1)) for _ in range(60)]
    assert_equal(*zip(*results, strict=True))
    assert results[-1][0][1] == 0


@pytest.mark.parametrize("with_generator", [False, True])
def test_a_games_saved_state_restores_as_ales_does(with_generator):
    ours, theirs = both("ale_py:ALE/Breakout-v5")
    play_envs(ours, theirs, 40)
    states = [env.unwrapped.clone_state(with_generator) for env in (ours, theirs)]
    assert states[0].getFrameNumber() == states[1].getFrameNumber() == 160
    play_envs(ours, theirs, 70, seed=None)
    for env, state in zip((ours, theirs), states, strict=True):
        env.unwrapped.restore_state(pickle.loads(pickle.dumps(state)))
    assert_equal(ours.unwrapped.ale.getScreenRGB(), theirs.unwrapped.ale.getScreenRGB())
    assert play_envs(ours, theirs, 300, seed=None)


def test_a_game_refuses_a_state_that_is_not_its_own():
    ours, theirs = both(GAME)
    with pytest.raises(TypeError, match="only the states that it has cloned"):
        ours.unwrapped.restore_state(theirs.unwrapped.clone_state())
    with pytest.raises(ValueError, match="is of pong"):
        ours.unwrapped.restore_state(envbatch.make("ALE/Pong-v5").unwrapped.clone_state())
    damaged = copy.copy(ours.unwrapped.clone_state())
    vars(damaged)["fields"] = damaged.fields[:-1]
    with pytest.raises(ValueError, match="damaged"):
        ours.unwrapped.restore_state(damaged)


def test_a_game_before_its_first_reset_is_ales():
    ours, theirs = (env.unwrapped for env in both("ale_py:ALE/Berzerk-v5"))
    for env in (ours, theirs):
        env.seed_game(3), env.load_game()
    assert_equal(ours.ale.getRAM(), theirs.ale.getRAM())
    play_envs(ours, theirs, 30, seed=None)
    assert_equal(ours.reset(), theirs.reset())


def test_a_setting_that_only_ale_has_hands_the_game_to_it():
    ours, theirs = both(GAME)
    for env in (ours, theirs):
        env.unwrapped.ale.setBool("color_averaging", True)
    play_envs(ours, theirs, 20)
    assert "only ale-py's" in account_of(ours).why


@pytest.mark.parametrize(
    ("env_id", "act", "is_native"),
    [
        ("CartPole-v1", int, True),
        ("CartPole-v1", np.int32, True),
        ("CartPole-v1", np.array, True),
        ("Hopper-v5", lambda action: action * np.float64(0.9), True),
        ("Hopper-v5", lambda action: action.tolist(), True),
        ("Hopper-v5", lambda action: np.repeat(action, 2)[::2], True),
        ("Pendulum-v1", lambda action: action * np.float64(0.9), False),
        ("MountainCarContinuous-v0", lambda action: action.tolist(), False),
    ],
)
def test_an_action_of_any_type_gives_gymnasiums_result(env_id, act, is_native):
    ours, theirs = both(env_id)
    play_envs(ours, theirs, 80, act=act)
    assert (not account_of(ours).python) == is_native


def test_tensors_are_actions_too():
    for env_id in ("CartPole-v1", "Pendulum-v1"):
        ours, theirs = both(env_id)
        play_envs(ours, theirs, 3)
        action = theirs.action_space.sample()
        assert_equal(ours.step(torch.as_tensor(action)), theirs.step(action))


@pytest.mark.parametrize(
    ("env_id", "action"),
    [("CartPole-v1", 2), ("CartPole-v1", None), (GAME, -1), ("Hopper-v5", np.full(3, np.nan))],
)
def test_misuse_is_refused_and_moves_nothing(env_id, action):
    ours, theirs = both(env_id)
    with pytest.raises(gymnasium.error.ResetNeeded):
        ours.step(ours.action_space.sample())
    play_envs(ours, theirs, 3)
    with pytest.raises((ValueError, TypeError), match="No env was stepped"):
        ours.step(action)
    play_envs(ours, theirs, 3, seed=None)


def test_a_patched_class_is_left_to_python(monkeypatch):
    kind = type(gymnasium.make("CartPole-v1").unwrapped)
    step = kind.step
    monkeypatch.setattr(kind, "step", lambda self, action: step(self, 1))
    ours, theirs = both("CartPole-v1")
    play_envs(ours, theirs, 20)
    assert "CartPoleEnv.step has been patched" in account_of(ours).why


def test_mujocos_python_callbacks_still_run():
    import mujoco

    ours, theirs = both("Hopper-v5")
    play_envs(ours, theirs, 3)
    mujoco.set_mjcb_control(lambda model, data: data.ctrl.fill(0.3))
    try:
        play_envs(ours, theirs, 5, seed=None)
    finally:
        mujoco.set_mjcb_control(None)


def test_two_threads_get_results_or_an_error():
    env, outcomes = envbatch.make(GAME, frameskip=200), []

    def play():
        for _ in range(20):
            try:
                env.reset(), env.step(0), env.unwrapped.ale.getRAM()
            except RuntimeError as error:
                outcomes.append(str(error))

    threads = [threading.Thread(target=play) for _ in range(2)]
    env.reset(seed=0), env.step(0), env.step(0)
    [each.start() for each in threads], [each.join() for each in threads]
    assert outcomes and all("Another thread" in each for each in outcomes)
    env.reset()


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Hopper-v5", GAME])
def test_an_env_that_is_dropped_is_freed_at_once(env_id):
    ours, theirs = both(env_id)
    play_envs(ours, theirs, 5)
    gc.disable()
    try:
        inner = weakref.ref(ours.unwrapped)
        del ours
        assert inner() is None
    finally:
        gc.enable()


def save_and_restore_the_dictionary(env):
    saved = copy.deepcopy(env.unwrapped.__dict__)
    env.step(env.action_space.sample())
    env.unwrapped.__dict__.update(saved)


@pytest.mark.parametrize(
    ("env_id", "use"),
    [
        ("CartPole-v1", lambda env: vars(env.unwrapped)["state"]),
        ("CartPole-v1", lambda env: vars(env)["_elapsed_steps"]),
        ("CartPole-v1", lambda env: vars(env.unwrapped).update(gravity=1.6)),
        ("CartPole-v1", lambda env: setattr(env, "__dict__", vars(env) | {"_elapsed_steps": 495})),
        ("CartPole-v1", save_and_restore_the_dictionary),
        ("Hopper-v5", lambda env: copy.deepcopy(vars(env.unwrapped))["frame_skip"]),
        ("Hopper-v5", lambda env: vars(env.unwrapped).update(frame_skip=2)),
    ],
)
def test_a_script_may_go_through_an_objects_dictionary(env_id, use):
    ours, theirs = both(env_id)
    play_envs(ours, theirs, 5)
    assert_equal(use(ours), use(theirs))
    play_envs(ours, theirs, 9, seed=None)
    assert account_of(ours).reason == "the script has taken its __dict__"


@pytest.mark.parametrize("derive", [lambda kind: kind, lambda kind: type("Mine", (kind,), {})])
def test_another_env_can_be_made_from_a_lifted_ones_class(derive):
    ours, theirs = (derive(type(env.unwrapped))() for env in both("CartPole-v1"))
    play_envs(ours, theirs, 5)
    play_envs(copy.deepcopy(ours), theirs, 30, seed=None)


@pytest.mark.parametrize(
    ("env_id", "name"), [("Pendulum-v1", "g"), ("Hopper-v5", "_healthy_reward")]
)
@pytest.mark.parametrize(("steps", "stays_native"), [(1, False), (8, True)])
def test_an_env_that_is_retuned_at_every_step_is_left_to_python(env_id, name, steps, stays_native):
    ours, theirs = both(env_id)
    play_envs(ours, theirs, 0)
    for value in range(70):
        for env in (ours, theirs):
            setattr(env.unwrapped, name, 1 + value / 70)
        play_envs(ours, theirs, steps, seed=None)
    assert ("every few steps" not in account_of(ours).reason) == stays_native


def test_an_env_that_was_never_lifted_is_not_said_to_have_been():
    assert "not offered" in account_of(gymnasium.make("CartPole-v1")).why
    assert (
        "added after" in account_of(gymnasium.wrappers.TimeLimit(envbatch.make("Taxi-v4"), 5)).why
    )


def test_listing_its_attributes_keeps_it_native():
    env = envbatch.make("CartPole-v1")
    assert {"gravity", "state", "step"} <= set(dir(env.unwrapped))
    assert not account_of(env).python
