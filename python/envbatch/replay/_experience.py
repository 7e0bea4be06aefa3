"""Sampling, which a replay in memory and a dataset on disk share."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch import _core
from envbatch._recipe import KeepsRecipe, Recipe
from envbatch._support import hardware
from envbatch._support.inputs import as_array, real_number, true_or_false, whole_number
from envbatch._support.locks import Lock
from envbatch._vector.space_tree import SpaceTree
from envbatch.replay._batches import Batch, Episode, Sequences
from envbatch.replay._draw import CROSSED, READY, REFUSED, SHORTENS, Draw, Rows
from envbatch.replay._layout import LAST, Columns, Formats, Layout, checked, row_bytes
from envbatch.replay._selectors import Selector

MOST_ROWS = 2**32 - 1
# The native store's forward link and flag.
INDEX_BYTES = 5
_NO_ROWS = np.empty(0, np.int64)
# A smaller batch is not worth the time that asking the system for its free memory takes.
_LARGE_BATCH_BYTES = 1 << 28
Sample = TypeVar("Sample", Batch, Sequences)


class Experience(KeepsRecipe):
    """Every method can be called from any thread."""

    _NO_RECIPE = "These steps do not say how their envs were made. Use make_vec."
    _extras: Formats

    def __init__(self, layout: Layout, index: Columns, selector: Selector, seed: Any) -> None:
        self._layout, self._index, self._selector = layout, index, selector
        self._generator = np.random.default_rng(seed)
        self._tails = np.full(layout.num_envs, -1, np.int64)
        self._served = self._tails.copy()
        self._store: _core.Store = layout.open_store(index, self._tails)
        self._sampled_tree = SpaceTree(layout.sampled_space)
        self._lock = Lock()
        self._sampled = 0
        selector._bind(self._store, len(index["marks"]))

    def __len__(self) -> int:
        """The transitions held."""
        with self._lock:
            return self._store.held

    @property
    def observation_space(self) -> Space[Any]:
        """Of one sampled observation."""
        return self._layout.sampled_space

    @property
    def action_space(self) -> Space[Any]:
        """Of one action."""
        return self._layout.action_space

    @property
    def env_id(self) -> str | None:
        """The id of the env that the steps came from, if it is known."""
        return self._layout.env_id

    @property
    def _recipe(self) -> Recipe | None:  # type: ignore[override]
        return self._layout.sampled_recipe

    @property
    def selector(self) -> Selector:
        """What chooses the windows."""
        return self._selector

    def sample(
        self,
        n: int,
        n_step: int = 1,
        gamma: float = 0.99,
        *,
        returns: bool = False,
        seed: Any = None,
    ) -> Batch:
        """`n` transitions of `n_step` steps, or fewer steps where an episode ends.

        With `returns`, they come from finished episodes and have their Monte-Carlo returns. With a
        `seed`, the store's own generator is left alone.
        """
        n, n_step = whole_number("n", n, 1), whole_number("n_step", n_step, 1, MOST_ROWS)
        gamma, returns = real_number("gamma", gamma, 0, 1), true_or_false("returns", returns)
        store = self._store

        def gather(generator: np.random.Generator) -> Batch:
            draw = Draw(store, generator, n_step, SHORTENS, gamma if returns else None)
            firsts, weights = self._selector._choose(draw, n)
            lasts, rewards, discounts, terminated = store.transitions(firsts, n_step, gamma)
            observations, next_observations = self._observations(firsts, lasts)
            actions, _, extras = self._values(firsts, with_rewards=False)
            return Batch(
                observations,
                actions,
                rewards,
                next_observations,
                terminated,
                discounts,
                weights.astype(np.float32),
                firsts,
                extras,
                store.returns(firsts, gamma) if returns else None,
            )

        return self._sample_by(gather, n, seed)

    def sample_sequences(
        self,
        n: int,
        length: int,
        *,
        within_episodes: bool = False,
        online: bool = False,
        seed: Any = None,
    ) -> Sequences:
        """`n` runs of `length` consecutive steps of one env, which may span episodes.

        With `online`, runs that it has not yet served come first, each step once.
        """
        n, length = whole_number("n", n, 1), whole_number("length", length, 1, MOST_ROWS)
        boundary = REFUSED if true_or_false("within_episodes", within_episodes) else CROSSED
        store = self._store

        def gather(generator: np.random.Generator) -> Sequences:
            starts, weights, served = _NO_ROWS, np.ones(n, np.float32), self._served
            if true_or_false("online", online):
                starts = store.take_fresh(length, boundary, n, served := served.copy())
            if len(starts) < n:
                draw = Draw(store, generator, length, boundary)
                others, weights[len(starts) :] = self._selector._choose(draw, n - len(starts))
                starts = np.concatenate([starts, others])
            self._served = served
            steps = store.windows(starts, length, boundary).reshape(n, length)
            observations, next_observations = self._observations(steps, steps)
            actions, rewards, extras = self._values(steps)
            return Sequences(
                observations,
                actions,
                rewards.astype(np.float32),
                next_observations,
                *store.boundaries(steps),
                weights,
                steps,
                extras,
            )

        return self._sample_by(gather, n * length, seed)

    def update_priorities(self, index: Any, priorities: Any) -> None:
        """Set the priorities of steps, from their errors. Overwritten steps are passed over.

        With the index of sequences, there is one for each step or one for each sequence.
        """
        rows, values = self._checked_index(index), as_array(priorities).astype(np.float64)
        if values.shape == rows.shape[: values.ndim]:
            values = np.broadcast_to(values.T, rows.T.shape).T
        elif values.shape == (*rows.shape, 1):
            values = values[..., 0]
        values = np.abs(checked("priorities", values, values.dtype, rows.shape))
        if not (values < 1e30).all():
            raise ValueError(f"A priority is {values[~(values < 1e30)][0]}. None was changed.")
        with self._lock:
            is_held = self._holds(rows)
            if not self._selector._set_priorities(rows[is_held], values[is_held]):
                raise TypeError("This store keeps no priorities. Give it selector='prioritized'.")

    def episodes(self) -> Iterator[Episode]:
        """What is held of each episode, in the order that they started."""
        with self._lock:
            starts = self._store.episode_starts()
        for start in starts.reshape(-1, 1):
            with self._lock:
                steps = self._store.windows(start, MOST_ROWS, SHORTENS)
                episode = self._episode(steps) if len(steps) else None
            if episode is not None:
                yield episode

    def stats(self) -> dict[str, int]:
        """The `transitions` held, the `episodes` that end in them, `places` used and `bytes`.

        `sampled` counts all the steps that have been handed out.
        """
        with self._lock:
            store, marks = self._store, self._index["marks"]
            places = store.end - store.begin
            (slots,) = (marks[:places] & LAST).nonzero()
            lasts = store.begin + (slots - store.begin) % len(marks)
            return {
                "transitions": store.held,
                "episodes": int(self._holds(lasts).sum()),
                "places": places,
                "bytes": places * self._bytes_per_row(),
                "sampled": self._sampled,
            }

    def _sample_by(
        self, gather: Callable[[np.random.Generator], Sample], steps: int, seed: Any
    ) -> Sample:
        size = steps * (2 * self._layout.frame_stack * row_bytes(self._layout.formats) + 64)
        if size > _LARGE_BATCH_BYTES and size > hardware.usable_memory():
            raise MemoryError(f"A batch of {steps:,} steps needs about {size / 1e9:,.1f} GB.")
        with self._lock:
            before = self._generator.bit_generator.state
            try:
                sample = gather(self._generator if seed is None else np.random.default_rng(seed))
            except BaseException:
                self._generator.bit_generator.state = before
                raise
            self._sampled += steps
        return sample

    def _step_rewards(self, index: Rows, n_step: int) -> NDArray[np.float32]:
        """The rewards that transitions sum, with NaN after the end of an episode."""
        with self._lock:
            return self._store.step_rewards(index, n_step)

    def _last_extra(self, name: str, index: Rows, n_step: int) -> NDArray[Any]:
        """An extra of each transition's last step."""
        with self._lock:
            lasts = self._store.transitions(index, n_step, 1.0)[0]
            return self._values(lasts, with_rewards=False)[2][name]

    def _bytes_per_row(self) -> int:
        stored = row_bytes(self._layout.formats) + row_bytes(self._extras)
        return stored + INDEX_BYTES + self._selector._bytes_per_row()

    def _holds(self, rows: Rows) -> NDArray[np.bool_]:
        is_held: NDArray[np.bool_] = self._store.readiness(rows, 1, SHORTENS, None) == READY
        return is_held

    @staticmethod
    def _checked_index(index: Any) -> Rows:
        rows = np.atleast_1d(as_array(index))
        return checked("index", rows, np.dtype(np.int64), rows.shape)

    def _observations(self, firsts: Rows, lasts: Rows) -> tuple[Any, Any]:
        before, after = [], []
        for number, leaf in enumerate(self._sampled_tree.leaves):
            earlier, later = self._store.observations(number, firsts, lasts)
            before.append(earlier.reshape(*firsts.shape, *leaf.shape or ()))
            after.append(later.reshape(*lasts.shape, *leaf.shape or ()))
        return self._sampled_tree.nest(before), self._sampled_tree.nest(after)

    def _values(self, steps: Rows, with_rewards: bool = True) -> tuple[Any, Any, Columns]:
        """The actions, rewards and extras, which are the native fields after the observations."""
        actions = self._layout.actions
        first = len(self._sampled_tree.leaves)
        rewards = first + len(actions.leaves)

        def gather(number: int, shape: tuple[int, ...]) -> NDArray[Any]:
            return self._store.gather(number, steps).reshape(*steps.shape, *shape)

        return (
            actions.nest(
                gather(n, leaf.shape or ()) for n, leaf in enumerate(actions.leaves, first)
            ),
            gather(rewards, ()) if with_rewards else None,
            {
                name: gather(number, shape)
                for number, (name, (_, shape)) in enumerate(self._extras.items(), rewards + 1)
            },
        )

    def _episode(self, steps: Rows) -> Episode:
        leaves = []
        for number, leaf in enumerate(self._sampled_tree.leaves):
            earlier, _ = self._store.observations(number, steps, _NO_ROWS)
            _, final = self._store.observations(number, steps[-1:], steps[-1:])
            shape = leaf.shape or ()
            leaves.append(np.concatenate([earlier, final]).reshape(len(steps) + 1, *shape))
        is_first, _, is_terminal = self._store.boundaries(steps[[0, -1]])
        marks = self._index["marks"]
        is_last = bool(marks[steps[-1] % len(marks)] & LAST)
        return Episode(
            self._sampled_tree.nest(leaves),
            *self._values(steps),
            has_start=bool(is_first[0]),
            terminated=bool(is_terminal[1]),
            truncated=is_last and not is_terminal[1],
        )
