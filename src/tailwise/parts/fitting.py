"""Fit one part. The result depends on the problem and the part alone."""

import time
import traceback
import warnings
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np
import sklearn
from scipy.stats import rankdata

from tailwise.components.balancers import BALANCERS
from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.training import Learner, Sources, Trained, Training
from tailwise.components.trends import Trend, find_trend
from tailwise.metrics.relevance import Relevance
from tailwise.parts.part import NamedResampler, Part, PartError, Result
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import evaluate
from tailwise.runtime.layers import Fitted
from tailwise.runtime.learners.members import Constant, Linear, Member, Widened

_ENCODED_BYTES = 800_000_000  # how much a fitter may keep of encoded folds
_ROWS_AT_ONCE = 20_000
_GUIDE_FOLDS = 3
_COMMON_WEIGHT = 0.03


class Fitter:
    """Fits the parts of one problem, and keeps recently encoded folds at hand. `memory` is all that it may hold."""

    def __init__(self, problem: Problem, memory: int | None = None) -> None:
        self._problem = problem
        room = _ENCODED_BYTES if memory is None else min(_ENCODED_BYTES, memory // 5)
        keep = int(np.clip(room // max(1, problem.X.nbytes), 1, 64))
        self._encoded = lru_cache(keep)(self._encode)
        self._resampled = lru_cache(min(keep, 10))(self._resample)
        self._trend = cache(partial(trend_of, problem))

    def __call__(self, part: Part) -> Result | PartError:
        start = time.perf_counter()
        try:
            # Rough fits, such as a capped number of iterations, are deliberate; the scores judge them.
            with warnings.catch_warnings(action="ignore"), sklearn.config_context(assume_finite=True):
                result = self._fit(part)
            if not np.isfinite(result.predictions).all():
                raise InputError("it predicted values that are missing or infinite")
        except Exception as error:  # any learner can fail in any way, and only its own design should suffer
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return PartError(f"{part.title} failed: {cause}", traceback.format_exc())
        return replace(result, seconds=time.perf_counter() - start)

    def _encode(self, fold: int, view: str) -> tuple[Encoding, Training, Array]:
        problem = self._problem
        rows = problem.train(fold)
        y, seed = problem.y[rows], problem.seed_for("encoding", fold)
        weight = None if problem.weight is None else problem.weight[rows]
        units = problem.units(rows)
        trend, kinds = Trend() if view == "raw" else self._trend(fold), problem.cardinalities.copy()
        kinds[trend.hidden] = -1
        encoded = fit_encoding(VIEWS[view], problem.X[rows], kinds, y, problem.classes, weight, units, seed)
        encoding = trend.held(encoded.encoding)
        levels = [np.full(level.width, level.column) for level in encoding.levels]
        sources = Sources(np.concatenate([encoding.numbers, encoding.flagged, *levels]), kinds > 0)
        training = Training(encoded.Z, y, 0, weight, units, encoded.categorical, encoded.codes, seed)
        training = replace(training, gaps=encoded.gaps, sources=sources)
        return encoding, training, encoding.compute(problem.X[problem.valid(fold)])

    def _resample(self, fold: int, view: str, resampler: NamedResampler) -> Training:
        training = self._encoded(fold, view)[1]
        seed = self._problem.seed_for("resampling", fold, resampler.name)
        Z, y, origin = resampler.sampler.resample_arrays(training.Z, training.y, training.categorical, seed)
        return replace(training.take(origin), Z=np.ascontiguousarray(Z, training.Z.dtype), y=y)

    def _fit_trend(self, fold: int) -> Result:
        trend = self._trend(fold)
        model = Fitted((trend.beyond,), Linear(trend.slopes[:, None], np.zeros(1)))
        return Result(model, evaluate(model, self._problem.X[self._problem.valid(fold)]), 0.0)

    def _fit(self, part: Part) -> Result:
        if part.role == "trend":
            return self._fit_trend(part.fold)
        encoding, original, Z_valid = self._encoded(part.fold, part.learner.view)
        training = original
        if part.resampler is not None:
            training = self._resampled(part.fold, part.learner.view, part.resampler)
        training = replace(training, seed=part.seed(self._problem), rounds=part.rounds)
        if part.focus and np.ptp(original.y) > 0:
            training = _focused(training, self._problem.fitted_relevance(part.fold), part.focus)
        if part.role == "guide":
            return Result(None, _guide(part.learner, training), 0.0)

        edges = self._problem.edges(part.fold, part.cuts) if part.cuts else np.empty(0)
        offset, scale = 0.0, 1.0
        if part.role == "expert":
            if part.cuts:
                rows = np.flatnonzero(np.searchsorted(edges, training.y) == part.only)
                if not len(rows):  # under-sampling emptied the bin
                    training = replace(original, seed=training.seed, rounds=part.rounds)
                    rows = np.flatnonzero(np.searchsorted(edges, training.y) == part.only)
                training = training.take(rows)
            trained, offset, scale = _regress(part.learner, training)
        elif part.role == "gate":
            bins = np.searchsorted(edges, training.y)
            if part.only is None:
                trained = _classify(part, replace(training, y=bins), len(edges) + 1)
            else:
                trained = _classify(part, replace(training, y=(bins == part.only).astype(int)), 2)
        else:
            trained = _classify(part, _bootstrapped(part, training), self._problem.classes)

        predict, began = trained.predict or trained.member.predict, time.perf_counter()
        chunks = [predict(Z_valid[at : at + _ROWS_AT_ONCE]) for at in range(0, len(Z_valid), _ROWS_AT_ONCE)]
        predictions = np.concatenate(chunks) * scale + offset if chunks else np.empty((0, 1))
        row_seconds = (time.perf_counter() - began) / max(1, len(Z_valid))
        return Result(Fitted((encoding,), trained.member, offset, scale), predictions, 0.0, trained.rounds, row_seconds)


def trend_of(problem: Problem, fold: int) -> Trend:
    """From the fold's training rows alone."""
    if problem.classes:
        return Trend()
    rows = problem.train(fold)
    weight = None if problem.weight is None else problem.weight[rows]
    y, units, seed = problem.y[rows], problem.units(rows), problem.seed_for("trend", fold)
    return find_trend(problem.X, rows, problem.cardinalities, y, weight, units, problem.seasons, seed)


def _regress(learner: Learner, training: Training) -> tuple[Trained, float, float]:
    """The fit, and the offset and scale that take its answers back to the target's units."""
    y = training.y
    if np.ptp(y) == 0:
        return Trained(Constant(np.zeros(1))), float(y[0]), 1.0
    if learner.raw_target:
        return learner.train(training), 0.0, 1.0
    offset, span = float(y.mean()), float(np.ptp(y))
    scale = span * float(((y - offset) / span).std())
    if learner.positive:
        leans_low = np.mean(((y - offset) / scale) ** 3) < -0.1
        offset = float(y.max()) if leans_low else min(0.0, float(y.min()))
        scale = float(y.mean()) - offset
    # Rounding hides the last bits, in which a rescaled target differs.
    return learner.train(replace(training, y=np.round((y - offset) / scale, 7))), offset, scale


def _classify(part: Part, training: Training, classes: int) -> Trained:
    present, labels = np.unique(training.y, return_inverse=True)
    if len(present) == 1:
        return Trained(Constant(np.eye(classes)[present[0]]))
    training = replace(training, y=labels, classes=len(present))
    trained = part.learner.train(BALANCERS[part.balancing].apply(training, part.level))
    if len(present) == classes:
        return trained
    member: Member = Widened(trained.member, present, classes)
    return Trained(member, rounds=trained.rounds)


def _focused(training: Training, relevance: Relevance, focus: float) -> Training:
    # Common rows keep a little weight, since they still teach the learner the shape of the problem.
    weight = 1 - focus + focus * (relevance.weights(training.y) + _COMMON_WEIGHT)
    weight = np.round(weight, 7) * (1 if training.weight is None else training.weight)
    return replace(training, weight=weight / weight.mean())


def _bootstrapped(part: Part, training: Training) -> Training:
    if part.bootstrap is None:
        return training
    count = len(training.y)
    return training.take(np.sort(np.random.default_rng(training.seed).integers(count, size=count)))


def _guide(learner: Learner, training: Training) -> Array:
    ranked = replace(training, y=rankdata(training.y))
    guide = np.zeros(len(ranked.y))
    for fit, held in ranked.inner_folds(_GUIDE_FOLDS) if len(guide) > 1 else []:
        trained, offset, scale = _regress(learner, ranked.take(fit))
        guide[held] = (trained.predict or trained.member.predict)(ranked.Z[held])[:, 0] * scale + offset
    return guide[np.argsort(training.y, kind="stable")]
