"""A batch of envs as functions that JAX can trace."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode

from envbatch._backends.native.layout import as_type
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._vector import errors
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import holds_arrays
from envbatch._vector.traits import traits_of
from envbatch.adapters._jax import seeds
from envbatch.adapters._jax.env_outputs import EnvOutputs, has_own_step
from envbatch.adapters._jax.info_forms import blanks_in, blanks_of
from envbatch.adapters._jax.outputs import Observations, Outputs, in_jax
from envbatch.adapters._jax.pool_outputs import PoolOutputs
from envbatch.adapters._jax.port import STATE, Port, wait_for_programs
from envbatch.adapters._jax.server import Server
from envbatch.wrappers._base import require_plain_results


class JaxEnvs:
    """`env` is the vector env inside, whose spaces and size it repeats."""

    def __init__(self, envs: Envs, example_info: Mapping[Any, Any] | None) -> None:
        _require_suitable(envs)
        self.env, self.num_envs, self.metadata = envs, envs.num_envs, envs.metadata
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.single_observation_space = envs.single_observation_space
        self.single_action_space = envs.single_action_space

        name = getattr(envs.unwrapped.spec, "id", None)
        self._actions = NestedActionFormat(name, envs.single_action_space, envs.num_envs)
        for leaf in self._actions.tree.leaves:
            if not holds_arrays(leaf):
                raise TypeError(f"to_jax takes actions that are arrays, not those of {leaf}.")
        observations, outputs = Observations(envs), _outputs_of(envs, example_info)
        server = Server(envs, self._actions, observations, outputs)
        self._port = port = Port(server, outputs.native_steps())
        reward_type = getattr(envs, "_buffers", traits_of(envs)).reward_type
        # Outside jit, each is then one call. They do not refer to this object, which may end.
        self._reset = jax.jit(
            functools.partial(_reset, port, observations, envs.num_envs), static_argnums=0
        )
        self._step = jax.jit(functools.partial(_step, port, outputs, reward_type))

    @property
    def native_steps(self) -> int:
        """How many steps of the batch have run with no Python."""
        return self._port.native_steps

    def reset(self, seed: Any = None, state: Any = None) -> tuple[Any, Any]:
        """Gives a new state and the observations. With `state`, it waits for the call that gave it.

        The seed is an integer, one for each env, a JAX key, or None to carry on.
        """
        verb, packed = seeds.packed(seed, traits_of(self.env), self.num_envs)
        earlier = [] if state is None else [_checked_state(state)]
        wait_for_programs()
        state, observations = self._reset(verb, packed, *earlier)
        return _finished(state), observations

    def step(self, state: Any, actions: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
        """Gives a new state, and the observations, rewards, terminated, truncated and info."""
        state, *result = self._step(_checked_state(state), *self._action_leaves(actions))
        return _finished(state), *result

    def close(self) -> None:
        """Waits for the calls that are under way, and closes the envs."""
        self._port.close()
        self.env.close()

    def __enter__(self) -> "JaxEnvs":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(
            "to_jax's envs cannot be pickled. Pickle their `env`, and call to_jax again."
        )

    def _action_leaves(self, actions: Any) -> list[Any]:
        if not any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(actions)):
            actions = jax.tree.map(_in_a_numpy_type, actions)
            return self._actions.checked_leaves(actions, None, casts=False)
        tree, leaves = self._actions.tree, []
        for leaf, each in zip(tree.leaves, tree.flatten(actions, "actions"), strict=True):
            array, shape = jnp.asarray(each), (self.num_envs, *(leaf.shape or ()))
            if array.shape != shape or jnp.iscomplexobj(array):
                raise errors.InvalidAction(
                    f"These envs take real actions of shape {shape}, but got {array.dtype} of "
                    f"shape {array.shape}."
                )
            leaves.append(jax.lax.stop_gradient(_in_a_numpy_type(array)))
        return leaves


def _reset(port: Port, observations: Observations, size: int, verb: int, *arguments: Any) -> Any:
    state, *leaves = port.call(verb, arguments, in_jax(observations.columns, size))
    return state, observations.nest(leaves)


def _step(port: Port, outputs: Outputs, reward_type: Any, *arguments: Any) -> Any:
    state, *results = port.call(seeds.STEP, arguments, outputs.results())
    observations, rewards, *rest = outputs.arranged(results)
    return state, observations, as_type(rewards, reward_type, jnp), *rest


def _require_suitable(envs: Envs) -> None:
    require_plain_results(envs, "to_jax")
    if envs.closed or envs.unwrapped.closed:
        raise errors.closed()
    if autoreset_mode_of(envs) is AutoresetMode.DISABLED:
        raise ValueError(
            "to_jax needs envs that reset themselves. Make them with autoreset_mode='NextStep' "
            "or 'SameStep'."
        )


def _outputs_of(envs: Envs, example_info: Mapping[Any, Any] | None) -> Outputs:
    wanted = None if example_info is None else blanks_in([example_info])
    if isinstance(envs, NativeVectorEnv) and envs._needs_only_the_engine() and has_own_step(envs):
        return PoolOutputs(envs, wanted)
    return EnvOutputs(envs, blanks_of(envs) if wanted is None else wanted, wanted is None)


def _checked_state(state: Any) -> Any:
    if (getattr(state, "shape", None), getattr(state, "dtype", None)) != (STATE.shape, STATE.dtype):
        raise TypeError(f"This is not a state that reset or step gave: {state!r:.80}")
    return state


def _in_a_numpy_type(array: Any) -> Any:
    """A network may give bfloat16."""
    is_short = isinstance(array, jax.Array) and array.dtype.itemsize < 4
    if is_short and jnp.issubdtype(array.dtype, jnp.floating):
        return array.astype(np.float32)
    return array


def _finished(state: Any) -> Any:
    """Outside jit, a call's failure is raised by that call."""
    return state if isinstance(state, jax.core.Tracer) else state.block_until_ready()
