"""Snapshots that workers have taken, which are pickles of MiniGrid's own envs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium

from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._backends.remote import pickled
from envbatch._families.minigrid.attributes import CannotHold, GridAttributes
from envbatch._families.minigrid.from_fields import Values
from envbatch._families.minigrid.to_fields import Fields
from envbatch._single.lifting import layers_of
from envbatch._single.link import plain_class
from envbatch._vector.contract import PHASES
from envbatch._vector.errors import about_snapshot
from envbatch._vector.snapshots import PICKLED_MAGIC

_CHECKERS = (gymnasium.wrappers.OrderEnforcing, gymnasium.wrappers.PassiveEnvChecker)
# Of the attributes that a new env has too, those that only its renderer reads.
_OF_PICTURES = ("highlight", "tile_size", "agent_pov", "screen_size")


@dataclass(frozen=True)
class Opened:
    fields: Fields
    seed: int
    notes: Values
    # What `set_attr` had given it.
    extras: Values


def is_one(snapshot: Any) -> bool:
    is_bytes = isinstance(snapshot, bytes | bytearray | memoryview)
    return is_bytes and bytes(snapshot[: len(PICKLED_MAGIC)]) == PICKLED_MAGIC


def open_all(
    snapshots: Sequence[bytes], allow_pickle: bool, ours: ReferenceEnv, attributes: GridAttributes
) -> list[Opened]:
    opened = []
    for index, (phase, body) in enumerate(pickled.load_all(snapshots, allow_pickle)):
        try:
            env = pickled.unpack(body, ours)[0]
        except ValueError as error:
            problem = f"does not fit: {str(error).rstrip('.')}"
            raise about_snapshot(ValueError, index, problem) from None
        try:
            opened.append(_opened(env, phase, ours, attributes))
        except ValueError as error:
            raise CannotHold(f"in snapshot {index} {error}") from None
    return opened


def _wrappers_of(env: Any) -> list[tuple[type, Any]]:
    wrappers = (each for each in layers_of(env)[:-1] if plain_class(each) not in _CHECKERS)
    return [(plain_class(each), getattr(each, "_max_episode_steps", None)) for each in wrappers]


def _opened(env: Any, phase: bytes, ours: ReferenceEnv, attributes: GridAttributes) -> Opened:
    if _wrappers_of(env) != _wrappers_of(ours):
        raise ValueError("it has other wrappers or another max_episode_steps")
    values = vars(env.unwrapped)
    fields = attributes.fields_for(values, {}) | attributes.generator_fields(env.np_random)
    fields |= {"phase": PHASES.index(phase), "has_start": 0}
    fields["elapsed_steps"] = getattr(env, "_elapsed_steps", values.get("step_count")) or 0

    usual = {name for layer in layers_of(ours) for name in vars(layer)} - attributes.extras.keys()
    extras = {
        name: value
        for name, value in (values | vars(env)).items()
        if name not in usual and name[0] != "_" and name != "env" and not attributes.holds(name)
    }
    extras |= {name: values[name] for name in _OF_PICTURES}
    return Opened(fields, env.np_random_seed, attributes.notes_in(values), extras)
