"""BipedalWalker under the contract. Its world remembers earlier episodes, as Gymnasium's does."""

import contract_suite
import numpy as np
import pytest
from box2d_support import WALKER, equal_pair
from contract_suite import (  # noqa: F401
    test_it_equals_its_reference,
    test_snapshots_and_pickles_carry_on,
)
from support import assert_same, random_actions


@pytest.fixture(params=["native", "lifted"])
def case(request):
    return contract_suite.Case(WALKER, request.param)


def test_every_route_gives_the_same_results_on_new_envs(case, mode):
    def journey(route):
        with case.make(autoreset_mode=mode) as envs:
            return contract_suite.journey(envs, route)

    expected = journey(contract_suite.by_step)
    for route in (contract_suite.by_send, contract_suite.by_buffers):
        assert_same(journey(route), expected)


def test_the_same_seed_on_a_used_world_differs_as_gymnasiums_does():
    pair, runs = equal_pair(WALKER, 3, max_episode_steps=4), []
    for _ in range(2):
        pair.reset(seed=0)
        runs.append([pair.step(actions)[0] for actions in random_actions(pair.ours, 11)])
    assert not np.array_equal(*runs)
