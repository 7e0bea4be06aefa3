"""What ties one Python object, an env or a wrapper, to the native layer that does its work.

The object's state is on one side at a time. Reading or setting an attribute lends it to Python,
and the next native call loads it again. A call that the layer cannot take runs the object's own
Python method, so the results are the same either way.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from envbatch import _core

# The attribute of a lifted object that holds its link.
LINK = "_envbatch_link"
Values = dict[str, Any]

# Taking turns costs more than Python alone, so Python keeps an object after this many steps that
# it had to run, unless more ran natively.
_MOST_MISSES = 64
_EVERYTHING = "*"
# What reading an attribute of an unexpected kind may raise.
_REFUSALS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, ImportError)

# Why each object that was lifted, or might have been, runs in Python.
REASONS: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Options:
    exact: bool = True
    # Whether an action that is not in the space is our error. If not, the env does as it likes.
    checks_actions: bool = True
    # That of fast physics, for the envs that have it and do not name their own physics.
    precision: str | None = None


@dataclass(frozen=True)
class Trial:
    """How a family's wrapper is compared with its layer, in a release that we have not tested."""

    # The first and last of its package's releases that need none.
    tested: tuple[tuple[int, int], tuple[int, int]]
    env_id: str
    env_arguments: Values


class Link:
    # The attributes that a native call changes.
    kept: ClassVar[tuple[str, ...]] = ()
    # Whether the object needs its link even when it runs in Python.
    outlasts_release = False
    trial: ClassVar[Trial | None] = None

    def __init__(self, owner: Any, inner: "Link | None", chain: _core.Chain, options: Options):
        self.plain: Any = type(owner)
        self.owner, self.inner, self.chain, self.options = weakref.ref(owner), inner, chain, options
        self.slot: _core.Slot = _core.Slot(chain, inner.slot if inner else None, self, owner)
        self.native_step: Callable[[Any], Any] = self.slot.step_function()
        # Why it runs in Python, while it does.
        self.reason: str | None = None
        self.is_released = False
        self._is_lent, self._is_loaded, self._calls_at_loading = True, False, 0
        self._edited = {_EVERYTHING}
        self._misses = self._retunings = 0

    @classmethod
    def kept_in(cls, plain: type) -> tuple[str, ...]:
        return cls.kept

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        """Those, and the attributes that may be edited in place after they were read."""
        return cls.kept_in(plain)

    def load(self, values: Values) -> tuple[_core.Layer, object]:
        """A layer for these attributes, and what it points into. An exception says why not."""
        raise NotImplementedError

    def unload(self, values: Values) -> None:
        """Writes the layer's state to the attributes."""

    def cleaned(self, action: Any) -> Any:
        """The same action in a form that native code takes, if there is one."""
        assert self.inner is not None
        return self.inner.cleaned(action)

    def state(self, values: Values) -> Values:
        """For a pickle or a copy."""
        return values

    @classmethod
    def revived(cls, plain: type, state: Values) -> Values:
        return state

    def __deepcopy__(self, memo: Any) -> "Link":
        # Scripts save an env by copying its attributes, and may later put them back.
        return self

    def has_edited(self, *names: str) -> bool:
        """Whether any was set since the last loading. Always true until the first."""
        return _EVERYTHING in self._edited or not self._edited.isdisjoint(names)

    def note_retuning(self) -> None:
        """Loading new settings costs several of Python's steps, so this refuses to do it often."""
        self._retunings += 1
        if self._retunings > max(_MOST_MISSES, self.slot.native_steps // 4):
            raise ValueError("the script changes its settings every few steps")

    def before_reading(self, name: str) -> None:
        if not self._is_lent:
            self.lend()

    def lend(self, edited: str | None = None) -> None:
        self.slot.lend(edited is not None)
        if edited is not None:
            self._edited.add(edited)
        was_lent, self._is_lent = self._is_lent, True
        if not was_lent and self._is_loaded and self.chain.calls != self._calls_at_loading:
            # Statistics may outlive their wrapper.
            self.unload(attributes_of(self.owner()))

    def refresh(self) -> None:
        """Loads the layers that are out of date, from the innermost up to this one."""
        if self.inner is not None and not self.inner.slot.is_ready:
            self.inner.refresh()
        if self.slot.is_current:
            return
        owner, loaded = self.owner(), None
        if owner is not None and not self.is_released:
            self.lend()
            try:
                self._require_unchanged(owner)
                loaded = self.load(attributes_of(owner))
            except _REFUSALS as refusal:
                is_worded = isinstance(refusal, ValueError)
                self.reason = (
                    str(refusal) if is_worded else f"its attributes are unusual: {refusal!r}"
                )
            else:
                self.reason, self._edited = None, set()
        self.slot.load(*(loaded or (None, None)))
        self._is_lent, self._is_loaded = False, loaded is not None
        self._calls_at_loading = self.chain.calls

    def step_in_python(self, owner: Any, action: Any) -> Any:
        if self.slot.is_ready:
            action, given = self.cleaned(action), action
            if action is not given and (result := self.native_step(action)):
                return result
        self._misses += 1
        if self._misses > max(_MOST_MISSES, self.slot.native_steps) and not self.is_released:
            self.release(self.reason or self.usual_miss(action))
        return self.run_python(self.plain.step, owner, action)

    def run_python(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    def usual_miss(self, action: Any) -> str:
        if self.inner is not None and self.inner.reason:
            return "what it wraps runs in Python"
        if detour := self.last_detour():
            return detour
        kind = getattr(action, "dtype", type(action).__name__)
        return f"native code could not take most of its steps, whose actions are {kind}"

    def last_detour(self) -> str | None:
        """Why a function's result, here or below, last had to go on through Python."""
        return self.inner.last_detour() if self.inner else None

    def release(self, reason: str) -> None:
        """Leaves the object to Python for good."""
        owner = self.owner()
        self.lend()
        self.reason, self.is_released, self._is_loaded = reason, True, False
        if owner is not None and not self.outlasts_release:
            REASONS[owner] = reason
            object.__setattr__(owner, "__class__", self.plain)
            del attributes_of(owner)[LINK]

    def _require_unchanged(self, owner: Any) -> None:
        values = attributes_of(owner)
        if self.inner is not None and values["env"] is not self.inner.owner():
            raise ValueError("the env that it wraps was replaced")
        if self.inner is not None and not self.inner.slot.is_ready:
            raise ValueError("what it wraps runs in Python")
        if "__class__" in self._edited:
            raise ValueError("its class was replaced")
        for name in values if _EVERYTHING in self._edited else self._edited & values.keys():
            if callable(getattr(self.plain, name, None)):
                raise ValueError(f"its method {name} was replaced")


def attributes_of(owner: Any) -> Values:
    """What `vars` gives, without telling a link that a script has taken them."""
    name = "_envbatch_values" if hasattr(type(owner), "_envbatch_values") else "__dict__"
    return getattr(owner, name, {})


def link_of(layer: Any) -> Link | None:
    link: Link | None = attributes_of(layer).get(LINK)
    # A copy of the attributes does not make another object lifted.
    return link if isinstance(link, Link) and link.owner() is layer else None


def plain_class(layer: Any) -> Any:
    """The class that it had before it was lifted."""
    return vars(type(layer)).get("_envbatch_plain", type(layer))
