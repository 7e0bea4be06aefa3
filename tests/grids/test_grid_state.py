"""Attributes and snapshots of MiniGrid's batches, and the files that workers have left."""

import copy
import gzip
import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._tools.check.compare import SideBySide
from envbatch._vector.snapshots import sealed
from guide import described, play_guided
from minigrid.core.world_object import Ball, Box, Key
from minigrid.wrappers import ImgObsWrapper
from support import STORED, assert_same
from test_grid_batches import EACH_LEVEL, pair_of

OLD = STORED / "minigrid-1"
MAZE = "MiniGrid-ObstructedMaze-1Dlhb-v0"
NOT_STATE = {"spec", "actions", "observation_space", "_np_random", "_np_random_seed"}


def assert_same_attributes(pair):
    for name in vars(pair.reference.envs[0].unwrapped).keys() - NOT_STATE:
        # `get_attr` would call a class.
        if not callable(getattr(pair.reference.envs[0].unwrapped, name)):
            ours, theirs = (described(envs.get_attr(name)) for envs in (pair.ours, pair.reference))
            assert ours == theirs, name


def on_both(pair, method, *arguments):
    return [
        getattr(envs, method)(*copy.deepcopy(arguments)) for envs in (pair.ours, pair.reference)
    ]


@pytest.mark.parametrize("env_id", EACH_LEVEL)
def test_every_attribute_is_the_references(env_id):
    pair = pair_of(env_id, 1)
    pair.reset(5)
    play_guided(pair, 45)
    assert_same_attributes(pair)
    assert_same(*on_both(pair, "get_attr", "front_pos"))


def test_what_is_set_or_called_takes_effect():
    pair = pair_of(MAZE)
    assert pair.ours.get_attr("agent_pos") == (None, None) and pair.ours.num_workers > 0
    on_both(pair, "set_attr", "max_steps", [25, 40])
    pair.reset(0)
    for change in [
        ("set_attr", "agent_pos", [(7, 2), (8, 3)]),
        ("set_attr", "carrying", [Key("red"), Box("blue", Ball("red"))]),
        ("set_attr", "see_through_walls", [True, False]),
        ("call", "place_obj", None),
        ("set_attr", "blocked", False),
        ("call", "step", 1),
    ]:
        ours, theirs = on_both(pair, *change)
        assert change[1] != "place_obj" or ours == theirs
        assert pair.ours.call("hash") == pair.reference.call("hash")
        assert_same(*on_both(pair, "get_attr", "door_colors"))
        play_guided(pair, 3)
    on_both(pair, "set_attr", "step_count", 20)
    assert play_guided(pair, 60).truncations >= 2


def test_each_env_can_be_had_as_a_copy():
    pair = pair_of(MAZE)
    pair.reset(0)
    for copied, theirs in zip(pair.ours.get_attr("unwrapped"), pair.reference.envs, strict=True):
        assert_same(copied.step(2), theirs.step(2))
        assert_same(copied.reset(), theirs.reset())


def test_a_curriculum_may_change_the_size():
    pair = pair_of("MiniGrid-DoorKey-5x5-v0", max_steps=15)
    pair.reset(0)
    for name in ("width", "height"):
        on_both(pair, "set_attr", name, [9, 12])
    assert play_guided(pair, 50).truncations >= 2
    assert [grid.width for grid in pair.ours.get_attr("grid")] == [9, 12]


def test_a_mission_of_ones_own_is_observed_and_stored():
    pair = pair_of("MiniGrid-FourRooms-v0", max_steps=4)
    pair.reset(0)
    on_both(pair, "set_attr", "mission", ["flâne", "stay"])
    play_guided(pair, 6)
    other = make_vec("MiniGrid-FourRooms-v0", 2)
    other.restore(pair.ours.snapshot()[::-1])
    assert other.step([0, 0])[0]["mission"] == ("stay", "flâne")


def test_a_place_off_the_grid_is_refused_and_changes_nothing():
    envs = make_vec(MAZE, 2)
    envs.reset(seed=0)
    before = envs.snapshot()
    with pytest.raises(ValueError, match=r"env 1 .* off the grid"):
        envs.set_attr("agent_pos", [(1, 1), (50, 1)])
    assert envs.snapshot() == before


class Mist(Ball):
    def see_behind(self):
        return False


def full_marks():
    return 1.0


@pytest.mark.parametrize(
    "change",
    [
        ("set_attr", "carrying", [Key(), Mist()]),
        ("set_attr", "_reward", full_marks),
        ("set_attr", "_max_episode_steps", 7),
        ("set_attr", "max_steps", 20.5),
        ("call", "place_obj", Mist()),
    ],
)
def test_what_only_python_can_hold_turns_the_batch_into_single_envs(change, caplog):
    pair = pair_of("MiniGrid-DoorKey-5x5-v0", mode="NextStep", max_episode_steps=30)
    pair.reset(0)
    on_both(pair, "set_attr", "label", ["a", "b"])
    play_guided(pair, 4)
    pair.reference.env_fns = ()  # Gymnasium 1.3 keeps a spent generator, which cannot be copied.
    step, early, saved = pair.ours.step, pair.ours.snapshot(), copy.deepcopy(pair.reference)
    on_both(pair, *change)
    assert "goes on as single envs" in caplog.text and "in this process" in pair.ours.explain()
    assert (pair.ours.get_attr("label"), pair.ours.np_random_seed) == (("a", "b"), (0, 1))
    pair.reset(options={"reset_mask": np.array([True, False])})
    assert_same(step([1, 2]), pair.reference.step([1, 2]))
    played = play_guided(pair, 40)
    assert played.terminations + played.truncations >= 2

    pair.ours = pickle.loads(pickle.dumps(pair.ours))
    play_guided(pair, 10)
    pair.ours.restore(early)
    play_guided(SideBySide(pair.ours, saved, 0), 30)
    pair.ours.close()
    with pytest.raises(RuntimeError, match="closed"):
        pair.ours.step([0, 0])


