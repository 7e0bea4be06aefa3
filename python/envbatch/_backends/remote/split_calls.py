"""`AsyncVectorEnv`'s calls in two halves, such as `step_async` and `step_wait`."""

import multiprocessing
from collections.abc import Mapping
from typing import Any

from envbatch._backends.remote.vector_env import RemoteVectorEnv, exclusive
from envbatch._support.inputs import seconds
from envbatch._vector import errors
from envbatch._vector.contract import Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import reset_mask


class SplitCalls(RemoteVectorEnv):
    # The call that has begun, and its result if it has one already.
    _begun: tuple[str, Any] | None = None

    def reset_async(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a `reset`, for `reset_wait` to return."""
        self._require_none_begun("reset")
        if reset_mask(options, self.num_envs) is None:
            self.async_reset(seed=seed, options=options)
            self._begun = "reset", None
        else:
            self._begun = "reset", self.reset(seed=seed, options=options)

    def reset_wait(self, timeout: float | None = None) -> tuple[Any, Info]:
        """What `reset` returns. See `step_wait` for the timeout."""
        result = self._finish("reset", timeout)
        return result[0], result[-1]

    def step_async(self, actions: Any) -> None:
        """Start a `step`, for `step_wait` to return."""
        self._require_none_begun("step")
        self.send(actions)
        self._begun = "step", None

    def step_wait(self, timeout: float | None = None) -> StepResult:
        """What `step` returns.

        After `timeout` seconds it raises `multiprocessing.TimeoutError`. The work goes on, so wait
        again or reset.
        """
        result: StepResult = self._finish("step", timeout)
        return result

    def call_async(self, name: str, /, *args: Any, **kwargs: Any) -> None:
        """Make a `call`, whose result `call_wait` returns."""
        self._require_none_begun("call")
        self._begun = "call", self.call(name, *args, **kwargs)

    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        """What `call` returns."""
        result: tuple[Any, ...] = self._finish("call", timeout)
        return result

    def _reset(self, *start: Any) -> tuple[Any, Info]:
        self._begun = None
        return super()._reset(*start)

    def _has_arrived(self, timeout: float) -> bool:
        """Waits up to so long for the results of all the envs."""
        return True

    def _call_begun(self) -> str | None:
        # `recv` may have taken the results, or an error may have lost them.
        if self._begun and self._begun[1] is None and self._phases.in_flight < self.num_envs:
            self._begun = None
        return self._begun and self._begun[0]

    @exclusive
    def _require_none_begun(self, name: str) -> None:
        if begun := self._call_begun():
            message = (
                f"{name}_async() came before the result of {begun}_async(). Call {begun}_wait()."
            )
            raise errors.NotReceived(message, begun)

    @exclusive
    def _finish(self, name: str, timeout: float | None) -> Any:
        if self._call_begun() != name:
            message = f"{name}_wait() has nothing to wait for. Call {name}_async() first."
            raise errors.NothingSent(message, name)
        assert self._begun is not None
        result = self._begun[1]
        if result is None:
            if timeout is not None and not self._has_arrived(
                timeout and seconds("timeout", timeout)
            ):
                raise multiprocessing.TimeoutError(f"{name}_wait() timed out after {timeout} s.")
            result = self._receive(self.num_envs)[1]
        self._begun = None
        return result
