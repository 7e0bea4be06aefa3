"""What `ale.cloneState` gives on our emulator, with the methods of ale-py's `ALEState`."""

from dataclasses import dataclass

from envbatch import _core

_VERSION = 1
# The fields that ale-py's states lack, and so leave as they are when they are restored.
_NEVER_IN_ALE = ["screen", "previous_screen", "screen_dimmed", "sticky_action", "paddle_turn"]
_STICKY_GENERATOR = ["sticky_random_words", "sticky_random_draws"]


@dataclass(frozen=True, repr=False)
class SavedState:
    # Stored pickles name this class and its fields.
    version: int
    game: str
    left_out: tuple[str, ...]
    fields: bytes
    mode: int
    difficulty: int
    frame_number: int
    episode_frame_number: int

    @classmethod
    def of(
        cls, emulator: _core.Emulator, game: str, with_generator: bool, is_whole: bool = False
    ) -> "SavedState":
        left_out = _NEVER_IN_ALE * (not is_whole) + _STICKY_GENERATOR * (not with_generator)
        switches = emulator.mode(), emulator.difficulty()
        counts = emulator.frame_number(), emulator.episode_frame_number()
        return cls(_VERSION, game, tuple(left_out), emulator.save(left_out), *switches, *counts)

    def restore(self, emulator: _core.Emulator, game: str) -> None:
        if self.version != _VERSION:
            raise ValueError(f"This state has version {self.version}; it needs a newer envbatch.")
        if self.game != game:
            raise ValueError(f"This state is of {self.game}, and the env plays {game}.")
        try:
            emulator.restore(self.fields, self.left_out)
            emulator.set_mode(self.mode)
        except ValueError as error:
            raise ValueError(f"This state is damaged: {error}.") from None

    def equals(self, other: object) -> bool:
        return self == other

    def getCurrentMode(self) -> int:
        return self.mode

    def getDifficulty(self) -> int:
        return self.difficulty

    def getFrameNumber(self) -> int:
        return self.frame_number

    def getEpisodeFrameNumber(self) -> int:
        return self.episode_frame_number

    def serialize(self) -> bytes:
        return self.fields
