"""Batching, unbatching and regrouping infos, beside Gymnasium's own batching."""

import functools

import gymnasium
import numpy as np
import pytest
from envbatch._vector import infos
from hypothesis import given
from hypothesis import strategies as st
from info_cases import Reporter, infos_of_a_batch
from support import assert_same


def batched_by_gymnasium(singles):
    makers = [functools.partial(Reporter, [each]) for each in singles]
    return gymnasium.vector.SyncVectorEnv(makers).reset()[1]


def batched(singles):
    return infos.batch(enumerate(singles), len(singles))


@given(infos_of_a_batch(4))
def test_a_batch_equals_the_references_and_survives_unbatching(singles):
    expected = batched_by_gymnasium(singles)
    assert_same(batched(singles), expected)
    for row, single in enumerate(singles):
        assert_is_row(infos.unbatch(expected, 4)[row], single, expected, row)


def assert_is_row(unbatched, single, info, row):
    assert unbatched.keys() == single.keys()
    for key, value in unbatched.items():
        if isinstance(info[key], dict):
            assert_is_row(value, single[key], info[key], row)
        else:
            assert_same(value, info[key][row])


@pytest.mark.parametrize(
    "singles",
    [
        [{"x": 3, "_x": 0}, {"x": 4}, {"_x": 5}],
        [{"_x": 2.5, "x": 3}, {"_x": 0.5}, {}],
        [{0: 1.5}, {"0": "text"}, {}],
        [{"x": {"a": 1}}, {"x": None}, {"x": {"a": 2}}],
        [{"x": np.arange(3)}, {"x": np.array([5])}, {"x": 7}],
    ],
)
def test_keys_and_kinds_that_collide_come_out_as_the_references(singles):
    assert_same(batched(singles), batched_by_gymnasium(singles))


@given(infos_of_a_batch(5), st.permutations(range(5)), st.integers(1, 4))
def test_rows_that_are_taken_apart_merge_and_join_into_the_whole(singles, order, cut):
    whole = batched_by_gymnasium(singles)
    groups = np.split(np.array(order), [cut])
    assert_same(infos.merge([(infos.take(whole, rows), rows) for rows in groups], 5), whole)
    halves = [infos.take(whole, rows) for rows in np.split(np.arange(5), [cut])]
    assert_same(infos.join(halves, [cut, 5 - cut]), whole)
    assert set(infos.value_keys(halves[0])) == {key for each in singles[:cut] for key in each}


def test_a_merged_column_has_the_type_of_its_first_row_but_keeps_fractions():
    def merged(first, second):
        parts = [
            (batched([{"x": second}]), np.array([1])),
            (batched([{"x": first}]), np.array([0])),
        ]
        return infos.merge(parts, 2)["x"]

    assert_same(merged(np.float32(1), 2), np.array([1, 2], np.float32))
    assert_same(merged(1, 2.5), np.array([1, 2.5]))
    assert_same(merged(None, np.arange(2))[1], np.arange(2))


def test_values_that_fit_no_array_are_named():
    singles = [{"deep": {"x": np.arange(3)}}, {"deep": {"x": np.arange(2)}}]
    with pytest.raises(ValueError, match=r"info\['deep'\].*info\['x'\] do not fit"):
        batched(singles)
    with pytest.raises(ValueError, match=r"info\['deep'\].*info\['x'\] do not fit"):
        infos.join([batched([each]) for each in singles], [1, 1])


def test_the_originals_are_given_back_unless_a_column_was_changed():
    singles = [
        {"ragged": np.arange(size), "count": size, "edited": 1.5, "dropped": 0} for size in (3, 2)
    ]
    with infos.Originals() as originals:
        info = batched(singles)
    info["edited"] *= 2
    del info["dropped"], info["_dropped"]
    own, rest = originals.split(info | {"added": np.ones(2)}, 2)
    assert_same(own, [{"ragged": np.arange(size), "count": size} for size in (3, 2)])
    assert_same(infos.unbatch(rest, 2), [{"edited": np.float64(3), "added": np.float64(1)}] * 2)
