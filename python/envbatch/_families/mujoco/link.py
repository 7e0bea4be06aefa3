"""A single MuJoCo env. Native code steps its own `model` and `data`, so those are always live."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from envbatch import _core
from envbatch._families.mujoco import arrays, tasks
from envbatch._simulators.mujoco import library
from envbatch._simulators.mujoco.state import state_signature
from envbatch._simulators.rigid.link import PRECISION, PhysicsLink
from envbatch._simulators.rigid.one_env import fast_loans
from envbatch._simulators.rigid.tables import fast_tables
from envbatch._single.link import Options, Values
from envbatch._support import hardware
from envbatch._support.physics import precision_in, without_physics

_SCALAR = -1
# In the order of the layer's flags.
_HELD = ("data", "model")
_IN_THE_LAYER = (
    *("model", "data", "init_qpos", "init_qvel", "frame_skip"),
    *(f"_{name}" for name in tasks.ROW.arguments),
)


class MujocoLink(PhysicsLink):
    complete = staticmethod(_core.complete_mujoco_data)
    is_as_described = staticmethod(_core.is_mujoco_model_as_described)

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        self._seen = np.zeros(len(_HELD))
        super().__init__(owner, options)

    @classmethod
    def construct(cls, plain: type, arguments: Mapping[str, Any]) -> Any:
        precision, env = precision_in(arguments), plain(**without_physics(arguments))
        if precision:
            # A model that it cannot run is an error now, and never a quiet change of physics.
            may_be_flat = tasks.may_be_flat(tasks.task_of_class(plain)[0])
            fast_tables(env.model, precision, plain.__name__, may_be_flat)
            setattr(env, PRECISION, precision)
        return env

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        return (*_HELD, "mujoco_renderer")

    def before_reading(self, name: str) -> None:
        if self._precision and not self._is_in_own_code:
            self._complete_data()
            if name in _HELD:
                self._seen[_HELD.index(name)] = True

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if self.has_edited(*_IN_THE_LAYER):
            self._complete_data()
            self._fast_layer = None
            self.note_retuning()
            workspace = arrays.Workspace(*(values[name] for name in _IN_THE_LAYER[:4]))
            self._loaded = self._new_layer(workspace, values), (workspace, self._seen)
            self._fast_layer = self._loaded[0] if self._precision else None
        return self._loaded

    def widened(self, action: Any) -> Any:
        return np.array(action, np.float64) if isinstance(action, list | tuple) else action

    def state(self, values: Values) -> Values:
        self._complete_data()
        del values["mujoco_renderer"]
        return values

    @classmethod
    def revived(cls, plain: type, state: Values) -> Values:
        with library.collecting_warnings():
            renderer = plain(*state["_ezpickle_args"], **state["_ezpickle_kwargs"]).mujoco_renderer
        # A shallow copy of the env must not share its physics either.
        renderer.model, renderer.data = state["model"], copy.copy(state["data"])
        return {**state, "data": renderer.data, "mujoco_renderer": renderer}

    def _new_layer(self, workspace: arrays.Workspace, values: Values) -> _core.Layer:
        mujoco, model = library.import_mujoco(), workspace.model
        loans = library.function_addresses() | arrays.loans_of([workspace])
        loans |= {"callbacks": library.callback_addresses(), "timestep": library.timestep_of(model)}
        fresh = mujoco.MjData(model)
        if any(
            getattr(fresh, name).shape != getattr(workspace.data, name).shape
            for name in (*arrays.POSES, *arrays.READ_BY_TASKS)
        ):
            raise ValueError("its data is not that of its model")
        twin = self.twin(data=fresh)
        task, tables = tasks.tables_of_env(self.plain, twin)
        with library.collecting_warnings(), np.errstate(all="ignore"):
            _, reset_info = twin.reset()
            observation, reward, *_, info = twin.step(np.zeros(model.nu, np.float32))
        self.describe_infos({key: np.size(value) for key, value in info.items()}, reset_info, info)
        sizes = [np.size(value) if np.ndim(value) else _SCALAR for value in info.values()]
        tables |= {
            "infos": np.array(sizes, np.float64),
            "observations": np.array([observation.size], np.float64),
            "state_signature": np.array(state_signature(), np.float64),
        }
        texts = {
            "task": task,
            "id": twin.spec.id if twin.spec else self.plain.__name__,
            "infos": " ".join(info),
            "observations": "observation",
        }
        if self._precision:
            tables |= fast_tables(model, self._precision, texts["id"], tasks.may_be_flat(task))
            loans |= fast_loans(model, workspace.data)
            loans["seen"] = [(self._seen.ctypes.data, self._seen.size)]
        blobs = {key: text.encode() for key, text in texts.items()}
        return _core.mujoco_layer(
            self.chain, tables, blobs, loans, hardware.instruction_set(), reward
        )
