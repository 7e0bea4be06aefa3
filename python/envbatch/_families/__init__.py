"""The families of native envs. Each is a folder that exports `FAMILY`, and a name in this list."""

import importlib

from gymnasium.envs.registration import EnvSpec

from envbatch._backends.process.host import RENDER_CHECKS
from envbatch._families.family import Family

_FOLDERS = ("classic", "toy_text", "mujoco", "atari", "plugin")

FAMILIES: list[Family] = [importlib.import_module(f"{__name__}.{name}").FAMILY for name in _FOLDERS]
# For an env that no family serves, or of which nothing is known.
OTHERS = Family()
RENDER_CHECKS.extend(family.check_rendering for family in FAMILIES)


def family_of(spec: EnvSpec) -> Family:
    return next((family for family in FAMILIES if family.serves(spec)), OTHERS)
