"""The loop around every algorithm: it checks, reports, evaluates and saves between iterations."""

import contextlib
import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from envbatch._support.stopping import DeferredStop
from envbatch.learn._training import checkpoints, run_folder
from envbatch.learn._training.logs import Logs
from envbatch.learn._training.progress import DivergedError, Progress
from envbatch.learn._training.run import Run, RunLike
from envbatch.learn._training.training import Training
from envbatch.replay import Clock

OnUpdate = Callable[[Progress], None] | None
_LOG_ROWS = 200


def train(training: Training[Any], on_update: OnUpdate, run: RunLike) -> None:
    run = run if isinstance(run, Run) else Run(run)
    with contextlib.ExitStack() as stack:
        stack.callback(training.finish)
        folder, log_bytes = None if run.folder is None else Path(run.folder), None
        if folder is not None:
            log_bytes = stack.enter_context(run_folder.opened(training, run, folder))
        run_folder.tell_agent_its_envs(training, run)
        if log_bytes is None:
            training.begin()
            training.reset_envs(training.env_seed)
        if folder is not None:
            return _train_in_folder(training, on_update, run, folder, log_bytes)
        for progress, _ in _iterations(training, run):
            if on_update is not None:
                training.ranks.together(functools.partial(on_update, progress))


def _train_in_folder(
    training: Training[Any], on_update: OnUpdate, run: Run, folder: Path, log_bytes: int | None
) -> None:
    """Ctrl-C and SIGTERM wait for the iteration's end, where a checkpoint is exact."""

    def report(progress: Progress, is_logged: bool) -> None:
        if logs is not None and is_logged:
            logs.write(progress)
        if on_update is not None:
            on_update(progress)

    def save(with_envs: bool = True) -> None:
        checkpoints.save(training, folder, logs.flush() if logs else 0, with_envs)

    columns = [*training.agent._LOSSES, *(f"eval/{name}" for name in run.evaluators)]
    with DeferredStop() as stop, contextlib.ExitStack() as stack:
        logs, is_time_to_save = None, Clock(seconds=run.checkpoint_seconds)
        if training.ranks.is_leader:
            logs = Logs(folder, columns, log_bytes, training.done, bool(training.groups))
            stack.enter_context(logs)
        try:
            for progress, is_logged in _iterations(training, run):
                try:
                    training.ranks.together(functools.partial(report, progress, is_logged))
                except BaseException:
                    save()
                    raise
                # A signal reaches the ranks at different times, and may reach only one.
                heard = training.ranks.gather((is_time_to_save(), stop.pending))
                signals = [number for _, number in heard if number]
                if training.done >= training.total or heard[0][0] or signals:
                    save()
                    if signals:
                        stop.pending = signals[0]
                        stop.deliver()
                    if logs is not None:
                        logs.plot()
                    is_time_to_save = Clock(seconds=run.checkpoint_seconds)
        except (RuntimeError, EOFError, ConnectionError):
            # A scheduler signals every process of a job, so the envs' workers may have died first.
            if stop.pending and training.ranks.count == 1:
                save(with_envs=False)
                stop.deliver()
            raise


def _iterations(training: Training[Any], run: Run) -> Iterator[tuple[Progress, bool]]:
    """Each one's progress, and whether it belongs in the log."""
    is_time_to_log = Clock(math.ceil(training.total / _LOG_ROWS), start=training.done)
    is_time_to_score = Clock(
        run.evaluate_every or math.ceil(training.total / 10), start=training.done
    )
    is_learning = False
    while training.done < training.total:
        start = time.perf_counter()
        training.stopwatch.start()
        metrics = _checked(training, training.advance())
        has_learnt = bool(metrics)
        training.stopwatch.lap("update")
        training.seconds += time.perf_counter() - start
        is_last = training.done >= training.total
        is_scored = (is_time_to_score(training.done) or is_last) and bool(run.evaluators)
        for name, evaluator in (
            run.evaluators.items() if is_scored and training.ranks.is_leader else ()
        ):
            metrics[f"eval/{name}"] = float(evaluator(training.agent))
        split = dict(training.stopwatch.seconds)
        returns = [*itertools.chain(*training.ranks.gather(training.returns.finished))]
        mean_return = statistics.fmean(returns) if returns else math.nan
        progress = Progress(training.done, training.seconds, mean_return, metrics, split)
        # Where updates are rarer than iterations, a row waits for one, so that it has the losses.
        is_logged = (has_learnt or not is_learning) and is_time_to_log(training.done)
        is_learning |= has_learnt
        yield progress, is_logged or is_scored or is_last


def _checked(training: Training[Any], losses: Tensor | None) -> dict[str, float]:
    """The one place where the host waits for an iteration's updates."""
    if losses is None:
        return {}
    weights = [each.sum(0, keepdim=True) for each in training.agent._weights.values()]
    values = torch.cat([losses, *weights]).tolist()
    names = [
        *training.agent._LOSSES,
        *(f"a weight of the {name}" for name in training.agent._weights),
    ]
    for name, value in zip(names, values, strict=True):
        if not math.isfinite(value):
            raise DivergedError(
                f"Training stopped after {training.done:,} steps, as {name} is {value}. Look for "
                "NaN in the rewards and observations, or lower learning_rate. Any checkpoint "
                "is from before this."
            )
    return dict(zip(training.agent._LOSSES, values, strict=False))
