"""Whether envs that a script meant for processes of their own give the same results in this one."""

import contextlib
import dataclasses
import pickle
import random
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np

from envbatch._backends.local.player import Env
from envbatch._make.from_functions import EnvFunction, build_envs, needing_processes
from envbatch._single.account import Account, account_of
from envbatch._single.lifting import why_unknown
from envbatch._single.link import Options, plain_class


class _Unknown(BaseException):
    """Not an Exception, which the script's function might catch."""


def probe(
    env_fns: Sequence[EnvFunction], options: Options, may_make_any: bool
) -> list[Env] | Account:
    """The envs, if they can stay here, or else an account of the first that cannot.

    Without `may_make_any`, an unknown env or wrapper is not even made here, since some simulators
    allow only one in a process.
    """
    before, needs_process = _global_generators(), needing_processes()

    def objection(env: Env) -> Account | None:
        account = account_of(env)
        is_random = pickle.dumps(_global_generators()) != pickle.dumps(before)
        return account if account.calls_functions or is_random else needs_process(env)

    try:
        with contextlib.nullcontext() if may_make_any else _stopping_at_the_unknown():
            envs = build_envs(env_fns, options, objection)
    except _Unknown as stop:
        envs = stop.args[0]
    if not isinstance(envs, list):
        _set_global_generators(before)
    return envs


def _global_generators() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy()


def _set_global_generators(states: tuple[Any, ...]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])
    if states[2] is not None:
        torch = sys.modules["torch"]
        torch.set_rng_state(torch.from_numpy(states[2]))


@contextlib.contextmanager
def _stopping_at_the_unknown() -> Iterator[None]:
    def watch(frame: types.FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event != "call" or code.co_name != "__init__" or not code.co_argcount:
            return
        made = frame.f_locals[code.co_varnames[0]]
        if not isinstance(made, gymnasium.Env):
            return
        kind = plain_class(made)
        if reason := why_unknown(kind):
            inner = frame.f_locals.get("env")
            below = (
                account_of(inner) if isinstance(inner, gymnasium.Env) else Account(kind.__name__)
            )
            raise _Unknown(dataclasses.replace(below, python=(kind.__name__,), reason=reason))

    if sys.getprofile() is not None:
        raise _Unknown(Account("?", python=("?",), reason="a profiler was running"))
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
