"""A Python env with attributes and methods of every kind."""

import threading

import gymnasium
import numpy as np


class Maze(gymnasium.Env):
    """Walks to `length`, by one or two. Its mask allows only the action that is due."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Discrete(100)

    def __init__(self, length=3, render_mode=None):
        self.length, self.render_mode = length, render_mode
        self.place = self.asked = 0
        self.lock, self.shaping = threading.Lock(), np.tanh

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(np.sum((options or {}).get("start", 0)))
        return self.place, {"luck": self.np_random.random()}

    def step(self, action):
        self.place += 1 + int(action)
        info = {"place": self.place, "odd": np.bool_(self.place % 2), "deep": {0: np.ones(2)}}
        return self.place, 1.0, self.place >= self.length, False, info

    def render(self):
        return np.full((4, 6, 3), self.place, np.uint8)

    def action_masks(self):
        self.asked += 1
        return np.arange(2) == self.place % 2

    def grow(self, by, *, name=1):
        self.length += by * name
        return self.length


class Strict(gymnasium.wrappers.TimeLimit):
    pass


def maze(length=3, render_mode=None):
    env = Maze(length, render_mode)
    return Strict(env, 9) if length % 2 else gymnasium.Wrapper(env)
