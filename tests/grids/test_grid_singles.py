"""Single MiniGrid envs and their lifted wrappers, beside the installed package."""

import copy
import pickle

import envbatch
import gymnasium
import numpy as np
import pytest
from envbatch._families.minigrid import package
from envbatch._single import trials
from envbatch._single.account import account_of
from envbatch._single.link import link_of
from envbatch._tools.check.compare import SideBySide
from guide import Guide, described, play_guided
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import FrameStackObservation, TransformObservation
from minigrid import wrappers
from minigrid.core.world_object import Ball, Wall
from test_grid_batches import EACH_LEVEL

MAZE = "MiniGrid-ObstructedMaze-1Dlhb-v0"


class Twins:
    def __init__(self, env_id, wrap=lambda env: env, **arguments):
        def make():
            return wrap(gymnasium.make(env_id, **arguments))

        self.ours, self.theirs = envbatch.SyncVectorEnv([make]).envs[0], make()
        self.guide = Guide(self.theirs, 0)
        self.same(lambda env: env.reset(seed=3))

    def same(self, call):
        ours, theirs = call(self.ours), call(self.theirs)
        assert data_equivalence(ours, theirs, exact=True), (ours, theirs)
        return ours

    def play(self, steps, between=lambda env: None):
        """Gives the share of the steps that were native."""
        link = link_of(self.ours.unwrapped)
        before = link.slot.native_steps if link else 0
        for _ in range(steps):
            action = self.guide.action()
            if any(self.same(lambda env, action=action: env.step(action))[2:4]):
                self.same(lambda env: env.reset())
            self.same(between)
        return (link.slot.native_steps - before) / steps if link else 0


def state_of(env):
    names = link_of(env.unwrapped).watched_in(type(env.unwrapped)._envbatch_plain)
    return {name: described(getattr(env.unwrapped, name)) for name in names}


@pytest.mark.parametrize("env_id", EACH_LEVEL)
def test_each_level_alone(env_id):
    twins = Twins(env_id, max_steps=35)
    assert twins.play(100) > 0.95
    ours = state_of(twins.ours)
    assert ours == {name: described(getattr(twins.theirs.unwrapped, name)) for name in ours}
    twins.play(10)


def test_reading_the_agent_and_rendering_keep_it_native():
    def look(env):
        own = env.unwrapped
        return (
            [*map(int, (*own.agent_pos, own.agent_dir, own.step_count))],
            own.hash(),
            env.render(),
        )

    assert Twins(MAZE, max_steps=30, render_mode="rgb_array", tile_size=2).play(70, look) > 0.9


def test_objects_that_a_script_holds_stay_live_until_the_episode_ends():
    twins = Twins("MiniGrid-Unlock-v0", max_steps=20)
    twins.play(65)
    held = {env: (env.unwrapped.grid, env.unwrapped.door) for env in (twins.ours, twins.theirs)}
    twins.play(2)
    for grid, door in held.values():
        door.is_locked = False
        grid.set(8, 2, Wall("red"))
    twins.play(20, lambda env: held[env][0].encode())
    assert twins.play(30) == 1


def test_what_a_script_sets_takes_effect():
    twins = Twins(MAZE, wrappers.FullyObsWrapper, max_steps=12)
    twins.play(40)
    for name, value in [
        ("agent_pos", (8, 2)),
        ("agent_dir", np.int64(2)),
        ("max_steps", 9),
        ("key_in_box", False),
        ("mission", "wander"),
        ("carrying", Ball("red")),
        ("see_through_walls", True),
    ]:
        for env in (twins.ours, twins.theirs):
            setattr(env.unwrapped, name, copy.deepcopy(value))
        twins.guide.plan.clear()
        for action in (2, 1, 4, 3):
            twins.same(lambda env, action=action: env.step(action))
        twins.same(lambda env: env.unwrapped.hash())
        twins.same(lambda env: env.reset())
        assert twins.play(15) > 0.9, name


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_natively(duplicate):
    twins = Twins(MAZE, wrappers.ImgObsWrapper, max_steps=40)
    twins.play(70)
    twins.ours = duplicate(twins.ours)
    assert twins.play(60) == 1


