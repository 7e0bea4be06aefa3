"""Draws the envs' poses with MuJoCo's renderer, on as many threads as step them."""

import concurrent.futures
import importlib
import queue
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.dm_control.package import require_renderer
from envbatch._families.dm_control.presentation import Presentation
from envbatch._simulators.mujoco.library import import_mujoco

# Each has a context of its own, with the model's textures and a map of its shadows.
_MOST_PAINTERS = 16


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


class Painters:
    def __init__(
        self, physics: Any, layout: Sequence[str], wanted: Presentation, threads: int
    ) -> None:
        # GLFW's contexts belong to the thread that made them.
        count = 1 if require_renderer() == "glfw" else min(threads, _MOST_PAINTERS)
        self._shape = (wanted.height, wanted.width, 3)
        self._all = [_Painter(physics, layout, wanted) for _ in range(count)]
        self._idle: queue.SimpleQueue[_Painter] = queue.SimpleQueue()
        for painter in self._all:
            self._idle.put(painter)
        self._threads = concurrent.futures.ThreadPoolExecutor(count) if count > 1 else None

    def draw(self, poses: NDArray[np.float64]) -> NDArray[np.uint8]:
        pictures = np.empty((len(poses), *self._shape), np.uint8)

        def draw_one(row: int) -> None:
            painter = self._idle.get()
            try:
                pictures[row] = painter.draw(poses[row])
            finally:
                self._idle.put(painter)

        [*(self._threads.map if self._threads else map)(draw_one, range(len(poses)))]
        return pictures

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        while self._all:
            self._all.pop().close()
