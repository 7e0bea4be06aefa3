"""A process that Ctrl-C misses, and that ends with all that it has started."""

import contextlib
import gc
import logging
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence

from envbatch import _core
from envbatch._support import hardware

_log = logging.getLogger("envbatch")

if sys.platform == "win32":
    import _winapi

    class Child:
        """It is in a process group, which Ctrl-C passes over, and in a job that ends with us."""

        def __init__(
            self, arguments: Sequence[str], environment: Mapping[str, str], pipe: int, memory: int
        ) -> None:
            # A venv's python.exe only starts the real one, which could do so outside the job.
            program = getattr(sys, "_base_executable", sys.executable)
            if os.path.normcase(program) != os.path.normcase(sys.executable):
                environment = {**environment, "__PYVENV_LAUNCHER__": sys.executable}
            os.set_handle_inheritable(pipe, True)
            self._process = subprocess.Popen(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                env=environment,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": [pipe]}),
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
            )
            self.pid, self._job = self._process.pid, 0
            try:
                self._job = _core.enclose_in_job(self.pid)
            except RuntimeError as error:
                if not self.has_exited():
                    _log.warning("A busy worker may outlive this process: %s", error)

        def has_exited(self) -> bool:
            return self._process.poll() is not None

        def kill(self) -> int:
            self._process.kill()
            job, self._job = self._job, 0
            if job:
                _winapi.CloseHandle(job)
            return self._process.wait()

    def settle_in(parent: int, pipe: int, memory: int) -> None:
        os.set_handle_inheritable(pipe, False)

    def end_own_family() -> None:
        os._exit(1)  # the job ends the others

else:

    class _Session:
        pid: int

        def has_exited(self) -> bool:
            return _core.has_exited(self.pid)

        def kill(self) -> int:
            """Gives its exit code."""
            for kill in (os.kill, os.killpg):
                # macOS refuses a group in which all are dead.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self.pid, signal.SIGKILL)
            return self._wait()

        def _wait(self) -> int:
            with contextlib.suppress(ChildProcessError):
                return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            return 0

        def _unbind(self) -> None:
            if hasattr(os, "sched_setaffinity"):
                # It may have died already, which the pool reports.
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(self.pid, hardware.allowed_cpus())

    class Child(_Session):
        def __init__(
            self, arguments: Sequence[str], environment: Mapping[str, str], pipe: int, memory: int
        ) -> None:
            self._process = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=(pipe, memory),
                start_new_session=True,
            )
            self.pid = self._process.pid
            self._unbind()

        def _wait(self) -> int:
            return self._process.wait()

    class Fork(_Session):
        def __init__(self, main: Callable[[], None]) -> None:
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
            self.pid = os.fork()
            if self.pid:
                self._unbind()
                return
            code = 1
            try:
                # The parent's garbage may own threads, which its destructors would look for here.
                gc.freeze()
                os.setsid()
                main()
                code = 0
            except SystemExit as stop:
                code = stop.code if isinstance(stop.code, int) else 1
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(code)

    def settle_in(parent: int, pipe: int, memory: int) -> None:
        """The child's first call."""
        for descriptor in (pipe, memory):
            os.set_inheritable(descriptor, False)
        _core.end_with_parent(parent)

    def end_own_family() -> None:
        os.killpg(0, signal.SIGKILL)
