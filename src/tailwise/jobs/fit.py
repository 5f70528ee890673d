"""The main job: a table in; a tracked search and a registered model out."""

import contextlib
import secrets
import time
import warnings
from dataclasses import replace
from typing import Any

from tailwise.data.loading import load_dataset, load_like
from tailwise.data.notes import print_notes
from tailwise.jobs.options import FitOptions, fit_options, storable
from tailwise.jobs.progress import Progress
from tailwise.jobs.publishing import FitResult, log_settings, optional, publish
from tailwise.jobs.recording import recording
from tailwise.runtime.errors import TailwiseWarning
from tailwise.runtime.foreign import Foreign
from tailwise.search.session import Session
from tailwise.search.study import StoredStudy
from tailwise.search.trial import Listener

_REPORT_SECONDS = 3.0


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
        options = replace(options, name=name, study=study_name, storage=storage)
        plain, objects = storable(options)
        about = {"source": dataset.source, "digest": dataset.digest, "rows": len(dataset)}
        study.remember(about | {"options": plain, "objects": objects})
        with runs.ParentRun(session, study_name, options.experiment) as run:
            log_settings(run, options)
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
            with optional("copy of the study", outcome.warnings), run.folder() as folder:
                study.copy_to(folder / runs.STUDY_COPY)
            return publish(run, session, runner, outcome, options, notes, verbose)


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
