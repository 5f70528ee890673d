"""Rebuild any trial of a stored study, and register it."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial

from tailwise.checks import whole_number
from tailwise.data.notes import print_notes
from tailwise.example import MODEL_NAME, synthetic_claims
from tailwise.jobs.fit import prepare
from tailwise.jobs.options import fit_options
from tailwise.jobs.publishing import FitResult, log_settings, publish
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import listed
from tailwise.search.presets import Params
from tailwise.search.study import COLUMNS, open_storage, remembered
from tailwise.tracking import links, registry, runs, stores


def register(
    study: str, trial: int, *, data: Any = None, storage: str | None = None, verbose: bool = True, **options: Any
) -> FitResult:
    """Rebuild one trial of a study that `fit` made, and register it as the next version and the challenger.

    Parameters
    ----------
    study : str
        The study's name.
    trial : int
        The trial's number, as the dashboard shows it.
    data : path or table, optional
        The training rows, if the file has moved or they came from memory. They must be the same rows.
    storage : str, optional
        The study's database, if it is not `optuna.db` in the working folder.
    verbose : bool
        Whether to show notes on standard error.
    **options
        Another `name`; a `test` file that has moved; and any option of the fit that was a Python object, which a
        study cannot keep.
    """
    url = stores.study_storage(storage)
    stored, job = remembered(open_storage(url, create=False), study)
    trials = stored.get_trials(deepcopy=False)
    chosen = _complete(trials, whole_number(trial, "trial", 0))
    options = {name: value for name, value in options.items() if value is not None}
    if lost := [name for name in job["objects"] if name not in options]:
        raise InputError(
            f"The fit got {listed(lost)} as Python objects, which a study cannot keep. Give the same again: "
            f"tailwise.register({study!r}, {trial}, {lost[0]}=...)."
        )
    for name, path in (
        ("data", job["source"] if data is None else None),
        ("test", (job["options"] | options).get("test")),
    ):
        if isinstance(path, str) and not Path(path).exists():
            raise InputError(f"There is no file {path!r}, which the study read. Give its new place with --{name}.")
    given = replace(fit_options(job["options"] | options), time=None, trials=1, max_latency=None)
    if data is None and job["source"] is None and job["options"]["name"] != MODEL_NAME:
        raise InputError("The study's rows came from memory. Give the same rows again, with data= or --data.")
    source = data if data is not None else job["source"] or synthetic_claims()
    session, notes = prepare(source, given, time.monotonic())
    if session.dataset.digest != job["digest"]:
        raise InputError(
            f"These are not the rows that the study searched: their digest is {session.dataset.digest[:12]} for "
            f"{len(session.dataset):,} rows, and was {job['digest'][:12]} for {job['rows']:,}. Give the original "
            "with --data, or run tailwise fit on these."
        )
    if verbose:
        print_notes(notes)

    name = registry.model_name(given.name, session.dataset.source, session.dataset.target)
    given = replace(given, name=name, study=study, storage=url)
    with session.workers() as runner, runs.ParentRun(session, f"{study}, trial {trial}", given.experiment) as run:
        log_settings(run, given, search_run=stored.user_attrs["mlflow_run_id"])
        run.describe(f"Rebuilt from its [trial in the Optuna dashboard]({links.study_url(study, trial)}).")
        outcome = session.rebuild(runner, trial, _designs(chosen, trials), blend="blend" in chosen.user_attrs)
        assert chosen.value is not None and outcome.winner.value is not None
        if not math.isclose(outcome.winner.value, chosen.value, rel_tol=1e-6):
            outcome.warnings.append(
                f"Rebuilt, the trial scores {outcome.winner.value:.6g}, against {chosen.value:.6g} in the study. "
                "The machine, or the versions of tailwise or its learners, may differ."
            )
        return replace(publish(run, session, runner, outcome, given, notes, verbose), trials=len(trials))


def _complete(trials: list[FrozenTrial], number: int) -> FrozenTrial:
    if number >= len(trials):
        raise InputError(f"The study has no trial {number}; its trials are 0 to {len(trials) - 1}.")
    if trials[number].value is None:
        raise InputError(f"Trial {number} failed, so choose another. {trials[number].user_attrs.get('error', '')}")
    return trials[number]


def _designs(trial: FrozenTrial, trials: list[FrozenTrial]) -> dict[str, tuple[Params, str]]:
    """For each of the trial's columns, the design that it comes from and its name there."""
    names = trial.system_attrs[COLUMNS]
    if "blend" not in trial.user_attrs:
        return {name: (trial.params, name) for name in names}
    origins = {name: name.removeprefix("trial_").partition(".") for name in names}
    return {name: (trials[int(number)].params, own) for name, (number, _, own) in origins.items()}
