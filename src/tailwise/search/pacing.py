"""How many cheap trials the coordinator may run, and when."""

import contextlib
import time
from collections.abc import Iterator

from tailwise.search.budget import Budget

_SHARE = 0.12  # of the budget's CPU time, for the trials, their sampler and the threads that record them
_MOST_CORES = 4  # the coordinator has only one, and other work too
_MOST_DESIGNS = 400


class Pace:
    """Spreads an allowance from the first cheap design to the search's end, so that late parts get their turn."""

    def __init__(self, budget: Budget, jobs: int) -> None:
        self.designs = 0
        self._budget, self._allowance = budget, _SHARE * (budget.seconds or 0) * min(jobs, _MOST_CORES)
        self._began: float | None = None
        self._spent = 0.0

    def allows(self, is_idle: bool) -> bool:
        """While the workers have nothing to do, there is no one to take the time from."""
        if self._began is None:
            self._began, self._spent = time.monotonic(), -_of_other_threads()
        gone = time.monotonic() - self._began
        share = gone / (gone + max(self._budget.left_to_search(), 1e-9))
        if is_idle:
            return self.designs < _MOST_DESIGNS
        return self.designs <= share * _MOST_DESIGNS and self._spent + _of_other_threads() <= share * self._allowance

    @contextlib.contextmanager
    def charged(self, is_cheap: bool) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._spent += time.thread_time() - began if is_cheap else 0.0


def _of_other_threads() -> float:
    return time.process_time() - time.thread_time()
