"""`call`, `get_attr`, `set_attr` and `set_state` for MuJoCo.

To call a method or read a derived value, Gymnasium's env is given an env's constants and state.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.attributes import OF_THE_ENGINE, Attributes
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._families.mujoco import arrays
from envbatch._families.mujoco.tasks import ROW
from envbatch._simulators.mujoco.library import collecting_warnings, import_mujoco
from envbatch._simulators.mujoco.opengl import require_opengl
from envbatch._simulators.mujoco.state import state_signature, state_sizes
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.selection import EnvIds, for_each_env, rows_of

_IN_THE_STATE = {f"data.{name}": name for name in ("qpos", "qvel", "qfrc_applied", "xfrc_applied")}
_MOVING = ("reset", "reset_model", "step", "do_simulation", "_step_mujoco_simulation")


class MujocoAttributes(Attributes):
    def __init__(self, pool: _core.Pool, wrapped: ReferenceEnv, seeds: SeedRecord) -> None:
        super().__init__(pool, ROW, [], seeds)
        self._wrapped = wrapped
        self._reference: Any = wrapped.unwrapped
        self._state = list(state_sizes(wrapped.get_wrapper_attr("model")))
        self._camera_targets: dict[int, NDArray[np.float64]] = {}

    def _call_other(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        self._require_usable()
        ids = np.array(envs, np.uint32)
        if name in _MOVING:
            raise ValueError(f"call cannot run {name} on native envs. Use reset() and step().")
        if name in ("model", "data"):
            raise AttributeError(
                f"Native MuJoCo envs do not each have a {name}. Name a field, as in "
                "get_attr('model.body_mass'), set_attr('model.body_mass', masses) or "
                "get_attr('data.qpos')."
            )
        if name == "render":
            return self._of_each_env(ids, name, self._render)
        if name == "set_state":
            self.set_state(*args, **kwargs, env_ids=ids)  # type: ignore[misc]
            return (None,) * len(envs)
        if field := (arrays.CONSTANTS | _IN_THE_STATE).get(name):
            if name in _IN_THE_STATE:
                self._require_started(name, None)
            shape = arrays.array_at(self._reference, name).shape
            return tuple(self._pool.read([field], ids)[field].reshape(len(envs), *shape))
        if name.startswith("data."):
            return self._of_each_env(ids, name, lambda env: arrays.array_at(self._reference, name))
        if name.startswith("model."):
            return tuple(
                copy.copy(arrays.array_at(self._reference, name)) for _ in range(len(envs))
            )

        member = getattr(type(self._reference), name, None)
        if callable(member):
            return self._of_each_env(
                ids, name, lambda env: member(self._reference, *args, **kwargs)
            )
        if isinstance(member, property) and name not in ("dt", "unwrapped"):
            return self._of_each_env(ids, name, lambda env: getattr(self._reference, name))
        return (self._wrapped.get_wrapper_attr(name),) * len(envs)

    def set(self, name: str, values: Any) -> None:
        if name in ("data.qpos", "data.qvel"):
            raise ValueError(f"Set {name} with envs.set_state(qpos, qvel).")
        if field := (arrays.CONSTANTS | _IN_THE_STATE).get(name):
            env_ids = None
            if isinstance(values, list | tuple) and any(each is None for each in values):
                env_ids = np.flatnonzero(
                    [each is not None for each in for_each_env(values, self._num_envs)]
                )
                values = [each for each in values if each is not None]
                if not values:
                    return
            if name in _IN_THE_STATE:
                self._require_started(name, env_ids)
            self._pool.write({field: self._rows(name, values, env_ids)}, env_ids)
        elif name not in OF_THE_ENGINE and ("." in name or self._wrapped.has_wrapper_attr(name)):
            raise ValueError(
                f"{name} is fixed when native envs are made; pass it to make_vec, or change the "
                f"XML file. set_attr can change {', '.join(arrays.CONSTANTS)}, data.qfrc_applied "
                "and data.xfrc_applied."
            )
        else:
            super().set(name, values)

    def set_state(self, qpos: Any, qvel: Any, env_ids: EnvIds = None) -> None:
        rows = {
            "qpos": self._rows("data.qpos", qpos, env_ids),
            "qvel": self._rows("data.qvel", qvel, env_ids),
        }
        self._require_started("set_state", env_ids)
        self._pool.write({**rows, "needs_forward": np.ones(1, np.uint8)}, env_ids)

    def _render(self, env: int) -> Any:
        # Each of the reference's envs aims its camera once, at the middle of its first picture.
        renderer = self._reference.mujoco_renderer
        if renderer.viewer is None and self._reference.render_mode:
            require_opengl(self._reference.render_mode)
        target = self._camera_targets.setdefault(
            env, np.median(self._reference.data.geom_xpos, axis=0)
        )
        is_aimed = "lookat" in (renderer.default_cam_config or {})
        if renderer.viewer and not is_aimed and self._reference.render_mode != "human":
            renderer.viewer.cam.lookat[:] = target
        return self._reference.render()

    def _rows(self, name: str, values: Any, env_ids: EnvIds) -> NDArray[np.float64]:
        shape = arrays.array_at(self._reference, name).shape
        count = self._num_envs if env_ids is None else len(env_ids)
        rows = rows_of(name, values, shape, count, whole=False)
        if not np.isfinite(rows).all():
            raise ValueError(f"{name} cannot be NaN or infinite. No env was changed.")
        return rows.astype(np.float64, order="C").reshape(-1, np.prod(shape))

    def _require_started(self, name: str, env_ids: EnvIds) -> None:
        if not self._is_started(env_ids).all():
            raise ResetNeeded(f"Call reset() before using {name}.")

    def _of_each_env(
        self, ids: NDArray[np.uint32], name: str, read: Callable[[int], Any]
    ) -> tuple[Any, ...]:
        """What `read` gives while Gymnasium's env stands in for one env after another."""
        self._require_started(name, None)
        mujoco, model, data = import_mujoco(), self._reference.model, self._reference.data
        fields = [*arrays.CONSTANTS.values(), *self._state, *arrays.POSITIONS, "needs_forward"]
        kept = self._pool.read(fields, ids)
        poses, has_poses = (self._pool.view(each, ids) for each in ("poses", "has_poses"))
        values = []
        # The engine has reported these already, or will with the next step.
        with collecting_warnings():
            for row, env in enumerate(ids.tolist()):
                for path, field in arrays.CONSTANTS.items():
                    arrays.array_at(self._reference, path).flat[:] = kept[field][row]
                state = np.concatenate([kept[part][row] for part in self._state])
                mujoco.mj_resetData(model, data)
                mujoco.mj_setState(model, data, state, state_signature())
                if np.isfinite(state).all():
                    mujoco.mj_forward(model, data)
                if not kept["needs_forward"][row]:
                    self._fill(
                        arrays.POSITIONS, np.hstack([kept[each][row] for each in arrays.POSITIONS])
                    )
                if has_poses[row] and poses.size:
                    self._fill(arrays.POSES, poses[row])
                values.append(copy.copy(read(env)))
        return tuple(values)

    def _fill(self, names: Sequence[str], values: NDArray[np.float64]) -> None:
        for name in names:
            array = getattr(self._reference.data, name)
            array.flat[:], values = values[: array.size], values[array.size :]
