"""What a single env with fast physics lends to its layer, beyond what any MuJoCo env does."""

from typing import Any

import numpy as np

from envbatch._simulators.mujoco.library import Loans, time_of, timestep_of
from envbatch._simulators.rigid.features import field_names
from envbatch._simulators.rigid.pairs import has_contacts
from envbatch._simulators.rigid.trial import CONSTANTS

# The engine reads none of these, or reads them afresh for every step.
_MAY_CHANGE = (*CONSTANTS, "geom_rgba", "geom_matid", "tendon_rgba")
# More than the options have after the wind. The model's visual settings come next.
_OPTIONS_AFTER_WIND = 256


def fast_loans(model: Any, data: Any) -> Loans:
    loans = {
        name: [(getattr(data, name).ctypes.data, getattr(data, name).size)]
        for name in ("qacc_warmstart", "qfrc_applied", "xfrc_applied", "sensordata")
    }
    return loans | {"time": time_of(data), "structure": _structure(model)}


def _structure(model: Any) -> list[tuple[int, int]]:
    """The bytes from which the model was described."""
    names = {*field_names(model), "qpos0", "qpos_spring", "site_pos", "wrap_prm"} - {*_MAY_CHANGE}
    names |= {"site_quat", "site_size"} if model.nsensor else set()
    if not has_contacts(model):
        names -= {"geom_pos", "geom_size"}
    arrays = [
        each for name in sorted(names) if isinstance(each := getattr(model, name), np.ndarray)
    ]
    [(start, _)], options = timestep_of(model), model.opt
    return [
        *((each.ctypes.data, each.nbytes) for each in arrays if each.size),
        (start, options.gravity.ctypes.data - start),
        (options.wind.ctypes.data + options.wind.nbytes, _OPTIONS_AFTER_WIND),
    ]
