"""Step thousands of Gymnasium environments at once, with Gymnasium's numbers for the same seed."""

from importlib.metadata import version as _version

from envbatch import _former_names, adapters, envpool, replay, wrappers
from envbatch._backends.process.vector_env import ProcessVectorEnv
from envbatch._driver.driver import Driver
from envbatch._driver.step import Step
from envbatch._families.plugin.library import get_include, register_native
from envbatch._install import install
from envbatch._make import registry as _second_names
from envbatch._make.entry import make_vec
from envbatch._make.from_functions import AsyncVectorEnv, SyncVectorEnv
from envbatch._make.single import make
from envbatch._vector.buffers import Buffers

__all__ = [
    "AsyncVectorEnv",
    "Buffers",
    "Driver",
    "ProcessVectorEnv",
    "Step",
    "SyncVectorEnv",
    "__version__",
    "adapters",
    "envpool",
    "get_include",
    "install",
    "make",
    "make_vec",
    "register_native",
    "replay",
    "wrappers",
]
__version__: str = _version("envbatch")

_former_names.install()
_second_names.register_all()
