"""One copy of the problem for all the worker processes of a machine."""

import mmap
import os
import pickle
import tempfile
import threading
from collections.abc import Callable
from typing import Any

import cloudpickle

_LEAST_SHARED = 1_000_000  # bytes of one array


class SharedProblem:
    """Its large arrays lie in a file that has no name, so no kill can leave it behind. Workers map it into memory."""

    def __init__(self, problem: Any) -> None:
        self._problem, self._lock = problem, threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._message: bytes | None = None

    @property
    def descriptors(self) -> list[int]:
        """Those that a worker must inherit. On Windows it cannot, and gets a copy."""
        return [self._file.fileno()] if os.name == "posix" else []

    def message(self) -> bytes:
        """What `received` takes."""
        with self._lock:
            if self._message is None:
                spans: list[tuple[int, int]] = []
                pickled = cloudpickle.dumps(self._problem, 5, lambda buffer: self._set_aside(buffer, spans))
                self._message, self._problem = pickle.dumps((pickled, self.descriptors, spans)), None
            return self._message

    def _set_aside(self, buffer: pickle.PickleBuffer, spans: list[tuple[int, int]]) -> bool:
        """True for a buffer that stays in the pickle, as any does for which the disk has no room."""
        content, start = buffer.raw(), -(-sum(spans[-1] if spans else ()) // mmap.PAGESIZE) * mmap.PAGESIZE
        if len(content) < _LEAST_SHARED or not self.descriptors:
            return True
        try:
            written = 0
            while written < len(content):
                written += os.pwrite(self._file.fileno(), content[written:], start + written)
        except OSError:
            self._file.truncate(start)
            return True
        spans.append((start, len(content)))
        return False

    def close(self) -> None:
        with self._lock:
            self._file.close()


def received(message: bytes) -> tuple[Any, Callable[[], None]]:
    """The problem, and a function that hands the pages which this process has read back to the system."""
    pickled, descriptors, spans = pickle.loads(message)
    if not spans:
        return pickle.loads(pickled), lambda: None
    pages = mmap.mmap(descriptors[0], 0, access=mmap.ACCESS_COPY)
    buffers = [memoryview(pages)[start : start + size] for start, size in spans]
    return pickle.loads(pickled, buffers=buffers), lambda: pages.madvise(mmap.MADV_DONTNEED)
