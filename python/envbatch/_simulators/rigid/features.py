"""What a model may have. All else is refused, and so is whatever a later MuJoCo adds."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from envbatch._simulators.mujoco.library import import_mujoco

_LOOKS = "castshadow dataid group matid rgba user width"
# By prefix: the fields that the engine follows, and those that have no say in the motion.
_FIELDS = {
    "body": """bvhadr bvhnum conaffinity contype dofadr dofnum geomadr geomnum inertia invweight0
        ipos iquat jntadr jntnum margin mass parentid pos quat rootid sameframe simple subtreemass
        treeid weldid""",
    "jnt": """actfrcrange actuatorid axis bodyid dofadr limited margin pos qposadr range solimp
        solref stiffness type""",
    "dof": """M0 Madr armature bodyid damping invweight0 jntid length parentid simplenum solimp
        solref treeid""",
    "geom": """aabb bodyid conaffinity condim contype friction margin pos priority quat rbound
        sameframe size solimp solmix solref type""",
    "tendon": """actfrcrange actuatorid adr capadr damping invweight0 length0 lengthspring limited
        margin num range solimp_fri solimp_lim solref_fri solref_lim stiffness treeid treenum""",
    "actuator": """acc0 actrange cranklength ctrladr ctrllimited ctrlrange dynprm forcelimited
        forcerange gainprm gear length0 lengthrange outadr trnid trntype""",
}
_OPTIONS = """ccd_iterations ccd_tolerance density disableflags enableflags gravity impratio
    integrator iterations jacobian ls_iterations ls_tolerance magnetic noslip_tolerance o_friction
    o_margin o_solimp o_solref sdf_initpoints sdf_iterations sleep_tolerance solver timestep
    tolerance viscosity wind"""
_MAY_BE_DISABLED = """constraint contact equality eulerdamp filterparent frictionloss island
    limit midphase multiccd nativeccd refsafe sensor warmstart"""
_MAY_BE_ENABLED = "energy fwdinv invdiscrete multiccd"
# The starts of the names of the model's sizes.
_SIZES = """nB nC nD nJmom nJten nM nactuator narena nbody nbuffer nbvh ncam nconmax nemax nexclude
    ngeom nhfield njmax njnt nkey nlight nmat nmesh nname nnumeric noct nout npaths npolygonmax nq
    nsensor nsite nskin ntendon ntex ntree ntuple nu nv nwrap"""
_IN_WORDS = {
    "na": "actuators with dynamics",
    "neq": "equality constraints",
    "nflex": "flexes",
    "nmocap": "mocap bodies",
    "npair": "explicit contact pairs",
    "nplugin": "plugins",
    "actuator_biastype": "actuators that are not motors",
    "dof_frictionloss": "friction loss in joints",
    "geom_fluid": "the ellipsoid fluid model",
    "opt.cone": "elliptic friction cones",
}
# With all the fields at their defaults.
_PLAIN = """<mujoco><worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>
<tendon><fixed><joint joint="j" coef="1"/></fixed></tendon>
<actuator><motor joint="j"/></actuator></mujoco>"""
_MOST_DOFS, _MOST_GEOMS = 512, 1024


def unsupported_in(model: Any) -> list[str]:
    """The shapes that touch, and the numbers, are looked at as the model is described."""
    found = [*_other_sizes(model), *_other_fields(model), *_other_options(model)]
    found = [f"{_IN_WORDS[name]} ({name})" if name in _IN_WORDS else name for name in found]
    return list(dict.fromkeys([*found, *_other_kinds(model)]))


def field_names(model: Any) -> list[str]:
    """Of the arrays that describe the parts which the engine has."""
    return [name for name in dir(model) if "_" in name and name.partition("_")[0] in _FIELDS]


def name_of(kind: Any, value: Any) -> str:
    """Of a member of one of MuJoCo's enumerations, as the XML file has it."""
    return str(kind(int(value)).name).partition("_")[2].lower()


@functools.cache
def _plain_model() -> Any:
    return import_mujoco().MjModel.from_xml_string(_PLAIN)


def _other_sizes(model: Any) -> Iterator[str]:
    for name in dir(model):
        is_other = name.startswith("n") and not name.startswith(tuple(_SIZES.split()))
        if is_other and isinstance(size := getattr(model, name), int) and size > 0:
            yield name


def _other_fields(model: Any) -> Iterator[str]:
    for name in field_names(model):
        prefix, _, field = name.partition("_")
        if field in (*_FIELDS[prefix].split(), *_LOOKS.split()):
            continue
        values, plain = getattr(model, name), getattr(_plain_model(), name)
        if np.any(values != (plain[-1] if len(plain) else 0)):
            yield name


def _other_options(model: Any) -> Iterator[str]:
    mujoco, options = import_mujoco(), model.opt
    for name in dir(options):
        is_other = not name.startswith("_") and name not in _OPTIONS.split()
        if is_other and np.any(getattr(options, name) != getattr(_plain_model().opt, name)):
            yield f"opt.{name}"
    for kind, flags, allowed, verb in (
        (mujoco.mjtDisableBit, options.disableflags, _MAY_BE_DISABLED, "disable"),
        (mujoco.mjtEnableBit, options.enableflags, _MAY_BE_ENABLED, "enable"),
    ):
        for bit in range(flags.bit_length()):
            if flags >> bit & 1 and (name := name_of(kind, 1 << bit)) not in allowed.split():
                yield f'the flag {name}="{verb}"'


def _other_kinds(model: Any) -> Iterator[str]:
    mujoco = import_mujoco()
    if (name := name_of(mujoco.mjtIntegrator, model.opt.integrator)) not in ("euler", "rk4"):
        yield f"the {name} integrator"
    for kind in model.actuator_trntype:
        if (name := name_of(mujoco.mjtTrn, kind)) not in ("joint", "tendon"):
            yield f"actuators with a {name} transmission"
    if np.any(model.wrap_type != int(mujoco.mjtWrap.mjWRAP_JOINT)):
        yield "spatial tendons"
    if not 0 < model.nv <= _MOST_DOFS:
        yield f"{model.nv:,} dofs, where 1 to {_MOST_DOFS} are allowed"
    if np.count_nonzero(model.geom_contype | model.geom_conaffinity) > _MOST_GEOMS:
        yield f"more than {_MOST_GEOMS:,} geoms that collide"
