"""The addresses of what the engine works on and calls."""

import copy
import ctypes
import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from envbatch._backends.native.rows import NotNative
from envbatch._simulators.mujoco import library
from envbatch._simulators.mujoco.library import Loans
from envbatch._simulators.rigid.trial import CONSTANTS, READINGS

_OF_THE_DATA = (
    *("qpos", "qvel", "act", "ctrl", "xquat", "xanchor"),
    *("geom_xpos", "geom_xmat", "site_xmat", *READINGS),
)
_OF_THE_MODEL = (
    *("body_pos", "body_quat", "light_pos", "geom_pos", "geom_size", "site_pos", "site_size"),
    *(*CONSTANTS, "opt.gravity", "opt.wind"),
)


class Workspace(NamedTuple):
    model: Any
    data: Any

    @classmethod
    def like(cls, model: Any) -> "Workspace":
        mujoco, own = library.import_mujoco(), copy.copy(model)
        # No task reads it.
        own.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_ENERGY)
        return cls(own, mujoco.MjData(own))


def loans_of(workspaces: Sequence[Workspace]) -> Loans:
    loans = library.function_addresses() | _numpy_loops()
    for model, data in workspaces:
        own = {"model": (model._address, 0), "data": (data._address, 0)}
        for owner, paths in ((data, _OF_THE_DATA), (model, _OF_THE_MODEL)):
            for path in paths:
                array = operator.attrgetter(path)(owner)
                own[path.rpartition(".")[2]] = library.loan_of(array, path)
        own |= {name: library.option_of(model, name)[0] for name in ("disableflags", "integrator")}
        own |= {name: library.number_of(data, name)[0] for name in ("time", "ncon")}
        counts = data.warning.number
        if counts.dtype != np.intc or counts.strides != (2 * counts.itemsize,):
            raise NotNative("This MuJoCo counts its warnings in another way.")
        own["warning"] = counts.ctypes.data, 2 * len(counts) - 1
        for name, loan in own.items():
            loans.setdefault(name, []).append(loan)
    return loans


class _Ufunc(ctypes.Structure):
    """How PyUFuncObject goes on after the object's head, in NumPy's C API."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("nin", "nout", "nargs", "identity")),
        *((name, ctypes.POINTER(ctypes.c_void_p)) for name in ("functions", "data")),
        ("ntypes", ctypes.c_int),
    )


@functools.cache
def _numpy_loops() -> Loans:
    loops: Loans = {}
    for ufunc in (np.vecdot, np.arctan2):
        inside = _Ufunc.from_address(id(ufunc) + object.__basicsize__)
        if (inside.nin, inside.nout, inside.nargs, inside.ntypes) != (2, 1, 3, ufunc.ntypes):
            raise NotNative(f"NumPy {np.__version__} keeps its ufuncs' loops in another way.")
        at = ufunc.types.index("dd->d")
        data = inside.data[at] if inside.data else None
        loops[ufunc.__name__] = [(inside.functions[at], 0), (data or 0, 0)]
    return loops
