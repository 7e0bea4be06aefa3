"""The contract's errors, each worded once, for the engine and for every backend.

Each is both of the type that Gymnasium raises and of the built-in type that the manual names. One
that is about an env has its number as `env_index`.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import gymnasium

_Error = TypeVar("_Error", bound=BaseException)


class ResetNeeded(RuntimeError, gymnasium.error.ResetNeeded):
    pass


class EpisodeEnded(ResetNeeded, AssertionError):
    pass


class Closed(RuntimeError, gymnasium.error.ClosedEnvironmentError):
    pass


class NotReceived(RuntimeError, gymnasium.error.AlreadyPendingCallError):
    def __init__(self, message: str = "", name: str = "step") -> None:
        gymnasium.error.AlreadyPendingCallError.__init__(self, message, name)


class NothingSent(RuntimeError, gymnasium.error.NoAsyncCallError):
    def __init__(self, message: str = "", name: str = "step") -> None:
        gymnasium.error.NoAsyncCallError.__init__(self, message, name)


class InvalidAction(ValueError, gymnasium.error.InvalidAction, AssertionError):
    pass


class InvalidActionType(TypeError, gymnasium.error.InvalidAction, AssertionError):
    pass


class InvalidArgument(ValueError, gymnasium.error.Error):
    pass


class InvalidArgumentType(TypeError, gymnasium.error.Error):
    pass


# Programs that log or test a type's name go on seeing the built-in one. Pickles use `__qualname__`.
for _kind in (
    EpisodeEnded,
    Closed,
    NotReceived,
    NothingSent,
    InvalidAction,
    InvalidActionType,
    InvalidArgument,
    InvalidArgumentType,
):
    _kind.__name__ = _kind.__bases__[0].__name__


@contextlib.contextmanager
def as_gymnasiums_too() -> Iterator[None]:
    """Gymnasium refuses a bad argument with its own `Error`, so our refusals become that too."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kinds: dict[type, type] = {TypeError: InvalidArgumentType, ValueError: InvalidArgument}
        # An env's own exception stays as it is.
        if type(error) not in kinds or wording_of(error):
            raise
        both = kinds[type(error)](*error.args)
        raise both.with_traceback(error.__traceback__) from error.__cause__


class Wording(NamedTuple):
    """A message around the numbers of some envs, or of a snapshot in a list."""

    noun: str
    numbers: range
    before: str = ""
    after: str = ""
    # For an exception whose arguments are not ours to change.
    is_note: bool = False
    # More than this are named by the first and the last.
    most_listed: int = 8

    def on(self, error: _Error) -> _Error:
        """Makes this the error's message, in place of any earlier wording."""
        text = f"{self.before}{named(self.numbers, self.noun, self.most_listed)}{self.after}"
        attributes = vars(error)
        if self.is_note:
            notes = attributes.setdefault("__notes__", [])
            notes[len(notes) - (wording_of(error) is not None) :] = [text]
        else:
            error.args = (text,)
        attributes["_wording"] = self
        if self.noun == "env":
            attributes["env_index"] = self.numbers[0]
        return error


def wording_of(error: BaseException) -> Wording | None:
    return vars(error).get("_wording")


def renumber(error: _Error, noun: str, place_of: Callable[[int], int]) -> _Error:
    """For an error from a pool that is part of a larger batch."""
    if (wording := wording_of(error)) is None or wording.noun != noun:
        return error
    first = int(place_of(wording.numbers[0]))
    return wording._replace(numbers=range(first, first + len(wording.numbers))).on(error)


def named(numbers: range, noun: str = "env", most_listed: int = 8) -> str:
    if len(numbers) > most_listed:
        return f"{noun}s {numbers[0]} to {numbers[-1]}"
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def about_env(kind: type[_Error], env: int, after: str, before: str = "") -> _Error:
    return Wording("env", range(env, env + 1), before, after).on(kind())


def about_snapshot(kind: type[_Error], index: int, problem: str) -> _Error:
    after = f" {problem}. No env was changed."
    return Wording("Snapshot", range(index, index + 1), "", after).on(kind())


def never_reset(env: int) -> ResetNeeded:
    return about_env(ResetNeeded, env, " has not been reset. Call reset() without a mask first.")


def has_ended(env: int) -> ResetNeeded:
    return about_env(
        EpisodeEnded,
        env,
        ' has ended and will not reset itself. Call reset(options={"reset_mask": terminated | '
        "truncated}). No env was stepped.",
    )


def not_received(env: int) -> NotReceived:
    after = " has a result that was not received. Call recv() until it has come back, or reset()."
    return about_env(NotReceived, env, after)


def nothing_sent() -> NothingSent:
    return NothingSent("recv() has nothing to wait for. Call async_reset() or send() first.")


def closed() -> Closed:
    return Closed("These envs are closed. Make new ones with make_vec().")


def forked() -> RuntimeError:
    return RuntimeError(
        "These envs were made before a fork, and their threads or workers belong to the parent "
        "process. Make envs in the process that uses them, or send it a pickle."
    )


def busy() -> RuntimeError:
    return RuntimeError(
        "Another thread is using these envs. Give each thread its own, or share them under a lock."
    )


def named_twice(env: int) -> ValueError:
    return about_env(ValueError, env, " more than once.", before="env_ids names ")


def engine_wording(first: int, count: int, before: bytes, after: bytes) -> Wording:
    opening, ending = (text.decode(errors="replace") for text in (before, after))
    return Wording("env", range(first, first + count), opening, ending, most_listed=1)


# A reference's own kinds of RuntimeError, by words that the engine has in such a failure.
FAILURES: dict[bytes, type[RuntimeError]] = {}


def _kind_of_failure(text: bytes) -> type[RuntimeError]:
    return next((kind for words, kind in FAILURES.items() if words in text), RuntimeError)


def of_the_engine(cause: int, first: int, count: int, before: bytes, after: bytes) -> Exception:
    """The extension calls this. The causes are in the order of csrc/core/errors.hpp."""

    def ending_in(kind: type[Exception], advice: bytes) -> Exception:
        return engine_wording(first, count, before, after + advice).on(kind())

    errors: list[Callable[[], Exception]] = [
        lambda: never_reset(first),
        lambda: has_ended(first),
        lambda: not_received(first),
        nothing_sent,
        closed,
        forked,
        busy,
        lambda: named_twice(first),
        lambda: ending_in(ValueError, b". No env was changed."),
        lambda: ending_in(_kind_of_failure(after), b"\nCall reset() before stepping again."),
    ]
    return errors[cause]()
