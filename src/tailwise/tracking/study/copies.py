"""Copy a study: to files that a run keeps, and onto itself, which is the only way to give an axis more choices."""

import contextlib
import copy
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import BaseJournalBackend, JournalFileBackend

from tailwise.tracking.study.artifacts import renumbered
from tailwise.tracking.study.storage import OpenStudy, check_free

_SPARE = "{} (being widened)"
_IS_WHOLE = "tailwise:is_whole"


class _Buffer(BaseJournalBackend):
    """A journal file would be locked and synced for each entry."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def copy_to_folder(source: OpenStudy, artifacts: Path, folder: Path) -> None:
    """Write `journal.log` and `artifacts/`, which `optuna-dashboard` opens as they are."""
    (folder / "artifacts").mkdir(parents=True)
    _copy(source, JournalStorage(buffer := _Buffer()), source.study_name, {})
    JournalFileBackend(str(folder / "journal.log")).append_logs(buffer.logs)
    for kind, _, name in (key.partition(":") for trial in source.get_trials() for key in trial.system_attrs):
        if kind == "artifacts":
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # the study began in another folder
                shutil.copyfile(artifacts / name, folder / "artifacts" / name)


def widen(study: OpenStudy, distributions: Mapping[str, BaseDistribution]) -> None:
    """Of the study and its spare, one is whole at every moment. The caller has claimed the study."""
    _delete(study.storage, name := _SPARE.format(study.study_name))
    (spare := _copy(study, study.storage, name, distributions)).hide(_IS_WHOLE, True)
    _move(spare, study.study_name)
    study.reopen()


def finish_widening(storage: BaseStorage, name: str) -> None:
    """If a kill has come in the middle of it."""
    try:
        spare = OpenStudy(storage, _SPARE.format(name))
    except KeyError:
        return
    if spare.hidden().get(_IS_WHOLE):
        check_free(spare)
        _move(spare, name)


def _move(spare: OpenStudy, name: str) -> None:
    _delete(spare.storage, name)
    _copy(spare, spare.storage, name, {})
    _delete(spare.storage, spare.study_name)


def _delete(storage: BaseStorage, name: str) -> None:
    with contextlib.suppress(KeyError):
        optuna.delete_study(study_name=name, storage=storage)


def _copy(
    source: OpenStudy, storage: BaseStorage, name: str, distributions: Mapping[str, BaseDistribution]
) -> OpenStudy:
    target, ids = OpenStudy.create(storage, name, source.direction), {}
    for trial in map(copy.copy, source.get_trials()):
        trial.distributions = {axis: distributions.get(axis, old) for axis, old in trial.distributions.items()}
        ids[source.trial_id(trial.number)] = storage.create_new_trial(target.id, trial)
    for key, value in source.user_attrs.items():
        target.set_user_attr(key, value)
    for key, value in source.hidden().items():
        if key != _IS_WHOLE:
            target.hide(renumbered(key, ids), value)
    return target
