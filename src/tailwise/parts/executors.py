"""Where parts are fitted on this machine: in this process, or in worker processes that can be killed.

A fit has one thread unless its pace gives it more, and then as many other workers wait.
"""

import contextlib
import itertools
import math
import pickle
import queue
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

from tailwise.parts.fitting import Fitter
from tailwise.parts.part import Part, PartError, Result
from tailwise.parts.problem import Problem
from tailwise.parts.process import Order, WorkerProcess
from tailwise.parts.sharing import SharedProblem
from tailwise.utils.autologging import no_autologging

Finished = tuple[Part, Result | PartError]
_T = TypeVar("_T")


class ClusterLost(RuntimeError):
    """A cluster's scheduler is gone, or has been without a worker for too long."""


class Executor(Protocol):
    @property
    def jobs(self) -> int: ...

    def submit(self, part: Part, priority: float, seconds: float) -> None:
        """Lower priorities go first. A fit that takes more than `seconds` fails."""

    def collect(self, timeout: float) -> list[Finished]:
        """The parts that have finished, waiting up to `timeout` for the first. There may be none."""

    def cancel(self, parts: Iterable[Part]) -> None:
        """Drop these, whether they are waiting or running."""

    def close(self) -> None: ...


class Inline:
    """Fits one part at each `collect`, and cannot stop it."""

    jobs = 1

    def __init__(self, problem: Problem) -> None:
        self._fit = Fitter(problem)
        self._waiting: dict[Part, float] = {}

    def submit(self, part: Part, priority: float, seconds: float) -> None:
        self._waiting[part] = priority

    def collect(self, timeout: float) -> list[Finished]:
        if not self._waiting:
            return []
        part = min(self._waiting, key=self._waiting.__getitem__)
        del self._waiting[part]
        with no_autologging():
            return [(part, self._fit(part))]

    def cancel(self, parts: Iterable[Part]) -> None:
        for part in parts:
            del self._waiting[part]

    def close(self) -> None:
        self._waiting.clear()


class Processes:
    """Each worker has a thread here that feeds it, so workers stay busy while the coordinator computes.

    `memory` is the most bytes that one worker may hold.
    """

    def __init__(self, problem: Problem, jobs: int, memory: int | None = None) -> None:
        self.jobs = jobs
        self._waiting: queue.PriorityQueue[tuple[float, int, float, Part | None]] = queue.PriorityQueue()
        self._finished: queue.SimpleQueue[tuple[int, Finished]] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._tickets: dict[Part, int] = {}  # work under any other ticket has been cancelled
        self._problem = SharedProblem(problem)
        self._cores, self._turn = threading.Semaphore(jobs), threading.Lock()
        self._workers = [WorkerProcess(self._problem, memory) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(jobs, "tailwise-feeder")
        self._feeders = [self._threads.submit(self._feed, worker) for worker in self._workers]

    def submit(self, part: Part, priority: float, seconds: float) -> None:
        self._tickets[part] = ticket = next(self._numbers)
        self._waiting.put((priority, ticket, seconds, part))

    def collect(self, timeout: float) -> list[Finished]:
        arrived = drain(self._finished, timeout)
        for feeder in self._feeders:
            if feeder.done():
                feeder.result()  # a worker that could not be started
        finished = [(part, outcome) for ticket, (part, outcome) in arrived if self._is_wanted(part, ticket)]
        self.cancel(part for part, _ in finished)
        return finished

    def cancel(self, parts: Iterable[Part]) -> None:
        for part in parts:
            del self._tickets[part]

    def close(self) -> None:
        self._tickets.clear()
        for worker in self._workers:
            self._waiting.put((-math.inf, next(self._numbers), 0, None))
            worker.close()
        self._threads.shutdown()
        self._problem.close()

    def _is_wanted(self, part: Part, ticket: int) -> bool:
        return self._tickets.get(part) == ticket

    def _feed(self, worker: WorkerProcess) -> None:
        worker.start()
        while True:
            _, ticket, seconds, part = self._waiting.get()
            if part is None:
                return
            wanted = partial(self._is_wanted, part, ticket)
            with self._taking(min(part.pace.threads, self.jobs)):
                if wanted():
                    order = Order.of(part, seconds)
                    outcome = order if isinstance(order, PartError) else unpack(part, worker.fit(order, wanted))
                    self._finished.put((ticket, (part, outcome)))

    @contextlib.contextmanager
    def _taking(self, cores: int) -> Iterator[None]:
        with self._turn:
            for _ in range(cores):
                self._cores.acquire()
        try:
            yield
        finally:
            self._cores.release(cores)


def unpack(part: Part, answer: bytes) -> Result | PartError:
    try:
        return pickle.loads(answer)
    except Exception as error:  # a user's estimator is rebuilt here by its own code
        return PartError(f"{part.title} could not pass from a worker: {error!r}")


def drain(inbox: "queue.SimpleQueue[_T]", timeout: float) -> list[_T]:
    """All that is in the queue, after waiting up to `timeout` for the first."""
    arrived = []
    with contextlib.suppress(queue.Empty):
        arrived.append(inbox.get(timeout=timeout))
        while True:
            arrived.append(inbox.get_nowait())
    return arrived
