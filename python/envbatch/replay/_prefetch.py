"""The stream that works ahead on a thread of its own."""

import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from envbatch._support.extras import require_extra
from envbatch._support.inputs import is_tensor, whole_number
from envbatch._support.trees import map_leaves
from envbatch._support.uploads import on_device
from envbatch.replay._streams import Stream

# Its source may be waiting for a limiter, and closing must not wait with it.
_PATIENCE_SECONDS = 1.0
# On Windows, Ctrl-C does not end a wait for a lock.
_SECONDS_DEAF_TO_CTRL_C = 0.1


class Prefetch(Stream):
    """Gives another stream's items, which a thread makes ahead of time.

    Args:
        stream: Where the items come from.
        size: How many to keep ready.
        device: With a torch device, the items' arrays become tensors on it.

    Example:
        >>> from envbatch.replay import streams
        >>> with streams.Prefetch(streams.Source(int, 3)) as items:
        ...     list(items)
        [0, 1, 2]
    """

    def __init__(self, stream: Stream, size: int = 2, device: Any = None) -> None:
        self._read_from(stream)
        self._size = whole_number("size", size, 1)
        self._move = (lambda item: item) if device is None else _mover_to(device)
        self._state = stream.state()
        self._worker: _Worker | None = None
        self._is_closed = False

    def __next__(self) -> Any:
        if self._is_closed:
            raise RuntimeError("This stream is closed.")
        if self._worker is None:
            self._worker = _Worker(self._inputs[0], self._move, self._size)
            self._stop = weakref.finalize(self, self._worker.stop)
        item, state, error = self._worker.take()
        if error is not None:
            self._end_worker()
            raise error
        self._state = state
        return item

    def state(self) -> Any:
        """The position after the last item that was taken, whatever is ready beyond it."""
        return self._state

    def restore(self, state: Any) -> None:
        if not self._end_worker():
            raise RuntimeError("This stream's source is still busy, so it cannot be restored.")
        self._inputs[0].restore(state)
        self._state = state

    def close(self) -> None:
        self._is_closed = True
        self._end_worker()
        super().close()

    def _end_worker(self) -> bool:
        if self._worker is not None and self._worker.stop():
            self._stop.detach()
            self._worker = None
        return self._worker is None


class _Worker:
    """Refers to no Prefetch, so that one which is dropped ends its thread."""

    def __init__(self, stream: Stream, move: Callable[[Any], Any], size: int) -> None:
        self._ready = queue.SimpleQueue[tuple[Any, Any, BaseException | None]]()
        # Not a Semaphore, whose lock a Ctrl-C can leave held. Each entry is room for so many items.
        self._room, self._is_stopped = queue.SimpleQueue[int](), False
        self._room.put(size)
        self._thread = threading.Thread(
            target=self._work, args=(stream, move), name="envbatch-prefetch", daemon=True
        )
        self._thread.start()

    def take(self) -> tuple[Any, Any, BaseException | None]:
        self._room.put(1)  # first, so that a Ctrl-C cannot leave both threads waiting
        while True:
            try:
                return self._ready.get(timeout=_SECONDS_DEAF_TO_CTRL_C)
            except queue.Empty:
                continue

    def stop(self) -> bool:
        self._is_stopped = True
        self._room.put(0)
        if self._thread is not threading.current_thread():
            self._thread.join(_PATIENCE_SECONDS)
        return not self._thread.is_alive()

    def _work(self, stream: Stream, move: Callable[[Any], Any]) -> None:
        try:
            while not self._is_stopped:
                for _ in range(self._room.get()):
                    if self._is_stopped:
                        break
                    self._ready.put((move(next(stream)), stream.state(), None))
            raise RuntimeError("This stream has been stopped.")
        except BaseException as error:
            self._ready.put((None, None, error))


def _mover_to(device: Any) -> Callable[[Any], Any]:
    require_extra("learn", "torch")
    import torch

    target = torch.device(device.lower() if isinstance(device, str) else device)

    def move(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray):
            leaf = torch.from_numpy(leaf)
        return on_device(leaf, target) if is_tensor(leaf) else leaf

    return lambda item: map_leaves(move, item)
