"""MiniGrid's native batches beside the installed package."""

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._backends.native.rows import NotNative
from envbatch._families.minigrid import FAMILY, ids, known_rules, package, trial
from envbatch._tools.check.compare import SideBySide, make_pair
from guide import DONE, DROP, PICK_UP, TOGGLE, Guide, play_guided
from gymnasium.envs.registration import load_env_creator
from minigrid.core.world_object import Ball, Floor, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv
from support import assert_same

# One id for each generator, where episodes are short.
EACH_LEVEL = [
    ids.installed(f"MiniGrid-{name}")
    for name in (
        *("Empty-Random-6x6-v0", "DistShift2-v0", "Dynamic-Obstacles-Random-5x5-v0"),
        *("LavaGapS6-v0", "LavaCrossingS9N3-v0", "Fetch-6x6-N2-v0"),
        *("GoToObject-6x6-N2-v0", "PutNear-6x6-N2-v0", "DoorKey-6x6-v0"),
        *("FourRooms-v0", "Playground-v0", "GoToDoor-8x8-v0"),
        *("RedBlueDoors-6x6-v0", "LockedRoom-v0", "MemoryS13Random-v0"),
        *("MultiRoom-N4-S5-v1", "Unlock-v0", "UnlockPickup-v0"),
        *("BlockedUnlockPickup-v0", "KeyCorridorS3R2-v0", "ObstructedMaze-1Dlhb-v0"),
        *("ObstructedMaze-2Q-v0", "ObstructedMaze-2Q-v1"),
    )
]
EACH_LEVEL += [name for name in ids.IDS if name.endswith("MazeLavaS9-v0")]
GO_TO, PUT_NEAR = (
    ids.installed(f"MiniGrid-{name}-6x6-N2-v0") for name in ("GoToObject", "PutNear")
)


def pair_of(env_id, size=2, mode="SameStep", **arguments):
    mode = gymnasium.vector.AutoresetMode(mode)
    return SideBySide(*make_pair(env_id, size, mode, backend="native", **arguments), 0)


def assert_same_layouts(pair, seeds):
    for seed in seeds:
        pair.reset(seed)
        ours, theirs = (envs.get_attr("np_random") for envs in (pair.ours, pair.reference))
        assert [each.bit_generator.state for each in ours] == [
            each.bit_generator.state for each in theirs
        ]
        assert pair.ours.call("hash") == pair.reference.call("hash")


def test_every_id_but_wave_function_collapse_is_native():
    registered = [name for name in gymnasium.registry if name.startswith("MiniGrid-")]
    assert (
        sorted(ids.IDS) == sorted(FAMILY.ids()) == sorted(n for n in registered if "WFC" not in n)
    )
    with make_vec("BabyAI-GoToRedBall-v0", vector_kwargs={"context": "fork"}) as envs:
        assert envs.backend == "process"


@pytest.mark.parametrize("env_id", EACH_LEVEL)
def test_each_level_equals_the_reference(env_id):
    pair = pair_of(env_id)
    assert_same_layouts(pair, [0, 2, 4])
    play_guided(pair, 150)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ids.IDS)
def test_every_id_for_long(env_id):
    is_long = any(name in env_id for name in ("Locked", "MultiRoom", "Maze", "FourRooms"))
    pair = pair_of(env_id, 3, **{"max_steps": 2000} if is_long else {})
    assert_same_layouts(pair, range(0, 60, 3))
    played = play_guided(pair, 2500 if is_long else 600)
    assert played.rewards > 0 or "Playground" in env_id


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Empty-8x8", {"size": 3, "agent_view_size": 3}),
        ("Empty-8x8", {"agent_start_pos": (4, 2), "agent_start_dir": 3, "max_steps": 9}),
        ("DoorKey-8x8", {"agent_view_size": 11, "max_episode_steps": 30}),
        ("DoorKey-6x6", {"see_through_walls": True}),
        ("DistShift1", {"width": 12, "height": 5, "strip2_row": 3, "agent_start_pos": None}),
        ("Dynamic-Obstacles-5x5", {"n_obstacles": 3, "agent_view_size": 5}),
        ("LavaGapS7", {"obstacle_type": Wall}),
        ("LavaGapS7", {"obstacle_type": Floor}),
        ("LavaCrossingS9N1", {"size": 13, "num_crossings": 20, "obstacle_type": Ball}),
        ("FourRooms", {"agent_pos": (9, 9), "goal_pos": (7, 8), "agent_view_size": 5}),
        ("KeyCorridorS3R2", {"obj_type": "box", "num_cols": 3, "room_size": 4, "num_rows": 4}),
        ("MultiRoom-N6", {"minNumRooms": 1, "maxNumRooms": 4, "width": 20, "height": 30}),
        ("ObstructedMaze-Full", {"agent_room": (0, 1), "num_quarters": 3, "key_in_box": False}),
        ("Fetch-8x8-N3", {"numObjs": 20}),
        ("LockedRoom", {"size": 16}),
        ("RedBlueDoors-8x8", {"size": 5}),
    ],
)
def test_constructor_arguments(name, arguments):
    pair = pair_of(f"MiniGrid-{name}-v0", mode="NextStep", **arguments)
    assert_same_layouts(pair, [1, 3])
    play_guided(pair, 60)


