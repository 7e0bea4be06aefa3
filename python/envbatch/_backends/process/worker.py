"""A worker's life: it takes a request, runs it for each env that it names, and answers."""

import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from envbatch import _core
from envbatch._backends.process import channel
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


def main(numbers: Sequence[int], inherited_env_fns: Sequence[Any] = ()) -> None:
    parent, socket_file, memory_file, spin_microseconds, index, first, end = numbers
    for file in (socket_file, memory_file):
        os.set_inheritable(file, False)
    _core.end_with_parent(parent)
    host = Host(memory_file, inherited_env_fns)
    worker = _Worker(index, socket.socket(fileno=socket_file), host, range(first, end))
    try:
        worker.serve(spin_seconds=spin_microseconds * 1e-6)
    except ConnectionError:
        os.killpg(0, signal.SIGKILL)  # the parent has gone; so must anything that the envs started
    for stream in (sys.stdout, sys.stderr):
        stream.flush()


class _Worker:
    def __init__(self, index: int, connection: socket.socket, host: Host, envs: range) -> None:
        self._index, self._connection, self._host = index, connection, host
        self._envs = envs

    def serve(self, spin_seconds: float) -> None:
        index, file = self._index, self._connection.fileno()
        doorbells: _core.Doorbells | None = None
        while True:
            if doorbells and (ticket := doorbells.wait(index, file, spin_seconds)):
                left = self._host.begin_steps(self._envs)
                answer = self._run(ticket, Request("end_step", left)) if left else None
                if not doorbells.finish(index, ticket, answer is not None):
                    self._answer(ticket, answer)
                continue
            ticket, body = channel.receive(self._connection)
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
            return channel.send(self._connection, ticket, b"")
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
        channel.send(self._connection, ticket, body)
