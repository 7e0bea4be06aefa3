"""What this process may use: CPUs, memory, vector instructions and worker processes."""

import ctypes
import functools
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from envbatch import _core

_PROC = Path("/proc")
_ENVS_BETWEEN_CHECKS, _LEAST_MEMORY = 16, 200_000_000
_CGROUPS = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """The CPUs in the affinity mask, or fewer if a container's quota says so."""
    limits = [len(allowed_cpus()) or os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu"):
        quota = _words(folder / "cpu.max") or [
            *_words(folder / "cpu.cfs_quota_us"),
            *_words(folder / "cpu.cfs_period_us"),
        ]
        if quota and quota[0].isdigit():
            limits.append(math.ceil(int(quota[0]) / int(quota[1])))
    return min(limits)


def allowed_cpus() -> set[int]:
    """This thread's affinity mask, and the CPUs that OpenMP took from it by binding it to one."""
    return set(_core.allowed_cpus())


def require_memory(env_name: str, num_envs: int, bytes_each: int) -> None:
    # The kernel grants far more memory than it has, and kills the process that uses it.
    needed, usable = num_envs * bytes_each, usable_memory()
    if needed > usable:
        raise MemoryError(
            f"{num_envs:,} envs of {env_name} need about {needed / 1e9:,.1f} GB, and this process "
            f"can have {usable / 1e9:,.1f} GB. Lower num_envs."
        )


def require_room_for_env(made_so_far: int) -> None:
    """An env's size is known only once it is made, and the kernel would kill some process."""
    if made_so_far % _ENVS_BETWEEN_CHECKS == 1 and usable_memory() < _LEAST_MEMORY:
        raise MemoryError("the machine has too little memory left to make it. Lower num_envs.")


def usable_memory() -> int:
    """Bytes that could be allocated and used without the kernel killing the process."""
    limits = [_core.physical_memory()]
    meminfo = _words(_PROC / "meminfo")
    if "MemAvailable:" in meminfo:
        limits.append(int(meminfo[meminfo.index("MemAvailable:") + 1]) * 1024)
    if cap := re.search(r"Max address space +(\d+)", _text(_PROC / "self/limits")):
        limits.append(int(cap[1]))
    for folder in _cgroup_folders("memory"):
        words = _words(folder / "memory.max") + _words(folder / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdigit()]
    return min(limits)


def memory_file(name: str) -> int:
    """The descriptor of a new file in memory. Conda's Pythons have no `os.memfd_create`."""
    closes_on_exec = 1
    descriptor: int = _c_library().memfd_create(name.encode(), closes_on_exec)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def has_portable_workers() -> bool:
    """Linux has quicker ones, on memfd, futexes and packet sockets."""
    chosen = os.environ.get("ENVBATCH_WORKERS", "").strip().lower()
    if chosen not in ("", "portable"):
        raise ValueError(f"ENVBATCH_WORKERS is {chosen!r}. Set it to 'portable', or unset it.")
    return bool(chosen) or sys.platform != "linux"


def instruction_set() -> str:
    """The best that the processor runs, unless ENVBATCH_ISA names another."""
    usable = _core.instruction_sets()
    chosen = os.environ.get("ENVBATCH_ISA", "").strip().lower() or usable[0]
    if chosen not in usable:
        raise ValueError(f"ENVBATCH_ISA is {chosen!r}, but this processor runs only {usable}.")
    return chosen


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, under cgroup v2 or v1."""
    for line in _text(_PROC / "self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for mount, root in _cgroup_mounts(controller if controllers else None):
                is_below = Path(group).is_relative_to(root)
                relative = Path(group).relative_to(root) if is_below else Path()
                yield from (mount / level for level in (relative, *relative.parents))


def _cgroup_mounts(controller: str | None) -> set[tuple[Path, Path]]:
    """Where a v1 controller's groups are, or v2's, and which group each place starts at.

    A folder that serves several controllers may name them in any order.
    """
    usual = [_CGROUPS] if controller is None else _CGROUPS.glob("*")
    mounts = {(path, Path("/")) for path in usual if controller in (None, *path.name.split(","))}
    for line in _text(_PROC / "self/mountinfo").splitlines():
        words = line.split()
        kind, options = words[words.index("-", 6) + 1], words[-1].split(",")
        if kind == "cgroup2" if controller is None else kind == "cgroup" and controller in options:
            mounts.add((Path(words[4]), Path(words[3])))
    return mounts


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    if sys.platform != "linux":
        return ""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
