"""What a model keeps in order to be monitored, and all the checks of a batch against that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from tailwise.data.batches import Batch
from tailwise.data.dataset import Dataset
from tailwise.evaluation.monitoring.calendar import times_of
from tailwise.evaluation.monitoring.inputs import (
    dated_in,
    input_checks,
    input_reference,
    prediction_check,
    range_checks,
)
from tailwise.evaluation.monitoring.noise import Check
from tailwise.evaluation.monitoring.outcomes import new_class_check, outcome_checks, outcome_reference
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.model import ClassModel, Model

_M = TypeVar("_M", bound=Model)


def with_reference(model: Model, dataset: Dataset, rows: Array, answers: Any, scores: Mapping[str, float]) -> Model:
    """`answers` are out of fold, for these `rows` of the dataset, or None. `scores` are what the fit reported.

    SERA is not kept, since it is a sum, which grows with the rows.
    """
    times, unseen = times_of(dataset), None
    kept: dict[str, Any] = {"scores": {name: at for name, at in scores.items() if not name.startswith("sera")}}
    if answers is not None:
        expected = answers.probabilities if isinstance(model, ClassModel) else answers.mean
        unseen = expected[:, model.decision.positive] if isinstance(model, ClassModel) else expected
        narrow = replace(dataset, X=dataset.X if dataset.exposure else dataset.X[:, :0])  # a copy would be large
        distribution, clock = getattr(answers, "distribution", None), None if times is None else times[rows]
        kept["outcomes"] = outcome_reference(model, narrow.take(rows), expected, distribution, clock)
    return replace(model, about=model.about | {"reference": kept | input_reference(model, dataset, times, unseen)})


def without_answers(model: _M) -> _M:
    """For a model that has been changed, of whose reference only the inputs still hold."""
    kept = {name: at for name, at in model.about["reference"].items() if name not in ("predictions", "outcomes")}
    return replace(model, about=model.about | {"reference": kept | {"scores": {}}})


def check_batch(model: Model, batch: Batch, time_column: str | None = None) -> tuple[list[Check], list[str]]:
    """The checks that the model's records allow, and notes on those that they do not."""
    about, checks, notes = model.about, range_checks(model, batch.X), []
    if batch.outcomes is not None:
        checks += outcome_checks(model, batch.outcomes)
    if batch.strangers is not None and batch.strangers.any():
        checks.append(new_class_check(model, batch.strangers))
    if "predictions" in about.get("reference", ()):
        checks.append(prediction_check(model, batch.X, batch.groups))
    if "reference" not in about:
        lacking = "predictions and its error" if "profile" in about else "inputs, its predictions and its error"
        notes.append(f"This model keeps no record of its {lacking}, so those are not checked. A new fit keeps one.")
    if "reference" in about or "profile" in about:
        checks += input_checks(model, batch.X, batch.groups, time_column)
        if dated := [model.schema.names[at] for at in np.flatnonzero(dated_in(model, time_column))]:
            notes.append(f"Only gaps are checked in what moves on with time: {listed(dated)}.")
    return checks, notes
