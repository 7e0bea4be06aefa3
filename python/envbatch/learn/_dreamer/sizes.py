"""The paper's sizes, which are named for about how many parameters they have."""

from typing import NamedTuple

# The recurrent state has so many blocks, and the stochastic state so many categorical variables.
BLOCKS, VARIABLES = 8, 32
_PAPERS_RATE = 4e-5


class Size(NamedTuple):
    # Of a dense layer. Everything else follows from it.
    width: int
    learning_rate: float = _PAPERS_RATE

    @property
    def classes(self) -> int:
        return self.width // 16

    @property
    def channels(self) -> list[int]:
        return [self.width // 16 * factor for factor in (2, 3, 4, 4)]


SIZES = {
    # For a CPU, which has time for a few thousand updates and not for a million.
    "1m": Size(64, 2e-3),
    "12m": Size(256),
    "25m": Size(384),
    "50m": Size(512),
    "100m": Size(768),
    "200m": Size(1024),
    "400m": Size(1536),
}
