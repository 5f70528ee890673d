"""The two records of a search, its study and its MLflow run: opened together, linked, and closed."""

import contextlib
import shlex
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from tailwise.ensembles.task import Task
from tailwise.jobs.options import FitOptions, storable
from tailwise.jobs.publishing import optional
from tailwise.jobs.results import FitResult
from tailwise.search.finishing import Outcome
from tailwise.search.space import Space
from tailwise.search.trial import Trial, best_first
from tailwise.tracking import cleanup, links, preflight, runs, stores
from tailwise.tracking.recorder import Recorder
from tailwise.tracking.search_log import STUDY_ID, SearchLog
from tailwise.tracking.study.artifacts import write_note
from tailwise.tracking.study.copies import copy_to_folder
from tailwise.tracking.study.identity import identity
from tailwise.tracking.study.storage import artifact_folder, claimed, open_storage
from tailwise.tracking.study.stored import StoredStudy
from tailwise.utils.durable import before_the_work, patiently
from tailwise.utils.notes import count, print_notes
from tailwise.utils.places import redact
from tailwise.utils.tags import tags_by_key

_TOP_TRIALS = 5


@dataclass(frozen=True)
class Records:
    """`earlier` are the trials that the study holds already. Those numbered `unlogged` have no runs."""

    study: StoredStudy
    log: SearchLog
    recorder: Recorder
    earlier: list[Trial]
    unlogged: set[int]
    _writers: list[threading.Thread]

    @contextlib.contextmanager
    def recording(self, restored: Sequence[Trial]) -> Iterator[Recorder]:
        with self.recorder:
            self._writers.extend(self.recorder.threads)
            for number in sorted(self.unlogged):
                self.recorder.finished(restored[number], stored=True)
            yield self.recorder

    def add_outcome(self, task: Task, options: FitOptions, outcome: Outcome) -> None:
        """Mark the winner, and copy the study to the run. What could not be written joins the outcome's warnings."""
        study, log, recorder = self.study, self.log, self.recorder
        outcome.warnings.extend(faults := recorder.warnings)
        if not recorder.has_study:
            return
        with optional("study's winner or its copy", outcome.warnings):
            study.close(outcome.winner.number)
            if not faults:
                assert study.artifacts is not None
                with log.run.folder() as folder:
                    copy_to_folder(study.study, study.artifacts, folder / runs.STUDY_COPY)
                if recorder.had_faults:  # a request whose answer was lost may have left a second run
                    cleanup.settle(log.run, study.job, outcome.trials, study.run_ids())
        if options.log == "top":
            with optional("best trials' meta-features", outcome.warnings):
                best = best_first(outcome.trials, task.objective.greater_is_better)[:_TOP_TRIALS]
                for trial in {at.number: at for at in [outcome.winner, *best]}.values():
                    if trial.number in recorder.run_ids and trial.ensemble is not None:
                        log.log_features(trial, recorder.run_ids[trial.number])

    def add_result(self, result: FitResult) -> None:
        with optional("study's record of the result", result.notes):
            record = None if result.interrupted else asdict(result)
            patiently(lambda: self.study.remember(result=record), None if self.recorder.has_study else 0)


@contextlib.contextmanager
def open_records(
    task: Task, space: Space, options: FitOptions, notes: list[str], verbose: bool, under: runs.Run | None
) -> Iterator[Records]:
    """Make or continue the study that `options` name, and start a run, perhaps `under` that of several targets."""
    name, url = str(options.study), str(options.storage)
    stores.check_apart(url)
    client = preflight.connect_to_register(str(options.name))  # first, so that a refusal leaves no study behind
    with contextlib.ExitStack() as stack:
        with before_the_work():
            study = StoredStudy(open_storage(url), name, task, space, artifact_folder(url))
            writers = stack.enter_context(claimed(study.study))
            study.adopt(identity(task, options, options.held_share))
            run = stack.enter_context(runs.Run(client, name, options.experiment, under))
            preflight.log_first_artifact(run, notes)
            tags = {STUDY_ID: study.job["id"], "optuna.storage": redact(url)}
            log = SearchLog(run, task, name, tags, features=options.log == "all")
            plain, objects = storable(options)
            experiments = list(dict.fromkeys([*study.job.get("experiments", []), run.experiment_id]))
            study.remember(
                source=task.dataset.source, options=plain, objects=objects, experiments=experiments, result=None
            )
            log.log_settings(options.as_logged(), space)
            earlier = study.begin()
            _link(study, run, options)
            with contextlib.suppress(Exception):  # on a shared server, others' runs may not be ours to close
                cleanup.close_abandoned(run)
            unlogged = cleanup.settle(run, study.job, earlier, study.run_ids())
        if verbose and earlier:
            print_notes([f"Continuing the study {name} after {count(len(earlier), 'trial')}."])
        elif verbose and under is None:
            print_notes([f"To continue this search later, add --study {shlex.quote(name)}"])
        yield Records(study, log, Recorder(study, log), earlier, unlogged, writers)


def _link(study: StoredStudy, run: runs.Run, options: FitOptions) -> None:
    ours = f"Read `report.html` under Artifacts. [Optuna dashboard]({links.study_url(study.name)})"
    run.describe(options.description, ours, tags=tags_by_key(options.tag))
    study.study.set_user_attr("mlflow_run_id", run.id)
    write_note(study.study, f"[MLflow run]({run.url()}), and its [report]({run.url()}/artifacts/report.html)")
