"""Drift of a batch's columns, and of the predictions that they lead to."""

from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.evaluation.monitoring import shares
from tailwise.evaluation.monitoring.calendar import dated_columns, named_as_time
from tailwise.evaluation.monitoring.noise import FALSE_ALARMS, Check, design_effect, group_size, share_chance, share_gap
from tailwise.evaluation.monitoring.shares import GAPS, MARKS, ZERO_OR_NEW
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Category, Feature, Number
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.wording import spoken

_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000
_PREDICTED_ROWS = 1000
_KEPT_DATES = 50
_LEAST_GAP = 0.2  # Cohen's h
_LEAST_POINTS = 0.02
_OUTER_MARKS = 4
_NO_LEVELS = np.zeros(1, int)


def input_reference(model: Model, dataset: Dataset, times: Array | None, unseen: Array | None) -> dict[str, Any]:
    """What a model keeps of its training rows. `unseen` are out-of-fold predictions."""
    schema, rows = model.schema, _sample(dataset.X)
    cells = dataset.X[np.ix_(rows, schema.starts[:-1])]
    groups, times = (None if at is None else at[rows] for at in (dataset.groups, times))
    dated = dated_columns(schema, cells, times, dataset.exposure)
    inputs = shares.summary(cells, _levels(schema), groups, times)
    moving = dated | (inputs["high"] > inputs["low"])[MARKS:].any(axis=0)
    dates = dataset.X[np.ix_(rows[:_KEPT_DATES], _features(schema, moving))]
    few = slice(_PREDICTED_ROWS)
    predictions = _predictions(model, dataset.X[rows[few]], moving, dates)
    known = shares.summary(predictions, _NO_LEVELS, *(None if at is None else at[few] for at in (groups, times)))
    if unseen is not None:  # a model answers the rows that it has learned more boldly than new ones
        found, _ = shares.measure(known, unseen[:, None], _NO_LEVELS)
        known |= {"low": np.minimum(known["low"], found), "high": np.maximum(known["high"], found)}
    # For the same reason, only more rows towards either end count.
    known["low"][:-_OUTER_MARKS], known["high"][:MARKS], known["high"][MARKS + _OUTER_MARKS :] = 0, 1, 1
    kept = {"inputs": inputs, "predictions": known | {"moving": moving, "dates": dates}, "dated": dated}
    return kept | {"rows": len(dataset), "group_size": group_size(dataset.groups)}


def dated_in(model: Model, time_column: str | None) -> Array:
    """Which of the model's columns move on with time, and are watched only for gaps."""
    about, names = model.about, model.schema.names
    if "reference" in about:
        dated = about["reference"]["dated"]
    else:
        dated = dated_columns(model.schema, about["profile"]["marks"][:, :-1], None, about.get("exposure"))
        dated |= [named_as_time(name) and name != about.get("exposure") for name in names]
    return dated | [name == time_column for name in names]


def input_checks(model: Model, X: Array, groups: Array | None, time_column: str | None) -> list[Check]:
    """A check of each column's values, and any alarm about its gaps or levels."""
    schema, rows, levels = model.schema, _sample(X), _levels(model.schema)
    cells, dated = X[np.ix_(rows, schema.starts[:-1])], dated_in(model, time_column)
    if "reference" in model.about:
        known = model.about["reference"]["inputs"]
    else:
        known = shares.from_profile(model.about["profile"], levels, group_size(groups), schema.legacy)
    known = shares.with_other_levels(known, cells, levels)
    # The marked levels are the commonest by luck too, so every level counts as a check.
    allowed = FALSE_ALARMS["inputs"] / len(levels) / np.maximum(levels, len(known["low"]))
    found, expected, gaps, alarms = _compared(known, cells, levels, _size(model, groups, rows, len(X)), allowed)
    worst, checks = (gaps + 10 * alarms).T.tolist(), []
    for at, column in enumerate(schema.columns):
        first = MARKS if levels[at] else ZERO_OR_NEW
        wanted = {"missing": GAPS} if alarms[GAPS, at] or dated[at] else {}
        if not dated[at]:
            wanted |= {"unseen levels": ZERO_OR_NEW} if levels[at] and alarms[ZERO_OR_NEW, at] else {}
            wanted |= {"shifted": worst[at].index(max(worst[at][first:]), first)}
        for kind, share in wanted.items():
            figures = float(found[share, at]), float(expected[share, at])
            detail = _detail(column, share, known, at, *figures)
            checks.append(Check(column.name, kind, *figures, detail, bool(alarms[share, at])))
    return checks


