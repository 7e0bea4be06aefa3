"""The vector env over the C++ engine's MuJoCo tasks."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from envbatch._backends.native.reference_envs import StockEnv, make_stock_envs
from envbatch._backends.native.rows import Family, NotNative, Tables
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.mujoco import arrays
from envbatch._families.mujoco.attributes import MujocoAttributes
from envbatch._families.mujoco.library import collecting_warnings, function_addresses, import_mujoco
from envbatch._families.mujoco.results import MujocoLayout
from envbatch._families.mujoco.sharing import (
    require_no_stateful_feature,
    require_turns_change_nothing,
)
from envbatch._families.mujoco.tasks import FAMILY, task_of, task_tables, with_plain_arguments
from envbatch._support import hardware
from envbatch._vector.actions import ActionFormat
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import checked_env_ids
from envbatch._vector.settings import Settings
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree

# In the engine, the bounds of the batched space, and two steps' results and final results.
_COPIES_OF_AN_OBSERVATION = 8
_SCALAR = -1


class MujocoVectorEnv(NativeVectorEnv):
    """MuJoCo tasks in C++ on a thread pool, on the installed MuJoCo. `make_vec` makes it."""

    _attributes: MujocoAttributes

    def __init__(self, spec: EnvSpec, settings: Settings) -> None:
        self._start(with_plain_arguments(spec), FAMILY, settings, [{}])

    def _build(
        self, spec: EnvSpec, family: Family, settings: Settings, maps: list[dict[str, Any]]
    ) -> None:
        functions = function_addresses()
        wrapped = _make_gymnasium_env(spec)
        gymnasium_env: Any = wrapped.unwrapped
        self._stock_envs, size = [wrapped], settings.num_envs
        # A caller that sends steps some envs itself, beside all the threads.
        threads = settings.num_threads or hardware.usable_cpus()
        workspaces = [arrays.Workspace.like(gymnasium_env) for _ in range(min(threads + 1, size))]
        reset_info, step_info = _try_out(spec, gymnasium_env)

        groups = _row_sizes(gymnasium_env, step_info)
        _require_memory(spec, size, groups)
        self._adopt_spaces(
            gymnasium_env.observation_space,
            gymnasium_env.action_space,
            gymnasium_env.metadata,
            gymnasium_env.render_mode,
        )
        task, version = task_of(spec)
        tables = task_tables(spec, gymnasium_env)
        tables |= {name: np.array([*sizes.values()], np.float64) for name, sizes in groups.items()}
        tables["state_signature"] = np.array(arrays.state_signature(), np.float64)
        names = {group: " ".join(sizes) for group, sizes in groups.items()}
        assert wrapped.spec is not None
        pool = self._open_pool(
            tables,
            wrapped.spec.max_episode_steps,
            blobs={
                key: text.encode() for key, text in (names | {"task": task, "id": spec.id}).items()
            },
            loans=functions | arrays.loans_of(workspaces),
            lender=workspaces,
        )

        self._attributes = MujocoAttributes(pool, wrapped, self._seeds)
        self._actions = ActionFormat(spec.id, gymnasium_env.action_space, size)
        self._results = MujocoLayout(step_info, reset_info, size)
        self._buffers = BufferFormat(SpaceTree(gymnasium_env.observation_space), size)
        self._snapshots = SnapshotFormat(
            f"{task}_v{version}",
            _skeleton(gymnasium_env.model),
            pool.fields(),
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
        for message in self._pool.take_warnings():
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _make_gymnasium_env(spec: EnvSpec) -> StockEnv:
    with collecting_warnings() as messages:
        try:
            [wrapped] = make_stock_envs(spec, FAMILY, [{}])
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


def _try_out(spec: EnvSpec, gymnasium_env: Any) -> tuple[Info, Info]:
    """The infos of a reset and a step, which also show whether the model fits the task."""
    render_mode, gymnasium_env.render_mode = gymnasium_env.render_mode, None
    try:
        with collecting_warnings(), np.errstate(all="ignore"):
            _, reset_info = gymnasium_env.reset(seed=0)
            observation, *_, step_info = gymnasium_env.step(
                np.zeros(gymnasium_env.action_space.shape, np.float32)
            )
        if observation.shape != gymnasium_env.observation_space.shape:
            raise ValueError(
                f"its observations have {observation.size} values, and the space "
                f"{gymnasium_env.observation_space.shape[0]}"
            )
    except (LookupError, ValueError, OverflowError, import_mujoco().FatalError) as error:
        raise ValueError(f"{spec.id} cannot run with {spec.kwargs}: {error}") from None
    if "xml_file" in spec.kwargs:
        require_turns_change_nothing(gymnasium_env, spec.id)
    gymnasium_env.render_mode = render_mode
    return reset_info, step_info


def _row_sizes(gymnasium_env: Any, step_info: Info) -> dict[str, dict[str, int]]:
    """How many numbers the engine has for each env, by group and name."""

    def sizes(names: Sequence[str]) -> dict[str, int]:
        return {name: getattr(gymnasium_env.data, name).size for name in names}

    return {
        "state": arrays.state_sizes(gymnasium_env.model),
        "constants": {
            field: arrays.array_at(gymnasium_env, path).size
            for path, field in arrays.CONSTANTS.items()
        },
        "positions": sizes(arrays.POSITIONS),
        "poses": sizes(arrays.POSES if gymnasium_env.render_mode else ()),
        "observations": {"observation": gymnasium_env.observation_space.shape[0]},
        "infos": {key: each.size if np.ndim(each) else _SCALAR for key, each in step_info.items()},
    }


def _skeleton(model: Any) -> Tables:
    """What gives a state its meaning, and is the same in every version of MuJoCo."""
    return {
        name: getattr(model, name).astype(np.float64)
        for name in ("body_parentid", "jnt_bodyid", "jnt_type")
    }


def _require_memory(spec: EnvSpec, num_envs: int, groups: Mapping[str, Mapping[str, int]]) -> None:
    numbers = sum(abs(size) for sizes in groups.values() for size in sizes.values())
    numbers += _COPIES_OF_AN_OBSERVATION * groups["observations"]["observation"]
    hardware.require_memory(spec.id, num_envs, 8 * numbers)
