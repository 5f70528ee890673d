"""Ask any MLflow model, tailwise's or not, for its answers and probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.evaluation.distributions import distribution_of
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Distribution
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import spell
from tailwise.runtime.inputs.frames import listed

_PROBABILITY = "probability_"


@dataclass(frozen=True)
class Answers:
    """`probabilities` are by label. The rest is known only of a tailwise model, whose `exposure` is by row."""

    prediction: Array
    probabilities: Mapping[str, Array]
    relevance: Relevance | None = None
    positive: Any = None
    classes: list[Any] = field(default_factory=list)
    about: Mapping[str, Any] = field(default_factory=dict)
    exposure: Array | None = None
    distribution: Distribution | None = None
    stakes: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, output: Any, raw: Any, column: str | None = None) -> "Answers":
        """From what a model's `predict` gave. `raw` is the model beneath the pyfunc, if any."""
        about = raw.about if isinstance(getattr(raw, "about", None), dict) and hasattr(raw, "schema") else {}
        classifies = about.get("task") == "classification"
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
            Relevance.from_dict(about["relevance"]) if "relevance" in about else None,
            raw.classes[raw.decision.positive] if classifies else None,
            raw.classes if classifies else [],
            about,
        )

    @property
    def is_tuned(self) -> bool:
        """Whether the classes follow some other rule than "the likeliest one"."""
        if self.about or not self.probabilities:
            return bool(self.about)
        shares = pd.DataFrame(self.probabilities)
        chosen = shares.columns.get_indexer(pd.Index([spell(label) for label in self.prediction.tolist()]))
        return bool((shares.to_numpy()[np.arange(len(shares)), chosen] < shares.max(axis=1) - 1e-6).any())


def _raw(model: Any) -> Any:
    try:
        return model.get_raw_model()
    except (AttributeError, NotImplementedError):
        return None


def has_classes(model: Any) -> bool:
    """Whether another library's model is known to be a classifier, as scikit-learn's and their like are."""
    return hasattr(_raw(model), "classes_")


def ask(model: Any, rows: Any, classifies: bool, column: str | None = None) -> Answers:
    raw = _raw(model)
    answers = Answers.of(model.predict(rows), raw, column)
    if classifies and not answers.probabilities and hasattr(raw, "predict_proba") and hasattr(raw, "classes_"):
        shares = dict(zip(map(spell, np.asarray(raw.classes_).tolist()), raw.predict_proba(rows).T, strict=True))
        return Answers(answers.prediction, shares)
    if answers.about and not classifies and hasattr(raw, "defaults"):
        answers = replace(answers, distribution=distribution_of(raw, raw.schema.matrix(rows)))
    if (exposure := answers.about.get("exposure")) is not None:
        # `raw` runs on the code that it was saved with, which may predate `exposures`.
        X, at = raw.schema.matrix(rows), raw.schema.sources.index(exposure)
        return replace(answers, exposure=raw.exposures(X) if hasattr(raw, "exposures") else X[:, at])
    return answers
