"""Ask any MLflow model, tailwise's or not, for its answers and probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.loading import MAX_CLASSES
from tailwise.metrics.checks import as_vector
from tailwise.metrics.classes import rarest
from tailwise.metrics.relevance import Relevance
from tailwise.report.cases import Classes, Numbers
from tailwise.runtime.arrays import Array
from tailwise.runtime.cells import spell
from tailwise.runtime.columns import Category
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import listed

_PROBABILITY = "probability_"


@dataclass(frozen=True)
class Answers:
    """`probabilities` are by label. `relevance` and `positive` are those of a tailwise model's training."""

    prediction: Array
    probabilities: Mapping[str, Array]
    relevance: Relevance | None = None
    positive: Any = None

    @classmethod
    def of(cls, output: Any, raw: Any, column: str | None = None) -> "Answers":
        """From what a model's `predict` gave. `raw` is the model beneath the pyfunc, if any."""
        about, decision = getattr(raw, "about", {}), getattr(raw, "decision", None)
        probabilities = {}
        if isinstance(output, pd.DataFrame | Mapping):
            names = {str(name): name for name in output}
            shares = (name for name in names if name.startswith(_PROBABILITY))
            probabilities = {name.removeprefix(_PROBABILITY): np.asarray(output[names[name]]) for name in shares}
            column = column or (next(iter(names)) if len(names) == 1 else "prediction")
            if column not in names:
                raise InputError(f"The model answers with {listed(list(names))}. Name one of them as predictions.")
            output = output[names[column]]
        prediction = np.asarray(output)
        if prediction.ndim > 1 and prediction.size != len(prediction):
            raise InputError(f"The model gives {prediction.shape[1]} values for a row, where one is needed.")
        return cls(
            prediction.ravel(),
            probabilities,
            Relevance.from_dict(about["relevance"]) if isinstance(about, dict) and "relevance" in about else None,
            raw.classes[raw.decision.positive] if hasattr(decision, "positive") else None,
        )


def ask(model: Any, rows: Any, classifies: bool, column: str | None = None) -> Answers:
    try:
        raw = model.get_raw_model()
    except (AttributeError, NotImplementedError):
        raw = None
    answers = Answers.of(model.predict(rows), raw, column)
    if classifies and not answers.probabilities and hasattr(raw, "predict_proba") and hasattr(raw, "classes_"):
        shares = dict(zip(map(spell, np.asarray(raw.classes_).tolist()), raw.predict_proba(rows).T, strict=True))
        return Answers(answers.prediction, shares)
    return answers


def number_cases(y: Any, weight: Array | None, found: Mapping[str, Answers], relevance: Any = "auto") -> Numbers:
    """`relevance` is a `Relevance`, the training targets, or "auto": the first model's own, or else from `y`."""
    y = as_vector(y, "The target")
    if isinstance(relevance, str):
        if relevance != "auto":
            raise InputError(f"relevance is 'auto', the training targets or a Relevance; got {relevance!r}.")
        relevance = next((at.relevance for at in found.values() if at.relevance is not None), Relevance())
    elif not isinstance(relevance, Relevance):
        relevance = Relevance().fit(relevance)
    if not hasattr(relevance, "control_points_"):
        relevance = Relevance(**relevance.get_params()).fit(y)
    answers = {name: as_vector(at.prediction, f"The answers of {name}") for name, at in found.items()}
    return Numbers(y, weight, None, relevance, answers)


def class_cases(y: Any, weight: Array | None, found: Mapping[str, Answers], positive: Any = None) -> Classes:
    """Labels are matched by their spelling, so 1 and 1.0 are one class."""
    if pd.isna(y := np.asarray(y)).any():
        raise InputError("The target has missing labels. Remove those rows.")
    labels = sorted({spell(cell) for cell in pd.unique(y).tolist()})
    if len(labels) > MAX_CLASSES:
        raise InputError(f"The target has {len(labels):,} different values. Score it as a regression.")

    def code(cell: Any) -> int:
        if np.isnan(known := Category("", levels=tuple(labels)).code(cell)):
            labels.append(spell(cell))
            return len(labels) - 1
        return int(known)

    def codes(cells: Array) -> Array:
        positions, distinct = pd.factorize(cells, use_na_sentinel=False)
        if len(distinct) > 2 * len(labels) + 20:
            raise InputError(
                f"The model answers with values such as {listed(distinct[:3].tolist())}, and not with labels."
            )
        return np.array([code(cell) for cell in distinct.tolist()])[positions]

    true = codes(y)
    counts = np.bincount(true)
    answers = {name: codes(at.prediction) for name, at in found.items()}
    columns = {name: [code(label) for label in at.probabilities] for name, at in found.items() if at.probabilities}
    probabilities = {name: np.zeros((len(y), len(labels))) for name in columns}
    for name, places in columns.items():
        probabilities[name][:, places] = np.column_stack(list(found[name].probabilities.values()))
    positive = (
        next((at.positive for at in found.values() if at.positive is not None), None) if positive is None else positive
    )
    known = len(labels)
    rare = rarest(counts) if positive is None else code(positive)
    if rare >= known:
        raise InputError(f"The positive class {positive!r} is not among the labels, {listed(labels[:known], 20)}.")
    return Classes(true, weight, None, labels, rare, answers, probabilities)
