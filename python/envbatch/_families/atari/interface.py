"""What a single env has as its `ale`: the calls of ale-py's `ALEInterface`, on our emulator."""

import contextlib
import functools
import operator
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._families.atari.library import import_ale
from envbatch._families.atari.saved_state import SavedState
from envbatch._single.link import Link
from envbatch._support import hardware

_WIDTH, _RAM_BYTES = 160, 128
# Any other setting must stay as ale-py has it, or the game is handed to ale-py's emulator.
_FOLLOWED = ("random_seed", "repeat_action_probability", "max_num_frames_per_episode")
_GETTERS = {
    "setBool": "getBool",
    "setInt": "getInt",
    "setFloat": "getFloat",
    "setString": "getString",
}
_OF_THE_ORIGINAL = (*_GETTERS.values(), "setLoggerMode", "isSupportedROM")


@dataclass(frozen=True)
class _Cartridge:
    game: str
    mode: int | None
    difficulty: int | None
    sticky_probability: float
    most_frames: int


@functools.lru_cache(maxsize=16)
def _prototype(cartridge: _Cartridge, instruction_set: str) -> _core.Emulator:
    """Its copies share the decoded ROM, and the part of a reset that no seed changes."""
    rom = Path(import_ale().roms.get_rom_path(cartridge.game)).read_bytes()
    game, *rest = vars(cartridge).values()
    return _core.Emulator(instruction_set, game, rom, *rest)


def _setter(name: str) -> Callable[["Interface", str, Any], None]:
    def set_value(self: "Interface", key: str, value: Any) -> None:
        read = functools.partial(getattr(self.original, _GETTERS[name]), key)
        default = self._settings[key][2] if key in self._settings else read()
        getattr(self.original, name)(key, value)
        self._settings[key] = name, read(), default

    return set_value


