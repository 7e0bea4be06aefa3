"""Step thousands of Gymnasium environments at once, with Gymnasium's numbers for the same seed."""

from importlib.metadata import version as _version

from envbatch import _registry, adapters, replay, wrappers
from envbatch._backends.buffers import Buffers
from envbatch._backends.process.vector_env import ProcessVectorEnv
from envbatch._driver import Driver
from envbatch._envs.plugin import get_include, register_native
from envbatch._make import make_vec
from envbatch._step import Step

__all__ = [
    "Buffers",
    "Driver",
    "ProcessVectorEnv",
    "Step",
    "__version__",
    "adapters",
    "get_include",
    "make_vec",
    "register_native",
    "replay",
    "wrappers",
]
__version__: str = _version("envbatch")

_registry.register_all()
