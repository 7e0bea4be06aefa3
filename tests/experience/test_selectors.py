import numpy as np
import pytest
from envbatch import _core
from envbatch.replay import Fifo, Mixture, Prioritized, Recency, Replay, TooFewStepsError, Uniform
from experience_support import assert_transitions_are_right, filled, policy, tallies
from hypothesis import given
from hypothesis import strategies as some

DRAWS = 200_000


def held_index(steps, capacity):
    _, queue, _ = filled(steps, capacity, selector=Fifo())
    return queue.sample(len(queue)).index


def follows(drawn, index, odds):
    """Pearson's statistic is within five standard deviations of its mean."""
    counts = (drawn[:, None] == index).sum(axis=0)
    expected = len(drawn) * np.asarray(odds) / np.sum(odds)
    assert counts.sum() == len(drawn)
    return ((counts - expected) ** 2 / expected).sum() < len(index) + 5 * np.sqrt(2 * len(index))


def test_uniform():
    index, drawn = held_index(170, 100), filled(170, 100)[1].sample(DRAWS).index
    assert follows(drawn, index, np.ones(len(index)))
    assert not follows(drawn, index, np.linspace(1, 1.1, len(index)))


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 2])
def test_recency(exponent):
    index = held_index(50, 100)
    _, replay, _ = filled(50, 100, selector=Recency(exponent))
    ages = replay.stats()["places"] - index
    odds = ((ages[:, None] + np.linspace(0.005, 0.995, 100)) ** -exponent).sum(axis=1)
    assert follows(replay.sample(DRAWS).index, index, odds)


def test_priorities_set_the_odds_and_the_weights():
    index, selector = held_index(170, 100), Prioritized(alpha=0.5, beta=0.4, epsilon=0)
    _, replay, driver = filled(170, 100, selector=selector)
    assert follows(replay.sample(DRAWS).index, index, np.ones(len(index)))
    priorities = np.random.default_rng(0).uniform(1, 50, len(index))
    replay.update_priorities(index, -priorities[:, None])
    replay.update_priorities([0, 1, 10**9], [1e6] * 3)  # overwritten, or not yet written
    for selector.beta in (0.4, 1.0):
        batch, odds = replay.sample(DRAWS), priorities**0.5
        assert follows(batch.index, index, odds)
        weights = (odds / odds.min()) ** -selector.beta
        assert np.allclose(batch.weight, weights[np.searchsorted(index, batch.index)])

    driver.run(policy, steps=10)
    batch = replay.sample(1000)
    assert np.allclose(batch.weight[batch.index > index.max()], weights.min())
    assert (batch.index > index.max()).any()


def test_rare_windows_keep_their_odds():
    _, replay, _ = filled(600, longest=40, selector=Prioritized(alpha=1, epsilon=0))
    length = max(map(len, replay.episodes())) - 2
    starts = np.unique(replay.sample_sequences(500, length, within_episodes=True).index[:, 0])
    replay.update_priorities(np.arange(1000), np.full(1000, 1e9))
    replay.update_priorities(starts, odds := np.arange(len(starts)) + 1)
    assert follows(
        replay.sample_sequences(5000, length, within_episodes=True).index[:, 0], starts, odds
    )
    replay.update_priorities(starts, odds * 0)
    with pytest.raises(TooFewStepsError):
        replay.sample_sequences(1, length, within_episodes=True)


@pytest.mark.parametrize("priorities", [[np.nan, 1], [np.inf, 1], [1, 2, 3]])
def test_bad_priorities_change_nothing(priorities):
    _, replay, _ = filled(selector="prioritized")
    with pytest.raises(ValueError, match="priorit"):
        replay.update_priorities([10, 11], priorities)
    assert (replay.sample(1000).weight == 1).all()


def test_priorities_need_their_own_selector():
    with pytest.raises(TypeError, match="selector='prioritized'"):
        filled()[1].update_priorities([10], [1])
    _, replay, _ = filled(selector=Prioritized())
    with pytest.raises(ValueError, match="another store"):
        Replay(tallies(), selector=replay.selector)


def test_fifo_serves_every_step_once_when_its_window_is_complete():
    envs, replay, driver = filled(steps=30, selector="FIFO")
    served = []
    for _ in range(20):
        with pytest.raises(TooFewStepsError, match="windows ready"):
            while True:
                assert_transitions_are_right(envs, batch := replay.sample(4, n_step=3), 3, 0.99)
                assert (np.diff(batch.index) > 0).all()
                served += batch.index.tolist()
        driver.run(policy, steps=10)
    served += replay.sample(driver.steps - len(served)).index.tolist()
    assert len(set(served)) == len(replay) == driver.steps


def test_a_mixture_draws_by_its_shares():
    index = held_index(50, 100)
    _, replay, _ = filled(50, 100, selector=Mixture({"uniform": 1, Prioritized(1, epsilon=0): 3}))
    replay.update_priorities(index, index)
    assert follows(replay.sample(DRAWS).index, index, 1 / len(index) + 3 * index / index.sum())


def test_a_mixture_makes_up_for_a_short_queue():
    _, replay, _ = filled(50, 100, selector=Mixture([(Fifo(), 1e9), (Uniform(), 1)]))
    assert sorted(replay.sample(20).index) == held_index(50, 100)[:20].tolist()
    assert set(held_index(50, 100)[20:]) <= set(replay.sample(40).index)
    with pytest.raises(ValueError, match="other than Fifo"):
        Mixture({"fifo": 1})


@given(some.lists(some.integers(0, 9), min_size=1, max_size=700).filter(any))
def test_the_sum_tree_is_a_search_of_cumulative_sums(values):
    tree, values = _core.SumTree(len(values)), np.array(values, float)
    tree.set(np.arange(len(values)), values + 5)
    order = np.random.default_rng(0).permutation(len(values))
    tree.set(order, values[order])
    assert (tree.total, tree.least) == (values.sum(), values[values > 0].min())
    points = np.arange(values.sum()) + 0.5
    assert np.array_equal(tree.find(points / tree.total), np.searchsorted(values.cumsum(), points))
    assert values[tree.find(np.array([0, 1.0]))].all()
