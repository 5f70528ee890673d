"""Scores with bootstrap intervals, and whether one model's lead over another is more than noise.

The usual scores are functions of sums over rows. Rows are therefore added up in blocks first, and the blocks are
resampled, which takes the same time for any number of rows. For any other metric the rows themselves are resampled.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailwise.evaluation.bootstrap import bootstrap, interval
from tailwise.evaluation.cases import Cases, Classes, Numbers, subject, weights
from tailwise.evaluation.class_samples import ClassSamples, ends_of
from tailwise.evaluation.own_metric import paired_scores
from tailwise.evaluation.sentences import Criterion
from tailwise.metrics.formulas import floored, unit_deviance
from tailwise.runtime.arrays import Array

_BLOCKS = 2000
_DRAWS = 500
_ROW_DRAWS = (20, 200)  # many rows get few samples
_DRAWN_ROWS = 500_000
_FEW_RARE_ROWS = 20
_SAME = 5e-4  # a gain that would be shown as zero
_CLASS_TITLES = {
    "macro_f1": "Macro F1",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "mcc": "MCC",
    "balanced_accuracy": "Balanced accuracy",
    "mean_saving": "Mean saving",
}


@dataclass(frozen=True)
class Comparison:
    """`scores` has each model's, and `gains` the first model's over each other. Intervals are of 95 %."""

    scores: pd.DataFrame
    gains: pd.DataFrame
    sentences: list[str]


@dataclass(frozen=True)
class _Score:
    """`values` are samples x models, those on all rows first. It stands for the `metrics`.

    With a `title` it is shown, and with a `criterion` the models are compared by it, under the name `on`.
    """

    title: str
    values: Array
    metrics: tuple[str, ...] = ()
    on: str = ""
    criterion: Criterion | None = None


def compare(cases: Cases) -> Comparison:
    names = list(cases.answers)
    scores: list[dict[str, Any]] = []
    gains: list[dict[str, Any]] = []
    sentences, ends = [], interval if isinstance(cases, Numbers) else ends_of
    with warnings.catch_warnings(action="ignore"):  # a sample with no rare row has no score for those
        for score in _own_first(cases, _of_numbers(cases) if isinstance(cases, Numbers) else _of_classes(cases)):
            for name, values in zip(names, score.values.T, strict=True):
                if score.title:
                    scores.append({"score": score.title, "model": name, **ends(values)})
            own, *others = score.values.T
            for name, other in zip(names[1:], others, strict=True):
                if (criterion := score.criterion) is None or np.isnan(other).all():
                    continue
                sign = 1 if criterion.greater_is_better else -1
                gain = interval(1 - own / other if criterion.relative else sign * (own - other))
                verdict = _verdict(**gain, unit=1 if criterion.relative else min(1, abs(own[0])))
                gains.append({"on": score.on, "against": name, **gain, "verdict": verdict})
                sentences.append(criterion.in_words(subject(cases), name, **gain, verdict=verdict))
    columns = ["on", "against", "value", "low", "high", "verdict"]
    return Comparison(pd.DataFrame(scores), pd.DataFrame(gains, columns=columns), sentences + _caveats(cases))


def _own_first(cases: Cases, usual: list[_Score]) -> list[_Score]:
    if (objective := cases.objective) is None:
        return usual
    name = objective.name
    if any(name in score.metrics for score in usual):
        return sorted(usual, key=lambda score: name not in score.metrics)
    values = paired_scores(cases, objective, int(np.clip(_DRAWN_ROWS // len(cases.y), *_ROW_DRAWS)))
    relative = not objective.greater_is_better and bool(np.nanmin(values) > 0)
    criterion = Criterion(f"By {name}", "score", objective.greater_is_better, relative)
    return [_Score(name, values, (name,), name, criterion), *(score for score in usual if score.title.lower() != name)]


def _sums(terms: list[list[Array]], groups: Array | None) -> Array:
    """From models x terms x rows, terms x samples x models: sums over all rows and then over each bootstrap sample."""
    units = np.arange(len(terms[0][0])) if groups is None else np.unique(groups, return_inverse=True)[1]
    block = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
    blocks = np.array([[np.bincount(block, term) for term in model] for model in terms]).transpose(2, 0, 1).copy()
    return bootstrap(lambda at: blocks[at].sum(0), len(blocks), _DRAWS).transpose(2, 0, 1)


def _of_numbers(cases: Numbers) -> list[_Score]:
    weight, y = weights(cases), cases.y
    rare, centred = weight * cases.relevance(y), y - y.mean()
    terms = []
    for name, answer in cases.answers.items():
        error, leaning = answer - y, cases.focused.get(name, np.nan) - y
        of_model = [weight * error**2, weight * abs(error), rare * error**2, rare * leaning**2, weight * leaning**2]
        if cases.power is not None:
            of_model.append(weight * unit_deviance(y, floored(y, answer), cases.power))
        terms.append([weight, weight * centred, weight * centred**2, *of_model])
    total, first, second, squared, absolute, sera, sera_at_1, squared_at_1, *deviance = _sums(terms, cases.groups)
    spread, of_squares = second - first**2 / total, ("r2", "rmse", "mse")
    scores = [
        _Score("R²", 1 - squared / spread, of_squares),
        _Score("RMSE", np.sqrt(squared / total), of_squares),
        _Score("", squared, of_squares, "overall", Criterion("Overall", "squared error")),
        _Score("MAE", absolute / total),
    ]
    if cases.power is not None:
        own = (cases.objective.name,) if cases.objective and cases.objective.power == cases.power else ()
        title = f"Tweedie deviance, power {cases.power:g}"
        scores.append(_Score(title, deviance[0] / total, own, "deviance", Criterion("As a price", "deviance")))
    if cases.has_rare and cases.focused:
        criterion = Criterion("On the rare cases at focus 1", "SERA")
        scores.append(_Score("SERA", sera, ("sera",), "rare", Criterion("On the rare cases at focus 0", "SERA")))
        scores.append(_Score("SERA at focus 1", sera_at_1, ("sera",), "rare at focus 1", criterion))
        scores.append(_Score("R² at focus 1", 1 - squared_at_1 / spread))
    elif cases.has_rare:
        scores.append(_Score("SERA", sera, ("sera",), "rare", Criterion("On the rare cases", "SERA")))
    return scores


def _of_classes(cases: Classes) -> list[_Score]:
    samples, own = ClassSamples(cases), cases.objective
    found = []
    for name, answer in cases.answers.items():
        of_model = samples.of_answers(answer)
        if name in cases.focused:  # it has one answer for the rare class, one for accuracy and one for the metric
            rare, suited = (
                samples.of_answers(cases.focused[name]),
                samples.of_answers(cases.for_metric.get(name, answer)),
            )
            of_model = {at: values for at, values in suited.items() if own and at == own.name}
            of_model |= {at: rare[at] for at in ("f1", "precision", "recall")}
        shares = cases.probabilities.get(name)
        of_model |= {} if shares is None else samples.of_probabilities(shares)
        of_model["right"] = samples.mean(answer == cases.y)
        of_model["likeliest"] = samples.mean((answer if shares is None else shares.argmax(axis=1)) == cases.y)
        found.append(of_model)

    def values(name: str) -> Array:
        return np.column_stack([at.get(name, np.full_like(at["right"], np.nan)) for at in found])

    scores = [
        _Score("F1", values("f1"), ("f1",), "rare", Criterion("On the rare class", "F1", True, False)),
        _Score("Precision", values("precision")),
        _Score("Recall", values("recall")),
    ]
    for name, title in _CLASS_TITLES.items():
        if own is not None and name == own.name:
            criterion = Criterion(f"By {name}", "score", own.greater_is_better, not own.greater_is_better)
            scores.append(_Score(title, values(name), (name,), name, criterion))
        elif name in found[0] and (name != "macro_f1" or len(cases.labels) > 2):
            scores.append(_Score(title, values(name)))
    if not cases.focused:
        return [
            *scores,
            _Score("Accuracy", values("right"), (), "overall", Criterion("Overall", "accuracy", True, False)),
        ]
    # A rival answers for accuracy here, which a threshold that was tuned for the rare class does not.
    criterion = Criterion("Overall, by the likeliest class", "accuracy", True, False)
    untuned = _Score("Accuracy of the likeliest class", values("likeliest"), (), "overall", criterion)
    return [*scores, _Score("Accuracy", values("right")), untuned]


def _verdict(value: float, low: float, high: float, unit: float) -> str:
    if not np.isfinite([value, low, high]).all():
        return "unknown"
    if max(abs(low), abs(high)) <= _SAME * unit:
        return "the same"
    return "better" if low > 0 else "worse" if high < 0 else "within noise"


def _caveats(cases: Cases) -> list[str]:
    if isinstance(cases, Numbers) and not cases.has_rare:
        return ["None of these rows is a rare case, so nothing is known about those."]
    rare = int((cases.relevance.is_rare(cases.y) if isinstance(cases, Numbers) else cases.y == cases.positive).sum())
    if rare < _FEW_RARE_ROWS:
        return [f"The rare rows among these number only {rare}, so even the intervals are rough."]
    return []
