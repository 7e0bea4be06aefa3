"""The parts that settings choose by name. A saved agent names them, and never holds their code."""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

from envbatch._support.inputs import one_of
from envbatch.learn._networks import encoders, q_functions, scalers

# A name, or a dictionary with "name" and the part's own options.
Part = str | Mapping[str, Any] | None

_EVERY_SCALER: dict[str, Callable[..., Any]] = {
    "none": scalers.Scaler,
    "multiply": scalers.Multiply,
    "min_max": scalers.MinMax,
    "standard": scalers.Standard,
}
PARTS: dict[str, dict[str, Callable[..., Any]]] = {
    "encoder": {
        "mlp": encoders.MLP,
        "nature_cnn": encoders.NatureCNN,
        "impala_cnn": encoders.ImpalaCNN,
    },
    "q_function": {"mean": q_functions.Mean, "quantile": q_functions.Quantile},
    "observation_scaler": _EVERY_SCALER | {"pixel": scalers.Pixel},
    "action_scaler": dict(_EVERY_SCALER),
    "reward_scaler": _EVERY_SCALER
    | {"clip": scalers.Clip, "min_max": functools.partial(scalers.MinMax, low=0.0)},
}
_CHOSEN_BY_SPACE = ("encoder", "observation_scaler")
_BUILT_IN = {kind: {"auto", *parts} for kind, parts in PARTS.items()}


def register(kind: str, name: str, factory: Callable[..., Any]) -> None:
    """Let the setting `kind` choose `factory` by `name`. The manual says what it is given."""
    kind = one_of("kind", kind, {each: each for each in PARTS})
    if not isinstance(name, str) or not callable(factory):
        raise TypeError(
            f"register takes a name and a class or function, not {name!r} and {factory!r}."
        )
    if name.lower() in _BUILT_IN[kind]:
        raise ValueError(f"The {kind} {name!r} is built in. Choose another name.")
    PARTS[kind][name] = factory


def checked_part(kind: str, part: Part) -> str | dict[str, Any]:
    options = dict(part) if isinstance(part, Mapping) else {"name": part}
    names = [*["auto"] * (kind in _CHOSEN_BY_SPACE), *PARTS[kind]]
    try:
        name = one_of(kind, options.pop("name", None), {name: name for name in names})
    except ValueError as error:
        raise ValueError(
            f"{error} Register your own first, with envbatch.learn.register."
        ) from None
    try:
        return {"name": name, **json.loads(json.dumps(options))} if options else name
    except TypeError as error:
        raise TypeError(f"The options of {kind} must be JSON values: {error}") from None


def name_of(part: Part) -> str:
    return str(part["name"] if isinstance(part, Mapping) else part)


def make_part(kind: str, part: Part, *arguments: Any, **defaults: Any) -> Any:
    options = {**defaults, **(part if isinstance(part, Mapping) else {})}
    options.pop("name", None)
    try:
        return PARTS[kind][name_of(part)](*arguments, **options)
    except TypeError as error:
        raise ValueError(f"The {kind} {part} cannot be made: {error}") from error
