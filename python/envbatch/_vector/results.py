"""The types of what a vector env returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Info = dict[str, Any]
StepResult = tuple[Any, NDArray[Any], NDArray[np.bool_], NDArray[np.bool_], Info]