def test_its_own_limit_truncates_in_every_mode(mode):
    pair = pair_of(PUT_NEAR, 3, mode, max_steps=6)
    assert pair.play(30, seed=0).truncations >= 9


def use(pair, place, action):
    way = Guide(pair.reference.envs[0], 0).ways_to_face()[tuple(place)]
    return [pair.step(np.array([each])) for each in [*way, action]][-1]


def test_going_to_a_target_that_has_been_taken():
    pair = pair_of(GO_TO, 1)
    pair.reset(0)
    use(pair, pair.reference.envs[0].unwrapped.target_pos, PICK_UP)
    assert (pair.step(np.array([DONE]))[1] > 0) == (not package.follows_targets())


def test_putting_near_a_target_that_is_gone():
    pair = pair_of(PUT_NEAR, 1)
    env = pair.reference.envs[0].unwrapped
    for seed in range(99):
        pair.reset(seed)
        if env.target_type == "box":
            break
    use(pair, env.target_pos, TOGGLE)
    use(pair, env.move_pos, PICK_UP)
    assert (use(pair, env.target_pos, DROP)[1] > 0) == (not package.follows_targets())


def test_an_untested_release_is_native_only_with_the_rules_that_we_know(monkeypatch):
    for env_id in EACH_LEVEL:
        known_rules.require_known_rules(load_env_creator(gymnasium.spec(env_id).entry_point))
    monkeypatch.setattr(trial, "_PASSED", {})
    monkeypatch.setattr(package, "TESTED", ((2, 0), (2, 0)))
    monkeypatch.setitem(known_rules._KNOWN, "FetchEnv.step", 0)
    with pytest.raises(NotNative, match=r"FetchEnv\.step is not the one"):
        make_vec("MiniGrid-Fetch-5x5-N2-v0", backend="native")
    assert make_vec("MiniGrid-Empty-5x5-v0").backend == "native"


def test_threads_change_nothing():
    results = []
    for threads in (1, 3):
        envs = make_vec("MiniGrid-Dynamic-Obstacles-6x6-v0", 700, num_threads=threads)
        envs.reset(seed=0)
        actions = np.random.default_rng(0).integers(3, size=(20, 700))
        results.append([envs.step(each)[0]["image"].tobytes() for each in actions])
    assert results[0] == results[1]


@pytest.mark.parametrize("arguments", [{}, {"agent_pov": True}, {"highlight": False}])
def test_rendering_equals_the_references_and_moves_nothing(arguments):
    pair = pair_of("MiniGrid-DoorKey-5x5-v0", render_mode="rgb_array", tile_size=4, **arguments)
    pair.reset(0)
    for seed in range(4):
        before = pair.ours.snapshot()
        assert_same(pair.ours.render(), pair.reference.render())
        assert pair.ours.snapshot() == before
        play_guided(pair, 5, seed)


class Moss(Lava):
    pass


@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("LavaCrossingS9N1", {"size": 8}, "must be odd"),
        ("Fetch-5x5-N2", {"numObjs": 9}, "no layout was found"),
        ("Empty-5x5", {"size": 300}, "width is 300"),
        ("Empty-5x5", {"agent_view_size": 65}, "agent_view_size is 65"),
        ("Empty-5x5", {"agent_start_pos": (0, 0)}, "would start inside something"),
        ("LavaGapS5", {"obstacle_type": Moss}, "not one of MiniGrid's own"),
    ],
)
def test_what_native_code_cannot_run_is_refused_with_the_reason(name, arguments, reason):
    with pytest.raises(NotNative, match=reason):
        make_vec(f"MiniGrid-{name}-v0", backend="native", **arguments)


def test_another_version_that_plays_differently_runs_on_workers(monkeypatch, caplog):
    monkeypatch.setattr(trial, "_PASSED", {})
    monkeypatch.setattr("minigrid.envs.fetch.COLOR_NAMES", ["red", "blue", "grey"])
    with make_vec("MiniGrid-Fetch-5x5-N2-v0") as envs:
        assert envs.backend == "process" and "first steps differ" in caplog.text
    monkeypatch.setattr(MiniGridEnv, "_reward", lambda env: 1)
    with pytest.raises(NotNative, match="_reward has been patched"):
        make_vec("MiniGrid-Empty-5x5-v0", backend="native")


def test_a_layout_that_cannot_be_made_is_an_error_and_not_a_hang():
    envs = make_vec(GO_TO, 2)
    envs.set_attr("numObjs", [2, 19])
    with pytest.raises(RuntimeError, match="In env 1, no layout was found") as caught:
        envs.reset(seed=0)
    assert caught.value.env_index == 1
    envs.restore(envs.snapshot())
    envs.set_attr("numObjs", 3)
    envs.reset(seed=0)
    envs.step([0, 1])
