"""Score a version and the champion on those test rows that neither has learned from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from tailwise.data.conform import hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.fingerprints import unseen
from tailwise.data.loading import load_for
from tailwise.data.options import DataOptions
from tailwise.evaluation.bootstrap import interval
from tailwise.evaluation.cases import Cases, Classes, Numbers
from tailwise.evaluation.distributions import distribution_of, with_distributions
from tailwise.evaluation.own_metric import paired_scores, score
from tailwise.evaluation.scoring import objective_for
from tailwise.files.reading import blank_out, read_table
from tailwise.files.table import Table
from tailwise.jobs.goal import has_other_weights
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.model import ClassModel, Model

_DRAWS = (200, 1000)
_DRAWN_ROWS = 20_000_000
_MOST_SEEN = 0.95  # beyond this share, the rest may well be copies too, which a lossy save has changed


@dataclass(frozen=True)
class Side:
    """A model, the test rows as it reads them, and the answers that its callers would get."""

    model: Model
    rows: Dataset
    prediction: Array
    probabilities: Any = None

    @classmethod
    def of(cls, model: Model, rows: Dataset) -> "Side":
        if isinstance(model, ClassModel):
            probabilities, chosen = model.classify(rows.X)
            return cls(model, rows, chosen, probabilities)
        return cls(model, rows, model.answer(rows.X)["prediction"])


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
        own, other = _as_fitted(options, new, old)
        table = read_for_both(test, own, new.schema, old.schema)
        read = [load_for(model, table, reading, weighted=may_lack) for model, reading in ((new, own), (old, other))]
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

    def figures(self, metric: Any) -> dict[str, Any]:
        """The scores under the version's terms, with the interval of the gain."""
        cases = self._cases(self.new)
        objective = objective_for(cases, metric)
        own, other = paired_scores(cases, objective, int(np.clip(_DRAWN_ROWS // len(cases.y), *_DRAWS))).T
        gain = interval(own - other if objective.greater_is_better else other - own)
        return {"metric": objective.name, **self.scores(self.new, metric), "low": gain["low"], "high": gain["high"]}

    def scores(self, judge: Side, metric: Any) -> dict[str, float]:
        cases = self._cases(judge)
        objective = objective_for(cases, metric)
        own, other = (score(cases, objective, name) for name in cases.answers)
        gain = own - other if objective.greater_is_better else other - own
        return {"score": own, "champion_score": other, "gain": gain}

    def _cases(self, judge: Side) -> Cases:
        """Both models' answers, under the `judge`'s weights and its positive class or relevance."""
        model, rows, sides = judge.model, judge.rows, {"new": self.new, "old": self.old}
        answers = {name: side.prediction for name, side in sides.items()}
        if isinstance(model, ClassModel):
            shares, labels = {name: side.probabilities for name, side in sides.items()}, list(map(str, model.classes))
            positive = model.decision.positive
            return Classes(rows.y, rows.weight, rows.groups, labels, positive, answers, shares, classes=model.classes)
        known = model.about.get("relevance")
        relevance = Relevance.from_dict(known) if known else Relevance().fit(rows.y)
        cases = Numbers(rows.y, rows.weight, rows.groups, relevance, answers, exposure=model.exposures(rows.X))
        found = {name: distribution_of(side.model, side.rows.X) for name, side in sides.items()}
        return with_distributions(cases, found, rows.caps)


def read_for_both(test: Any, options: DataOptions, new: Schema, old: Schema | None) -> Table:
    """The test rows, read once. An `old` model that is not known yet may read what the new one has set aside."""
    hints = hints_for(options, schema=new)
    if old is None:
        busy = {*new.names, new.target, options.weight, options.time_column}
        more = [name for name in new.layout if name not in busy]
    else:
        more = list(hints_for(options, schema=old).verbatim)
    table = read_table(test, replace(hints, verbatim=[*hints.verbatim, *more]))
    if isinstance(test, Table) and options.missing:  # it was read before the champion's markers were known
        blank_out(table, options.missing)
    return table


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
