"""`call`, `get_attr` and `set_attr`, for which the package's game is given one env at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._backends.native.rows import Row
from envbatch._families.crafter import transfer
from envbatch._families.crafter.description import KIND
from envbatch._families.crafter.reference import ARGUMENTS, ENTRY_POINT, OF_THE_GAME
from envbatch._families.crafter.rules import Rules
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import SeedRecord

ROW = Row(ENTRY_POINT, KIND, arguments=ARGUMENTS)
_OF_THE_STATE = ("game", *OF_THE_GAME)


class GameAttributes(Attributes):
    def __init__(
        self, pool: _core.Pool, wrapped: ReferenceEnv, rules: Rules, seeds: SeedRecord
    ) -> None:
        super().__init__(pool, ROW, [wrapped], seeds)
        self._rules = rules
        self._env: Any = wrapped.unwrapped

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        is_started = self._is_started()
        if name in ("reset", "step"):
            raise ValueError(f"A native Crafter batch has its own {name}(), and call() has none.")
        if name == "render" and not is_started.all():
            raise ResetNeeded("Call reset() before render().")
        if name == "render":
            pictures = self._pool.view("picture", np.array(envs, np.uint32))
            return tuple(pictures) if self._env.render_mode else (None,) * len(envs)
        if name not in _OF_THE_STATE:
            return super()._call_other(envs, name, args, kwargs)
        games = (self._game_of(env, is_started[env]) for env in envs)
        values = (game if name == "game" else getattr(game, name) for game in games)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in values)

    def set(self, name: str, values: Any) -> None:
        if name in (*_OF_THE_STATE, *ARGUMENTS) or "." in name:
            raise ValueError(
                f"{name} is fixed in a native batch. Pass arguments to make_vec. To edit each "
                "env's game, make them with envbatch.SyncVectorEnv, or pass backend='process'."
            )
        super().set(name, values)

    def _game_of(self, env: int, is_started: bool) -> Any:
        game, fields = transfer.copy_of(self._env.game), transfer.read_fields(self._pool, env)
        game._seed = fields["seed"].item()
        if is_started:
            transfer.pose(game, self._rules, fields)
        return game
