"""Starts a worker's process, and ends it."""

import contextlib
import gc
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Sequence
from typing import Any

from envbatch._backends.process import channel, worker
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
    """It has a session of its own, so Ctrl-C misses it, and `end` reaches what it has started."""

    def __init__(
        self,
        index: int,
        envs: range,
        memory_file: int,
        num_workers: int,
        inherited: Sequence[Any] | None,
    ) -> None:
        """With `inherited` env functions it is a fork, and so those need not be picklable."""
        self.connection, theirs = channel.socket_pair()
        cpus = hardware.usable_cpus()
        spin = _SPIN_MICROSECONDS if num_workers <= cpus else 0
        numbers = (os.getpid(), theirs.fileno(), memory_file, spin, index, envs.start, envs.stop)
        with theirs:
            self._process: subprocess.Popen[bytes] | _Fork = (
                _Fork(numbers, self.connection, inherited)
                if inherited
                else _start_afresh(numbers, max(1, cpus // num_workers))
            )
        self.connection.setblocking(False)
        self.pid = self._process.pid
        with contextlib.suppress(OSError):  # it may have died already, which the pool reports
            os.sched_setaffinity(self.pid, hardware.allowed_cpus())

    def has_exited(self) -> bool:
        """Leaves it unreaped, so that no other process can take its id before `end`."""
        try:
            return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:
            return True

    def ask_to_close(self, ticket: int, envs: range) -> None:
        with contextlib.suppress(OSError):
            request = worker.Request("close", dict.fromkeys(envs))
            channel.send(self.connection, ticket, pickling.by_value(request))

    def wait_until_closed(self, ticket: int, deadline: float) -> None:
        while not self.has_exited() and time.monotonic() < deadline:
            try:
                answered, body = channel.receive(self.connection)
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
            for kill in (os.kill, os.killpg):
                with contextlib.suppress(ProcessLookupError):
                    kill(self.pid, signal.SIGKILL)
            self.connection.close()
        return self._process.wait()


def _start_afresh(numbers: tuple[int, ...], threads: int) -> "subprocess.Popen[bytes]":
    """A new interpreter inherits no locks from our threads, and does not run the script again."""
    _require_no_endless_import()
    environment = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_VARIABLES}
    environment |= {
        key: text
        for key, text in os.environ.items()
        if not key.startswith(_MPI_PREFIXES) and key not in _BINDING_VARIABLES
    }
    environment[_IN_A_WORKER] = "1"
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, " ".join(map(str, numbers)), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        env=environment,
        pass_fds=numbers[1:3],
        start_new_session=True,
    )


def _require_no_endless_import() -> None:
    """A process that an env spawns imports the script, which must not make that env again."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_importing = multiprocessing and hasattr(multiprocessing.current_process(), "_inheriting")
    if is_importing and _IN_A_WORKER in os.environ:
        raise RuntimeError(
            "An env has spawned a process, which imports your script and so makes the envs again. "
            'Make them under `if __name__ == "__main__":`.'
        )


class _Fork:
    def __init__(
        self, numbers: tuple[int, ...], parents_end: socket.socket, env_fns: Sequence[Any]
    ) -> None:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        pickling.script_objects().identify_all()
        self.pid = os.fork()
        if self.pid:
            return
        code = 1
        try:
            # The parent's garbage may own threads, which its destructors would look for here.
            gc.freeze()
            os.setsid()
            parents_end.close()
            worker.main(numbers, env_fns)
            code = 0
        except SystemExit as stop:
            code = stop.code if isinstance(stop.code, int) else 1
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def wait(self) -> int:
        with contextlib.suppress(ChildProcessError):
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return 0
