"""A pool's options and spaces, for Gymnasium and for dm_env."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from envbatch._families.envpool_task import EnvPoolView, any_values


class EnvSpec:
    """A pool's options, and one env's `observation_space` and `action_space`.

    It is a pool's `spec`, and `make_spec` gives one without the pool.

    Example:
        >>> import envbatch.envpool as envpool
        >>> spec = envpool.make_spec("CartPole-v1", num_envs=8)
        >>> spec.config.num_envs, spec.reward_threshold, spec.observation_space.shape
        (8, 475.0, (4,))
    """

    def __init__(self, _config: dict[str, Any], _view: EnvPoolView) -> None:
        self._config, self._info_spaces = _config, dict(_view.info_spaces)
        self.observation_space = self.gymnasium_observation_space = _view.observation_space
        self.action_space = self.gymnasium_action_space = _view.action_space

    @property
    def config(self) -> Any:
        """Every option, in a named tuple."""
        return named_tuple("Config", self._config)

    @property
    def reward_threshold(self) -> float | None:
        """The return at which the task counts as solved, if it has one."""
        return self._config.get("reward_threshold")

    def observation_spec(self) -> Any:
        """dm_env's specs of one env's observation and infos, in a named tuple."""
        own = {**dm_entries(self.observation_space), **self._info_spaces}
        env_id = _dm_spec("env_id", any_values(np.int32))
        return dm_state(env_id, env_id, {name: _dm_spec(name, own[name]) for name in own})

    def action_spec(self) -> Any:
        """dm_env's spec of one env's action."""
        return _dm_spec("action", self.action_space)

    def __repr__(self) -> str:
        return f"EnvSpec({', '.join(f'{name}={each!r}' for name, each in self._config.items())})"


def import_dm_env() -> Any:
    try:
        import dm_env
    except ModuleNotFoundError as error:
        message = "EnvPool's dm interface needs dm_env: pip install dm-env."
        raise ImportError(message, name="dm_env") from error
    return dm_env


def dm_entries(observations: Any) -> dict[str, Any]:
    """Of observations or their space. A dictionary's entries stand beside the infos."""
    return dict(observations) if isinstance(observations, Mapping) else {"obs": observations}


def dm_state(env_id: Any, players_env_id: Any, own: dict[str, Any]) -> Any:
    players = named_tuple("players", {"env_id": players_env_id})
    return named_tuple("State", {"env_id": env_id, "players": players, **own})


def named_tuple(name: str, values: dict[str, Any]) -> Any:
    return _tuple_type(name, tuple(values))(*values.values())


# One type for each set of fields, since libraries of trees compare the types of nodes.
@functools.cache
def _tuple_type(name: str, fields: tuple[str, ...]) -> Any:
    def reduce(values: Any) -> Any:
        # No module holds the type, so pickle could not find it by name.
        return named_tuple, (name, values._asdict())

    bases = (collections.namedtuple(name, fields),)
    return type(name, bases, {"__slots__": (), "__reduce__": reduce})


def _dm_spec(name: str, space: Space[Any]) -> Any:
    import_dm_env()
    from dm_env import specs

    if isinstance(space, Discrete):
        return specs.DiscreteArray(int(space.n), np.int32, name)
    assert isinstance(space, Box)
    low, high = (
        each.flat[0] if (each == each.flat[0]).all() else each for each in (space.low, space.high)
    )
    return specs.BoundedArray(space.shape, space.dtype, low, high, name)
