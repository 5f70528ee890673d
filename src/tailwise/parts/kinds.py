"""The kinds of part. Each result depends on the problem and the part alone."""

import time
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from tailwise.components.balancers import BALANCERS
from tailwise.components.learners.monotone import keeps_constraints
from tailwise.components.training import Learner, Trained, Training
from tailwise.metrics.relevance import Relevance
from tailwise.parts.encoded import EncodedFold, EncodedFolds, NamedResampler
from tailwise.parts.part import Part, Result
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import evaluate
from tailwise.runtime.layers import Fitted
from tailwise.runtime.learners.members import Constant, Linear, Widened
from tailwise.runtime.learners.ordered import SecondStage

_ROWS_AT_ONCE = 20_000
_GUIDE_FOLDS = 3
_FEWEST_STACKED_ROWS = 30
_SCORES = np.linspace(-3, 3, 65)
_COMMON_WEIGHT = 0.03  # under focus, common rows still teach the learner the shape of the problem


@dataclass(frozen=True)
class _OfBins(Part):
    """`cuts` are positions among the fold's sorted targets, and `only` is one of the bins that they make."""

    cuts: tuple[int, ...] = ()
    only: int | None = None
    resampler: NamedResampler | None = None
    focus: float = 0.0

    def _counts(self, problem: Problem) -> Array:
        return np.diff([0, *self.cuts, len(problem.sorted_targets(self.fold))])

    def _bins(self, problem: Problem, training: Training) -> Array:
        return np.searchsorted(problem.edges(self.fold, self.cuts), training.y)

    def _training(self, folds: EncodedFolds, original: Training) -> Training:
        rows, view = original, self.view(folds.problem)
        if self.resampler is not None:
            rows = folds.resampled(self.fold, view, self.learner.max_rows, self.resampler)
        if not self.focus or np.ptp(original.y) == 0:
            return rows
        weight = focus_weights(folds.problem.fitted_relevance(self.fold), rows.y, self.focus) * rows.weights
        return replace(rows, weight=weight / weight.mean())


@dataclass(frozen=True)
class Expert(_OfBins):
    """Learns the target on the rows of one bin, or on all."""

    def cost(self, problem: Problem) -> float:
        return self._cost(problem, self._counts(problem)[self.only or 0], 0)

    def fit(self, folds: EncodedFolds) -> Result:
        problem, fold = folds.problem, encoded_for(self, folds)
        training = self._training(folds, fold.training)
        if self.cuts:
            if self.only not in self._bins(problem, training):  # under-sampling emptied the bin
                training = fold.training
            training = training.take(np.flatnonzero(self._bins(problem, training) == self.only))
        training = replace(training, seed=self._seed(problem, self.cuts, self.only), rounds=self.rounds)
        return validated(fold, *_regress(self.learner, training))


@dataclass(frozen=True)
class Gate(_OfBins):
    """Learns each row's bin or, given `only`, whether it is in that one."""

    balancing: str = "none"

    @property
    def _classes(self) -> int:
        return len(self.cuts) + 1 if self.only is None else 2

    def cost(self, problem: Problem) -> float:
        return self._cost(problem, _balanced_rows(self._counts(problem), self.balancing, None), self._classes)

    def fit(self, folds: EncodedFolds) -> Result:
        problem, fold = folds.problem, encoded_for(self, folds)
        training = self._training(folds, fold.training)
        bins, seed = self._bins(problem, training), self._seed(problem, self.cuts, self.only, self.balancing)
        labels = bins if self.only is None else (bins == self.only).astype(int)
        training = replace(training, y=labels, classes=self._classes, seed=seed, rounds=self.rounds)
        return validated(fold, _classify(self.learner, training, self.balancing, None))


@dataclass(frozen=True)
class Member(Part):
    """Learns the classes, as one of a pool."""

    balancing: str = "none"
    level: int | None = None
    bootstrap: int | None = None

    def cost(self, problem: Problem) -> float:
        counts = np.bincount(problem.sorted_targets(self.fold))
        return self._cost(problem, _balanced_rows(counts, self.balancing, self.level), problem.classes)

    def fit(self, folds: EncodedFolds) -> Result:
        fold = encoded_for(self, folds)
        seed = self._seed(folds.problem, balancing=self.balancing, level=self.level, bootstrap=self.bootstrap)
        training = replace(fold.training, classes=folds.problem.classes, seed=seed, rounds=self.rounds)
        if self.bootstrap is not None:
            count = len(training.y)
            training = training.take(np.sort(np.random.default_rng(seed).integers(count, size=count)))
        return validated(fold, _classify(self.learner, training, self.balancing, self.level))


