"""Action masks: which actions are allowed, as a row of booleans for each env."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from numpy.typing import NDArray

from envbatch._recipe.reading import layers_of
from envbatch._support.inputs import as_array, without_tensors
from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.space_tree import bounds_of
from envbatch.learn._networks.spaces import Actions

Flags = NDArray[np.bool_]
_KEYS = ("action_mask", "action_masks")


def as_masks(given: Any, counts: Sequence[int], batch_shape: tuple[int, ...]) -> Flags:
    """One mask or a batch as new rows. Each has the options of every choice side by side."""
    array, shape = _joined(without_tensors(given), len(batch_shape)), (*batch_shape, sum(counts))
    if array.shape != shape:
        raise ValueError(
            f"The action mask must have the shape {shape}, with an entry for each option of each "
            f"choice, not {array.shape}."
        )
    if not ((array == 0) | (array == 1)).all():
        raise ValueError("An action mask must hold only 1 or True, for allowed, and 0 or False.")
    return array.astype(bool).reshape(-1, shape[-1])


def require_an_option(masks: Flags, counts: Sequence[int]) -> None:
    if len(stuck := np.flatnonzero(_have_no_option(masks, counts))):
        raise ValueError(f"The action mask of env {stuck[0]} allows no action.")


def random_choices(masks: Flags, actions: Actions, generator: np.random.Generator) -> NDArray[Any]:
    """An action for each row, with every allowed option as likely as another."""
    odds = (1 + generator.random(masks.shape)) * masks
    choices = np.split(odds, np.cumsum(actions.counts)[:-1], axis=1)
    options = np.stack([each.argmax(1) for each in choices], 1)
    space = actions.space
    shifted = options.reshape(len(masks), *space.shape or ()) + bounds_of(space)[0]
    return shifted.astype(space.dtype)  # type: ignore[no-any-return]


def _have_no_option(masks: Flags, counts: Sequence[int]) -> Flags:
    starts = np.cumsum(counts) - counts
    return np.asarray(~np.logical_or.reduceat(masks, starts, axis=1).all(1))


def _joined(given: Any, batch_axes: int) -> NDArray[Any]:
    """Gymnasium gives the mask of a MultiDiscrete as a tuple, with an array for each choice."""
    if isinstance(given, np.ndarray) and given.dtype != object:
        is_table = given.ndim > batch_axes + 1
        return given.reshape(*given.shape[:batch_axes], -1) if is_table else given
    if not isinstance(given, Sequence | np.ndarray) or isinstance(given, str) or not len(given):
        return np.asarray(given)
    if batch_axes:
        return np.array([_joined(each, batch_axes - 1) for each in given])
    return np.concatenate([np.ravel(as_array(each)) for each in given])


class MaskReader(VectorWrapper):
    """Changes nothing, and notes the masks from the envs' infos or their `action_masks` method.

    Attributes:
        current: For the observations that the next actions are chosen on.
        reached: For what the last step led to. They differ where an episode ended.
    """

    def __init__(self, env: Any, counts: Sequence[int]) -> None:
        super().__init__(env)
        self._counts = counts
        self._resets_at_once = autoreset_mode_of(env) is AutoresetMode.SAME_STEP
        self.current = self.reached = np.ones((env.num_envs, sum(counts)), bool)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        # First, as Gymnasium takes it out of the options.
        rows = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        result = self.env.reset(seed=seed, options=options)
        masks = np.where(rows[:, None], self._read(result[1], rows), self.current)
        require_an_option(masks, self._counts)
        self.current = masks
        return result

    def step(self, actions: Any) -> Any:
        *_, terminated, truncated, info = result = self.env.step(actions)
        ended = np.logical_or(terminated, truncated)
        if self._resets_at_once:
            masks = reached = self._read(info, np.ones_like(ended))
            if ended.any():
                finals = self._in_info(info.get("final_info", {}), np.zeros_like(ended))
                reached = np.where(ended[:, None], True if finals is None else finals, masks)
                self._free(reached, ended)
        else:
            masks = reached = self._read(info, ~np.asarray(terminated))
            self._free(masks, ended)
        require_an_option(masks, self._counts)
        self.current, self.reached = masks, reached
        return result

    def _free(self, masks: Flags, ended: Flags) -> None:
        """At the end of a game no move may be left, and no action is taken there."""
        masks[ended & _have_no_option(masks, self._counts)] = True

    def _read(self, info: Mapping[str, Any], needed: Flags) -> Flags:
        if (masks := self._in_info(info, needed)) is not None:
            return masks
        if not needed.any():
            return np.ones_like(self.current)
        return as_masks(self._from_method(), self._counts, (self.num_envs,))

    def _in_info(self, info: Mapping[str, Any], needed: Flags) -> Flags | None:
        if (key := next((each for each in _KEYS if each in info), None)) is None:
            return None
        is_given = np.asarray(info.get(f"_{key}", np.ones_like(needed)))
        if len(lacking := np.flatnonzero(needed & ~is_given)):
            raise ValueError(f"The info of env {lacking[0]} has no {key!r}, as the others have.")
        masks, (rows,) = np.ones_like(self.current), is_given.nonzero()
        if len(rows):
            masks[rows] = as_masks(info[key][rows], self._counts, rows.shape)
        return masks

    def _from_method(self) -> Any:
        for layer in (*reversed([*layers_of(self.env)]), self.unwrapped):
            if hasattr(type(layer), "action_masks"):
                return layer.action_masks()  # type: ignore[union-attr]
        try:
            return self.unwrapped.call("action_masks")  # type: ignore[attr-defined]
        except AttributeError as error:
            raise ValueError(
                "The agent has masked=True, but the envs have no 'action_mask' in their info, and "
                f"calling their action_masks method failed: {error}"
            ) from error
