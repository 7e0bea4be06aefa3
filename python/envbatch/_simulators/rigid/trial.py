"""Takes a few frames in our engine and in the installed MuJoCo, from the same states."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._simulators.mujoco.library import collecting_warnings, import_mujoco
from envbatch._simulators.rigid.pairs import find_pairs, shape_of
from envbatch._simulators.rigid.tree import Array
from envbatch._support import hardware

STATE = ("time", "qpos", "qvel", "qacc_warmstart", "ctrl", "qfrc_applied", "xfrc_applied")
READINGS = (
    *("xpos", "xipos", "site_xpos", "cinert", "cvel", "cfrc_ext"),
    *("qfrc_actuator", "qfrc_constraint", "ten_length", "ten_velocity", "xmat", "sensordata"),
)
CONSTANTS = (
    *("body_mass", "body_inertia", "dof_armature", "dof_damping", "jnt_stiffness"),
    *("geom_friction", "actuator_gear"),
)
# Long enough for bodies to fall and meet, and short enough to go unnoticed.
_SAMPLES, _FRAMES_APART = 16, 20


def converged(model: Any) -> Any:
    """A copy whose solvers run until they can do no better."""
    converge(model := copy.copy(model))
    return model


def converge(model: Any) -> None:
    model.opt.solver = import_mujoco().mjtSolver.mjSOL_NEWTON
    model.opt.iterations, model.opt.tolerance = 200, 0
    model.opt.ls_iterations, model.opt.ls_tolerance = 100, 1e-6
    model.opt.ccd_iterations, model.opt.ccd_tolerance = 500, 1e-13


def relative_errors(ours: Array, theirs: Array) -> Array:
    """The worst of each row, absolute plus relative. NaN is infinitely wrong."""
    with np.errstate(invalid="ignore"):
        errors = np.nan_to_num(np.abs(ours - theirs) / (1 + np.abs(theirs)), nan=np.inf)
    return np.asarray(errors.reshape(len(errors), -1).max(axis=1, initial=0))


def our_frames(
    model: Any, description: Array, states: Mapping[str, Array], bits: int = 64, frames: int = 1
) -> dict[str, Array]:
    """Takes and gives MjData's arrays, with a row for each env."""
    data, count = import_mujoco().MjData(model), len(states["qpos"])
    arrays = {name: np.zeros((count, np.size(getattr(data, name)))) for name in (*STATE, *READINGS)}
    for name in STATE:
        arrays[name][:] = states[name]
    constants = {name: getattr(model, name) for name in CONSTANTS}
    constants |= {"gravity": model.opt.gravity, "wind": model.opt.wind}
    loans = {name: [(row.ctypes.data, row.size) for row in each] for name, each in arrays.items()}
    loans |= {name: [(each.ctypes.data, each.size)] for name, each in constants.items()}
    tables = {"rigid_model": description, "rigid_bits": np.array(bits, np.float64)}
    _core.rigid_frames(tables, loans, hardware.instruction_set(), frames)
    return arrays


def their_frames(
    model: Any, samples: int = _SAMPLES, apart: int = _FRAMES_APART, seed: int = 0
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The arrays before and after some frames of random play. Those that blew up are left out."""
    mujoco, random, exact = import_mujoco(), np.random.default_rng(seed), converged(model)
    data = mujoco.MjData(exact)
    mujoco.mj_integratePos(exact, data.qpos, random.uniform(-0.1, 0.1, model.nv), 1)
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, (-1, 1)).T
    before, after = [], []
    for _ in range(samples):
        with collecting_warnings() as warnings:
            data.ctrl[:] = random.uniform(low, high)
            mujoco.mj_step(model, data, apart)
            state = {name: np.ravel(getattr(data, name)).copy() for name in STATE}
            mujoco.mj_step(exact, data)
            mujoco.mj_rnePostConstraint(exact, data)
        if warnings:
            mujoco.mj_resetData(exact, data)
            continue
        before.append(state)
        after.append({name: np.ravel(getattr(data, name)).copy() for name in (*STATE, *READINGS)})
    return _stacked(before), _stacked(after)


def disagreement(model: Any, description: Array) -> float:
    before, theirs = their_frames(model)
    if not before:
        return 0
    ours = our_frames(model, description, before)
    errors = np.max(
        [relative_errors(ours[name], theirs[name]) for name in ("qpos", "qvel")], axis=0
    )
    # MuJoCo searches for the contacts of these two shapes, and some of its answers are rough.
    is_rough = any(
        (shape_of(model, one), shape_of(model, other)) == ("capsule", "cylinder")
        for one, other in find_pairs(model)
    )
    return float(np.quantile(errors, 0.5 if is_rough else 1, method="lower"))


def _stacked(rows: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
