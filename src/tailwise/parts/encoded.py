"""Each fold's rows as a learner reads them."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.sparse_encoders import SPARSE, fit_sparse_encoding
from tailwise.components.training import Sources, Training, signs_of
from tailwise.components.trends import Trend, find_trend
from tailwise.parts.problem import Problem
from tailwise.parts.samples import sample
from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node
from tailwise.runtime.learners.ordered import SecondStage
from tailwise.runtime.sparse import SparseRows
from tailwise.utils.memory import give_back

_ENCODED_BYTES = 400_000_000
_MOST_ENCODED = 64
_COPIED_BYTES = 30_000_000


@dataclass(frozen=True)
class NamedResampler:
    """A named sampler from `tailwise.resampling`."""

    name: str
    sampler: Any = field(compare=False)


class EncodedFold(NamedTuple):
    encoding: Node
    training: Training
    valid: Array
    rows: Array  # of the problem, that `training` holds
    stage: SecondStage | None = None  # how a first stage's answers became the last feature


@dataclass(frozen=True)
class _Rows:
    """Some rows of a large array, which are read a piece at a time and so never copied whole."""

    X: Array
    rows: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.X.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Array:
        if not isinstance(key, tuple):
            return self.X[self.rows[key]]
        return self.X[:, key[1]][self.rows[key[0]]]


class EncodedFolds:
    """Keeps the recent ones at hand. `memory` is all that this process may hold.

    `release` is called whenever the table has been read.
    """

    def __init__(self, problem: Problem, memory: int | None = None, release: Callable[[], None] = lambda: None) -> None:
        self.problem, self._release = problem, release
        self._room = _ENCODED_BYTES if memory is None else min(_ENCODED_BYTES, memory // 5)
        if problem.X.nbytes > _COPIED_BYTES:  # then encoding is quick beside a fit
            self._room = min(self._room, problem.X.nbytes // 4)
        self._recent: OrderedDict[tuple[int, str, int | None], EncodedFold] = OrderedDict()
        self.resampled = lru_cache(int(np.clip(self._room // max(1, problem.X.nbytes), 1, 10)))(self._resample)
        self.trend = cache(partial(trend_of, problem))

    def encoded(self, fold: int, view: str, max_rows: int | None = None) -> EncodedFold:
        if (key := (fold, view, max_rows)) not in self._recent:
            while len(self._recent) >= _MOST_ENCODED or self._held() > self._room:
                self._recent.popitem(last=False)
            self._recent[key] = self._encode(*key)
            self._release()
            if self.problem.X.nbytes > _COPIED_BYTES:
                give_back()
        self._recent.move_to_end(key)
        return self._recent[key]

    def _held(self) -> int:
        return sum(fold.training.Z.nbytes + fold.valid.nbytes for fold in self._recent.values())

    def _encode(self, fold: int, view: str, max_rows: int | None) -> EncodedFold:
        problem = self.problem
        rows, seed = problem.train(fold), problem.seed_for("encoding", fold)
        weight = None if problem.weight is None else problem.weight[rows]
        if max_rows is not None and len(rows) > max_rows:
            drawn, weight = sample(problem.y[rows], weight, bool(problem.classes), max_rows, seed)
            rows = rows[drawn]
        y, units, valid = problem.y[rows], problem.units(rows), problem.X[problem.valid(fold)]
        trend, kinds = Trend() if view == "raw" else self.trend(fold), problem.cardinalities.copy()
        kinds[trend.hidden] = -1
        if view == SPARSE:
            sparse = fit_sparse_encoding(problem.X[rows], kinds, y, problem.classes, weight, units, seed)
            held, flags = (
                replace(sparse.encoding, dense=trend.held(sparse.encoding.dense)),
                np.zeros(sparse.Z.shape[1], bool),
            )
            training = Training(sparse.Z, y, 0, weight, units, flags, flags, seed, binned={})
            return EncodedFold(held, training, held.compute(valid), rows)
        is_large = not isinstance(problem.X, SparseRows) and len(rows) * problem.X[0].nbytes > _COPIED_BYTES
        X: Any = _Rows(problem.X, rows) if is_large else problem.X[rows]
        encoded = fit_encoding(VIEWS[view], X, kinds, y, problem.classes, weight, units, seed)
        encoding, counted = trend.held(encoded.encoding), kinds >= -1
        sources = Sources((np.cumsum(counted) - 1)[encoding.sources], kinds[counted] > 0)
        training = Training(encoded.Z, y, 0, weight, units, encoded.categorical, encoded.codes, seed, binned={})
        training = replace(training, gaps=encoded.gaps, sources=sources, signs=signs_of(encoding, problem.signs))
        return EncodedFold(encoding, training, encoding.compute(valid), rows)

    def _resample(self, fold: int, view: str, max_rows: int | None, resampler: NamedResampler) -> Training:
        training = self.encoded(fold, view, max_rows).training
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
