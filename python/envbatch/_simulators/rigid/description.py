"""A model as one list of numbers, with every member in the order of csrc/sim/rigid/model.hpp."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.rigid.dialect import installed_dialect
from envbatch._simulators.rigid.features import name_of
from envbatch._simulators.rigid.pairs import SHAPES, contact_of, find_pairs, shape_of
from envbatch._simulators.rigid.softness import UnsupportedError, is_disabled, softness
from envbatch._simulators.rigid.tree import BALL, FREE, Array, Tree, normal_of_plane, posed

Record = tuple[Any, ...]
_SCALAR_LIMIT, _BALL_LIMIT, _TENDON_LIMIT = range(3)
_EULER, _EXPLICIT_EULER, _RUNGE_KUTTA = range(3)
_GEARS = 6
_SENSORS = ("subtreelinvel", "velocimeter", "gyro", "touch")


def describe(model: Any, may_be_flat: bool, sensors: Sequence[int] = ()) -> Array:
    """Raises UnsupportedError. In what follows, a list stands for a vector with its length."""
    data, pairs = posed(model), find_pairs(model)
    normal = normal_of_plane(model, data, pairs) if may_be_flat else None
    tree, options = Tree(model, data, normal), model.opt

    def moving_link(pair: tuple[int, int]) -> int:
        one, other = sorted(tree.link_of[model.geom_bodyid[geom]] for geom in pair)
        return len(tree.frames) if one else other

    pairs.sort(key=moving_link)
    counts = np.bincount([*map(moving_link, pairs), len(tree.frames)])
    geoms = {geom: place for place, geom in enumerate(sorted({*np.ravel(pairs)}))}
    feeling = {_site_body(model, each) for each in sensors if _sensor_kind(model, each) == "touch"}
    has_limits = not (is_disabled(model, "limit") or is_disabled(model, "constraint"))
    whole = (
        *(normal is not None, tuple(tree.axes), _integrator(model)),
        *(installed_dialect().corrects_turns, options.timestep, max(options.density, 0)),
        *(max(options.viscosity, 0), 2 / options.impratio, model.nv, model.njnt, model.ngeom),
        list(model.qpos0),
        *tree.links(counts.tolist()),
        tree.joints,
        [_body(model, data, tree, body) for body in range(model.nbody)],
        [
            (tree.link_of[body], tree.frame_of(body).point(place))
            for body, place in zip(model.site_bodyid, data.site_xpos, strict=True)
        ],
        [_sensor(model, data, tree, sensor) for sensor in sensors],
        [_geom(model, data, tree, geom) for geom in geoms],
        [
            (
                geoms[pair[0]],
                geoms[pair[1]],
                *contact_of(model, pair),
                not feeling.isdisjoint(model.geom_bodyid[[*pair]]),
            )
            for pair in pairs
        ],
        [*_limits(model, tree)] if has_limits else [],
        *_tendons(model),
        *_motors(model),
    )
    return np.fromiter(_numbers(whole), np.float64)


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list):
        yield len(value)
    if isinstance(value, list | tuple):
        for part in value:
            yield from _numbers(part)
    elif isinstance(value, np.ndarray):
        yield from value.flat
    else:
        yield value


def _integrator(model: Any) -> int:
    if name_of(import_mujoco().mjtIntegrator, model.opt.integrator) == "rk4":
        return _RUNGE_KUTTA
    return _EXPLICIT_EULER if is_disabled(model, "eulerdamp") else _EULER


def _body(model: Any, data: Any, tree: Tree, body: int) -> Record:
    frame = tree.frame_of(body)
    return (
        *(tree.link_of[body], model.body_rootid[body]),
        *(frame.point(data.xpos[body]), frame.point(data.xipos[body])),
        *(frame.direction(each[body].reshape(3, 3)) for each in (data.xmat, data.ximat)),
        _tree_mass(model, body),
    )


def _tree_mass(model: Any, body: int) -> float:
    return float(model.body_subtreemass[body]) if installed_dialect().stores_tree_masses else -1


def _sensor_kind(model: Any, sensor: int) -> str:
    return name_of(import_mujoco().mjtSensor, model.sensor_type[sensor])


def _site_body(model: Any, sensor: int) -> int:
    return int(model.site_bodyid[model.sensor_objid[sensor]])


def _sensor(model: Any, data: Any, tree: Tree, sensor: int) -> Record:
    kind, target = _sensor_kind(model, sensor), model.sensor_objid[sensor]
    if kind not in _SENSORS or model.sensor_cutoff[sensor]:
        raise UnsupportedError(f"a {kind} sensor" + " with a cutoff" * (kind in _SENSORS))
    body, site = target, (np.zeros(3), np.eye(3), 0)
    if kind != "subtreelinvel":
        frame = tree.frame_of(body := _site_body(model, sensor))
        axes = frame.direction(data.site_xmat[target].reshape(3, 3))
        site = frame.point(data.site_xpos[target]), axes, model.site_size[target, 0]
    if kind == "touch":
        if name_of(import_mujoco().mjtGeom, model.site_type[target]) != "sphere":
            raise UnsupportedError("a touch sensor that is not a sphere")
        if _integrator(model) == _RUNGE_KUTTA:
            raise UnsupportedError("a touch sensor and the rk4 integrator")
    # Bodies come depth first.
    end = next(
        (each for each in range(body + 1, model.nbody) if model.body_parentid[each] < body),
        model.nbody,
    )
    return _SENSORS.index(kind), model.sensor_adr[sensor], body, end, _tree_mass(model, body), *site


def _geom(model: Any, data: Any, tree: Tree, geom: int) -> Record:
    body, shape = model.geom_bodyid[geom], shape_of(model, geom)
    frame, (radius, half_length, _) = tree.frame_of(body), model.geom_size[geom]
    side, _, axis = frame.direction(data.geom_xmat[geom].reshape(3, 3))
    return (
        *(SHAPES.index(shape), tree.link_of[body], body, frame.point(data.geom_xpos[geom])),
        *(axis, side, radius, 0 if shape == "sphere" else half_length),
    )


def _limits(model: Any, tree: Tree) -> Iterator[Record]:
    for joint in np.flatnonzero(model.jnt_limited & (model.jnt_type != FREE)):
        is_ball, margin = model.jnt_type[joint] == BALL, model.jnt_margin[joint]
        bounds = (0, model.jnt_range[joint].max()) if is_ball else model.jnt_range[joint]
        _require_room(bounds, 0 if is_ball else margin)
        inverse_mass = model.dof_invweight0[model.jnt_dofadr[joint]]
        soft = softness(
            model, margin, model.jnt_solref[joint], model.jnt_solimp[joint], inverse_mass
        )
        yield _BALL_LIMIT if is_ball else _SCALAR_LIMIT, tree.joint_of[int(joint)], bounds, soft
    for tendon in np.flatnonzero(model.tendon_limited):
        bounds, margin = model.tendon_range[tendon], model.tendon_margin[tendon]
        _require_room(bounds, margin)
        solref, solimp = model.tendon_solref_lim[tendon], model.tendon_solimp_lim[tendon]
        soft = softness(model, margin, solref, solimp, model.tendon_invweight0[tendon])
        yield _TENDON_LIMIT, tendon, bounds, soft


def _require_room(bounds: Sequence[float], margin: float) -> None:
    if bounds[1] - bounds[0] < 2 * margin:
        raise UnsupportedError("a range that is narrower than twice its margin")


def _tendons(model: Any) -> tuple[list[Record], list[Record]]:
    tendons = [
        (
            *((first, first + count), stiffness, damping, model.tendon_lengthspring[tendon]),
            bool(stiffness or damping),
        )
        for tendon, (first, count, stiffness, damping) in enumerate(
            zip(
                *(model.tendon_adr, model.tendon_num, model.tendon_stiffness, model.tendon_damping),
                strict=True,
            )
        )
    ]
    terms = [
        (model.jnt_qposadr[joint], model.jnt_dofadr[joint], factor)
        for joint, factor in zip(model.wrap_objid, model.wrap_prm, strict=True)
    ]
    return tendons, terms


def _motors(model: Any) -> tuple[list[Record], list[Record]]:
    motors, terms, unbounded = [], list[Record](), (-np.inf, np.inf)
    for motor, (target, _) in enumerate(model.actuator_trnid):
        first, gear = len(terms), _GEARS * motor
        if name_of(import_mujoco().mjtTrn, model.actuator_trntype[motor]) == "tendon":
            for wrap in model.tendon_adr[target] + np.arange(model.tendon_num[target]):
                terms.append((gear, model.jnt_dofadr[model.wrap_objid[wrap]], model.wrap_prm[wrap]))
        else:
            dofs = np.flatnonzero(model.dof_jntid == target)
            terms += [(gear + step, dof, 1) for step, dof in enumerate(dofs)]
        controls = (
            model.actuator_ctrlrange[motor] if model.actuator_ctrllimited[motor] else unbounded
        )
        forces = (
            model.actuator_forcerange[motor] if model.actuator_forcelimited[motor] else unbounded
        )
        motors.append((controls, model.actuator_gainprm[motor, 0], forces, (first, len(terms))))
    return motors, terms
