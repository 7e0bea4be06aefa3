"""The interface of gym3, in which an env is a batch that resets itself. Procgen has it."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch._backends.native.lean_spaces import batched_box
from envbatch._support.inputs import whole_number
from envbatch._support.trees import map_leaves
from envbatch._vector import infos
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.errors import Closed, ResetNeeded, as_gymnasiums_too
from envbatch._vector.results import Info, StepResult

# Procgen takes a signed number of 32 bits.
_SEEDS = 2**31
# In Procgen, it ends the episode.
_GIVE_UP = -1
_PICTURE = "rgb"


def from_gym3(
    env: Any, *, key: str | None = None, render_mode: str | None = None
) -> VectorEnv[Any, Any, Any]:
    """A gym3 env, such as Procgen, as a vector env with same-step autoreset.

    gym3 tells neither why an episode ended nor what its last action led to. So every ending is a
    termination, and `final_obs` is the observation before that action.

    Args:
        env: The env, or a function that makes it from a seed or None, which is called again for
            each seeded reset. gym3 has no other way to seed an env.
        key: Observe only this entry of a dictionary, such as Procgen's "rgb".
        render_mode: None or "rgb_array", which gives the "rgb" of the info or the observation.

    Example:
        >>> from envbatch.adapters import from_gym3
        >>> def make(seed):
        ...     from procgen import ProcgenGym3Env
        ...
        ...     return ProcgenGym3Env(64, "coinrun", rand_seed=seed)
        >>> from_gym3(make, key="rgb").reset(seed=0)[0].shape  # doctest: +SKIP
        (64, 64, 64, 3)
    """
    return _Gym3VectorEnv(env, key, render_mode)


class _Gym3VectorEnv(VectorEnv[Any, Any, Any]):
    def __init__(self, source: Any, key: str | None, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}.")
        self._make = None if _is_gym3(source) or not callable(source) else source
        self.inner = source if self._make is None else source(None)
        if not _is_gym3(self.inner):
            raise TypeError(
                f"env must be a gym3 env, or a function from a seed to one, not {self.inner!r}."
            )
        observation = _space(self.inner.ob_space, is_action=False)
        if key is not None:
            keys = list(observation) if isinstance(observation, spaces.Dict) else []
            if key not in keys:
                raise ValueError(f"The observation has no key {key!r}. Its keys are {keys}.")
            observation = observation[key]  # type: ignore[index]

        self.num_envs, self.render_mode, self._key = int(self.inner.num), render_mode, key
        self.metadata = {
            "autoreset_mode": AutoresetMode.SAME_STEP,
            "render_modes": ["rgb_array"],
            "render_fps": 15,
        }
        self.single_observation_space = observation
        self.single_action_space = _space(self.inner.ac_space, is_action=True)
        self.observation_space = _batched(observation, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._actions = NestedActionFormat(
            type(self.inner).__name__, self.single_action_space, self.num_envs
        )
        # Our own copy of the latest observations, once there has been a reset.
        self._latest: Any = None
        self._has_acted = False

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        self._require_open()
        others = dict(options or {})
        if not np.all(others.pop("reset_mask", True)):
            raise ValueError("A gym3 env cannot reset only some of its envs.")
        if others:
            warnings.warn(f"gym3 has no options, so {list(others)} have no effect.", stacklevel=2)
        if seed is not None:
            with as_gymnasiums_too():
                seed = whole_number("The seed of a gym3 batch", seed, 0)
        self._start_afresh(seed)
        self._latest = map_leaves(np.array, self._observe()[1])
        return map_leaves(np.array, self._latest), self._info()

    def step(self, actions: Any) -> StepResult:
        self._require_started("step")
        checked = self._actions.checked(actions, None)
        self._has_acted = True
        self.inner.act(_in_own_types(checked, self.inner.ac_space))
        rewards, observations, is_first = self._observe()
        ended, info = np.array(is_first, bool), self._info()
        if ended.any():
            info |= self._finals(info, ended)
        self._latest = map_leaves(np.array, observations)
        # Envs in C give copies, unless they were asked not to.
        if getattr(self.inner, "_reuse_arrays", True):
            observations = map_leaves(np.array, observations)
        return observations, np.array(rewards, np.float64), ended, np.zeros_like(ended), info

    def render(self) -> tuple[Any, ...]:
        if self.render_mode is None:
            return (None,) * self.num_envs
        self._require_started("render")
        pictures = self._info().get(_PICTURE, self.inner.observe()[1])
        if isinstance(pictures, dict):
            pictures = pictures.get(_PICTURE)
        if np.ndim(pictures) != 4:
            raise ValueError(f"This gym3 env has no {_PICTURE!r} in its infos or observations.")
        return tuple(np.array(pictures))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self.inner, "close"):
            self.inner.close()

    def _require_open(self) -> None:
        if self.closed:
            raise Closed("The envs are closed.")

    def _require_started(self, method: str) -> None:
        self._require_open()
        if self._latest is None:
            raise ResetNeeded(f"Call reset() before {method}().")

    def _start_afresh(self, seed: int | None) -> None:
        if seed is not None:
            super().reset(seed=seed)
        if seed is not None and self._make is not None:
            return self._replace(seed if seed < _SEEDS else self._next_seed())
        if seed is not None:
            warnings.warn(
                "A gym3 env cannot be seeded once it is made, so the seed has no effect. Give "
                "from_gym3 a function that makes the env from a seed.",
                stacklevel=3,
            )
        if not self._has_acted and np.all(self.inner.observe()[2]):
            return None
        if _is_procgen(self.inner):
            self.inner.act(np.full(self.num_envs, _GIVE_UP, np.int32))
            self._has_acted = False
            return None
        if self._make is None:
            raise RuntimeError(
                "A gym3 env cannot be reset once it has acted. Give from_gym3 a function that "
                "makes the env from a seed."
            )
        return self._replace(self._next_seed())

    def _next_seed(self) -> int:
        return int(self.np_random.integers(_SEEDS))

    def _replace(self, seed: int) -> None:
        assert self._make is not None
        fresh = self._make(seed)
        if fresh is not self.inner:
            self.close_extras()
        self.inner, self._has_acted = fresh, False

    def _observe(self) -> tuple[Any, Any, Any]:
        rewards, observations, is_first = self.inner.observe()
        return rewards, observations if self._key is None else observations[self._key], is_first

    def _info(self) -> Info:
        """Only after `observe`, which waits for the step."""
        if getattr(type(self.inner).get_info, "__module__", None) != "gym3.libenv":
            return infos.batch_all(list(self.inner.get_info()))
        # An env in C has whole columns, which its `get_info` would take apart env by env.
        info: Info = {}
        for name, column in self.inner._info.items():
            info[name], info[infos.mask_key(name)] = column.copy(), np.ones(self.num_envs, bool)
        return info

    def _finals(self, info: Info, ended: NDArray[np.bool_]) -> Info:
        observations = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended):
            observations[row] = map_leaves(lambda leaf, row=row: leaf[row].copy(), self._latest)
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": _only_rows(info, ended),
            "_final_info": ended.copy(),
        }


def _is_gym3(env: Any) -> bool:
    names = ("act", "observe", "ob_space", "ac_space", "num")
    return not isinstance(env, type) and all(hasattr(env, name) for name in names)


def _is_procgen(env: Any) -> bool:
    return any(base.__module__ == "procgen.env" for base in type(env).__mro__)


def _only_rows(info: Info, mask: NDArray[np.bool_]) -> Info:
    chosen: Info = {}
    for name, column in info.items():
        if isinstance(column, dict):
            chosen[name] = _only_rows(column, mask)
        else:
            chosen[name] = np.full_like(column, None if column.dtype == object else 0)
            chosen[name][mask] = column[mask]
    return chosen


def _space(kind: Any, is_action: bool) -> spaces.Space[Any]:
    if hasattr(kind, "items"):
        return spaces.Dict([(name, _space(each, is_action)) for name, each in kind.items()])
    element, dtype = kind.eltype, np.dtype(kind.eltype.dtype_name).type
    if not hasattr(element, "n"):
        return spaces.Box(-np.inf, np.inf, kind.shape, dtype)
    if not kind.shape:
        return spaces.Discrete(element.n)
    if is_action:
        return spaces.MultiDiscrete(np.full(kind.shape, element.n))
    return spaces.Box(0, element.n - 1, kind.shape, dtype)


def _batched(space: spaces.Space[Any], num_envs: int) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name, _batched(each, num_envs)) for name, each in space.items()])
    is_box = isinstance(space, spaces.Box)
    return batched_box(space, num_envs) if is_box else batch_space(space, num_envs)  # type: ignore[arg-type]


def _in_own_types(actions: Any, kind: Any) -> Any:
    if hasattr(kind, "items"):
        return {name: _in_own_types(actions[name], each) for name, each in kind.items()}
    return actions.astype(kind.eltype.dtype_name)
