"""One worker process, seen from outside: it is started, watched, killed and started again."""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

import cloudpickle
import psutil

from tailwise.parts import worker
from tailwise.parts.part import OutOfTime, Part, PartError
from tailwise.parts.sharing import SharedProblem

_GRACE = 2.0  # seconds that a part may run once it is no longer wanted; a new worker takes about as long to start
_WATCH_EVERY = 0.05
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass(frozen=True)
class Order:
    """A pickled part, what to call it in a message, and the seconds that its fit may take."""

    message: bytes
    title: str
    seconds: float

    @classmethod
    def of(cls, part: Part, seconds: float) -> "Order | PartError":
        try:
            return cls(cloudpickle.dumps(part), part.title, seconds)
        except Exception as error:  # a user's estimator can hold anything
            return PartError(f"{part.title} could not pass to a worker: {error!r}")


class WorkerProcess:
    """`memory` is the most bytes that the process may hold.

    It is a new interpreter rather than a fork or a `multiprocessing` spawn: OpenMP does not survive a fork, and a
    spawn would run the user's script again.
    """

    def __init__(self, problem: SharedProblem, memory: int | None) -> None:
        self._problem, self._memory = problem, memory
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._ready = self._closed = False

    def start(self) -> None:
        """Call this and `fit` from a thread that outlives the process, since Linux ends the process with it."""
        self._stop()
        environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(path or os.curdir for path in sys.path)
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__, str(self._memory or 0)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            pass_fds=self._problem.descriptors,
            start_new_session=True,  # Ctrl-C is for the coordinator to act on
        )
        self._answers, self._ready = queue.SimpleQueue(), False
        threading.Thread(target=_read, args=(process.stdout, self._answers), daemon=True).start()
        if self._closed:
            self._stop()
        else:
            _send(process, self._problem.message())

    def fit(self, order: Order, wanted: Callable[[], bool]) -> bytes:
        """The pickled result, or the pickled `PartError`."""
        if (process := self._process) is None or process.poll() is not None:
            self.start()
        try:
            if not self._ready:
                self._answer(order, math.inf, lambda: True)
                self._ready = True
            _send(self._process, order.message)
            return self._answer(order, order.seconds, wanted)
        except PartError as error:
            self._stop()
            return pickle.dumps(error)

    def close(self) -> None:
        """May be called from any thread, also during a fit."""
        self._closed = True
        self._stop()

    def _answer(self, order: Order, seconds: float, wanted: Callable[[], bool]) -> bytes:
        process, began = self._process, time.monotonic()
        last_wanted = began
        while process is not None:
            with contextlib.suppress(queue.Empty):
                if (answer := self._answers.get(timeout=_WATCH_EVERY)) is None:
                    raise PartError(
                        f"{order.title} ended its worker with exit code {process.wait()}; "
                        "it crashed or ran out of memory."
                    )
                return answer
            now = time.monotonic()
            last_wanted = now if wanted() else last_wanted
            if now - last_wanted > _GRACE:
                break
            if now - began > seconds:
                raise OutOfTime(
                    f"{order.title} was stopped after {seconds:.3g} s, the most that one fit may take. If it is "
                    "slow and does not hang, raise --max-fit-time."
                )
            if self._memory is not None and _held(process.pid) > self._memory:
                raise PartError(
                    f"{order.title} ran out of memory: a worker may hold {self._memory / 1e6:,.0f} MB. Raise "
                    "--memory, or lower --jobs."
                )
        raise PartError(f"{order.title} was cancelled.")

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        if sys.platform != "win32" and process.poll() is None:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # and whatever its learner has started
        process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            assert process.stdin is not None
            process.stdin.close()


def _send(process: "subprocess.Popen[bytes] | None", message: bytes) -> None:
    """A process that has ended shows that by giving no answer."""
    if process is not None and process.stdin is not None:
        with contextlib.suppress(OSError, ValueError):
            worker.send(process.stdin, message)


def _read(stream: IO[bytes], answers: "queue.SimpleQueue[bytes | None]") -> None:
    with stream, contextlib.suppress(EOFError, OSError):
        while True:
            answers.put(worker.receive(stream))
    answers.put(None)


def _held(pid: int) -> int:
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0
