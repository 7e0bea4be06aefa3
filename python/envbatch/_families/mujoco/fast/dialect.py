"""Where versions of MuJoCo differ. The installed one is asked, by simulating a tiny model."""

import functools
from dataclasses import dataclass

from envbatch._families.mujoco.library import import_mujoco

_MARGINS = """<mujoco><worldbody><geom type="plane" size="1 1 1" margin="0.25"/>
<body pos="0 0 1"><freejoint/><geom size="1" margin="0.5"/></body></worldbody></mujoco>"""
_TOP = """<mujoco><option integrator="RK4" timestep="0.05"/><worldbody><body><joint type="ball"/>
<inertial pos="0 0 0" mass="1" diaginertia="1 2 2.5"/></body></worldbody></mujoco>"""
# The x of the top's quaternion after a step is 0.233 with the correction, and 0.239 without.
_SPIN, _BETWEEN = (9, -7, 12), 0.236


@dataclass(frozen=True)
class Dialect:
    # Otherwise a pair of geoms has the greater of their margins.
    adds_margins: bool
    # Inside a Runge-Kutta step, for the fact that turns do not commute.
    corrects_turns: bool


@functools.cache
def installed_dialect() -> Dialect:
    mujoco = import_mujoco()
    resting = mujoco.MjData(model := mujoco.MjModel.from_xml_string(_MARGINS))
    mujoco.mj_forward(model, resting)
    top = mujoco.MjData(model := mujoco.MjModel.from_xml_string(_TOP))
    top.qvel[:] = _SPIN
    mujoco.mj_step(model, top)
    return Dialect(bool(resting.contact[0].includemargin > 0.6), bool(top.qpos[1] < _BETWEEN))
