"""`envbatch run`: a script as it is, with its envs on the native paths."""

import argparse
import atexit
import os
import runpy
import sys
import time
from collections.abc import Sequence
from types import TracebackType

from rich.console import Console
from rich.table import Table
from rich.text import Text

from envbatch._install import install
from envbatch._single import journal
from envbatch._support import meter


def shown_in_help() -> None:
    """Run a script with no edit, with its envs in native code where they can be."""


def run(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "envbatch run", description=shown_in_help.__doc__, allow_abbrev=False
    )
    parser.add_argument(
        "--exact",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="without it, classic control uses faster maths, and in time drifts from Gymnasium",
    )
    parser.add_argument(
        "--physics", default="reference", help="fast runs MuJoCo's tasks on our own engine"
    )
    parser.add_argument("--precision", default="float64", help="of fast physics; or float32")
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT ARGS")
    given = parser.parse_args(words)
    if not given.command:
        parser.error("name a script, or -m and a module")
    script = given.command[0]
    if not given.is_module and not os.path.exists(script):
        parser.error(f"there is no file {script!r}")

    try:
        install(exact=given.exact, physics=given.physics, precision=given.precision)
    except ValueError as error:
        parser.error(str(error))
    journal.current = kept = journal.Journal()
    atexit.register(_report, kept, os.getpid(), time.perf_counter())
    sys.argv[:] = given.command
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.getcwd() if given.is_module else os.path.dirname(os.path.realpath(script))
    try:
        if given.is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except BaseException:
        _hide_our_frames()
        raise


def _hide_our_frames() -> None:
    """Python itself then reports the error, and ends as it would have."""
    show = sys.excepthook

    def show_from_the_script(
        kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        while frames and frames.tb_frame.f_globals is not globals():
            frames = frames.tb_next
        frames = frames and frames.tb_next
        while frames and frames.tb_frame.f_globals is vars(runpy):
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = show_from_the_script


def _report(kept: journal.Journal, process: int, began: float) -> None:
    if os.getpid() != process:
        return
    console, seconds = Console(stderr=True, highlight=False), time.perf_counter() - began
    if not (entries := kept.entries()):
        console.print("envbatch: the script made no envs through Gymnasium or Stable-Baselines3.")
        return
    if not console.is_terminal:
        console.width = 10_000  # a log's lines are for searching
    table = Table(
        "Env",
        "Count",
        "Where",
        "Native",
        "In Python",
        "Why",
        box=None,
        title="envbatch",
        title_justify="left",
    )
    for account, where, count in entries:
        parts = (", ".join(each) or "nothing" for each in (account.native, account.python))
        table.add_row(*map(Text, (account.env, str(count), where, *parts, account.why)))
    console.print(table)
    console.print(
        f"Time in envs: {meter.seconds:.1f} s of {seconds:.1f} s ({meter.seconds / seconds:.0%})."
    )
