"""A single env. Native code steps its own model and data, so those are always live."""

import copy
import hashlib
from typing import Any

import gymnasium
import numpy as np

from envbatch import _core
from envbatch._families.dm_control import package
from envbatch._families.dm_control.description import (
    OF_RESETS,
    Description,
    describe,
    fast_description,
)
from envbatch._families.dm_control.loans import Workspace, loans_of
from envbatch._families.dm_control.parts import Parts
from envbatch._families.dm_control.presentation import Presentation
from envbatch._families.dm_control.results import DISCOUNT, STEP_TYPE, step_types
from envbatch._families.dm_control.trial import passed_trial
from envbatch._simulators.mujoco.library import callback_addresses
from envbatch._simulators.rigid.link import PRECISION, PhysicsLink
from envbatch._simulators.rigid.one_env import fast_loans
from envbatch._single.link import Options, Values, attributes_of, plain_class
from envbatch._support import hardware

_PRESENTED = f"{__package__}.presented"
_COUNTERS = ("_step_count", "_reset_next_step")
# The ways to the data, in a Physics.
_HELD = ("_data", "_named")
# In the order of the layer's numbers.
_STEPS, _HAS_ENDED, _IS_SEEN = range(3)
# Setting these, on shimmy's env or on what is inside it, is no reason for a new layer.
_UNUSED = ("np_random", "_np_random", "_np_random_seed", "spec", "render_kwargs", "_contexts")
# Tasks, by fingerprint, that agree with the installed ones.
_PASSED: set[bytes] = set()


def innards_of(env: Any) -> tuple[Any, Presentation]:
    """dm_control's own env inside shimmy's, and how it is presented."""
    inner = attributes_of(env)["_env"]
    is_presented = plain_class(inner).__module__ == _PRESENTED
    return (inner._env, inner.presentation) if is_presented else (inner, Presentation())


def choose_fast_physics(env: Any, precision: str, name: str) -> None:
    """A task that it cannot run is an error now, and never a quiet change of physics."""
    inner, wanted = innards_of(env)
    if wanted.has_pixels:
        raise ValueError(
            f"With pixels, {name} has fast physics only in a batch from make_vec, with no "
            "wrappers of single envs and no workers."
        )
    try:
        description = describe(inner, wanted, name, sorts_entries=False)
        fast_description(inner, precision, name)
        _require_passed(inner, description, name)
    except ValueError as error:
        if str(error).startswith("Fast physics"):
            raise
        raise ValueError(f"Fast physics cannot run {name}. {error}") from None
    setattr(env, PRECISION, precision)


class SuiteLink(PhysicsLink):
    kept = _UNUSED
    complete = staticmethod(_core.complete_dm_control_data)
    is_as_described = staticmethod(_core.is_dm_control_model_as_described)

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        inner, wanted = innards_of(owner)
        if plain_class(inner) is not package.control().Environment:
            raise ValueError("it is not a task of the suite")
        if wanted.has_pixels:
            raise ValueError("it draws pictures, which take far longer than its physics")
        self._loaded: tuple[_core.Layer, object] | None = None
        self._numbers = np.zeros(3)
        self._parts, self._counters = Parts(self), Values()
        super().__init__(owner, options)
        self.chain.set_infos([[], [(DISCOUNT, 0, 1.0), (STEP_TYPE, 1, step_types())]])
        self._generator = np.random.default_rng(0)

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        return ()

    def generator(self) -> Any:
        """Its own is a RandomState, which only its resets draw from."""
        return self._generator

    def before_reading(self, name: str) -> None:
        if name not in _HELD:
            super().before_reading(name)
        elif self._precision and not self._is_in_own_code:
            self._complete_data()
            self._numbers[_IS_SEEN] = True

    def release(self, reason: str) -> None:
        super().release(reason)
        self._parts.forget()

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if self._loaded and "_data" not in attributes_of(innards_of(self.owner())[0].physics):
            # It has been closed. Python takes any further step, and a report still shows its past.
            self._numbers[_HAS_ENDED] = True
            return self._loaded
        if self._edited or not self._loaded:
            self._complete_data()
            self._fast_layer = self._loaded = None
            self.note_retuning()
            self._loaded = self.run_python(self._new_layer, values)
            assert self._loaded is not None
            self._fast_layer = self._loaded[0] if self._precision else None
        self._numbers[[_STEPS, _HAS_ENDED]] = [self._counters[name] for name in _COUNTERS]
        return self._loaded

    def unload(self, values: Values) -> None:
        steps, has_ended = self._numbers[_STEPS], self._numbers[_HAS_ENDED]
        self._counters.update(zip(_COUNTERS, (int(steps), bool(has_ended)), strict=True))

    def widened(self, action: Any) -> Any:
        return np.array(action, np.float64)

    def state(self, values: Values) -> Values:
        self._complete_data()
        return values

    @classmethod
    def revived(cls, plain: type, state: Values) -> Values:
        # A shallow copy of the env must not share its physics either.
        return (
            copy.deepcopy(state) if plain_class(state["_env"]) is not type(state["_env"]) else state
        )

    def _new_layer(self, values: Values) -> tuple[_core.Layer, object]:
        inner, wanted = innards_of(self.owner())
        name = values["spec"].id if values.get("spec") else "task"
        self._parts.forget()
        self._parts.watch(inner, _COUNTERS, _COUNTERS)
        if inner is not values["_env"]:
            self._parts.watch(values["_env"])
        self._parts.watch(inner.task, kept=OF_RESETS)
        self._parts.watch(inner.physics, _HELD if self._precision else (), _UNUSED)
        self._counters = attributes_of(inner)

        description = describe(inner, wanted, name, sorts_entries=False)
        fingerprint = _require_passed(inner, description, name)
        workspace = Workspace(inner.physics.model.ptr, inner.physics.data.ptr)
        tables, loans = dict(description.tables), loans_of([workspace])
        loans |= {"callbacks": callback_addresses(), "shared": [(self._numbers.ctypes.data, 3)]}
        if self._precision:
            tables |= fast_description(inner, self._precision, name)
            tables["fingerprint"] = np.frombuffer(fingerprint, np.uint32).astype(np.float64)
            loans |= fast_loans(*workspace)
        reward = inner.task.get_reward(inner.physics)
        layer = _core.dm_control_layer(
            self.chain, tables, description.blobs, loans, hardware.instruction_set(), reward
        )
        return layer, (workspace, self._numbers)


def _require_passed(env: Any, description: Description, name: str) -> bytes:
    digest = hashlib.sha256(description.blobs["task"])
    for key, table in description.tables.items():
        digest.update(key.encode() + table.tobytes())
    if (fingerprint := digest.digest()) not in _PASSED:
        passed_trial(env, name)
        _PASSED.add(fingerprint)
    return fingerprint
