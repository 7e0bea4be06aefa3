"""A pool's workers: hands out requests, gathers answers, and replaces what fails."""

import collections
import contextlib
import itertools
import multiprocessing
import os
import pickle
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from envbatch._backends.process import pipes, region, sockets
from envbatch._backends.process.channel import Channel, Switchboard
from envbatch._backends.process.launch import Process
from envbatch._backends.process.options import Options
from envbatch._backends.process.worker import Answer, Place, Request
from envbatch._backends.remote import faults, registry
from envbatch._core import Doorbells
from envbatch._support import hardware, pickling

# After one of these has failed, the envs are no longer where the caller believes.
_MOVING = ("step", "reset", "commit")
_SETTING_UP = ("register", "build", "attach", "lose")
_LEAST_SECONDS_TO_BUILD = 120
_SECONDS_TO_CLOSE = 30
_SECONDS_TO_EXIT = 1
# A worker's own children can keep its channel open after it has died.
_SECONDS_BETWEEN_CHECKS = 0.1


@dataclass(slots=True)
class _Job:
    verb: str
    arguments: Mapping[int, Any]  # of the envs that are not done
    # Where the results go. None sends them to `Supervisor.arrived`.
    values: dict[int, Any] | None


@dataclass(eq=False)
class _Worker:
    envs: range
    everyone: Mapping[int, None]
    process: Process | None = None
    jobs: dict[int, _Job] = field(default_factory=dict)
    last_heard: float = 0
    # The last ticket that it was given, until it answers that. The job may have been abandoned.
    owes: int | None = None


