"""What the engine needs to run a model, once the model has passed every check."""

import hashlib
from typing import Any

import numpy as np

from envbatch._backends.native.rows import Tables
from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.rigid.description import describe
from envbatch._simulators.rigid.features import unsupported_in
from envbatch._simulators.rigid.softness import UnsupportedError
from envbatch._simulators.rigid.tree import Array
from envbatch._simulators.rigid.trial import disagreement

_MOST_DISAGREEMENT = 1e-6
_WAY_OUT = "Leave out physics='fast' to run it on MuJoCo."
# Hundreds of single envs may each have a copy of one model.
_PASSED: dict[tuple[bytes, bool, tuple[int, ...]], Array] = {}
_MOST_REMEMBERED = 32


def fast_tables(
    model: Any,
    precision: str,
    env_name: str,
    may_be_flat: bool = True,
    sensors: tuple[int, ...] = (),
) -> Tables:
    """The engine finds no forces on the bodies of a flat model, and reads only these sensors."""
    mujoco = import_mujoco()
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    key = hashlib.sha256(saved.data).digest(), may_be_flat, sensors
    if (description := _PASSED.get(key)) is None:
        if len(_PASSED) >= _MOST_REMEMBERED:
            _PASSED.clear()
        description = _PASSED[key] = _checked(model, may_be_flat, sensors, env_name)
    bits = np.array(8 * np.dtype(precision).itemsize, np.float64)
    return {"rigid_model": description, "rigid_bits": bits}


def _checked(model: Any, may_be_flat: bool, sensors: tuple[int, ...], env_name: str) -> Array:
    try:
        if features := unsupported_in(model):
            raise UnsupportedError(", ".join(features))
        description = describe(model, may_be_flat, sensors)
    except UnsupportedError as error:
        raise ValueError(
            f"Fast physics cannot run {env_name}, whose model has {error}. {_WAY_OUT}"
        ) from None
    if (found := disagreement(model, description)) > _MOST_DISAGREEMENT:
        raise ValueError(
            f"Fast physics cannot run {env_name}: after one frame from the same state, it differs "
            f"from MuJoCo {import_mujoco().__version__} by {found:.2g}. {_WAY_OUT}"
        )
    return description
