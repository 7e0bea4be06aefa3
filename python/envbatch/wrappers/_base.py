"""What every wrapper shares: the whole contract of envbatch's vector envs, around three hooks."""

import functools
import pickle
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch._support import pickling
from envbatch._vector.autoresets import Autoresets, autoreset_mode_of
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import Envs, PoolVectorEnv, Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds, checked_env_ids, reset_mask, to_restore
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.wrappers._finals import read_finals

Mask = NDArray[np.bool_] | None
_Self = TypeVar("_Self", bound="Wrapper")

_PICKLE_VERSION = 1
_NO_ROWS = np.empty(0, np.intp)


def has_whole_contract(envs: Any) -> bool:
    """Whether it has `send`, `recv` and snapshots."""
    while isinstance(envs, Wrapper):
        envs = envs.env
    return isinstance(envs, PoolVectorEnv)


def foreign_part(envs: Any) -> str:
    """For a message: what keeps these envs from the whole contract, and the way out."""
    while isinstance(envs, Wrapper):
        envs = envs.env
    way_out = "Take wrappers from envbatch.wrappers."
    if not isinstance(envs, VectorWrapper):
        way_out = "Make the envs with envbatch.make_vec or envbatch.ProcessVectorEnv."
    return f"{type(envs).__module__}.{type(envs).__name__} is not one of them. {way_out}"


def require_masked_reset(envs: Envs, user: str) -> None:
    # Gymnasium's NumPy and JAX envs pass over a reset_mask, and reset every env.
    if type(envs.unwrapped).__module__.startswith("gymnasium.envs."):
        raise TypeError(
            f"{user} resets some envs alone, which {envs.unwrapped} cannot do. Make the envs with "
            "envbatch.make_vec, or with vectorization_mode='sync'."
        )


def require_arrays(wrapper: "Wrapper", tree: SpaceTree) -> None:
    for leaf in tree.leaves:
        if not holds_arrays(leaf):
            raise TypeError(
                f"{type(wrapper).__name__} keeps arrays, and the space {leaf} has none. Wrap the "
                "single envs instead, with make_vec's wrappers=."
            )


def require_plain_results(envs: Envs, user: str) -> None:
    if getattr(envs, "_is_outermost", False):
        raise TypeError(
            f"{user} takes NumPy arrays and dictionaries. {type(envs).__name__} changes the "
            f"results' form, so it must come last: pass the envs inside it."
        )


