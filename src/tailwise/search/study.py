"""The stored Optuna study, which the dashboard opens."""

import datetime
from typing import Any

import optuna
from optuna.trial import TrialState

from tailwise.runtime.errors import InputError
from tailwise.search.proposer import distributions, quiet_optuna
from tailwise.search.session import Session
from tailwise.search.trial import Trial


class StoredStudy:
    """Trials are added when they end, so an interrupted search leaves none of them running."""

    def __init__(self, storage: str | None, name: str, session: Session) -> None:
        """With no `storage`, the study stays in memory."""
        self._distributions = distributions(session.space)
        objective = session.task.objective
        direction: Any = "maximize" if objective.greater_is_better else "minimize"
        with quiet_optuna():
            try:
                self.study = optuna.create_study(storage=_open(storage), study_name=name, direction=direction)
            except optuna.exceptions.DuplicatedStudyError:
                raise InputError(f"A study named {name!r} exists already. Give --study another name.") from None
        self.study.set_user_attr("metric", objective.name)
        self.study.set_user_attr("target", session.dataset.target)

    def name_winner(self, trial: Trial) -> None:
        self.study.set_user_attr("winner", trial.number)

    def add(self, trial: Trial, attributes: dict[str, Any]) -> None:
        if trial.ensemble is None:
            attributes = attributes | {"error": trial.error}
        else:
            used = {name: weight for name, weight in trial.ensemble.named_weights.items() if weight}
            attributes = attributes | trial.ensemble.scores | trial.facts | {"weights": used}
        frozen = optuna.trial.create_trial(
            state=TrialState.FAIL if trial.value is None else TrialState.COMPLETE,
            value=trial.value,
            params=trial.params,
            distributions={axis: self._distributions[axis] for axis in trial.params},
            user_attrs=attributes | ({"blend": True} if trial.sources else {}),
            intermediate_values=dict(enumerate(trial.curve, start=1)),
        )
        frozen.datetime_start = datetime.datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.datetime.fromtimestamp(trial.ended)
        self.study.add_trial(frozen)


def _open(storage: str | None) -> optuna.storages.BaseStorage | None:
    if storage is None:
        return None
    # A dashboard that is reading holds SQLite's lock, and the default of 5 s is too short to wait it out.
    waiting = {"connect_args": {"timeout": 120}} if storage.startswith("sqlite") else {}
    try:
        return optuna.storages.RDBStorage(storage, engine_kwargs=waiting)
    except Exception as error:  # the drivers have no error type in common
        raise InputError(
            f"Cannot open the study storage ({type(error).__name__}: {str(error).splitlines()[0]}). "
            "--storage takes a database URL of its own, such as sqlite:///optuna.db."
        ) from error
