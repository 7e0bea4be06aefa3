"""Which row of flat arrays carries on from which, judged by their observations.

Flags alone do not tell: D4RL's `qlearning_dataset` drops the step that timed out, joined logs stop
in the middle of an episode, and a vector env's log holds its envs in turn.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# As shares of how far an average step moves a value. A smaller gap than the first is rounding, and
# a larger one than the second is another state.
_ROUNDING, _ANOTHER_STATE = 1e-3, 0.1
_BLOCK_VALUES = 1 << 20
# The search for the number of envs that take turns looks this far, and tries so many numbers.
_MOST_ENVS, _MOST_TRIES = 1 << 16, 64


class Chain(NamedTuple):
    """The rows of one env, and the places among them of each episode's last."""

    rows: slice
    lasts: NDArray[np.intp]


def find_chains(
    observations: NDArray[Any], following: NDArray[Any] | None, has_ended: NDArray[np.bool_]
) -> list[Chain]:
    ends, num_envs = has_ended.copy(), 1
    if following is not None and not has_ended[:-1].all():
        gaps = _Gaps(observations, following)
        num_envs, sizes = _find_turns(gaps, has_ended)
        ends[:-num_envs] |= sizes > _ROUNDING
    ends[-num_envs:] = True
    chains = [slice(env, None, num_envs) for env in range(num_envs)]
    return [Chain(rows, np.flatnonzero(ends[rows])) for rows in chains]


class _Gaps:
    """How far next observations are from observations, in average steps."""

    def __init__(self, observations: NDArray[Any], following: NDArray[Any]) -> None:
        self._before, self._after = (
            each.reshape(len(each), -1) for each in (observations, following)
        )
        self._block_rows = max(1, _BLOCK_VALUES // max(1, self._before.shape[1]))
        precisions = [_bits_of(each[: self._block_rows]) for each in (self._before, self._after)]
        # Two arrays of one precision round a value alike, so any difference between them is real.
        self._bits = min(precisions) if len(set(precisions)) > 1 else None
        moves = _distance(self._before[: self._block_rows], self._after[: self._block_rows])
        self._step = np.where(np.isfinite(moves), moves, 0).mean(axis=0)

    def at(self, distance: int, limit: int | None = None) -> NDArray[np.float64]:
        """Between each row, or the first `limit`, and the row that is `distance` after it."""
        return self._between(self._after[:-distance][:limit], self._before[distance:][:limit])

    def after(self, row: int) -> NDArray[np.float64]:
        """Between one row and each of those that come after it."""
        later = self._before[row + 1 : row + 1 + _MOST_ENVS]
        return self._between(np.broadcast_to(self._after[row], later.shape), later)

    def _between(self, reached: NDArray[Any], seen: NDArray[Any]) -> NDArray[np.float64]:
        sizes = np.zeros(len(seen))
        for start in range(0, len(seen), self._block_rows):
            one, other = (each[start : start + self._block_rows] for each in (reached, seen))
            (rows,) = (one != other).any(axis=1).nonzero()
            one, other = one[rows], other[rows]
            gaps = _distance(one, other)
            if self._bits:
                size = np.maximum(np.abs(one, dtype=float), np.abs(other, dtype=float))
                gaps[np.isfinite(gaps) & (gaps <= size * 2.0**-self._bits)] = 0
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                sizes[start + rows] = np.where(gaps, gaps / self._step, 0).max(axis=1, initial=0)
        return sizes


def _find_turns(gaps: _Gaps, has_ended: NDArray[np.bool_]) -> tuple[int, NDArray[np.float64]]:
    """How many envs take turns in the rows, and the gap from each row to its env's next."""

    def share_within(sizes: NDArray[np.float64], most: float) -> float:
        open_sizes = sizes[~has_ended[: len(sizes)]]
        return float((open_sizes <= most).mean()) if len(open_sizes) else 0

    sizes = gaps.at(1)
    joined = share_within(sizes, _ROUNDING)
    if joined >= 0.5:
        return 1, sizes
    first = int(has_ended.argmin())
    tries = np.flatnonzero(gaps.after(first) <= _ROUNDING)[:_MOST_TRIES] + 1
    for num_envs in tries[2 * tries <= len(has_ended)].tolist():
        if share_within(gaps.at(num_envs, 1000), _ROUNDING) > 0.9:
            return num_envs, gaps.at(num_envs)
    if share_within(sizes, _ANOTHER_STATE) - joined >= 0.5:
        row = int(((sizes > _ROUNDING) & ~has_ended[:-1]).argmax())
        raise ValueError(
            f"next_observations[{row}] is near observations[{row + 1}] but not equal to it, and so "
            "in most rows. That could be rounding or a new episode. Make the two equal within each "
            "episode, or leave next_observations out."
        )
    warnings.warn(
        "In most rows, next_observations is not the following row's observation, so those steps "
        "are taken as separate episodes. That is right for shuffled steps. If these are in order, "
        "the two arrays were processed differently; make them agree, or leave next_observations "
        "out.",
        stacklevel=5,
    )
    return 1, sizes


def _distance(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.float64]:
    """0 between two NaNs or equal infinities, and infinite between one of those and a number."""
    with np.errstate(invalid="ignore", over="ignore"):
        distance: NDArray[np.float64] = np.abs(np.subtract(one, other, dtype=float))
    distance[np.isnan(distance)] = np.inf
    distance[(one == other) | ((one != one) & (other != other))] = 0
    return distance


def _bits_of(values: NDArray[Any]) -> int:
    """The precision that they were rounded to, whatever their dtype is now."""
    exact = 53
    if values.dtype.kind != "f":
        return exact
    mantissas = np.frexp(values[np.isfinite(values)].astype(float))[0]
    # Those of bfloat16, float16 and float32.
    return next((bits for bits in (8, 11, 24) if not (mantissas * 2**bits % 1).any()), exact)
