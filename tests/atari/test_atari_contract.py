"""The engine's contract, on Atari."""

import copy
import itertools
import pickle

import gymnasium
import numpy as np
import pytest
from atari_support import BREAKOUT, CARTRIDGES, PONG, PRESETS
from envbatch import _core, make_vec
from envbatch._vector.snapshots import sealed
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, play, random_actions, run_python


def started(env_id=BREAKOUT, num_envs=3, steps=20, **arguments):
    envs = make_vec(env_id, num_envs, **arguments)
    envs.reset(seed=0)
    play(envs, random_actions(envs, steps, seed=9))
    return envs


def trajectory(envs, steps=60):
    return [*play(envs, random_actions(envs, steps)), envs.get_attr("ram")]


@pytest.mark.parametrize("preset", PRESETS)
def test_results_depend_on_neither_threads_nor_instruction_set(preset, monkeypatch):
    def results(threads):
        games = [BREAKOUT, "ALE/MsPacman-v5", "ALE/Enduro-v5"]
        arguments = {"full_action_space": True, "max_episode_steps": 30, "num_threads": threads}
        return trajectory(started(games, 5, preset=preset, **arguments))

    expected = results(1)
    for name in _core.instruction_sets():
        monkeypatch.setenv("ENVBATCH_ISA", name)
        assert_same(results(3), expected)


@pytest.mark.parametrize(
    ("game", "preset", "mode"),
    [
        *((game, "ale", AutoresetMode.NEXT_STEP) for game in CARTRIDGES),
        *itertools.product(["Breakout"], PRESETS, AutoresetMode),
    ],
)
def test_a_restored_game_plays_the_same_again(game, preset, mode):
    arguments = {"preset": preset, "autoreset_mode": mode, "max_episode_steps": 70}
    arguments |= {"repeat_action_probability": 0.25, "render_mode": "rgb_array"}
    envs = started(f"ALE/{game}-v5", 2, **arguments)
    snapshots, picture = envs.snapshot(), envs.render()
    expected = trajectory(envs, 100)
    for target in (envs, make_vec(f"ALE/{game}-v5", 2, **arguments)):
        target.restore(snapshots)
        assert target.snapshot() == snapshots
        assert_same(target.render(), picture)
        assert_same(trajectory(target, 100), expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_clone_plays_the_same(clone):
    envs = started([PONG, BREAKOUT], full_action_space=True, preset="deepmind")
    twin = clone(envs)
    expected = trajectory(envs)
    envs.close()
    assert_same(trajectory(twin), expected)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"env_id": PONG}, "another game"),
        ({"mode": 4}, "another game, mode"),
        ({"preset": "gymnasium"}, "another preset"),
        ({"stack_num": 2}, "other preprocessing"),
    ],
)
def test_a_snapshot_of_something_else_changes_no_env(other, message):
    envs = started(num_envs=2)
    before = envs.snapshot()
    with pytest.raises(ValueError, match=message):
        envs.restore([before[1], started(num_envs=1, **other).snapshot()[0]])
    assert envs.snapshot() == before


@pytest.mark.thorough
@pytest.mark.parametrize("game", ["Breakout", "MontezumaRevenge", "Pitfall2"])
@given(data=st.data())
def test_any_fields_with_a_right_checksum_are_refused_or_safe(game, data):
    envs = started(f"ALE/{game}-v5", 1, steps=3, max_episode_steps=6)
    [before] = envs.snapshot()
    header, _, body = before[:-4].partition(b"\n")
    record, layout = bytearray(body), envs._snapshots._record.fields
    for name in data.draw(st.lists(st.sampled_from(sorted(layout)), min_size=1, max_size=3)):
        dtype, offset = layout[name]
        size = min(dtype.itemsize, 16)
        record[offset : offset + size] = data.draw(st.binary(min_size=size, max_size=size))
    forged = header + b"\n" + record
    try:
        envs.restore([sealed(forged)])
    except ValueError:
        assert envs.snapshot() == [before]
        return
    try:
        assert len(play(envs, random_actions(envs, 8))) == 8
    except RuntimeError as error:
        assert "has not been reset" in str(error) or "menu" in str(error)


@pytest.mark.parametrize("preset", ["ale", "raw", "deepmind"])
def test_a_masked_reset_leaves_the_other_game_alone(preset):
    envs, twin = (started(num_envs=2, preset=preset) for _ in range(2))
    last = envs.step([1, 1])[0]
    twin.step([1, 1])
    observations, info = envs.reset(options={"reset_mask": np.array([False, True])})
    assert_same(observations[0], last[0])
    assert info["episode_frame_number"][1] < 45
    for actions in random_actions(envs, 60):
        ours, untouched = envs.step(actions), twin.step(actions)
        assert_same([each[0] for each in ours[:4]], [each[0] for each in untouched[:4]])
    assert not np.array_equal(ours[0][1], untouched[0][1])


