"""Agents that learn from vector envs, on PyTorch. Needs the `learn` extra."""

from envbatch._extras import require_extra as _require_extra

_require_extra("learn", "torch", "safetensors")

from envbatch.learn._ppo import PPO, Progress, load  # noqa: E402

__all__ = ["PPO", "Progress", "load"]
