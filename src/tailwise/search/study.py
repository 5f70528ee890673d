"""The stored Optuna study, which the dashboard opens."""

import contextlib
import datetime
import json
import shlex
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import optuna
from optuna.artifacts import FileSystemArtifactStore, upload_artifact
from optuna.distributions import CategoricalDistribution
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from tailwise.data.markdown import as_code
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import suggest
from tailwise.search.proposer import distributions, quiet_optuna
from tailwise.search.session import Session
from tailwise.search.trial import Trial

FORMAT_VERSION = 1
COLUMNS = "tailwise:columns"  # a trial's system attribute: the names of the columns that it weighted
JOB = "tailwise:job"  # the study's: its data and options
_BLEND = "blend"


class StoredStudy:
    """Trials are added when they end, so an interrupted search leaves none of them running."""

    def __init__(self, storage: str | None, name: str, session: Session) -> None:
        """With no `storage`, the study stays in memory, and has no notes or artifacts."""
        self._distributions, self._learners = distributions(session.space), session.space.learners
        self._distributions[self._learners] = CategoricalDistribution([*session.space.axes[self._learners], _BLEND])
        objective = session.task.objective
        direction: Any = "maximize" if objective.greater_is_better else "minimize"
        with _quiet():
            self._artifacts = None if storage is None else _Artifacts(artifact_folder(storage))
            try:
                self.study = optuna.create_study(storage=open_storage(storage), study_name=name, direction=direction)
            except optuna.exceptions.DuplicatedStudyError:
                raise InputError(f"A study named {name!r} exists already. Give --study another name.") from None
            self.study.set_metric_names([objective.name])
        self.study.set_user_attr("metric", objective.name)
        self.study.set_user_attr("target", session.dataset.target)

    def remember(self, job: dict[str, Any]) -> None:
        """Keep what `remembered` gives back. It must be plain JSON."""
        self.study._storage.set_study_system_attr(self.study._study_id, JOB, job | {"format": FORMAT_VERSION})

    def name_winner(self, trial: Trial) -> None:
        self.study.set_user_attr("winner", trial.number)

    def add(self, trial: Trial, attributes: dict[str, Any], link: str | None = None) -> None:
        """`link` leads to the trial's MLflow run."""
        params, hidden = trial.params, {}
        if trial.ensemble is None:
            attributes = attributes | {"error": trial.error}
        else:
            used = {name: weight for name, weight in trial.ensemble.named_weights.items() if weight}
            attributes = attributes | trial.ensemble.scores | trial.facts | {"weights": used}
            hidden = {COLUMNS: list(trial.sources or trial.ensemble.columns)}
            hidden |= {} if self._artifacts is None else self._artifacts.store("weights.json", used)
        if trial.sources:
            # The dashboard plots only the params that every trial has.
            params = next(iter(trial.sources.values())) | {self._learners: _BLEND}
        frozen = optuna.trial.create_trial(
            state=TrialState.FAIL if trial.value is None else TrialState.COMPLETE,
            value=trial.value,
            params=params,
            distributions={axis: self._distributions[axis] for axis in params},
            user_attrs=attributes | ({"blend": True} if trial.sources else {}),
            system_attrs=hidden,
            intermediate_values=dict(enumerate(trial.curve, start=1)),
        )
        frozen.datetime_start = datetime.datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.datetime.fromtimestamp(trial.ended)
        trial_id = self.study._storage.create_new_trial(self.study._study_id, frozen)  # add_trial gives no id
        if self._artifacts is not None:
            _write_note(self.study, trial_id, _note(trial, self.study.study_name, link))

    def describe(self, note: str) -> None:
        from optuna_dashboard import save_note

        save_note(self.study, note)

    def copy_to(self, folder: Path) -> None:
        """Write `journal.log` and `artifacts/`, which `optuna-dashboard` opens as they are."""
        assert self._artifacts is not None
        (folder / "artifacts").mkdir(parents=True)
        source, storage = self.study, JournalStorage(JournalFileBackend(str(folder / "journal.log")))
        hidden = source._storage.get_study_system_attrs(source._study_id)
        with _quiet():
            copy = optuna.create_study(storage=storage, study_name=source.study_name, direction=source.direction)
        for key, value in source.user_attrs.items():
            copy.set_user_attr(key, value)
        trials = source.get_trials(deepcopy=False)
        ids = {trial._trial_id: storage.create_new_trial(copy._study_id, trial) for trial in trials}
        for key, value in hidden.items():
            storage.set_study_system_attr(copy._study_id, _renumbered(key, ids), value)
        for name in (name for trial in trials for name in _artifact_ids(trial)):
            (folder / "artifacts" / name).write_bytes((self._artifacts.folder / name).read_bytes())


