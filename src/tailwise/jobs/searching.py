"""One target's job: open or resume its study, search under a run, and publish the winner."""

import contextlib
import secrets
import shlex
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from tailwise.jobs.folders import folder_notes
from tailwise.jobs.options import storable
from tailwise.jobs.preparing import Job
from tailwise.jobs.progress import Progress
from tailwise.jobs.results import FitResult, fit_result
from tailwise.jobs.stopping import Stop
from tailwise.search.finishing import Outcome
from tailwise.search.trial import Trial, best_first
from tailwise.tracking.recorder import Recorder
from tailwise.tracking.study.artifacts import copy_study, write_note
from tailwise.tracking.study.storage import artifact_folder, claimed, open_storage
from tailwise.tracking.study.stored import StoredStudy
from tailwise.utils.durable import before_the_work, patiently
from tailwise.utils.notes import count, print_notes
from tailwise.utils.places import model_name, redact, study_storage

if TYPE_CHECKING:
    from tailwise.tracking.runs import Run
    from tailwise.tracking.search_log import SearchLog

_PUBLISHING_SECONDS = 3.0  # to register the model and write its report
_SECONDS_A_COLUMN = 5e-4
_TOP_TRIALS = 5


def new_study_name(stem: str) -> str:
    return f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def search(job: Job, stop: Stop, verbose: bool, under: "Run | None" = None) -> FitResult:
    """As one of several targets, `under` their run, a study that has been searched to its end is left at that."""
    session, options = job.session, job.options
    session.budget.publishing_seconds = _PUBLISHING_SECONDS + _SECONDS_A_COLUMN * len(session.dataset.schema.columns)
    name = model_name(options.name, session.dataset.source, options.target)
    url, study_name = study_storage(options.storage), options.study or new_study_name(name)
    job.notes.extend(folder_notes(options, artifact_folder(url)))
    if verbose:
        print_notes(job.notes)

    with session.workers(*options.disk_cache) as runner, contextlib.ExitStack() as stack:
        # MLflow takes seconds to import, which the workers spend on starting.
        from tailwise.jobs import publishing
        from tailwise.tracking import runs, search_log, stores

        stores.check_apart(url)
        client = stores.connect()  # before the study is made, so that a store that cannot be used leaves none behind
        stores.check_registry()
        with before_the_work():
            study = StoredStudy(open_storage(url), study_name, session, artifact_folder(url))
            writers = stack.enter_context(claimed(study.study))
            study.adopt()
            if under is not None and study.job.get("result"):
                return fit_result(study.job["result"])
            name = options.name or study.job.get("options", {}).get("name", name)
            job = replace(job, options=replace(options, name=name, study=study_name, storage=url))
            run = stack.enter_context(runs.Run(client, study_name, options.experiment, under))
            tags = {search_log.STUDY_ID: study.job["id"], "optuna.storage": redact(url)}
            log = search_log.SearchLog(run, session, study_name, tags, features=options.log == "all")
            earlier, unlogged = _take_up(job, study, log)
        if verbose and earlier:
            print_notes([f"Continuing the study {study_name} after {count(len(earlier), 'trial')}."])
        elif verbose and under is None:
            print_notes([f"To continue this search later, add --study {shlex.quote(study_name)}"])
        stop.budget = session.budget
        earlier = session.restore(runner, earlier, unlogged)
        with Recorder(study, log) as recorder:
            writers.extend(recorder.threads)
            for number in sorted(unlogged):
                recorder.finished(earlier[number], stored=True)
            with contextlib.closing(Progress(session)) if verbose else contextlib.nullcontext() as progress:
                outcome = session.run(runner, [recorder] if progress is None else [recorder, progress], earlier)
        _close_records(job, study, log, recorder, outcome)
        result = publishing.publish(job, log, runner, outcome, verbose)
        with publishing.optional("study's record of the result", result.notes):
            record = None if result.interrupted else asdict(result)
            patiently(lambda: study.remember(result=record), None if recorder.has_study else 0)
        return result


def _take_up(job: Job, study: StoredStudy, log: "SearchLog") -> tuple[list[Trial], set[int]]:
    """Link the study and the run, and tidy up after earlier searches. Returns their trials, and those without runs."""
    from tailwise.tracking import cleanup, links

    run, (plain, objects) = log.run, storable(job.options)
    experiments = list(dict.fromkeys([*study.job.get("experiments", []), run.experiment_id]))
    study.remember(
        source=job.session.dataset.source, options=plain, objects=objects, experiments=experiments, result=None
    )
    log.log_settings(job.options.as_logged())
    earlier = study.begin()
    run.log_notes(job.notes)
    run.describe(f"Read `report.html` under Artifacts. [Optuna dashboard]({links.study_url(study.name)})")
    study.study.set_user_attr("mlflow_run_id", run.id)
    write_note(study.study, f"[MLflow run]({run.url()}), and its [report]({run.url()}/artifacts/report.html)")
    with contextlib.suppress(Exception):  # on a shared server, others' runs may not be ours to close
        cleanup.close_abandoned(run)
    return earlier, cleanup.settle(run, study.job, earlier, study.run_ids())


def _close_records(job: Job, study: StoredStudy, log: "SearchLog", recorder: Recorder, outcome: Outcome) -> None:
    """Mark the winner, and copy the study to the run. What could not be written joins the outcome's warnings."""
    from tailwise.jobs.publishing import optional
    from tailwise.tracking import cleanup, runs

    outcome.warnings.extend(faults := recorder.warnings)
    if not recorder.has_study:
        return
    with optional("study's winner or its copy", outcome.warnings):
        study.study.set_user_attr("winner", outcome.winner.number)
        if not faults:
            assert study.artifacts is not None
            with log.run.folder() as folder:
                copy_study(study.study, study.artifacts, folder / runs.STUDY_COPY)
            if recorder.had_faults:  # a request whose answer was lost may have left a second run
                cleanup.settle(log.run, study.job, outcome.trials, study.run_ids())
    if job.options.log == "top":
        with optional("best trials' meta-features", outcome.warnings):
            best = best_first(outcome.trials, job.session.task.objective.greater_is_better)[:_TOP_TRIALS]
            for trial in {at.number: at for at in [outcome.winner, *best]}.values():
                if trial.number in recorder.run_ids and trial.ensemble is not None:
                    log.log_features(trial, recorder.run_ids[trial.number])
