"""The registry of native envs."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._envs import atari, classic, mujoco, toy_text
from envbatch._envs.family import Family, entry_point_of

# Keyed by the class that a family stands in for, so an id that someone has pointed at another class
# is not native, and a new id for a stock class is.
FAMILIES = {family.entry_point: family for family in (*classic.FAMILIES, *toy_text.FAMILIES)}


def native_ids() -> list[str]:
    """Those of classic control and toy text, which need no extra."""
    return [spec.id for spec in gymnasium.registry.values() if entry_point_of(spec) in FAMILIES]


def find_family(spec: EnvSpec) -> Family:
    if atari.is_atari(spec):
        return atari.FAMILY
    if mujoco.is_mujoco(spec):
        return mujoco.FAMILY
    family = FAMILIES.get(entry_point_of(spec))
    if family is None:
        raise ValueError(
            f"{spec.id} ({entry_point_of(spec)}) has no native env, and this version of envbatch "
            f"runs only native envs: {', '.join(native_ids())}, the MuJoCo tasks in v4 and v5, and "
            "ale-py's Atari games. Use gymnasium.make_vec for it."
        )
    return family
