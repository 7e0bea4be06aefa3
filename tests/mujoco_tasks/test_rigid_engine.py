"""Our own engine with no task, beside the installed MuJoCo, on models made up at random."""

import mujoco
import numpy as np
import pytest
from envbatch import _core
from envbatch._simulators.rigid.description import describe
from envbatch._simulators.rigid.features import unsupported_in
from envbatch._simulators.rigid.trial import (
    READINGS,
    STATE,
    converged,
    our_frames,
    relative_errors,
    their_frames,
)
from support import assert_same

OF_SOLID_MODELS = ("cinert", "cvel", "cfrc_ext")


class Maker:
    """Trees of bodies with every feature, and in a plane if `normal` names one of the axes."""

    def __init__(self, seed, normal=None):
        self.random, self.normal = np.random.default_rng(seed), normal
        self.bodies, self.joints, self.scalars = 0, [], []

    def numbers(self, low, high, count=1):
        return " ".join(map(str, self.random.uniform(low, high, count)))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def vector(self, reach):
        values = self.random.uniform(-reach, reach, 3)
        if self.normal is not None:
            values[self.normal] = 0
        return " ".join(map(str, values))

    def softness(self, suffix=""):
        solref = self.pick(f"{self.numbers(0.002, 0.05)} {self.numbers(0.7, 1.2)}", "-3000 -80")
        curve = f"{self.pick(0, 0.001, 0.03)} {self.numbers(0.1, 0.9)} {self.pick(1, 2, 3.3)}"
        return f'solref{suffix}="{solref}" solimp{suffix}="{self.numbers(0.5, 0.97, 2)} {curve}"'

    def geom(self):
        dimensions = self.pick(1, 3, 3) if self.normal is not None else self.pick(1, 3, 4, 6)
        shape = self.pick(
            f'type="sphere" pos="{self.vector(0.1)}"',
            f'type="capsule" fromto="{self.vector(0.05)} {self.vector(0.3)}"',
        )
        return (
            f'<geom {shape} size="{self.numbers(0.04, 0.09)}" condim="{dimensions}" '
            f'friction="{self.numbers(0.3, 1.5)} {self.numbers(0.005, 0.05, 2)}" '
            f'margin="{self.pick(0, 0.004)}" priority="{self.pick(0, 0, 1)}" {self.softness()}/>'
        )

    def joint(self, kind):
        self.joints.append(name := f"joint{len(self.joints)}")
        axis, bounds = self.vector(1), "0 0.6" if kind == "ball" else "-0.3 0.2"
        if kind == "hinge" and self.normal is not None:
            axis = " ".join(map(str, np.eye(3)[self.normal] * self.pick(1, -1)))
        self.scalars += [name] * (kind in ("hinge", "slide"))
        limit = f'range="{bounds}" margin="{self.pick(0, 0.02)}" {self.softness("limit")}'
        place = f'pos="{self.vector(0.1)}" axis="{axis}" {self.pick(limit, "")}'
        references = 'ref="0.05" springref="-0.1"' * (name in self.scalars)
        return (
            f'<joint name="{name}" type="{kind}" {place * (kind != "free")} {references} '
            f'armature="{self.numbers(0.01, 0.1)}" damping="{self.numbers(0, 0.5)}" '
            f'stiffness="{self.pick(0, 3)}"/>'
        )

    def body(self, depth):
        self.bodies += 1
        kinds = [[], ["hinge"], ["hinge"], ["slide", "hinge"], ["hinge", "slide"]]
        if self.normal is None:
            kinds += [
                ["ball"],
                ["slide", "ball"],
                ["hinge", "hinge"],
                *[["free"]] * 8 * (not depth),
            ]
        turn = f'euler="{self.numbers(-1, 1, 3)}"' * (self.normal is None)
        text = f'<body name="body{self.bodies}" pos="{self.vector(0.25)}" {turn}>'
        text += "".join(map(self.joint, self.pick(*kinds))) + self.geom()
        # Off the plane and tilted, which a flat model allows of what does not collide.
        text += f'<geom type="box" size="{self.numbers(0.02, 0.06, 3)}" contype="0" conaffinity="0"'
        text += f' pos="{self.numbers(-0.1, 0.1, 3)}" euler="{self.numbers(-1, 1, 3)}"/>'
        text += f'<site pos="{self.numbers(-0.1, 0.1, 3)}"/>'
        children = self.random.integers(1, 3) if depth < 2 else 0
        return text + "".join(self.body(depth + 1) for _ in range(children)) + "</body>"

    def model(self):
        up = np.eye(3)[1 if self.normal == 2 else 2]
        bodies = self.body(0) + self.body(0) + f"<body>{self.joint('hinge')}{self.geom()}</body>"
        terms = "".join(
            f'<joint joint="{name}" coef="{self.numbers(-1, 1)}"/>' for name in self.scalars[:3]
        )
        motors = "".join(
            f'<motor joint="{name}" gear="{self.numbers(-4, 4, 6)}" '
            + self.pick("", 'ctrlrange="-1 0.5"', 'forcerange="-0.2 0.6"')
            + "/>"
            for name in self.joints[::2]
        )
        down, normal = (" ".join(map(str, each)) for each in (-0.35 * up, up))
        return mujoco.MjModel.from_xml_string(f"""<mujoco><compiler angle="radian"/>
            <option integrator="{self.pick("Euler", "RK4")}" timestep="0.003"
              gravity="{" ".join(map(str, 0.5 - 10 * up))}" impratio="{self.pick(1, 3)}"
              density="{self.pick(0, 80)}" viscosity="{self.pick(0, 0.2)}" wind="1 -2 0.5">
              <flag eulerdamp="{self.pick("enable", "enable", "disable")}"/></option>
            <worldbody><geom type="plane" size="1 1 1" pos="{down}" zaxis="{normal}"/>
              {self.geom()}{bodies}</worldbody>
            <contact><exclude body1="body1" body2="body{self.bodies}"/></contact>
            <tendon><fixed name="t" stiffness="2" damping="0.1" springlength="0 0.02"
              range="-0.05 0.05">{terms}</fixed></tendon>
            <actuator>{motors}<general tendon="t" gear="2" gainprm="1.5"/></actuator></mujoco>""")


