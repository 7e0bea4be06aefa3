"""Values as people have them, made plain."""

import math
import numbers
import operator
import re
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_Choice = TypeVar("_Choice")


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def without_tensors(value: Any) -> Any:
    """The value with each torch tensor in it replaced by an array, so no graph is kept alive."""
    if is_tensor(value):
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()  # NumPy has no bfloat16
        return value.numpy(force=True)
    if isinstance(value, list | tuple) and value and is_tensor(value[0]):
        return [without_tensors(item) for item in value]
    return value


def as_array(value: Any) -> NDArray[Any]:
    return np.asarray(without_tensors(value))


def whole_number(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}.") from None
    if number < lowest or (highest is not None and number > highest):
        allowed = f"at least {lowest}" if highest is None else f"from {lowest} to {highest:,}"
        raise ValueError(f"{name} must be {allowed}, not {number:,}.")
    return number


def true_or_false(name: str, value: Any) -> bool:
    # The text "false" from a config file would otherwise count as true.
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def one_of(name: str, value: Any, choices: Mapping[str, _Choice]) -> _Choice:
    """The choice that `value` is or names, whatever its letter case and word separators."""

    def letters(text: Any) -> str:
        return re.sub(r"[\s_-]", "", str(text)).lower()

    for label, choice in choices.items():
        if value is choice or letters(value) == letters(label):
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def real_number(name: str, value: Any, lowest: float, highest: float = 1e30) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {value!r}.") from None
    if not lowest <= number <= highest:
        allowed = f"at least {lowest:g}" if highest == 1e30 else f"from {lowest:g} to {highest:g}"
        raise ValueError(f"{name} must be {allowed}, not {number}.")
    return number


def seconds(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}.")
    if not 0 < float(value) <= math.inf:
        raise ValueError(f"{name} must be a positive number of seconds, not {value}.")
    return float(value)


def time_limit(value: Any) -> int | None:
    """Gymnasium takes -1 for no limit."""
    return None if value in (None, -1) else whole_number("max_episode_steps", value, 1)
