"""The main job: a table in; a tracked search and a registered model out."""

import contextlib
import secrets
import time
import warnings
from dataclasses import dataclass, fields
from typing import Any

from tailwise.data.loading import load_dataset, load_like
from tailwise.data.notes import print_notes
from tailwise.options import DEFAULT_STUDY_FILE, FitOptions, fit_options
from tailwise.progress import Progress
from tailwise.recording import recording
from tailwise.runtime.errors import TailwiseWarning
from tailwise.runtime.foreign import Foreign
from tailwise.search.session import Session
from tailwise.search.study import StoredStudy
from tailwise.search.trial import Listener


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
    session, notes = _prepare(data, options, start)
    dataset = session.dataset
    if verbose:
        print_notes(notes)

    with session.workers() as runner:
        # MLflow takes seconds to import, which the workers spend on starting.
        from tailwise.tracking import flavor, registry, runs, stores

        name = registry.model_name(options.name, dataset.source, dataset.target)
        storage = stores.absolute(options.storage or f"sqlite:///{DEFAULT_STUDY_FILE}")
        stores.check_apart(storage)
        stores.connect()
        study_name = options.study or f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        study = StoredStudy(storage, study_name, session)
        with runs.ParentRun(session, study_name, options.experiment) as run:
            settings = {field.name: getattr(options, field.name) for field in fields(options)}
            settings |= {
                "time": options.seconds,
                "holdout": options.held_share,
                "name": name,
                "study": study_name,
                "storage": stores.redact(storage),
            }
            run.log_settings(settings, {"optuna.study": study_name, "optuna.storage": storage})
            run.log_notes(notes)
            study.study.set_user_attr("mlflow_run_id", run.id)
            with contextlib.ExitStack() as stack:
                listeners: list[Listener] = [stack.enter_context(recording(study, run))]
                if verbose:
                    listeners.append(stack.enter_context(contextlib.closing(Progress(session))))
                outcome = session.run(runner, listeners)
                packing = flavor.Packing(options.serialization_format, options.signature)
                version = registry.register(run, outcome, name, packing)
            study.name_winner(outcome.winner)
            late = [*run.notes, *outcome.notes, *outcome.warnings]
            run.log_notes(notes + late)
            run.log_outcome(outcome)
    if verbose:
        print_notes(late)
    return FitResult(
        run_id=run.id,
        model_uri=version.uri,
        model_name=name,
        model_version=version.number,
        aliases=version.aliases,
        task=dataset.task,
        metric=session.task.objective.name,
        trials=len(outcome.trials),
        study_name=study_name,
        study_storage=stores.redact(storage),
        validation=outcome.scores.validation,
        test=outcome.scores.test,
        plain=outcome.plain,
        plain_validation=outcome.plain_scores.validation,
        plain_test=outcome.plain_scores.test,
        latency_ms=outcome.latency_ms,
        notes=notes + late,
    )


def _prepare(data: Any, options: FitOptions, start: float) -> tuple[Session, list[str]]:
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
