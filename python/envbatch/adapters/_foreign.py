"""What the adapters from other interfaces share: an inner env that may have no way to be seeded."""

import warnings
from typing import Any

import gymnasium


class ForeignEnv(gymnasium.Env[Any, Any]):
    def __init__(self, source: Any, render_mode: str | None) -> None:
        """`source` is an env, or a function that makes one from a seed or None."""
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}.")
        is_env = hasattr(source, "step") and not isinstance(source, type)
        if not is_env and not callable(source):
            raise TypeError(f"This takes an env, or a function from a seed to one, not {source!r}.")
        self._make = None if is_env else source
        self.inner = source if is_env else source(None)
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
        self.render_mode = render_mode

    def close(self) -> None:
        if hasattr(self.inner, "close"):
            self.inner.close()

    def _seed(self, seed: int | None) -> None:
        super().reset(seed=seed)
        if seed is None:
            return
        # These libraries use NumPy's older generator, which takes 32 bits.
        seed = seed if seed < 2**32 else int(self.np_random.integers(2**32))
        if self._make is not None:
            self.close()
            self.inner = self._make(seed)
        elif not self._seed_in_place(seed):
            warnings.warn(
                f"{type(self.inner).__name__} cannot be seeded once it is made, so the seed has no "
                "effect. Give the adapter a function that makes the env from a seed.",
                stacklevel=3,
            )

    def _seed_in_place(self, seed: int) -> bool:
        raise NotImplementedError
