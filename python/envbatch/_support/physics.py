"""The two arguments that choose fast physics. They travel with an env's own arguments."""

from collections.abc import Mapping
from typing import Any

from envbatch._support.inputs import one_of

_NAMES = ("physics", "precision")
_IS_FAST = {"reference": False, "fast": True}
_PRECISIONS = {name: name for name in ("float64", "float32")}


def precision_in(arguments: Mapping[str, Any]) -> str | None:
    """That of fast physics, or None if they do not ask for it."""
    physics, precision = (arguments.get(name) for name in _NAMES)
    is_fast = physics is not None and one_of("physics", physics, _IS_FAST)
    if precision is not None and not isinstance(precision, str):
        # A dtype of NumPy's or torch's.
        precision = getattr(precision, "__name__", str(precision).removeprefix("torch."))
    precision = one_of("precision", precision or "float64", _PRECISIONS)
    if not is_fast and precision != "float64":
        raise ValueError(f"precision={precision!r} needs physics='fast'. MuJoCo has only float64.")
    return precision if is_fast else None


def arguments_for(precision: str | None) -> dict[str, Any]:
    """The fewest that ask for it."""
    if precision is None:
        return {}
    return {"physics": "fast"} | ({} if precision == "float64" else {"precision": precision})


def without_physics(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in _NAMES}
