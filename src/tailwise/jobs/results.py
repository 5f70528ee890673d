"""What the jobs give back."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from tailwise.evaluation.pairing import paired


@dataclass(frozen=True)
class Promotion:
    """Whether `champion` moved, and why.

    Attributes
    ----------
    model_name : str
        The registered model.
    model_version : int
        The version that was put forward.
    champion : int or None
        The champion before the decision.
    promoted : bool
        Whether that version is the champion now.
    reason : str
        A sentence.
    figures : dict
        Where the two were compared: `metric`, `rows`, `score`, `champion_score`, and the `gain` with the ends of its
        95 % interval, `low` and `high`. A gain above 0 is better, whichever way the metric runs. `left_out` counts
        the test rows that either model may have learned from. Where the champion was fitted for another goal,
        `own_score`, `own_champion_score` and `own_gain` are in the champion's own metric.
    """

    model_name: str
    model_version: int
    champion: int | None
    promoted: bool
    reason: str
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Monitoring:
    """What `monitor` found in a batch.

    Attributes
    ----------
    alarm : bool
        Whether there is any finding.
    findings : list of dict
        Each check that failed: its `column` and `kind`, the figure that was `found`, the one that was `expected`, and
        a sentence as its `detail`.
    model_uri : str
        The very version that was checked.
    run_id : str or None
        The MLflow run that holds the page and every check. None if the store failed.
    rows, outcomes : int
        How many rows there were, and of how many the outcome was checked.
    metrics, promised : dict
        The model's scores on those outcomes, and in its fit's test or else its validation.
    notes : list of str
        What was guessed, or could not be checked.
    """

    alarm: bool
    findings: list[dict[str, Any]]
    model_uri: str
    run_id: str | None
    rows: int
    outcomes: int
    metrics: dict[str, float]
    promised: dict[str, float]
    notes: list[str]


@dataclass(frozen=True)
class FitResult:
    """What `fit` made of one target, and how it scored.

    Attributes
    ----------
    run_id : str
        The parent MLflow run.
    model_uri : str
        This very version, `models:/NAME/N`.
    model_name, model_version, aliases
        Its place in the registry.
    target, task, metric : str
        What was predicted and optimised.
    trials : int
        How many trials the study holds, failed ones and blends included.
    winner : int
        The number of the trial that the model is.
    study_name, study_storage : str
        Where Optuna finds the study. Any password is masked.
    validation, test : dict
        The winner's scores by metric name. `test` is empty where there were no test rows.
    plain : str or None
        The best single learner, whose scores are `plain_validation` and `plain_test`.
    latency_ms : float
        How long the model takes over one row, in this process.
    interrupted : bool
        Whether a signal ended the search early.
    promoted : bool
        Whether `promote` made this version the champion. `promotion` then has the reason and the figures.
    drift : list of dict
        Under `warm_start`, each change from the earlier model's rows: its `column`, `kind`, `size` and `detail`.
    notes : list of str
        What was guessed, set aside or worth a warning.
    test_intervals : dict
        For classes, the ends of each test score's 95 % interval.
    """

    run_id: str
    model_uri: str
    model_name: str
    model_version: int
    aliases: tuple[str, ...]
    target: str
    task: str
    metric: str
    trials: int
    winner: int
    study_name: str
    study_storage: str
    validation: dict[str, float]
    test: dict[str, float]
    plain: str | None
    plain_validation: dict[str, float]
    plain_test: dict[str, float]
    latency_ms: float
    interrupted: bool
    promoted: bool
    promotion: Promotion | None
    drift: list[dict[str, Any]]
    notes: list[str]
    test_intervals: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class FitResults:
    """What `fit` made of several targets.

    Attributes
    ----------
    run_id : str
        The MLflow run that holds `summary.csv`, and under which each target's run lies.
    study_name : str
        Give this as `study` to resume.
    results : dict of FitResult
        By target.
    failures : dict of str
        Why each other target has no model.
    notes : list of str
        Warnings about the job as a whole. Each result has its own.
    """

    run_id: str
    study_name: str
    results: dict[str, FitResult]
    failures: dict[str, str]
    notes: list[str]

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each target. The scores are of its `metric`."""
        rows = [
            {"target": target, "model_uri": at.model_uri, "metric": at.metric, "validation": at.validation[at.metric]}
            | {
                "test": at.test.get(at.metric),
                "plain": at.plain,
                "plain_test": paired(at.test, at.plain_test).get(at.metric),
            }
            | {"trials": at.trials, "status": "interrupted" if at.interrupted else "finished"}
            for target, at in self.results.items()
        ]
        failed = [{"target": target, "status": why} for target, why in self.failures.items()]
        names = ["target", "model_uri", "metric", "validation", "test", "plain", "plain_test", "trials", "status"]
        return pd.DataFrame(rows + failed, columns=names).astype(
            {"test": float, "plain_test": float, "trials": "Int64"}
        )


@dataclass(frozen=True)
class CrossValidation:
    """What `cross_validate` measured.

    Attributes
    ----------
    run_id : str
        The MLflow run that holds the three tables and `config.yaml`.
    summary : DataFrame
        For each target and metric, the mean over the folds of the search's `model`, of the `plain` learner and of
        their `difference`, each with the ends of its 95 % interval, such as `model_low` and `model_high`.
    scores : DataFrame
        The same for each repeat and fold, with the `plain_learner` that was chosen there.
    predictions : DataFrame
        For each target, repeat and row: its ids, its `fold`, and the `actual`, `prediction` and `plain_prediction`.
    notes : list of str
        What was guessed, set aside or worth a warning.
    """

    run_id: str
    summary: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    notes: list[str]


def fit_result(saved: dict[str, Any]) -> FitResult:
    """From `asdict`, by way of JSON. Studies keep this, so a field that `FitResult` gains needs a default."""
    promotion = saved["promotion"] and Promotion(**saved["promotion"])
    return replace(FitResult(**saved), aliases=tuple(saved["aliases"]), promotion=promotion)
