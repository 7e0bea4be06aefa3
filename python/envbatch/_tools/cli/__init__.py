"""The `envbatch` command."""

import errno
import io
import os
import sys
from collections.abc import Callable, Sequence

import gymnasium
import tyro

from envbatch._support.stopping import Terminated, sigterm_as_ctrl_c
from envbatch._tools.cli import repeated_flags, run
from envbatch._tools.cli.bench import bench
from envbatch._tools.cli.check import check
from envbatch._tools.cli.collect import collect
from envbatch._tools.cli.evaluate import evaluate
from envbatch._tools.cli.listing import list_envs
from envbatch._tools.cli.train import train

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    commands: dict[str, Callable[..., None]] = {
        "list": list_envs,
        "check": check,
        "bench": bench,
        "train": train,
        "eval": evaluate,
        "collect": collect,
        "run": run.shown_in_help,
    }
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["run"]:
        # The script's errors and signals are its own.
        return run.run(words[1:])
    if words and words[0] in commands:
        words[1:] = repeated_flags.joined(commands[words[0]], words[1:])
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets the local code page, which may lack the letters of a path.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with sigterm_as_ctrl_c():
            tyro.extras.subcommand_cli_from_dict(
                commands,
                prog="envbatch",
                description="Step thousands of Gymnasium environments at once.",
                args=words,
            )
    except (
        ValueError,
        OSError,
        ImportError,
        MemoryError,
        TypeError,
        FloatingPointError,
        gymnasium.error.Error,
    ) as error:
        if not _has_reader_left(error):
            sys.exit(f"envbatch: {error}")
        # Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Terminated as stop:
        sys.exit(stop.code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _has_reader_left(error: Exception) -> bool:
    """As `head` does. Windows then says only that an argument was invalid."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None and not sys.stdout.isatty()
    return isinstance(error, BrokenPipeError)
