"""Whether MuJoCo can draw here. Left to find out for itself, it may abort the process."""

import importlib
import os
import warnings

_BACKENDS = ("glfw", "egl", "osmesa")
WAY_OUT = (
    "Without a display, start Python with MUJOCO_GL=egl, which needs a GPU's driver or Debian's "
    "libegl1 and libegl-mesa0, or with MUJOCO_GL=osmesa, which needs Debian's libosmesa6."
)


def require_opengl(render_mode: str) -> None:
    """Call it before Gymnasium's renderer draws its first frame."""
    if render_mode == "human":
        if reason := _failure_of("glfw"):
            raise RuntimeError(
                f"render_mode='human' cannot open a window ({reason}). Use "
                f"render_mode='rgb_array'. {WAY_OUT}"
            )
        return
    chosen = os.environ.get("MUJOCO_GL")
    if chosen is not None and chosen not in _BACKENDS:
        raise RuntimeError(
            f"MuJoCo cannot render: MUJOCO_GL is {chosen!r}, and Gymnasium takes only glfw, egl "
            f"or osmesa. {WAY_OUT}"
        )
    require_backend(chosen or "glfw")


def require_backend(backend: str) -> None:
    if reason := _failure_of(backend):
        chosen = os.environ.get("MUJOCO_GL")
        setting = f"MUJOCO_GL={chosen}" if chosen else "MUJOCO_GL unset"
        raise RuntimeError(f"MuJoCo cannot render with {setting} ({reason}). {WAY_OUT}")


def _failure_of(backend: str) -> str | None:
    """Why the backend gives no OpenGL context, if it gives none."""
    # GLFW reports its failures as warnings, and the others by exceptions of many types.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            context = importlib.import_module(f"mujoco.{backend}").GLContext(1, 1)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        is_made = bool(context._context)
        context.free()
    if is_made:
        return None
    return str(caught[0].message) if caught else "there is no display"
