"""A single env. Its state stays in the engine until Python needs the package's own objects."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from envbatch import _core
from envbatch._families.crafter import transfer
from envbatch._families.crafter.trial import tried_description
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, Values, attributes_of
from envbatch._support import hardware

_POSITION = np.zeros(2, np.int64)


class GameLink(EnvLink):
    kept = ("_picture",)

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        self._game = game = attributes_of(owner)["game"]
        if type(game).__module__ != f"{__package__}.game":
            raise ValueError("its game was replaced")
        description = tried_description(game)
        super().__init__(owner, options)
        self._rules = rules = description.rules
        self._layer = _core.CrafterLayer(
            self.chain, description.tables, description.blobs, hardware.instruction_set()
        )
        examples = {
            "inventory": (dict.fromkeys(rules.items, 0), len(rules.items)),
            "achievements": (dict.fromkeys(rules.achievements, 0), len(rules.achievements)),
            "discount": (1.0, 1),
            "semantic": (game._world._mat_map, game._world._mat_map.size),
            "player_pos": (_POSITION, _POSITION.size),
            "reward": (0.0, 1),
        }
        entries, offset = [], 0
        for key, (example, size) in examples.items():
            entries.append((key, offset, example))
            offset += size
        self.chain.set_infos([entries, entries])
        self._generator = np.random.default_rng(0)
        # Whether the layer or the package's game has moved on without the other.
        self._is_layer_behind, self._is_game_behind = True, False
        self._is_in_own_code = False

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        return (*cls.kept, "game")

    def generator(self) -> Any:
        """The game never draws from `np_random`."""
        return self._generator

    def before_reading(self, name: str) -> None:
        if name != "game":
            super().before_reading(name)
        elif not self._is_in_own_code:
            # There is no telling when the script may read or edit what it has taken.
            self.release("the script has taken its game, whose objects only the package can step")

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if values["game"] is not self._game:
            raise ValueError("its game was replaced")
        if self._is_layer_behind:
            has_started = self._game._player is not None
            self._write(transfer.fields_of(self._game, self._rules), has_started)
            self._is_layer_behind = False
        return self._layer, None

    def unload(self, values: Values) -> None:
        values["_picture"], self._is_game_behind = self._layer.picture(), True

    def run_python(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # The package takes a second over a reset, so a seeded one is native too.
        is_reset = method is self.plain.reset and kwargs.keys() == {"seed", "options"}
        if is_reset and (result := self._reset_natively(args[0], kwargs["seed"])):
            return result
        self._update_game()
        was_in_own_code, self._is_in_own_code = self._is_in_own_code, True
        self._is_layer_behind = True
        try:
            return method(*args, **kwargs)
        finally:
            self._is_in_own_code = was_in_own_code

    def release(self, reason: str) -> None:
        self._update_game()
        super().release(reason)

    def state(self, values: Values) -> Values:
        self._update_game()
        return values

    @classmethod
    def revived(cls, plain: type, state: Values) -> Values:
        # A shallow copy of the env must not share its game.
        return state | {"game": transfer.copy_of(state["game"])}

    def _reset_natively(self, owner: Any, seed: int | None) -> Any:
        gymnasium.Env.reset(owner, seed=seed)
        self.refresh()
        if not self.slot.is_ready:
            return None
        if seed is not None:
            self._write(transfer.seed_fields(seed, 0), has_started=False)
        return self.slot.reset(True)

    def _write(self, fields: transfer.Fields, has_started: bool) -> None:
        self._layer.write({name: each.tobytes() for name, each in fields.items()}, has_started)

    def _update_game(self) -> None:
        self.lend()
        if self._is_game_behind:
            transfer.pose(self._game, self._rules, self._layer.read())
            self._is_game_behind = False
