"""One of the package's envs as a Gymnasium env, which is the native env's reference."""

import copy
import importlib
import inspect
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from envbatch._families.bsuite import state
from envbatch._families.bsuite.ids import EXPERIMENTS
from envbatch._support.extras import require_extra

_PICKLE_VERSION = 1
_PICTURE_SIDE = 200


class BsuiteEnv(gymnasium.Env[Any, Any]):
    """`settings` take the place of those that bsuite has for the id."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, bsuite_id: str, render_mode: str | None = None, **settings: Any) -> None:
        require_extra("bsuite", "bsuite")
        usual = importlib.import_module("bsuite.sweep").SETTINGS.get(bsuite_id)
        if usual is None or bsuite_id.partition("/")[0] not in EXPERIMENTS:
            raise ValueError(f"{bsuite_id!r} is not one of the ids of bsuite that envbatch has.")
        if "seed" in settings:
            raise ValueError("An env of bsuite takes its seed in reset(seed=), as any other does.")
        self.bsuite_id, self.render_mode = bsuite_id, render_mode
        self._settings = {**usual, **settings}
        # So that it stays the same through seeded resets, and in copies.
        if self._settings.get("mapping_seed", 0) is None:
            self._settings["mapping_seed"] = int(np.random.default_rng().integers(2**32))
        self._env = self._load(None)
        self.bsuite_num_episodes = self._env.bsuite_num_episodes
        seen = self._env.observation_spec()
        low, high = getattr(seen, "minimum", -np.inf), getattr(seen, "maximum", np.inf)
        self.observation_space = gymnasium.spaces.Box(
            float(low), float(high), seen.shape, seen.dtype
        )
        self.action_space = gymnasium.spaces.Discrete(self._env.action_spec().num_values)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._env = self._load(seed)
        super().reset(seed=seed)
        return self._env.reset().observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._has_ended:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset() first.")
        step = self._env.step(int(action))
        return step.observation, float(step.reward), step.last(), False, {}

    def render(self) -> NDArray[np.uint8] | None:
        """Each value that the agent sees is a square, which is blue if it is negative."""
        if self.render_mode is None:
            return None
        values = np.clip(self._shown(), -1, 1)[..., None]
        colours = np.where(values < 0, -values * (60, 120, 255), values * 255).astype(np.uint8)
        side = max(_PICTURE_SIDE // max(values.shape), 1)
        return np.asarray(colours.repeat(side, axis=0).repeat(side, axis=1))

    def bsuite_info(self) -> dict[str, Any]:
        """The package's totals, since the last seeded reset."""
        return dict(self._env.bsuite_info())

    @property
    def _has_ended(self) -> bool:
        return bool(state.game_in(self._env)._reset_next_step)

    @_has_ended.setter
    def _has_ended(self, has_ended: bool) -> None:
        state.game_in(self._env)._reset_next_step = has_ended

    @property
    def _fields(self) -> state.Fields:
        return state.fields_of(self._env)

    @_fields.setter
    def _fields(self, fields: state.Fields) -> None:
        state.give_fields(self._env, fields)

    def _load(self, seed: int | None) -> Any:
        loaders = importlib.import_module("bsuite.bsuite").EXPERIMENT_NAME_TO_ENVIRONMENT
        load = loaders[self.bsuite_id.partition("/")[0]]
        if "seed" in inspect.signature(load).parameters:
            return load(**self._settings | {"seed": seed})
        env = load(**self._settings)
        env._rng = np.random.RandomState(seed)
        return env

    def _shown(self) -> Any:
        game, name = copy.copy(state.game_in(self._env)), state.name_of(self._env)
        if name == "Cartpole":
            return game.observation
        if name == "MemoryChain":
            game._timestep = max(game._timestep - 1, 0)
        if name == "UmbrellaChain":
            game._n_distractor = 0  # which it would draw afresh
        return game._observation() if name == "Catch" else game._get_observation()

    def __getstate__(self) -> dict[str, Any]:
        return packed(dict(vars(self)))

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(unpacked(values))


def packed(values: dict[str, Any]) -> dict[str, Any]:
    """An env's attributes, for a pickle or a copy. The package's cartpole allows neither."""
    env = values["_env"]
    kept = _PICKLE_VERSION, state.fields_of(env), state.game_in(env)._reset_next_step
    return values | {"_env": kept}


def unpacked(values: dict[str, Any]) -> dict[str, Any]:
    version, fields, has_ended = values["_env"]
    if version != _PICKLE_VERSION:
        raise ValueError(f"This pickle has version {version}; it needs a newer envbatch.")
    require_extra("bsuite", "bsuite")
    env = BsuiteEnv.__new__(BsuiteEnv)
    vars(env).update(values)
    env._env = env._load(None)
    env._fields, env._has_ended = fields, has_ended
    return vars(env)
