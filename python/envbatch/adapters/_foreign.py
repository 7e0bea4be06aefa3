"""What the adapters from other interfaces share: an inner env that may have no way to be seeded."""

import types
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium


class ForeignEnv(gymnasium.Env[Any, Any]):
    # What `set_wrapper_attr` has put on the inner env, for any that is made in its place.
    _assigned: Mapping[str, Any] = types.MappingProxyType({})

    def __init__(self, source: Any, render_mode: str | None) -> None:
        """`source` is an env, or a function that makes one from a seed or None."""
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}.")
        is_env = hasattr(source, "step") and not isinstance(source, type)
        if not is_env and not callable(source):
            raise TypeError(
                f"env must be an env, or a function from a seed to one, not {source!r}."
            )
        self._make = None if is_env else source
        self.inner = source if is_env else source(None)
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
        self.render_mode = render_mode

    def close(self) -> None:
        if hasattr(self.inner, "close"):
            self.inner.close()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or hasattr(self.inner, name)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self if hasattr(self, name) else self.inner, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if hasattr(self, name) or not hasattr(self.inner, name):
            return super().set_wrapper_attr(name, value, force=force)
        setattr(self.inner, name, value)
        self._assigned = {**self._assigned, name: value}
        return True

    def _warn_of_options(self, options: Any) -> None:
        if options:
            warnings.warn(
                f"{type(self.inner).__name__}'s reset takes no options, so {list(options)} have no "
                "effect.",
                stacklevel=3,
            )

    def _seed(self, seed: int | None) -> None:
        super().reset(seed=seed)
        if seed is None:
            return
        # These libraries use NumPy's older generator, which takes 32 bits.
        seed = seed if seed < 2**32 else int(self.np_random.integers(2**32))
        if self._make is not None:
            self.close()
            self.inner = self._make(seed)
            for name, value in self._assigned.items():
                setattr(self.inner, name, value)
        elif not self._seed_in_place(seed):
            warnings.warn(
                f"{type(self.inner).__name__} cannot be seeded once it is made, so the seed has no "
                "effect. Give the adapter a function that makes the env from a seed.",
                stacklevel=3,
            )

    def _seed_in_place(self, seed: int) -> bool:
        raise NotImplementedError
