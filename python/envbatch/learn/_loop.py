"""The loop around every algorithm: it checks, reports, evaluates and saves between iterations."""

import contextlib
import functools
import itertools
import math
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from envbatch.learn import _checkpoints
from envbatch.learn._logs import Logs
from envbatch.learn._progress import DivergedError, Progress
from envbatch.learn._run import Run, RunLike
from envbatch.learn._training import Training
from envbatch.replay import Clock

OnUpdate = Callable[[Progress], None] | None
_LOG_ROWS = 200


def train(training: Training[Any], on_update: OnUpdate, run: RunLike) -> None:
    run = run if isinstance(run, Run) else Run(run)
    folder = None if run.folder is None else Path(run.folder)
    log_bytes = None if folder is None else _checkpoints.open_run(training, run, folder)
    if log_bytes is None:
        training.begin()
        training.reset_envs(training.env_seed)
    if folder is None:
        for progress, _ in _iterations(training, run):
            if on_update is not None:
                training.ranks.together(functools.partial(on_update, progress))
        return

    def report(progress: Progress, is_logged: bool) -> None:
        if logs is not None and is_logged:
            logs.write(progress)
        if on_update is not None:
            on_update(progress)
        if pressed:
            raise KeyboardInterrupt

    columns = [*training.agent._LOSSES, *(f"eval/{name}" for name in run.evaluators)]
    with contextlib.ExitStack() as stack:
        logs, is_time_to_save = None, Clock(seconds=run.checkpoint_seconds)
        if training.ranks.leads:
            logs = Logs(folder, columns, log_bytes, training.done, bool(training.groups))
            stack.enter_context(logs)
        pressed = stack.enter_context(_deferred_ctrl_c())
        for progress, is_logged in _iterations(training, run):
            try:
                training.ranks.together(functools.partial(report, progress, is_logged))
            except BaseException:
                _checkpoints.save(training, folder, logs.flush() if logs else 0)
                raise
            if training.done >= training.total or training.ranks.everyones(is_time_to_save())[0]:
                _checkpoints.save(training, folder, logs.flush() if logs else 0)
                if logs is not None:
                    logs.plot()
                is_time_to_save = Clock(seconds=run.checkpoint_seconds)


def _iterations(training: Training[Any], run: Run) -> Iterator[tuple[Progress, bool]]:
    """Each one's progress, and whether it belongs in the log."""
    is_time_to_log = Clock(math.ceil(training.total / _LOG_ROWS), start=training.done)
    is_time_to_score = Clock(
        run.evaluate_every or math.ceil(training.total / 10), start=training.done
    )
    while training.done < training.total:
        start = time.perf_counter()
        training.stopwatch.start()
        metrics = _checked(training, training.advance())
        training.stopwatch.lap("update")
        training.seconds += time.perf_counter() - start
        is_last = training.done >= training.total
        is_scored = (is_time_to_score(training.done) or is_last) and bool(run.evaluators)
        for name, evaluator in run.evaluators.items() if is_scored and training.ranks.leads else ():
            metrics[f"eval/{name}"] = float(evaluator(training.agent))
        split = dict(training.stopwatch.seconds)
        returns = [*itertools.chain(*training.ranks.everyones(training.returns.finished))]
        mean_return = statistics.fmean(returns) if returns else math.nan
        progress = Progress(training.done, training.seconds, mean_return, metrics, split)
        yield progress, is_time_to_log(training.done) or is_scored or is_last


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
