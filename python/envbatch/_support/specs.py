"""Entries of Gymnasium's registry."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

# That of our second names for other packages' ids.
NAMESPACE = "envbatch"


def original_specs() -> list[EnvSpec]:
    """All but our own second names for them."""
    return [spec for spec in gymnasium.registry.values() if spec.namespace != NAMESPACE]


def entry_point_of(spec: EnvSpec) -> str:
    if isinstance(spec.entry_point, type):
        return f"{spec.entry_point.__module__}:{spec.entry_point.__qualname__}"
    return str(spec.entry_point)
