"""The families of native envs. Each is a folder that exports `FAMILY`, and a name in this list."""

import importlib

from gymnasium.envs.registration import EnvSpec

from envbatch._backends.remote.single_calls import RENDER_CHECKS
from envbatch._families.family import Family
from envbatch._single.building import REDIRECTS
from envbatch._single.known import WRAPPER_LINKS
from envbatch._single.lifting import ENV_LINKS

_FOLDERS = (
    "classic",
    "toy_text",
    "mujoco",
    "dm_control",
    "box2d",
    "atari",
    "crafter",
    "minigrid",
    "bsuite",
    "plugin",
)

FAMILIES: list[Family] = [importlib.import_module(f"{__name__}.{name}").FAMILY for name in _FOLDERS]
# For an env that no family serves, or of which nothing is known.
OTHERS = Family()
RENDER_CHECKS.extend(family.check_rendering for family in FAMILIES)
REDIRECTS.extend(family.with_own_entry_point for family in FAMILIES)
ENV_LINKS.update(link for family in FAMILIES for link in family.env_links().items())
WRAPPER_LINKS.update(link for family in FAMILIES for link in family.wrapper_links().items())


def family_of(spec: EnvSpec) -> Family:
    return next((family for family in FAMILIES if family.serves(spec)), OTHERS)