def step_of_mujoco(model, states):
    exact, rows = converged(model), []
    for row in range(len(states["qpos"])):
        data = mujoco.MjData(exact)
        for name in STATE[1:]:
            getattr(data, name).flat = states[name][row]
        mujoco.mj_step(exact, data)
        mujoco.mj_rnePostConstraint(exact, data)
        rows.append(data)
    return {
        name: np.array([getattr(each, name).ravel() for each in rows])
        for name in (*STATE[1:], *READINGS)
    }


def assert_agrees(model, states, is_flat=False, tolerance=1e-7):
    description = describe(model, may_be_flat=is_flat)
    assert not unsupported_in(model) and description[0] == is_flat
    ours, theirs = our_frames(model, description, states), step_of_mujoco(model, states)
    for name in ("qpos", "qvel", *READINGS):
        if not (is_flat and name in OF_SOLID_MODELS):
            assert relative_errors(ours[name], theirs[name]).max() < tolerance, name
    return theirs


def has_normal_of_noise(model, qpos):
    """Where two axes cross, MuJoCo may take the direction of its rounding error."""
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_forward(model, data)
    between = data.contact.dist + model.geom_size[data.contact.geom, 0].sum(axis=1)
    return np.any((between > 9e-16) & (between < 1e-12))


def pushed_states(model, seed):
    states, random = their_frames(model, 19, 15, seed)[0], np.random.default_rng(seed)
    states["ctrl"] *= 1.5
    for name in ("qfrc_applied", "xfrc_applied"):
        states[name][::3] = random.normal(size=states[name][::3].shape)
    is_clear = [not has_normal_of_noise(model, qpos) for qpos in states["qpos"]]
    return {name: each[is_clear] for name, each in states.items()}


@pytest.mark.parametrize("normal", [None, None, None, 0, 1, 2])
@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 60), marks=pytest.mark.slow)])
def test_random_models_move_as_in_mujoco(normal, seeds, request):
    for seed in seeds:
        model = Maker([seed, request.node.callspec.indices["normal"]], normal).model()
        theirs = assert_agrees(model, pushed_states(model, seed), is_flat=normal is not None)
        assert np.any(theirs["qfrc_constraint"])


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("normal", [None, 1])
def test_bits_depend_on_neither_lane_nor_neighbours_nor_instruction_set(normal, bits, monkeypatch):
    for seed in range(3):
        model = Maker(seed, normal).model()
        description, states = describe(model, may_be_flat=True), pushed_states(model, seed)
        states["qvel"][4], states["qpos"][11] = 1e9, np.nan

        def frames(rows, model=model, description=description, states=states, bits=bits):
            given = {name: each[rows] for name, each in states.items()}
            return our_frames(model, description, given, bits, frames=6)

        expected = frames(slice(None))
        order = np.random.default_rng(seed).permutation(len(states["qpos"]))
        for name in _core.instruction_sets():
            monkeypatch.setenv("ENVBATCH_ISA", name)
            for rows in (order, order[:1], order[5:8]):
                got = {key: each.tobytes() for key, each in frames(rows).items()}
                assert_same(got, {key: each[rows].tobytes() for key, each in expected.items()})


