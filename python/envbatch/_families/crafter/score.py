"""Crafter's measures of an agent (Hafner, 2022)."""

import statistics
from collections.abc import Mapping, Sequence


def summary_of(episodes: Sequence[Mapping[str, int]]) -> list[str]:
    """Takes how often each achievement was reached in each episode."""
    rates = {
        name: 100 * statistics.fmean(each[name] > 0 for each in episodes) for name in episodes[0]
    }
    # The shift by one percent keeps an achievement that was never reached from making it 0.
    score = statistics.geometric_mean(1 + rate for rate in rates.values()) - 1
    width = max(map(len, rates))
    rows = [f"  {name:<{width}} {rate:5.1f}%" for name, rate in rates.items()]
    return ["Success rates:", *rows, f"Crafter score: {score:.1f}%"]
