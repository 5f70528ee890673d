"""Which parts are fitted, which are on their way, and the loop that drives work which needs them."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from tailwise.components.training import Pace
from tailwise.parts.cache import Cache
from tailwise.parts.executors import ClusterLost, Executor
from tailwise.parts.part import OutOfTime, Part, PartError, Result
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array

_T = TypeVar("_T")
POLL = 0.25  # seconds between looks at the clock, while waiting for parts
_SLACK = 5  # times its estimate, before a fit counts as hanging

# Work that needs parts is a generator. It yields the parts that it needs next, and is resumed once they are
# in the cache. One loop can then drive a single design, or many at once over the same workers.
Steps = Generator[Sequence[Part], None, _T]


class StopGrowing(Exception):
    """Thrown into `Steps` whose next parts will not be fitted. It may finish with what it has."""


@dataclass(frozen=True)
class Facts:
    """What is remembered of a result even when the cache has dropped it."""

    seconds: float
    rounds: int | None
    row_seconds: float


@dataclass(frozen=True)
class Patience:
    """The seconds that one fit may take. Unless `strict`, one that is known to be slow gets more."""

    seconds: float = math.inf
    strict: bool = True


class Runner:
    """Fits each part at most once, unless the cache has had to drop it. A failure is remembered too.

    `fallback` makes the executor that takes over from a cluster that is lost. A part with one of the `paces` may use
    several cores, and ends in time.
    """

    def __init__(
        self,
        problem: Problem,
        executor: Executor,
        cached: Cache,
        patience: Patience,
        fallback: Callable[[], Executor],
    ) -> None:
        self.problem, self.executor, self.cache = problem, executor, cached
        self.fits = self.reused = 0
        self.paces: dict[Part, Pace] = {}
        self._patience, self._fallback = patience, fallback
        self._notes: list[str] = []
        self._done: dict[Part, Facts | PartError] = {}
        self._pending: dict[Part, float] = {}
        self._blocked: set[Part] = set()  # pending, but what they read is not fitted yet
        self._sought: set[Part] = set()
        self._hanging: dict[tuple[str, str], PartError] = {}
        self._timings: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._modelled = cache(lambda part: part.cost(problem))

    def __getitem__(self, part: Part) -> Result:
        self.facts(part)
        while (result := self.cache.get(part)) is None:
            del self._done[part]
            self._submit(part, -1e9)
            while part not in self._done:
                self.wait(POLL)
            self.facts(part)
        return result

    def out_of_fold(self, parts: Sequence[Part]) -> Array:
        """For every row of the problem, the first output of a fitted part that did not learn from it, or NaN."""
        found = np.full(len(self.problem.y), np.nan)
        for part in parts:
            found[self.problem.valid(part.fold)] = self[part].predictions[:, 0]
        return found

    def facts(self, part: Part) -> Facts:
        if isinstance(facts := self._done[part], PartError):
            raise facts
        return facts

    def has(self, part: Part) -> bool:
        return isinstance(self._done.get(part), Facts)

    @property
    def notes(self) -> list[str]:
        return self._notes + (self.cache.disk_cache.notes if self.cache.disk_cache else [])

    @property
    def pending(self) -> Sequence[Part]:
        return list(self._pending)

    def missing(self, parts: Iterable[Part]) -> list[Part]:
        """Those that are neither fitted, by this search or an earlier one, nor on their way."""
        unknown = [part for part in dict.fromkeys(parts) if part not in self._done and part not in self._pending]
        for part in unknown:
            if part not in self._sought and (result := self.cache.get(part)) is not None:
                self._admit(part, result)
                self.reused += 1
            self._sought.add(part)
        return [part for part in unknown if part not in self._done]

    def settled(self, parts: Iterable[Part]) -> bool:
        return all(part in self._done for part in parts)

    def failure(self, parts: Iterable[Part]) -> PartError | None:
        return next((found for part in parts if isinstance(found := self._done.get(part), PartError)), None)

    def request(self, parts: Iterable[Part], priority: float = 0) -> None:
        for part in self.missing(parts):
            if hanging := self._hanging.get(_kind(part)):
                self._done[part] = hanging
            else:
                self._submit(part, priority)

    def wait(self, timeout: float) -> None:
        try:
            finished = self.executor.collect(timeout)
        except ClusterLost as error:
            self._notes.append(f"The cluster was lost ({error}), so the remaining parts were fitted on this machine.")
            self.executor.close()
            self.executor, finished = self._fallback(), []
            for part, priority in list(self._pending.items()):
                self._submit(part, priority)
        for sent, outcome in finished:
            part = replace(sent, first_stage=None, pace=Pace())
            del self._pending[part]
            if isinstance(outcome, Result):
                self.cache.put(part, outcome)
                self._admit(part, outcome)
                self.fits += 1
            else:
                self._done[part] = outcome
                if isinstance(outcome, OutOfTime):
                    self._overran(part, outcome)
        for part in list(self._blocked):
            self._submit(part, self._pending[part])

    def cancel(self, parts: Iterable[Part] | None = None) -> None:
        """Drop these parts, or all, if they are on their way."""
        dropped = self.pending if parts is None else [part for part in dict.fromkeys(parts) if part in self._pending]
        self.executor.cancel([part for part in dropped if part not in self._blocked])
        self._blocked -= set(dropped)
        for part in dropped:
            del self._pending[part]

    def estimate(self, parts: Iterable[Part]) -> float:
        """Seconds of one core: the learners' cost models, scaled by how their fits here have compared."""
        total = 0.0
        for part in parts:
            measured, modelled = self._timings.get(_kind(part), (1.0, 1.0))
            pace = self.paces.get(part, Pace())
            total += min(self._modelled(part) * measured / modelled, pace.threads * pace.seconds)
        return total

    def drive(self, steps: Steps[_T], left: Callable[[], float] = lambda: math.inf) -> _T:
        """Run `steps` to its end. Once no seconds are `left`, it is told to stop growing; other work goes on."""
        advance: Any = steps.__next__
        others = set(self._pending)
        while True:
            try:
                parts = advance()
            except StopIteration as end:
                return end.value
            advance = steps.__next__
            while self.missing(parts) or not self.settled(parts):
                if (seconds := left()) <= 0:
                    self.cancel([*parts, *(part for part in self._pending if part not in others)])
                    advance = lambda: steps.throw(StopGrowing())  # noqa: E731
                    break
                self.request(parts)
                self.wait(min(seconds, POLL) if self._pending else 0)

    def _submit(self, part: Part, priority: float) -> None:
        self._pending[part] = priority
        self._blocked.discard(part)
        self.request(part.reads, priority)
        if (failure := self.failure(part.reads)) is not None:
            del self._pending[part]
            self._done[part] = failure
        elif not self.settled(part.reads):
            self._blocked.add(part)
        else:
            carried = replace(part, first_stage=self.out_of_fold(part.reads)) if part.reads else part
            if (pace := self.paces.get(part)) is not None:
                carried = replace(carried, pace=pace)
            self.executor.submit(carried, priority, self._allowance(part))

    def _allowance(self, part: Part) -> float:
        patience = self._patience
        if patience.strict or (part.learner.estimator is not None and _kind(part) not in self._timings):
            return patience.seconds
        paced = 2 * self.paces[part].seconds if part in self.paces else 0
        return max(patience.seconds, paced, _SLACK * self.estimate([part]))

    def _admit(self, part: Part, result: Result) -> None:
        self._done[part] = Facts(result.seconds, result.rounds, result.row_seconds)
        if not result.is_cut_short:
            self._time(part, result.seconds)

    def _time(self, part: Part, seconds: float) -> None:
        timing = self._timings[_kind(part)]
        timing[0] += seconds
        timing[1] += self._modelled(part)

    def _overran(self, part: Part, error: PartError) -> None:
        """A learner that has never finished a fit gets no second chance to hold up the workers."""
        if _kind(part) in self._timings:
            self._time(part, self._allowance(part))
            return
        self._hanging[_kind(part)] = error
        alike = [other for other in self._pending if _kind(other) == _kind(part)]
        self.cancel(alike)
        self._done |= dict.fromkeys(alike, error)


def _kind(part: Part) -> tuple[str, str]:
    return part.role, part.learner.name
