"""Envs of other interfaces as Gymnasium's, and vector envs for other frameworks."""

import typing as _typing

from envbatch.adapters._dm_env import from_dm_env
from envbatch.adapters._gym import from_gym
from envbatch.adapters._gym3 import from_gym3
from envbatch.adapters._outward import to_dm_env, to_jax, to_sb3, to_torch, to_torchrl

if _typing.TYPE_CHECKING:
    from envbatch.adapters._sb3_functions import SB3VecEnv as SB3VecEnv

# Public too, but not in `__all__`, since `import *` would then need Stable-Baselines3.
_ON_DEMAND = ["SB3VecEnv"]
__all__ = [
    "from_dm_env",
    "from_gym",
    "from_gym3",
    "to_dm_env",
    "to_jax",
    "to_sb3",
    "to_torch",
    "to_torchrl",
]


def __getattr__(name: str) -> _typing.Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from envbatch.adapters._sb3_functions import SB3VecEnv

    return SB3VecEnv
