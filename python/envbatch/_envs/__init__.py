"""The registry of native envs."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._envs import classic, toy_text
from envbatch._envs.family import Family

# Keyed by the class that a family stands in for, so an id that someone has pointed at another class
# is not native, and a new id for a stock class is.
FAMILIES = {family.entry_point: family for family in (*classic.FAMILIES, *toy_text.FAMILIES)}


def native_ids() -> list[str]:
    return [spec.id for spec in gymnasium.registry.values() if _entry_point(spec) in FAMILIES]


def find_family(spec: EnvSpec) -> Family:
    family = FAMILIES.get(_entry_point(spec))
    if family is None:
        raise ValueError(
            f"{spec.id} ({_entry_point(spec)}) has no native env, and this version of envbatch "
            f"runs only native envs: {', '.join(native_ids())}. Use gymnasium.make_vec for it."
        )
    return family


def _entry_point(spec: EnvSpec) -> str:
    if isinstance(spec.entry_point, type):
        return f"{spec.entry_point.__module__}:{spec.entry_point.__qualname__}"
    return str(spec.entry_point)
