"""What a family tells `envbatch.envpool` about an env that EnvPool has too."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from numpy.typing import NDArray

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._vector.contract import PHASES
from envbatch._vector.results import Info, StepResult

Options = Mapping[str, Any]
# Which envs the rows of a result are for.
Rows = NDArray[np.integer[Any]] | slice
Flags = NDArray[np.bool_]

# EnvPool's `max_episode_steps` for an env that has no time limit.
NO_LIMIT = 2**31 - 1
_ENDED = np.array([PHASES.index(b"ended")], np.uint8)


def any_values(dtype: Any, *shape: int) -> Box:
    if np.dtype(dtype).kind == "f":
        return Box(-np.inf, np.inf, shape, dtype)
    return Box(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


class EnvPoolView:
    """Shows a native batch's results in EnvPool's layout. This one has no infos."""

    # The env's own info keys, in EnvPool's order.
    info_spaces: Mapping[str, Space[Any]] = {}
    # The engine's fields, and the values with which an env's next step is a whole reset.
    ending: Mapping[str, NDArray[Any]] = {"phase": _ENDED}

    def __init__(self, envs: NativeVectorEnv, options: Options) -> None:
        self._envs = envs
        self.observation_space: Space[Any] = envs.single_observation_space
        self.action_space: Space[Any] = envs.single_action_space

    def observations(self, observations: Any) -> Any:
        return observations

    def rewards(self, rewards: NDArray[Any]) -> NDArray[np.float32]:
        return rewards.astype(np.float32)

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        return {}

    def discounts(self, result: StepResult, rows: Rows, is_first: Flags) -> NDArray[np.float32]:
        """For dm_env. EnvPool's is 0 after a truncation too."""
        return (~(result[2] | result[3])).astype(np.float32)

    def steps_kept(self, result: StepResult, elapsed: NDArray[np.int32]) -> Any:
        """The `elapsed_step` with which each env would start again, if this step was its last."""
        return 0


@dataclass(frozen=True)
class EnvPoolTask:
    # Gymnasium's.
    env_id: str
    # EnvPool's options for this env, with their defaults, from `max_episode_steps` on.
    options: Options
    view: type[EnvPoolView] = EnvPoolView
    # The options that are arguments of the env, with the names that they have there.
    renamed: Mapping[str, str] = field(default_factory=dict)

    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        """The env's keywords for `make_vec`, and the options that they or the view follow.

        Any other option is refused, unless it has its default.
        """
        return {ours: options[name] for name, ours in self.renamed.items()}, set(self.renamed)

    def render_arguments(self) -> Mapping[str, str]:
        """Those of EnvPool's `render_*` options that the env takes, with its names for them."""
        return {}
