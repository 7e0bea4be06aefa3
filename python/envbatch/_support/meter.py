"""Adds up the time that a script's main thread spends in its envs, for `envbatch run`."""

import functools
import threading
import time
import types
from collections.abc import Callable
from typing import Any

seconds = 0.0

_CALLS = ("step", "reset", "step_async", "step_wait", "reset_wait", "async_reset", "send", "recv")
_is_inside = False


def time_calls_of(envs: Any) -> None:
    """And those of all others of its class, for as long as the process lasts."""
    for name in _CALLS:
        owner = next((each for each in type(envs).__mro__ if name in vars(each)), None)
        method = owner and vars(owner)[name]
        if isinstance(method, types.FunctionType) and untimed(method) is method:
            setattr(owner, name, _timed(method))


def untimed(method: Any) -> Any:
    is_timed = getattr(method, "__globals__", None) is globals()
    return method.__wrapped__ if is_timed else method


def _timed(method: Callable[..., Any]) -> Callable[..., Any]:
    main_thread = threading.main_thread().ident

    @functools.wraps(method)
    def timed(*args: Any, **kwargs: Any) -> Any:
        global seconds, _is_inside
        if _is_inside or threading.get_ident() != main_thread:
            return method(*args, **kwargs)
        _is_inside, began = True, time.perf_counter()
        try:
            return method(*args, **kwargs)
        finally:
            _is_inside = False
            seconds += time.perf_counter() - began

    return timed
