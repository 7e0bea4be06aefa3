"""The installed dm_control and shimmy."""

import contextlib
import functools
import importlib
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from envbatch._simulators.mujoco.library import collecting_warnings, import_mujoco
from envbatch._simulators.mujoco.opengl import WAY_OUT, require_backend
from envbatch._support.extras import require_extra
from envbatch._vector.errors import FAILURES

MODULES = ("dm_control", "shimmy")


def import_shimmy() -> Any:
    """Which registers its ids."""
    if "shimmy" not in sys.modules or "dm_control.suite" not in sys.modules:
        require_extra("dm-control", *MODULES)
        import_mujoco()
        with warnings.catch_warnings():
            # dm_control looks for a display, whether or not anything is going to be drawn.
            warnings.filterwarnings("ignore", module="glfw")
            importlib.import_module("dm_control.suite")
            importlib.import_module("shimmy")
    return sys.modules["shimmy"]


def control() -> Any:
    """dm_control's module of that name."""
    module = importlib.import_module("dm_control.rl.control")
    FAILURES[b"Physics state is invalid"] = module.PhysicsError
    return module


def quietly() -> contextlib.AbstractContextManager[object]:
    """Users can do nothing about MuJoCo's warnings for the suite's own files."""
    import_shimmy()  # which installs a handler of its own
    return collecting_warnings()


@functools.cache
def require_renderer() -> str:
    """Gives the OpenGL backend, which dm_control chose when it was imported."""
    backend = importlib.import_module("dm_control._render").BACKEND
    if backend not in ("glfw", "egl", "osmesa"):
        raise RuntimeError(f"DeepMind Control has no OpenGL library to render with. {WAY_OUT}")
    if backend == "glfw":
        require_backend(backend)
    else:
        # Trying out a context would displace one that dm_control takes to be this thread's.
        with ThreadPoolExecutor(1) as other:
            other.submit(require_backend, backend).result()
    return str(backend)
