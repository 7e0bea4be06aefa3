"""The vector env over the C++ engine's MuJoCo tasks."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space

from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.lean_spaces import batched_box
from envbatch._backends.native.reference_envs import ReferenceEnv, make_reference_envs
from envbatch._backends.native.rows import NotNative, Tables
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.mujoco import arrays
from envbatch._families.mujoco.attributes import MujocoAttributes
from envbatch._families.mujoco.results import MujocoLayout
from envbatch._families.mujoco.sharing import (
    require_no_stateful_feature,
    require_turns_change_nothing,
)
from envbatch._families.mujoco.tasks import ROW, may_be_flat, task_of, task_tables
from envbatch._simulators.mujoco.library import (
    collecting_warnings,
    function_addresses,
    import_mujoco,
)
from envbatch._simulators.mujoco.state import state_signature, state_sizes
from envbatch._simulators.rigid.tables import fast_tables
from envbatch._support.physics import precision_in, without_physics
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Seed
from envbatch._vector.errors import engine_wording
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import checked_env_ids

# In the engine, the bounds of the batched space, and two steps' results and final results.
_COPIES_OF_AN_OBSERVATION = 8
_SCALAR = -1


class MujocoVectorEnv(NativeVectorEnv):
    """MuJoCo tasks in C++ on a thread pool, on the installed MuJoCo or our own engine.

    `make_vec` makes it, and its arguments are described there.

    Example:
        >>> import envbatch
        >>> envs = envbatch.make_vec("InvertedPendulum-v5", 2)
        >>> _ = envs.reset(seed=0)
        >>> envs.set_state(qpos=[0.5, 0], qvel=[0, 0], env_ids=[1])
        >>> envs.get_attr("data.qpos")[1].tolist()
        [0.5, 0.0]
    """

    _attributes: MujocoAttributes

    def _blueprint(self) -> Blueprint:
        functions, precision = function_addresses(), precision_in(self._env_spec.kwargs)
        spec = dataclasses.replace(self._env_spec, kwargs=without_physics(self._env_spec.kwargs))
        wrapped = _make_reference(spec)
        assert wrapped.spec is not None
        reference: Any = wrapped.unwrapped
        # A caller that sends steps some envs itself, beside all the threads.
        count = min(self._num_threads + 1, self.num_envs)
        workspaces = [arrays.Workspace.like(reference) for _ in range(1 if precision else count)]
        reset_info, step_info = _try_out(spec, reference)

        groups = _row_sizes(reference, step_info, keeps_poses=not precision)
        task, version = task_of(spec)
        tables = task_tables(spec, reference)
        tables |= {name: np.array([*sizes.values()], np.float64) for name, sizes in groups.items()}
        tables["state_signature"] = np.array(state_signature(), np.float64)
        if precision:
            tables |= fast_tables(reference.model, precision, spec.id, may_be_flat(task))
            tables["workspaces"] = np.array(count, np.float64)
        texts = {group: " ".join(sizes) for group, sizes in groups.items()}
        texts.update(task=task, id=spec.id)
        return Blueprint(
            name=spec.id,
            row=ROW,
            bytes_an_env=_bytes_an_env(groups),
            time_limit=wrapped.spec.max_episode_steps,
            metadata=reference.metadata,
            render_mode=reference.render_mode,
            reference_envs=[wrapped],
            tables=tables,
            blobs={key: text.encode() for key, text in texts.items()},
            loans=functions | arrays.loans_of(workspaces),
            lender=workspaces,
            spaces=lambda _: (reference.observation_space, reference.action_space),
            attributes=lambda pool, seeds: MujocoAttributes(pool, wrapped, seeds),
            layout=lambda pool, space, size: MujocoLayout(step_info, reset_info, size),
            batch_observation_space=batched_box if precision else batch_space,
            snapshot_kind=f"{task}_v{version}",
            snapshot_tables=_skeleton(reference.model),
            other_tables="another model",
        )

    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        result = super().reset(seed=seed, options=options)
        self._warn()
        return result

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        result = super().step(actions, out)
        self._warn()
        return result

    def recv(self) -> StepResult:
        result = super().recv()
        self._warn()
        return result

    def set_state(self, qpos: Any, qvel: Any, env_ids: Any = None) -> None:
        """Give the named envs, or all, these positions and velocities: one row, or a row each."""
        self._attributes.set_state(qpos, qvel, checked_env_ids(env_ids, self.num_envs))

    def _warn(self) -> None:
        for parts in self._pool.take_warnings():
            warnings.warn(engine_wording(*parts).on(RuntimeWarning()), stacklevel=3)


def _make_reference(spec: EnvSpec) -> ReferenceEnv:
    with collecting_warnings() as messages:
        try:
            [wrapped] = make_reference_envs(spec, ROW, [{}])
        except NotNative:
            raise
        except ValueError as error:
            source = f" from {spec.kwargs['xml_file']}" if "xml_file" in spec.kwargs else ""
            raise ValueError(f"{spec.id} cannot be made{source}: {error}") from None
    # Users can do nothing about a warning for one of Gymnasium's own files.
    for message in messages if "xml_file" in spec.kwargs else ():
        warnings.warn(f"{spec.id}: {message}", RuntimeWarning, stacklevel=2)
    require_no_stateful_feature(wrapped.unwrapped.model, spec.id)  # type: ignore[attr-defined]
    return wrapped


def _try_out(spec: EnvSpec, reference: Any) -> tuple[Info, Info]:
    """The infos of a reset and a step, which also show whether the model fits the task."""
    render_mode, reference.render_mode = reference.render_mode, None
    try:
        with collecting_warnings(), np.errstate(all="ignore"):
            _, reset_info = reference.reset(seed=0)
            observation, *_, step_info = reference.step(
                np.zeros(reference.action_space.shape, np.float32)
            )
        if observation.shape != reference.observation_space.shape:
            raise ValueError(
                f"its observations have {observation.size} values, and the space "
                f"{reference.observation_space.shape[0]}"
            )
    except (LookupError, ValueError, OverflowError, import_mujoco().FatalError) as error:
        raise ValueError(f"{spec.id} cannot run with {spec.kwargs}: {error}") from None
    if "xml_file" in spec.kwargs:
        require_turns_change_nothing(reference, spec.id)
    reference.render_mode = render_mode
    return reset_info, step_info


def _row_sizes(reference: Any, step_info: Info, keeps_poses: bool) -> dict[str, dict[str, int]]:
    """How many numbers the engine has for each env, by group and name."""

    def sizes(names: Sequence[str]) -> dict[str, int]:
        return {name: getattr(reference.data, name).size for name in names}

    return {
        "state": state_sizes(reference.model),
        "constants": {
            field: arrays.array_at(reference, path).size for path, field in arrays.CONSTANTS.items()
        },
        "positions": sizes(arrays.POSITIONS),
        "poses": sizes(arrays.POSES if reference.render_mode and keeps_poses else ()),
        "observations": {"observation": reference.observation_space.shape[0]},
        "infos": {key: each.size if np.ndim(each) else _SCALAR for key, each in step_info.items()},
    }


def _skeleton(model: Any) -> Tables:
    """What gives a state its meaning, and is the same in every version of MuJoCo."""
    return {
        name: getattr(model, name).astype(np.float64)
        for name in ("body_parentid", "jnt_bodyid", "jnt_type")
    }


def _bytes_an_env(groups: Mapping[str, Mapping[str, int]]) -> int:
    numbers = sum(abs(size) for sizes in groups.values() for size in sizes.values())
    numbers += _COPIES_OF_AN_OBSERVATION * groups["observations"]["observation"]
    return 8 * numbers