def _renumbered(key: str, ids: dict[int, int]) -> str:
    """The dashboard keeps a trial's note in the study, under the trial's id, which differs in a copy."""
    match key.split(":", 2):
        case ["dashboard", number, rest] if number.isdecimal():
            return f"dashboard:{ids[int(number)]}:{rest}"
    return key


def _artifact_ids(trial: FrozenTrial) -> list[str]:
    return [key.removeprefix("artifacts:") for key in trial.system_attrs if key.startswith("artifacts:")]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    with quiet_optuna(), warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        yield


class _Artifacts:
    """Only a running trial can take an artifact, so a scratch one does, and passes on its pointer to the file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._scratch = optuna.create_study(sampler=optuna.samplers.RandomSampler())

    def store(self, name: str, content: Any) -> dict[str, Any]:
        """The system attributes that point to the file."""
        self.folder.mkdir(exist_ok=True)
        store = FileSystemArtifactStore(self.folder)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, name)).write_text(json.dumps(content, indent=1))
            upload_artifact(artifact_store=store, file_path=str(path), study_or_trial=self._scratch.ask())
        return self._scratch.get_trials(deepcopy=False)[-1].system_attrs


def _write_note(study: optuna.Study, trial_id: int, note: str) -> None:
    from optuna_dashboard import save_note

    save_note(optuna.Trial(study, trial_id), note)


def _note(trial: Trial, study: str, link: str | None) -> str:
    if trial.ensemble is None:
        lines = [str(trial.error)]
    else:
        lines = [f"{weight:.3f}  {label}" for label, _, weight in trial.ensemble.members]
        lines += ["", f"tailwise register --study {shlex.quote(study)} --trial {trial.number}"]
    return (f"[MLflow run]({link})\n\n" if link else "") + as_code(lines)


def artifact_folder(storage: str) -> Path:
    """Beside a SQLite file, and otherwise in the working folder."""
    beside = Path(storage.removeprefix("sqlite:///")).parent if storage.startswith("sqlite:///") else Path.cwd()
    return beside / "optuna-artifacts"


def open_storage(storage: str | None, *, create: bool = True) -> BaseStorage:
    if storage is None:
        return optuna.storages.InMemoryStorage()
    if not create and storage.startswith("sqlite:///") and not Path(storage.removeprefix("sqlite:///")).is_file():
        raise InputError(f"There is no study at {storage}. Run this where you ran the fit, or give --storage.")
    # A dashboard that is reading holds SQLite's lock, and the default of 5 s is too short to wait it out.
    waiting = {"connect_args": {"timeout": 120}} if storage.startswith("sqlite") else {}
    try:
        return optuna.storages.RDBStorage(storage, engine_kwargs=waiting)
    except Exception as error:  # the drivers have no error type in common
        raise InputError(
            f"Cannot open the study storage ({type(error).__name__}: {str(error).splitlines()[0]}). "
            "--storage takes a database URL of its own, such as sqlite:///optuna.db."
        ) from error


def remembered(storage: BaseStorage, name: str) -> tuple[optuna.Study, dict[str, Any]]:
    """A study, and the job that made it."""
    try:
        study = optuna.load_study(study_name=name, storage=storage)
    except KeyError:
        raise InputError(f"There is no study {name!r}. {suggest(name, optuna.get_all_study_names(storage))}") from None
    job = storage.get_study_system_attrs(study._study_id).get(JOB)
    if job is None:
        raise InputError(f"The study {name!r} was not made by tailwise fit, so its data is unknown.")
    if job["format"] > FORMAT_VERSION:
        raise InputError(f"The study {name!r} was made by a newer tailwise. Upgrade tailwise.")
    return study, job
