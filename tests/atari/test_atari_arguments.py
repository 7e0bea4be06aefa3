"""Every argument of ale-py's two envs, beside them."""

import gymnasium
import numpy as np
import pytest
from atari_pairs import ale_pair, raw_pair
from atari_support import BREAKOUT, PONG, quick_only
from envbatch import make_vec
from gymnasium.vector import AutoresetMode
from support import assert_same, play, random_actions, run_python


def named(arguments):
    return ",".join(f"{name}={value}" for name, value in arguments.items())


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("ALE/AirRaid-v5", {"obs_type": "grayscale"}),
        ("ALE/Seaquest-v5", {"obs_type": "grayscale", "frameskip": 1}),
        (PONG, {"obs_type": "ram", "frameskip": 7}),
        (BREAKOUT, {"frameskip": (2, 6), "repeat_action_probability": 0.9}),
        (BREAKOUT, {"mode": 4, "difficulty": 1, "repeat_action_probability": 0}),
        ("ALE/Skiing-v5", {"full_action_space": True}),
        (BREAKOUT, {"continuous": True}),
        ("ALE/Boxing-v5", {"continuous": True, "continuous_action_threshold": 0.2}),
        ("Pong-v0", {}),
        ("MsPacman-v4", {}),
        ("BreakoutNoFrameskip-v4", {}),
        ("SpaceInvadersNoFrameskip-v0", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else named(value),
)
def test_the_plain_envs_arguments(env_id, arguments):
    assert raw_pair(env_id, max_episode_steps=50, **arguments).play(110, seed=3).truncations >= 2


@pytest.mark.marathon
def test_the_plain_env_in_every_autoreset_mode(mode):
    played = raw_pair(BREAKOUT, 2, mode, max_num_frames_per_episode=750).play(600, seed=0)
    assert min(played.terminations, played.truncations, played.rewards) > 0


def test_seed_lists_masks_and_unseeded_resets():
    pair = raw_pair("ALE/Seaquest-v5", 3)
    mask = {"reset_mask": np.array([False, True, True])}
    for seed, options in [([5, 2**40, 5], None), (None, None), (9, mask), ([1, None, 3], None)]:
        pair.reset(seed, options)
        for actions in random_actions(pair.ours, 20):
            pair.step(actions)
    assert pair.played.steps == 80


@pytest.mark.thorough
def test_every_id_that_ale_py_registers_has_its_arguments():
    specs = [each for each in gymnasium.registry.values() if "ale_py" in str(each.entry_point)]
    assert len(specs) > 300
    for spec in specs:
        with make_vec(spec.id, preset="raw") as envs:
            assert {name: envs.get_attr(name)[0] for name in spec.kwargs} == spec.kwargs


@pytest.mark.parametrize(
    "env_id",
    quick_only(
        ["ALE/MsPacman-v5"],
        [PONG, "ALE/MsPacman-v5", "ALE/AirRaid-v5", "ALE/Carnival-v5", "ALE/DoubleDunk-v5"],
    ),
)
def test_the_default_is_ale_pys_vector_env(env_id):
    assert ale_pair(env_id, 2, max_num_frames_per_episode=600).play(320, seed=5).truncations >= 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    "autoreset",
    quick_only([AutoresetMode.SAME_STEP], [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]),
)
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"grayscale": False, "img_height": 100, "img_width": 60, "stack_num": 2},
        {"frameskip": 3, "maxpool": False, "noop_max": 0, "use_fire_reset": False},
        {"reward_clipping": False, "full_action_space": True, "repeat_action_probability": 0.5},
        {"stack_num": 1},
        {"continuous": True, "img_height": 210, "img_width": 160},
    ],
    ids=named,
)
def test_the_vector_envs_arguments(arguments, autoreset):
    assert ale_pair(BREAKOUT, 2, autoreset, **arguments).play(330, seed=2).terminations > 0


