"""One file for each algorithm, with its networks and its losses."""

# Pickles of these two functions name this package.
from envbatch.learn._algorithms.loading import from_json, load

__all__ = ["from_json", "load"]
