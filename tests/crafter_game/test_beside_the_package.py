"""Every pixel, reward and info equals the installed package's."""

import collections
import copy

import envbatch
import gymnasium
import numpy as np
import pytest
from crafter_support import (
    ID,
    NIGHT,
    SMALL,
    assert_same_state,
    copy_games_to_ours,
    crowd,
    eager_actions,
    games_in,
    pair_of,
)
from envbatch import _core
from envbatch._families.crafter import description
from gymnasium.vector import AutoresetMode
from support import assert_same, run_python

crafter = pytest.importorskip("crafter")
SLOW = pytest.mark.slow


def test_the_reference_is_the_packages_own_game():
    env, game = gymnasium.make(ID, **SMALL), crafter.Env(seed=7, **SMALL)
    for seed in (7, None):
        assert_same(env.reset(seed=seed)[0], game.reset())
        # Only on the tenth step would the package pick from a set.
        for action in range(9):
            ours, theirs = env.step(action), game.step(action)
            assert_same([*ours[:3], ours[4]], [*theirs])


@pytest.mark.parametrize("env_id", [ID, "CrafterNoReward-v1"])
def test_episodes_end_alike(env_id, mode):
    pair = pair_of(2, mode, env_id=env_id, length=12, **SMALL)
    pair.reset(seed=3)
    for game in games_in(pair):
        game._player.inventory["drink"], game._player._recover = 0, -12
    games_in(pair)[0]._player.health = 1
    copy_games_to_ours(pair)
    for actions in eager_actions(np.random.default_rng(0), 19, 2):
        pair.step(actions)
    assert pair.played.terminations == 1 and pair.played.truncations == 2
    assert bool(pair.played.rewards) == (env_id == ID)


@pytest.mark.thorough
@pytest.mark.parametrize("scenes", [60, pytest.param(800, marks=SLOW)])
def test_every_achievement_in_crowded_worlds(scenes):
    pair = pair_of(1, AutoresetMode.DISABLED, max_episode_steps=-1, **SMALL)
    random = np.random.default_rng(1)
    pair.reset(seed=0)
    [game], seen = games_in(pair), collections.Counter()
    pair.reset = lambda **_: None  # the next scene takes the place of a reset
    for _ in range(scenes):
        crowd(game, random)
        game._unlocked, game._player.achievements = (
            set(),
            dict.fromkeys(game._player.achievements, 0),
        )
        copy_games_to_ours(pair)
        pair.ours._pool.write({"phase": np.zeros(1, np.uint8)}, None)
        pair.reference._autoreset_envs[:] = False
        for actions in eager_actions(random, 14, 1):
            if pair.step(actions)[2]:
                break
            seen["night", game._player.sleeping] += game._world.daylight < 0.5
        assert_same_state(pair.ours.get_attr("game")[0], game)
        seen.update(game._player.achievements)
    assert [name for name, count in seen.items() if not count] == [] and len(seen) == 24


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
@pytest.mark.parametrize(
    "arguments",
    [
        {"area": (3, 5)},
        {"area": 13, "view": (6, 8), "size": (83, 50)},
        {"area": (9, 26), "view": (17, 3), "size": (35, 43)},
    ],
    ids=["tiny", "uneven", "wide"],
)
def test_other_shapes_by_day_and_night(arguments, instruction_set, monkeypatch):
    monkeypatch.setenv("ENVBATCH_ISA", instruction_set)
    pair, random = pair_of(2, **arguments), np.random.default_rng(2)
    pair.reset(seed=1)
    for game, step in zip(games_in(pair), (45, NIGHT + 5), strict=True):
        crowd(game, random)
        game._step = step
    copy_games_to_ours(pair)
    for actions in [[0, 0], *eager_actions(random, 6, 2), [6, 6]]:
        pair.step(np.array(actions))


