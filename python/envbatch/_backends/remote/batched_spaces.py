"""The spaces of a batch of envs, which must agree as `SyncVectorEnv` requires."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import Space
from gymnasium.spaces.utils import is_space_dtype_shape_equiv
from gymnasium.vector.utils import batch_differing_spaces, batch_space

from envbatch._support.inputs import one_of


def checked_mode(mode: Any) -> Any:
    if isinstance(mode, tuple | list) and len(mode) == 2:
        if not all(isinstance(each, Space) for each in mode):
            raise TypeError("A pair for observation_mode is the batched space and the single one.")
        return tuple(mode)
    return one_of("observation_mode", mode, {"same": "same", "different": "different"})


def observation_spaces(spaces: Sequence[Space[Any]], mode: Any) -> tuple[Space[Any], Space[Any]]:
    """The batched space and the single one."""
    single = mode[1] if isinstance(mode, tuple) else spaces[0]
    if mode == "same":
        require_equal(
            "observation",
            dict(enumerate(spaces)),
            "If that is meant, pass observation_mode='different'.",
        )
        return batch_space(single, len(spaces)), single
    for env, space in enumerate(spaces):
        if not is_space_dtype_shape_equiv(space, single):
            raise RuntimeError(
                f"The observation space of env {env} is {space}, which does not have the shape and "
                f"dtype of {single}."
            )
    return mode if isinstance(mode, tuple) else (batch_differing_spaces(list(spaces)), single)


def require_equal(role: str, spaces: Mapping[int, Space[Any]], advice: str = "") -> None:
    # A custom space without __eq__ equals only itself, and no longer that once it has been pickled.
    for env, space in spaces.items():
        if space != spaces[0] and type(space).__eq__ is not object.__eq__:
            raise RuntimeError(
                f"The {role} space of env {env} is {space}, but env 0 has {spaces[0]}. {advice}"
            )
