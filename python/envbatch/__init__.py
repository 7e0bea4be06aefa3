"""Step thousands of Gymnasium environments at once, with Gymnasium's numbers for the same seed."""

from importlib.metadata import version as _version

from envbatch._backends.buffers import Buffers
from envbatch._make import make_vec

__all__ = ["Buffers", "__version__", "make_vec"]
__version__: str = _version("envbatch")
