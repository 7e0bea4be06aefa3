"""The block of memory that a pool shares with its workers, which know it by a number.

Its size is known only once the workers have made their envs. It goes with the last process that
uses it, however that ends. The portable blocks are those of multiprocessing's SharedMemory, without
that class, which keeps a name in the system and starts a process to remove it.
"""

import mmap
import os
import secrets
import sys

from envbatch._support import hardware

if sys.platform == "win32":

    def create(is_portable: bool) -> int:
        return secrets.randbits(63)

    def reserve(number: int, size: int) -> mmap.mmap:
        return attach(number, size)

    def attach(number: int, size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, tagname=f"envbatch-{number}")

    def release(number: int) -> None:
        pass

else:

    def create(is_portable: bool) -> int:
        if not is_portable:
            return hardware.memory_file("envbatch")
        # Only now, as a Python may be built without it.
        import _posixshmem  # type: ignore[import-not-found, unused-ignore]

        name = f"/envbatch-{secrets.token_hex(8)}"  # macOS takes up to 31 characters
        number: int = _posixshmem.shm_open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
        _posixshmem.shm_unlink(name)
        return number

    def reserve(number: int, size: int) -> mmap.mmap:
        """Takes the memory now if it can. A shortage would kill whoever first touched it."""
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(number, 0, size)
        else:
            os.ftruncate(number, size)  # which macOS allows only once
        return attach(number, size)

    def attach(number: int, size: int) -> mmap.mmap:
        return mmap.mmap(number, size)

    def release(number: int) -> None:
        os.close(number)
