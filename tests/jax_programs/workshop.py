"""In a file of its own, so that a worker imports little."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Workshop(gymnasium.Env):
    """Has nested actions and observations, and infos that come and go."""

    observation_space = spaces.Dict(
        parts=spaces.Tuple([spaces.Discrete(99), spaces.Box(-9, 9, (2,))]), note=spaces.Text(9)
    )
    action_space = spaces.Dict(tool=spaces.Discrete(3), push=spaces.Box(-1, 1, (2,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = int(self.np_random.integers(3))
        return {"parts": (self.count, np.zeros(2, np.float32)), "note": "new"}, {"first": 1.5}

    def step(self, action):
        self.count += 1
        info = {"load": {"mass": self.count / 4, "sizes": np.arange(3) + self.count}, "who": "me"}
        observation = {"parts": (self.count, action["push"]), "note": "used"}
        return observation, float(action["tool"]), self.count > 3, False, info
