"""Envs of other interfaces as Gymnasium envs."""

from envbatch.adapters._dm_env import from_dm_env
from envbatch.adapters._gym import from_gym

__all__ = ["from_dm_env", "from_gym"]