def range_checks(model: Model, X: Array) -> list[Check]:
    """An alarm for each column over which the model would refuse to predict these rows, however few they are."""
    (ranges := model.range_check()).add(X)
    detail = "{:.0%} of its values lie far outside the training range, so the model refuses such a batch."
    return [Check(name, "out of range", share, 0.0, detail.format(share), True) for name, share in ranges.far().items()]


def prediction_check(model: Model, X: Array, groups: Array | None) -> Check:
    """What moves with time is taken from training rows, so that a trend or a season in the answers is no drift."""
    known, rows = model.about["reference"]["predictions"], _sample(X)[: 2 * _PREDICTED_ROWS]
    cells = _predictions(model, X[rows], known["moving"], known["dates"])
    allowed = FALSE_ALARMS["predictions"] / (2 * _OUTER_MARKS)
    compared = _compared(known, cells, _NO_LEVELS, _size(model, groups, rows, len(X)), allowed)
    found, expected, gaps, alarms = (values[:, 0] for values in compared)
    share = MARKS + int((gaps + 10 * alarms)[MARKS:].argmax())
    name = f"probability_{model.classes[model.decision.positive]}" if isinstance(model, ClassModel) else "prediction"
    figures = float(found[share]), float(expected[share])
    return Check(name, "predictions", *figures, _detail(Number(name), share, known, 0, *figures), bool(alarms[share]))


def _compared(known: dict[str, Any], cells: Array, levels: Array, size: float, allowed: Any) -> tuple[Array, ...]:
    """Each share, the nearest that was expected, the gap between them, and whether that is an alarm."""
    found, rows = shares.measure(known, cells, levels)
    low = np.where((np.arange(len(found)) == ZERO_OR_NEW)[:, None] & (levels > 0), 0, known["low"])
    expected = np.where(rows > 0, found.clip(low, known["high"]), found)
    gaps = np.where(rows > 0, share_gap(found, expected), -1)
    independent = np.maximum(rows / design_effect(size, known["correlation"]), 1)
    is_sure = share_chance(found, independent, expected, known["rows"]) < allowed
    return found, expected, gaps, is_sure & (gaps >= _LEAST_GAP) & (abs(found - expected) >= _LEAST_POINTS)


def _size(model: Model, groups: Array | None, rows: Array, whole: int) -> float:
    """Of the groups among the sampled `rows`. Where a batch does not name its groups, they are as in training."""
    if groups is not None:
        return group_size(groups[rows])
    return 1 + (min(model.about.get("reference", {}).get("group_size", 1.0), whole) - 1) * len(rows) / whole


def _detail(column: Feature, share: int, known: dict[str, Any], at: int, found: float, expected: float) -> str:
    mark, of = known["marks"][max(share - MARKS, 0), at], "values" if column.kind != "text" else "lengths"
    if share == GAPS:
        what = "rows are empty"
    elif share == ZERO_OR_NEW:
        what = "values are new levels" if isinstance(column, Category) else f"{of} are 0"
    elif np.isnan(mark):
        return "It had no values in training."
    elif isinstance(column, Category):
        what = f"values are {column.levels[int(mark)]!r}" if mark < len(column.levels) else "values are new levels"
    else:
        of += " other than 0" if known["zeros_apart"] and known["high"][ZERO_OR_NEW, at] % 1 else ""
        what = f"{of} are {'at most' if share > MARKS else 'below'} {spoken(mark, 4)}"
    return f"{found:.1%} of {what}, " + ("as expected." if found == expected else f"against {expected:.1%} expected.")


def _sample(X: Array) -> Array:
    return np.random.default_rng(0).permutation(len(X))[: int(np.clip(_MOST_CELLS // X.shape[1], 250, _MOST_ROWS))]


def _levels(schema: Schema) -> Array:
    return np.asarray(schema.cardinalities)[schema.starts[:-1]]


def _features(schema: Schema, columns: Array) -> Array:
    return np.flatnonzero(np.repeat(columns, np.diff(schema.starts)))


def _predictions(model: Model, X: Array, moving: Array, dates: Array) -> Array:
    X = X.copy()
    X[:, _features(model.schema, moving)] = dates[np.random.default_rng(0).integers(len(dates), size=len(X))]
    if isinstance(model, ClassModel):
        return model.probabilities(X)[:, [model.decision.positive]]
    return model.answer(X, focus=0)["prediction"][:, None]