class Interface:
    _cartridge: _Cartridge

    def __init__(self, original: Any) -> None:
        # It checks and keeps the settings, and has no ROM.
        self.original = original
        # The method that set each, its value and its default.
        self._settings: dict[str, tuple[str, Any, Any]] = {}
        # It is made when it is first needed, as a mode and a seeded reset usually follow a ROM.
        self._emulator: _core.Emulator | None = None
        self._seed = 0
        self._link: weakref.ref[Link] | None = None

    setBool, setInt, setFloat, setString = map(_setter, _GETTERS)

    def __getattr__(self, name: str) -> Any:
        if name in _OF_THE_ORIGINAL:
            return getattr(self.original, name)
        raise AttributeError(
            f"envbatch's emulator has no {name}. Make this env with gymnasium.make, outside "
            "envbatch, to get ale-py's."
        )

    def loadROM(self, path: str | os.PathLike[str]) -> None:
        if self._link is not None and (link := self._link()) is not None:
            link.lend("ale")
        game, original = Path(path).stem, self.original
        is_usual = all(
            key in _FOLLOWED or value == default
            for key, (_, value, default) in self._settings.items()
        )
        if not is_usual or not _is_stock_rom(game, path):
            original.loadROM(path)
            self.__class__ = _Original  # type: ignore[assignment]
            return
        probability = original.getFloat("repeat_action_probability")
        most_frames = original.getInt("max_num_frames_per_episode")
        self._cartridge = _Cartridge(game, None, None, probability, most_frames)
        seed = original.getInt("random_seed")
        self._seed = int.from_bytes(os.urandom(4), "little") if seed == -1 else seed % 2**32
        self._emulator = None

    def emulator_for(self, link: Link) -> _core.Emulator:
        """The link hears when another takes its place."""
        self._link = weakref.ref(link)
        return self._running()

    def reset_game(self) -> None:
        if self._emulator is None:
            self._start(and_reset=True)
        else:
            self._emulator.reset()

    def act(self, action: Any, paddle_strength: float = 1.0) -> int:
        return self._running().act(
            operator.index(getattr(action, "value", action)), paddle_strength
        )

    def game_over(self, with_truncation: bool = True) -> bool:
        return self._running().terminated() or (with_truncation and self.game_truncated())

    def game_truncated(self) -> bool:
        return self._running().truncated()

    def lives(self) -> int:
        return self._running().lives()

    def getFrameNumber(self) -> int:
        return self._running().frame_number()

    def getEpisodeFrameNumber(self) -> int:
        return self._running().episode_frame_number()

    def getMinimalActionSet(self) -> list[Any]:
        return list(map(import_ale().Action, self._facts()[0]))

    def getLegalActionSet(self) -> list[Any]:
        return list(map(import_ale().Action, self._facts()[1]))

    def getAvailableModes(self) -> list[int]:
        return self._facts()[2]

    def getAvailableDifficulties(self) -> list[int]:
        return self._facts()[3]

    def setMode(self, mode: int) -> None:
        if mode not in self.getAvailableModes():
            raise RuntimeError(f"The game's modes are {self.getAvailableModes()}, not {mode}.")
        if self._emulator is None:
            self._cartridge = replace(self._cartridge, mode=int(mode))
        else:
            self._emulator.set_mode(mode)

    def setDifficulty(self, difficulty: int) -> None:
        if difficulty not in (choices := self.getAvailableDifficulties()):
            raise RuntimeError(f"The game's difficulties are {choices}, not {difficulty}.")
        if self._emulator is None:
            self._cartridge = replace(self._cartridge, difficulty=int(difficulty))
        else:
            self._emulator.set_difficulty(difficulty)

    def getRAMSize(self) -> int:
        return _RAM_BYTES

    def getRAM(self, buffer: NDArray[np.uint8] | None = None) -> NDArray[np.uint8] | None:
        return _filled(self._running().read_ram, (_RAM_BYTES,), buffer)

    def setRAM(self, index: int, value: int) -> None:
        self._running().write_ram(index, value)

    def getScreenDims(self) -> tuple[int, int]:
        return self._facts()[4], _WIDTH

    def getScreen(self, buffer: NDArray[np.uint8] | None = None) -> NDArray[np.uint8] | None:
        return _filled(self._running().read_screen, self.getScreenDims(), buffer)

    def getScreenGrayscale(
        self, buffer: NDArray[np.uint8] | None = None
    ) -> NDArray[np.uint8] | None:
        return _filled(functools.partial(self._running().draw, True), self.getScreenDims(), buffer)

    def getScreenRGB(self, buffer: NDArray[np.uint8] | None = None) -> NDArray[np.uint8] | None:
        draw = functools.partial(self._running().draw, False)
        return _filled(draw, (*self.getScreenDims(), 3), buffer)

    def cloneState(self, include_rng: bool = False) -> SavedState:
        return SavedState.of(self._running(), self._cartridge.game, bool(include_rng))

    def cloneSystemState(self) -> SavedState:
        return self.cloneState(include_rng=True)

    def restoreState(self, state: SavedState) -> None:
        if not isinstance(state, SavedState):
            raise TypeError(
                f"envbatch's emulator restores only the states that it has cloned, not {state!r}."
            )
        state.restore(self._running(), self._cartridge.game)

    restoreSystemState = restoreState

    def copy(self) -> "Interface":
        twin: Interface = object.__new__(Interface)
        twin.__setstate__(self.__getstate__())
        return twin

    def __getstate__(self) -> dict[str, Any]:
        emulator = self._emulator
        return {
            "settings": dict(self._settings),
            "cartridge": dict(vars(self._cartridge)),
            "seed": self._seed,
            "game": emulator and SavedState.of(emulator, self._cartridge.game, True, True),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Interface.__init__(self, import_ale().ALEInterface())
        for key, (name, value, _) in state["settings"].items():
            getattr(self, name)(key, value)
        self._cartridge, self._seed = _Cartridge(**state["cartridge"]), state["seed"]
        if state["game"] is not None:
            state["game"].restore(self._start(and_reset=True), self._cartridge.game)

    def _facts(self) -> tuple[list[int], list[int], list[int], list[int], int]:
        return _core.atari_facts(self._cartridge.game)

    def _running(self) -> _core.Emulator:
        return self._emulator or self._start(and_reset=False)

    def _start(self, and_reset: bool) -> _core.Emulator:
        self._emulator = _prototype(self._cartridge, hardware.instruction_set()).copy()
        self._emulator.load(self._seed, and_reset)
        return self._emulator


class _Original:
    """What an interface becomes when its game needs ale-py's emulator."""

    original: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def copy(self) -> Any:
        raise TypeError("This env now runs on ale-py's emulator, which cannot be copied.")


def _is_stock_rom(game: str, path: str | os.PathLike[str]) -> bool:
    with contextlib.suppress(OSError):
        return game in _core.atari_games() and os.path.samefile(path, _rom_path(game))
    return False


@functools.cache
def _rom_path(game: str) -> Path:
    return Path(import_ale().roms.get_rom_path(game))


def _filled(
    fill: Callable[[NDArray[np.uint8]], None],
    shape: tuple[int, ...],
    buffer: NDArray[np.uint8] | None,
) -> NDArray[np.uint8] | None:
    """As in ale-py, a call with a buffer gives nothing."""
    target = np.empty(shape, np.uint8) if buffer is None else buffer
    fill(target)
    return target if buffer is None else None
