"""The main job: a table in; a tracked search and a registered model out."""

import contextlib
import secrets
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from tailwise.data.loading import load_dataset, load_like
from tailwise.data.notes import print_notes
from tailwise.options import FitOptions, fit_options, storable
from tailwise.parts.runner import Runner
from tailwise.places import redact
from tailwise.progress import Progress
from tailwise.recording import recording
from tailwise.runtime.errors import TailwiseWarning
from tailwise.runtime.foreign import Foreign
from tailwise.search.session import Outcome, Session
from tailwise.search.study import StoredStudy
from tailwise.search.trial import Listener

if TYPE_CHECKING:
    from tailwise.tracking.runs import ParentRun

_REPORT_SECONDS = 3.0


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


def fit(data: Any, target: str | None = None, *, verbose: bool = True, **options: Any) -> FitResult:
    """Search for a model of `target`, track every trial, and register the winner.

    Parameters
    ----------
    data : path or table
        A file, or a pandas or Polars frame.
    target : str
        The column to predict.
    verbose : bool
        Whether to show notes and progress on standard error.
    **options
        Any option of `tailwise fit`, with underscores for hyphens: `time=120`, `time_column="day"`.

    Raises
    ------
    InputError
        If the data or an option cannot be used, which is found before any run is made; or if every design fails.
    """
    return run_job(data, fit_options({"target": target, **options}), time.monotonic(), verbose)


def run_job(data: Any, options: FitOptions, start: float, verbose: bool) -> FitResult:
    """`start` is when the time limit began, on the monotonic clock."""
    session, notes = prepare(data, options, start)
    dataset = session.dataset
    session.budget.report_seconds = _REPORT_SECONDS
    if verbose:
        print_notes(notes)

    with session.workers() as runner:
        # MLflow takes seconds to import, which the workers spend on starting.
        from tailwise.tracking import links, registry, runs, stores

        name = registry.model_name(options.name, dataset.source, dataset.target)
        storage = stores.study_storage(options.storage)
        stores.check_apart(storage)
        stores.connect()  # before the study is made, so that a store that cannot be used leaves none behind
        study_name = options.study or f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        study = StoredStudy(storage, study_name, session)
        plain, objects = storable(replace(options, name=name))
        about = {"source": dataset.source, "digest": dataset.digest, "rows": len(dataset)}
        study.remember(about | {"options": plain, "objects": objects})
        with runs.ParentRun(session, study_name, options.experiment) as run:
            tags = {"optuna.study": study_name, "optuna.storage": storage}
            run.log_settings(settings_of(options, name, study_name, storage), tags)
            run.log_notes(notes)
            run.describe(f"Read `report.html` under Artifacts. [Optuna dashboard]({links.study_url(study_name)})")
            study.study.set_user_attr("mlflow_run_id", run.id)
            study.describe(
                f"[MLflow run]({run.url(run.id)}), and its [report]({run.url(run.id)}/artifacts/report.html)"
            )
            with contextlib.ExitStack() as stack:
                listeners: list[Listener] = [stack.enter_context(recording(study, run))]
                if verbose:
                    listeners.append(stack.enter_context(contextlib.closing(Progress(session))))
                outcome = session.run(runner, listeners)
            study.name_winner(outcome.winner)
            with _extra("copy of the study", outcome.warnings), run.folder() as folder:
                study.copy_to(folder / runs.STUDY_COPY)
            return publish(run, session, runner, outcome, options, name, study_name, storage, notes, verbose)


def settings_of(options: FitOptions, name: str, study: str, storage: str) -> dict[str, Any]:
    resolved = {"time": options.seconds, "holdout": options.held_share, "name": name, "study": study}
    given = {field.name: getattr(options, field.name) for field in fields(options)}
    return given | resolved | {"storage": redact(storage)}


def publish(
    run: "ParentRun",
    session: Session,
    runner: Runner,
    outcome: Outcome,
    options: FitOptions,
    name: str,
    study: str,
    storage: str,
    notes: list[str],
    verbose: bool,
) -> FitResult:
    """Register the model, and then write the report. `notes` are those that have been shown already."""
    from tailwise.tracking import flavor, links, registry

    packing = flavor.Packing(options.serialization_format, options.signature)
    version = registry.register(run, session.dataset, outcome, name, packing)
    run.log_outcome(outcome)
    late, began = [*run.notes, *outcome.notes, *outcome.warnings], time.monotonic()
    with _extra("report", late), run.folder() as folder:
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
def _extra(what: str, notes: list[str]) -> Iterator[None]:
    """For work whose failure must not cost the model."""
    try:
        yield
    except Exception as error:
        notes.append(redact(f"The {what} could not be written ({type(error).__name__}: {error}). The model is whole."))


def prepare(data: Any, options: FitOptions, start: float) -> tuple[Session, list[str]]:
    """Read and check everything. Our own warnings become notes, so that they are shown once and logged."""
    assert options.target is not None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TailwiseWarning)
        dataset = load_dataset(data, options.target, options)
        test = None if options.test is None else load_like(options.test, dataset, options)
        session = Session(dataset, options, start, holdout=options.held_share, test=test)
    for estimator in session.space.own_estimators():  # one that cannot be saved would cost the whole search
        Foreign(estimator, classifies=False).to_saved(options.serialization_format)
    notes = [
        *dataset.notes,
        *(f"Test file: {note}" for note in (test.notes if test else [])),
        *session.task.notes,
    ]
    for warning in caught:
        if issubclass(warning.category, TailwiseWarning):
            notes.append(str(warning.message))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return session, list(dict.fromkeys(notes))
