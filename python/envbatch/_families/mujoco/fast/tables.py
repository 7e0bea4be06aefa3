"""What the engine needs to run a model, once the model has passed every check."""

import hashlib
from typing import Any

import numpy as np

from envbatch._backends.native.rows import Tables
from envbatch._families.mujoco.fast.description import describe
from envbatch._families.mujoco.fast.features import unsupported_in
from envbatch._families.mujoco.fast.softness import UnsupportedError
from envbatch._families.mujoco.fast.tree import Array
from envbatch._families.mujoco.fast.trial import disagreement
from envbatch._families.mujoco.library import import_mujoco

# They observe the forces on bodies, which the engine does not find for a flat model.
_NEVER_FLAT = ("ant", "humanoid", "humanoidstandup")
_MOST_DISAGREEMENT = 1e-6
_WAY_OUT = "Leave out physics='fast' to run it on MuJoCo."
# Hundreds of single envs may each have a copy of one model.
_PASSED: dict[tuple[bytes, bool], Array] = {}
_MOST_REMEMBERED = 32


def fast_tables(model: Any, task: str, precision: str, env_name: str) -> Tables:
    mujoco = import_mujoco()
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    key = hashlib.sha256(saved.data).digest(), task not in _NEVER_FLAT
    if (description := _PASSED.get(key)) is None:
        if len(_PASSED) >= _MOST_REMEMBERED:
            _PASSED.clear()
        description = _PASSED[key] = _checked(model, key[1], env_name)
    bits = np.array(8 * np.dtype(precision).itemsize, np.float64)
    return {"rigid_model": description, "rigid_bits": bits}


def _checked(model: Any, may_be_flat: bool, env_name: str) -> Array:
    try:
        if features := unsupported_in(model):
            raise UnsupportedError(", ".join(features))
        description = describe(model, may_be_flat)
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
