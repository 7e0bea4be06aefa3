"""Takes the calls that need Python: resets, steps that are not native, and those that are wrong."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._vector import errors
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.contract import Envs, PoolVectorEnv
from envbatch.adapters._jax import seeds
from envbatch.adapters._jax.outputs import Arrays, Observations, Outputs


class Server:
    """The engine calls its two public methods, from any of XLA's threads, with flat arrays."""

    def __init__(
        self, envs: Envs, actions: NestedActionFormat, observations: Observations, outputs: Outputs
    ) -> None:
        self._envs, self._actions = envs, actions
        self._observations, self._outputs = observations, outputs
        self._known_moves = self._moves()
        # A call has failed after some envs may have moved.
        self._is_spoilt = False

    def serve(self, verb: int, arguments: Arrays, results: Arrays) -> str | None:
        """Gives what went wrong, if anything did."""
        try:
            if self._envs.closed or self._envs.unwrapped.closed:
                raise errors.closed()
            if verb == seeds.STEP:
                self._step(arguments, results)
            else:
                self._reset(seeds.unpacked(verb, arguments[0]), results)
        except BaseException as error:  # nothing may pass through XLA
            return _worded(error)
        self._known_moves, self._is_spoilt = self._moves(), False
        return None

    def attempt(self, raise_failure: Callable[[], None]) -> str:
        """The words for the failure of a native step."""
        self._is_spoilt = True
        try:
            raise_failure()
        except Exception as error:
            return _worded(error)
        raise AssertionError("There was no failure.")

    def _reset(self, seed: Any, results: Arrays) -> None:
        self._is_spoilt = True
        self._observations.write(self._envs.reset(seed=seed)[0], results)

    def _step(self, arguments: Arrays, results: Arrays) -> None:
        if self._is_spoilt:
            raise errors.ResetNeeded("An earlier call failed part of the way. Call reset first.")
        if self._moves() != self._known_moves:
            raise errors.ResetNeeded(
                "These envs were reset or stepped outside JAX since this state was given, so it "
                "no longer describes them. Call reset for a new one. No env was stepped."
            )
        tree = self._actions.tree
        # XLA uses its arrays again, and an env may keep its action.
        rows: list[NDArray[Any]] = [
            np.array(each).reshape(self._envs.num_envs, *(leaf.shape or ()))
            for each, leaf in zip(arguments, tree.leaves, strict=True)
        ]
        actions = tree.nest(self._actions.checked_leaves(tree.nest(rows), None, casts=False))
        self._is_spoilt = True
        self._outputs.step(actions, results)

    def _moves(self) -> int:
        pool = self._envs.unwrapped
        return pool._move_count() if isinstance(pool, PoolVectorEnv) else 0


def _worded(error: BaseException) -> str:
    lines = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
    # Only text reaches the caller, who needs to know where in an env of their own it failed.
    where = traceback.extract_tb(error.__traceback__)[-1:]
    if where and "envbatch" not in where[0].filename:
        lines += traceback.format_list(where)
    return "\n".join(lines).encode(errors="backslashreplace").decode()
