"""Fit parts on a running Dask cluster.

Each thread of a Dask worker keeps a worker process of ours, since Dask cannot stop a task, and a learner that
crashed would take the whole Dask worker with it.
"""

import asyncio
import contextlib
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Iterable
from typing import Any

import cloudpickle
from distributed import Client, Future, SchedulerPlugin, WorkerPlugin, get_worker

from tailwise.parts.executors import ClusterLost, Finished, drain, unpack
from tailwise.parts.part import Part, PartError
from tailwise.parts.problem import Problem
from tailwise.parts.process import Order, WorkerProcess
from tailwise.parts.sharing import SharedProblem
from tailwise.parts.versions import versions
from tailwise.runtime.errors import InputError
from tailwise.utils.places import redact

PATIENCE = 20.0  # seconds to wait for the scheduler, or for a cluster that has no worker
_LOOK_EVERY = 2.0


class _Table(WorkerPlugin):
    """The scheduler keeps this and hands it to each worker, late ones too, so the table leaves here once."""

    def __init__(self, problem: bytes, memory: int | None) -> None:
        self._problem, self._memory, self._versions = problem, memory, versions()
        self._shared: SharedProblem | None = None
        self._processes: dict[int, WorkerProcess] = {}

    def setup(self, worker: Any) -> None:
        ours, theirs = self._versions, versions()
        if differences := [
            f"{at} {theirs.get(at)} there and {ours[at]} here" for at in ours if theirs.get(at) != ours[at]
        ]:
            raise InputError(f"A worker has other versions: {'; '.join(differences)}")
        self._share = self._memory and self._memory // worker.state.nthreads
        self._shared, self._problem = SharedProblem(pickle.loads(self._problem)), b""

    def process(self) -> WorkerProcess:
        assert self._shared is not None
        return self._processes.setdefault(threading.get_ident(), WorkerProcess(self._shared, self._share))

    def teardown(self, worker: Any) -> None:
        for process in list(self._processes.values()):
            process.close()
        if self._shared is not None:
            self._shared.close()


class _Tidy(SchedulerPlugin):
    """Takes the table off the cluster when its coordinator goes, however it went."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                self._removing = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))


def _fit(table: str, key: str, order: Order) -> bytes:
    worker: Any = get_worker()
    if table not in worker.plugins:
        raise RuntimeError("the worker lacks the table")

    def wanted() -> bool:
        return getattr(worker.state.tasks.get(key), "state", "cancelled") != "cancelled"

    return worker.plugins[table].process().fit(order, wanted)


class Cluster:
    """`memory` is the most bytes that the fits on one Dask worker may hold between them."""

    def __init__(self, problem: Problem, address: str, memory: int | None) -> None:
        if redact(address) != address:
            raise InputError(f"Dask takes no password in its address; got {redact(address)}. Give tcp://HOST:PORT.")
        self._name = f"tailwise-{uuid.uuid4().hex}"
        self._futures: dict[Part, Future] = {}
        self._finished: queue.SimpleQueue[tuple[Part, Future | None, Any]] = queue.SimpleQueue()
        try:
            self._client = Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Give --cluster the "
                "address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from error
        try:
            self._client.wait_for_workers(1, PATIENCE)
            self._client.register_plugin(_Tidy(self._name, self._client.id), self._name)
            self._client.register_plugin(_Table(cloudpickle.dumps(problem), memory), self._name)
        except Exception as error:  # whatever the scheduler or a worker raised
            self._client.close()
            raise InputError(
                f"The cluster at {address} cannot be used ({str(error).rstrip('.')}). It needs a running "
                "`dask worker`, and the same versions of tailwise and its learners throughout."
            ) from error
        self._threads, self._looked, self._staffed = 1, -_LOOK_EVERY, time.monotonic()
        self._look()

    @property
    def jobs(self) -> int:
        return self._threads

    def submit(self, part: Part, priority: float, seconds: float) -> None:
        order, key = Order.of(part, seconds), f"{part.role}-{uuid.uuid4().hex}"
        if isinstance(order, PartError):
            self._finished.put((part, None, order))
            return
        with contextlib.suppress(RuntimeError):  # the client has closed, which `collect` reports
            future = self._client.submit(_fit, self._name, key, order, key=key, priority=-priority, fifo_timeout="0ms")
            self._futures[part] = future
            future.add_done_callback(lambda done: self._finished.put((part, done, _outcome(part, done))))

    def collect(self, timeout: float) -> list[Finished]:
        arrived = drain(self._finished, timeout)
        if any(outcome is None and self._futures.get(part) is future for part, future, outcome in arrived):
            raise ClusterLost("the scheduler dropped its work")
        self._look()
        finished = [(part, outcome) for part, future, outcome in arrived if self._futures.get(part) is future]
        self.cancel(part for part, _ in finished)
        return finished

    def cancel(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if (future := self._futures.pop(part, None)) is not None:
                future.release()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=2)

    def _look(self) -> None:
        now = time.monotonic()
        if self._client.status != "running":
            raise ClusterLost("the scheduler is gone")
        if now - self._looked < _LOOK_EVERY:
            return
        self._looked = now
        try:
            threads = sum(self._client.sync(self._client.scheduler.ncores, callback_timeout=PATIENCE).values())
        except (OSError, AttributeError) as error:  # the client closes its end by itself
            raise ClusterLost("the scheduler does not answer") from error
        if threads:
            self._threads, self._staffed = threads, now
        elif now - self._staffed > PATIENCE:
            raise ClusterLost(f"it has had no worker for {PATIENCE:g} s")


def _outcome(part: Part, future: Future) -> Any:
    """None for a part that was cancelled."""
    try:
        return None if future.cancelled() else unpack(part, future.result(PATIENCE))
    except Exception as error:  # such as a part that was on three workers as they died
        return None if future.cancelled() else PartError(f"{part.title} failed on the cluster: {error!r}")
