"""The actors of one vector env: starting them, asking them, and replacing those that are lost."""

import collections
import contextlib
import functools
import itertools
import os
import pickle
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import ray
from ray.exceptions import GetTimeoutError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from envbatch._backends.cluster.shard import Description, MakePool, Shard
from envbatch._backends.remote import faults
from envbatch._backends.remote.failure import Failure
from envbatch._support import pickling
from envbatch._vector.errors import Wording, named, renumber


@dataclass(frozen=True)
class Options:
    num_actors: int | None
    num_threads: int | None
    actor_options: Mapping[str, Any]
    start_timeout: float
    timeout: float | None
    restart: bool
    max_restarts: int
    restart_window: float


class ActorLost(faults.WorkerError):
    pass


class ActorLate(ActorLost, faults.WorkerTimeout):
    pass


@dataclass(eq=False)
class Request:
    actor: int
    name: str
    handle: Any
    reply: Any
    # When its timeout starts to run.
    sent: float


class Actors:
    def __init__(self, make_pool: MakePool, num_envs: int, options: Options) -> None:
        if not ray.is_initialized():
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            ray.init(include_dashboard=False)
        count = min(options.num_actors or len(_nodes_with_cpus()) or 1, num_envs)
        bounds = [num_envs * actor // count for actor in range(count + 1)]
        self.shares = [range(*pair) for pair in itertools.pairwise(bounds)]
        self._make_pool, self._options, self._owner = make_pool, options, os.getpid()
        self._handles: list[Any] = [None] * count
        self._nodes = [""] * count

    def start_missing(self) -> list[Description]:
        """Starts every actor at first, and later those that were lost."""
        _require_ray()
        missing = [actor for actor, handle in enumerate(self._handles) if handle is None]
        settings = self._options.actor_options
        seconds = self._options.start_timeout
        try:
            cpus = self._place(missing, seconds)
            neighbours, arguments = collections.Counter(self._nodes), {}
            for actor in missing:
                threads = self._options.num_threads or cpus[actor] // neighbours[self._nodes[actor]]
                share = self.shares[actor]
                arguments[actor] = self._make_pool, share.start, len(share), threads or 1
            return list(self.run("build", arguments, seconds).values())
        except BaseException as error:
            for actor in missing:
                self._kill(actor)
            if isinstance(error, ActorLate):
                raise ActorLate(
                    f"Ray did not start the actors within start_timeout={seconds:g} s. It has "
                    f"{ray.available_resources()} free, and actor_options is {settings}."
                ) from None
            raise

    def submit(self, actor: int, name: str, *arguments: Any, grace: float = 0) -> Request:
        """It has `grace` more seconds than the timeout."""
        _require_ray()
        handle = self._handles[actor]
        # Ray passes bytes on without looking into them.
        request = pickling.by_value((name, arguments))
        reply = None if handle is None else handle.serve.remote(request)
        return Request(actor, name, handle, reply, time.monotonic() + grace)

    def result(self, request: Request, seconds: float | None = None) -> Any:
        """Raises what the pool raised, with the envs' own numbers, or ActorLost."""
        _require_ray()
        seconds, envs = seconds or self._options.timeout, self.shares[request.actor]

        def about_actor(loss: ActorLost, what: str) -> ActorLost:
            return Wording("env", envs, "The actor of ", f" {what}. {faults.HOW_TO_REBUILD}").on(
                loss
            )

        if request.reply is None:
            raise about_actor(ActorLost(), "was lost earlier")
        try:
            observations, rest = ray.get(request.reply, timeout=_left(request, seconds))
        except RayError as error:
            if self.is_current(request):
                self._kill(request.actor)
            if isinstance(error, GetTimeoutError):
                late = f"passed the timeout of {seconds:g} s, and was killed"
                raise about_actor(ActorLate(), late) from None
            raise about_actor(ActorLost(), "was lost, or its node was") from error
        value, failure, said = pickle.loads(rest)
        for warning in map(faults.exception_of, said):
            warnings.warn(renumber(cast(Warning, warning), "env", envs.__getitem__), stacklevel=5)
        if failure is not None:
            raise raised(failure, envs)
        return value if observations is None else (observations, *value)

    def run(
        self, name: str, arguments: Mapping[int, Iterable[Any]], seconds: float | None = None
    ) -> dict[int, Any]:
        requests = [self.submit(actor, name, *each) for actor, each in arguments.items()]
        return {request.actor: self.result(request, seconds) for request in requests}

    def ready(self, requests: list[Request]) -> list[Request]:
        """Waits for one or more to be answered, lost or late. The oldest come first."""
        _require_ray()
        replies = [request.reply for request in requests]
        if len(replies) == 1 or None in replies:
            return requests[:1]
        ray.wait(replies, timeout=_left(requests[0], self._options.timeout))
        done = set(ray.wait(replies, num_returns=len(replies), timeout=0)[0])
        return [request for request in requests if request.reply in done] or requests[:1]

    def is_current(self, request: Request) -> bool:
        return request.handle is not None and request.handle is self._handles[request.actor]

    def close(self, seconds: float) -> None:
        if os.getpid() != self._owner or not ray.is_initialized():
            return
        with contextlib.suppress(Exception):  # Ray may have been started anew since
            alive = [actor for actor, handle in enumerate(self._handles) if handle is not None]
            if replies := [self.submit(actor, "close").reply for actor in alive if seconds]:
                ray.wait(replies, num_returns=len(replies), timeout=seconds)
        for actor in range(len(self._handles)):
            self._kill(actor)

    def _place(self, actors: list[int], seconds: float) -> dict[int, int]:
        """Starts them without envs, and gives the CPUs that each can use."""
        cpus: dict[int, int] = {}
        lost_on: list[str] = []
        # Ray lists a dead node until it gives it up, so an actor may be lost before it has run.
        while unplaced := [actor for actor in actors if actor not in cpus]:
            for actor in unplaced:
                placed = {**self._least_used_node(actor, lost_on), **self._options.actor_options}
                self._handles[actor] = _remote_shard().options(**placed).remote()
            tried_before = set(lost_on)
            for request in [self.submit(actor, "whereabouts") for actor in unplaced]:
                actor, node = request.actor, self._nodes[request.actor]
                try:
                    self._nodes[actor], cpus[actor] = self.result(request, seconds)
                except ActorLost as loss:
                    if isinstance(loss, ActorLate) or node in tried_before:
                        raise
                    lost_on.append(node)
        return cpus

    def _least_used_node(self, actor: int, avoided: list[str]) -> dict[str, Any]:
        """A preference. Ray's own SPREAD often puts actors that reserve nothing on one node."""
        if not (nodes := [node for node in _nodes_with_cpus() if node not in avoided]):
            return {}
        self._nodes[actor] = node = min(nodes, key=collections.Counter(self._nodes).__getitem__)
        return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=True)}

    def _kill(self, actor: int) -> None:
        handle, self._handles[actor], self._nodes[actor] = self._handles[actor], None, ""
        if handle is not None:
            with contextlib.suppress(Exception):
                ray.kill(handle)


def _require_ray() -> None:
    """Its calls would start another."""
    if not ray.is_initialized():
        raise RuntimeError("Ray has been shut down, and these envs with it. Make new ones.")


def _nodes_with_cpus() -> list[str]:
    return [node["NodeID"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]


@functools.cache
def _remote_shard() -> Any:
    # Recording each call for Ray's dashboard would take longer than many steps do.
    settings: dict[str, Any] = {"enable_task_events": False}
    # Up to this size, a result is quicker in the reply itself than by way of the object store.
    settings["runtime_env"] = {"env_vars": {"RAY_max_direct_call_object_size": str(2**21)}}
    return ray.remote(**settings)(Shard)


def _left(request: Request, seconds: float | None) -> float | None:
    # A moment more, as a reply that has come may yet have to be fetched.
    return (
        None if seconds is None else max(request.sent + seconds - time.monotonic(), min(seconds, 1))
    )


def raised(failure: Failure, envs: range) -> Exception:
    error = renumber(faults.exception_of(failure), "env", envs.__getitem__)
    error.__cause__ = faults.WorkerTraceback(
        f"The actor of {named(envs)}, which numbers them from 0, raised this:\n\n"
        f"{failure.traceback}"
    )
    return error
