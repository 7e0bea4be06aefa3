"""Wrappers that stack, skip, resize and grey observations."""

import numpy as np

from envbatch._single.known.functions import Loaded, ObservationFunction
from envbatch._single.known.wrapper_link import WrapperLink, whole
from envbatch._single.link import Values, attributes_of

# A step cannot be interrupted.
MOST_FRAMES = 1000


class FrameStack(WrapperLink):
    kept = ("obs_queue", "padding_value")

    def load(self, values: Values) -> Loaded:
        like, stacked, queue = self.example(), values["stacked_obs"], values["obs_queue"]
        if not isinstance(stacked, np.ndarray) or stacked.dtype != like.dtype:
            raise ValueError("the observations below it are not arrays of their space's dtype")
        if not len(queue) == queue.maxlen == len(stacked) == values["stack_size"]:
            raise ValueError("its size has been changed")
        ring = np.array(queue, like.dtype, order="C")
        padding = np.array(values["padding_value"], like.dtype, order="C")
        return self.layer("frame_stack", [values["padding_type"] == "reset", 0], ring, padding)

    def unload(self, values: Values) -> None:
        (ring, padding), oldest = self.arrays, int(self.numbers[1])
        values["obs_queue"].extend([*ring[oldest:], *ring[:oldest]])
        values["padding_value"] = padding[()]


class MaxAndSkip(WrapperLink):
    def load(self, values: Values) -> Loaded:
        skip = whole(values, "_skip", 1, MOST_FRAMES)
        return self.layer("max_and_skip", [skip], values["_obs_buffer"])


class RepeatAction(WrapperLink):
    def load(self, values: Values) -> Loaded:
        return self.layer("repeat_action", [whole(values, "num_repeats", 1, MOST_FRAMES)])


class Resize(ObservationFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded | None:
        shape = (*attributes_of(captured["self"])["cv2_shape"][::-1], *self.example().shape[2:])
        # OpenCV drops an axis of one channel, and from Gymnasium 1.4 on the wrapper puts it back.
        space = captured.get("new_observation_space")
        fits = shape[2:] != (1,) if space is None else shape == space.shape
        return self.layer("resize", [], np.empty(shape, np.uint8)) if fits else None


class Grey(ObservationFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded:
        keeps_axis = "expand_dims" in values["func"].__code__.co_names
        like = np.empty(self.example().shape[:2] + (1,) * keeps_axis, np.uint8)
        return self.layer("grey", [], like)


class Warp(WrapperLink):
    def load(self, values: Values) -> Loaded:
        shape = whole(values, "height", 1), whole(values, "width", 1), 1
        return self.layer("warp", [], np.empty(shape, np.uint8))
