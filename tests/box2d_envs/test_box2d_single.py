"""`envbatch.make` and lifted wrappers beside Gymnasium's own objects."""

import copy
import gc
import pickle
import weakref

import Box2D
import envbatch
import gymnasium
import numpy as np
import pytest
from box2d_support import (
    HARD_WALKER,
    IDS,
    LANDER,
    RACER,
    SMOOTH_LANDER,
    WALKER,
    native_steps,
    player_for,
)
from envbatch._single.account import account_of
from envbatch._tools.check.compare import SideBySide
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def both(env_id, seed=0, **arguments):
    envs = [make(env_id, **arguments) for make in (envbatch.make, gymnasium.make)]
    assert_same(*(env.reset(seed=seed) for env in envs))
    envs[1].action_space.seed(seed)
    return envs


def carry_on(ours, theirs, steps, act=lambda action: action):
    """With Gymnasium's types too. Gives how many episodes ended."""
    endings = 0
    for _ in range(steps):
        action = act(theirs.action_space.sample())
        assert_same(ours.step(action), result := theirs.step(action))
        if result[2] or result[3]:
            assert_same(ours.reset(), theirs.reset())
            endings += 1
    return endings


@pytest.mark.parametrize(
    ("env_id", "arguments", "steps", "dtype"),
    [
        (LANDER, {"enable_wind": True}, 300, np.int64),
        (SMOOTH_LANDER, {}, 300, np.float64),
        (WALKER, {"max_episode_steps": 80}, 200, np.float32),
        (HARD_WALKER, {"max_episode_steps": 80}, 200, np.float64),
        (RACER, {"max_episode_steps": 7, "domain_randomize": True}, 16, np.float64),
        (RACER, {"max_episode_steps": 7, "continuous": False}, 16, np.int64),
    ],
)
def test_steps_are_native_and_equal(env_id, arguments, steps, dtype):
    ours, theirs = both(env_id, **arguments)
    scale = 0.99 if dtype == np.float64 else 1
    assert carry_on(ours, theirs, steps, lambda action: dtype(action) * scale) >= 2
    assert native_steps(ours) == steps


@pytest.mark.parametrize("env_id", IDS)
def test_it_passes_the_env_checker(env_id):
    check_env(envbatch.make(env_id).unwrapped, skip_render_check=True)


def test_a_landers_parts_are_live():
    envs = both(LANDER)
    ours, theirs = (each.unwrapped for each in envs)
    legs, lander, act = ours.legs, ours.lander, player_for(theirs)
    for each in (ours, theirs):
        each.world.gravity = 0.5, -9
        each.lander.ApplyTorque(30, True)
    observation, has_ended = np.zeros(8), False
    while not has_ended:
        action = int(act(observation))
        results = [env.step(action) for env in envs]
        assert_same(*results)
        observation, reward, has_ended = results[0][:3]
        assert [leg.ground_contact for leg in legs] == observation[6:].tolist()
        assert lander.position == theirs.lander.position
    assert (reward, ours.game_over, ours.prev_shaping) == (100, False, theirs.prev_shaping)
    assert ours.np_random.random() == theirs.np_random.random()
    assert account_of(envs[0]).python == ()


def test_a_walkers_parts_are_live():
    ours, theirs = both(WALKER)
    rays = ours.unwrapped.lidar
    for env in (ours, theirs):
        env.unwrapped.hull.linearVelocity = 0.5, 0
        env.unwrapped.world.CreateStaticBody(position=(8, 4), shapes=Box2D.b2CircleShape(radius=1))
    assert carry_on(ours, theirs, 20) == 0
    for ray, expected in zip(rays, theirs.unwrapped.lidar, strict=True):
        assert (ray.fraction, ray.p2) == (expected.fraction, pytest.approx(expected.p2))
    ours.unwrapped.game_over = theirs.unwrapped.game_over = True
    assert carry_on(ours, theirs, 3) == 1
    assert native_steps(ours) == 23


def test_a_cars_parts_are_live():
    ours, theirs = both(RACER)
    car, road = ours.unwrapped.car, ours.unwrapped.road
    carry_on(ours, theirs, 3)
    for each, tiles in ((car, road), (theirs.unwrapped.car, theirs.unwrapped.road)):
        each.hull.color, each.wheels[2].omega = (0, 0.5, 1), 500
        each.hull.linearVelocity = each.hull.GetWorldVector((0, 80))
        for tile in tiles:
            tile.road_friction = 0.8
    carry_on(ours, theirs, 20)
    expected = theirs.unwrapped
    assert [each.omega for each in car.wheels] == [each.omega for each in expected.car.wheels]
    assert [each.road_visited for each in road] == [each.road_visited for each in expected.road]
    assert ours.unwrapped.tile_visited_count == expected.tile_visited_count > 3
    assert_same(ours.unwrapped.state, expected.state)
    for env in (ours, theirs):
        for body in (env.unwrapped.car.hull, *env.unwrapped.car.wheels):
            body.position += (340, 0)
    assert carry_on(ours, theirs, 2) == 1
    assert native_steps(ours) == 25


