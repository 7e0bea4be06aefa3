"""Wrappers that do arithmetic on actions, rewards and observations."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Tuple

from envbatch._single.known.functions import (
    FunctionLink,
    Loaded,
    ObservationFunction,
    RewardFunction,
    rescaling_code,
)
from envbatch._single.known.moments import MomentsLink
from envbatch._single.known.wrapper_link import WrapperLink, real
from envbatch._single.link import Values


class _ActionFunction(FunctionLink):
    def result_like(self, values: Values) -> Any:
        raise ValueError("its function was replaced, or its bounds are of an unusual dtype")


class ClipAction(_ActionFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded:
        space = captured["env"].action_space
        return self.layer("clip_action", [], space.low, space.high)


class RescaleAction(_ActionFunction):
    def stock_code(self) -> list[Any]:
        return rescaling_code("backward")

    def load_stock(self, values: Values, captured: Values) -> Loaded:
        return self.layer("rescale_action", [], captured["gradient"], captured["intercept"])


class RescaleObservation(ObservationFunction):
    def stock_code(self) -> list[Any]:
        return rescaling_code("forward")

    def load_stock(self, values: Values, captured: Values) -> Loaded:
        return self.layer("rescale_observation", [], captured["gradient"], captured["intercept"])


class Recast(ObservationFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded:
        # Gymnasium 1.3 calls the dtype that it was given.
        dtype = captured.get("dtype") or captured["new_observation_space"].dtype.type
        if not isinstance(dtype, type) or not issubclass(dtype, np.generic):
            raise ValueError("its dtype is not one of NumPy's scalar types")
        return self.layer("recast", [], np.empty(self.example().shape, dtype))


class Reshape(ObservationFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded:
        return self.layer("recast", [], self.example().reshape(captured["shape"]))


class Flatten(ObservationFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded | None:
        space = captured["env"].observation_space
        if type(space) is Box:
            return self.layer("recast", [], np.empty(self.example().size, space.dtype))
        if type(space) is Dict:
            keys, dtype = self.inner.slot.keys(), self.example().dtype
            is_plain = all(type(each) is Box and each.dtype == dtype for each in space.values())
            if not is_plain or sorted(keys) != sorted(space):
                return None
            return self.layer("join", [], np.array([*map(keys.index, space)], np.int64))
        parts: Any = space.spaces if type(space) is Tuple else [space]
        if all(
            type(each) is Discrete and each.start == 0 and each.dtype == np.int64 for each in parts
        ):
            return self.layer("one_hot", [], np.array([each.n for each in parts], np.int64))
        return None


class ClipReward(RewardFunction):
    def load_stock(self, values: Values, captured: Values) -> Loaded:
        bounds = {name: captured[name] for name in ("min_reward", "max_reward")}
        low, high = (
            unbounded if bounds[name] is None else real(bounds, name)
            for name, unbounded in zip(bounds, (-math.inf, math.inf), strict=True)
        )
        if not low <= high:
            raise ValueError("its bounds are NaN")
        are_whole = all(each is None or type(each) is int for each in bounds.values())
        are_numpys = any(isinstance(each, np.float64) for each in bounds.values())
        return self.layer("clip_reward", [low, high, are_whole, are_numpys])


class RewardSign(WrapperLink):
    def load(self, values: Values) -> Loaded:
        return self.layer("reward_sign", [])


class NormalizeReward(MomentsLink):
    kept = ("discounted_reward",)

    def load(self, values: Values) -> Loaded:
        moments = self.moments(values["return_rms"])
        state = [
            np.asarray(each)
            for each in (values["discounted_reward"], moments["mean"], moments["var"])
        ]
        shapes = [each.shape for each in state]
        if shapes != [(1,), (), ()] or any(each.dtype != np.float64 for each in state):
            raise ValueError("its statistics are not single float64 numbers")
        settings = (
            real(values, "gamma"),
            real(values, "epsilon"),
            bool(values["_update_running_mean"]),
        )
        numbers = [*settings, *(each.item() for each in state), real(moments, "count")]
        return self.layer("normalize_reward", numbers)

    def unload(self, values: Values) -> None:
        values["discounted_reward"] = self.numbers[3:4].copy()
        self.keep_moments(self.numbers[4], self.numbers[5], self.numbers.item(6))


class NormalizeObservation(MomentsLink):
    def load(self, values: Values) -> Loaded:
        moments, given = self.moments(values["obs_rms"]), self.example()
        mean, variance = np.array(moments["mean"], order="C"), np.array(moments["var"], order="C")
        if not mean.shape == variance.shape == given.shape:
            raise ValueError("its statistics are not of the observations' shape")
        is_narrow = mean.dtype == np.float32
        epsilon, count = real(values, "epsilon", is_narrow), real(moments, "count", is_narrow)
        # The first update gives the statistics the precision of the observations.
        is_steady = not is_narrow or given.dtype == np.float32
        numbers = [epsilon, bool(values["_update_running_mean"]), count, is_steady]
        return self.layer("normalize_observation", numbers, mean, variance)

    def unload(self, values: Values) -> None:
        mean, variance = self.arrays
        self.keep_moments(mean, variance, self.numbers.item(2))
