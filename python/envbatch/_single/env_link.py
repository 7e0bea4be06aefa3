"""The link of an env itself, which each family completes for its own."""

import functools
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from envbatch import _core
from envbatch._single.link import LINK, Link, Options, Values, attributes_of
from envbatch._support.inputs import without_tensors
from envbatch._vector.actions import ActionFormat


class EnvLink(Link):
    # Its number among the envs that `gymnasium.make` has made, if it is one of them.
    serial = -1
    # Whether `construct` takes `physics` and `precision`.
    has_fast_physics = False

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        """Raises ValueError, with the reason, for an env that can never be native."""
        self._actions = action_layout(owner.action_space)
        if self._actions == (0, 0):
            raise ValueError("its action space has been changed")
        super().__init__(owner, None, _core.Chain(*self._actions), options)

    @classmethod
    def construct(cls, plain: type, arguments: Mapping[str, Any]) -> Any:
        """Makes the env in such a way that it can be lifted."""
        return plain(**arguments)

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        raise NotImplementedError

    def load(self, values: Values) -> tuple[_core.Layer, object]:
        if self.has_edited("render_mode") and values.get("render_mode") == "human":
            raise ValueError("it draws in a window")
        if (
            self.has_edited("action_space")
            and action_layout(values["action_space"]) != self._actions
        ):
            raise ValueError("its action space has been changed")
        if self.has_edited("_np_random"):
            self.chain.lend_generator(_bit_generator(self.generator()))
        return self.load_env(values)

    def generator(self) -> Any:
        """The one that native code draws from. Reading it makes one, if the env has none yet."""
        return self.plain.np_random.fget(self.owner())

    def cleaned(self, action: Any) -> Any:
        owner: Any = self.owner()
        if self.options.checks_actions:
            action = without_tensors(action)
            name = owner.spec.id if owner.spec else self.plain.__name__
            [checked] = ActionFormat(name, owner.action_space, 1).checked([action], None)
            if isinstance(owner.action_space, Discrete):
                return action if type(action) is int else int(checked)
            if getattr(action, "dtype", None) not in (np.float32, np.float64):
                return self.widened(action)
        if not isinstance(action, np.ndarray | np.integer):
            return action
        if action.dtype.kind == "i" and action.ndim == 0:
            return int(action)
        return action if action.flags.c_contiguous else action.copy()

    def widened(self, action: Any) -> Any:
        """For a continuous action that is not an array of float32 or float64."""
        return action

    def twin(self, **changes: Any) -> Any:
        """A plain env with the same attributes, on which to try a reset and a step."""
        twin: Any = object.__new__(self.plain)
        vars(twin).update(attributes_of(self.owner()), render_mode=None, **changes)
        del vars(twin)[LINK]
        twin.np_random = np.random.default_rng(0)
        return twin

    def describe_infos(self, sizes: Mapping[str, int], *examples: Mapping[str, Any]) -> None:
        """Takes the sizes of the layer's values, in order, and the infos of a reset and a step."""
        offsets = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        for key, value in (item for example in examples for item in example.items()):
            if sizes.get(key) != np.size(value):
                raise ValueError(f"its info has {key!r}, which the native env does not give")
        self.chain.set_infos(
            [[(key, offsets[key], value) for key, value in each.items()] for each in examples]
        )


def action_layout(space: gymnasium.Space[Any]) -> tuple[int, int]:
    """The number of choices, or 0, and of values. Both are 0 if native code takes no such space."""
    if type(space) is Discrete and space.start == 0 and space.dtype == np.int64 and space.n < 2**31:
        return int(space.n), 1
    if type(space) is Box and space.dtype in (np.float32, np.float64) and len(space.shape) == 1:
        return 0, space.shape[0]
    return 0, 0


def _bit_generator(generator: Any) -> np.random.PCG64:
    is_usual = type(generator) is np.random.Generator
    if not is_usual or type(generator.bit_generator) is not np.random.PCG64:
        raise ValueError("its np_random is not one from numpy.random.default_rng")
    if not _can_read_generators():
        raise ValueError(f"NumPy {np.__version__} keeps its generators' state in another way")
    return generator.bit_generator


@functools.cache
def _can_read_generators() -> bool:
    generator = np.random.default_rng(0)
    generator.integers(10)  # which leaves a spare half
    state: Any = generator.bit_generator.state
    halves = [list(divmod(state["state"][key], 2**64))[::-1] for key in ("state", "inc")]
    found = _core.generator_state(generator.bit_generator.capsule)
    return found == (*halves, state["has_uint32"], state["uinteger"])
