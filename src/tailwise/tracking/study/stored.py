"""The stored Optuna study: what the dashboard opens, and what a later search takes up."""

import contextlib
import datetime
import uuid
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

from tailwise.ensembles.task import Task
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import suggest
from tailwise.search.proposer import quiet_optuna
from tailwise.search.space import Space, distribution
from tailwise.search.trial import Trial
from tailwise.tracking.study.artifacts import store_artifact, trial_note, write_note
from tailwise.tracking.study.identity import differences
from tailwise.tracking.study.storage import OpenStudy
from tailwise.utils.describe import describe

FORMAT_VERSION = 2
_COLUMNS = "tailwise:columns"  # a trial's system attribute: the names of the columns that it weighted
_JOB = "tailwise:job"  # the study's: its data and options
_BLEND = "blend"
_ABANDONED = "The process that ran this trial ended before the trial did."


class StoredStudy:
    """A trial is added when it ends, in one transaction, so a search that is killed leaves none of them running."""

    def __init__(
        self, storage: BaseStorage | None, name: str, task: Task, space: Space, artifacts: Path | None = None
    ) -> None:
        """Opens the study or makes it. With no `storage` it stays in memory, and has no notes or artifacts."""
        self.name, self.artifacts, self._task, self._space = name, artifacts, task, space
        direction: Any = "maximize" if task.objective.greater_is_better else "minimize"
        storage = storage or InMemoryStorage()
        with quiet_optuna():
            optuna.create_study(storage=storage, study_name=name, direction=direction, load_if_exists=True)
        self.study = OpenStudy(storage, name)
        self.job: dict[str, Any] = {}

    def adopt(self, identity: dict[str, Any]) -> None:
        """Check that an existing study is this search's. Nothing is changed."""
        job = _job(self.study) if _JOB in self.study.hidden() or self.study.get_trials() else None
        if job is None:
            self.job = {"id": uuid.uuid4().hex, "search": identity, "space": self._space.labels}
            return
        if found := differences(job["search"], identity):
            raise InputError(
                f"The study {self.name!r} cannot be continued, because {'; '.join(found)}. Give the same as before, "
                "or give --study another name."
            )
        self.job = job

    def begin(self) -> list[Trial]:
        """Fail any trial that something else has left unfinished, and return the trials so far."""
        objective = self._task.objective
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self.study.set_metric_names([objective.name])
        self.study.set_user_attr("metric", objective.name)
        self.study.set_user_attr("target", self._task.dataset.target)
        for number in (trial.number for trial in self.study.get_trials() if not trial.state.is_finished()):
            self.study.storage.set_trial_user_attr(self.study.trial_id(number), "error", _ABANDONED)
            self.study.storage.set_trial_state_values(self.study.trial_id(number), TrialState.FAIL)
        return trials_of(self.study)

    def remember(self, **facts: Any) -> None:
        """Add to the study's `job`. The facts must be plain JSON."""
        self.job |= facts | {"format": FORMAT_VERSION}
        self.study.hide(_JOB, self.job)

    def run_ids(self) -> dict[int, str | None]:
        return {at.number: at.user_attrs.get("mlflow_run_id") for at in self.study.get_trials()}

    def add(self, trial: Trial, run_id: str | None = None, link: str | None = None) -> None:
        """`link` leads to the trial's MLflow run. After a failure, this may be called again."""
        try:
            trial_id = self.study.trial_id(trial.number)
        except KeyError:  # add_trial would not give the trial's id
            trial_id = self.study.storage.create_new_trial(self.study.id, self._frozen(trial, run_id))
        if self.artifacts is not None:
            write_note(optuna.Trial(self.study, trial_id), trial_note(trial, self.name, link))

    def _frozen(self, trial: Trial, run_id: str | None) -> FrozenTrial:
        space, params, pointers = self._space, trial.params, {}
        attributes: dict[str, Any] = {"origin": trial.origin} | ({} if run_id is None else {"mlflow_run_id": run_id})
        if trial.ensemble is None:
            attributes["error"] = trial.error
        else:
            used = {name: weight for name, weight in trial.ensemble.named_weights.items() if weight}
            attributes |= trial.ensemble.scores | trial.facts | {"weights": used}
            pointers = {_COLUMNS: list(trial.sources or trial.ensemble.columns)}
            if self.artifacts is not None:
                with contextlib.suppress(OSError):  # the weights are in an attribute too, and the trial matters more
                    pointers |= store_artifact(self.artifacts, "weights.json", used)
        if trial.sources:
            params, attributes[_BLEND] = {space.learners: _BLEND}, True
        known = {axis: distribution(list(space.axes[axis])) for axis in params}
        known[space.learners] = CategoricalDistribution([*space.axes[space.learners], _BLEND])
        frozen = optuna.trial.create_trial(
            state=TrialState.FAIL if trial.value is None else TrialState.COMPLETE,
            value=trial.value,
            params=params,
            distributions=known,
            user_attrs=attributes,
            system_attrs=pointers,
            intermediate_values=dict(enumerate(trial.curve, start=1)),
        )
        frozen.datetime_start = datetime.datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.datetime.fromtimestamp(trial.ended)
        return frozen


def trials_of(study: OpenStudy) -> list[Trial]:
    """The stored trials, ready to be restored."""
    frozen, trials = study.get_trials(), []
    for at in frozen:
        names, sources = at.system_attrs.get(_COLUMNS, []), None
        if _BLEND in at.user_attrs:
            sources = {name: frozen[int(name.partition(".")[0].removeprefix("trial_"))].params for name in names}
        ended = (at.datetime_complete or datetime.datetime.now()).timestamp()
        started = at.datetime_start.timestamp() if at.datetime_start else ended
        curve = [value for _, value in sorted(at.intermediate_values.items())]
        error = None if names else at.user_attrs.get("error", "This trial was not run by tailwise.")
        params, value = {} if sources else at.params, at.value if names else None
        trial = Trial(at.number, params, started, ended, None, value, curve, {}, error, sources=sources, names=names)
        trials.append(replace(trial, origin=at.user_attrs.get("origin", _BLEND if sources else "sampler")))
    return trials


def remembered(storage: BaseStorage, name: str) -> tuple[OpenStudy, dict[str, Any]]:
    """A study, and the job that made it."""
    try:
        study = OpenStudy(storage, name)
    except KeyError:
        raise InputError(f"There is no study {name!r}. {suggest(name, optuna.get_all_study_names(storage))}") from None
    return study, _job(study)


def _job(study: OpenStudy) -> dict[str, Any]:
    if (job := study.hidden().get(_JOB)) is None:
        raise InputError(f"The study {study.study_name!r} was not made by tailwise fit. Give --study another name.")
    if job["format"] > FORMAT_VERSION:
        raise InputError(f"The study {study.study_name!r} was made by a newer tailwise. Upgrade tailwise.")
    return _from_format_1(job) if job["format"] == 1 else job


def _from_format_1(job: dict[str, Any]) -> dict[str, Any]:
    """Such a study took its table literally, and its target to be in proportion to any exposure."""
    power = None if job["options"]["exposure"] is None else 1.0
    search = job["search"] | {"settings": job["search"]["settings"] | describe({"exposure_power": power})}
    return job | {"options": job["options"] | {"literal": True, "exposure_power": power}, "search": search}
