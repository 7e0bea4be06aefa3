"""How a native env corresponds to the class that it stands in for: its reference env."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import as_array, whole_number

Tables = dict[str, NDArray[np.float64]]


class NotNative(ValueError):
    """Says why only worker processes can run an env."""


@dataclass(frozen=True)
class Attribute:
    """An attribute of the reference env whose value lives in fields of the native one."""

    name: str
    fields: tuple[str, ...]
    from_fields: Callable[..., Any]
    to_fields: Callable[[Any], Sequence[Any]]
    # The dimensions of one env's value. An array with one more holds a value for each env.
    ndim: int = 0


@dataclass(frozen=True)
class Row:
    entry_point: str
    # The name of the C++ file.
    kind: str
    # The constructor arguments that the native env follows.
    arguments: tuple[str, ...] = ()
    # Copied from a new reference env, so the defaults are always those of the installed Gymnasium.
    constants: tuple[Attribute, ...] = ()
    state: tuple[Attribute, ...] = ()
    # Attributes that went into the tables, and so cannot be set afterwards.
    fixed: tuple[str, ...] = ()
    # For single envs: those of the fixed attributes that the reference's own steps read; those
    # that are None until it has terminated; and a reward of its usual type, given the env and one.
    stepped_by: tuple[str, ...] = ()
    after_the_end: tuple[str, ...] = ()
    usual_reward: Callable[[Any, Any], Any] = lambda env, reward: reward
    tables: Callable[[Sequence[Any]], Tables] = lambda reference_envs: {}
    # If the arguments give every env a map of its own: a function that draws one, as arguments.
    map_maker: Callable[[Mapping[str, Any]], Callable[[], dict[str, Any]] | None] = lambda _: None
    # The intervals that a reset draws from, given the reset options.
    start_ranges: Callable[..., Sequence[tuple[float, float]]] = lambda: ()


# By entry point. The families fill it, and a pickle of their envs finds its row here.
ROWS: dict[str, Row] = {}


def number(name: str, field: str | None = None) -> Attribute:
    return Attribute(name, (field or name,), float, lambda value: [_real(value)])


def numbers(*names: str) -> tuple[Attribute, ...]:
    return tuple(number(name) for name in names)


def integer(name: str, field: str | None = None) -> Attribute:
    return Attribute(name, (field or name,), int, lambda value: [whole_number(name, value, 0)])


def flag(name: str, field: str | None = None) -> Attribute:
    return Attribute(name, (field or name,), bool, lambda value: [bool(value)])


def vector(name: str, *fields: str, collect: Callable[[Any], Any] = np.array) -> Attribute:
    return Attribute(
        name, fields, lambda *values: collect(values), lambda values: reals(values, len(fields)), 1
    )


def reals(values: Any, count: int) -> list[float]:
    if as_array(values).shape != (count,):
        raise ValueError(f"it takes {count} numbers")
    return [_real(value) for value in values]


def _real(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError("it takes a number, not text")
    return float(value)
