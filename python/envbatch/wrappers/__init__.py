"""The wrappers of `gymnasium.wrappers.vector` and more, for every autoreset mode, and fast."""

from typing import Any as _Any

from gymnasium.wrappers import vector as _gymnasiums

from envbatch.wrappers._actions import (
    ClipAction,
    DiscretizeAction,
    RescaleAction,
    TransformAction,
    VectorizeTransformAction,
)
from envbatch.wrappers._history import (
    BackwardReturn,
    DelayObservation,
    FrameStackObservation,
    TimeAwareObservation,
)
from envbatch.wrappers._interfaces import CheckSpaces, DictInfoToList, UnifyDtypes
from envbatch.wrappers._normalize import NormalizeObservation, NormalizeReward
from envbatch.wrappers._observations import (
    DtypeObservation,
    FilterObservation,
    FlattenObservation,
    GrayscaleObservation,
    RescaleObservation,
    ReshapeObservation,
    ResizeObservation,
    TransformObservation,
    VectorizeTransformObservation,
)
from envbatch.wrappers._repeats import MaxAndSkipObservation, RepeatAction
from envbatch.wrappers._rewards import ClipReward, TransformReward, VectorizeTransformReward
from envbatch.wrappers._statistics import RecordEpisodeStatistics
from envbatch.wrappers._sticky import StickyAction
from envbatch.wrappers._time_limit import TimeLimit
from envbatch.wrappers._video import RecordVideo

__all__ = [
    "BackwardReturn",
    "CheckSpaces",
    "ClipAction",
    "ClipReward",
    "DelayObservation",
    "DictInfoToList",
    "DiscretizeAction",
    "DtypeObservation",
    "FilterObservation",
    "FlattenObservation",
    "FrameStackObservation",
    "GrayscaleObservation",
    "MaxAndSkipObservation",
    "NormalizeObservation",
    "NormalizeReward",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RepeatAction",
    "RescaleAction",
    "RescaleObservation",
    "ReshapeObservation",
    "ResizeObservation",
    "StickyAction",
    "TimeAwareObservation",
    "TimeLimit",
    "TransformAction",
    "TransformObservation",
    "TransformReward",
    "UnifyDtypes",
    "VectorizeTransformAction",
    "VectorizeTransformObservation",
    "VectorizeTransformReward",
]

# Pickles name the classes, which must not depend on the file that each is in.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> _Any:
    """The rest are Gymnasium's own, some of which import JAX or torch when they are named."""
    if name in _gymnasiums.__all__:
        return getattr(_gymnasiums, name)
    raise AttributeError(f"envbatch.wrappers has no {name!r}.")
