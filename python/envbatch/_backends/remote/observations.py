"""A Python env's observation, into its row of a batch."""

from typing import Any

import numpy as np


def write_observation(rows: Any, env: int, value: Any, path: str) -> None:
    """As strict as the reference. Assigning alone would broadcast, and round floats."""
    value = np.asarray(value)
    if value.shape != rows.shape[1:] or (
        value.dtype != rows.dtype and not np.can_cast(value.dtype, rows.dtype, "same_kind")
    ):
        raise ValueError(
            f"its observation{path} is {value.dtype} of shape {value.shape}, but its space has "
            f"{rows.dtype} of shape {rows.shape[1:]}."
        )
    rows[env] = value
