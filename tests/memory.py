"""What a process has of the machine. It imports nothing that would add to that."""

import re
from pathlib import Path


def status(key):
    """A number from Linux's account of this process. VmRSS and its peak, VmHWM, are in KiB."""
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