@pytest.mark.parametrize("seeds", [1, pytest.param(40, marks=SLOW)])
def test_whole_worlds(seeds):
    pair = pair_of(1)
    for seed in range(seeds):
        pair.reset(seed=seed)
        assert_same_state(pair.ours.get_attr("game")[0], games_in(pair)[0])


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
@pytest.mark.parametrize(
    ("area", "count"),
    [(64, 40), pytest.param(64, 3000, marks=SLOW), pytest.param(256, 100, marks=SLOW)],
)
def test_the_sketch_in_float32_changes_no_cell(area, count, instruction_set, monkeypatch):
    def worlds():
        return envbatch.make_vec(ID, count, area=area).reset(seed=100)[1]["semantic"]

    monkeypatch.setenv("ENVBATCH_ISA", instruction_set)
    # A tenth of the real margin is enough.
    monkeypatch.setattr(description, "MARGIN", description.MARGIN / 10)
    sketched = worlds()
    monkeypatch.setattr(description, "MARGIN", np.inf)
    assert np.array_equal(sketched, worlds())


def test_seeds_of_any_size_and_from_the_constructor():
    pair = pair_of(3, area=8, seed=11)
    first = pair.reset()[0]
    assert (first == first[0]).all()
    pair.reset(seed=[2**61 - 1, 2**64 + 5, 3**200])
    pair.reset()
    for ours, theirs in zip(pair.ours.get_attr("game"), games_in(pair), strict=True):
        assert_same(ours._world.random.get_state(), theirs._world.random.get_state())


def test_unseeded_envs_have_worlds_of_their_own():
    maps = envbatch.make_vec(ID, 4).reset()[1]["semantic"]
    assert len({each.tobytes() for each in maps}) == 4


@pytest.fixture
def hardy_player(monkeypatch):
    """The package's own viewer edits its table in this way."""
    items = copy.deepcopy(crafter.constants.items)
    items["health"] = {"max": 500, "initial": 500}
    for name in ("wood", "stone", "sapling", "iron_pickaxe", "stone_pickaxe", "wood_pickaxe"):
        items[name] = {"max": 30, "initial": 12}
    monkeypatch.setattr(crafter.constants, "items", items)
    monkeypatch.setitem(crafter.constants.collect["grass"], "probability", 0.6)


@pytest.mark.parametrize(
    ("area", "steps"),
    [((25, 14), 320), pytest.param(64, 4000, marks=SLOW)],
    ids=["one_day", "many_days"],
)
def test_long_lives_under_edited_rules(area, steps, hardy_player):
    pair = pair_of(1, area=area)
    pair.reset(seed=8)
    for actions in eager_actions(np.random.default_rng(3), steps, 1):
        info = pair.step(actions)[4]
    assert_same_state(pair.ours.get_attr("game")[0], games_in(pair)[0])
    assert steps > 1000 or (info["inventory"]["health"] > 9 and not pair.played.terminations)


@pytest.mark.slow
def test_whole_episodes_of_random_play(mode):
    assert pair_of(2, mode).play(600, seed=5).terminations >= 4


def test_a_patched_package_runs_on_workers(monkeypatch, caplog):
    monkeypatch.setattr(crafter.objects.Cow, "update", lambda self: None)
    with pytest.raises(ValueError, match=r"Cow\.update has been patched"):
        envbatch.make_vec(ID, backend="native")
    monkeypatch.undo()
    monkeypatch.setattr(crafter.worldgen, "generate_world", lambda world, player: None)
    with envbatch.make_vec(ID, vector_kwargs={"context": "fork"}) as envs:
        assert envs.backend == "process" and envs.reset()[1]["semantic"].sum() == 13


def test_it_is_native_without_the_old_gym():
    program = f"""
        import sys, envbatch
        sys.modules["gym"] = None
        print(envbatch.make_vec({ID!r}).backend, sys.modules["crafter"].Env.__base__.__name__)
    """
    assert run_python(program).split() == ["native", "object"]


def test_rules_that_the_engine_lacks_are_named(monkeypatch):
    monkeypatch.setattr(crafter.constants, "actions", [*crafter.constants.actions, "dance"])
    with pytest.raises(ValueError, match=r"rules or parts that the native one lacks.*dance"):
        envbatch.make_vec(ID, backend="native")


def test_another_version_of_the_noise_fails_the_trial(monkeypatch):
    import opensimplex
    from envbatch._families.crafter import trial

    monkeypatch.setattr(trial, "_OUTCOMES", {})
    usual = opensimplex.OpenSimplex.noise3
    monkeypatch.setattr(
        opensimplex.OpenSimplex, "noise3", lambda self, x, y, z: usual(self, y, x, z)
    )
    with pytest.raises(ValueError, match="not the installed one: their worlds differ"):
        envbatch.make_vec(ID, backend="native")
