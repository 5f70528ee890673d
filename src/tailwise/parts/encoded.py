"""Each fold's rows as a learner reads them."""

from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.training import Sources, Training, signs_of
from tailwise.components.trends import Trend, find_trend
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding
from tailwise.runtime.learners.ordered import SecondStage

_ENCODED_BYTES = 800_000_000


@dataclass(frozen=True)
class NamedResampler:
    """A named sampler from `tailwise.resampling`."""

    name: str
    sampler: Any = field(compare=False)


class EncodedFold(NamedTuple):
    encoding: Encoding
    training: Training
    valid: Array
    stage: SecondStage | None = None  # how a first stage's answers became the last feature


class EncodedFolds:
    """Keeps the recent ones at hand. `memory` is all that this process may hold."""

    def __init__(self, problem: Problem, memory: int | None = None) -> None:
        self.problem = problem
        room = _ENCODED_BYTES if memory is None else min(_ENCODED_BYTES, memory // 5)
        keep = int(np.clip(room // max(1, problem.X.nbytes), 1, 64))
        self.encoded = lru_cache(keep)(self._encode)
        self.resampled = lru_cache(min(keep, 10))(self._resample)
        self.trend = cache(partial(trend_of, problem))

    def _encode(self, fold: int, view: str) -> EncodedFold:
        problem = self.problem
        rows = problem.train(fold)
        y, seed = problem.y[rows], problem.seed_for("encoding", fold)
        weight = None if problem.weight is None else problem.weight[rows]
        units = problem.units(rows)
        trend, kinds = Trend() if view == "raw" else self.trend(fold), problem.cardinalities.copy()
        kinds[trend.hidden] = -1
        encoded = fit_encoding(VIEWS[view], problem.X[rows], kinds, y, problem.classes, weight, units, seed)
        encoding = trend.held(encoded.encoding)
        sources = Sources(encoding.sources, kinds > 0)
        training = Training(encoded.Z, y, 0, weight, units, encoded.categorical, encoded.codes, seed)
        training = replace(training, gaps=encoded.gaps, sources=sources, signs=signs_of(encoding, problem.signs))
        return EncodedFold(encoding, training, encoding.compute(problem.X[problem.valid(fold)]))

    def _resample(self, fold: int, view: str, resampler: NamedResampler) -> Training:
        training = self.encoded(fold, view).training
        seed = self.problem.seed_for("resampling", fold, resampler.name)
        Z, y, origin = resampler.sampler.resample_arrays(training.Z, training.y, training.categorical, seed)
        return replace(training.take(origin), Z=np.ascontiguousarray(Z, training.Z.dtype), y=y)


def trend_of(problem: Problem, fold: int) -> Trend:
    """From the fold's training rows alone."""
    if problem.classes:
        return Trend()
    rows = problem.train(fold)
    weight = None if problem.weight is None else problem.weight[rows]
    y, units, seed = problem.y[rows], problem.units(rows), problem.seed_for("trend", fold)
    trend = find_trend(problem.X, rows, problem.cardinalities, y, weight, units, problem.seasons, seed)
    return trend if problem.signs is None else trend.without(np.flatnonzero(problem.signs))