def resting(shapes, poses):
    """Two shapes, of which the second is free and has each of the poses in turn."""
    size = {"plane": "1 1 1", "sphere": "0.04", "capsule": "0.03 0.1", "cylinder": "0.05 0.06"}
    one, other = (f'<geom type="{each}" size="{size[each]}"/>' for each in shapes)
    text = f"<mujoco><worldbody>{one}<body><freejoint/>{other}</body></worldbody></mujoco>"
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
    states = {name: np.tile(np.ravel(getattr(data, name)), (len(poses), 1)) for name in STATE}
    states["qpos"][:] = poses
    states["qvel"][:] = np.random.default_rng(0).normal(size=states["qvel"].shape)
    return model, states


@pytest.mark.parametrize(
    "shapes",
    [("plane", "cylinder"), ("sphere", "cylinder"), ("cylinder", "sphere"), ("capsule", "sphere")],
    ids=" and ".join,
)
def test_shapes_touch_as_in_mujoco(shapes):
    random = np.random.default_rng(0)
    poses = np.hstack([random.uniform(-0.08, 0.08, (80, 3)), random.normal(size=(80, 4))])
    poses[:20, 3:] = [1, 0, 0, 0] + random.normal(size=(20, 4)) * np.linspace(0, 0.05, 20)[:, None]
    theirs = assert_agrees(*resting(shapes, poses))
    assert np.count_nonzero(theirs["qfrc_constraint"].any(axis=1)) > 30


@pytest.mark.parametrize("is_lying", [False, True])
def test_a_capsule_touches_a_cylinder_as_in_mujoco(is_lying):
    random = np.random.default_rng(0)
    poses = np.hstack([random.uniform(-0.09, 0.09, (300, 3)), random.normal(size=(300, 4))])
    if is_lying:
        poses[:, :2] /= 2
        poses[:, 2] = random.uniform(0.06, 0.09, 300) * random.choice([-1, 1], 300)
        poses[:, 3:] = [1, 1, 0, 0] + poses[:, 3:] * 0.05
    model, states = resting(("cylinder", "capsule"), poses)
    ours = our_frames(model, describe(model, may_be_flat=False), states)
    theirs = step_of_mujoco(model, states)
    touches = theirs["qfrc_constraint"].any(axis=1)
    # MuJoCo searches for these contacts, and may stop before it has all the digits.
    errors = relative_errors(ours["qvel"], theirs["qvel"])[touches]
    assert len(errors) > 150 and np.median(errors) < 1e-6 and errors.max() < 1e-4


@pytest.mark.parametrize(
    ("shapes", "pose"),
    [
        (("capsule", "capsule"), [0.05, 0, 0.05, 1, 0, 0, 0]),  # side by side
        (("capsule", "capsule"), [0.05, 0, 0, 1, 0, 0, 0]),
        (("capsule", "capsule"), [0.05, 0, 0.12, 1, 0, 2e-5, 0]),
        (("capsule", "capsule"), [0, 0, 0, 1, 1, 0, 0]),  # with axes that cross
        (("sphere", "sphere"), [0, 0, 0, 1, 0, 0, 0]),
        (("plane", "capsule"), [0, 0, 0.1, 1, 0, 0, 0]),  # upright
        (("plane", "capsule"), [0, 0, 0.1, 0, 0, 0, 0]),  # with no quaternion
    ],
)
def test_poses_that_have_no_one_nearest_point(shapes, pose):
    assert np.any(assert_agrees(*resting(shapes, [pose]))["qfrc_constraint"])


def test_no_contact_is_dropped_from_a_heap():
    random = np.random.default_rng(0)
    balls = "".join(
        f'<body pos="{x} {y} {z}"><freejoint/><geom size="0.1"/></body>'
        for x, y, z in random.uniform(0, 0.17, (14, 3))
    )
    text = f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{balls}</worldbody></mujoco>'
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
    mujoco.mj_forward(model, data)
    assert data.nefc > 300
    assert_agrees(model, {name: np.ravel(getattr(data, name))[None] for name in STATE})
