"""What the dashboard shows beside a study's trials: notes and artifacts."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

import optuna
from optuna.artifacts import FileSystemArtifactStore, upload_artifact
from optuna.storages import InMemoryStorage

from tailwise.search.trial import Trial
from tailwise.tracking.study.storage import OpenStudy
from tailwise.utils.escaping import as_code


def store_artifact(folder: Path, name: str, content: Any) -> dict[str, Any]:
    """Write JSON, and return the system attributes that make it a trial's.

    Only a running trial can take an artifact, so a scratch one does, and passes on its pointer to the file.
    """
    folder.mkdir(exist_ok=True)
    study = OpenStudy.create(InMemoryStorage(), "scratch", "minimize")
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, name)).write_text(json.dumps(content, indent=1))
        upload_artifact(artifact_store=FileSystemArtifactStore(folder), file_path=str(path), study_or_trial=study.ask())
    return study.trials[0].system_attrs


def write_note(about: optuna.Study | optuna.Trial, note: str) -> None:
    from optuna_dashboard import save_note

    save_note(about, note)


def write_trial_note(study: OpenStudy, trial_id: int, note: str) -> None:
    """By way of a scratch study, since the dashboard reads all of a study's notes, twice, to save one."""
    scratch = OpenStudy.create(InMemoryStorage(), "scratch", "minimize")
    write_note(scratch.ask(), note)
    for key, value in scratch.hidden().items():
        study.hide(renumbered(key, {scratch.trial_id(0): trial_id}), value)


def renumbered(key: str, ids: dict[int, int]) -> str:
    """The dashboard keeps a trial's note in the study, under the trial's id, which differs in a copy."""
    match key.split(":", 2):
        case ["dashboard", number, rest] if number.isdecimal():
            return f"dashboard:{ids[int(number)]}:{rest}"
    return key


def register_command(study: str) -> str:
    return f"tailwise register --study {shlex.quote(study)} --trial"


def trial_note(trial: Trial, study: str, link: str | None) -> str:
    if trial.ensemble is None:
        lines = [str(trial.error or trial.pruned)]
    else:
        lines = [f"{weight:.3f}  {label}" for label, _, weight in trial.ensemble.members]
        lines += ["", f"{register_command(study)} {trial.number}"]
    return (f"[MLflow run]({link})\n\n" if link else "") + as_code(lines)
