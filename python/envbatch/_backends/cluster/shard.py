"""What runs on an actor: a pool of some of the envs, which it numbers from 0."""

import contextlib
import pickle
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from envbatch._backends.cluster.rows import Results, Rows
from envbatch._backends.cluster.visits import PIECE_SECONDS, Invitation, Piece
from envbatch._backends.remote.failure import Failure
from envbatch._support import hardware, pickling
from envbatch._vector import infos
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import NO_ENV
from envbatch._vector.space_tree import SpaceTree
from envbatch._vector.traits import Traits

# From the first env's index, the number of envs and the number of threads.
MakePool = Callable[[int, int, int], PoolVectorEnv]


class Description(NamedTuple):
    observation_space: Any
    action_space: Any
    metadata: dict[str, Any]
    render_mode: str | None
    traits: Traits


class ResetOrder(NamedTuple):
    """The arguments of `Shard.reset`."""

    seeds: Any
    options: Any
    mask: NDArray[np.bool_] | None


class StepOrder(NamedTuple):
    """The arguments of `Shard.step`."""

    actions: Any
    ids: Rows | None


class Shard:
    def serve(self, request: bytes) -> tuple[Any, bytes]:
        """Gives any observations, and a pickle of the rest with the failure and the warnings.

        What Ray carries as an array arrives read-only, and holds on to the whole message.
        """
        observations = value = failure = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            try:
                name, arguments = pickle.loads(request)
                value = getattr(self, name)(*arguments)
                if name in ("reset", "step", "play"):
                    observations, *value = value
            except Exception as error:
                failure = Failure.of(error)
        said = [Failure.of(each.message) for each in caught if isinstance(each.message, Warning)]
        return observations, pickling.by_name((value, failure, said))

    def whereabouts(self) -> tuple[str, int]:
        import ray

        pickling.script_objects().stand_in_for_script()  # this is an actor's first request
        return ray.get_runtime_context().get_node_id(), hardware.usable_cpus()

    def build(self, make_pool: MakePool, start: int, count: int, threads: int) -> Description:
        self._pool: PoolVectorEnv = make_pool(start, count, threads)
        pool = self._pool
        self._description = Description(
            pool.single_observation_space,
            pool.single_action_space,
            pool.metadata,
            pool.render_mode,
            pool._traits,
        )
        self._traits = pool._traits
        self._actions = SpaceTree(pool.single_action_space)
        self._results = Results(pool.single_observation_space, self._traits.has_dense_infos)
        # The envs that stand in for lost ones, and have yet to start an episode that anyone sees.
        self._is_new = np.zeros(count, bool)
        return self._description

    def take_over(self, last_observations: Any, has_ended: NDArray[np.bool_]) -> None:
        _, info = self._pool.reset()
        self._is_new[:], self._has_ended = True, has_ended.copy()
        self._last = self._as_step(last_observations, info if self._traits.has_dense_infos else {})

    def step(self, actions: Any, ids: Rows | None) -> StepResult:
        if not self._is_new.any():
            return self._step(actions, ids)
        ids = np.arange(self._pool.num_envs) if ids is None else ids
        is_new, has_ended = self._is_new[ids], self._has_ended[ids]
        ways: list[tuple[Any, Callable[[Rows], StepResult]]] = [
            (~is_new, lambda rows: self._step(self._actions.take(actions, rows), ids[rows])),
            (is_new & has_ended, lambda rows: self._start(ids[rows])),
            (is_new & ~has_ended, lambda rows: self._cut_short(ids[rows])),
        ]
        groups = [(chosen.nonzero()[0], way) for chosen, way in ways if chosen.any()]
        joined = self._results.join([way(rows) for rows, way in groups])
        return self._results.take(joined, np.concatenate([rows for rows, _ in groups]).argsort())

    def host(self, invitation: Invitation) -> None:
        self._guest = invitation(self._pool, _Moves(self))

    def play(self) -> Piece:
        piece = self._guest.play(PIECE_SECONDS)
        if piece.is_last or piece.failure:
            del self._guest
        return piece

    def phases(self, ids: list[int]) -> list[bytes]:
        names = self._pool._phase_names()
        return [names[env] for env in ids]

    def scores(self, ids: list[int]) -> list[tuple[float, bool]]:
        return list(zip(*self._pool._scores(ids), strict=True))

    def snapshot(self, ids: list[int]) -> list[bytes]:
        return self._pool.snapshot(ids)

    def restore(self, snapshots: list[bytes], ids: Rows, allow_pickle: bool) -> None:
        before = self._pool.snapshot(ids)
        self._pool.restore(snapshots, ids, allow_pickle=allow_pickle)
        self._undo = before, ids, self._is_new.copy()
        self._is_new[ids] = False

    def undo_restore(self) -> None:
        before, ids, self._is_new = self._undo
        self._pool.restore(before, ids, allow_pickle=True)

    def observe(self) -> Any:
        with contextlib.suppress(RuntimeError):  # some have not been reset
            return self._pool.reset(options={"reset_mask": NO_ENV})[0]

    def call(self, ids: list[int], name: str, args: Any, kwargs: Any) -> tuple[Any, ...]:
        return self._pool._call(ids, name, args, kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        self._pool.set_attr(name, values)

    def close(self) -> None:
        self._pool.close()

    def reset(self, seeds: Any, options: Any, mask: NDArray[np.bool_] | None) -> StepResult:
        if mask is not None:
            options = {**(options or {}), "reset_mask": mask if mask.any() else NO_ENV}
        observations, info = self._pool.reset(seed=seeds, options=options)
        if mask is not None and not mask.any() and not self._traits.has_dense_infos:
            info = {}
        if (restarted := self._is_new & (True if mask is None else mask)).any():
            self._is_new &= ~restarted
            info = info | _marked(restarted)
        return self._as_step(observations, info)

    def _step(self, actions: Any, ids: Rows | None) -> StepResult:
        if ids is None:
            return self._pool.step(actions)
        self._pool.send(actions, ids)
        result = self._pool.recv()
        places = np.empty(self._pool.num_envs, int)
        places[result[4].pop("env_id")] = np.arange(len(ids))
        result[4].pop("_env_id", None)
        return self._results.take(result, places[ids])

    def _start(self, ids: Rows) -> StepResult:
        mask = np.isin(np.arange(self._pool.num_envs), ids)
        return self._results.take(self.reset(None, None, mask), ids)

    def _cut_short(self, ids: Rows) -> StepResult:
        observations, rewards, terminated, truncated, info = self._results.take(self._last, ids)
        self._has_ended[ids] = True
        info |= _marked(np.ones(len(ids), bool))
        if self._pool.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            if self._traits.has_dense_infos:
                finals = Results.with_finals(info, observations, "score" in info)
            else:
                space = batch_space(self._description.observation_space, len(ids))
                each = enumerate(iterate(space, observations))
                last = {"final_info": {"restarted": True}}
                finals = infos.batch(
                    [(row, {"final_obs": seen, **last}) for row, seen in each], len(ids)
                )
            observations, *_, info = self._start(ids)
            info |= finals
        return observations, rewards, terminated, ~truncated, info

    def _as_step(self, observations: Any, info: Info) -> StepResult:
        flags = np.zeros(self._pool.num_envs, bool)
        return observations, flags.astype(self._traits.reward_type), flags, flags.copy(), info


class _Moves:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard

    def step(self, actions: Any) -> StepResult:
        count = self._shard._pool.num_envs
        for leaf in self._shard._actions.flatten(actions, "actions"):
            if getattr(leaf, "ndim", 1) and len(leaf) != count:
                raise ValueError(
                    f"The policy gave {len(leaf)} actions for {count} observations. With rollout "
                    "it acts for one actor's envs, so let it count the observations."
                )
        return self._shard.step(actions, None)

    def reset(self, *, options: Info) -> tuple[Any, Info]:
        observations, *_, info = self._shard.reset(None, None, options["reset_mask"])
        return observations, info


def _marked(restarted: NDArray[np.bool_]) -> Info:
    return {"restarted": restarted, "_restarted": restarted.copy()}
