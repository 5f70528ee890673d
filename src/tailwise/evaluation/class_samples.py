"""Every score of classes on bootstrap samples of the rows, and the intervals that follow.

All are functions of counts. Those are added up in blocks of rows first, so a sample takes the same time for any number.
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from tailwise.evaluation.bootstrap import bootstrap, interval
from tailwise.evaluation.cases import Classes, evenly, subject, weights
from tailwise.evaluation.own_metric import paired_scores
from tailwise.metrics import classes as formulas
from tailwise.runtime.arrays import Array

_BLOCKS = 2000
_DRAWS = 500
_OWN_DRAWS = (20, 200)
_DRAWN_ROWS = 500_000
_MOST_CUTS = 1000
_PRIOR_ROWS = 0.5  # Jeffreys'


class ClassSamples:
    """Each array holds the value on all rows first, and then that on each sample. Models meet on the same samples."""

    def __init__(self, cases: Classes) -> None:
        self._cases, self._weight = cases, weights(cases)
        units = np.arange(len(cases.y)) if cases.groups is None else np.unique(cases.groups, return_inverse=True)[1]
        self._block = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
        blocks = int(self._block.max()) + 1
        self._times = bootstrap(lambda at: np.bincount(at, minlength=blocks), blocks, _DRAWS)

    def mean(self, values: Array) -> Array:
        return self._counts(np.zeros_like(self._block), 1, values)[:, 0] / self._counts(0 * self._block, 1)[:, 0]

    def by_class(self, answer: Array) -> dict[str, Array]:
        """Precision, recall and F1, samples x classes.

        No sample has an error of a kind that the rows lack, so ten positives that were all found would give a recall
        of 1 to 1. Each sample therefore gains about half a row of each outcome.
        """
        hits, true, called = self._margins(answer)
        extra = np.random.default_rng(0).gamma(_PRIOR_ROWS, size=(3, len(hits), 1)) * self._weight.mean()
        extra[:, 0] = 0
        found, missed, false = hits + extra[0], true - hits + extra[1], called - hits + extra[2]
        scores = {"precision": found / (found + false), "recall": found / (found + missed)}
        scores["f1"] = 2 * found / (2 * found + missed + false)
        return {name: np.where(np.isnan(values[0]), np.nan, values) for name, values in scores.items()}

    def of_answers(self, answer: Array) -> dict[str, Array]:
        margins, cases = self._margins(answer), self._cases
        scores = {name: values[:, cases.positive] for name, values in self.by_class(answer).items()}
        scores |= {name: formula(*margins) for name, formula in formulas.OF_MARGINS.items()}
        if cases.stakes is not None:
            scores["mean_saving"] = self.mean(cases.savings(answer))
        return scores

    def of_probabilities(self, probabilities: Array) -> dict[str, Array]:
        cases = self._cases
        true, score = cases.y == cases.positive, probabilities[:, cases.positive]
        scores = {"log_loss": self.mean(formulas.row_log_loss(cases.y, probabilities))}
        if not np.bincount(true, self._weight, 2).all():
            return scores
        cuts = np.unique(score[true])
        cuts = cuts[evenly(len(cuts), _MOST_CUTS)]
        level, levels = np.searchsorted(cuts, score) + np.searchsorted(cuts, score, "right"), 2 * len(cuts) + 1
        counts, exact = (
            self._counts(level + levels * ~true, 2 * levels),
            formulas.ranked_counts(true, score, cases.weight),
        )
        for formula in (formulas.average_precision, formulas.roc_auc):
            values = formula(counts[:, :levels], counts[:, levels:])
            values = np.where(counts[:, :levels].any(axis=1), values, np.nan)
            scores[formula.__name__] = (values - values[0] + formula(*exact)).clip(0, 1)
        return scores

    def _margins(self, answer: Array) -> tuple[Array, Array, Array]:
        y, size = self._cases.y, len(self._cases.labels)
        return self._counts(y, size, y == answer), self._counts(y, size), self._counts(answer, size)

    def _counts(self, cells: Array, size: int, values: Any = 1.0) -> Array:
        """Samples x cells: the weighted sum of the `values` of the rows in each."""
        sums = sparse.csr_array((self._weight * values, (cells, self._block)), (size, self._times.shape[1]))
        return (sums @ self._times.T).T


def score_intervals(cases: Classes, name: str | None = None) -> dict[str, list[float]]:
    """The ends of the 95 % interval of each score of one model, by default the first."""
    name, samples = name or subject(cases), ClassSamples(cases)
    with warnings.catch_warnings(action="ignore"):  # a sample may lack a class
        found = samples.of_answers(cases.answers[name])
        found |= samples.of_probabilities(cases.probabilities[name]) if name in cases.probabilities else {}
    if len(cases.labels) == 2 and getattr(cases.objective, "name", None) != "macro_f1":
        del found["macro_f1"]
    if (own := cases.objective) is not None and own.name not in found:
        drawn = paired_scores(cases, own, int(np.clip(_DRAWN_ROWS // len(cases.y), *_OWN_DRAWS)))
        found[own.name] = drawn[:, list(cases.answers).index(name)]
    ends = {score: ends_of(values) for score, values in found.items()}
    return {score: [at["low"], at["high"]] for score, at in ends.items() if np.isfinite(at["low"])}


def ends_of(values: Array) -> dict[str, float]:
    """As `interval`, but never short of the value itself, which may lie at 0 or 1."""
    found = interval(values)
    return found | {"low": min(found["low"], found["value"]), "high": max(found["high"], found["value"])}
