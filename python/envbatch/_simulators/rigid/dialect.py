"""Where versions of MuJoCo differ. The installed one is asked, by simulating a tiny model."""

import functools
from dataclasses import dataclass
from typing import Any

from envbatch._simulators.mujoco.library import import_mujoco

_MARGINS = """<mujoco><worldbody><geom type="plane" size="1 1 1" margin="0.25"/>
<body pos="0 0 1"><freejoint/><geom size="1" margin="0.5"/></body></worldbody></mujoco>"""
_NEARLY_PARALLEL = """<mujoco><worldbody><geom type="capsule" size="1 1"/>
<body pos="1 0 0" euler="0.003 0 0"><freejoint/><geom type="capsule" size="1 1"/></body>
</worldbody></mujoco>"""
_ON_A_CAP = """<mujoco><worldbody><geom type="cylinder" size="1 1"/>
<body pos="0 0 1.09" euler="0 88 0"><freejoint/><geom type="capsule" size="0.2 0.5"/></body>
</worldbody></mujoco>"""
_TOP = """<mujoco><option integrator="RK4" timestep="0.05"/><worldbody><body><joint type="ball"/>
<inertial pos="0 0 0" mass="1" diaginertia="1 2 2.5"/></body></worldbody></mujoco>"""
# The x of the top's quaternion after a step is 0.233 with the correction, and 0.239 without.
_SPIN, _BETWEEN = (9, -7, 12), 0.236


@dataclass(frozen=True)
class Dialect:
    # Otherwise a pair of geoms has the greater of their margins.
    adds_margins: bool
    # Whether two capsules are parallel. Otherwise their lengths count too.
    judges_by_angle: bool
    # With two contacts. Otherwise a capsule and a cylinder always have one.
    lays_capsules_on_caps: bool
    # Otherwise a centre of mass follows a change to the bodies' masses.
    stores_tree_masses: bool
    # Inside a Runge-Kutta step, for the fact that turns do not commute.
    corrects_turns: bool


@functools.cache
def installed_dialect() -> Dialect:
    mujoco = import_mujoco()

    def after_a_step(text: str, velocity: Any = 0, heavier: float = 1) -> Any:
        data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
        data.qvel[:] = velocity
        model.body_mass[:] *= heavier
        mujoco.mj_step(model, data)
        return data

    return Dialect(
        adds_margins=bool(after_a_step(_MARGINS).contact.includemargin[0] > 0.6),
        judges_by_angle=after_a_step(_NEARLY_PARALLEL).ncon == 2,
        lays_capsules_on_caps=after_a_step(_ON_A_CAP).ncon == 2,
        stores_tree_masses=bool(after_a_step(_MARGINS, heavier=2).subtree_com[1, 2] > 1.5),
        corrects_turns=bool(after_a_step(_TOP, _SPIN).qpos[1] < _BETWEEN),
    )