class Wrapper(VectorWrapper):
    """In the hooks, `env_ids` says which env each row is for; None is all of them, in order."""

    env: Any
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]
    # The attributes that change and belong to the whole batch. They are in pickles.
    _SHARED: tuple[str, ...] = ()
    _changes_rewards = False
    # If not, its rewards are float64 whatever those of the envs are.
    _keeps_reward_type = True

    def __new__(cls: type[_Self], /, *args: Any, **kwargs: Any) -> _Self:
        # A pickle makes the wrapper again from these, so it outlasts changes to its attributes.
        wrapper = super().__new__(cls)
        wrapper._arguments = (
            args[1:],
            {name: each for name, each in kwargs.items() if name != "env"},
        )
        return wrapper

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        require_plain_results(env, type(self).__name__)
        self.autoreset_mode = autoreset_mode_of(env)
        self._resets_next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        self._resets_at_once = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._autoresets = Autoresets(env)
        self._in_flight = 0

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        return actions

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Any]:
        return observations, info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> Any:
        return result

    def _step(self, actions: Any) -> Any:
        return self._after_step(self.env.step(self._actions(actions, None)), None)

    def _state(self) -> dict[str, NDArray[Any]]:
        """The arrays that have a row for each env. They are in snapshots, under these names."""
        return {}

    def reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> Any:
        """Reset all envs, or those in `options["reset_mask"]`. Discards work in flight."""
        mask = reset_mask(options, self.num_envs)
        # The envs outside the mask carry on from the work that is discarded.
        while mask is not None and self._has_work():
            self.recv()
        # Gymnasium's envs take the mask out of the dictionary that they are given.
        given = None if options is None else dict(options)
        if given and mask is not None:
            given["reset_mask"] = mask.copy()
        observations, info = self.env.reset(seed=seed, options=given)
        self._forget_work()
        self._autoresets.note_reset(mask)
        self._on_reset(seed, mask)
        return self._after_reset(observations, info, mask)

    def step(self, actions: Any, out: Buffers | None = None) -> Any:
        """Step every env. With `out`, write into its four buffers and return them."""
        if out is None:
            # `_step`, without the call that small batches would notice.
            return self._after_step(self.env.step(self._actions(actions, None)), None)
        return self._format_of(out).step_into(out, self._step_for_buffers, actions)

    def allocate(self) -> Buffers:
        """A new set of arrays for `step(actions, out=...)`."""
        return self._buffers.allocate()

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        """Start to reset every env, for `recv` to return. Discards work in flight."""
        self._require_whole_contract("async_reset")
        self.env.async_reset(seed=seed, options=options)
        self._forget_work()
        self._in_flight = self.num_envs
        self._autoresets.note_async_reset()
        self._on_reset(seed, None)

    def send(self, actions: Any, env_ids: Any = None) -> None:
        """Start to step the given envs, or all of them, for `recv` to return."""
        self._require_whole_contract("send")
        ids = checked_env_ids(env_ids, self.num_envs)
        self.env.send(self._actions(actions, ids), ids)
        self._in_flight += self.num_envs if ids is None else len(ids)

    def recv(self) -> Any:
        """What `step` returns, for the first `batch_size` envs to finish: `info["env_id"]`."""
        self._require_whole_contract("recv")
        result = self.env.recv()
        self._in_flight -= len(result[1])
        return self._after_step(result, result[4]["env_id"])

    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        """The whole state of each of the given envs, or of all, but for shared statistics."""
        self._require_whole_contract("snapshot")
        inner: list[bytes] = self.env.snapshot(env_ids)
        if not (state := self._state()):
            return inner
        ids = checked_env_ids(env_ids, self.num_envs)
        ours = self._snapshots.dump({name: rows[everyone_or(ids)] for name, rows in state.items()})
        return [head + tail for head, tail in zip(ours, inner, strict=True)]

    def restore(
        self, snapshots: Iterable[bytes], env_ids: Any = None, *, allow_pickle: bool = False
    ) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change."""
        self._require_whole_contract("restore")
        snapshots, ids = to_restore(snapshots, env_ids, self.num_envs)
        if not (state := self._state()):
            return self.env.restore(snapshots, ids, allow_pickle=allow_pickle)  # type: ignore[no-any-return]
        ours, inner = self._snapshots.load_heads(snapshots)
        self.env.restore(inner, ids, allow_pickle=allow_pickle)
        for name, rows in state.items():
            rows[everyone_or(ids)] = ours[name]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """The inner envs' results of a method, or their values of an attribute."""
        return self._pool.call(name, *args, **kwargs)

    def get_attr(self, name: str) -> Any:
        """The inner envs' values of an attribute."""
        return self._pool.get_attr(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of the inner envs."""
        self._pool.set_attr(name, values)

    def render(self, env_ids: Any = None) -> Any:
        """A frame for each of the given envs, or for all."""
        if env_ids is None:
            return self.env.render()
        if has_whole_contract(self):
            return self.env.render(env_ids)
        frames = self.env.render()
        return tuple(frames[env] for env in np.ravel(checked_env_ids(env_ids, self.num_envs)))  # type: ignore[arg-type]

    def explain(self) -> str:
        """That of the envs inside."""
        return str(self._pool.explain())

    @property
    def batch_size(self) -> int:
        """How many envs `recv` returns."""
        return int(getattr(self.env, "batch_size", self.num_envs))

    @property
    def backend(self) -> str:
        """That of the envs inside."""
        return str(self._pool.backend)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _PICKLE_VERSION,
            "env": self.env,
            "arguments": pickling.by_value(self._arguments),
            "state": self._state(),
            "shared": {name: getattr(self, name) for name in self._SHARED},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        args, kwargs = self._arguments = pickle.loads(state["arguments"])
        type(self).__init__(self, state["env"], *args, **kwargs)
        for name, rows in self._state().items():
            rows[...] = state["state"][name]
        for name, value in state["shared"].items():
            setattr(self, name, value)

    def _on_reset(self, seed: Seed, mask: Mask) -> None:
        """Called for `async_reset` too, which has no observations yet."""

    def _forget_work(self) -> None:
        self._in_flight = 0

    def _has_work(self) -> bool:
        return self._in_flight > 0

    def _autoreset_steps(self, result: Any, env_ids: EnvIds) -> NDArray[np.bool_]:
        """Which rows only started an episode. A wrapper that asks must ask of every result."""
        return self._autoresets.note_step(result[2], result[3], env_ids)

    def _autoreset_state(self) -> dict[str, NDArray[Any]]:
        # Stored snapshots and pickles have this name.
        return {"is_filler": self._autoresets.is_due}

    def _ended(self, result: Any, env_ids: EnvIds) -> NDArray[np.bool_]:
        """Which rows have come to an end that a reset follows."""
        return self._autoresets.endings.of(result[2], result[3], env_ids)

    def _finals_of(self, result: StepResult) -> tuple[NDArray[np.intp], Any]:
        """Those of an inner result. Outside same-step mode, "final_obs" is the envs' own key."""
        if not self._resets_at_once:
            return _NO_ROWS, None
        return read_finals(self.env.single_observation_space, result)

    def _format_of(self, out: Any) -> BufferFormat:
        """Rewards of any type fit in float64."""
        rewards = out[1] if isinstance(out, tuple | list) and len(out) > 1 else None
        is_wide = str(getattr(rewards, "dtype", "")).endswith("float64")
        return self._wide_buffers if is_wide else self._buffers

    def _step_for_buffers(self, actions: Any, arrays: list[NDArray[Any]]) -> Any:
        result = self._step(actions)
        self._require_in_space(result[0])
        return result

    def _require_in_space(self, observations: Any) -> None:
        """Writing them to a buffer would otherwise broadcast them, or cut their fractions off."""
        leaves = map(np.asarray, self._tree.flatten(observations, "The observations"))
        for leaf, values in zip(self._tree.leaves, leaves, strict=True):
            can_cast = np.can_cast(values.dtype, np.dtype(leaf.dtype), "same_kind")
            if values.shape[1:] != leaf.shape or not can_cast:
                raise ValueError(
                    f"The envs stepped, but their observations are {values.dtype} of shape "
                    f"{values.shape}, and out was made for {leaf}. Give the wrapper that changes "
                    "them a single_observation_space."
                )

    def _observe(self, space: Space[Any]) -> None:
        self.single_observation_space = space
        self.observation_space = batch_space(space, self.num_envs)

    def _warn_unless_batched(self, role: str) -> None:
        single, batched = getattr(self, f"single_{role}_space"), getattr(self, f"{role}_space")
        if batched != batch_space(single, self.num_envs):
            warnings.warn(
                f"{role}_space is {batched}, which is not a batch of single_{role}_space, "
                f"{single}. Pass single_{role}_space, which other wrappers go by.",
                stacklevel=3,
            )

    def _act_in(self, space: Space[Any]) -> None:
        self.single_action_space = space
        self.action_space = batch_space(space, self.num_envs)

    def _require_whole_contract(self, name: str) -> None:
        if not has_whole_contract(self):
            raise TypeError(f"{name} needs envbatch's own envs and wrappers. {foreign_part(self)}")

    @property
    def _pool(self) -> Any:
        return self.unwrapped

    @functools.cached_property
    def _tree(self) -> SpaceTree:
        return SpaceTree(self.single_observation_space)

    @functools.cached_property
    def _buffers(self) -> BufferFormat:
        if self._keeps_reward_type and isinstance(self.env, Wrapper | PoolVectorEnv):
            return BufferFormat(self._tree, self.num_envs, self.env._buffers.reward_type)
        return self._wide_buffers

    @functools.cached_property
    def _wide_buffers(self) -> BufferFormat:
        return BufferFormat(self._tree, self.num_envs)

    @functools.cached_property
    def _snapshots(self) -> SnapshotFormat:
        fields = [(name, rows.dtype, rows.shape[1:]) for name, rows in self._state().items()]
        return SnapshotFormat(f"wrapper:{type(self).__name__}", {}, fields)


def everyone_or(env_ids: EnvIds | Mask) -> Any:
    """An index for these envs' rows."""
    return slice(None) if env_ids is None else env_ids
