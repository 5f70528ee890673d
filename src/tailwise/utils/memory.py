"""How much memory this process and its workers may come to hold."""

import contextlib
import ctypes
import gc
import sys
from pathlib import Path

from tailwise.runtime.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_LIBRARIES = 500_000_000  # bytes, in the coordinator and one worker
_SURELY_THERE = 100_000_000


def room() -> int:
    """Bytes, with those that this process holds already. psutil knows nothing of a container's limit."""
    import psutil

    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # there is none, or it is "max"
            limits.append(int(Path(path).read_text()))
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(limit)
    return int(min(limits))


def give_back() -> None:
    """Arrow and glibc keep what was freed for later use, which after reading a large file is as much as the table."""
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)


def collect_seldom() -> None:
    """For a process of our own. Imports make many objects and no garbage, which Python would keep searching for."""
    gc.set_threshold(50_000)


def check_room(needed: int, cause: str) -> None:
    if needed > _SURELY_THERE and needed + _LIBRARIES > (there := room()):
        raise InputError(
            f"{cause}, for which a fit needs about {(needed + _LIBRARIES) / 1e9:.1f} GB of memory, and there are "
            f"{there / 1e9:.1f} GB. Use fewer rows or columns, a sparse format if most cells are 0, or more memory."
        )
