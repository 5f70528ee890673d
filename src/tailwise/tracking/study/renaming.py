"""The dashboard renames a study by copying its trials and notes, and deleting it. This carries over the rest."""

import contextlib
from collections.abc import Iterator

import optuna
from optuna.storages import BaseStorage

from tailwise.tracking.study.artifacts import register_command
from tailwise.tracking.study.storage import OpenStudy, check_free
from tailwise.tracking.study.stored import JOB, held_job


@contextlib.contextmanager
def renaming(storage: BaseStorage, old: str, new: str) -> Iterator[None]:
    """Around the dashboard's own work, which may fail. A study that is being searched is refused."""
    check_free(study := OpenStudy(storage, old))
    kept = {key: value for key, value in study.hidden().items() if not key.startswith("dashboard:")}
    if (job := held_job(study)) is not None:
        kept[JOB] = job | {"names": list(dict.fromkeys([*job.get("names", ()), old]))}
    yield
    if old in optuna.get_all_study_names(storage):
        return
    study, before, after = OpenStudy(storage, new), register_command(old), register_command(new)
    for key, value in study.hidden().items():
        if isinstance(value, str) and before in value:
            kept[key] = value.replace(before, after)
    for key, value in kept.items():
        study.hide(key, value)


def study_id(storage: BaseStorage, name: str) -> int:
    """Of the study that has this name, or once had it. Raises KeyError if there is none."""
    with contextlib.suppress(KeyError):
        return storage.get_study_id_from_name(name)
    for other in reversed(optuna.get_all_study_names(storage)):
        study = OpenStudy(storage, other)
        if "mlflow_run_id" in study.user_attrs and name in (held_job(study) or {}).get("names", ()):
            return study.id
    raise KeyError(name)
