"""The keys and counts in a dictionary that a person may have written."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from envbatch._support.inputs import whole_number


def as_count(name: str, value: Any, lowest: int) -> int:
    """JSON reads 1e6 as a float."""
    is_whole = isinstance(value, float) and value.is_integer()
    return whole_number(name, int(value) if is_whole else value, lowest)


def known_keys(given: Any, names: Iterable[str], owner: str) -> dict[str, Any]:
    """The same values, under the names that the keys are in any letter case."""
    if not isinstance(given, Mapping):
        raise ValueError(f"The settings of {owner} must be a dictionary, not {given!r}.")
    names, values = list(names), {}
    for key, value in given.items():
        name = str(key).strip().lower().replace("-", "_")
        if name not in names:
            likely = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {likely[0]!r}?" if likely else f"It has {', '.join(names)}."
            raise ValueError(f"{owner} has no setting {key!r}. {hint}")
        if name in values:
            raise ValueError(f"{owner} is given {name!r} twice.")
        values[name] = value
    return values
