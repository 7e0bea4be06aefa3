"""Runs the other files here, each in a namespace of its own."""

import subprocess
import sys
from pathlib import Path

import isolation
import pytest
from envbatch import make_vec


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("name", "marks"),
    [
        pytest.param("on_one_node.py", "not slow", marks=pytest.mark.cluster),
        pytest.param("on_two_nodes.py", "not slow", marks=pytest.mark.cluster),
        pytest.param("with_rollouts.py", "not slow", marks=pytest.mark.cluster),
        pytest.param("under_wrappers.py", "not slow", marks=pytest.mark.cluster),
        pytest.param("under_the_contract.py", "not slow", marks=pytest.mark.cluster),
        pytest.param("on_one_node.py", "slow", marks=pytest.mark.slow),
        pytest.param("with_rollouts.py", "slow", marks=pytest.mark.slow),
    ],
)
def test_in_a_namespace(name, marks):
    if reason := isolation.why_not():
        pytest.skip(reason)
    command = [sys.executable, "-m", "pytest", "-m", marks, Path(__file__).with_name(name)]
    with isolation.environment() as environment:
        assert subprocess.run(isolation.isolated(command), env=environment).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_workers": 0}, "num_workers must be from 1"),
        ({"vector_kwargs": {"timeout": -1}}, "timeout must be a positive"),
        ({"vector_kwargs": {"observation_mode": "different"}}, "only observation_mode='same'"),
        ({"vector_kwargs": {"batch_size": 1}}, "pass batch_size to make_vec"),
        ({"vectorization_mode": "vector_entry_point"}, "cannot split"),
    ],
)
def test_a_wrong_argument_is_refused_before_ray_starts(arguments, message, monkeypatch):
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started."))
    with pytest.raises(ValueError, match=message):
        make_vec("CartPole-v1", 2, backend="ray", **arguments)