@pytest.mark.filterwarnings("ignore")
def test_it_passes_gymnasiums_checker():
    check_env(envbatch.make("MiniGrid-Fetch-5x5-N2-v0").unwrapped, skip_render_check=True)


CHAINS = {
    "image": [wrappers.ImgObsWrapper],
    "whole": [wrappers.FullyObsWrapper],
    "flat": [wrappers.FlatObsWrapper],
    "one-hot": [wrappers.OneHotPartialObsWrapper],
    "view": [lambda env: wrappers.ViewSizeWrapper(env, 9)],
    "picture": [lambda env: wrappers.RGBImgObsWrapper(env, 3)],
    "picture of the view": [wrappers.RGBImgPartialObsWrapper, wrappers.ImgObsWrapper],
    "view, one-hot, flat": [
        lambda env: wrappers.ViewSizeWrapper(env, 3),
        wrappers.OneHotPartialObsWrapper,
        lambda env: wrappers.FlatObsWrapper(env, 60),
    ],
    "stack": [
        wrappers.FullyObsWrapper,
        wrappers.ImgObsWrapper,
        lambda env: FrameStackObservation(env, 2),
    ],
    "function": [
        lambda env: TransformObservation(
            env, lambda seen: seen["image"] + len(seen["mission"]), env.observation_space["image"]
        )
    ],
}


@pytest.mark.parametrize("env_id", [MAZE, "MiniGrid-Fetch-5x5-N2-v0", "MiniGrid-LavaGapS5-v0"])
@pytest.mark.parametrize("chain", CHAINS)
def test_wrappers_are_lifted(env_id, chain):
    arguments = {"wrappers": CHAINS[chain], "max_steps": 45}
    modes = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    ours = envbatch.make_vec(env_id, 2, backend="native", **modes, **arguments)
    pair = SideBySide(ours, gymnasium.make_vec(env_id, 2, "sync", modes, **arguments), 0)
    pair.reset(0)
    play_guided(pair, 55)
    assert link_of(ours.envs[0]).slot.native_steps > 50


def test_the_whole_grid_follows_a_change_of_size():
    twins = Twins("MiniGrid-Empty-5x5-v0", wrappers.FullyObsWrapper, max_steps=9)
    twins.play(5)
    twins.ours.unwrapped.width = twins.theirs.unwrapped.width = 7
    twins.play(10)
    assert twins.play(20) == 1


def test_pictures_follow_the_envs_highlight():
    twins = Twins("MiniGrid-DoorKey-5x5-v0", lambda env: wrappers.RGBImgObsWrapper(env, 2))
    twins.play(5)
    twins.ours.unwrapped.highlight = twins.theirs.unwrapped.highlight = False
    assert twins.play(30) == 1


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.PositionBonus,
        wrappers.SymbolicObsWrapper,
        lambda env: wrappers.NoDeath(env, ("lava",)),
    ],
)
def test_other_wrappers_run_in_python_over_the_native_env(wrap):
    twins = Twins("MiniGrid-LavaGapS5-v0", wrap)
    assert twins.play(40) > 0.9


@pytest.mark.skipif(package.release() < (3, 4), reason="the picture was not of its own space")
def test_a_picture_follows_a_view_of_another_size():
    twins = Twins(
        MAZE, lambda env: wrappers.RGBImgPartialObsWrapper(wrappers.ViewSizeWrapper(env, 5))
    )
    twins.play(10)
    assert "ViewSizeWrapper" in account_of(twins.ours).native


def test_wrappers_of_an_untested_release_are_tried_first(monkeypatch):
    monkeypatch.setattr(trials, "_version", lambda name: "3.9" if name == "minigrid" else "1.4")
    monkeypatch.setattr(trials, "_DOUBTS", {})
    monkeypatch.setitem(wrappers.OBJECT_TO_IDX, "agent", 11)
    twins = Twins(MAZE, lambda env: wrappers.FullyObsWrapper(wrappers.ViewSizeWrapper(env)))
    account = account_of(twins.ours)
    assert "ViewSizeWrapper" in account.native and "minigrid 3.9 is not the one" in account.why
