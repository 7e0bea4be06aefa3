"""A single MuJoCo env. Native code steps its own `model` and `data`, so those are always live."""

import copy
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._families.mujoco import arrays, library, tasks
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Values

_SCALAR = -1
_IN_THE_LAYER = (
    *("model", "data", "init_qpos", "init_qvel", "frame_skip"),
    *(f"_{name}" for name in tasks.ROW.arguments),
)


class MujocoLink(EnvLink):
    # Without it, a pickle would hold only the env's arguments.
    outlasts_release = True

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if self.has_edited(*_IN_THE_LAYER):
            self.note_retuning()
            workspace = arrays.Workspace(*(values[name] for name in _IN_THE_LAYER[:4]))
            self._loaded = self._new_layer(workspace, values), workspace
        return self._loaded

    def widened(self, action: Any) -> Any:
        return np.array(action, np.float64) if isinstance(action, list | tuple) else action

    def state(self, values: Values) -> Values:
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
            "state_signature": np.array(arrays.state_signature(), np.float64),
        }
        texts = {
            "task": task,
            "id": twin.spec.id if twin.spec else self.plain.__name__,
            "infos": " ".join(info),
            "observations": "observation",
        }
        blobs = {key: text.encode() for key, text in texts.items()}
        return _core.mujoco_layer(self.chain, tables, blobs, loans, reward)
