"""The choices in a binned ensemble, checked and turned from names into components."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import Discretizer, as_discretizer
from tailwise.components.learners import SHARED_GATES, as_learner
from tailwise.components.learners.tuned import TUNED, tuned
from tailwise.components.training import Learner
from tailwise.ensembles.binned.weighting import WEIGHTINGS
from tailwise.metrics.relevance import Relevance
from tailwise.parts.encoded import NamedResampler
from tailwise.resampling.table import RESAMPLERS
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import look_up, one_of, share, whole_number, yes_or_no

GATES = ("multiclass", "federated")
SHARED_BALANCERS = ("none", "class_weight")


@dataclass(frozen=True)
class BinnedDesign:
    """All the choices in a binned ensemble. `BinnedRegressor` describes them."""

    regressor: Learner
    classifier: Learner
    discretizer: Discretizer
    max_bins: int
    balancing: str
    correction: bool
    gate: str
    weighting: str
    resampler: NamedResampler | None
    focus: float
    clip: bool
    min_bin_rows: int | None
    patience: int | None

    @property
    def is_shared(self) -> bool:
        return self.classifier.name in SHARED_GATES

    @property
    def is_stacked(self) -> bool:
        return self.is_shared and self.classifier.name.endswith("_stacked")


def binned_design(choices: Mapping[str, Any], relevance: Relevance) -> BinnedDesign:
    shared = SHARED_GATES.get(choices["classifier"]) if isinstance(choices["classifier"], str) else None
    is_tuned = isinstance(choices["regressor"], str) and choices["regressor"] in TUNED
    design = BinnedDesign(
        regressor=tuned(choices) if is_tuned else as_learner(choices["regressor"], classifies=False),
        classifier=shared or as_learner(choices["classifier"], classifies=True),
        discretizer=as_discretizer(choices["discretizer"]),
        max_bins=whole_number(choices["max_bins"], "max_bins", 1),
        balancing=one_of(BALANCERS, choices["balancing"] or "none", "balancing"),
        correction=yes_or_no(choices["correction"], "correction"),
        gate=one_of(GATES, choices["gate"], "gate"),
        weighting=one_of(WEIGHTINGS, choices["weighting"], "weighting"),
        resampler=_as_resampler(choices["resampler"], relevance),
        focus=share(choices["focus"], "focus"),
        clip=yes_or_no(choices["clip"], "clip"),
        min_bin_rows=whole_number(choices["min_bin_rows"], "min_bin_rows", 1, optional=True),
        patience=whole_number(choices["patience"], "patience", 1, optional=True),
    )
    if rows := choices.get("max_rows"):
        sampled = (replace(learner, max_rows=rows) for learner in (design.regressor, design.classifier))
        design = replace(design, regressor=next(sampled), classifier=next(sampled))
    if shared and design.max_bins > 1 and (design.balancing not in SHARED_BALANCERS or design.resampler):
        raise InputError(
            f"The gate {shared.name} is fitted once for all layers, so its rows cannot be resampled for one. Use no "
            "resampler and the balancing none or class_weight, or choose another classifier."
        )
    return design


def _as_resampler(choice: Any, relevance: Relevance) -> NamedResampler | None:
    if choice is None or isinstance(choice, NamedResampler):
        return choice
    if isinstance(choice, str):
        kind = look_up({"none": None, **RESAMPLERS}, choice, "resampler")
        return None if kind is None else NamedResampler(choice, kind(relevance=relevance))
    if not hasattr(choice, "resample_arrays"):
        raise InputError(f"A resampler is a name or an object from tailwise.resampling; got {choice!r}.")
    return NamedResampler(type(choice).__name__, choice)
