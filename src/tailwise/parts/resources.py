"""Share out the cores and the memory, and open a runner on them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import psutil
from threadpoolctl import threadpool_limits

from tailwise.parts.cache import Cache
from tailwise.parts.disk_cache import DiskCache
from tailwise.parts.executors import Executor, Inline, Processes
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Patience, Runner
from tailwise.runtime.errors import InputError

_CACHE_SHARE = 0.2
_IDLE_WORKER = 250_000_000  # bytes, with the learners' libraries loaded
_COPIES = 2  # of the table's size, which a worker holds at the height of a fit


@dataclass(frozen=True)
class Resources:
    """`jobs` is None or -1 for all cores, and -2 for all but one, as in scikit-learn.

    `memory` is the bytes for the workers and the cache together. Parts are kept on disk in `folder`, up to `cap`
    bytes. With `isolated`, even a single job runs in a process of its own.
    """

    jobs: int | None = None
    memory: int | None = None
    cluster: str | None = None
    patience: Patience = field(default_factory=Patience)
    isolated: bool = False
    folder: Path | None = None
    cap: int = 0

    def workers(self, problem: Problem) -> tuple[int, list[str]]:
        """How many workers there is room for, and a note if they are fewer than were asked for."""
        cores = joblib.cpu_count()
        asked = cores if self.jobs is None else max(1, self.jobs if self.jobs > 0 else cores + 1 + self.jobs)
        each = _IDLE_WORKER + _COPIES * problem.X.nbytes
        room = int((1 - _CACHE_SHARE) * (self.memory or psutil.virtual_memory().available) // each)
        if self.memory is not None and not room:
            raise InputError(
                f"--memory is {self.memory / 1e6:,.0f} MB, and one worker on this table needs at least "
                f"{each / (1 - _CACHE_SHARE) / 1e6 + 1:,.0f} MB. Raise it, or use fewer rows."
            )
        jobs = max(1, min(asked, room))
        note = f"The memory has room for {jobs} of {asked} workers, at {each / 1e6:,.0f} MB each."
        return jobs, [note] if jobs < asked and not self.cluster else []


@contextlib.contextmanager
def running(problem: Problem, resources: Resources) -> Iterator[Runner]:
    problem, jobs = problem.as_rates(), resources.workers(problem)[0]
    for_workers = resources.memory and int((1 - _CACHE_SHARE) * resources.memory)

    def local() -> Executor:
        if jobs == 1 and not (resources.isolated or resources.memory):
            return Inline(problem)
        return Processes(problem, jobs, for_workers and for_workers // jobs)

    executor = local() if resources.cluster is None else _cluster(problem, resources.cluster, for_workers)
    with contextlib.ExitStack() as stack:
        stack.callback(executor.close)
        disk_cache = DiskCache(resources.folder, resources.cap, problem) if resources.folder and resources.cap else None
        memory = resources.memory or (disk_cache and psutil.virtual_memory().available)
        runner = Runner(
            problem,
            executor,
            Cache(int(_CACHE_SHARE * memory) if memory else None, disk_cache),
            resources.patience,
            local,
        )
        stack.pop_all()
    try:
        with threadpool_limits(1):
            yield runner
    finally:
        runner.executor.close()


def _cluster(problem: Problem, address: str, memory: int | None) -> Executor:
    try:
        from tailwise.parts.cluster import Cluster
    except ModuleNotFoundError as error:
        raise InputError('--cluster needs Dask. In the clone of tailwise, run: pip install ".[dask]"') from error
    return Cluster(problem, address, memory)
