"""How many cheap trials the coordinator may run, and when."""

import contextlib
import time
from collections.abc import Iterator

from tailwise.search.budget import Budget

_SHARE = 0.13  # of the budget's CPU time, for the trials, their sampler and the threads that record them
_AMPLE_SECONDS = 40  # a shorter search gives them less, since its first learners gain more
_MOST_CORES = 4  # the coordinator has only one, and other work too
_MOST_DESIGNS = 400
_AMPLE = 2.0  # times the usual, where further fits gain little
_DESIGNS_A_SECOND = 2.5  # of the budget, while the workers could use the time


class Pace:
    """Spreads an allowance from the first cheap design to the search's end, so that late parts get their turn."""

    def __init__(self, budget: Budget, jobs: int, ample: bool = False) -> None:
        self.designs = 0
        self._budget, seconds = budget, budget.seconds or 0
        self._allowance = _SHARE * min(1, seconds / _AMPLE_SECONDS) * seconds * min(jobs, _MOST_CORES)
        self._most = min(_MOST_DESIGNS, _DESIGNS_A_SECOND * seconds)
        if ample:
            self._allowance, self._most = _AMPLE * self._allowance, min(_MOST_DESIGNS, _AMPLE * self._most)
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
        return self.designs <= share * self._most and self._spent + _of_other_threads() <= share * self._allowance

    @contextlib.contextmanager
    def charged(self, is_cheap: bool) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._spent += time.thread_time() - began if is_cheap else 0.0


def _of_other_threads() -> float:
    return time.process_time() - time.thread_time()
