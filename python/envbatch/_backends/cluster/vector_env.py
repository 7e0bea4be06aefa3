"""The vector env over Ray's actors."""

import collections
import pickle
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Tuple
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch._backends.cluster.actors import ActorLost, Actors, Options, Request, raised
from envbatch._backends.cluster.last_seen import LastSeen
from envbatch._backends.cluster.rows import Results, Rows
from envbatch._backends.cluster.shard import Description, MakePool, ResetOrder, StepOrder
from envbatch._backends.cluster.visits import PIECE_SECONDS, Piece, Visit
from envbatch._backends.remote import batched_spaces
from envbatch._backends.remote.faults import RestartLimit
from envbatch._backends.remote.vector_env import Mask, RemoteVectorEnv, exclusive
from envbatch._support import hardware, pickling
from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.buffers import BufferFormat
from envbatch._vector.errors import renumber
from envbatch._vector.phases import Outcomes, Phases
from envbatch._vector.results import Info, StepResult
from envbatch._vector.scores import Scoreboard
from envbatch._vector.seeds import Seeds
from envbatch._vector.selection import (
    for_each_env,
)
from envbatch._vector.settings import Settings
from envbatch._vector.space_tree import holds_arrays

_PICKLE_VERSION = 1
# How long an actor gets to close its envs.
_IDLE_SECONDS, _BUSY_SECONDS = 30, 1


