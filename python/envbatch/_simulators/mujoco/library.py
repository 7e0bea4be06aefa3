"""The installed MuJoCo: whether we can use it, and where its functions are."""

import contextlib
import ctypes
import functools
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from envbatch._backends.native.rows import NotNative
from envbatch._simulators.mujoco.opengl import WAY_OUT
from envbatch._support.extras import require_extra

# Addresses and sizes, for each of the engine's workspaces.
Loans = dict[str, list[tuple[int, int]]]

_OLDEST, _TOO_NEW = (3, 3), (5, 0)
_FUNCTIONS = (
    "mj_step",
    "mj_forward",
    "mj_resetData",
    "mj_rnePostConstraint",
    "mj_getState",
    "mj_setState",
    *("mj_step1", "mj_step2", "mj_checkPos", "mj_checkVel", "mj_kinematics", "mj_comPos"),
    *("mj_comVel", "mj_subtreeVel", "mj_sensorPos", "mj_sensorVel"),
)
# MuJoCo's Python bindings catch a thread's errors through these. A version has one or the other.
_LOG_HOOK = "_mjPRIVATE_setTlsLogHandler"
_OLDER_HOOKS = tuple(
    f"_mjPRIVATE__{verb}_tls_{kind}_fn" for verb in ("get", "set") for kind in ("error", "warning")
)
_REACH = 320
_CALLBACKS = ("act_bias", "act_dyn", "act_gain", "contactfilter", "control", "passive", "sensor")


class _OutOfReach(NotNative, ImportError):
    """Workers need none of these functions."""


def import_mujoco() -> Any:
    require_extra("mujoco", "mujoco", "imageio")
    try:
        mujoco = importlib.import_module("mujoco")
    except (AttributeError, OSError, RuntimeError) as error:
        # The import loads the OpenGL library that MUJOCO_GL names, and fails obscurely without it.
        if not (backend := os.environ.get("MUJOCO_GL")):
            raise
        raise ImportError(
            f"MuJoCo cannot be imported with MUJOCO_GL={backend} ({error}). {WAY_OUT} Unset "
            "MUJOCO_GL if you do not render.",
            name="mujoco",
        ) from error
    version = tuple(map(int, re.findall(r"\d+", mujoco.__version__)[:2]))
    if not _OLDEST <= version < _TOO_NEW:
        raise _unsupported(mujoco, "it takes 3.3 to 4.x")
    return mujoco


def function_addresses() -> Loans:
    mujoco = import_mujoco()
    for name in _CALLBACKS:
        if getattr(mujoco, f"get_mjcb_{name}")() is not None:
            raise ValueError(
                f"MuJoCo's callback mjcb_{name} is set, and native envs cannot run it: they share "
                "their MjData. Workers inherit it with backend='process' and "
                "vector_kwargs={'context': 'fork'}."
            )
    library = _library()
    names = (*_FUNCTIONS, _LOG_HOOK, *_OLDER_HOOKS, "mjcb_time")
    found = {name: _address(library, name) for name in names}
    needed = (*_FUNCTIONS, *(() if found[_LOG_HOOK] else _OLDER_HOOKS))
    if missing := [name for name in needed if not found[name]]:
        raise _OutOfReach(f"MuJoCo {mujoco.__version__} does not export {missing[0]}.")
    # NumPy's manual shows this as the way to reach its distributions from C.
    distributions = ctypes.CDLL(np.random._generator.__file__)
    found["random_standard_normal"] = _address(distributions, "random_standard_normal")
    if not found["random_standard_normal"]:
        raise _OutOfReach(f"NumPy {np.__version__} does not export random_standard_normal.")
    return {name: [(address, 0)] for name, address in found.items()}


def callback_addresses() -> list[tuple[int, int]]:
    """Of the variables that hold MuJoCo's callbacks."""
    return [(_address(_library(), f"mjcb_{name}"), 0) for name in _CALLBACKS]


def loan_of(array: Any, name: str) -> tuple[int, int]:
    if array.dtype != np.float64 or not array.flags.c_contiguous:
        raise ImportError(f"envbatch needs a MuJoCo whose {name} is an array of float64.")
    return array.ctypes.data, array.size


def timestep_of(model: Any) -> list[tuple[int, int]]:
    return option_of(model, "timestep")


def time_of(data: Any) -> list[tuple[int, int]]:
    return number_of(data, "time")


def option_of(model: Any, name: str) -> list[tuple[int, int]]:
    """A loan of the number itself, which the bindings give only as a copy."""
    return [(model.opt.gravity.ctypes.data + _distance_from_gravity(name), 1)]


def number_of(data: Any, name: str) -> list[tuple[int, int]]:
    return [(data.energy.ctypes.data + _distance_from_energy(name), 1)]


@functools.cache
def _distance_from_gravity(name: str) -> int:
    model = import_mujoco().MjModel.from_xml_string("<mujoco/>")
    return _distance(model.opt, name, model.opt.gravity)


@functools.cache
def _distance_from_energy(name: str) -> int:
    mujoco = import_mujoco()
    data = mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>"))
    return _distance(data, name, data.energy)


def _distance(owner: Any, name: str, array: Any) -> int:
    """In bytes, from an array in one of MuJoCo's structs to a number in the same."""
    is_real = isinstance(usual := getattr(owner, name), float)
    kind, mark = (ctypes.c_double, 0.123456789) if is_real else (ctypes.c_int, 123456789)
    setattr(owner, name, mark)
    try:
        # Both structs go on for longer than this, either way.
        for distance in sorted(range(-_REACH, _REACH, ctypes.sizeof(kind)), key=abs):
            if kind.from_address(array.ctypes.data + distance).value == mark:
                return distance
    finally:
        setattr(owner, name, usual)
    raise _unsupported(import_mujoco(), f"it keeps its {name} in another place")


@contextlib.contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """For calls from Python, whose warnings MuJoCo would write to a file."""
    mujoco = import_mujoco()
    messages: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(messages.append)
    try:
        yield messages
    finally:
        mujoco.set_mju_user_warning(previous)


@functools.cache
def _library() -> ctypes.CDLL:
    bindings = import_mujoco()._functions.__file__
    # They link the library, and except on Windows a lookup in them searches it too. There, its
    # bare name gives the copy that they have loaded.
    return ctypes.CDLL("mujoco.dll" if sys.platform == "win32" else bindings)


def _address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value or 0


def _unsupported(mujoco: Any, reason: str) -> ImportError:
    return ImportError(
        f"envbatch does not support MuJoCo {mujoco.__version__}: {reason}. Install another "
        'version with pip install "envbatch[mujoco]", or pass backend="process".',
        name="mujoco",
    )
