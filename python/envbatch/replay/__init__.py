"""Stores of experience, and the flow of batches from them to a learner. It needs only NumPy."""

from envbatch.replay import streams
from envbatch.replay._batches import Batch, Episode, Sequences
from envbatch.replay._clock import Clock
from envbatch.replay._dataset import Dataset
from envbatch.replay._dataset_writer import DatasetWriter
from envbatch.replay._draw import TooFewStepsError
from envbatch.replay._limiter import LimiterClosedError, RateLimiter
from envbatch.replay._replay import Replay
from envbatch.replay._selectors import Fifo, Mixture, Prioritized, Recency, Uniform

__all__ = [
    "Batch",
    "Clock",
    "Dataset",
    "DatasetWriter",
    "Episode",
    "Fifo",
    "LimiterClosedError",
    "Mixture",
    "Prioritized",
    "RateLimiter",
    "Recency",
    "Replay",
    "Sequences",
    "TooFewStepsError",
    "Uniform",
    "streams",
]