class RayVectorEnv(RemoteVectorEnv):
    """A pool on each of several Ray actors, with the contract of `SyncVectorEnv`.

    `make_vec(..., backend="ray")` makes it, and its arguments are described there.
    """

    backend = "ray"

    def __init__(
        self, make_pool: MakePool, settings: Settings, options: Options, remake: Callable[[], Any]
    ) -> None:
        self._take_ownership()
        self._remake, self._batch_size = remake, settings.batch_size
        self.num_envs, self.autoreset_mode = settings.num_envs, settings.autoreset_mode
        self._actors = Actors(make_pool, self.num_envs, options)
        self._shares, self._start_timeout = self._actors.shares, options.start_timeout
        self._starts = np.array([share.start for share in self._actors.shares])
        self._ids = [np.array(share) for share in self._actors.shares]
        weakref.finalize(self, self._actors.close, 0)
        try:
            self._adopt(self._actors.start_missing())
        except BaseException:
            self._actors.close(0)
            raise
        self._outcomes = Outcomes(*np.zeros((3, self.num_envs), bool))
        self._phases = Phases(self._outcomes, self.autoreset_mode)
        self._restarts = RestartLimit(options.max_restarts, options.restart_window)
        # What each request asked, for which envs; and the results that recv has yet to give.
        self._asked: dict[Request, tuple[Rows, ResetOrder | StepOrder]] = {}
        self._arrived = collections.deque[tuple[Rows, StepResult]]()
        self._last_seen: LastSeen | None = None
        if options.restart:
            space = self.single_observation_space
            self._last_seen = LastSeen(space, self._actors.shares, self.autoreset_mode)

    def _adopt(self, shards: list[Description]) -> None:
        first = shards[0]
        for role in ("observation", "action"):
            spaces = {
                share.start: getattr(each, f"{role}_space")
                for share, each in zip(self._actors.shares, shards, strict=True)
            }
            batched_spaces.require_equal(role, spaces)
        self.metadata, self.render_mode = first.metadata, first.render_mode
        self._traits = first.traits
        self._results = Results(first.observation_space, first.traits.has_dense_infos)
        self._actions = NestedActionFormat(None, first.action_space, self.num_envs)
        for leaf in (*self._results.observations.leaves, *self._actions.tree.leaves):
            if not holds_arrays(leaf) and not isinstance(batch_space(leaf), Tuple):
                raise ValueError(f"backend='ray' cannot join batches of the space {leaf}.")
        self._buffers = BufferFormat(
            self._results.observations, self.num_envs, first.traits.reward_type
        )
        hardware.require_memory("this kind", self.num_envs, 7 * self._buffers.bytes_an_env)
        self.single_observation_space, self.single_action_space = first[:2]
        self.observation_space = batch_space(first.observation_space, self.num_envs)
        self.action_space = batch_space(first.action_space, self.num_envs)

    @property
    def num_workers(self) -> int:
        """How many actors run the envs."""
        return len(self._starts)

    def _run_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> tuple[Any, Info]:
        self._submit_reset(seeds, options, mask)
        observations, *_, info = self._results.join(self._in_order())
        return observations, self._numbered(info)

    def _run_step(self, actions: Any, arrays: list[NDArray[Any]] | None) -> StepResult:
        actions = self._checked(actions, None)
        for actor, ids in enumerate(self._ids):
            self._ask(actor, ids, StepOrder(self._actions.tree.take(actions, ids), None))
        result = self._results.join(self._in_order(), arrays and arrays[3:])
        self._outcomes.terminated[:], self._outcomes.truncated[:] = result[2:4]
        self._phases.note_step(None)
        self._numbered(result[4])
        return result

    def _submit_step(self, actions: Any, ids: Rows) -> None:
        actions = self._checked(actions, ids)
        for actor, rows, own_ids in self._deal(ids):
            is_whole = np.array_equal(ids[rows], self._ids[actor])
            own = self._actions.tree.take(actions, rows)
            self._ask(actor, ids[rows], StepOrder(own, None if is_whole else own_ids))

    @exclusive
    def _host(self, visits: Sequence[Visit]) -> None:
        """Runs one on each actor. After a failure, the others stop at the end of their pieces."""
        self._phases.require_ready(None)
        errors: list[Exception] = []
        waiting = [self._invite(actor, visit) for actor, visit in enumerate(visits)]
        while waiting:
            waiting.sort(key=lambda request: request.sent)
            for request in self._actors.ready(waiting):
                waiting.remove(request)
                try:
                    following = self._hear_guest(request, visits[request.actor], not errors)
                except Exception as error:
                    errors.append(error)
                else:
                    waiting += filter(None, [following])
        if errors:
            raise errors[0]

    def _invite(self, actor: int, visit: Visit) -> Request:
        # Loading a guest may import a framework, which is no part of a step's time.
        return self._actors.submit(actor, "host", visit.invitation(), grace=self._start_timeout)

    def _hear_guest(self, request: Request, visit: Visit, goes_on: bool) -> Request | None:
        """Gives the actor's next request, if there is one."""
        actor, share = request.actor, self._shares[request.actor]
        rows, is_in_doubt = slice(share.start, share.stop), request.name == "play"
        try:
            reply = self._actors.result(request)
            if reply is not None:
                piece = Piece(*reply)
                if (reached := visit.take(piece)) is not None:
                    self._outcomes.has_ended[rows] = reached[1]
                    if last_seen := self._last_seen:
                        last_seen.observations[actor], last_seen.has_ended[rows] = reached
                is_in_doubt, goes_on = piece.is_in_doubt, goes_on and not piece.is_last
                if piece.failure is not None:
                    raise raised(piece.failure, share)
        except ActorLost as loss:
            is_in_doubt = True
            if not self._last_seen:
                raise
            self._replace(actor, loss, self._last_seen)
            is_in_doubt = False
            return self._invite(actor, visit) if goes_on else None
        finally:
            if is_in_doubt:
                self._phases.forget()
        # Each plays one piece in any case, so that what a failure leaves does not hang on timing.
        if goes_on or reply is None:
            return self._actors.submit(actor, "play", grace=PIECE_SECONDS)
        return None

    def _run_snapshot(self, ids: Rows) -> list[bytes]:
        return self._for_each("snapshot", ids)

    def _run_restore(self, snapshots: list[bytes], ids: Rows, allow_pickle: bool) -> None:
        self._actors.start_missing()
        restored: list[int] = []
        for actor, rows, own_ids in self._deal(ids):
            own = [snapshots[row] for row in rows]
            try:
                self._actors.run("restore", {actor: (own, own_ids, allow_pickle)})
            except Exception as error:
                self._actors.run("undo_restore", dict.fromkeys(restored, ()))
                renumber(error, "Snapshot", rows.item)
                raise
            restored.append(actor)
        self._learn_phases(ids)
        if self._last_seen:
            for actor, seen in self._actors.run("observe", dict.fromkeys(restored, ())).items():
                if seen is not None:
                    self._last_seen.observations[actor] = seen

    def _run_call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        return tuple(self._for_each("call", np.array(envs, int), name, args, kwargs))

    @exclusive
    def _scores(self, env_ids: Any) -> tuple[Any, Any]:
        try:
            scores, is_over = zip(*self._for_each("scores", env_ids), strict=True)
        except ActorLost:
            if not self._last_seen:
                raise
            # The next step replaces the actor.
            return Scoreboard(self.num_envs).read(env_ids)
        return np.array(scores), np.array(is_over)

    def _run_set_attr(self, name: str, values: Any) -> None:
        each = for_each_env(values, self.num_envs)
        requests = [
            (name, each[share.start : share.stop] if each is values else values)
            for share in self._actors.shares
        ]
        self._actors.run("set_attr", dict(enumerate(requests)))

    def close_extras(self, **_: Any) -> None:
        self._require_free()
        self._actors.close(_BUSY_SECONDS if self._asked else _IDLE_SECONDS)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = pickling.by_value((self._remake, self._attributes_to_pickle()))
        return _unpickled, (_PICKLE_VERSION, parts, self.snapshot())

    def _after_failure(self, error: BaseException) -> None:
        if isinstance(error, ActorLost) or not isinstance(error, Exception):
            self._discard_work(forget=True)

    def _discard_work(self, forget: bool) -> None:
        """An actor answers in order, so what it is still doing cannot get in the way."""
        if forget:
            self._phases.forget()
        self._asked.clear()
        self._arrived.clear()

    def _checked(self, actions: Any, ids: Rows | None) -> Any:
        tree, count = self._actions.tree, self.num_envs if ids is None else len(ids)
        leaves = self._actions.checked_leaves(actions, ids)
        for place, (path, leaf) in enumerate(zip(tree.paths, tree.leaves, strict=True)):
            if holds_arrays(leaf):
                continue
            if isinstance(leaves[place], str) or len(values := tuple(leaves[place])) != count:
                raise ValueError(f"actions{path} must be a list, with a value for each env.")
            leaves[place] = values
        return tree.nest(leaves)

    def _deal(self, ids: Rows) -> Iterable[tuple[int, Rows, Rows]]:
        """Each actor that has some of these envs, their places in `ids`, and its own numbers."""
        owners = self._starts.searchsorted(ids, "right") - 1
        for actor in np.unique(owners).tolist():
            (rows,) = (owners == actor).nonzero()
            yield actor, rows, ids[rows] - self._starts[actor]

    def _for_each(self, name: str, ids: Rows, *arguments: Any) -> list[Any]:
        dealt = list(self._deal(ids))
        replies = self._actors.run(
            name, {actor: (own.tolist(), *arguments) for actor, _, own in dealt}
        )
        values: list[Any] = [None] * len(ids)
        for actor, rows, _ in dealt:
            for row, value in zip(rows, replies[actor], strict=True):
                values[row] = value
        return values

    def _start_afresh(self) -> None:
        self._discard_work(forget=bool(self._phases.in_flight))
        self._actors.start_missing()

    def _submit_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> None:
        for actor, share in enumerate(self._actors.shares):
            rows = slice(share.start, share.stop)
            order = ResetOrder(seeds and seeds[rows], options, None if mask is None else mask[rows])
            self._ask(actor, self._ids[actor], order)

    def _ask(self, actor: int, ids: Rows, order: ResetOrder | StepOrder) -> None:
        name = "reset" if isinstance(order, ResetOrder) else "step"
        self._asked[self._actors.submit(actor, name, *order)] = ids, order

    def _in_order(self) -> list[StepResult]:
        while self._asked:
            self._hear(next(iter(self._asked)))
        results = [result for _, result in sorted(self._arrived, key=lambda each: each[0][0])]
        self._arrived.clear()
        return results

    def _receive(self, count: int) -> tuple[NDArray[np.int32], StepResult]:
        pieces, left = [], count
        while left:
            while not self._arrived:
                for request in self._actors.ready(list(self._asked)):
                    if request in self._asked:
                        self._hear(request)
            ids, result = self._arrived.popleft()
            if len(ids) > left:
                now, later = np.split(np.arange(len(ids)), [left])
                self._arrived.appendleft((ids[later], self._results.take(result, later)))
                ids, result = ids[now], self._results.take(result, now)
            pieces.append((ids, result))
            left -= len(ids)
        pieces.sort(key=lambda piece: piece[0][0])
        ids = np.concatenate([piece[0] for piece in pieces]).astype(np.int32)
        result = self._results.join([piece[1] for piece in pieces])
        if count == self.num_envs and (np.diff(ids) < 0).any():
            ids, result = np.sort(ids), self._results.take(result, ids.argsort())
        self._outcomes.terminated[ids], self._outcomes.truncated[ids] = result[2:4]
        self._phases.note_received(ids)
        return ids, result

    def _hear(self, request: Request) -> None:
        try:
            result = self._actors.result(request)
        except ActorLost as loss:
            if not self._last_seen:
                raise
            self._replace(request.actor, loss, self._last_seen)
            return
        except Exception:
            _, order = self._asked[request]
            is_refusal = isinstance(order, ResetOrder) and not self._phases.in_flight
            self._discard_work(forget=True)
            if is_refusal:  # as of bad options, perhaps before any env moved
                self._learn_phases(np.arange(self.num_envs))
            raise
        ids, order = self._asked.pop(request)
        self._arrived.append((ids, result))
        if self._last_seen:
            self._last_seen.note(request.actor, ids, order, result)

    def _learn_phases(self, ids: Rows) -> None:
        for env, name in zip(ids.tolist(), self._for_each("phases", ids), strict=True):
            self._phases.set(env, name)
        if self._last_seen:
            self._last_seen.has_ended[ids] = self._outcomes.has_ended[ids]

    def _replace(self, actor: int, loss: ActorLost, last_seen: LastSeen) -> None:
        try:
            self._restarts.count(loss)
        except RuntimeError:
            self._discard_work(forget=True)
            raise
        lost = [request for request in self._asked if request.actor == actor]
        self._actors.start_missing()
        self._actors.submit(actor, "take_over", *last_seen.of(actor))
        for request in lost:
            self._ask(actor, *self._asked.pop(request))

    def _numbered(self, info: Info) -> Info:
        """For a whole batch, in place of each pool's own numbers."""
        return self._results.numbered(info, np.arange(self.num_envs))


def _unpickled(version: int, parts: bytes, snapshots: list[bytes]) -> Any:
    # Stored pickles name this function.
    pickling.require_version(version, _PICKLE_VERSION)
    remake, public = pickle.loads(parts)
    envs = remake()
    envs.restore(snapshots, allow_pickle=True)
    vars(envs).update(public)
    return envs