def test_life_loss_info_reports_lost_lives_and_plays_on():
    assert ale_pair(BREAKOUT, 2, life_loss_info=True).play(330, seed=2).terminations >= 10
    # In same-step mode, ale-py leaves such a step's final_obs uninitialised.
    envs = make_vec(BREAKOUT, life_loss_info=True, autoreset_mode="SameStep")
    envs.reset(seed=0)
    observations, *_, info = next(each for each in play(envs, [[1]] * 40) if each[2])
    assert_same(info["final_obs"], observations)


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ({}, (4, 84, 84)),
        ({"vectorization_mode": "sync"}, (210, 160, 3)),
        ({"vectorization_mode": "async"}, (210, 160, 3)),
        ({"obs_type": "ram"}, (128,)),
        ({"id": "Pong-v4"}, (210, 160, 3)),
        ({"id": "ale_py:ale/pong-V5", "preset": "DeepMind"}, (84, 84, 1)),
    ],
)
def test_which_preset_runs(arguments, shape):
    assert make_vec(**{"id": PONG, **arguments}).single_observation_space.shape == shape


def test_the_default_takes_what_ale_pys_vector_env_refuses():
    envs = make_vec(BREAKOUT, 2, autoreset_mode="Disabled", mode=4, render_mode="rgb_array")
    plain = gymnasium.make(BREAKOUT, mode=4)
    plain.reset(seed=0)
    envs.reset(seed=0)
    assert envs.get_attr("mode") == (4, 4)
    assert envs.render()[0].shape == plain.observation_space.shape
    assert any(len(each) == 2 for each in play(envs, random_actions(envs, 400)))


@pytest.mark.parametrize("arguments", [{}, {"preset": "rllib", "mode": 1}, {"obs_type": "ram"}])
def test_the_spec_makes_the_same_envs_again(arguments):
    first = make_vec(PONG, 2, autoreset_mode="SameStep", **arguments)
    again = make_vec(first.spec)
    actions = random_actions(first, 10)
    assert again.metadata == first.metadata
    assert_same(*([envs.reset(seed=0), *play(envs, actions)] for envs in (again, first)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sound_obs": True}, ValueError, "sound_obs"),
        ({"render_mode": "human"}, ValueError, "human"),
        ({"game": "my_own"}, ValueError, "game"),
        ({"mode": 77}, ValueError, "mode"),
        ({"difficulty": 9}, ValueError, "difficulty"),
        ({"preset": "atari57"}, ValueError, "preset must be one of"),
        ({"frame_skip": 2}, TypeError, "Did you mean 'frameskip'"),
        ({"frameskip": 0}, ValueError, "frameskip"),
        ({"frameskip": (4, 2)}, ValueError, "low < high"),
        ({"repeat_action_probability": float("nan")}, ValueError, "repeat_action_probability"),
        ({"img_height": 10**6}, ValueError, "img_height"),
        ({"obs_type": "ram", "img_width": 84}, ValueError, "is for pixels"),
        ({"num_envs": 10**8}, MemoryError, "Lower num_envs"),
    ],
    ids=lambda value: named(value) if isinstance(value, dict) else "",
)
def test_what_cannot_be_done_is_refused_by_name(arguments, error, message):
    with pytest.raises(error, match=message):
        make_vec(PONG, backend="native", **arguments)


def test_a_rom_of_another_cartridge_type_is_refused(tmp_path, monkeypatch):
    (tmp_path / "pong.bin").write_bytes(bytes(32_768))
    monkeypatch.setattr("ale_py.roms.get_rom_path", lambda game: tmp_path / "pong.bin")
    with pytest.raises(ValueError, match="ROM"):
        make_vec(PONG, backend="native")


def test_ale_py_is_imported_on_demand_and_named_if_missing():
    make = "envbatch.make_vec('ALE/Pong-v5').reset()"
    imported = "print('ale_py' in sys.modules)"
    assert run_python(f"import sys, envbatch; {imported}; {make}; {imported}") == "False\nTrue"
    program = f"""
        import sys, envbatch
        sys.modules["ale_py"] = None
        try:
            {make}
        except ImportError as error:
            print(error)
        """
    assert "envbatch[atari]" in run_python(program)
