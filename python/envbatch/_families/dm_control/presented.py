"""A presentation in Python. It lies between dm_control's env and shimmy's, so it has no spec.

Import it only once dm_control is known to be there.
"""

import math
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from envbatch._families.dm_control.package import require_renderer
from envbatch._families.dm_control.presentation import Presentation


class Presented(dm_env.Environment):  # type: ignore[misc]
    # Stored pickles name this class.

    def __init__(self, env: Any, presentation: Presentation) -> None:
        self._env, self.presentation = env, presentation
        if presentation.has_pixels:
            _require_camera(env.physics.model, presentation.camera_id)
            require_renderer()

    def reset(self) -> Any:
        step = self._env.reset()
        return step._replace(observation=self._observation(step.observation))

    def step(self, action: Any) -> Any:
        total = None
        for _ in range(self.presentation.action_repeat):
            step = self._env.step(action)
            total = step.reward if total is None else total + step.reward
            if not step.mid():
                break
        return step._replace(reward=total, observation=self._observation(step.observation))

    def observation_spec(self) -> Any:
        wanted, state = self.presentation, self._env.observation_spec()
        if wanted.flatten:
            size = sum(math.prod(each.shape) for each in state.values())
            state = specs.Array((size,), np.result_type(*(each.dtype for each in state.values())))
        return wanted.combined(state, specs.Array((wanted.height, wanted.width, 3), np.uint8))

    def action_spec(self) -> Any:
        return self._env.action_spec()

    def control_timestep(self) -> float:
        return float(self._env.control_timestep() * self.presentation.action_repeat)

    def close(self) -> None:
        self._env.close()

    # Shimmy seeds a locomotion or manipulation env by setting this.
    @property
    def _random_state(self) -> Any:
        return self._env._random_state

    @_random_state.setter
    def _random_state(self, generator: Any) -> None:
        self._env._random_state = generator

    def __getattr__(self, name: str) -> Any:
        if name == "_env" or name.startswith(("__", "_envbatch")):
            raise AttributeError(name)
        return getattr(self._env, name)

    def _observation(self, state: Any) -> Any:
        wanted, pixels = self.presentation, None
        if wanted.flatten:
            # In the order of Gymnasium's FlattenObservation.
            state = np.concatenate([np.ravel(state[key]) for key in sorted(state)])
        if wanted.has_pixels:
            physics = self._env.physics
            make_room(physics.model, wanted)
            pixels = physics.render(wanted.height, wanted.width, wanted.camera_id).copy()
        return wanted.combined(state, pixels)


def make_room(model: Any, wanted: Presentation) -> None:
    """It has an effect until the model's first picture."""
    room = model.vis.global_
    room.offwidth = max(room.offwidth, wanted.width)
    room.offheight = max(room.offheight, wanted.height)


def _require_camera(model: Any, camera: int | str) -> None:
    names = [model.id2name(index, "camera") for index in range(model.ncam)]
    if camera not in (*names, *range(-1, model.ncam)):
        listed = ", ".join(f"{index} or {name!r}" for index, name in enumerate(names))
        raise ValueError(f"camera_id is {camera!r}, but the cameras are -1 (free), {listed}.")
