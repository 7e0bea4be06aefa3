"""What happens when the installed Box2D, pygame or Gymnasium is not the one that we know."""

import envbatch
import gymnasium
import pytest
from box2d_support import LANDER, RACER, WALKER
from envbatch._families.box2d import library, trial
from envbatch._single.account import account_of
from envbatch._tools.check.compare import SideBySide, make_pair
from gymnasium.envs.box2d import bipedal_walker, car_racing, lunar_lander
from support import run_python


@pytest.fixture
def untried():
    for each in (library._doubt, trial._doubt_about):
        each.cache_clear()
    yield
    for each in (library._doubt, trial._doubt_about):
        each.cache_clear()


def test_a_missing_package_names_the_extra():
    printed = run_python("""
        import sys, envbatch
        sys.modules["Box2D"] = None
        try:
            envbatch.make_vec("LunarLander-v3")
        except ImportError as error:
            print(error)
    """)
    assert 'pip install "envbatch[box2d]"' in printed


def test_another_layout_runs_on_workers(untried, monkeypatch, caplog):
    def with_another_mass(box2d, marked=library._marked_objects):
        objects = marked(box2d)
        objects["body"].gravityScale = 1
        return objects

    monkeypatch.setattr(library, "_marked_objects", with_another_mass)
    pair = SideBySide(*make_pair(LANDER, 2), 0)
    assert pair.ours.backend == "process"
    assert "its b2Body has another layout in memory" in caplog.text
    pair.play(3, seed=0)
    assert "another layout" in account_of(envbatch.make(LANDER)).why


@pytest.mark.parametrize(
    ("env_id", "change"),
    [
        (WALKER, lambda patch: patch.setattr(bipedal_walker.HULL_FD, "density", 5.01)),
        (RACER, lambda patch: patch.setattr(car_racing.gfxdraw, "aapolygon", lambda *_: None)),
    ],
)
def test_other_behaviour_fails_the_trial(env_id, change, untried, monkeypatch):
    change(monkeypatch)
    with pytest.raises(ValueError, match=r"not the one that we know: its observation differs"):
        envbatch.make_vec(env_id, backend="native")


def test_a_patched_constant_is_followed_in_python(monkeypatch):
    ours = envbatch.make(LANDER)
    monkeypatch.setattr(lunar_lander, "MAIN_ENGINE_POWER", 20.0)
    with pytest.raises(ValueError, match=r"MAIN_ENGINE_POWER is 20\.0, not 13"):
        envbatch.make_vec(LANDER, backend="native")
    results = []
    for env in (ours, gymnasium.make(LANDER)):
        env.reset(seed=0)
        results.append([env.step(2)[1] for _ in range(5)])
    assert results[0] == results[1]


def test_box2ds_own_assertions_still_reach_python():
    import Box2D

    envbatch.make_vec(LANDER).reset()
    with pytest.raises(AssertionError, match="IsValid"):
        Box2D.b2World().CreateDynamicBody(angle=float("nan"))
