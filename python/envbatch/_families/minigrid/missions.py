"""The texts behind the numbers that a batch's engine has for missions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Missions:
    """After the level's own come those that a program has set."""

    def __init__(self, of_the_level: Sequence[str], num_envs: int) -> None:
        self.of_the_level, self._usual = of_the_level, len(of_the_level)
        self._numbers = {text: number for number, text in enumerate(of_the_level)}
        self._texts = np.array(of_the_level, object)
        self._only = (of_the_level[0],) * num_envs if self._usual == 1 else None

    def texts(self, numbers: NDArray[np.int32]) -> tuple[str, ...]:
        if self._only is not None:
            return self._only[: len(numbers)]
        return tuple(self._texts.take(numbers).tolist())

    def text_in(self, number: int, own_text: Sequence[int]) -> str:
        """From an env's two fields, which may have come from another batch."""
        if number < self._usual:
            return str(self._texts[max(number, 0)])
        return bytes(own_text).decode(errors="replace")

    def fields_for(self, text: Any) -> dict[str, Any]:
        if not isinstance(text, str):
            raise ValueError(f"its mission is {text!r}, not text")
        if text not in self._numbers:
            number = self._numbers[text] = len(self._numbers)
            if number == len(self._texts):
                self._texts = np.concatenate([self._texts] * 2)
            self._texts[number], self._only = text, None
        number = self._numbers[text]
        own = text.encode(errors="replace") if number >= self._usual else b""
        return {"mission": number, "own_mission": [*own]}
