"""The way from a compiled program to one batch of envs. csrc/bindings/compiled/ has its far end."""

import atexit
import contextlib
import functools
import warnings
import weakref
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from envbatch import _core

STATE = jax.ShapeDtypeStruct((3,), np.uint32)

_TARGET = "envbatch_call"
_open: set[int] = set()
# Their owners are gone, but programs that were dispatched before may still be running.
_retired: list[int] = []


class Port:
    def __init__(self, server: object, native: _core.NativeSteps | None) -> None:
        if _retired:
            gone = _retired.copy()
            del _retired[: len(gone)]
            wait_for_programs()
            for number in gone:
                _close(number)
        self._uses_ffi = _has_ffi()
        self._number = _core.open_port(server, native)
        _open.add(self._number)
        weakref.finalize(self, _retired.append, self._number)

    @property
    def native_steps(self) -> int:
        return _core.native_steps_at_port(self._number)

    def call(self, verb: int, arguments: Sequence[Any], results: Sequence[Any]) -> list[Any]:
        """Takes the results' shapes and types. Gives a state, and then those results."""
        wanted = [STATE, *results]
        if self._uses_ffi:
            call = jax.ffi.ffi_call(_TARGET, wanted, has_side_effect=True)
            return list(call(*arguments, port=np.uint32(self._number), verb=np.uint32(verb)))
        from jax.experimental import io_callback

        on_host = functools.partial(_call_on_host, self._number, verb, wanted)
        return list(io_callback(on_host, wanted, *arguments))

    def close(self) -> None:
        wait_for_programs()
        _close(self._number)


def wait_for_programs() -> None:
    # A program's failure is raised where its results are read.
    with contextlib.suppress(jax.errors.JaxRuntimeError, ValueError):
        jax.effects_barrier()


def _call_on_host(number: int, verb: int, wanted: Sequence[Any], *arguments: Any) -> list[Any]:
    results = [np.zeros(each.shape, each.dtype) for each in wanted]
    arrays = [np.array(each, order="C") for each in arguments]
    if problem := _core.call_port(number, verb, arrays, results):
        raise RuntimeError(problem)
    return results


@functools.cache
def _has_ffi() -> bool:
    """An accelerator's program has its arrays elsewhere, and a callback brings them to the host."""
    # This also starts the backend. One that starts after a handler that it refuses would fail.
    if jax.default_backend() != "cpu":
        return False
    try:
        if (handler := _core.xla_handler()) is None:
            raise RuntimeError("it was built without jaxlib's headers")
        jax.ffi.register_ffi_target(_TARGET, handler, platform="cpu")
    except RuntimeError as error:
        warnings.warn(
            f"JAX {jax.__version__} cannot call this build of envbatch directly ({error}), so "
            "each step goes through a slower callback.",
            stacklevel=5,
        )
        return False
    return True


def _close(number: int) -> None:
    _open.discard(number)
    _core.close_port(number)


@atexit.register
def _close_all() -> None:
    """XLA's threads must not ask for the GIL of an interpreter that is ending."""
    for number in list(_open):
        _close(number)