class Supervisor:
    def __init__(self, env_fns: Sequence[Callable[[], Any]], options: Options) -> None:
        self._env_fns, self._options = env_fns, options
        count, size = options.num_workers, len(env_fns)
        shares = [range(size * each // count, size * (each + 1) // count) for each in range(count)]
        self._workers = [_Worker(envs, dict.fromkeys(envs)) for envs in shares]
        self._worker_of = [worker for worker in self._workers for _ in worker.envs]
        self._by_channel: dict[Channel, _Worker] = {}
        self._is_portable = hardware.has_portable_workers()
        kind = pipes if self._is_portable else sockets
        self._switchboard: Switchboard = kind.Switchboard(count)
        # What asks them all for a step, while they are known to be idle.
        self._ring: Callable[[int], list[int]] | None = None
        self._tickets = itertools.count(1)
        self._limit = faults.RestartLimit(options.max_restarts, options.restart_window)
        self._specs: dict[str, bytes] = {}
        self._layout: Any = None
        self._owner = os.getpid()
        self.memory = region.create(self._is_portable)
        # Each env's last observation, where that is not in shared memory.
        self.loose: list[dict[int, Any]] = [{} for _ in env_fns]
        # The envs of `submit` that have finished, in that order, and their values.
        self.arrived: collections.deque[tuple[int, Any]] = collections.deque()
        self.is_spoilt = False

    @property
    def pids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers if worker.process]

    def build(self) -> list[dict[str, Any]]:
        """Starts the workers, and describes each env."""
        if not self._options.forks:
            self._specs = registry.collect()
        descriptions: dict[int, Any] = {}
        for worker in self._workers:
            self._launch(worker, descriptions)
        self._finish(descriptions)
        return [descriptions[env] for env in range(len(self._env_fns))]

    def attach(self, layout: Any, doorbells: Doorbells) -> None:
        self.run("attach", {worker.envs[0]: layout for worker in self._workers})
        self._layout, self._doorbells = layout, doorbells

    def run(self, verb: str, arguments: Mapping[int, Any]) -> dict[int, Any]:
        """The envs' values other than None."""
        values: dict[int, Any] = {}
        try:
            self.submit(verb, arguments, values)
            self._finish(values)
        except BaseException:
            self.is_spoilt |= verb in _MOVING
            for worker in self._workers:
                worker.jobs = {
                    key: job for key, job in worker.jobs.items() if job.values is not values
                }
            raise
        return values

    def step(self) -> dict[int, Any]:
        """Runs a step of every env, with no message unless an env has something to tell."""
        if self._ring is None:
            if not all(
                each.process and each.owes is None and not each.jobs for each in self._workers
            ):
                return self.run("step", dict.fromkeys(range(len(self._env_fns))))
            idle = [each.process.channel for each in self._workers if each.process]
            self._ring = self._switchboard.ringer(self._doorbells, idle)
        ticket = next(self._tickets)
        values: dict[int, Any] = {}
        try:
            if by_channel := self._ring(ticket):
                for worker in map(self._workers.__getitem__, by_channel):
                    self._expect(worker, ticket, _Job("step", worker.everyone, values))
                self._finish(values)
        except BaseException:
            self.is_spoilt, self._ring = True, None
            for worker in self._workers:
                worker.owes = ticket
            raise
        return values

    def submit(
        self, verb: str, arguments: Mapping[int, Any], values: dict[int, Any] | None = None
    ) -> None:
        shares: dict[_Worker, dict[int, Any]] = collections.defaultdict(dict)
        for env, argument in arguments.items():
            shares[self._worker_of[env]][env] = argument
        jobs = {worker: _Job(verb, share, values) for worker, share in shares.items()}
        # All are pickled first, so that an argument that cannot be moves no env.
        bodies = [self._body_of(job) for job in jobs.values()]
        for (worker, job), body in zip(jobs.items(), bodies, strict=True):
            self._post(worker, job, body)

    def listen(self, most_seconds: float = _SECONDS_BETWEEN_CHECKS) -> None:
        """Waits a moment for answers."""
        seconds = min(max(most_seconds, 0), _SECONDS_BETWEEN_CHECKS)
        heard = self._switchboard.wait(seconds)
        for channel in heard:
            if worker := self._by_channel.get(channel):
                self._hear(worker)
        if not heard or self._options.timeout:
            self._check_on_workers(heard)

    def abandon(self) -> None:
        """Forgets the work in flight. Workers finish it before anything that is asked later."""
        for worker in self._workers:
            worker.jobs = {key: job for key, job in worker.jobs.items() if job.verb in _SETTING_UP}
        self.arrived.clear()
        self.is_spoilt = False

    def revive(self) -> None:
        for worker in self._workers:
            if worker.process is None:
                self._launch(worker, {})

    def close(self, seconds: float | None = None) -> None:
        if os.getpid() != self._owner or self.memory < 0:
            return
        if self._switchboard.needs_this_thread():  # the garbage collector may run on any
            return threading.Thread(target=self.close, args=(seconds,), daemon=False).start()
        region.release(self.memory)
        self.memory = -1
        running = {worker: worker.process for worker in self._workers if worker.process}
        with contextlib.ExitStack() as stack:  # ends them all, even after Ctrl-C
            ticket, start = next(self._tickets), time.monotonic()
            for worker, process in running.items():
                stack.callback(self._end, worker, 0)
                process.ask_to_close(ticket, worker.envs)
            for worker, process in running.items():
                usual = _SECONDS_TO_CLOSE if worker.owes is None else _SECONDS_TO_EXIT
                process.wait_until_closed(ticket, start + (usual if seconds is None else seconds))

    def _launch(self, worker: _Worker, descriptions: dict[int, Any]) -> None:
        options = self._options
        inherited = self._env_fns if options.forks else None
        seat, envs = self._workers.index(worker), worker.envs
        place = Place(int(self._is_portable), self.memory, seat, envs.start, envs.stop)
        worker.process = Process(place, self._switchboard, options.num_workers, inherited)
        self._by_channel[worker.process.channel] = worker
        try:
            key = bytes(multiprocessing.current_process().authkey)
            parents = pickling.script_objects().whereabouts(), self._specs, key
            self._post(worker, _Job("register", {worker.envs[0]: parents}, {}))
            self._post(worker, _Job("build", self._makers(worker.envs), descriptions))
            if self._layout is not None:
                self._post(worker, _Job("attach", {worker.envs[0]: self._layout}, {}))
        except BaseException:
            if worker.process:
                self._end(worker, 0)
            worker.jobs.clear()
            raise

    def _makers(self, envs: Sequence[int]) -> dict[int, Any]:
        return {env: None if self._options.forks else self._env_fns[env] for env in envs}

    def _end(self, worker: _Worker, patience: float) -> int:
        process, worker.process, self._ring = worker.process, None, None
        assert process is not None
        del self._by_channel[process.channel]
        return process.end(patience)

    def _body_of(self, job: _Job) -> bytes:
        return pickling.by_value(Request(job.verb, job.arguments, job.values is None))

    def _post(self, worker: _Worker, job: _Job, body: bytes | None = None) -> None:
        if (process := worker.process) is None:
            raise RuntimeError("A worker has died. Call reset(), which builds its envs again.")
        body = self._body_of(job) if body is None else body
        ticket = next(self._tickets)
        self._expect(worker, ticket, job)
        # If the worker is replaced meanwhile, its jobs go to the new one.
        while worker.process is process:
            try:
                return process.channel.send(ticket, body)
            except BlockingIOError:
                self.listen()
            except ConnectionError:
                return  # `listen` finds it dead

    def _expect(self, worker: _Worker, ticket: int, job: _Job) -> None:
        if not worker.jobs:
            worker.last_heard = time.monotonic()
        worker.jobs[ticket], worker.owes, self._ring = job, ticket, None

    def _finish(self, values: dict[int, Any]) -> None:
        for worker in self._workers:
            while worker.jobs and any(job.values is values for job in worker.jobs.values()):
                self.listen()

    def _hear(self, worker: _Worker) -> None:
        assert worker.process is not None
        try:
            ticket, body = worker.process.channel.receive()
        except BlockingIOError:
            return
        except ConnectionError:
            ticket = None
        if ticket is None:
            code = self._end(worker, _SECONDS_TO_EXIT)
            return self._replace(worker, faults.death_of(worker.envs, code))
        worker.last_heard = time.monotonic()
        if ticket == worker.owes:
            worker.owes = None
        if (job := worker.jobs.get(ticket)) is not None:
            try:
                self._take(worker, ticket, job, pickle.loads(body) if body else None)
            except BaseException:
                self.is_spoilt |= job.verb in (*_MOVING, *_SETTING_UP)
                raise

    def _take(self, worker: _Worker, ticket: int, job: _Job, answer: Answer | None) -> None:
        done, values, failures = answer or (None, {}, {})
        arguments = job.arguments
        if done is None:
            del worker.jobs[ticket]
        else:
            job.arguments = {env: each for env, each in arguments.items() if env not in done}
        if job.values is None:
            finished = arguments if done is None else done
            self.arrived.extend((env, values.get(env)) for env in finished if env not in failures)
        elif values:
            job.values.update(values)

        for env, failure in failures.items():
            error = faults.raised_by(env, worker.envs, failure)
            if job.verb in _SETTING_UP:
                self._end(worker, 0)
                worker.jobs.clear()
            if not self._options.restart or job.verb not in ("step", "reset") or env is None:
                raise error
            self._limit.count(error)
            self._post(worker, _Job("build", self._makers([env]), {}))
            self._resume(worker, [env], [replace(job, arguments={env: arguments[env]})])

    def _check_on_workers(self, heard: Sequence[Channel]) -> None:
        for worker in self._workers:
            if not worker.jobs or not worker.process or worker.process.channel in heard:
                continue
            seconds = self._options.timeout
            if seconds and next(iter(worker.jobs.values())).verb in _SETTING_UP:
                seconds = max(seconds, _LEAST_SECONDS_TO_BUILD)
            if not heard and worker.process.has_exited():
                self._replace(worker, faults.death_of(worker.envs, self._end(worker, 0)))
            elif seconds and time.monotonic() - worker.last_heard > seconds:
                self._replace(
                    worker, faults.lateness_of(worker.envs, seconds, self._end(worker, 0))
                )

    def _replace(self, worker: _Worker, error: Exception) -> None:
        jobs = [job for job in worker.jobs.values() if job.verb not in _SETTING_UP]
        worker.jobs = {}
        self.is_spoilt = True
        if (
            not self._options.restart
            or self._layout is None
            or any(job.verb == "commit" for job in jobs)
        ):
            raise error
        self._limit.count(error)
        self._launch(worker, {})
        self._resume(worker, worker.envs, jobs)
        self.is_spoilt = False

    def _resume(self, worker: _Worker, rebuilt: Sequence[int], jobs: list[_Job]) -> None:
        self._post(worker, _Job("lose", {env: self.loose[env] for env in rebuilt}, {}))
        for job in jobs:
            self._post(worker, job)
