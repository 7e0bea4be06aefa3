"""`call`, `get_attr` and `set_attr` for Atari. No env of ale-py's stands behind these."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._families.atari.games import ROW
from envbatch._families.atari.library import import_ale
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.selection import rows_of

_RAM_BYTES = 128
_COUNTERS = ("frame_number", "episode_frame_number")
_METHODS = ("render", "get_action_meanings")


class AtariAttributes(Attributes):
    def __init__(
        self, pool: _core.Pool, games: Sequence[Mapping[str, Any]], seeds: SeedRecord
    ) -> None:
        """`games` has the attributes that never change."""
        super().__init__(pool, ROW, [], seeds)
        self._games = games

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        ids, is_started = np.array(envs, np.uint32), self._is_started()
        if name not in ("ram", "lives", *_COUNTERS, *_METHODS, *self._games[0]):
            raise AttributeError(
                f"Native Atari envs have no attribute {name!r}. They have ram, lives, "
                f"{', '.join((*_COUNTERS, *_METHODS))}, np_random and their arguments. To save "
                "and load states, use envs.snapshot() and envs.restore()."
            )
        if args or kwargs:
            raise TypeError(f"{name} takes no arguments.")

        if name == "render":
            return self._render(ids, is_started)
        if name == "get_action_meanings":
            rows, action = self._pool.view("actions", ids).tolist(), import_ale().Action
            return tuple([action(code).name for code in row if code >= 0] for row in rows)
        if name in self._games[0]:
            return tuple(self._games[env % len(self._games)][name] for env in envs)
        values = (
            self._pool.read([name], ids)[name] if name in _COUNTERS else self._pool.view(name, ids)
        )
        each = values if name == "ram" else values.tolist()
        return tuple(value if ok else None for value, ok in zip(each, is_started[ids], strict=True))

    def set(self, name: str, values: Any) -> None:
        if name in ("lives", *_COUNTERS, *_METHODS):
            raise ValueError(f"{name} cannot be set. Of a game's state, only 'ram' can.")
        if name != "ram":
            return super().set(name, values)
        ram = self._checked_ram(values)
        if not self._is_started().all():
            raise ResetNeeded("Call reset() before setting ram, as it would overwrite it.")
        self._pool.write({"ram": ram}, None)

    def _render(
        self, ids: NDArray[np.uint32], is_started: NDArray[np.bool_]
    ) -> tuple[NDArray[np.uint8], ...]:
        if self._games[0]["render_mode"] is None:
            raise RuntimeError("To render, pass render_mode='rgb_array' to make_vec.")
        if not is_started.all():
            raise ResetNeeded("Call reset() before render().")
        images, heights = self._pool.view("image", ids), self._pool.view("rows", ids)
        return tuple(image[:rows] for image, rows in zip(images, heights, strict=True))

    def _checked_ram(self, values: Any) -> NDArray[np.uint8]:
        if isinstance(values, bytes | bytearray):
            values = list(values)
        ram = rows_of("ram", values, (_RAM_BYTES,), self._num_envs, whole=True)
        if len(wrong := ram[(ram < 0) | (ram > 255)]):
            raise ValueError(f"ram takes values from 0 to 255, not {wrong[0]}.")
        return ram.astype(np.uint8, order="C")
