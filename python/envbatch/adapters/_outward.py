"""Vector envs for other frameworks, each of which is imported only when it is asked for."""

from collections.abc import Mapping
from typing import Any

from envbatch._support.extras import require_extra
from envbatch._vector.contract import Envs


def to_sb3(envs: Envs) -> Any:
    """A Stable-Baselines3 `VecEnv` that behaves as `DummyVecEnv` does.

    Args:
        envs: Any vector env with spaces of arrays, wrapped or not, in any autoreset mode.

    Example:
        >>> from envbatch import adapters, make_vec
        >>> envs = adapters.to_sb3(make_vec("CartPole-v1", 2))
        >>> observations = envs.reset()
        >>> observations, rewards, dones, infos = envs.step([0, 1])
        >>> infos[0]
        {'TimeLimit.truncated': False}
    """
    from envbatch.adapters._sb3 import Sb3Envs

    return Sb3Envs(envs)


def to_torch(envs: Envs, device: Any = "cpu") -> Any:
    """The same envs, taking tensors and giving them on `device`. On the CPU nothing is copied.

    Args:
        envs: Any vector env. No wrapper can follow this one.
        device: A torch device, or its name.

    Example:
        >>> import torch
        >>> from envbatch import adapters, make_vec
        >>> envs = adapters.to_torch(make_vec("CartPole-v1", 2))
        >>> _ = envs.reset(seed=0)
        >>> envs.step(torch.tensor([0, 1]))[1]
        tensor([1., 1.], dtype=torch.float64)
    """
    require_extra("learn", "torch")
    from envbatch.adapters._torch import TorchEnvs

    return TorchEnvs(envs, device)


def to_torchrl(
    envs: Envs, device: Any = "cpu", *, example_info: Mapping[Any, Any] | None = None
) -> Any:
    """A TorchRL `EnvBase` with a batch size of `num_envs`, whose tensordicts hold the infos too.

    Args:
        envs: Any vector env with spaces of arrays, wrapped or not, in any autoreset mode.
        device: A torch device, or its name.
        example_info: One env's info, with a value of the right shape and type for each key to pass
            on, or None for a value that is no array. `{}` passes none on. By default the keys are
            found by resetting and stepping the envs once.

    Example:
        >>> from envbatch import adapters, make_vec
        >>> envs = adapters.to_torchrl(make_vec("Taxi-v4", 2))
        >>> envs.rollout(3)["next", "action_mask"].shape
        torch.Size([2, 3, 6])
    """
    from envbatch.adapters._torchrl import TorchRlEnvs

    return TorchRlEnvs(envs, device, example_info)


def to_jax(envs: Envs, *, example_info: Mapping[Any, Any] | None = None) -> Any:
    """The same envs as functions of JAX arrays, which work under `jit` and `lax.scan`.

    It has `reset(seed=None, state=None) -> (state, observations)` and
    `step(state, actions) -> (state, observations, rewards, terminated, truncated, info)`. A state
    only orders the calls, and each is used once.

    Args:
        envs: Any vector env whose actions are arrays, in next-step or same-step autoreset mode.
        example_info: One env's info, with a value of the right shape and type for each key to pass
            on. `{}` passes none on. By default a native batch passes on all its numbers, and other
            envs' keys are found by resetting and stepping a spare env once.

    Example:
        >>> import jax
        >>> from envbatch import adapters, make_vec
        >>> envs = adapters.to_jax(make_vec("CartPole-v1", 2))
        >>> def push_left(state, _):
        ...     state, _, rewards, *_ = envs.step(state, jax.numpy.zeros(2, int))
        ...     return state, rewards
        >>> state, observations = envs.reset(seed=0)
        >>> state, rewards = jax.lax.scan(push_left, state, length=3)
        >>> rewards.sum(axis=0).tolist()
        [3.0, 3.0]
    """
    require_extra("jax", "jax")
    from envbatch.adapters._jax.envs import JaxEnvs

    return JaxEnvs(envs, example_info)


def to_dm_env(envs: Envs, *, seed: Any = None) -> Any:
    """A `dm_env.Environment` whose time steps and specs have a row for each env.

    A first step has a reward of 0 and a discount of 1.

    Args:
        envs: A vector env with spaces of arrays, in next-step autoreset mode.
        seed: For the first reset.

    Example:
        >>> from envbatch import adapters, make_vec
        >>> env = adapters.to_dm_env(make_vec("CartPole-v1", 2), seed=0)
        >>> env.reset().first().tolist()
        [True, True]
        >>> env.step([0, 1]).reward.tolist()
        [1.0, 1.0]
    """
    from envbatch.adapters._to_dm_env import BatchedDmEnv

    return BatchedDmEnv(envs, seed)
