"""From a fitted winner to a registered version, its report, and the result that the caller gets."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from tailwise.data.notes import print_notes
from tailwise.jobs.options import FitOptions
from tailwise.parts.runner import Runner
from tailwise.places import redact
from tailwise.search.session import Outcome, Session

if TYPE_CHECKING:
    from tailwise.tracking.runs import ParentRun


@dataclass(frozen=True)
class FitResult:
    """What `fit` made, and how it scored.

    Attributes
    ----------
    run_id : str
        The parent MLflow run.
    model_uri : str
        This very version, `models:/NAME/N`.
    model_name, model_version, aliases
        Its place in the registry.
    task, metric : str
        What was predicted and optimised.
    trials : int
        How many trials the study holds, failed ones and the final blend included.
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
    notes : list of str
        What was guessed, set aside or worth a warning.
    """

    run_id: str
    model_uri: str
    model_name: str
    model_version: int
    aliases: tuple[str, ...]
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
    notes: list[str]


def log_settings(run: "ParentRun", options: FitOptions, **tags: str) -> None:
    """Here and in `publish`, the options' `name`, `study` and `storage` have been filled in."""
    settings: dict[str, Any] = {field.name: getattr(options, field.name) for field in fields(options)}
    settings |= {"time": options.seconds, "holdout": options.held_share, "storage": redact(str(options.storage))}
    study = {"optuna.study": settings["study"], "optuna.storage": settings["storage"]}
    run.log_settings(settings, study | {f"tailwise.{name}": value for name, value in tags.items()})


def publish(
    run: "ParentRun",
    session: Session,
    runner: Runner,
    outcome: Outcome,
    options: FitOptions,
    notes: list[str],
    verbose: bool,
) -> FitResult:
    """Register the model, and then write the report. `notes` are those that have been shown already."""
    from tailwise.tracking import flavor, links, registry

    name, study, storage = options.name, options.study, options.storage
    assert name and study and storage
    packing = flavor.Packing(options.serialization_format, options.signature)
    version = registry.register(run, session.dataset, outcome, name, packing)
    run.log_outcome(outcome)
    late, began = [*run.notes, *outcome.notes, *outcome.warnings], time.monotonic()
    with optional("report", late), run.folder() as folder:
        from tailwise.report.fit import Whereabouts, write_report

        where = {"Optuna dashboard": links.study_url(study, outcome.winner.number), "MLflow run": run.url(run.id)}
        write_report(folder, session, runner, outcome, notes + late, Whereabouts(version.uri, run.id, where))
    run.client.log_metric(run.id, "report_seconds", time.monotonic() - began, synchronous=True)
    run.log_notes(notes + late)
    if verbose:
        print_notes(late)
    return FitResult(
        run_id=run.id,
        model_uri=version.uri,
        model_name=name,
        model_version=version.number,
        aliases=version.aliases,
        task=session.dataset.task,
        metric=session.task.objective.name,
        trials=len(outcome.trials),
        winner=outcome.winner.number,
        study_name=study,
        study_storage=redact(storage),
        validation=outcome.scores.validation,
        test=outcome.scores.test,
        plain=outcome.plain,
        plain_validation=outcome.plain_scores.validation,
        plain_test=outcome.plain_scores.test,
        latency_ms=outcome.latency_ms,
        notes=notes + late,
    )


@contextlib.contextmanager
def optional(what: str, notes: list[str]) -> Iterator[None]:
    """For work whose failure must not cost the model."""
    try:
        yield
    except Exception as error:
        notes.append(redact(f"The {what} could not be written ({type(error).__name__}: {error}). The model is whole."))
