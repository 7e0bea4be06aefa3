"""Wrappers that take each action several times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import whole_number
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import holds_arrays
from envbatch.wrappers._base import Mask, everyone_or, foreign_part, has_whole_contract
from envbatch.wrappers._finals import write_finals
from envbatch.wrappers._info_rows import InfoRows
from envbatch.wrappers._stepper import Stepper
from envbatch.wrappers._table import Ids

Flags = NDArray[np.bool_]

# A step cannot be interrupted.
_MOST_REPEATS = 10_000


class RepeatAction(Stepper):
    """Takes each action `num_repeats` times, or until the episode ends, and sums the rewards.

    Args:
        env: The vector env to wrap. It and its wrappers must be envbatch's own.
        num_repeats: From 1 to 10,000.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.RepeatAction(make_vec("CartPole-v1", 2), 3)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].tolist()
        [3.0, 3.0]
    """

    def __init__(self, env: Envs, num_repeats: int) -> None:
        super().__init__(env)
        if not has_whole_contract(self):
            raise TypeError(
                f"{type(self).__name__} must stop the envs that end, which only envbatch's own "
                f"envs and wrappers allow. {foreign_part(self)} Or wrap each single env instead."
            )
        self.num_repeats = whole_number("The number of repeats", num_repeats, 1, _MOST_REPEATS)
        self._taken = np.zeros(self.num_envs, np.int64)

    def _state(self) -> dict[str, NDArray[Any]]:
        return self._autoreset_state()

    def _forget_work(self) -> None:
        super()._forget_work()
        self._taken[:] = 0

    def _begin(self, envs: Ids) -> None:
        self._launch(envs)

    def _arrive(self, envs: Ids, result: Any, info: InfoRows) -> None:
        ended, is_repeat = self._ended(result, envs), self._taken[envs] > 0
        rewards = result[1] + np.where(is_repeat, self._table.rewards[envs], 0)
        observations, info = self._seen(envs, result, info, is_repeat, ended)
        self._table.put(envs, (observations, rewards, result[2], result[3]))
        taken = self._taken[envs] + 1
        is_done = (
            self._autoreset_steps(result, envs)
            | result[2]
            | result[3]
            | (taken == self.num_repeats)
        )
        self._taken[envs] = taken * ~is_done
        self._infos.put(envs[is_done], info, is_done.nonzero()[0])
        self._ready.extend(envs[is_done].tolist())
        if not is_done.all():
            self._launch(envs[~is_done])

    def _seen(
        self, envs: Ids, result: Any, info: InfoRows, is_repeat: Flags, ended: Flags
    ) -> tuple[Any, InfoRows]:
        return result[0], info


class MaxAndSkipObservation(RepeatAction):
    """Repeats each action `skip` times, and gives the greater of the last two observations.

    This shows the objects that a game draws only in every other frame.

    Args:
        env: The vector env to wrap. It and its wrappers must be envbatch's own.
        skip: From 2 to 10,000. The rewards are summed.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.MaxAndSkipObservation(make_vec("CartPole-v1", 2), skip=2)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].tolist()
        [2.0, 2.0]
    """

    def __init__(self, env: Envs, skip: int = 4) -> None:
        super().__init__(env, whole_number("skip", skip, 2))
        if not holds_arrays(self.single_observation_space):
            raise TypeError(
                f"MaxAndSkipObservation takes one array, not {self.single_observation_space}. Put "
                "FlattenObservation first, or use RepeatAction."
            )
        self._previous = np.zeros_like(self._table.leaves[0])

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**super()._state(), "shown": self._table.leaves[0]}

    def _after_reset(self, observations: Any, info: Any, mask: Mask) -> tuple[Any, Any]:
        # The envs outside the mask show what they showed before, not their last frame alone.
        self._table.leaves[0][everyone_or(mask)] = observations[everyone_or(mask)]
        return self._table.observations(self._everyone), info

    def _seen(
        self, envs: Ids, result: Any, info: InfoRows, is_repeat: Flags, ended: Flags
    ) -> tuple[Any, InfoRows]:
        space, frames = self.single_observation_space, result[0]
        before, self._previous[envs] = self._previous[envs], frames
        rows, finals = self._finals_of(result)
        if finals is not None:
            pooled = _pooled(finals, before[rows], is_repeat[rows])
            written = write_finals(space, result[4], rows, pooled, len(envs))
            columns = {key: written[key] for key in ("final_obs", "_final_obs")}
            info = info.without("final_obs").joined(InfoRows(len(envs), columns))
            is_repeat = is_repeat & ~ended
        return _pooled(frames, before, is_repeat), info


def _pooled(frames: NDArray[Any], before: NDArray[Any], has_two: Flags) -> NDArray[Any]:
    before[~has_two] = frames[~has_two]
    return np.maximum(frames, before)  # type: ignore[no-any-return]
