"""The arrays of a model and its data that the engine works on, and that it keeps for each env."""

import copy
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._simulators.mujoco.library import Loans, import_mujoco, loan_of

# What may differ from env to env, by attribute and then by field. All are in every snapshot.
CONSTANTS = {
    name: name.rpartition(".")[2]
    for name in (
        "init_qpos",
        "init_qvel",
        "model.actuator_gear",
        "model.body_inertia",
        "model.body_mass",
        "model.dof_armature",
        "model.dof_damping",
        "model.dof_frictionloss",
        "model.geom_friction",
        "model.jnt_stiffness",
        "model.opt.gravity",
        "model.opt.wind",
    )
}
POSITIONS = ("xpos", "xipos")
POSES = (
    *("xpos", "xquat", "xmat", "xipos", "ximat", "xanchor", "xaxis", "subtree_com"),
    *("geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir"),
)
READ_BY_TASKS = (
    *("qpos", "qvel", "ctrl", "cinert", "cvel", "cfrc_ext"),
    *("qfrc_actuator", "qfrc_constraint", "ten_length", "ten_velocity"),
)


@dataclass(frozen=True)
class Workspace:
    """One thread's model and MjData, whose attributes are named as a Gymnasium env's."""

    model: Any
    data: Any
    init_qpos: NDArray[np.float64]
    init_qvel: NDArray[np.float64]

    @classmethod
    def like(cls, reference: Any) -> "Workspace":
        model = copy.copy(reference.model)
        data = import_mujoco().MjData(model)
        return cls(model, data, reference.init_qpos.copy(), reference.init_qvel.copy())


def array_at(owner: Any, path: str) -> NDArray[np.float64]:
    array: NDArray[np.float64] = operator.attrgetter(path)(owner)
    return array


def loans_of(workspaces: Sequence[Workspace]) -> Loans:
    paths = CONSTANTS | {f"data.{name}": name for name in (*POSES, *READ_BY_TASKS)}
    loans = {
        name: [(getattr(workspace, name)._address, 0) for workspace in workspaces]
        for name in ("model", "data")
    }
    for path, name in paths.items():
        loans[name] = [loan_of(array_at(workspace, path), path) for workspace in workspaces]
    return loans
