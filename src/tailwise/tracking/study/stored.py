"""The stored Optuna study: what the dashboard opens, and what a later search takes up."""

import contextlib
import datetime
import uuid
import warnings
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

from tailwise.ensembles.task import Task
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import suggest
from tailwise.search.axes import Range, distribution
from tailwise.search.presets import BINS, Params, in_play
from tailwise.search.space import Space
from tailwise.search.trial import Trial
from tailwise.tracking.study.artifacts import store_artifact, trial_note, write_trial_note
from tailwise.tracking.study.copies import finish_widening, widen
from tailwise.tracking.study.identity import differences
from tailwise.tracking.study.storage import OpenStudy
from tailwise.utils.describe import describe

FORMAT_VERSION = 2
_COLUMNS = "tailwise:columns"  # a trial's system attribute: the names of the columns that it weighted
JOB = "tailwise:job"  # the study's: its data and options. The first trial of each search holds a copy.
_ENQUEUED = "fixed_params"  # where `enqueue_trial` puts its params
_BLEND = "blend"
_ABANDONED = "The process that ran this trial ended before the trial did."


class StoredStudy:
    """A quick trial is added whole, in one transaction. A slow one is added as running, and filled in when it ends.

    Designs that a user enqueues while the search goes on arrive in the `inbox`.
    """

    def __init__(
        self, storage: BaseStorage | None, name: str, task: Task, space: Space, artifacts: Path | None = None
    ) -> None:
        """Opens the study or makes it. With no `storage` it stays in memory, and has no notes or artifacts."""
        self.name, self.artifacts, self._task, self._space = name, artifacts, task, space
        self._direction = "maximize" if task.objective.greater_is_better else "minimize"
        finish_widening(storage := storage or InMemoryStorage(), name)
        self.study = OpenStudy.create(storage, name, self._direction)
        self.inbox: deque[Params] = deque()
        self._distributions: dict[str, BaseDistribution] = {}
        self._ids: dict[int, int] = {}  # of the trials that are this search's to fill in, by number
        self.job: dict[str, Any] = {}
        self._keeper: int | None = None  # the trial with the copy

    def adopt(self, identity: dict[str, Any]) -> None:
        """Check that an existing study is this search's. Nothing is changed."""
        is_queue = all(trial.state == TrialState.WAITING for trial in self.study.get_trials())
        job = None if is_queue and JOB not in self.study.hidden() else _job(self.study)
        found = [] if job is None else differences(job["search"], identity, may_widen=True)
        if not found and self.study.direction.name.lower() != self._direction:
            found = [f"its direction is not to {self._direction}"]
        if found:
            raise InputError(
                f"The study {self.name!r} cannot be continued, because {'; '.join(found)}. Give the same as before, "
                "or give --study another name. Its lists of choices may only gain."
            )
        self.job = (job or {"id": uuid.uuid4().hex}) | {"search": identity, "space": self._space.labels}
        self.job["names"] = list(dict.fromkeys([*self.job.get("names", ()), self.name]))

    def begin(self) -> list[Trial]:
        """Fail any trial that something else has left running, and return the trials so far."""
        objective, held = self._task.objective, dict[str, BaseDistribution]()
        for trial in self.study.get_trials():
            held |= trial.distributions
        self._distributions = {axis: self._distribution(axis, held.get(axis)) for axis in self._space.axes}
        if wider := {axis: at for axis, at in self._distributions.items() if not _is_alike(at, held.get(axis, at))}:
            widen(self.study, wider)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self.study.set_metric_names([objective.name])
        self.study.set_user_attr("metric", objective.name)
        self.study.set_user_attr("target", self._task.dataset.target)
        for trial in self.study.get_trials(states=[TrialState.RUNNING]):
            self.study.storage.set_trial_user_attr(self.study.trial_id(trial.number), "error", _ABANDONED)
            self.study.storage.set_trial_state_values(self.study.trial_id(trial.number), TrialState.FAIL)
        trials = trials_of(self.study)
        self._ids = {at.number: self.study.trial_id(at.number) for at in trials if not at.is_finished}
        return trials

    def close(self, winner: int) -> None:
        """Name the winner, and put back the enqueued designs that the search did not come to."""
        self.study.set_user_attr("winner", winner)
        while self.inbox:
            self.study.enqueue_trial(self.inbox.popleft())

    def remember(self, **facts: Any) -> None:
        """Add to the study's `job`. The facts must be plain JSON."""
        self.job |= facts | {"format": FORMAT_VERSION}
        self.study.hide(JOB, self.job)

    def run_ids(self) -> dict[int, str | None]:
        return {at.number: at.user_attrs.get("mlflow_run_id") for at in self.study.get_trials()}

    def add(self, trial: Trial, run_id: str | None = None, link: str | None = None) -> None:
        """Running or finished. `link` leads to its MLflow run. After a failure, this may be called again."""
        study, frozen = self.study, self._frozen(trial, run_id)
        if self.job and self._keeper in (None, trial.number):
            self._keeper, frozen.system_attrs[JOB] = trial.number, self.job
        try:
            trial_id = self._ids[trial.number] if trial.number in self._ids else study.trial_id(trial.number)
        except KeyError:  # add_trial would not give the trial's id
            trial_id = self._ids[trial.number] = study.storage.create_new_trial(study.id, frozen)
        else:
            self._fill(trial.number, trial_id, frozen)
        if self.artifacts is not None and trial.is_finished:
            write_trial_note(study, trial_id, trial_note(trial, self.name, link))

    def _fill(self, number: int, trial_id: int, frozen: FrozenTrial) -> None:
        storage = self.study.storage
        if (stored := storage.get_trial(trial_id)).state.is_finished():
            return
        if stored.state == TrialState.WAITING:
            if number not in self._ids:  # enqueued just now, under a number that the search has given away
                self.inbox.append(stored.system_attrs.get(_ENQUEUED, {}))
            self._ids[number] = trial_id
            storage.set_trial_state_values(trial_id, TrialState.RUNNING)
        for axis in frozen.params.keys() - stored.params.keys():
            choices = frozen.distributions[axis]
            storage.set_trial_param(trial_id, axis, choices.to_internal_repr(frozen.params[axis]), choices)
        for key, value in frozen.user_attrs.items():
            storage.set_trial_user_attr(trial_id, key, value)
        for key, value in frozen.system_attrs.items():
            storage.set_trial_system_attr(trial_id, key, value)
        for step, score in frozen.intermediate_values.items():
            storage.set_trial_intermediate_value(trial_id, step, score)
        if frozen.state.is_finished():
            storage.set_trial_state_values(trial_id, frozen.state, frozen.values)

    def _distribution(self, axis: str, held: BaseDistribution | None) -> BaseDistribution:
        """One that the study's trials have keeps its choices, and their order."""
        choices = self._space.stored_choices()[axis]
        if isinstance(choices, Range):
            ends = [] if held is None else _members(held)
            return distribution(replace(choices, low=min([choices.low, *ends]), high=max([choices.high, *ends])))
        labels = [*choices, _BLEND] if axis == self._space.learners else choices
        return distribution(list(dict.fromkeys([*([] if held is None else _members(held)), *labels])))

    def _frozen(self, trial: Trial, run_id: str | None) -> FrozenTrial:
        params, pointers = in_play(trial.params), {}
        attributes: dict[str, Any] = {"origin": trial.origin} | ({} if run_id is None else {"mlflow_run_id": run_id})
        if trial.ensemble is not None:
            used = {name: weight for name, weight in trial.ensemble.named_weights.items() if weight}
            attributes |= trial.ensemble.scores | trial.facts | {"weights": used}
            state, pointers = TrialState.COMPLETE, {_COLUMNS: list(trial.sources or trial.ensemble.columns)}
            if self.artifacts is not None:
                with contextlib.suppress(OSError):  # the weights are in an attribute too, and the trial matters more
                    pointers |= store_artifact(self.artifacts, "weights.json", used)
        elif trial.error is not None:
            state, attributes["error"] = TrialState.FAIL, trial.error
        elif trial.pruned is not None:
            state, attributes["pruned"] = TrialState.PRUNED, trial.pruned
        else:
            state, attributes["design"] = TrialState.RUNNING, params
            if params.get(BINS, 1) > 1:  # a param cannot be taken back, and the design may reach fewer bins, or one
                certain = self._space.reached(params, 1)
                params = {axis: label for axis, label in params.items() if (axis, label) in certain.items()}
        if trial.sources:
            params, attributes[_BLEND] = {self._space.learners: _BLEND}, True
        frozen = optuna.trial.create_trial(
            state=state,
            value=trial.value,
            params=params,
            distributions={axis: self._distributions[axis] for axis in params},
            user_attrs=attributes,
            system_attrs=pointers,
            intermediate_values=dict(enumerate(trial.curve, start=1)),
        )
        frozen.datetime_start = datetime.datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.datetime.fromtimestamp(trial.ended) if trial.is_finished else None
        return frozen