def test_a_call_that_only_a_later_env_cannot_take_is_made_once_for_each():
    pair = pair_of("MiniGrid-Empty-8x8-v0")
    pair.reset(0)
    on_both(pair, "set_attr", "step_count", [0, 2**53])
    on_both(pair, "call", "step", 2)
    assert pair.ours.get_attr("agent_pos") == ((2, 1), (2, 1))
    assert pair.ours.get_attr("step_count") == (1, 2**53 + 1)


def test_a_workers_snapshot_with_another_time_limit_keeps_it():
    envs = make_vec(MAZE, max_episode_steps=3)
    envs.restore([stored("worker-snapshot.bin")], allow_pickle=True)
    assert_carries_on(envs)


@pytest.mark.parametrize("name", ["Dynamic-Obstacles-5x5", "ObstructedMaze-1Dlhb", "Unlock"])
def test_an_edited_snapshot_is_refused_or_safe(name):
    envs, random = make_vec(f"MiniGrid-{name}-v0"), np.random.default_rng(0)
    envs.reset(seed=0)
    [snapshot], refused = envs.snapshot(), 0
    for _ in range(300):
        body = bytearray(snapshot[:-4])
        body[random.integers(snapshot.index(b"\n") + 1, len(body))] = random.choice(
            [0, 1, 3, 56, 255]
        )
        try:
            envs.restore([sealed(bytes(body))])
        except ValueError:
            refused += 1
            continue
        try:
            envs.step([2]), envs.get_attr("grid"), envs.reset()
        except RuntimeError as error:
            assert "env 0" in str(error)
    assert 30 < refused < 270


def test_a_snapshot_fits_only_its_own_level_and_view():
    snapshots = make_vec("MiniGrid-Empty-5x5-v0").snapshot()
    with pytest.raises(ValueError, match="is of another env"):
        make_vec("MiniGrid-DoorKey-5x5-v0").restore(snapshots)
    with pytest.raises(ValueError, match="another agent_view_size"):
        make_vec("MiniGrid-Empty-5x5-v0", agent_view_size=5).restore(snapshots)


def stored(name):
    return gzip.decompress((OLD / f"{name}.gz").read_bytes())


def assert_carries_on(envs, wrappers=None):
    """Each file was written after the 13 steps that the reference takes here."""
    reference = gymnasium.make_vec(MAZE, envs.num_envs, "sync", wrappers=wrappers, max_steps=20)
    reference.reset(seed=42)
    for step in range(13):
        reference.step(np.full(envs.num_envs, step * 7 // 3 % 7))
    pair = SideBySide(envs, reference, 0)
    assert_same(*on_both(pair, "get_attr", "door_colors"))
    assert play_guided(pair, 50).truncations >= 2


def test_a_stored_snapshot():
    envs = make_vec(MAZE)
    envs.restore([stored("snapshot.bin")])
    assert_carries_on(envs)


def test_a_stored_pickle():
    assert_carries_on(pickle.loads(stored("pickle.pickle")))


def test_a_workers_snapshot_goes_into_a_native_batch():
    envs, snapshots = make_vec(MAZE, backend="native"), [stored("worker-snapshot.bin")]
    with pytest.raises(ValueError, match="allow_pickle=True"):
        envs.restore(snapshots)
    with pytest.raises(ValueError, match="is of another env"):
        make_vec("MiniGrid-Unlock-v0").restore(snapshots, allow_pickle=True)
    envs.restore(snapshots, allow_pickle=True)
    assert (envs.get_attr("label"), envs.np_random_seed) == (("a",), (42,))
    assert_carries_on(envs)


def test_a_workers_snapshot_goes_into_lifted_envs():
    envs = make_vec(MAZE, wrappers=[ImgObsWrapper], backend="native")
    envs.restore([stored("worker-image-snapshot.bin")], allow_pickle=True)
    assert_carries_on(envs, [ImgObsWrapper])
    assert "Python" not in envs.explain()


@pytest.mark.parametrize("how", [{"num_workers": 1}, {"backend": "process"}])
def test_workers_can_still_be_asked_for(how):
    arguments = {"max_episode_steps": 9, "max_steps": 20}
    with make_vec(MAZE, 2, vector_kwargs={"context": "fork"}, **how, **arguments) as workers:
        native = make_vec(MAZE, 2, **arguments)
        workers.reset(seed=0)
        for _ in range(9):
            workers.step([2, 1])
        native.restore(workers.snapshot(), allow_pickle=True)
        assert SideBySide(native, workers, 0).step(np.array([1, 2]))[1].tolist() == [0, 0]
        assert workers.backend == "process"


@pytest.mark.slow
def test_a_pickle_of_workers():
    with pickle.loads(stored("worker-pickle.pickle")) as envs:
        assert envs.get_attr("label") == ("a", "b")
        assert_carries_on(envs)


@pytest.mark.slow
def test_a_run_from_workers_is_resumed_and_scored(tmp_path):
    from envbatch._tools.cli import main
    from envbatch.learn import load

    run = shutil.copytree(OLD / "worker-run", tmp_path / "run")
    main(["train", "--resume", "--allow-pickle", "--steps", "64", "--out", str(run)])
    assert load(run).steps == 64
    main(["eval", str(run)])
