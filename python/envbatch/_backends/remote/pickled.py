"""The snapshot of a Python env, which docs/formats.md describes."""

import pickle
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.utils import EzPickle

from envbatch._single.lifting import layers_of
from envbatch._single.link import link_of
from envbatch._support import pickling
from envbatch._support.inputs import true_or_false
from envbatch._vector.contract import PHASES
from envbatch._vector.errors import about_snapshot
from envbatch._vector.snapshots import PICKLED_MAGIC, sealed, unsealed

_VERSION = b"1"


def pack(env: gymnasium.Env[Any, Any], observation: Any, is_lost: bool = False) -> bytes:
    for layer in layers_of(env):
        if isinstance(layer, EzPickle) and link_of(layer) is None:
            raise TypeError(
                f"{type(layer).__name__} is an EzPickle, so its pickle holds only its arguments "
                "and not its state. Such an env has no snapshots."
            )
    return pickling.by_value((env, observation, is_lost))


def unpack(body: bytes, ours: gymnasium.Env[Any, Any]) -> tuple[Any, Any, bool]:
    """What was packed, if it can take the place of `ours`."""
    restored, observation, is_lost = pickle.loads(body)
    names = [type(each.unwrapped).__qualname__ for each in (restored, ours)]
    if names[0] != names[1]:
        raise ValueError(f"the snapshot is of another env: {names[0]}, not {names[1]}.")
    for name in ("observation_space", "action_space"):
        if getattr(restored, name) != getattr(ours, name):
            raise ValueError(f"the snapshot is of an env with another {name}.")
    return restored, observation, is_lost


def dump(phase: bytes, pickled: bytes) -> bytes:
    return sealed(b" ".join((PICKLED_MAGIC, _VERSION, phase)) + b"\n" + pickled)


def load_all(snapshots: Sequence[Any], allow_pickle: bool) -> list[tuple[bytes, bytes]]:
    loaded = [load(snapshot, index) for index, snapshot in enumerate(snapshots)]
    if not true_or_false("allow_pickle", allow_pickle):
        raise ValueError(
            "The snapshots of Python envs are pickles, which can run any code. If you trust "
            "these, pass allow_pickle=True."
        )
    return loaded


def load(snapshot: Any, index: int) -> tuple[bytes, bytes]:
    """The phase and the pickle, which is not opened here."""
    header, _, pickled = unsealed(snapshot, index, PICKLED_MAGIC).partition(b"\n")
    _, version, phase = [*header.split(b" ", 2), b"", b""][:3]
    if version != _VERSION:
        problem = (
            f"has format version {version[:20].decode('latin-1')!r}, which needs a newer envbatch"
        )
    elif phase not in PHASES:
        problem = "is damaged: its phase is unknown"
    else:
        return phase, pickled
    raise about_snapshot(ValueError, index, problem)
