"""The link of a single env that may have fast physics, which leaves most of its data unwritten."""

from collections.abc import Callable
from typing import Any

import gymnasium

from envbatch import _core
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, attributes_of

# The attribute that holds the precision of an env with fast physics. Stored pickles have it.
PRECISION = "_envbatch_precision"


class PhysicsLink(EnvLink):
    # Without it, a pickle would hold only the env's arguments.
    outlasts_release = True
    has_fast_physics = True

    # The family's two functions of a fast layer.
    complete: Callable[[_core.Layer], None]
    is_as_described: Callable[[_core.Layer], bool]

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        self._precision: str | None = attributes_of(owner).get(PRECISION)
        self._fast_layer: _core.Layer | None = None
        self._is_in_own_code = False
        super().__init__(owner, options)

    def step_in_python(self, owner: Any, action: Any) -> Any:
        if self._fast_layer and not self.is_as_described(self._fast_layer):
            self.lend("model")
            if result := self.native_step(action):
                return result
        return super().step_in_python(owner, action)

    def run_python(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self._complete_data()
        was_in_own_code, self._is_in_own_code = self._is_in_own_code, True
        try:
            return method(*args, **kwargs)
        finally:
            self._is_in_own_code = was_in_own_code

    def release(self, reason: str) -> None:
        self._complete_data()
        super().release(reason)

    def _complete_data(self) -> None:
        if self._fast_layer is not None:
            self.complete(self._fast_layer)
