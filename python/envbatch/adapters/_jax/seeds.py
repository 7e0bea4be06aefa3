"""A reset's seed as an array, which a compiled program can carry, and back."""

import functools
import json
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import without_tensors
from envbatch._vector.traits import Traits

# The verbs of a call. csrc/bindings/compiled/port.hpp has the first.
STEP, _AS_TEXT, _ONE, _EACH, _KEY = range(5)
# Some families take no seed of more than 31 bits, and each env adds its index.
_KEY_SEEDS = 2**30


def packed(seed: Any, traits: Traits, size: int) -> tuple[int, Any]:
    """The verb of a reset, and its argument."""
    if isinstance(seed, jax.Array):
        if jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
            if seed.shape:
                raise ValueError(f"reset takes one key, and got keys of shape {seed.shape}.")
            return _KEY, jax.random.key_data(seed)
        if seed.dtype == np.uint32 and seed.shape == (2,):  # from jax.random.PRNGKey
            return _KEY, seed
        if not isinstance(seed, jax.core.Tracer):
            return packed(np.asarray(seed), traits, size)
        if seed.dtype.kind not in "iu" or seed.shape not in ((), (size,)):
            raise ValueError(
                f"A seed is a key, an integer or {size} integers, not {seed.dtype} of shape "
                f"{seed.shape}."
            )
        return _EACH if seed.shape else _ONE, seed
    traits.seeds_of(seed := without_tensors(seed), size, None)
    # Text holds what JAX's integers do not: None, and seeds of any length.
    text = json.dumps(list(seed) if isinstance(seed, range) else seed, default=_plain)
    return _AS_TEXT, np.frombuffer(text.encode(), np.uint8)


def unpacked(verb: int, array: NDArray[Any]) -> Any:
    if verb == _AS_TEXT:
        return json.loads(array.tobytes())
    if verb == _KEY:
        return functools.reduce(operator.xor, array.tolist()) % _KEY_SEEDS
    return array.tolist() if verb == _EACH else array.item()


def _plain(value: Any) -> Any:
    return np.asarray(without_tensors(value)).tolist()
