"""The part cache, and the loop that fills it."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tailwise.parts.executors import Executor
from tailwise.parts.part import Part, PartError, Result
from tailwise.parts.problem import Problem
from tailwise.runtime.encoding import Encoding

_T = TypeVar("_T")

# Work that needs parts is a generator. It yields the parts that it needs next, and is resumed once they are
# in the cache. One loop can then drive a single design, or many at once over the same workers.
Steps = Generator[Sequence[Part], None, _T]


class StopGrowing(Exception):
    """Thrown into `Steps` whose next parts will not be fitted. It may finish with what it has."""


class Runner:
    """Fits each part at most once. A failure is remembered too."""

    def __init__(self, problem: Problem, executor: Executor) -> None:
        self.problem = problem
        self.executor = executor
        self.fits = 0
        self._cache: dict[Part, Result | PartError] = {}
        self._pending: dict[Part, None] = {}
        self._encodings: dict[tuple[int, str], Encoding] = {}
        self._timings: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])

    def __getitem__(self, part: Part) -> Result:
        outcome = self._cache[part]
        if isinstance(outcome, PartError):
            raise outcome
        return outcome

    def has(self, part: Part) -> bool:
        return isinstance(self._cache.get(part), Result)

    @property
    def pending(self) -> Sequence[Part]:
        return list(self._pending)

    def missing(self, parts: Iterable[Part]) -> list[Part]:
        """Those that are neither fitted nor on their way."""
        return [part for part in dict.fromkeys(parts) if part not in self._cache and part not in self._pending]

    def settled(self, parts: Iterable[Part]) -> bool:
        return all(part in self._cache for part in parts)

    def request(self, parts: Iterable[Part], priority: float = 0) -> None:
        for part in self.missing(parts):
            self._pending[part] = None
            self.executor.submit(part, priority)

    def wait(self, timeout: float | None = None) -> None:
        for part, outcome in self.executor.collect(timeout):
            del self._pending[part]
            self._cache[part] = self._admit(part, outcome) if isinstance(outcome, Result) else outcome

    def cancel(self) -> None:
        self.executor.cancel()
        self._pending.clear()

    def _admit(self, part: Part, result: Result) -> Result:
        self.fits += 1
        timing = self._timings[part.role, part.learner.name]
        timing[0] += result.seconds
        timing[1] += part.modelled_seconds(self.problem)
        if result.model is None:
            return result
        # Each answer from a worker brings its own copy of the fold's encoding. One is enough.
        encoding = self._encodings.setdefault((part.fold, part.learner.view), result.model.inputs[0])
        return replace(result, model=replace(result.model, inputs=(encoding,)))

    def estimate(self, parts: Iterable[Part]) -> float:
        """Seconds of one core: the learners' cost models, scaled by how their fits here have compared."""
        total = 0.0
        for part in parts:
            measured, modelled = self._timings.get((part.role, part.learner.name), (1.0, 1.0))
            total += part.modelled_seconds(self.problem) * measured / modelled
        return total

    def drive(self, steps: Steps[_T], deadline: float | None = None) -> _T:
        """Run `steps` to its end. Past `deadline`, on the monotonic clock, it is told to stop growing."""
        advance: Any = steps.__next__
        while True:
            try:
                parts = advance()
            except StopIteration as end:
                return end.value
            self.request(parts)
            advance = steps.__next__
            while not self.settled(parts):
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    self.cancel()
                    advance = lambda: steps.throw(StopGrowing())  # noqa: E731
                    break
                self.wait(left)
