"""The loop around every algorithm: it checks, reports, evaluates and saves between iterations."""

import contextlib
import functools
import itertools
import math
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from envbatch.learn import _checkpoints
from envbatch.learn._agent import Agent
from envbatch.learn._logs import Logs
from envbatch.learn._progress import DivergedError, Progress, RecentReturns, Stopwatch
from envbatch.learn._ranks import Ranks
from envbatch.learn._run import Run, RunLike
from envbatch.learn._settings import as_count
from envbatch.replay import Clock
from envbatch.wrappers._base import Envs

OnUpdate = Callable[[Progress], None] | None
_Agent = TypeVar("_Agent", bound=Agent)
_LOG_ROWS = 200


class Training(Generic[_Agent]):
    """One call of `fit` or `fit_online`."""

    def __init__(
        self, agent: _Agent, steps: int, groups: Sequence[Envs] = (), ranks: Ranks | None = None
    ) -> None:
        for envs in groups:
            if not isinstance(envs, VectorEnv):
                raise TypeError(f"fit_online takes a vector env, as from make_vec, not {envs!r}.")
            if getattr(envs, "_is_outermost", False):
                raise TypeError("The learner takes envs that give NumPy arrays and dictionaries.")
            agent._meet(envs.single_observation_space, envs.single_action_space)
        self.agent, self.groups, self.ranks = agent, groups, ranks or Ranks()
        self.total, self.done, self.seconds = as_count("steps", steps, 1), 0, 0.0
        self.env_seed, _, noise_seed, draw_seed = agent._seeds()
        self.generator = torch.Generator(agent._device).manual_seed(noise_seed + self.ranks.rank)
        self.random = np.random.default_rng(draw_seed)
        self.returns = RecentReturns(sum(envs.num_envs for envs in groups))
        self.stopwatch = Stopwatch()
        # Whole numbers of its own that a checkpoint must keep.
        self.counts: dict[str, int] = {}
        if self.ranks.count > 1:
            self._agree()

    def begin(self) -> None:
        """Called unless the run is resumed."""

    def reset_envs(self, seed: int) -> None:
        pass

    def advance(self) -> Tensor | None:
        """One iteration. Gives the losses, if there was an update."""
        raise NotImplementedError

    def save_large(self, folder: Path) -> None:
        """For what has a format of its own."""

    def state(self) -> dict[str, NDArray[Any]]:
        """What goes with the envs' snapshots."""
        return {}

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        """The state is None if the envs could not be restored, and have been reset."""

    def noise(self, *shape: int) -> Tensor:
        """Gumbel's for discrete actions, or else normal. Drawn here, it stays out of graphs."""
        noise = torch.empty(shape, device=self.agent._device)
        if not self.agent._actions.is_discrete:
            return noise.normal_(generator=self.generator)
        return noise.uniform_(1e-20, 1, generator=self.generator).log_().neg_().log_().neg_()

    def go(self, on_update: OnUpdate, run: RunLike) -> None:
        run = run if isinstance(run, Run) else Run(run)
        folder = None if run.folder is None else Path(run.folder)
        log_bytes = None if folder is None else _checkpoints.open_run(self, run, folder)
        if log_bytes is None:
            self.begin()
            self.reset_envs(self.env_seed)
        if folder is None:
            for progress, _ in self._iterations(run):
                if on_update is not None:
                    self.ranks.together(functools.partial(on_update, progress))
            return

        def report(progress: Progress, is_logged: bool) -> None:
            if logs is not None and is_logged:
                logs.write(progress)
            if on_update is not None:
                on_update(progress)
            if pressed:
                raise KeyboardInterrupt

        columns = [*self.agent._LOSSES, *(f"eval/{name}" for name in run.evaluators)]
        with contextlib.ExitStack() as stack:
            logs, is_time_to_save = None, Clock(seconds=run.checkpoint_seconds)
            if self.ranks.leads:
                logs = Logs(folder, columns, log_bytes, self.done, bool(self.groups))
                stack.enter_context(logs)
            pressed = stack.enter_context(_deferred_ctrl_c())
            for progress, is_logged in self._iterations(run):
                try:
                    self.ranks.together(functools.partial(report, progress, is_logged))
                except BaseException:
                    _checkpoints.save(self, folder, logs.flush() if logs else 0)
                    raise
                if self.done >= self.total or self.ranks.everyones(is_time_to_save())[0]:
                    _checkpoints.save(self, folder, logs.flush() if logs else 0)
                    if logs is not None:
                        logs.plot()
                    is_time_to_save = Clock(seconds=run.checkpoint_seconds)

    def _agree(self) -> None:
        """The ranks start as one agent, and stay so."""
        has_statistics = any(_checkpoints.statistics_of(self))
        mine = self.agent._config(), self.total, sum(envs.num_envs for envs in self.groups)
        everyones = self.ranks.everyones((mine, has_statistics))
        if any(has_statistics for _, has_statistics in everyones):
            raise ValueError(
                "Each rank's normalising wrapper would learn statistics of its own. Use "
                "observation_scaler or reward_scaler, which the ranks share."
            )
        if any(theirs != mine for theirs, _ in everyones):
            raise ValueError("The ranks must have the same settings, steps and number of envs.")
        for tensor in _checkpoints.agent_tensors(self).values():
            self.ranks.follow(tensor)

    def _iterations(self, run: Run) -> Iterator[tuple[Progress, bool]]:
        """Each one's progress, and whether it belongs in the log."""
        is_time_to_log = Clock(math.ceil(self.total / _LOG_ROWS), start=self.done)
        is_time_to_score = Clock(run.evaluate_every or math.ceil(self.total / 10), start=self.done)
        while self.done < self.total:
            start = time.perf_counter()
            self.stopwatch.start()
            metrics = self._checked(self.advance())
            self.stopwatch.lap("update")
            self.seconds += time.perf_counter() - start
            is_last = self.done >= self.total
            is_scored = (is_time_to_score(self.done) or is_last) and bool(run.evaluators)
            for name, evaluator in run.evaluators.items() if is_scored and self.ranks.leads else ():
                metrics[f"eval/{name}"] = float(evaluator(self.agent))
            split = dict(self.stopwatch.seconds)
            returns = [*itertools.chain(*self.ranks.everyones(self.returns.finished))]
            mean_return = statistics.fmean(returns) if returns else math.nan
            progress = Progress(self.done, self.seconds, mean_return, metrics, split)
            yield progress, is_time_to_log(self.done) or is_scored or is_last

    def _checked(self, losses: Tensor | None) -> dict[str, float]:
        """The one place where the host waits for an iteration's updates."""
        if losses is None:
            return {}
        weights = [each.sum(0, keepdim=True) for each in self.agent._weights.values()]
        values = torch.cat([losses, *weights]).tolist()
        names = [*self.agent._LOSSES, *(f"a weight of the {name}" for name in self.agent._weights)]
        for name, value in zip(names, values, strict=True):
            if not math.isfinite(value):
                raise DivergedError(
                    f"Training stopped after {self.done:,} steps, as {name} is {value}. Look for "
                    "NaN in the rewards and observations, or lower learning_rate. Any checkpoint "
                    "is from before this."
                )
        return dict(zip(self.agent._LOSSES, values, strict=False))


@contextlib.contextmanager
def _deferred_ctrl_c() -> Iterator[list[int]]:
    """The first waits for the iteration's end, where a checkpoint is exact. A second does not."""
    pressed: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def note(number: int, frame: object) -> None:
        pressed.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
