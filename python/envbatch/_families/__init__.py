"""The registry of native envs."""

from gymnasium.envs.registration import EnvSpec

from envbatch._backends.native.rows import Family, NotNative, entry_point_of
from envbatch._families.atari import games as atari
from envbatch._families.classic import envs as classic
from envbatch._families.mujoco import tasks as mujoco
from envbatch._families.plugin import library as plugin
from envbatch._families.toy_text import envs as toy_text
from envbatch._make.ids import original_specs

# Keyed by the class that a family stands in for, so an id that someone has pointed at another class
# is not native, and a new id for a stock class is.
FAMILIES = {family.entry_point: family for family in (*classic.FAMILIES, *toy_text.FAMILIES)}


def native_ids() -> list[str]:
    """Those of classic control and toy text, which need no extra."""
    return [spec.id for spec in original_specs() if entry_point_of(spec) in FAMILIES]


def is_built_in(spec: EnvSpec) -> bool:
    return entry_point_of(spec) in FAMILIES or atari.is_atari(spec) or mujoco.is_mujoco(spec)


def find_family(spec: EnvSpec) -> Family:
    if atari.is_atari(spec):
        return atari.FAMILY
    if mujoco.is_mujoco(spec):
        return mujoco.FAMILY
    if plugin.is_plugin(spec):
        return plugin.FAMILY
    family = FAMILIES.get(entry_point_of(spec))
    if family is None:
        raise NotNative(f"{spec.id} ({entry_point_of(spec)}) has no native env.")
    return family


def usual_backend(spec: EnvSpec) -> str:
    """The one that runs this env with its default arguments."""
    return "native" if is_built_in(spec) or plugin.is_plugin(spec) else "process"
