"""Namespaces with no route out. Ray asks cloud metadata addresses what it runs on.

`python tests/cluster/isolation.py COMMAND...` runs any command in one.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

# Processes end with their namespace's first, so none outlives a test.
UNSHARE = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
TESTS = Path(__file__).parent.parent


def isolated(command):
    as_root = ["--map-root-user"] * (os.getuid() != 0)
    script = 'ip link set lo up && hostname localhost && "$@"'
    return [*UNSHARE, *as_root, "sh", "-c", script, "sh", *map(str, command)]


def why_not():
    """Why no namespace can be made here, or None."""
    for program in ("unshare", "nsenter", "ip"):
        if shutil.which(program) is None:
            return f"no namespace can be made without the program {program}"
    probe = subprocess.run(isolated(["true"]), capture_output=True, text=True)
    return f"no namespace can be made: {probe.stderr.strip()}" if probe.returncode else None


@contextlib.contextmanager
def environment():
    # A short path, as Ray puts sockets there.
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        inherited = {key: each for key, each in os.environ.items() if not key.startswith("RAY_")}
        paths = [TESTS, TESTS / "workers", TESTS / "cluster", os.environ.get("PYTHONPATH")]
        yield inherited | {
            "RAY_TMPDIR": folder,
            "RAY_USAGE_STATS_ENABLED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths))),
        }


def require_isolation():
    names = {name for _, name in socket.if_nameindex()}
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert names == {"lo"} and not routes, "run this through test_ray.py, in a namespace"


if __name__ == "__main__":
    with environment() as variables:
        sys.exit(why_not() or subprocess.run(isolated(sys.argv[1:]), env=variables).returncode)
