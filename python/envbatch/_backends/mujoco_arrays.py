"""The arrays of a model and its data that the engine works on, and that it keeps for each env."""

import copy
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.mujoco_library import Loans, import_mujoco
from envbatch._envs.family import NotNative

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
_READ_BY_TASKS = (
    *("qpos", "qvel", "ctrl", "cinert", "cvel", "cfrc_ext"),
    *("qfrc_actuator", "qfrc_constraint", "ten_length", "ten_velocity"),
)
# They keep state in MjData that mj_getState leaves out.
_UNSUPPORTED_FLAGS = {"mjENBL_SLEEP": "sleeping bodies", "mjENBL_IPC": "IPC contacts"}


@dataclass(frozen=True)
class Bench:
    """Where one thread simulates. Its attributes are named as a Gymnasium env's."""

    model: Any
    data: Any
    init_qpos: NDArray[np.float64]
    init_qvel: NDArray[np.float64]

    @classmethod
    def like(cls, stock: Any) -> "Bench":
        model = copy.copy(stock.model)
        data = import_mujoco().MjData(model)
        return cls(model, data, stock.init_qpos.copy(), stock.init_qvel.copy())


def array_at(owner: Any, path: str) -> NDArray[np.float64]:
    array: NDArray[np.float64] = operator.attrgetter(path)(owner)
    return array


def loans_of(benches: Sequence[Bench]) -> Loans:
    paths = CONSTANTS | {f"data.{name}": name for name in (*POSES, *_READ_BY_TASKS)}
    loans = {
        name: [(getattr(bench, name)._address, 0) for bench in benches]
        for name in ("model", "data")
    }
    for path, name in paths.items():
        arrays = [array_at(bench, path) for bench in benches]
        if arrays[0].dtype != np.float64 or not arrays[0].flags.c_contiguous:
            raise ImportError(f"envbatch needs a MuJoCo whose {path} is an array of float64.")
        loans[name] = [(array.ctypes.data, array.size) for array in arrays]
    return loans


def state_signature() -> int:
    return int(import_mujoco().mjtState.mjSTATE_INTEGRATION)


def state_sizes(model: Any) -> dict[str, int]:
    """The parts of mj_getState's vector that this model has, in order."""
    mujoco = import_mujoco()
    parts = sorted(
        (int(bit), name.removeprefix("mjSTATE_").lower())
        for name, bit in mujoco.mjtState.__members__.items()
        if name.startswith("mjSTATE_")
        and int(bit).bit_count() == 1
        and int(bit) & state_signature()
    )
    return {name: size for bit, name in parts if (size := mujoco.mj_stateSize(model, bit))}


def require_supported(model: Any, env_name: str) -> None:
    flags = import_mujoco().mjtEnableBit.__members__
    features = [
        feature
        for flag, feature in _UNSUPPORTED_FLAGS.items()
        if model.opt.enableflags & int(flags.get(flag, 0))
    ]
    if features := features + ["plugins"] * (model.nplugin > 0):
        raise NotNative(
            f"The model of {env_name} has {features[0]}, which native envs do not support."
        )
