"""Choose where sampled windows start. An index is a row's number, so a higher one is newer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._support.inputs import one_of, real_number
from envbatch.replay._draw import LATER, READY, SHORTENS, Draw, Rows, TooFewStepsError

Floats = NDArray[np.float64]
# The starts, and their importance weights.
Choice = tuple[Rows, Floats]
State = dict[str, NDArray[Any]]

# Long scans go in pieces, so that their memory is bounded.
_PIECE = 1 << 20


class Selector:
    _SETTINGS: tuple[str, ...] = ()
    _is_bound = False

    def _bind(self, store: _core.Store, capacity: int) -> None:
        """Called once by each store that uses it."""

    def _bytes_per_row(self) -> int:
        return 0

    def _choose(self, draw: Draw, count: int) -> Choice:
        raise NotImplementedError

    def _set_priorities(self, rows: Rows, priorities: Floats) -> bool:
        """Whether it has any use for them."""
        return False

    def _state(self) -> State:
        return {}

    def _restore(self, state: State) -> None:
        pass

    def _describe(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in self._SETTINGS}
        return {"type": type(self).__name__.lower(), **settings}

    def _claim(self) -> None:
        if self._is_bound:
            raise ValueError(
                f"This {type(self).__name__} belongs to another store. Make a new one."
            )
        self._is_bound = True


class _Random(Selector):
    """Proposes rows by their odds, and passes over those at which no window can start."""

    def _propose(self, draw: Draw, count: int) -> Rows:
        raise NotImplementedError

    def _odds(self, draw: Draw, rows: Rows) -> Floats:
        raise NotImplementedError

    def _weights(self, rows: Rows) -> Floats:
        return np.ones(len(rows))

    def _choose(self, draw: Draw, count: int) -> Choice:
        store = draw.store
        if not store.held:
            raise draw.nothing_to_draw()
        size, chosen = store.end - store.begin, np.empty(0, np.int64)
        tries = count * size // store.held + count // 8 + 8
        while len(chosen) < count:
            proposed = self._propose(draw, tries)
            chosen = np.concatenate([chosen, proposed[draw.readiness(proposed) == READY]])[:count]
            if len(chosen) < count and tries > size:
                chosen = np.concatenate([chosen, self._choose_by_scan(draw, count - len(chosen))])
            tries *= 4
        return chosen, self._weights(chosen)

    def _choose_by_scan(self, draw: Draw, count: int) -> Rows:
        rows = np.arange(draw.store.begin, draw.store.end)
        rows = rows[draw.readiness(rows) == READY]
        odds = self._odds(draw, rows)
        if not odds.sum() > 0:
            raise draw.nothing_to_draw()
        return draw.generator.choice(rows, count, p=odds / odds.sum())


class Uniform(_Random):
    """Samples every step equally often. It is the default selector, and takes no arguments.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay, Uniform
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, selector=Uniform())
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> replay.sample(2).weight.tolist()
        [1.0, 1.0]
    """

    def _propose(self, draw: Draw, count: int) -> Rows:
        return draw.generator.integers(draw.store.begin, draw.store.end, count)

    def _odds(self, draw: Draw, rows: Rows) -> Floats:
        return np.ones(len(rows))


class Recency(_Random):
    """Samples newer steps more often. A step's age is how many places were filled since it.

    Args:
        exponent: A step's odds fall as this power of its age.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Recency, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, selector=Recency(exponent=2), seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> bool(replay.sample(100).index.mean() > 30)
        True
    """

    _SETTINGS = ("exponent",)

    def __init__(self, exponent: float = 1.0) -> None:
        self.exponent = real_number("exponent", exponent, 0, 10)

    def _propose(self, draw: Draw, count: int) -> Rows:
        # The whole part of a draw from the density x ** -exponent, between 1 and size + 1.
        span, power = np.log1p(draw.store.end - draw.store.begin), 1 - self.exponent
        shares = draw.generator.random(count)
        logs = np.log1p(shares * np.expm1(power * span)) / power if power else shares * span
        rows: Rows = draw.store.end - np.exp(logs).astype(np.int64)
        return rows

    def _odds(self, draw: Draw, rows: Rows) -> Floats:
        ages, power = (draw.store.end - rows).astype(float), 1 - self.exponent
        widths = np.log1p(1 / ages)
        odds: Floats = ages**power * np.expm1(power * widths) / power if power else widths
        return odds


class Prioritized(_Random):
    """Samples steps with odds of `(priority + epsilon) ** alpha` (Schaul and others, 2016).

    A new step has the highest priority so far, until `update_priorities` gives it another.

    Args:
        alpha: How much priorities matter. At 0 they do not.
        beta: How far a batch's weights undo the bias, from 0 to 1. It can be changed at any time.
        epsilon: Gives a step of priority 0 some chance.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Prioritized, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, selector=Prioritized(alpha=1), seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> index = replay.sample(1).index
        >>> replay.update_priorities(index, [1e9])
        >>> bool((replay.sample(5).index == index).all())
        True
    """

    _SETTINGS = ("alpha", "beta", "epsilon")

    def __init__(self, alpha: float = 0.6, beta: float = 0.4, epsilon: float = 1e-6) -> None:
        self.alpha = real_number("alpha", alpha, 0, 4)
        self.beta = real_number("beta", beta, 0, 1)
        self.epsilon = real_number("epsilon", epsilon, 0)

    def _bind(self, store: _core.Store, capacity: int) -> None:
        self._claim()
        self._store, self._capacity, self._tree = store, capacity, _core.SumTree(capacity)
        self._seen_to, self._highest = 0, 1.0

    def _bytes_per_row(self) -> int:
        return 11

    def _catch_up(self) -> None:
        """New steps get their odds only when those are needed, which keeps `add` quick."""
        for rows in _pieces(max(self._seen_to, self._store.begin), self._store.end):
            is_step = self._store.readiness(rows, 1, SHORTENS, None) == READY
            self._tree.set(rows, is_step * self._highest)
        self._seen_to = self._store.end

    def _propose(self, draw: Draw, count: int) -> Rows:
        self._catch_up()
        slots, begin = self._tree.find(draw.generator.random(count)), draw.store.begin
        rows = begin + (slots - begin) % self._capacity
        return rows if self._tree.total > 0 else rows[:0]

    def _odds(self, draw: Draw, rows: Rows) -> Floats:
        return self._tree.get(rows)

    def _weights(self, rows: Rows) -> Floats:
        weights: Floats = (self._tree.least / self._tree.get(rows)) ** float(self.beta)
        return weights

    def _set_priorities(self, rows: Rows, priorities: Floats) -> bool:
        self._catch_up()
        odds = (priorities + self.epsilon) ** self.alpha
        self._tree.set(rows, odds)
        self._highest = float(odds.max(initial=self._highest))
        return True

    def _state(self) -> State:
        self._catch_up()
        odds = self._tree.get(np.arange(self._store.begin, self._store.end))
        return {"odds": odds, "highest": np.array(self._highest)}

    def _restore(self, state: State) -> None:
        odds, self._highest = state["odds"].astype(np.float64), float(state["highest"])
        if not ((odds >= 0) & (odds <= self._highest)).all() or not np.isfinite(self._highest):
            raise ValueError("a priority is out of range")
        self._tree.set(np.arange(self._store.begin, self._store.end), odds)
        self._seen_to = self._store.end


class Fifo(Selector):
    """Samples each step once, oldest first, as a queue does. It takes no arguments.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Fifo, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, selector=Fifo())
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> len(set(replay.sample(40).index))
        40
    """

    def _bind(self, store: _core.Store, capacity: int) -> None:
        self._claim()
        # Before `_next`, the steps whose windows were not yet complete.
        self._waiting, self._next = np.empty(0, np.int64), 0

    def _choose(self, draw: Draw, count: int, at_least: int | None = None) -> Choice:
        rows, end = self._waiting, max(self._next, draw.store.begin)
        while True:
            readiness = draw.readiness(rows)
            (ready,) = (readiness == READY).nonzero()
            if len(ready) >= count or end == draw.store.end:
                break
            more = np.arange(end, min(end + count + len(rows), draw.store.end))
            rows, end = np.concatenate([rows, more]), end + len(more)
        if len(ready) < (count if at_least is None else at_least):
            raise TooFewStepsError(f"The queue has {len(ready):,} windows ready, not {count:,}.")
        is_kept = readiness >= LATER
        is_kept[ready[:count]] = False
        self._waiting, self._next = rows[is_kept], end
        return rows[ready[:count]], np.ones(len(ready[:count]))

    def _state(self) -> State:
        return {"waiting": self._waiting, "next": np.array(self._next)}

    def _restore(self, state: State) -> None:
        self._waiting, self._next = state["waiting"].astype(np.int64).ravel(), int(state["next"])


class Mixture(Selector):
    """Takes each sample from one of several selectors, with that one's weight.

    Args:
        shares: Maps selectors, or their names, to their shares. The others make up for a `Fifo`
            that has too few steps.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Mixture, Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, 100, selector=Mixture({"uniform": 0.5, "fifo": 0.5}))
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> len(replay.sample(200).index)
        200
    """

    def __init__(self, shares: Mapping[Any, float] | Iterable[tuple[Any, float]]) -> None:
        pairs = list(shares.items() if isinstance(shares, Mapping) else shares)
        self.selectors = [find_selector(selector) for selector, _ in pairs]
        self._shares = np.array([real_number("A share", share, 0) for _, share in pairs])
        self._is_queue = np.array([isinstance(each, Fifo) for each in self.selectors], bool)
        if not self._shares[~self._is_queue].sum() > 0:
            raise ValueError("A mixture needs a share above 0 for a selector other than Fifo.")

    def _bind(self, store: _core.Store, capacity: int) -> None:
        for selector in self.selectors:
            selector._bind(store, capacity)

    def _bytes_per_row(self) -> int:
        return sum(selector._bytes_per_row() for selector in self.selectors)

    def _choose(self, draw: Draw, count: int) -> Choice:
        counts = draw.generator.multinomial(count, self._shares / self._shares.sum())
        choices = [
            selector._choose(draw, wanted, at_least=0)
            for selector, wanted in zip(self.selectors, counts.tolist(), strict=True)
            if isinstance(selector, Fifo)
        ]
        shortfall = counts[self._is_queue].sum() - sum(len(rows) for rows, _ in choices)
        shares = self._shares * ~self._is_queue
        counts = counts * ~self._is_queue + draw.generator.multinomial(
            shortfall, shares / shares.sum()
        )
        choices += [
            selector._choose(draw, wanted)
            for selector, wanted in zip(self.selectors, counts.tolist(), strict=True)
            if wanted
        ]
        order = draw.generator.permutation(count)
        rows, weights = (np.concatenate(column)[order] for column in zip(*choices, strict=True))
        return rows, weights

    def _set_priorities(self, rows: Rows, priorities: Floats) -> bool:
        return sum(each._set_priorities(rows, priorities) for each in self.selectors) > 0

    def _state(self) -> State:
        return {
            f"{number}.{name}": array
            for number, selector in enumerate(self.selectors)
            for name, array in selector._state().items()
        }

    def _restore(self, state: State) -> None:
        for number, selector in enumerate(self.selectors):
            prefix = f"{number}."
            names = [name for name in state if name.startswith(prefix)]
            selector._restore({name.removeprefix(prefix): state[name] for name in names})

    def _describe(self) -> dict[str, Any]:
        parts = zip(self.selectors, self._shares.tolist(), strict=True)
        return {"type": "mixture", "shares": [[each._describe(), share] for each, share in parts]}


_BY_NAME: dict[str, type[Selector]] = {
    "uniform": Uniform,
    "fifo": Fifo,
    "recency": Recency,
    "prioritized": Prioritized,
    "prioritised": Prioritized,
}


def find_selector(selector: Any) -> Selector:
    """From a selector, its name, or its description in a saved replay."""
    if isinstance(selector, Selector):
        return selector
    if not isinstance(selector, Mapping):
        return one_of("selector", "uniform" if selector is None else selector, _BY_NAME)()
    settings = dict(selector)
    return one_of("selector", settings.pop("type"), _BY_NAME | {"mixture": Mixture})(**settings)


def _pieces(begin: int, end: int) -> Iterable[Rows]:
    return (np.arange(start, min(start + _PIECE, end)) for start in range(begin, end, _PIECE))
