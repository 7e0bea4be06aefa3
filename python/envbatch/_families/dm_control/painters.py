"""Draws the envs' poses with MuJoCo's renderer, on as many threads as step them."""

import concurrent.futures
import importlib
import itertools
import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.dm_control.package import require_renderer
from envbatch._families.dm_control.presentation import Presentation
from envbatch._simulators.mujoco.library import import_mujoco

# Each has a context of its own, with the model's textures and a map of its shadows.
_MOST_PAINTERS = 16
_SECONDS_TO_CLOSE = 5


class _Painter:
    def __init__(self, physics: Any, layout: Sequence[str], wanted: Presentation) -> None:
        self._physics = physics = physics.copy()
        self._model, self._data = model, data = physics.model.ptr, physics.data.ptr
        model.vis.global_.offwidth, model.vis.global_.offheight = wanted.width, wanted.height
        self._arrays = [data.qpos, *(getattr(model, name).reshape(-1) for name in layout)]
        camera = importlib.import_module("dm_control.mujoco").Camera
        self._camera = camera(physics, wanted.height, wanted.width, wanted.camera_id)
        mujoco = import_mujoco()
        self._stages = mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_tendon

    def draw(self, pose: NDArray[np.float64]) -> Any:
        for array in self._arrays:
            array[:], pose = pose[: len(array)], pose[len(array) :]
        for stage in self._stages:
            stage(self._model, self._data)
        return self._camera.render()

    def close(self) -> None:
        self._physics.free()


class _CallersThread(Executor):
    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
        result: Future[Any] = Future()
        result.set_result(function(*arguments, **keywords))
        return result


# An OpenGL context belongs to the thread that made it, so each painter has a thread of its own.
_Staff = list[tuple[Executor, _Painter]]


class Painters:
    def __init__(
        self, physics: Any, layout: Sequence[str], wanted: Presentation, threads: int
    ) -> None:
        self._shape = (wanted.height, wanted.width, 3)
        self._staff: _Staff = []
        self.close = weakref.finalize(self, _dismiss, self._staff, os.getpid())
        # GLFW may work only on the main thread.
        has_windows = require_renderer() == "glfw"
        for _ in range(1 if has_windows else min(threads, _MOST_PAINTERS)):
            thread = _CallersThread() if has_windows else ThreadPoolExecutor(1)
            self._staff.append((thread, thread.submit(_Painter, physics, layout, wanted).result()))
        # `atexit` is too late, as the threads of executors have ended by then.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]

    def draw(self, poses: NDArray[np.float64]) -> NDArray[np.uint8]:
        pictures = np.empty((len(poses), *self._shape), np.uint8)
        rows, is_wanted = iter(range(len(poses))), True

        def draw_some(painter: _Painter) -> None:
            for row in itertools.takewhile(lambda _: is_wanted, rows):
                pictures[row] = painter.draw(poses[row])

        try:
            for result in [thread.submit(draw_some, painter) for thread, painter in self._staff]:
                result.result()
        finally:
            is_wanted = False  # after Ctrl-C
        return pictures


def _dismiss(staff: _Staff, owner: int) -> None:
    # The child of a fork has none of the threads.
    while staff and os.getpid() == owner:
        thread, painter = staff.pop()
        closed = thread.submit(painter.close)
        thread.shutdown(wait=False)
        # The collector may call this on that very thread, where a wait would never end.
        concurrent.futures.wait([closed], _SECONDS_TO_CLOSE)
