import functools

import pytest
from envbatch import make_vec
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import RecordEpisodeStatistics
from machine import check_random_calls

pytestmark = pytest.mark.thorough

FORKED = {"backend": "process", "num_workers": 2, "vector_kwargs": {"context": "fork"}}
LIFTED = {"wrappers": [RecordEpisodeStatistics], "backend": "native"}


@pytest.mark.parametrize("examples", [12, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("CartPole-v1", {}),
        ("InvertedPendulum-v5", {}),
        ("CartPole-v1", FORKED),
        ("CartPole-v1", LIFTED),
    ],
    ids=["native", "mujoco", "process", "lifted"],
)
def test_any_order_of_calls_agrees_with_the_reference(env_id, arguments, mode, examples):
    check_random_calls(functools.partial(make_vec, env_id, **arguments), env_id, mode, examples)


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_so_it_does_in_atari():
    make = functools.partial(make_vec, "ALE/Breakout-v5", preset="raw")
    check_random_calls(make, "ALE/Breakout-v5", AutoresetMode.SAME_STEP, examples=6)
