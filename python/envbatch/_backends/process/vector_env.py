"""The vector env over worker processes."""

import dataclasses
import pickle
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from envbatch._backends.process import pickled
from envbatch._backends.process.memory import SharedArrays
from envbatch._backends.process.options import MOST_ENVS, Options
from envbatch._backends.process.supervisor import Supervisor
from envbatch._backends.process.transfer import Transfer
from envbatch._backends.remote import batched_spaces
from envbatch._backends.remote.phases import Outcomes, Phases
from envbatch._backends.remote.vector_env import RemoteVectorEnv, exclusive
from envbatch._support import hardware, pickling
from envbatch._support.inputs import one_of, seconds, true_or_false, whole_number
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import seeds_of
from envbatch._vector.selection import (
    distinct_env_ids,
    for_each_env,
    reset_mask,
)
from envbatch._vector.settings import AUTORESET_MODES

_MOST_WORKERS = 1024
_PICKLE_VERSION = 1
_FORKS = {"None": False, "spawn": False, "forkserver": False, "fork": True}


class ProcessVectorEnv(RemoteVectorEnv):
    """Any Python envs, several to a worker process, with the results of `SyncVectorEnv`.

    It takes the place and the arguments of `gymnasium.vector.AsyncVectorEnv`.

    Args:
        env_fns: A function for each env that makes it. Closures and lambdas work.
        shared_memory: If false, observations are sent as messages, which is slower.
        copy: If false, each call may overwrite the observations that the last one returned.
        context: "fork" starts workers by forking. Otherwise each is a new interpreter.
        daemon: Either way, workers end with this process and may start processes of their own.
        worker: Refused, as the workers' loop is envbatch's own.
        observation_mode: "same", "different", or the batched space and the single one.
        autoreset_mode: An `AutoresetMode` or its name.
        max_concurrency: The most envs that run at once, which bounds `num_workers`.
        num_workers: The default is the CPUs that this process may use. At most one for each env.
        batch_size: How many envs `recv` returns. The default is all of them.
        timeout: The seconds that a worker may take over a request before it is killed.
        restart: Build an env again if it raises, or its worker dies or passes the timeout.
        max_restarts: With more failures than this in `restart_window`, raise instead.
        restart_window: In seconds.
    """

    backend = "process"
    _has_pickles = True

    def __init__(
        self,
        env_fns: Iterable[Callable[[], gymnasium.Env[Any, Any]]],
        shared_memory: bool = True,
        copy: bool = True,
        context: str | None = None,
        daemon: bool = True,
        worker: None = None,
        observation_mode: Any = "same",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_concurrency: int | None = None,
        *,
        num_workers: int | None = None,
        batch_size: int | None = None,
        timeout: float | None = None,
        restart: bool = False,
        max_restarts: int = 10,
        restart_window: float = 60,
    ) -> None:
        if worker is not None:
            raise ValueError(
                "ProcessVectorEnv has no worker= hook. Wrap the envs in env_fns instead."
            )
        env_fns = list(env_fns) if isinstance(env_fns, Iterable) else [None]
        if not all(map(callable, env_fns)):
            raise TypeError("env_fns must be a list of functions, each of which makes an env.")
        size = whole_number("The number of env_fns", len(env_fns), 1, MOST_ENVS)
        true_or_false("daemon", daemon)
        limits = [size, hardware.usable_cpus()]
        if num_workers is not None:
            limits[1] = whole_number("num_workers", num_workers, 1, _MOST_WORKERS)
        if max_concurrency is not None:
            limits.append(whole_number("max_concurrency", max_concurrency, 1))
        options = Options(
            num_workers=min(limits),
            batch_size=whole_number(
                "batch_size", size if batch_size is None else batch_size, 1, size
            ),
            autoreset_mode=one_of("autoreset_mode", autoreset_mode, AUTORESET_MODES),
            observation_mode=batched_spaces.checked_mode(observation_mode),
            copy=true_or_false("copy", copy),
            shared_memory=true_or_false("shared_memory", shared_memory),
            forks=one_of("context", context, _FORKS),
            timeout=None if timeout is None else seconds("timeout", timeout),
            restart=true_or_false("restart", restart),
            max_restarts=whole_number("max_restarts", max_restarts, 0),
            restart_window=seconds("restart_window", restart_window),
        )
        self._start(env_fns, options)

    def _start(self, env_fns: list[Any], options: Options) -> None:
        hardware.require_workers()
        self._env_fns, self._options, self._batch_size = env_fns, options, options.batch_size
        self._take_ownership()
        self.num_envs, self.autoreset_mode = len(env_fns), options.autoreset_mode
        self._workers = Supervisor(env_fns, options)
        weakref.finalize(self, self._workers.close)
        try:
            self._adopt(self._workers.build())
        except BaseException:
            self._workers.close()
            raise

    def _adopt(self, envs: list[dict[str, Any]]) -> None:
        self.metadata = {**envs[0]["metadata"], "autoreset_mode": self.autoreset_mode}
        self.render_mode = envs[0]["render_mode"]
        batched_spaces.require_equal(
            "action", dict(enumerate(each["action_space"] for each in envs))
        )
        self.single_action_space = envs[0]["action_space"]
        singles = [each["observation_space"] for each in envs]
        layout = (
            singles[0],
            self.single_action_space,
            self.num_envs,
            self.num_workers,
            self._options.shared_memory,
        )
        self._shared = shared = SharedArrays(*layout)
        # The batched spaces' bounds and the copies that we return take several times as much.
        hardware.require_memory("this kind", self.num_envs, 7 * shared.size // self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space, self.single_observation_space = batched_spaces.observation_spaces(
            singles, self._options.observation_mode
        )
        shared.reserve(self._workers.memory_file)
        shared.attach(self._workers.memory_file)
        self._workers.attach((layout, self.autoreset_mode), shared.doorbells)
        self._transfer = Transfer(shared, self._workers.loose)
        self._phases = Phases(
            Outcomes(shared.terminated, shared.truncated, shared.has_ended), self.autoreset_mode
        )
        self._buffers = BufferFormat(shared.observation_tree, self.num_envs)

    @property
    def num_workers(self) -> int:
        """How many processes run the envs."""
        return self._options.num_workers

    @exclusive
    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        mask = reset_mask(options, self.num_envs)
        starts = self._starts(seed, options, mask)
        if mask is not None:
            # The envs outside the mask carry on from the work that is discarded.
            self._receive(self._phases.in_flight)
            self._phases.require_started(~mask)
        self._discard_work()
        reports = self._workers.run("reset", starts)
        self._phases.note_reset(mask)
        info = self._transfer.info(reports, range(self.num_envs))
        return self._observations(None), info

    @exclusive
    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        shared, everyone = self._shared, range(self.num_envs)
        self._phases.require_ready(None)
        arrays = None if out is None else self._buffers.arrays_of(out)
        loose = self._transfer.put_actions(actions, None)
        reports = (
            self._workers.run("step", dict(enumerate(loose))) if loose else self._workers.step()
        )
        self._phases.note_step(None)
        info = self._transfer.info(reports, everyone)
        outcomes = shared.rewards, shared.terminated, shared.truncated
        if out is None or arrays is None:
            return (
                self._observations(None),
                outcomes[0].copy(),
                outcomes[1].copy(),
                outcomes[2].copy(),
                info,
            )
        results = (*outcomes, *self._transfer.observation_leaves(None, copy=False))
        for array, result in zip(arrays, results, strict=True):
            array[...] = result
        return out[0], out[1], out[2], out[3], info

    @exclusive
    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        self._require_no_mask(options)
        starts = self._starts(seed, options, None)
        self._discard_work()
        self._workers.submit("reset", starts)
        self._phases.note_reset(None)
        self._phases.note_sent(None)

    @exclusive
    def send(self, actions: Any, env_ids: Any = None) -> None:
        ids = distinct_env_ids(env_ids, self.num_envs)
        self._phases.require_ready(ids)
        loose = self._transfer.put_actions(actions, ids)
        envs = ids.tolist()
        self._workers.submit(
            "step", dict(zip(envs, loose, strict=True)) if loose else dict.fromkeys(envs)
        )
        self._phases.note_sent(ids)

    @exclusive
    def recv(self) -> StepResult:
        ids, info = self._receive(self._count_to_receive())
        info.update(env_id=ids, _env_id=np.ones(len(ids), bool))
        shared = self._shared
        return (
            self._observations(ids),
            shared.rewards[ids],
            shared.terminated[ids],
            shared.truncated[ids],
            info,
        )

    @exclusive
    def snapshot(self, env_ids: Any = None) -> list[bytes]:
        """A pickle of each of the given envs, or of all, with its place in its episode."""
        envs = self._to_snapshot(env_ids).tolist()
        phases = {env: self._phases.name_of(env) for env in envs}
        pickles = self._workers.run("snapshot", {env: phases[env] != b"unstarted" for env in envs})
        return [pickled.dump(phases[env], pickles[env]) for env in envs]

    @exclusive
    def restore(
        self, snapshots: Iterable[bytes], env_ids: Any = None, *, allow_pickle: bool = False
    ) -> None:
        """Give each of the given envs, or all, the state in a snapshot. All or none change.

        These snapshots are pickles, which can run code, and so need `allow_pickle`.
        """
        snapshots, ids = self._to_restore(snapshots, env_ids)
        loaded = {
            env: pickled.load(snapshots[index], index) for index, env in enumerate(ids.tolist())
        }
        if not true_or_false("allow_pickle", allow_pickle):
            raise ValueError(
                "The snapshots of Python envs are pickles, which can run any code. If you trust "
                "these, pass allow_pickle=True."
            )
        self._workers.run(
            "stage", {env: (body, phase != b"unstarted") for env, (phase, body) in loaded.items()}
        )
        self._transfer.info(self._workers.run("commit", dict.fromkeys(loaded)), list(loaded))
        for env, (phase, _) in loaded.items():
            self._phases.set(env, phase)

    @exclusive
    def _call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        if name in ("reset", "step", "close"):
            raise ValueError(f"call cannot run {name} behind the batch's back. Use envs.{name}().")
        self._phases.require_received(None)
        values = self._workers.run("call", dict.fromkeys(envs, (name, args, kwargs)))
        return tuple(values.get(env) for env in envs)

    @exclusive
    def set_attr(self, name: str, values: Any) -> None:
        self._phases.require_received(None)
        each = for_each_env(values, self.num_envs)
        self._workers.run(
            "set_attr", {env: (name, each[env % len(each)]) for env in range(self.num_envs)}
        )

    def close_extras(self, timeout: float | None = None, terminate: bool = False, **_: Any) -> None:
        """Workers get `timeout` seconds to close their envs, or none with `terminate`."""
        self._require_free()
        self._workers.close(0 if terminate else timeout)

    def __getstate__(self) -> dict[str, Any]:
        parts = (self._env_fns, dataclasses.asdict(self._options), self._public_attributes())
        return {
            "version": _PICKLE_VERSION,
            "parts": pickling.by_value(parts),
            "snapshots": self.snapshot(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        env_fns, options, public = pickle.loads(state["parts"])
        self._start(env_fns, Options(**options))
        self.restore(state["snapshots"], allow_pickle=True)
        vars(self).update(public)

    def _after_failure(self, error: BaseException) -> None:
        if self._workers.is_spoilt or not isinstance(error, Exception):
            self._phases.forget()
            self._workers.abandon()

    def _starts(self, seed: Seed, options: Mapping[str, Any] | None, mask: Any) -> dict[int, Any]:
        seeds: Sequence[int | None] = seeds_of(seed, self.num_envs) or [None] * self.num_envs
        if options is not None:
            options = {key: value for key, value in options.items() if key != "reset_mask"}
        return {env: (each, options) for env, each in enumerate(seeds) if mask is None or mask[env]}

    def _discard_work(self) -> None:
        if self._phases.in_flight:
            self._phases.forget()
        self._workers.abandon()
        self._workers.revive()

    def _receive(self, count: int) -> tuple[Any, Info]:
        arrived = self._workers.arrived
        while len(arrived) < count:
            self._workers.listen()
        reports = dict(arrived.popleft() for _ in range(count))
        # A full batch comes in env order, so that it lines up with send(actions).
        envs = sorted(reports) if count == self.num_envs else list(reports)
        ids = np.array(envs, np.int32)
        self._phases.note_received(ids)
        return ids, self._transfer.info(reports, envs)

    def _observations(self, env_ids: Any) -> Any:
        tree, copies = self._shared.observation_tree, self._options.copy
        if tree.is_leaf and env_ids is None and (rows := self._shared.observations[0]) is not None:
            return rows.copy() if copies else rows
        return tree.nest(self._transfer.observation_leaves(env_ids, copies))
