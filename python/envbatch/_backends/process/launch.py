"""Starts a worker's process, and ends it."""

import contextlib
import logging
import os
import pickle
import sys
import time
from collections.abc import Sequence
from typing import Any

from envbatch._backends.process import children, worker
from envbatch._backends.process.channel import Switchboard
from envbatch._support import hardware, pickling

_log = logging.getLogger("envbatch")

# Long enough to bridge the Python code between two steps of a tight loop.
_SPIN_MICROSECONDS = 300
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")
# With these, a library in the worker would take itself for one of the job's ranks.
_MPI_PREFIXES = ("OMPI_", "PMI_", "PMIX_")
# With these, OpenMP would bind every worker to the same CPU.
_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_IN_A_WORKER = "ENVBATCH_IN_A_WORKER"
_PROGRAM = (
    "import sys; numbers, sys.path[:] = sys.argv[1], sys.argv[2:]; del sys.argv[1:]; "
    "from envbatch._backends.process.worker import main; main([*map(int, numbers.split())])"
)


class Process:
    """Ctrl-C misses it, and `end` reaches what it has started."""

    def __init__(
        self,
        place: worker.Place,
        switchboard: Switchboard,
        num_workers: int,
        inherited: Sequence[Any] | None,
    ) -> None:
        """With `inherited` env functions it is a fork, and so those need not be picklable."""
        cpus = hardware.usable_cpus()
        spin = _SPIN_MICROSECONDS if num_workers <= cpus else 0
        self._switchboard = switchboard
        self.channel, theirs = switchboard.connect()
        numbers = (os.getpid(), theirs.fileno(), spin, *place)
        try:
            with contextlib.closing(theirs):
                if inherited:
                    pickling.script_objects().identify_all()
                    self._child: children.Child | children.Fork = children.Fork(
                        lambda: self._serve_as_fork(numbers, inherited)
                    )
                else:
                    self._child = children.Child(
                        ["-c", _PROGRAM, " ".join(map(str, numbers)), *map(str, sys.path)],
                        _environment(threads=max(1, cpus // num_workers)),
                        theirs.fileno(),
                        place.memory,
                    )
        except BaseException:
            switchboard.disconnect(self.channel)
            raise
        self.pid, self.has_exited = self._child.pid, self._child.has_exited

    def ask_to_close(self, ticket: int, envs: range) -> None:
        with contextlib.suppress(OSError):
            request = worker.Request("close", dict.fromkeys(envs))
            self.channel.send(ticket, pickling.by_value(request))

    def wait_until_closed(self, ticket: int, deadline: float) -> None:
        while not self.has_exited() and time.monotonic() < deadline:
            try:
                answered, body = self.channel.receive()
            except OSError:
                time.sleep(0.001)
                continue
            if answered == ticket:
                # An env may have left a thread that keeps the interpreter from exiting.
                deadline = min(deadline, time.monotonic() + 1)
                for env, failure in (pickle.loads(body).failures if body else {}).items():
                    _log.warning("env %s failed to close:\n%s", env, failure.traceback)

    def end(self, patience: float) -> int:
        """Gives its exit code."""
        deadline = time.monotonic() + patience
        try:
            while not self.has_exited() and time.monotonic() < deadline:
                time.sleep(0.002)
        finally:
            try:
                code = self._child.kill()
            finally:
                self._switchboard.disconnect(self.channel)
        return code

    def _serve_as_fork(self, numbers: Sequence[int], env_fns: Sequence[Any]) -> None:
        self.channel.close()
        worker.main(numbers, env_fns)


def _environment(threads: int) -> dict[str, str]:
    """For a new interpreter, which has no locks from our threads and does not run the script."""
    _require_no_endless_import()
    environment = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_VARIABLES}
    environment |= {
        key: text
        for key, text in os.environ.items()
        if not key.startswith(_MPI_PREFIXES) and key not in _BINDING_VARIABLES
    }
    environment[_IN_A_WORKER] = "1"
    return environment


def _require_no_endless_import() -> None:
    """A process that an env spawns imports the script, which must not make that env again."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_importing = multiprocessing and hasattr(multiprocessing.current_process(), "_inheriting")
    if is_importing and _IN_A_WORKER in os.environ:
        raise RuntimeError(
            "An env has spawned a process, which imports your script and so makes the envs again. "
            'Make them under `if __name__ == "__main__":`.'
        )
