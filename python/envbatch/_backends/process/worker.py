"""A worker's life: it takes a request, runs it for each env that it names, and answers."""

import pickle
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from envbatch import _core
from envbatch._backends.process import children, pipes, sockets
from envbatch._backends.process.channel import Channel
from envbatch._backends.process.host import Host
from envbatch._backends.remote.failure import Failure
from envbatch._support import pickling

# An answer costs some microseconds, so quick envs share one.
_LEAST_SECONDS_BETWEEN_ANSWERS = 100e-6


class Request(NamedTuple):
    verb: str
    arguments: Mapping[int, Any]
    answers_early: bool = False


class Answer(NamedTuple):
    """An empty message says that all the request's envs are done, and have nothing to tell."""

    done: list[int] | None  # None for all that are left
    values: dict[int, Any]
    failures: dict[int | None, Failure]


class Place(NamedTuple):
    """A worker's place in its pool, in numbers that a command line can carry."""

    is_portable: int
    memory: int
    seat: int
    first_env: int
    end_env: int


def main(numbers: Sequence[int], inherited_env_fns: Sequence[Any] = ()) -> None:
    (parent, end, spin_microseconds), place = numbers[:3], Place(*numbers[3:])
    children.settle_in(parent, end, place.memory)
    channel = (pipes if place.is_portable else sockets).workers_end(end)
    host = Host(place.memory, inherited_env_fns)
    worker = _Worker(place.seat, channel, host, range(place.first_env, place.end_env))
    try:
        worker.serve(spin_seconds=spin_microseconds * 1e-6)
    except ConnectionError:
        children.end_own_family()  # the parent has gone; so must anything that the envs started
    for stream in (sys.stdout, sys.stderr):
        if stream:  # pythonw.exe has none
            stream.flush()


class _Worker:
    def __init__(self, index: int, channel: Channel, host: Host, envs: range) -> None:
        self._index, self._channel, self._host = index, channel, host
        self._envs = envs

    def serve(self, spin_seconds: float) -> None:
        index, file = self._index, self._channel.fileno()
        doorbells: _core.Doorbells | None = None
        while True:
            if doorbells and (ticket := doorbells.wait(index, file, spin_seconds)):
                left = self._host.begin_steps(self._envs)
                answer = self._run(ticket, Request("end_step", left)) if left else None
                if not doorbells.finish(index, ticket, answer is not None):
                    self._answer(ticket, answer)
                continue
            ticket, body = self._channel.receive()
            if not body:
                continue  # it was sent only to wake us
            try:
                request = pickle.loads(body)
            except Exception as error:
                self._answer(ticket, Answer(None, {}, {None: Failure.of(error)}))
                continue
            answer = self._run(ticket, request)
            if request.verb == "attach" and answer is None:
                doorbells = self._host.shared.doorbells
                doorbells.take_over(index)
            self._answer(ticket, answer)
            if request.verb == "close":
                return

    def _run(self, ticket: int, request: Request) -> Answer | None:
        verb, answers_early = getattr(self._host, request.verb), request.answers_early
        done: list[int] = []
        values: dict[int, Any] = {}
        failures: dict[int | None, Failure] = {}
        answered = time.perf_counter()
        for env, argument in request.arguments.items():
            if answers_early:
                if done and time.perf_counter() - answered > _LEAST_SECONDS_BETWEEN_ANSWERS:
                    self._answer(ticket, Answer(done, values, failures))
                    done, values, failures, answered = [], {}, {}, time.perf_counter()
                done.append(env)
            try:
                if (value := verb(env, argument)) is not None:
                    values[env] = value
            except Exception as error:
                failures[env] = Failure.of(error)
                if request.verb == "build":
                    break  # the pool ends this worker
        return Answer(None, values, failures) if values or failures else None

    def _answer(self, ticket: int, answer: Answer | None) -> None:
        if answer is None:
            return self._channel.send(ticket, b"")
        try:
            body = pickling.by_name(answer)
        except Exception:
            for env, value in list(answer.values.items()):
                try:
                    pickling.by_name(value)
                except Exception as error:
                    del answer.values[env]
                    reason = f"its result cannot be pickled, to leave its worker: {error}"
                    answer.failures[env] = Failure.of(TypeError(reason))
            body = pickling.by_name(answer)
        self._channel.send(ticket, body)
