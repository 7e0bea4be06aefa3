"""Says which parts of an env run natively, and why the others do not."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from envbatch._single.lifting import layers_of, why_unknown
from envbatch._single.link import REASONS, Link, link_of, plain_class
from envbatch._vector.errors import named

# `gymnasium.make` adds these to nearly every env, so naming them would only hide the rest.
_UNSPOKEN = ("OrderEnforcing", "PassiveEnvChecker")


@dataclass(frozen=True)
class Account:
    env: str
    # From the env outwards.
    native: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    # For the first of those that run in Python.
    reason: str = ""
    calls_functions: bool = False

    @property
    def why(self) -> str:
        return f"{self.python[0]}: {self.reason}" if self.python else ""

    def __str__(self) -> str:
        lines = [f"  native: {', '.join(self.native) or 'nothing'}"]
        if self.python:
            lines += [f"  Python: {', '.join(self.python)}", f"  why:    {self.why}"]
        return "\n".join(lines)


class Trace:
    """Can give an env's account later on, without keeping the env alive."""

    def __init__(self, env: Any) -> None:
        layers = layers_of(env)[::-1]
        spec = getattr(layers[0], "spec", None)
        self.name = getattr(spec, "id", type(layers[0]).__name__)
        self.classes = tuple(type(layer).__name__ for layer in layers)
        self._links: list[Link] = [*filter(None, itertools.takewhile(bool, map(link_of, layers)))]
        self._reason = _why_not_lifted(layers[len(self._links) :])

    @property
    def is_settled(self) -> bool:
        """Whether its account can no longer change."""
        return all(link.owner() is None for link in self._links)

    def account(self) -> Account:
        living = [link for link in self._links if link.owner() is not None]
        if living:
            living[-1].refresh()
        count = len([*itertools.takewhile(lambda link: not link.reason, self._links)])
        reason = self._links[count].reason if count < len(self._links) else self._reason
        native, python = self.classes[:count], self.classes[count:]
        return Account(
            self.name,
            _spoken(native),
            python[:1] + _spoken(python[1:]),
            reason or "",
            any(link.slot.calls_python for link in self._links[:count]),
        )


def account_of(env: Any) -> Account:
    return Trace(env).account()


def explanation(accounts: Sequence[Account], where: str) -> str:
    """A paragraph for each run of envs that are alike."""
    paragraphs, first = [], 0
    for account, run in itertools.groupby(accounts):
        envs = range(first, first := first + len([*run]))
        paragraphs.append(f"{named(envs, 'Env', 1)}: {account.env}, {where}\n{account}")
    return "\n".join(paragraphs)


def _why_not_lifted(layers: Sequence[Any]) -> str:
    if not layers:
        return ""
    unknown = why_unknown(plain_class(layers[0]))
    if reason := unknown or REASONS.get(layers[0]):
        return reason
    if hasattr(layers[0], "env"):
        return "it was added after the env had been lifted"
    return "it was not offered to native code, as with backend='process'"


def _spoken(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in _UNSPOKEN)
