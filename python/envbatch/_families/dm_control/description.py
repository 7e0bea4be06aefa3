"""From one of dm_control's envs to what the engine makes its own from."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envbatch._backends.native.rows import NotNative, Tables
from envbatch._families.dm_control import package, suite
from envbatch._families.dm_control.presentation import STATE, Presentation
from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.mujoco.state import state_signature, state_sizes
from envbatch._simulators.rigid.tables import fast_tables
from envbatch._single.lifting import patch_in
from envbatch._single.link import attributes_of, plain_class

# What a task sets on itself in its resets, and native code never reads.
OF_RESETS = ("_random", "_timeout_progress")
_SUITE = "dm_control.suite."
# A step cannot be interrupted.
_MOST_FRAMES = 100_000
_NAMED = {"body": "nbody", "geom": "ngeom", "site": "nsite", "light": "nlight", "joint": "njnt"}
_SENSOR_GROUPS = {
    "inertial sensors": ("GYRO", "ACCELEROMETER"),
    "force sensors": ("FORCE", "TORQUE"),
}


@dataclass(frozen=True)
class Description:
    domain: str
    tables: Tables
    blobs: dict[str, bytes]

    @property
    def layout(self) -> Sequence[str]:
        return suite.LAYOUTS.get(self.domain, ())


def describe(env: Any, wanted: Presentation, name: str, sorts_entries: bool) -> Description:
    """Takes a `control.Environment`. Raises NotNative for what only Python can run."""
    domain = _require_stock(env, name)
    model, task = env.physics.model.ptr, env.task
    frames = env._n_sub_steps
    if not isinstance(frames, int | np.integer) or not 0 < frames <= _MOST_FRAMES:
        raise NotNative(f"The native {name} does not support n_sub_steps={frames!r}.")
    shapes = {key: np.shape(each) for key, each in task.get_observation(env.physics).items()}
    entries = dict(_entries(shapes, wanted, env._flat_observation, sorts_entries))
    groups = {
        "state": state_sizes(model),
        "layout": {each: getattr(model, each).size for each in suite.LAYOUTS.get(domain, ())},
    }
    mujoco = import_mujoco()
    numbers: dict[str, Any] = {
        **dict(_settings(task)),
        **dict(_names(model)),
        **{group: [*sizes.values()] for group, sizes in groups.items()},
        **{f"shape of {key}": shape for key, (shape, _) in entries.items()},
        **{f"pieces of {key}": pieces for key, (_, pieces) in entries.items()},
        "joints": np.column_stack(
            [
                model.jnt_type,
                model.jnt_qposadr,
                model.jnt_dofadr,
                model.jnt_limited,
                model.jnt_range,
            ]
        ),
        "geom_bodyid": model.geom_bodyid,
        "frames": frames,
        "repeats": wanted.action_repeat,
        "step_limit": env._step_limit,
        "observation_size": sum(map(math.prod, shapes.values())),
        "is_flat": wanted.flatten,
        "is_drawn": wanted.has_pixels,
        "state_signature": state_signature(),
        "mjDSBL_ACTUATION": int(mujoco.mjtDisableBit.mjDSBL_ACTUATION),
        "mjDSBL_SENSOR": int(mujoco.mjtDisableBit.mjDSBL_SENSOR),
        "mjINT_RK4": int(mujoco.mjtIntegrator.mjINT_RK4),
    }
    texts = {group: " ".join(names) for group, names in (*groups.items(), ("entries", entries))}
    texts |= {"task": f"{domain}.{type(task).__name__}", "id": name}
    return Description(
        domain,
        {key: np.array(value, np.float64) for key, value in numbers.items()},
        {key: text.encode() for key, text in texts.items()},
    )


def fast_description(env: Any, precision: str, name: str) -> Tables:
    """Raises ValueError, with the feature's name, for a model that our engine cannot run."""
    model, kinds = env.physics.model.ptr, suite.FAST_SENSORS.get(domain_of(env))
    tables = fast_tables(model, precision, name, sensors=_sensors(model, kinds or ()))
    if kinds is None:
        raise ValueError(f"Fast physics cannot run {name}. Leave out physics='fast'.")
    return tables


def domain_of(env: Any) -> str:
    return str(type(env.task).__module__.removeprefix(_SUITE))


def _require_stock(env: Any, name: str) -> str:
    def refusal(what: str) -> NotNative:
        return NotNative(f"The native {name} does not support {what}.")

    if plain_class(env) is not package.control().Environment:
        raise refusal(f"an env of the class {type(env).__name__}")
    for part in (env, env.task, env.physics):
        kind = plain_class(part)
        if part is not env and not kind.__module__.startswith(_SUITE):
            raise refusal(f"the class {kind.__name__}")
        replaced = [each for each in attributes_of(part) if callable(getattr(kind, each, None))]
        if patch := patch_in(kind) or (replaced and f"{kind.__name__}.{replaced[0]} was replaced"):
            raise refusal(f"changes to dm_control's code, and {patch}")
    if env.task.visualize_reward:
        raise refusal("visualize_reward")
    if not env.physics.legacy_step:
        raise refusal("legacy_step=False")
    if not env.physics._warnings_cause_exception:
        raise refusal("suppress_physics_errors")
    return domain_of(env)


def _entries(
    shapes: Mapping[str, tuple[int, ...]], wanted: Presentation, is_joined: bool, sorts: bool
) -> Iterator[tuple[str, tuple[tuple[int, ...], list[tuple[int, int]]]]]:
    """Each array of an observation, with its shape and the runs of the task's values in it."""
    sizes = [*map(math.prod, shapes.values())]
    pieces = {key: (sum(sizes[:at]), sizes[at]) for at, key in enumerate(shapes)}
    if is_joined:
        shapes, pieces = {"observations": (sum(sizes),)}, {"observations": (0, sum(sizes))}
    if wanted.flatten:
        yield STATE, ((sum(sizes),), [pieces[key] for key in sorted(pieces)])
    elif wanted.has_state:
        for key in sorted(shapes) if sorts else shapes:
            yield key, (shapes[key], [pieces[key]])


def _settings(task: Any) -> Iterator[tuple[str, Any]]:
    kind = plain_class(task)
    for values in (vars(sys.modules[kind.__module__]), vars(kind), attributes_of(task)):
        for name, value in values.items():
            if not name.startswith("_") or name.startswith("__") or name in OF_RESETS:
                continue
            if isinstance(value, int | float | np.number | np.bool_):
                yield name[1:], value
            elif isinstance(value, tuple) and all(isinstance(each, int | float) for each in value):
                yield from ((f"{name[1:]} {at}", each) for at, each in enumerate(value))


def _names(model: Any) -> Iterator[tuple[str, Any]]:
    for kind, count in _NAMED.items():
        for index in range(getattr(model, count)):
            yield f"{kind} {getattr(model, kind)(index).name}", index
    for index in range(model.nsensor):
        yield f"sensor {model.sensor(index).name}", model.sensor_adr[index]
    for group, kinds in _SENSOR_GROUPS.items():
        spans = ((model.sensor_adr[at], model.sensor_dim[at]) for at in _sensors(model, kinds))
        yield group, [first + step for first, size in spans for step in range(size)]


def _sensors(model: Any, kinds: Sequence[str]) -> tuple[int, ...]:
    types = [int(getattr(import_mujoco().mjtSensor, f"mjSENS_{kind}")) for kind in kinds]
    return tuple(np.flatnonzero(np.isin(model.sensor_type, types)).tolist())
