"""The vector env over the C++ engine's MuJoCo tasks."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from envbatch import _hardware
from envbatch._backends import mujoco_arrays as arrays
from envbatch._backends.actions import ActionFormat
from envbatch._backends.base import Seed
from envbatch._backends.buffers import BufferFormat, Buffers
from envbatch._backends.mujoco_attributes import MujocoAttributes
from envbatch._backends.mujoco_library import collecting_warnings, function_addresses, import_mujoco
from envbatch._backends.mujoco_results import MujocoLayout
from envbatch._backends.native import NativeVectorEnv
from envbatch._backends.results import Info, StepResult
from envbatch._backends.selection import checked_env_ids
from envbatch._backends.settings import Settings
from envbatch._backends.snapshots import SnapshotFormat
from envbatch._backends.space_tree import SpaceTree
from envbatch._backends.stock import StockEnv, make_stock_envs
from envbatch._envs.family import Family, NotNative, Tables
from envbatch._envs.mujoco import FAMILY, task_of, task_tables, with_plain_arguments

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
        wrapped = _make_stock(spec)
        stock: Any = wrapped.unwrapped
        self._stock_envs, size = [wrapped], settings.num_envs
        # A caller that sends steps some envs itself, beside all the threads.
        threads = settings.num_threads or _hardware.usable_cpus()
        benches = [arrays.Bench.like(stock) for _ in range(min(threads + 1, size))]
        reset_info, step_info = _try_out(spec, stock)

        groups = _row_sizes(stock, step_info)
        _require_memory(spec, size, groups)
        self._adopt_spaces(
            stock.observation_space, stock.action_space, stock.metadata, stock.render_mode
        )
        task, version = task_of(spec)
        tables = task_tables(spec, stock)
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
            loans=functions | arrays.loans_of(benches),
            lender=benches,
        )

        self._attributes = MujocoAttributes(pool, wrapped, self._seeds)
        self._actions = ActionFormat(spec.id, stock.action_space, size)
        self._results = MujocoLayout(step_info, reset_info, size)
        self._buffers = BufferFormat(SpaceTree(stock.observation_space), size)
        self._snapshots = SnapshotFormat(
            f"{task}_v{version}",
            _skeleton(stock.model),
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


def _make_stock(spec: EnvSpec) -> StockEnv:
    with collecting_warnings() as messages:
        try:
            [stock] = make_stock_envs(spec, FAMILY, [{}])
        except NotNative:
            raise
        except ValueError as error:
            source = f" from {spec.kwargs['xml_file']}" if "xml_file" in spec.kwargs else ""
            raise ValueError(f"{spec.id} cannot be made{source}: {error}") from None
    # Users can do nothing about a warning for one of Gymnasium's own files.
    for message in messages if "xml_file" in spec.kwargs else ():
        warnings.warn(f"{spec.id}: {message}", RuntimeWarning, stacklevel=2)
    arrays.require_supported(stock.unwrapped.model, spec.id)  # type: ignore[attr-defined]
    return stock


def _try_out(spec: EnvSpec, stock: Any) -> tuple[Info, Info]:
    """The infos of a reset and a step, which also show whether the model fits the task."""
    render_mode, stock.render_mode = stock.render_mode, None
    try:
        with collecting_warnings(), np.errstate(all="ignore"):
            _, reset_info = stock.reset(seed=0)
            observation, *_, step_info = stock.step(np.zeros(stock.action_space.shape, np.float32))
        if observation.shape != stock.observation_space.shape:
            raise ValueError(
                f"its observations have {observation.size} values, and the space "
                f"{stock.observation_space.shape[0]}"
            )
    except (LookupError, ValueError, OverflowError, import_mujoco().FatalError) as error:
        raise ValueError(f"{spec.id} cannot run with {spec.kwargs}: {error}") from None
    stock.render_mode = render_mode
    return reset_info, step_info


def _row_sizes(stock: Any, step_info: Info) -> dict[str, dict[str, int]]:
    """How many numbers the engine has for each env, by group and name."""

    def sizes(names: Sequence[str]) -> dict[str, int]:
        return {name: getattr(stock.data, name).size for name in names}

    return {
        "state": arrays.state_sizes(stock.model),
        "constants": {
            field: arrays.array_at(stock, path).size for path, field in arrays.CONSTANTS.items()
        },
        "positions": sizes(arrays.POSITIONS),
        "poses": sizes(arrays.POSES if stock.render_mode else ()),
        "observations": {"observation": stock.observation_space.shape[0]},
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
    _hardware.require_memory(spec.id, num_envs, 8 * numbers)
