"""Score a version and the champion on those test rows that neither has learned from."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.fingerprints import unseen
from tailwise.data.loading import load_for
from tailwise.data.options import DataOptions
from tailwise.jobs.goal import has_other_weights
from tailwise.metrics.bootstrap import resampled
from tailwise.metrics.class_objectives import class_objective
from tailwise.metrics.objectives import regression_objective
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.model import ClassModel, Model

_DRAWS = (200, 1000)
_DRAWN_ROWS = 20_000_000
_MOST_SEEN = 0.95  # beyond this share, the rest may well be copies too, which a lossy save has changed


@dataclass(frozen=True)
class Side:
    """A model, the test rows as it reads them, and the answers that its callers would get."""

    model: Model
    rows: Dataset
    answers: tuple[Array, ...]

    @classmethod
    def of(cls, model: Model, rows: Dataset) -> "Side":
        if isinstance(model, ClassModel):
            return cls(model, rows, model.classify(rows.X))
        return cls(model, rows, (model.answer(rows.X)["prediction"],))

    def objective(self, metric: Any) -> Any:
        """With this model's positive class or relevance."""
        model = self.model
        if isinstance(model, ClassModel):
            return class_objective(metric, len(model.classes), model.decision.positive, classes=self.rows.classes)
        known = model.about.get("relevance")
        return regression_objective(metric, Relevance.from_dict(known) if known else Relevance().fit(self.rows.y))

    def scorer(self, objective: Any, answers: tuple[Array, ...]) -> Callable[[Array], float]:
        """Of any model's answers, under this side's weights."""
        rows, exposures = self.rows, self.model.exposures(self.rows.X)

        def score(at: Array) -> float:
            weight = None if rows.weight is None else rows.weight[at]
            if weight is not None and not weight.any():
                return math.nan
            exposure = () if exposures is None else (exposures[at],)
            return objective.score(rows.y[at], *(answer[at] for answer in answers), weight, *exposure)

        return score


@dataclass(frozen=True)
class Comparison:
    """`left_out` counts the test rows that a model may have learned from."""

    new: Side
    old: Side
    left_out: int

    @classmethod
    def of(cls, new: Model, old: Model, test: Any, options: DataOptions) -> "Comparison":
        """Weights and groups are each model's own, unless the options name them."""
        may_lack = options.weight in (None, new.about.get("weight"))  # any other name that is absent is a mistake
        readings = zip((new, old), _as_fitted(options, new, old), strict=True)
        read = [load_for(model, test, reading, weighted=may_lack) for model, reading in readings]
        fresh = [
            rows.rows[unseen(model.about["learned"], rows)] if "learned" in model.about else rows.rows
            for model, rows in zip((new, old), read, strict=True)
        ]
        kept, labelled = np.intersect1d(fresh[0], fresh[1]), len(np.intersect1d(read[0].rows, read[1].rows))
        if len(kept) < (1 - _MOST_SEEN) * labelled:
            kept = kept[:0]
        new_side, old_side = [
            Side.of(model, rows.take(np.flatnonzero(np.isin(rows.rows, kept))))
            for model, rows in zip((new, old), read, strict=True)
        ]
        return cls(new_side, old_side, labelled - len(kept))

    def figures(self, objective: Any) -> dict[str, Any]:
        """Both are scored on the same bootstrap samples."""
        rows = self.new.rows
        own, other = (self.new.scorer(objective, side.answers) for side in (self.new, self.old))
        sign, draws = 1 if objective.greater_is_better else -1, int(np.clip(_DRAWN_ROWS // len(rows), *_DRAWS))
        gains = sign * resampled(lambda at: own(at) - other(at), len(rows), draws, 0, rows.groups)
        low, high = np.nanquantile(gains, [0.025, 0.975]).tolist() if np.isfinite(gains).any() else (math.nan,) * 2
        return self.scores(self.new, objective) | {"low": low, "high": high}

    def scores(self, judge: Side, objective: Any) -> dict[str, Any]:
        everything = np.arange(len(judge.rows))
        own, other = (judge.scorer(objective, side.answers)(everything) for side in (self.new, self.old))
        return {
            "score": own,
            "champion_score": other,
            "gain": own - other if objective.greater_is_better else other - own,
        }

    @property
    def mean_answers(self) -> tuple[float, float, float]:
        """Of the version and of the champion, and the mean size of the champion's."""
        own, other = self.new.answers[0], self.old.answers[0]
        return float(own.mean()), float(other.mean()), float(np.abs(other).mean())


def _as_fitted(options: DataOptions, new: Model, old: Model) -> list[DataOptions]:
    group = options.group or new.about.get("group") or old.about.get("group")
    abouts: list[Mapping[str, Any]] = [new.about, old.about]
    markers: dict[str, Any] = {
        name: tuple(dict.fromkeys(chain(getattr(options, name), *(about.get(name, ()) for about in abouts))))
        for name in ("missing", "not_missing")
    }
    weight = options.weight or new.about.get("weight")
    # Weights that the version was fitted with are no wish to judge the champion's own goal by them.
    is_own = weight == new.about.get("weight") and has_other_weights(new, old)
    as_they_are: dict[str, Any] = {name: new.about.get(name, False) for name in ("keep_outliers", "literal")}
    shared = replace(options, group=group, **markers, **as_they_are)
    return [replace(shared, weight=weight), replace(shared, weight=old.about["weight"] if is_own else weight)]
