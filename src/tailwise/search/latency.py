"""How long a model takes over one row, and the best blend that keeps to a limit on that."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.ensembles.columns import Column, Ensemble, fitted
from tailwise.parts.runner import Runner
from tailwise.runtime.graph import evaluate, walk
from tailwise.runtime.model import Model

_GROWTH = 1.5  # a refit on all rows has more trees and points than the fold model that is timed
_SPREAD_MS = 0.5  # the scale and the tilt, which an answer at focus 1 adds to its columns


def _milliseconds(call: Callable[[], Any], repeats: int) -> list[float]:
    call()  # the first call parses boosters' files
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times


def row_latency(model: Model) -> float:
    """Median milliseconds from a frame of one row to its default answer."""
    row = model.schema.example()[:1]
    return float(np.median(_milliseconds(lambda: model.predict(row), 15)))


class LatencyLimit:
    """Estimates from one fold's models. Each takes its quickest time, since workers may still be busy."""

    def __init__(self, limit: float, dataset: Dataset, runner: Runner) -> None:
        self.limit, self._runner, self._X = limit, runner, dataset.X[:1]
        row = dataset.schema.example()[:1]
        self._frame_ms = min(_milliseconds(lambda: (dataset.schema.matrix(row), pd.DataFrame({"a": [1.0]})), 5))
        self._timed = cache(self._time)

    def _time(self, column: Column) -> dict[Any, float]:
        """Milliseconds for each encoding, which columns share, and for the rest of the column."""
        problem = self._runner.problem
        root = fitted(self._runner, column.plans[0 if problem.clock is None else problem.latest_fold])
        encoded = {node: node.compute(self._X) for node in walk(root) if not node.inputs}
        times = {node: min(_milliseconds(partial(node.compute, self._X), 2)) for node in encoded}
        return times | {column: _GROWTH * min(_milliseconds(lambda: evaluate(root, self._X, dict(encoded)), 3))}

    def _of(self, columns: Iterable[Column]) -> float:
        steps = {step: spent for column in columns for step, spent in self._timed(column).items()}
        return _GROWTH * self._frame_ms + sum(steps.values())

    def estimate(self, ensemble: Ensemble) -> float:
        return self._of(ensemble.needs.values()) + (_SPREAD_MS if ensemble.beneath else 0.0)

    def offer(self, columns: Mapping[str, Column], blend: Callable[[dict[str, Column]], Ensemble]) -> dict[str, Column]:
        """Columns whose blend keeps to the limit, or else the quickest one.

        Each round drops the column that takes the most time for its weight, and offers those that fit in its place.
        """
        quickest = min(columns, key=lambda name: self._of([columns[name]]))
        pool = {name: column for name, column in columns.items() if self._of([column]) <= self.limit}
        while len(pool) > 1 and self.estimate(ensemble := blend(pool)) > self.limit:
            used, weights = ensemble.needs, ensemble.named_weights
            dearest = max(used, key=lambda name: self._timed(used[name])[used[name]] / (weights.get(name) or 1))
            kept = [column for name, column in used.items() if name != dearest]
            pool = {
                name: column
                for name, column in pool.items()
                if name != dearest and (name in used or self._of([*kept, column]) <= self.limit)
            }
        return pool or {quickest: columns[quickest]}
