"""A model's links and joints, with the frames in which the engine has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.rigid.pairs import shape_of

Array = NDArray[np.float64]
# MuJoCo's kinds of joint, and then the engine's.
FREE, BALL, SLIDE, HINGE = range(4)
_KINDS = {SLIDE: 0, HINGE: 1, BALL: 2}
_ROUNDING = 1e-12
_ONLY_SLIDES = 2


@dataclass(frozen=True)
class Frame:
    """Where it is in the model's own pose."""

    rotation: Array
    place: Array

    def point(self, world: Array) -> Array:
        return self.direction(world - self.place)

    def direction(self, world: Array) -> Array:
        """Of a vector, or of each column of a rotation, which come out as rows."""
        return np.asarray(world.T @ self.rotation)


def posed(model: Any) -> Any:
    mujoco = import_mujoco()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data


def normal_of_plane(model: Any, data: Any, pairs: Sequence[tuple[int, int]]) -> int | None:
    """The world's axis at right angles to which all the motion and all the contacts are, if any."""
    geoms = sorted({geom for pair in pairs for geom in pair})
    shapes = np.array([shape_of(model, geom) for geom in geoms], str)
    if (
        (model.jnt_type < SLIDE).any()
        or "cylinder" in shapes
        or (model.geom_condim[geoms] > 3).any()
    ):
        return None
    hinges, slides = (data.xaxis[model.jnt_type == kind] for kind in (HINGE, SLIDE))
    axes = data.geom_xmat[geoms, 2::3][shapes != "sphere"]
    for normal in range(3):
        depths = data.geom_xpos[:, normal]
        gaps = [depths[one] - depths[other] for one, other in pairs if model.geom_type[one]]
        zeros = [
            np.delete(hinges, normal, axis=1).ravel(),
            slides[:, normal],
            axes[:, normal],
            gaps,
        ]
        if (np.abs(np.concatenate(zeros)) < _ROUNDING).all():
            return normal
    return None


class Tree:
    def __init__(self, model: Any, data: Any, normal: int | None) -> None:
        self._model, self._data, self._is_flat = model, data, normal is not None
        self.axes = [0, 1, 2] if normal is None else [(normal + step) % 3 for step in (1, 2, 3)]
        # The engine's Joint records, and the last of those that each of MuJoCo's has become.
        self.joints: list[tuple[Any, ...]] = []
        self.joint_of: dict[int, int] = {}
        # By link.
        self.frames = [Frame(np.eye(3)[:, self.axes], np.zeros(3))]
        self.parents, self._spans = [0], [((0, 0), (0, 0), 0)]
        self.link_of = [0]
        for body in range(1, model.nbody):
            parent = self.link_of[model.body_parentid[body]]
            self.link_of.append(len(self.frames) if model.body_jntnum[body] else parent)
            if model.body_jntnum[body]:
                self._add_link(body, parent)

    def frame_of(self, body: int) -> Frame:
        return self.frames[self.link_of[body]]

    def links(self, pair_counts: Sequence[int]) -> tuple[list[tuple[Any, ...]], list[int]]:
        """The engine's Link records and its branches, given each link's pairs with the world."""
        links, branches, pairs = [], list[int](), 0
        for link, parent in enumerate(self.parents):
            children = [each for each, its in enumerate(self.parents) if link and its == link]
            first, branches = len(branches), branches + children[1:]
            spans = (first, len(branches)), not children, (pairs, pairs + pair_counts[link])
            links.append((parent, *self._spans[link], *spans))
            pairs += pair_counts[link]
        return links, branches

    def _add_link(self, body: int, parent: int) -> None:
        model, frame, first = self._model, self.frames[parent], len(self.joints)
        for joint in model.body_jntadr[body] + np.arange(model.body_jntnum[body]):
            frame = self._add_joint(joint, frame)
            self.joint_of[joint] = len(self.joints) - 1
        turns = [each[0] != _KINDS[SLIDE] for each in self.joints[first:]]
        rails = 0 if parent else [*turns, True].index(True)
        dofs = model.body_dofadr[body], model.body_dofadr[body] + model.body_dofnum[body]
        self.frames.append(frame)
        self.parents.append(parent)
        self._spans.append(((first, len(self.joints)), dofs, rails))

    def _add_joint(self, joint: int, before: Frame) -> Frame:
        model, data = self._model, self._data
        kind, body, axis = model.jnt_type[joint], model.jnt_bodyid[joint], data.xaxis[joint]
        position, dof = model.jnt_qposadr[joint], model.jnt_dofadr[joint]

        def add(kind: int, step: int, after: Frame, axis: Array) -> None:
            own = position + step
            relaxed = np.resize(model.qpos_spring[own : own + 4], 4)
            is_stored = kind == SLIDE and model.body_simple[body] == _ONLY_SLIDES
            placing = before.point(after.place), before.direction(after.rotation)
            self.joints.append(
                (
                    *(_KINDS[kind], own, dof + step, joint, *placing, after.direction(axis)),
                    *(model.qpos0[own], relaxed, model.dof_M0[dof] if is_stored else -1),
                )
            )

        if kind == SLIDE:
            add(SLIDE, 0, before, axis)
            return before
        if kind == FREE:
            for step, direction in enumerate(np.eye(3)):
                add(SLIDE, step, before, direction)
            # Its quaternion is the whole of the body's turn, with none at rest.
            add(BALL, 3, Frame(np.eye(3), data.xpos[body]), axis)
            return Frame(data.xmat[body].reshape(3, 3), data.xpos[body])
        after = Frame(data.xmat[body].reshape(3, 3), data.xanchor[joint].copy())
        if self._is_flat:
            # All frames lie in one plane, so a point's third coordinate is the world's.
            after = Frame(before.rotation, after.place)
            after.place[self.axes[2]] = 0
        elif kind == HINGE:
            after = Frame(_rotation_with_z(axis), after.place)
        add(kind, 0, after, axis)
        return after


def _rotation_with_z(axis: Array) -> Array:
    side = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    side /= np.linalg.norm(side)
    return np.stack([side, np.cross(axis, side), axis], axis=1)
