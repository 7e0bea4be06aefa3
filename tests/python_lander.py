"""Registers an env that needs Box2D and has no native version, as PythonLander-v0."""

import gymnasium
from gymnasium.envs.box2d import LunarLander


class PythonLander(LunarLander):
    """A subclass may change anything, so native code never stands in for one."""


gymnasium.register("PythonLander-v0", f"{__name__}:PythonLander", max_episode_steps=1000)