@pytest.mark.parametrize("env_id", IDS)
def test_rendering(env_id):
    ours, theirs = both(env_id, render_mode="rgb_array")
    for _ in range(3):
        carry_on(ours, theirs, 4)
        assert_same(ours.render(), theirs.render())
    assert native_steps(ours) == 12


@pytest.mark.parametrize("env_id", [LANDER, HARD_WALKER, RACER])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on(env_id, clone):
    steps = 4 if env_id == RACER else 45
    ours, theirs = both(env_id, max_episode_steps=steps + 1, render_mode="rgb_array")
    for _ in range(3):
        carry_on(ours, theirs, steps)
        ours, original = clone(ours), ours
        original.step(original.action_space.sample())
    assert_same(ours.render(), theirs.render())
    carry_on(ours, theirs, 3)
    assert native_steps(ours) == 3


def test_a_copy_of_a_world_with_other_bodies_starts_afresh_and_says_so():
    ours, theirs = both(LANDER)
    ours.unwrapped.world.CreateStaticBody()
    with pytest.warns(UserWarning, match="needs a reset.*bodies have been added"):
        clone = copy.deepcopy(ours)
    assert_same(clone.reset(seed=1), theirs.reset(seed=1))


def test_a_scripts_own_listener_is_heard():
    class Counter(Box2D.b2ContactListener):
        count = 0

        def BeginContact(self, contact):
            self.count += 1

    ours, theirs = both(WALKER)
    carry_on(ours, theirs, 1)
    counters = Counter(), Counter()
    ours.unwrapped.world.contactListener, theirs.unwrapped.world.contactListener = counters
    carry_on(ours, theirs, 40)
    assert counters[0].count == counters[1].count > 0


def test_a_failed_assertion_is_an_error():
    env = envbatch.make(WALKER)
    env.reset(seed=0)
    action = np.zeros(4, np.float32)
    while not env.step(action)[0][8]:
        pass
    env.unwrapped.hull.angularVelocity = np.nan
    with pytest.raises(RuntimeError, match="Box2D's assertion"):
        env.step(action)
    assert np.isfinite(env.reset()[0]).all()


@pytest.mark.parametrize("env_id", IDS)
def test_an_env_is_freed(env_id):
    ours, theirs = both(env_id)
    carry_on(ours, theirs, 3)
    freed = weakref.ref(ours.unwrapped)
    del ours
    gc.collect()
    assert freed() is None


def cleanrls_wrappers(env):
    env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(env))
    env = wrappers.NormalizeObservation(wrappers.ClipAction(env))
    return wrappers.TransformReward(wrappers.NormalizeReward(env), lambda each: min(each, 10))


def clipped_statistics(env):
    return wrappers.RecordEpisodeStatistics(wrappers.ClipReward(env, -0.05, 0.1))


def picture_wrappers(env):
    env = wrappers.GrayscaleObservation(wrappers.MaxAndSkipObservation(env, 3))
    return wrappers.FrameStackObservation(wrappers.RecordEpisodeStatistics(env), 2)


@pytest.mark.parametrize(
    ("env_id", "wrap", "limit", "steps"),
    [
        (LANDER, wrappers.RecordEpisodeStatistics, 90, 200),
        (WALKER, cleanrls_wrappers, 50, 110),
        (WALKER, clipped_statistics, 50, 110),
        (RACER, picture_wrappers, 8, 5),
    ],
)
def test_a_scripts_functions_are_lifted(env_id, wrap, limit, steps):
    env_fns = [lambda: wrap(gymnasium.make(env_id, max_episode_steps=limit))] * 2
    ours, theirs = envbatch.SyncVectorEnv(env_fns), gymnasium.vector.SyncVectorEnv(env_fns)

    class WithoutTimes(SideBySide):
        def compare(self, where, *values):
            if not where.endswith("['t']"):
                super().compare(where, *values)

    played = WithoutTimes(ours, theirs, 0).play(steps, seed=0)
    assert played.terminations + played.truncations >= 2
    assert "Python" not in ours.explain()
    assert native_steps(ours.envs[0]) >= steps - 4
