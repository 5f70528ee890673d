"""What a model records about its fit."""

from collections.abc import Sequence
from typing import Any, TypedDict

from .arrays import Array


class About(TypedDict, total=False):
    """The keys are part of the model format. Every saved model has `task` and `target`, and may lack any other."""

    task: str
    target: str
    metric: str
    metric_source: dict[str, Any]  # a cost matrix, or a function of scikit-learn's; empty for any other function
    relevance: dict[str, Any]
    exposure: str
    exposure_power: float
    monotone: Sequence[str]  # as in "age=+"

    # What the fit found
    edges: list[float]  # quantiles of the target, between which an explanation gives chances
    focus: str  # a caution, if the default answer is no expected value
    total_factor: float
    latest_level: float
    shared_error: dict[str, float]  # what makes a total less sure than its rows alone would
    designs: list[dict[str, Any]]  # for a warm start
    profile: dict[str, Any]  # of the training rows, to measure drift
    reference: dict[str, Any]  # their shares, predictions and out-of-fold errors, to monitor later rows
    learned: dict[str, Any]  # the rows' fingerprints
    background: Array  # each feature's quantiles, against which reasons are measured
    constraint_checks: dict[str, Any]  # by column: the pairs of rows that were checked, and what the constraint costs
    estimator: dict[str, Any]  # the class and parameters to load it as

    # The options as they were given
    weight: str | None
    group: str | None
    time_column: str | None
    fold_column: str | None
    cap: float | str | None
    split: str | None
    missing: Sequence[str]
    not_missing: Sequence[str]
    audit: Sequence[str]
    keep: Sequence[str]
    keep_outliers: bool
    literal: bool
    max_latency: float | None
    signature: str
    serialization_format: str
    given_power: float | None  # the option `exposure_power`
