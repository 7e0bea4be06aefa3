"""Iterators of batches that compose, and whose position can be saved."""

from envbatch.replay._prefetch import Prefetch
from envbatch.replay._streams import Consecutive, Map, Mix, Source, Stream, Zip

__all__ = ["Consecutive", "Map", "Mix", "Prefetch", "Source", "Stream", "Zip"]