@pytest.mark.parametrize("preset", ["ale", "deepmind"])
def test_each_async_trajectory_equals_its_synchronous_one(preset):
    arguments = {"preset": preset, "max_episode_steps": 25}
    synchronous = make_vec(BREAKOUT, 5, **arguments)
    actions = np.array(random_actions(synchronous, 400))
    expected = [synchronous.reset(seed=0)[0], *(each[0] for each in play(synchronous, actions))]

    envs = make_vec(BREAKOUT, 5, batch_size=2, num_threads=3, **arguments)
    envs.async_reset(seed=0)
    steps = np.zeros(5, int)
    while steps.min() < 60 and steps.max() < 400:
        observations, *_, info = envs.recv()
        ids = info["env_id"]
        assert_same(list(observations), [expected[steps[env]][env] for env in ids])
        envs.send(actions[steps[ids], ids], ids)
        steps[ids] += 1
    assert steps.min() >= 10, "an env has starved"


@pytest.mark.parametrize("preset", ["ale", "rllib"])
def test_stepping_into_buffers(preset, mode):
    envs, twin = (started(preset=preset, autoreset_mode=mode) for _ in range(2))
    buffers = envs.allocate()
    result = envs.step([1, 2, 3], out=buffers)
    assert all(ours is given for ours, given in zip(result, buffers, strict=False))
    assert_same(result, twin.step([1, 2, 3]))


@pytest.mark.parametrize("actions", [[0, 4, 0], [0, -1, 0], [0, 0.5, 0], [0, 0], 1, [0, None, 0]])
def test_a_bad_action_moves_no_game(actions):
    envs = started()
    before = envs.snapshot()
    with pytest.raises((ValueError, TypeError), match=r"env 1|shape"):
        envs.step(actions)
    assert envs.snapshot() == before


def test_rendering_gives_the_screen_and_changes_nothing():
    envs, twin = started(PONG, render_mode="rgb_array"), started(PONG)
    plain = started(PONG, preset="raw", render_mode="rgb_array")
    for actions in random_actions(envs, 30):
        assert [frame.shape for frame in envs.render()] == [(210, 160, 3)] * 3
        assert_same(envs.step(actions), twin.step(actions))
        assert_same(plain.step(actions)[0], np.array(plain.render()))


def test_ram_and_lives_are_readable_beside_pixels():
    pixels, ram = started(preset="raw", ram_info=True), started(obs_type="ram")
    for actions in random_actions(ram, 80):
        info, expected = pixels.step(actions)[-1], ram.step(actions)[0]
        assert_same([info["ram"], np.array(pixels.get_attr("ram"))], [expected, expected])
    assert pixels.get_attr("lives") == tuple(info["lives"]) != (5, 5, 5)


def test_each_game_of_a_mixed_batch_plays_as_it_does_alone():
    ids = [PONG, "ALE/AirRaid-v5", "ALE/Seaquest-v5"]
    mixed = make_vec(ids, 5, full_action_space=True, max_episode_steps=40)
    alone = [
        make_vec(ids[env % 3], full_action_space=True, max_episode_steps=40) for env in range(5)
    ]
    mixed.reset(seed=10)
    for env, envs in enumerate(alone):
        envs.reset(seed=10 + env)
    for actions in random_actions(mixed, 90):
        results = [envs.step(actions[[env]])[:4] for env, envs in enumerate(alone)]
        assert_same(mixed.step(actions)[:4], tuple(map(np.concatenate, zip(*results, strict=True))))


@pytest.mark.parametrize(
    ("ids", "arguments", "message"),
    [
        ([PONG, BREAKOUT], {}, "full_action_space=True"),
        ([PONG, "ALE/AirRaid-v5"], {"preset": "raw"}, "250"),
        ([PONG, "CartPole-v1"], {}, "not an Atari game"),
        ([PONG, BREAKOUT, "ALE/Qbert-v5"], {}, "num_envs=3"),
    ],
)
def test_games_that_cannot_share_a_batch_are_refused(ids, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_vec(ids, 2, backend="native", **arguments)


@pytest.mark.parametrize("preset", ["ale", "rllib"])
def test_the_batched_space_is_gymnasiums_and_its_wrappers_work(preset):
    envs = make_vec(PONG, 3, preset=preset)
    expected = batch_space(envs.single_observation_space, 3)
    assert (envs.observation_space, repr(envs.observation_space)) == (expected, repr(expected))
    assert_same(envs.observation_space.sample(), expected.sample())
    assert envs.reset()[0] in envs.observation_space
    normalised = gymnasium.wrappers.vector.NormalizeObservation(envs)
    normalised.reset(seed=0)
    assert 0 < normalised.step([0, 0, 0])[0].std() < 10


def test_an_env_takes_at_most_300_kib():
    program = """
        import envbatch, memory
        envbatch.make_vec("ALE/Pong-v5").reset()
        before = memory.status("VmHWM")
        envs = envbatch.make_vec("ALE/MsPacman-v5", 256)
        result = envs.reset(seed=0)
        for _ in range(20):
            result = envs.step(envs.action_space.sample())
        print((memory.status("VmHWM") - before) / 256)
        """
    assert 56 < float(run_python(program)) <= 300
