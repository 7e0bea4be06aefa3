"""Plays a vector env beside its reference, by default `gymnasium.make_vec(id, n, "sync")`."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from envbatch._make.entry import make_vec
from envbatch._vector.contract import Envs

# The promises, absolute plus relative. Without `exact`, the first holds for 100 steps.
DEFAULT_TOLERANCE = 1e-5
DEFAULT_HORIZON = 100
EXACT_TOLERANCE = 1e-6

_SPACES = ("single_observation_space", "single_action_space", "observation_space", "action_space")
_STEP_VALUES = ("rewards", "terminated", "truncated", "info")


class DifferenceError(AssertionError):
    """Says where the two sides first differ."""


@dataclass
class Played:
    steps: int = 0
    terminations: int = 0
    truncations: int = 0
    rewards: int = 0
    largest_error: float = 0.0


def make_pair(
    env_id: Any,
    num_envs: int,
    mode: AutoresetMode = AutoresetMode.NEXT_STEP,
    *,
    exact: bool = False,
    backend: str = "auto",
    **env_kwargs: Any,
) -> tuple[Envs, Envs]:
    return (
        make_vec(env_id, num_envs, autoreset_mode=mode, exact=exact, backend=backend, **env_kwargs),
        gymnasium.make_vec(env_id, num_envs, "sync", {"autoreset_mode": mode}, **env_kwargs),
    )


class SideBySide:
    """Makes each call on both sides and raises DifferenceError unless the results agree."""

    def __init__(self, ours: Envs, reference: Envs, tolerance: float) -> None:
        """`tolerance` is for floats. Everything else must be equal."""
        self.ours, self.reference, self.tolerance = ours, reference, tolerance
        self.played = Played()
        for name in ("num_envs", "metadata", *_SPACES):
            self.compare(name, getattr(ours, name), getattr(reference, name))

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        ours = self.ours.reset(seed=seed, options=options)
        # The reference removes reset_mask from the dictionary that it is given.
        reference = self.reference.reset(seed=seed, options=options and dict(options))
        self.compare_observations("after a reset", ours[0], reference[0])
        self.compare("after a reset: info", ours[1], reference[1])
        return ours

    def step(self, actions: Any) -> Any:
        ours, reference = self.ours.step(actions), self.reference.step(actions)
        self.played.steps += 1
        rewards, terminated, truncated = reference[1:4]
        ended = terminated | truncated
        if (finals := reference[4].get("final_obs")) is not None and finals.dtype != object:
            finals[~ended] = reference[0][~ended]  # ale-py leaves these rows uninitialised
        self.compare_observations(f"step {self.played.steps}", ours[0], reference[0])
        for name, value, expected in zip(_STEP_VALUES, ours[1:], reference[1:], strict=True):
            self.compare(f"step {self.played.steps}: {name}", value, expected)

        self.played.terminations += int(terminated.sum())
        self.played.truncations += int(truncated.sum())
        self.played.rewards += int(np.count_nonzero(rewards))
        if self.ours.metadata["autoreset_mode"] is AutoresetMode.DISABLED and ended.any():
            self.reset(options={"reset_mask": ended})
        return ours

    def play(self, steps: int, seed: int, horizon: int | None = None) -> Played:
        """Take random actions, starting afresh from new seeds every `horizon` steps."""
        self.reference.action_space.seed(seed)
        for step in range(steps):
            if step % (horizon or steps) == 0:
                self.reset(seed + step * self.ours.num_envs)
            self.step(self.reference.action_space.sample())
        return self.played

    def close(self) -> None:
        self.ours.close()
        self.reference.close()

    def compare_observations(self, where: str, ours: Any, reference: Any) -> None:
        self.compare(f"{where}: observations", ours, reference)

    def compare(self, where: str, ours: Any, reference: Any) -> None:
        if type(ours) is not type(reference):
            raise DifferenceError(f"{where} is {ours!r}, but the reference has {reference!r}")
        if isinstance(ours, dict):
            self.compare(f"{where}: the list of keys", sorted(ours), sorted(reference))
            for key, value in ours.items():
                # The reference truncates these to integers if env 0 has just been reset.
                if key == "prob" and reference[key].dtype.kind == "i":
                    value = value.astype(reference[key].dtype)
                self.compare(f"{where}[{key!r}]", value, reference[key])
        elif isinstance(ours, tuple | list) or (
            isinstance(ours, np.ndarray) and ours.dtype == object
        ):
            self.compare(f"{where}: the length", len(ours), len(reference))
            for index, value in enumerate(ours):
                self.compare(f"{where}[{index}]", value, reference[index])
        elif isinstance(ours, np.ndarray):
            self._compare_arrays(where, ours, reference)
        elif ours != reference:
            raise DifferenceError(f"{where} is {ours!r}, but the reference has {reference!r}")

    def _compare_arrays(self, where: str, ours: Any, reference: Any) -> None:
        self.compare(f"{where}: the dtype", ours.dtype.name, reference.dtype.name)
        self.compare(f"{where}: the shape", list(ours.shape), list(reference.shape))
        ours, reference = np.atleast_1d(ours, reference)
        differs = ours != reference
        if ours.dtype.kind == "f":
            differs &= ~(np.isnan(ours) & np.isnan(reference))
        if not differs.any():
            return
        if ours.dtype.kind == "f":
            expected = reference[differs].astype(np.float64)
            errors = np.abs(ours[differs] - expected) / (1 + np.abs(expected))
            self.played.largest_error = max(self.played.largest_error, float(errors.max()))
            differs[differs.copy()] = ~(errors <= self.tolerance)
        if differs.any():
            index = tuple(np.argwhere(differs)[0].tolist())
            raise DifferenceError(
                f"{where}{list(index)} is {ours[index]}, but the reference has {reference[index]}"
            )
