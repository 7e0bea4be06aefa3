"""The streams that run on the caller's thread."""

import abc
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from envbatch._support.inputs import real_number, whole_number
from envbatch._support.trees import map_leaves
from envbatch.replay._batches import Sequences

_Self = TypeVar("_Self", bound="Stream")


class Stream(abc.ABC):
    """The base of the streams: iterators whose position can be saved. Each is a context manager.

    Example:
        >>> from envbatch.replay import streams
        >>> squares = streams.Source(lambda position: position**2)
        >>> next(squares), next(squares)
        (0, 1)
        >>> again = streams.Source(lambda position: position**2)
        >>> again.restore(squares.state())
        >>> next(again)
        4
    """

    _inputs: tuple["Stream", ...] = ()

    @abc.abstractmethod
    def __next__(self) -> Any: ...

    def state(self) -> Any:
        """Its position, as a JSON value."""
        return [stream.state() for stream in self._inputs]

    def restore(self, state: Any) -> None:
        """Go on from a position of a stream that was built in the same way."""
        for stream, position in zip(self._inputs, state, strict=True):
            stream.restore(position)

    def close(self) -> None:
        """Stop any threads in it."""
        for stream in self._inputs:
            stream.close()

    def __iter__(self: _Self) -> _Self:
        return self

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read_from(self, *streams: "Stream") -> None:
        for stream in streams:
            if not isinstance(stream, Stream):
                raise TypeError(
                    f"{type(self).__name__} reads a Stream, such as a Source, not {stream!r}."
                )
        self._inputs = streams


class Source(Stream):
    """Gives `function(0)`, `function(1)` and so on.

    Args:
        function: Makes the item at a position.
        count: How many items there are. None gives them no end.

    Example:
        >>> from envbatch.replay import streams
        >>> list(streams.Source(str, count=3))
        ['0', '1', '2']
    """

    def __init__(self, function: Callable[[int], Any], count: int | None = None) -> None:
        self._function, self._position = function, 0
        self._count = None if count is None else whole_number("count", count, 0)

    def __next__(self) -> Any:
        if self._count is not None and self._position >= self._count:
            raise StopIteration
        item = self._function(self._position)
        self._position += 1
        return item

    def state(self) -> Any:
        return self._position

    def restore(self, state: Any) -> None:
        self._position = whole_number("A Source's state", state, 0)


class Map(Stream):
    """Gives a function of each item of another stream.

    Args:
        stream: Where the items come from.
        function: What to do to each.

    Example:
        >>> from envbatch.replay import streams
        >>> list(streams.Map(streams.Source(int, 3), lambda item: 2 * item))
        [0, 2, 4]
    """

    def __init__(self, stream: Stream, function: Callable[[Any], Any]) -> None:
        self._read_from(stream)
        self._function = function

    def __next__(self) -> Any:
        return self._function(next(self._inputs[0]))


class Zip(Stream):
    """Gives tuples of one item from each of several streams.

    Args:
        streams: The streams, of which the shortest ends it.

    Example:
        >>> from envbatch.replay import streams
        >>> list(streams.Zip([streams.Source(int, 2), streams.Source(str)]))
        [(0, '0'), (1, '1')]
    """

    def __init__(self, streams: Iterable[Stream]) -> None:
        self._read_from(*streams)

    def __next__(self) -> Any:
        return tuple([next(stream) for stream in self._inputs])


class Mix(Stream):
    """Takes each item from one of several streams, chosen at random.

    Args:
        streams: The streams to choose from.
        weights: The odds of each.
        seed: Seeds the choices.

    Example:
        >>> from envbatch.replay import streams
        >>> next(streams.Mix([streams.Source(int), streams.Source(str)], weights=[0, 1]))
        '0'
    """

    def __init__(self, streams: Iterable[Stream], weights: Iterable[float], seed: int = 0) -> None:
        self._read_from(*streams)
        odds = np.array([real_number("A weight", weight, 0) for weight in weights])
        if len(odds) != len(self._inputs) or not odds.sum() > 0:
            raise ValueError("Mix needs a weight for each stream, and one must be above 0.")
        self._odds, self._seed, self._position = odds / odds.sum(), whole_number("seed", seed, 0), 0

    def __next__(self) -> Any:
        generator = np.random.default_rng([self._seed, self._position])
        item = next(self._inputs[generator.choice(len(self._odds), p=self._odds)])
        self._position += 1
        return item

    def state(self) -> Any:
        return [self._position, super().state()]

    def restore(self, state: Any) -> None:
        super().restore(state[1])
        self._position = whole_number("A Mix's position", state[0], 0)


class Consecutive(Stream):
    """Cuts long `Sequences` into consecutive chunks, and gives `(number, chunk)` for each.

    A recurrent model's state can be carried into every chunk but number 0.

    Args:
        stream: Gives `Sequences` that are as long as the prefix and some whole chunks.
        length: How many new steps a chunk has.
        prefix: How many of the steps before those it starts with.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay, streams
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> long = streams.Source(lambda _: replay.sample_sequences(8, 6), count=1)
        >>> [(number, chunk.reward.shape) for number, chunk in streams.Consecutive(long, 3)]
        [(0, (8, 3)), (1, (8, 3))]
    """

    def __init__(self, stream: Stream, length: int, prefix: int = 0) -> None:
        self._read_from(stream)
        self._length = whole_number("length", length, 1)
        self._prefix = whole_number("prefix", prefix, 0)
        self._whole: Sequences | None = None
        self._number, self._state_before = 0, None

    def __next__(self) -> tuple[int, Sequences]:
        if self._whole is None:
            self._state_before = super().state()
            self._whole = self._checked(next(self._inputs[0]))
        whole, number = self._whole, self._number
        start = number * self._length
        end = start + self._prefix + self._length
        self._number += 1
        if end >= whole.index.shape[1]:
            self._whole, self._number = None, 0
        timed = dataclasses.replace(whole, weight=None)
        chunk = map_leaves(lambda array: array[:, start:end], timed)
        return number, dataclasses.replace(chunk, weight=whole.weight)

    def state(self) -> Any:
        return [self._number, super().state() if self._whole is None else self._state_before]

    def restore(self, state: Any) -> None:
        super().restore(state[1])
        self._whole, self._number = None, whole_number("A chunk's number", state[0], 0)

    def _checked(self, whole: Any) -> Sequences:
        if not isinstance(whole, Sequences):
            raise TypeError(f"Consecutive cuts Sequences, not this {type(whole).__name__}.")
        steps = whole.index.shape[1] - self._prefix
        if steps <= 0 or steps % self._length:
            raise ValueError(
                f"Sequences of {whole.index.shape[1]} steps are not a prefix of {self._prefix} and "
                f"whole chunks of {self._length}."
            )
        return whole
