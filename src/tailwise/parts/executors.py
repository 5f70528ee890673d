"""Where parts are fitted: in this process, or in worker processes that can be killed.

Every fit runs on one thread, so `jobs` workers use `jobs` cores and the result is the same for any number.
"""

import contextlib
import itertools
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import cloudpickle
import joblib
from threadpoolctl import threadpool_limits

from tailwise.parts import worker
from tailwise.parts.fitting import Fitter
from tailwise.parts.part import Part, PartError, Result
from tailwise.parts.problem import Problem

Finished = tuple[Part, Result | PartError]

_GRACE = 1.0  # seconds that a cancelled part may still run; a new worker takes about as long to start
_LONGEST_WAIT = 1.0
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Executor(Protocol):
    jobs: int

    def submit(self, part: Part, priority: float) -> None:
        """Lower priorities go first."""

    def collect(self, timeout: float | None) -> list[Finished]:
        """The parts that have finished, waiting up to `timeout` for the first. There may be none."""

    def cancel(self) -> None:
        """Drop every part that is waiting or running."""

    def close(self) -> None: ...


class Inline:
    """Fits one part at each `collect`."""

    jobs = 1

    def __init__(self, problem: Problem) -> None:
        self._fit = Fitter(problem)
        self._waiting: queue.PriorityQueue[tuple[float, int, Part]] = queue.PriorityQueue()
        self._order = itertools.count()

    def submit(self, part: Part, priority: float) -> None:
        self._waiting.put((priority, next(self._order), part))

    def collect(self, timeout: float | None) -> list[Finished]:
        if self._waiting.empty():
            return []
        part = self._waiting.get()[2]
        with _no_autologging():
            return [(part, self._fit(part))]

    def cancel(self) -> None:
        self._waiting.queue.clear()

    def close(self) -> None:
        self.cancel()


def _no_autologging() -> contextlib.AbstractContextManager[object]:
    """Keep MLflow, where the user has it loaded, from making a run of every inner fit."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return autologging.disable_autologging() if autologging else contextlib.nullcontext()


class Processes:
    """Each worker has a thread here that feeds it, so workers stay busy while the coordinator computes.

    Workers are new interpreters rather than forks or `multiprocessing` spawns: OpenMP does not survive a
    fork, and a spawn would run the user's script again.
    """

    def __init__(self, problem: Problem, jobs: int) -> None:
        self.jobs = jobs
        self._problem = problem
        self._waiting: queue.PriorityQueue[tuple[float, int, int, Part | None]] = queue.PriorityQueue()
        self._finished: queue.SimpleQueue[tuple[int, Finished]] = queue.SimpleQueue()
        self._order = itertools.count()
        self._round = 0  # goes up at each cancel, which makes all earlier work stale
        self._lock = threading.Lock()
        self._busy: dict[subprocess.Popen[bytes], int] = {}
        self._threads = ThreadPoolExecutor(jobs, "tailwise-feeder")
        self._feeders = [self._threads.submit(self._feed) for _ in range(jobs)]

    def submit(self, part: Part, priority: float) -> None:
        self._waiting.put((priority, next(self._order), self._round, part))

    def collect(self, timeout: float | None) -> list[Finished]:
        arrived = []
        with contextlib.suppress(queue.Empty):
            arrived.append(self._finished.get(timeout=_LONGEST_WAIT if timeout is None else timeout))
            while True:
                arrived.append(self._finished.get_nowait())
        for feeder in self._feeders:
            if feeder.done():
                feeder.result()  # a worker that could not be started
        return [finished for made_in, finished in arrived if made_in == self._round]

    def cancel(self) -> None:
        self._round += 1
        timer = threading.Timer(_GRACE, self._kill_stale)
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        self._round += 1
        for _ in self._feeders:
            self._waiting.put((-float("inf"), next(self._order), -1, None))
        self._kill_stale()
        self._threads.shutdown()

    def _kill_stale(self) -> None:
        with self._lock:
            for process in [process for process, made_in in self._busy.items() if made_in != self._round]:
                del self._busy[process]
                process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(path or os.curdir for path in sys.path)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the coordinator to act on
        )
        assert process.stdin is not None
        with contextlib.suppress(OSError):  # a worker that died at once fails its first part
            worker.send(process.stdin, cloudpickle.dumps(self._problem))
        return process

    def _feed(self) -> None:
        process = self._start()
        while True:
            _, _, made_in, part = self._waiting.get()
            if part is None:
                break
            if made_in == self._round and process.poll() is not None:
                _reap(process)
                process = self._start()
            with self._lock:
                if made_in != self._round:
                    continue
                self._busy[process] = made_in
            outcome = _exchange(process, part)
            with self._lock:
                if self._busy.pop(process, None) is None:
                    _reap(process)
            self._finished.put((made_in, (part, outcome)))
        _reap(process)


def _exchange(process: "subprocess.Popen[bytes]", part: Part) -> Result | PartError:
    assert process.stdin is not None and process.stdout is not None
    try:
        worker.send(process.stdin, cloudpickle.dumps(part))
        return pickle.loads(worker.receive(process.stdout))
    except (EOFError, OSError):
        return PartError(
            f"The {part.role} {part.learner.name} ended its worker with exit code {process.wait()}; "
            "it crashed or ran out of memory."
        )
    except Exception as error:  # a user's estimator that cannot be pickled
        return PartError(f"The {part.role} {part.learner.name} could not pass to a worker: {error!r}")


def _reap(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    for stream in (process.stdin, process.stdout):
        with contextlib.suppress(OSError):
            assert stream is not None
            stream.close()


def count_jobs(jobs: int | None) -> int:
    """None is all cores; -1 too, and -2 all but one, as in scikit-learn."""
    cores = joblib.cpu_count()
    return cores if jobs is None else max(1, jobs if jobs > 0 else cores + 1 + jobs)


@contextlib.contextmanager
def open_executor(problem: Problem, jobs: int, *, killable: bool = False) -> Iterator[Executor]:
    executor: Executor = Processes(problem, jobs) if jobs > 1 or killable else Inline(problem)
    with contextlib.closing(executor), threadpool_limits(1):
        yield executor
