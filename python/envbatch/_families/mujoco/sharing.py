"""Whether envs can take turns in one MjData, which they do only if mj_getState holds all state."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.rows import NotNative
from envbatch._families.mujoco import arrays
from envbatch._simulators.mujoco.library import collecting_warnings, import_mujoco
from envbatch._simulators.mujoco.state import state_signature

_FLAGS_WITH_STATE = {"mjENBL_SLEEP": "sleeping bodies", "mjENBL_IPC": "IPC contacts"}
# Long enough for bodies to fall and meet, and short enough to go unnoticed.
_TURNS, _FRAMES_A_TURN, _TRIAL_ENVS = 64, 4, 2


def require_no_stateful_feature(model: Any, env_name: str) -> None:
    """These may keep no state until late in an episode, where a short trial would miss it."""
    flags = import_mujoco().mjtEnableBit.__members__
    features = [
        feature
        for flag, feature in _FLAGS_WITH_STATE.items()
        if model.opt.enableflags & int(flags.get(flag, 0))
    ]
    features += ["IPC contacts"] * bool(np.any(getattr(model, "flex_ipc", False)))
    features += ["plugins"] * (model.nplugin > 0)
    if features:
        raise NotNative(
            f"The model of {env_name} has {features[0]}, which native envs do not support."
        )


def require_turns_change_nothing(reference: Any, env_name: str) -> None:
    """Catches the features that the list above does not know."""
    with collecting_warnings():
        turn = _first_differing_turn(reference)
    if turn is not None:
        raise NotNative(
            f"The model of {env_name} keeps state in MjData that mj_getState leaves out, which "
            "native envs do not support: envs that shared an MjData differed from envs with their "
            f"own within {(turn + 1) * _FRAMES_A_TURN} frames."
        )


def _first_differing_turn(reference: Any) -> int | None:
    mujoco, model, space = import_mujoco(), reference.model, reference.action_space
    random = np.random.default_rng(0)
    shared = mujoco.MjData(model)
    try:
        private = [_started(reference, seed) for seed in range(_TRIAL_ENVS)]
        for turn in range(_TURNS):
            for own in private:
                own.ctrl[:] = np.clip(random.normal(size=space.shape), space.low, space.high)
                mujoco.mj_setState(model, shared, _state(model, own), state_signature())
                if _advanced(model, own).tobytes() != _advanced(model, shared).tobytes():
                    return turn
    except mujoco.FatalError:
        pass  # such as too little memory, which is no matter of sharing and which a step reports
    return None


def _started(reference: Any, seed: int) -> Any:
    """A new MjData, at one of the task's starts."""
    mujoco, model = import_mujoco(), reference.model
    reference.reset(seed=seed)
    data = mujoco.MjData(model)
    mujoco.mj_setState(model, data, _state(model, reference.data), state_signature())
    mujoco.mj_forward(model, data)
    return data


def _advanced(model: Any, data: Any) -> NDArray[np.float64]:
    """Plays a turn, and gives all that the engine would take from it."""
    mujoco = import_mujoco()
    mujoco.mj_step(model, data, _FRAMES_A_TURN)
    mujoco.mj_rnePostConstraint(model, data)
    read = [getattr(data, name).ravel() for name in (*arrays.POSES, *arrays.READ_BY_TASKS)]
    return np.concatenate([_state(model, data), *read])


def _state(model: Any, data: Any) -> NDArray[np.float64]:
    mujoco, signature = import_mujoco(), state_signature()
    state = np.empty(mujoco.mj_stateSize(model, signature))
    mujoco.mj_getState(model, data, state, signature)
    return state