def _members(held: Any) -> list[Any]:
    """The choices of a distribution or, of real numbers, the ends."""
    if isinstance(held, CategoricalDistribution):
        return list(held.choices)
    return list(range(held.low, held.high + 1)) if isinstance(held.low, int) else [held.low, held.high]


def _is_alike(one: BaseDistribution, other: BaseDistribution) -> bool:
    """Whether Optuna lets both stand for one param of a study."""
    return one == other if isinstance(one, CategoricalDistribution) else type(one) is type(other)


def trials_of(study: OpenStudy) -> list[Trial]:
    """The stored trials, ready to be restored."""
    frozen, trials = study.get_trials(), []
    for at in frozen:
        facts, ended = at.user_attrs, (at.datetime_complete or datetime.datetime.now()).timestamp()
        started = at.datetime_start.timestamp() if at.datetime_start else ended
        origin = facts.get("origin", _BLEND if _BLEND in facts else "sampler")
        trial = Trial(at.number, {} if facts.get("error") == _ABANDONED else at.params, started, ended, origin=origin)
        if not at.state.is_finished():
            trial = replace(trial, params=at.system_attrs.get(_ENQUEUED, {}), origin="user")
        elif at.value is not None and (names := at.system_attrs.get(_COLUMNS)):
            curve = [value for _, value in sorted(at.intermediate_values.items())]
            trial = replace(
                trial,
                value=at.value,
                curve=curve,
                names=names,
                facts={key: facts[key] for key in facts.keys() & {"layer_scores"}},
            )
            if _BLEND in facts:
                sources = {name: frozen[int(name.partition(".")[0].removeprefix("trial_"))].params for name in names}
                trial = replace(trial, params={}, sources=sources)
        elif "pruned" in facts:
            trial = replace(trial, pruned=facts["pruned"])
        elif "error" in facts:
            trial = replace(trial, error=facts["error"])
        else:
            trial = replace(trial, params={}, error="This trial was not run by tailwise.")
        trials.append(trial)
    return trials


