"""EnvPool's interface on envbatch's envs: `import envbatch.envpool as envpool`."""

from envbatch.envpool._dm import DMEnvPool
from envbatch.envpool._entry import (
    list_all_envs,
    make,
    make_dm,
    make_gym,
    make_gymnasium,
    make_spec,
)
from envbatch.envpool._gymnasium import GymnasiumEnvPool
from envbatch.envpool._pool import EnvPool
from envbatch.envpool._spec import EnvSpec

__all__ = [
    "DMEnvPool",
    "EnvPool",
    "EnvSpec",
    "GymnasiumEnvPool",
    "list_all_envs",
    "make",
    "make_dm",
    "make_gym",
    "make_gymnasium",
    "make_spec",
]
