"""Finds the part of an env that native code can run, and hands that part over."""

import abc
import contextlib
import functools
import itertools
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

import gymnasium

from envbatch._single import known, trials
from envbatch._single.env_link import EnvLink
from envbatch._single.link import (
    LINK,
    REASONS,
    Link,
    Options,
    Values,
    attributes_of,
    link_of,
    plain_class,
)
from envbatch._single.stand_in import Watched, stand_in
from envbatch._support import meter
from envbatch._support.physics import arguments_for, precision_in

_Env = TypeVar("_Env")

# By entry point. The families fill it.
ENV_LINKS: dict[str, type[EnvLink]] = {}

_PICKLE_VERSION = 1
_OPTIONS = "_envbatch_options"
_SERIALS = itertools.count()


class _Lifted(Watched):
    def step(self, action: Any) -> Any:
        try:
            link = self._envbatch_link
        except AttributeError:  # a script has kept the method of an object that was since released
            return _own_class(self).step(self, action)
        return link.native_step(action) or link.step_in_python(self, action)

    def reset(self, *, seed: int | None = None, options: Any = None, **others: Any) -> Any:
        if (link := attributes_of(self).get(LINK)) is None:
            return _own_class(self).reset(self, seed=seed, options=options, **others)
        return link.slot.reset(seed is None and options is None and not others) or link.run_python(
            link.plain.reset, self, seed=seed, options=options, **others
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        if (link := self._envbatch_values.get(LINK)) is None:
            return object.__new__, (plain_class(self),), self._envbatch_values
        link.lend()
        values = {name: value for name, value in attributes_of(self).items() if name != LINK}
        options = link.options.exact, link.options.checks_actions
        return _blank, (_PICKLE_VERSION, link.plain, *options), link.state(values)

    def __setstate__(self, state: Values) -> None:
        if _OPTIONS not in self._envbatch_values:
            return self._envbatch_values.update(state)
        options, plain = attributes_of(self).pop(_OPTIONS), self._envbatch_plain
        kind = _link_class(plain)
        assert kind is not None
        object.__setattr__(self, "__class__", plain)
        attributes_of(self).update(kind.revived(plain, state))
        _lift_one(self, options)


def _own_class(layer: Any) -> Any:
    return getattr(type(layer), "_envbatch_plain", type(layer))


def _blank(version: int, plain: type, exact: bool, checks_actions: bool) -> Any:
    # Stored pickles name this function.
    if version != _PICKLE_VERSION:
        raise ValueError(f"This pickle has version {version}; it needs a newer envbatch.")
    kind = _link_class(plain)
    assert kind is not None
    blank: Any = object.__new__(_lifted_class(plain, kind))
    attributes_of(blank)[_OPTIONS] = Options(exact, checks_actions)
    return blank


def lift(env: _Env, options: Options) -> _Env:
    """Lifts the env inside, and the wrappers from there out up to the first that is not known."""
    for layer in reversed(layers_of(env)):
        if link_of(layer) is None and not _lift_one(layer, options):
            break
    return env


class EnvMaker(abc.ABC):
    """An entry point of a family's own, for ids that name no class."""

    @abc.abstractmethod
    def construct(self, arguments: Values) -> Any:
        """It takes `physics` and `precision`, and leaves lifting to the caller."""

    def __call__(self, **arguments: Any) -> Any:
        env = self.construct(arguments)
        return lift(env, Options()) if precision_in(arguments) else env


def creator_for(found: Any, options: Options) -> Any:
    """From what an entry point names to something that makes the same env, lifted if it can be."""
    if isinstance(found, EnvMaker):
        return functools.partial(_create, found.construct, True, options)
    kind = _link_class(found) if isinstance(found, type) else None
    if kind is None or not issubclass(kind, EnvLink) or patch_in(found):
        return found

    construct = functools.partial(kind.construct, found)
    create = functools.partial(_create, construct, kind.has_fast_physics, options)
    # `gymnasium.make` checks the render mode against it.
    create.metadata = found.metadata  # type: ignore[attr-defined]
    return create


def _create(
    construct: Callable[[Values], Any],
    has_fast_physics: bool,
    options: Options,
    /,
    **arguments: Any,
) -> Any:
    if has_fast_physics and "physics" not in arguments:
        arguments = arguments_for(options.precision) | arguments
    env = lift(construct(arguments), options)
    if isinstance(link := link_of(env), EnvLink):
        link.serial = next(_SERIALS)
    return env


def newness_test() -> Callable[[Any], bool]:
    """Gives a test of whether an env was made since the test was made or last used."""
    since = next(_SERIALS)

    def is_new(env: Any) -> bool:
        nonlocal since
        before, since = since, next(_SERIALS)
        link = link_of(env.unwrapped)
        return isinstance(link, EnvLink) and link.serial > before

    return is_new


def layers_of(env: Any) -> list[Any]:
    """From the outermost wrapper to the env itself."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    return layers


def why_unknown(plain: type) -> str | None:
    """Of a class. A subclass or a patch may change anything, so only the class itself is known."""
    is_wrapper = issubclass(plain, gymnasium.Wrapper)
    if (kind := _link_class(plain)) is None:
        if parent := next(filter(_link_class, plain.__mro__), None):
            return f"it is a subclass of {parent.__name__}"
        return "it is not a wrapper that envbatch knows" if is_wrapper else "it has no native env"
    return patch_in(plain) or trials.doubt_about(plain, kind.trial, lift, creator_for)


def patch_in(plain: type) -> str | None:
    for base in plain.__mro__:
        own = getattr(sys.modules.get(base.__module__), "__dict__", None)
        for name, value in vars(base).items():
            value = meter.untimed(value.fget if isinstance(value, property) else value)
            is_function = isinstance(value, types.FunctionType)
            # A context manager is a function of contextlib's.
            is_foreign = is_function and not any(
                value.__globals__ is each for each in (own, vars(contextlib))
            )
            if (is_foreign and not name.startswith("__")) or (
                name in ("step", "reset") and not is_function
            ):
                return f"{base.__name__}.{name} has been patched"
    return None


def _link_class(plain: type) -> type[Link] | None:
    name = f"{plain.__module__}:{plain.__qualname__}"
    kind = ENV_LINKS.get(name) or known.WRAPPER_LINKS.get(name)
    # Another class may have taken the name, as one that was lifted has.
    is_itself = getattr(sys.modules.get(plain.__module__), plain.__qualname__, None) is plain
    return kind if is_itself and "_envbatch_plain" not in vars(plain) else None


def _lifted_class(plain: type, kind: type[Link]) -> type:
    return stand_in(plain, _Lifted, kind.watched_in(plain), kind.kept_in(plain))


def _lift_one(layer: Any, options: Options) -> bool:
    plain = type(layer)
    kind = _link_class(plain)
    if kind is None or layer in REASONS or why_unknown(plain):
        return False
    link: Link
    if issubclass(kind, EnvLink):
        try:
            link = kind(layer, options)
        except ValueError as refusal:
            REASONS[layer] = str(refusal)
            return False
    elif (inner := link_of(layer.env)) is not None:
        link = kind(layer, inner, inner.chain, options)
    else:
        return False
    vars(layer)[LINK] = link
    layer.__class__ = _lifted_class(plain, kind)
    return True