class SharedGate(Part):
    """Learns each row's bin of the fine grid."""

    def fit(self, folds: EncodedFolds) -> Result:
        problem, fold = folds.problem, encoded_for(self, folds)
        edges = problem.edges(self.fold, problem.grid(self.fold))
        training = replace(fold.training, y=np.searchsorted(edges, fold.training.y), classes=len(edges) + 1)
        return validated(fold, self.learner.train(replace(training, seed=self._seed(problem), rounds=self.rounds)))


class Guide(Part):
    """Its predictions are of each training row's rank, from the other training rows, in the order of the target."""

    def fit(self, folds: EncodedFolds) -> Result:
        training = encoded_for(self, folds).training
        ranked = replace(training, y=rankdata(training.y), seed=self._seed(folds.problem))
        guide = np.zeros(len(ranked.y))
        for fit, held in ranked.inner_folds(_GUIDE_FOLDS) if len(guide) > 1 else []:
            trained, offset, scale = _regress(self.learner, ranked.take(fit))
            guide[held] = (trained.predict or trained.member.predict)(ranked.Z[held])[:, 0] * scale + offset
        return Result(None, guide[np.argsort(training.y, kind="stable")])


class Extrapolation(Part):
    """Gives what an expert lacks beyond the training range."""

    def fit(self, folds: EncodedFolds) -> Result:
        problem, trend = folds.problem, folds.trend(self.fold)
        model = Fitted((trend.beyond,), Linear(trend.slopes[:, None], np.zeros(1)))
        return Result(model, evaluate(model, problem.X[problem.valid(self.fold)]))


def focus_weights(relevance: Relevance, y: Array, focus: float) -> Array:
    return np.round(1 - focus + focus * (relevance.weights(y) + _COMMON_WEIGHT), 7) if focus else np.ones(len(y))


def encoded_for(part: Part, folds: EncodedFolds) -> EncodedFold:
    """A second stage gets the first one's predictions as its last feature, and learns from the rows that have one.

    Where hardly any has, as in the earliest of forward folds, that feature is constant.
    """
    problem = folds.problem
    fold = folds.encoded(part.fold, part.view(problem), part.learner.max_rows)
    fold = fold._replace(training=replace(fold.training, pace=part.pace))
    if problem.signs is not None and not keeps_constraints(part.learner):
        raise InputError("it cannot keep monotone constraints. Choose another learner")
    if part.first_stage is None:
        return fold
    training, first = fold.training, part.first_stage[fold.rows]
    known, knots, scores = np.flatnonzero(~np.isnan(first)), np.zeros(1), np.zeros(1)
    if len(known) >= min(len(first), _FEWEST_STACKED_ROWS):
        training, first = training.take(known), first[known]
        knots, places = np.unique(np.quantile(first, ndtr(_SCORES)), return_index=True)
        scores = _SCORES[places]
    stage = SecondStage(Constant(np.zeros(1)), knots, scores)
    valid = stage.features(np.column_stack([fold.valid, part.first_stage[problem.valid(part.fold)]]))
    training = training.widened(np.interp(np.nan_to_num(first), knots, scores))
    return fold._replace(training=training, valid=valid, stage=stage)


def validated(fold: EncodedFold, trained: Trained, offset: float = 0.0, scale: float = 1.0) -> Result:
    predict, began = trained.predict or trained.member.predict, time.perf_counter()
    chunks = [predict(fold.valid[at : at + _ROWS_AT_ONCE]) for at in range(0, len(fold.valid), _ROWS_AT_ONCE)]
    predictions = np.concatenate(chunks) * scale + offset if chunks else np.empty((0, 1))
    row_seconds = (time.perf_counter() - began) / max(1, len(fold.valid))
    member = trained.member if fold.stage is None else replace(fold.stage, member=trained.member)
    model = Fitted((fold.encoding,), member, offset, scale)
    return Result(model, predictions, 0.0, trained.rounds, row_seconds, trained.is_cut_short)


def _balanced_rows(counts: Array, balancing: str, level: int | None) -> float:
    if balancing not in ("upsample", "smote"):
        return counts.sum()
    return np.minimum(counts.max(), counts * (1 + (level or np.inf) / 100))[counts > 0].sum()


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
    if scale < 0 and training.signs is not None:
        training = replace(training, signs=-training.signs)
    # Rounding hides the last bits, in which a rescaled target differs.
    return learner.train(replace(training, y=np.round((y - offset) / scale, 7))), offset, scale


def _classify(learner: Learner, training: Training, balancing: str, level: int | None) -> Trained:
    """Some of the classes may be absent from these rows."""
    classes, (present, labels) = training.classes, np.unique(training.y, return_inverse=True)
    if len(present) == 1:
        return Trained(Constant(np.eye(classes)[present[0]]))
    trained = learner.train(BALANCERS[balancing].apply(replace(training, y=labels, classes=len(present)), level))
    if len(present) == classes:
        return trained
    return replace(trained, member=Widened(trained.member, present, classes), predict=None)
