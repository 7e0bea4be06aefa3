"""The vector env over worker processes."""

import dataclasses
import pickle
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch._backends.process.memory import SharedArrays
from envbatch._backends.process.options import Options, can_fork, checked_options
from envbatch._backends.process.supervisor import Supervisor
from envbatch._backends.process.transfer import Transfer
from envbatch._backends.remote import batched_spaces, pickled
from envbatch._backends.remote.functions import checked_functions
from envbatch._backends.remote.split_calls import SplitCalls
from envbatch._backends.remote.vector_env import Ids, Mask
from envbatch._single.account import account_of, explanation
from envbatch._support import hardware, pickling
from envbatch._vector.buffers import BufferFormat
from envbatch._vector.phases import Outcomes, Phases
from envbatch._vector.results import Info, StepResult
from envbatch._vector.seeds import Seeds
from envbatch._vector.selection import (
    for_each_env,
)
from envbatch._vector.traits import Traits

_PICKLE_VERSION = 1


class ProcessVectorEnv(SplitCalls):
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

    Example:
        >>> import envbatch, gymnasium
        >>> env_fns = [lambda g=g: gymnasium.make("Pendulum-v1", g=g) for g in (1.6, 9.8)]
        >>> with envbatch.ProcessVectorEnv(env_fns, num_workers=1) as envs:
        ...     envs.get_attr("g")
        (1.6, 9.8)
    """

    backend = "process"
    _traits = Traits(has_pickles=True)
    # To their space's dtype.
    _casts_actions = True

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
        env_fns = checked_functions(env_fns)
        arguments = shared_memory, copy, context, daemon, worker, observation_mode, autoreset_mode
        ours = num_workers, batch_size, timeout, restart, max_restarts, restart_window
        self._start(env_fns, checked_options(len(env_fns), *arguments, max_concurrency, *ours))

    def _start(self, env_fns: list[Any], options: Options) -> None:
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
        shared.reserve(self._workers.memory)
        self._workers.attach((layout, self.autoreset_mode), shared.doorbells)
        self._transfer = Transfer(
            shared, self._workers.loose, self._options.copy, self._casts_actions
        )
        self._phases = Phases(
            Outcomes(shared.terminated, shared.truncated, shared.has_ended), self.autoreset_mode
        )
        self._buffers = BufferFormat(shared.observation_tree, self.num_envs)

    @property
    def num_workers(self) -> int:
        """How many processes run the envs."""
        return self._options.num_workers

    def explain(self) -> str:
        accounts = self._call(range(self.num_envs), account_of, (), {})  # type: ignore[arg-type]
        return explanation(accounts, "on workers")

    def _has_arrived(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while len(self._workers.arrived) < self.num_envs:
            self._workers.listen(deadline - time.monotonic())
            if time.monotonic() >= deadline:
                break
        return len(self._workers.arrived) == self.num_envs

    def _run_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> tuple[Any, Info]:
        reports = self._workers.run("reset", self._starts(seeds, options, mask))
        info = self._transfer.info(reports, range(self.num_envs))
        return self._transfer.observations(None), info

    def _run_step(self, actions: Any, arrays: list[NDArray[Any]] | None) -> StepResult:
        shared, transfer = self._shared, self._transfer
        loose = transfer.put_actions(actions, None)
        reports = (
            self._workers.run("step", dict(enumerate(loose))) if loose else self._workers.step()
        )
        self._phases.note_step(None)
        info = transfer.info(reports, range(self.num_envs))
        return (
            transfer.observations(None, into=arrays and arrays[3:]),
            shared.rewards.copy(),
            shared.terminated.copy(),
            shared.truncated.copy(),
            info,
        )

    def _submit_reset(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> None:
        self._workers.submit("reset", self._starts(seeds, options, mask))

    def _submit_step(self, actions: Any, ids: Ids) -> None:
        loose, envs = self._transfer.put_actions(actions, ids), ids.tolist()
        self._workers.submit(
            "step", dict(zip(envs, loose, strict=True)) if loose else dict.fromkeys(envs)
        )

    def _receive(self, count: int) -> tuple[NDArray[np.int32], StepResult]:
        arrived, shared = self._workers.arrived, self._shared
        while len(arrived) < count:
            self._workers.listen()
        reports = dict(arrived.popleft() for _ in range(count))
        envs = sorted(reports) if count == self.num_envs else list(reports)
        ids = np.array(envs, np.int32)
        self._phases.note_received(ids)
        info = self._transfer.info(reports, envs)
        outcomes = shared.rewards[ids], shared.terminated[ids], shared.truncated[ids]
        return ids, (self._transfer.observations(ids), *outcomes, info)

    def _run_snapshot(self, ids: Ids) -> list[bytes]:
        envs = ids.tolist()
        phases = {env: self._phases.name_of(env) for env in envs}
        pickles = self._workers.run("snapshot", {env: phases[env] != b"unstarted" for env in envs})
        return [pickled.dump(phases[env], pickles[env]) for env in envs]

    def _run_restore(self, snapshots: list[bytes], ids: Ids, allow_pickle: bool) -> None:
        loaded = dict(zip(ids.tolist(), pickled.load_all(snapshots, allow_pickle), strict=True))
        self._workers.run(
            "stage", {env: (body, phase != b"unstarted") for env, (phase, body) in loaded.items()}
        )
        self._transfer.info(self._workers.run("commit", dict.fromkeys(loaded)), list(loaded))
        for env, (phase, _) in loaded.items():
            self._phases.set(env, phase)

    def _run_call(
        self, envs: Sequence[int], name: str, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        if name in ("reset", "step", "close"):
            raise ValueError(f"call cannot run {name} behind the batch's back. Use envs.{name}().")
        values = self._workers.run("call", dict.fromkeys(envs, (name, args, kwargs)))
        return tuple(values.get(env) for env in envs)

    def _run_set_attr(self, name: str, values: Any) -> None:
        each = for_each_env(values, self.num_envs)
        self._workers.run(
            "set_attr", {env: (name, each[env % len(each)]) for env in range(self.num_envs)}
        )

    def close_extras(self, timeout: float | None = None, terminate: bool = False, **_: Any) -> None:
        """Workers get `timeout` seconds to close their envs, or none with `terminate`."""
        self._require_free()
        self._workers.close(0 if terminate else timeout)

    def __getstate__(self) -> dict[str, Any]:
        parts = (self._env_fns, dataclasses.asdict(self._options), self._attributes_to_pickle())
        return {
            "version": _PICKLE_VERSION,
            "parts": pickling.by_value(parts),
            "snapshots": self.snapshot(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        pickling.require_version(state["version"], _PICKLE_VERSION)
        env_fns, options, public = pickle.loads(state["parts"])
        # The pickle may come from a system that can fork.
        self._start(env_fns, Options(**options | {"forks": options["forks"] and can_fork()}))
        self.restore(state["snapshots"], allow_pickle=True)
        vars(self).update(public)

    def _after_failure(self, error: BaseException) -> None:
        if self._workers.is_spoilt or not isinstance(error, Exception):
            self._phases.forget()
            self._workers.abandon()

    def _starts(self, seeds: Seeds | None, options: Info | None, mask: Mask) -> dict[int, Any]:
        each = enumerate(seeds or [None] * self.num_envs)
        return {env: (seed, options) for env, seed in each if mask is None or mask[env]}

    def _start_afresh(self) -> None:
        if self._phases.in_flight:
            self._phases.forget()
        self._workers.abandon()
        self._workers.revive()
