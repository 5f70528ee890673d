"""What the dashboard shows beside a study's trials, notes and artifacts; and a copy of it all as files."""

import contextlib
import json
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

import optuna
from optuna.artifacts import FileSystemArtifactStore, upload_artifact
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from tailwise.search.proposer import quiet_optuna
from tailwise.search.trial import Trial
from tailwise.tracking.study.storage import OpenStudy
from tailwise.utils.escaping import as_code


def store_artifact(folder: Path, name: str, content: Any) -> dict[str, Any]:
    """Write JSON, and return the system attributes that make it a trial's.

    Only a running trial can take an artifact, so a scratch one does, and passes on its pointer to the file.
    """
    folder.mkdir(exist_ok=True)
    with quiet_optuna(), tempfile.TemporaryDirectory() as scratch:
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
        (path := Path(scratch, name)).write_text(json.dumps(content, indent=1))
        upload_artifact(artifact_store=FileSystemArtifactStore(folder), file_path=str(path), study_or_trial=study.ask())
    return study.trials[0].system_attrs


def write_note(about: optuna.Study | optuna.Trial, note: str) -> None:
    from optuna_dashboard import save_note

    save_note(about, note)


def trial_note(trial: Trial, study: str, link: str | None) -> str:
    if trial.ensemble is None:
        lines = [str(trial.error)]
    else:
        lines = [f"{weight:.3f}  {label}" for label, _, weight in trial.ensemble.members]
        lines += ["", f"tailwise register --study {shlex.quote(study)} --trial {trial.number}"]
    return (f"[MLflow run]({link})\n\n" if link else "") + as_code(lines)


def copy_study(source: OpenStudy, artifacts: Path, folder: Path) -> None:
    """Write `journal.log` and `artifacts/`, which `optuna-dashboard` opens as they are."""
    (folder / "artifacts").mkdir(parents=True)
    storage = JournalStorage(JournalFileBackend(str(folder / "journal.log")))
    with quiet_optuna():
        optuna.create_study(storage=storage, study_name=source.study_name, direction=source.direction)
    copy, trials = OpenStudy(storage, source.study_name), source.get_trials()
    for key, value in source.user_attrs.items():
        copy.set_user_attr(key, value)
    ids = {source.trial_id(trial.number): storage.create_new_trial(copy.id, trial) for trial in trials}
    for key, value in source.hidden().items():
        copy.hide(_renumbered(key, ids), value)
    for kind, _, name in (key.partition(":") for trial in trials for key in trial.system_attrs):
        if kind == "artifacts":
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # the study began in another folder
                shutil.copyfile(artifacts / name, folder / "artifacts" / name)


def _renumbered(key: str, ids: dict[int, int]) -> str:
    """The dashboard keeps a trial's note in the study, under the trial's id, which differs in a copy."""
    match key.split(":", 2):
        case ["dashboard", number, rest] if number.isdecimal():
            return f"dashboard:{ids[int(number)]}:{rest}"
    return key