def remembered(storage: BaseStorage, name: str) -> tuple[OpenStudy, dict[str, Any]]:
    """A study, and the job that made it."""
    finish_widening(storage, name)
    try:
        study = OpenStudy(storage, name)
    except KeyError:
        raise InputError(f"There is no study {name!r}. {suggest(name, optuna.get_all_study_names(storage))}") from None
    return study, _job(study)


def held_job(study: OpenStudy) -> dict[str, Any] | None:
    """Optuna's dashboard drops a study's system attributes as it renames it, and keeps those of its trials."""
    if (job := study.hidden().get(JOB)) is not None:
        return job
    return next((at.system_attrs[JOB] for at in reversed(study.get_trials()) if JOB in at.system_attrs), None)


def _job(study: OpenStudy) -> dict[str, Any]:
    if (job := held_job(study)) is None:
        raise InputError(f"The study {study.study_name!r} was not made by tailwise fit. Give --study another name.")
    if job["format"] > FORMAT_VERSION:
        raise InputError(f"The study {study.study_name!r} was made by a newer tailwise. Upgrade tailwise.")
    return _from_format_1(job) if job["format"] == 1 else job


def _from_format_1(job: dict[str, Any]) -> dict[str, Any]:
    """Such a study took its table literally, its target to be in proportion to any exposure, and no renewals."""
    power = None if job["options"]["exposure"] is None else 1.0
    search = job["search"] | {"settings": job["search"]["settings"] | describe({"exposure_power": power})}
    options = job["options"] | {"literal": True, "exposure_power": power}
    if options.get("group") and options.get("time_column"):
        options["split"] = "new-groups"
    return job | {"options": options, "search": search}
