"""Vector envs for other frameworks, each of which is imported only when it is asked for."""

from collections.abc import Mapping
from typing import Any

from envbatch._support.extras import require_extra
from envbatch._vector.contract import Envs


def to_sb3(envs: Envs) -> Any:
    """A Stable-Baselines3 `VecEnv` with the results of `DummyVecEnv`, in any autoreset mode."""
    from envbatch.adapters._sb3 import Sb3Envs

    return Sb3Envs(envs)


def to_torch(envs: Envs, device: Any = "cpu") -> Any:
    """The same envs, taking tensors and giving them on `device`. On the CPU nothing is copied."""
    require_extra("learn", "torch")
    from envbatch.adapters._torch import TorchEnvs

    return TorchEnvs(envs, device)


def to_torchrl(
    envs: Envs, device: Any = "cpu", *, example_info: Mapping[Any, Any] | None = None
) -> Any:
    """A TorchRL `EnvBase` with a batch size of `num_envs`, in any autoreset mode."""
    from envbatch.adapters._torchrl import TorchRlEnvs

    return TorchRlEnvs(envs, device, example_info)


def to_dm_env(envs: Envs, *, seed: Any = None) -> Any:
    """A `dm_env.Environment` whose time steps and specs have a row for each env.

    `seed` is for the first reset. A first step has a reward of 0 and a discount of 1.
    """
    from envbatch.adapters._to_dm_env import BatchedDmEnv

    return BatchedDmEnv(envs, seed)
