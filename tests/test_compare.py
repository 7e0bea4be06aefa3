"""Every parity test rests on the comparer, so it must notice each kind of difference."""

import numpy as np
import pytest
from envbatch._tools.check.compare import DifferenceError
from support import side_by_side


def test_slightly_different_physics_is_noticed():
    pair = side_by_side("CartPole-v1", 3)
    pair.ours.set_attr("gravity", [9.8, 9.8, 9.81])
    with pytest.raises(DifferenceError, match=r"step \d+: observations\[2, \d\] is"):
        pair.play(50, seed=0)


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (np.zeros(2, np.float32), np.zeros(2)),
        (np.zeros(2), np.zeros((2, 1))),
        (np.array([1.0]), np.array([1.00001])),
        (np.array([np.nan]), np.array([1.0])),
        (np.array([1]), np.array([2])),
        (np.array([True]), np.array([False])),
        (np.array([None, 1], object), np.array([None, 2], object)),
        ({"a": 1}, {"a": 1, "_a": 1}),
        ({"a": {"b": 1}}, {"a": {"b": 2}}),
        ((1, 2), (1, 2, 3)),
        (1, np.int64(1)),
    ],
)
def test_a_difference_is_noticed(ours, reference):
    with pytest.raises(DifferenceError):
        side_by_side("CartPole-v1", 1).compare("it", ours, reference)
