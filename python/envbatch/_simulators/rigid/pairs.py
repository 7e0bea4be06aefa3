"""Which geoms may touch, and with what friction and softness."""

import itertools
from typing import Any

import numpy as np

from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.rigid.dialect import installed_dialect
from envbatch._simulators.rigid.features import name_of
from envbatch._simulators.rigid.softness import UnsupportedError, is_disabled, softness

# In the order of the engine's Geom::Shape, which is also MuJoCo's.
SHAPES = ("plane", "sphere", "capsule", "cylinder")
# So that rounding never rules out a pair that touches.
_SLACK = 1.001
_MOST_PAIRS = 20_000


def shape_of(model: Any, geom: int) -> str:
    return name_of(import_mujoco().mjtGeom, model.geom_type[geom])


def has_contacts(model: Any) -> bool:
    return not (is_disabled(model, "contact") or is_disabled(model, "constraint"))


def find_pairs(model: Any) -> list[tuple[int, int]]:
    if not has_contacts(model):
        return []
    welds, bodies = model.body_weldid.tolist(), model.geom_bodyid.tolist()
    kinds, affinities = model.geom_contype.tolist(), model.geom_conaffinity.tolist()
    apart = {frozenset(divmod(int(each), 1 << 16)) for each in model.exclude_signature}
    joined = {
        frozenset((weld, parent))
        for weld in welds
        if (parent := welds[model.body_parentid[weld]]) and not is_disabled(model, "filterparent")
    }
    solid = [geom for geom in range(model.ngeom) if kinds[geom] or affinities[geom]]
    solid.sort(key=lambda geom: model.geom_type[geom])
    pairs = [
        (one, other)
        for one, other in itertools.combinations(solid, 2)
        if (kinds[one] & affinities[other] or kinds[other] & affinities[one])
        and len(links := frozenset((welds[bodies[one]], welds[bodies[other]]))) == 2
        and links not in joined
        and frozenset((bodies[one], bodies[other])) not in apart
    ]
    if len(pairs) > _MOST_PAIRS:
        raise UnsupportedError(f"more than {_MOST_PAIRS:,} pairs of geoms that may touch")
    shapes = {geom: shape_of(model, geom) for geom in solid}
    for pair in pairs:
        for geom in pair:
            if shapes[geom] not in SHAPES:
                raise UnsupportedError(f"{shapes[geom]} geoms that collide")
        if shapes[pair[0]] == "cylinder":
            raise UnsupportedError("cylinders that may touch each other")
    return pairs


def contact_of(model: Any, pair: tuple[int, int]) -> tuple[Any, ...]:
    """The members of the engine's Pair that follow its two geoms."""
    both = list(pair)
    margins, priorities = model.geom_margin[both], model.geom_priority[both]
    margin = margins.sum() if installed_dialect().adds_margins else margins.max()
    deciding = both if priorities[0] == priorities[1] else [both[priorities.argmax()]] * 2
    # From MuJoCo 4.2 on, the two count equally.
    shares = model.geom_solmix[deciding] if hasattr(model, "geom_solmix") else np.ones(2)
    shares = shares / shares.sum() if shares.any() else np.full(2, 0.5)
    solrefs = model.geom_solref[deciding]
    solref = shares @ solrefs if (solrefs[:, 0] > 0).all() else solrefs.min(axis=0)
    inverse_mass = model.body_invweight0[model.geom_bodyid[both], 0].sum()
    return (
        (deciding[0], deciding[1]),
        model.geom_condim[deciding].max(),
        (_SLACK * (model.geom_rbound[both].sum() + margin)) ** 2,
        _parallel_below(model, both),
        softness(model, margin, solref, shares @ model.geom_solimp[deciding], inverse_mass),
    )


def _parallel_below(model: Any, pair: list[int]) -> float:
    """These are where the installed MuJoCo's contacts are seen to go from two to one."""
    dialect = installed_dialect()
    if shape_of(model, pair[1]) == "cylinder":
        return (
            0.0888**2 if dialect.lays_capsules_on_caps and not is_disabled(model, "multiccd") else 0
        )
    return 1e-8 if dialect.judges_by_angle else 1e-15 / (model.geom_size[pair, 1].prod() ** 2 or 1)
