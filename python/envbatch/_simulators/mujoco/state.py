"""The state of an MjData, as the one vector that mj_getState gives."""

from typing import Any

from envbatch._simulators.mujoco.library import import_mujoco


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
