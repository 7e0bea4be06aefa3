"""From MuJoCo's solref and solimp to the numbers of the engine's Softness."""

from typing import Any

import numpy as np

from envbatch._simulators.mujoco.library import import_mujoco

_TINY, _LEAST_IMPEDANCE, _MOST_POWER = 1e-15, 1e-4, 8


class UnsupportedError(ValueError):
    """Names something in a model."""


def is_disabled(model: Any, flag: str) -> bool:
    bit = getattr(import_mujoco().mjtDisableBit, f"mjDSBL_{flag.upper()}")
    return bool(model.opt.disableflags & int(bit))


def softness(
    model: Any, margin: float, solref: Any, solimp: Any, inverse_mass: float
) -> tuple[float, ...]:
    least, most, midpoint = np.clip(solimp[[0, 1, 3]], _LEAST_IMPEDANCE, 1 - _LEAST_IMPEDANCE)
    width, power = solimp[2], max(solimp[4], 1)
    if not power <= _MOST_POWER:
        raise UnsupportedError(f"a solimp power of {power:g}, where {_MOST_POWER} is the most")
    if (solref[0] > 0) != (solref[1] > 0):
        raise UnsupportedError("a solref whose two numbers differ in sign")
    if solref[0] > 0:
        seconds = max(solref[0], 0 if is_disabled(model, "refsafe") else 2 * model.opt.timestep)
        stiffness, damping = 1 / max((most * seconds * solref[1]) ** 2, _TINY), 2 / (most * seconds)
    else:
        stiffness, damping = -solref[0] / most**2, -solref[1] / most
    curve = (least, most - least, 1 / width) if width > _TINY else ((least + most) / 2, 0, 0)
    scales = midpoint ** (1 - power), (1 - midpoint) ** (1 - power)
    weight = 1 / max(inverse_mass, _TINY)
    return margin, stiffness, damping, *curve, midpoint, *scales, *divmod(power, 1), weight
