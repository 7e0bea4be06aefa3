"""What envbatch 0.1.0 stored of each wrapper and adapter carries on as a live one does."""

import gzip
import pickle

import pytest
from envbatch import wrappers
from envbatch._support.trees import map_leaves
from stored_wrappers import ADAPTERS, ARGUMENTS, steps, under_way
from support import STORED, assert_same


@pytest.fixture(scope="module")
def stored():
    return pickle.loads(gzip.decompress((STORED / "wrappers-1" / "each.pickle.gz").read_bytes()))


def following(envs, space):
    return map_leaves(lambda leaf: leaf.tolist(), [list(each) for each in steps(envs, space, 8)])


def test_every_wrapper_is_stored(stored):
    assert sorted(stored) == sorted([*wrappers.__all__, *ADAPTERS])


@pytest.mark.parametrize("name", [*ARGUMENTS, *ADAPTERS])
def test_a_pickle(name, stored):
    live, space = under_way(name)
    twin = pickle.loads(pickle.dumps(live))
    expected = following(live, space)
    assert_same(following(pickle.loads(stored[name][0]), space), expected)
    assert_same(following(twin, space), expected)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_snapshots(name, stored):
    envs, _ = under_way(name)
    expected = envs.snapshot()
    envs.reset(seed=1)
    envs.restore(stored[name][1])
    assert envs.snapshot() == expected
