"""Rebuild any trial of a stored study, and register it."""

import math
import time
from dataclasses import replace
from typing import Any

from tailwise.data.loading import load_dataset, load_test
from tailwise.example import MODEL_NAME, synthetic_claims
from tailwise.jobs.comparing import read_for_both
from tailwise.jobs.options import FitOptions, fit_options
from tailwise.jobs.preparing import earlier_model, review, warm_dataset, warnings_as_notes, with_names
from tailwise.jobs.promotion import Rules
from tailwise.jobs.publishing import publish
from tailwise.jobs.results import FitResult
from tailwise.jobs.resuming import as_begun
from tailwise.jobs.stopping import Stop
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.search.finishing import build_model
from tailwise.search.running import rebuild_trial
from tailwise.search.setup import set_up, workers
from tailwise.search.trial import Trial
from tailwise.tracking import links, preflight, runs
from tailwise.tracking.client_settings import client_settings
from tailwise.tracking.search_log import SearchLog
from tailwise.tracking.study.identity import data_difference, identity
from tailwise.tracking.study.storage import open_storage
from tailwise.tracking.study.stored import remembered, trials_of
from tailwise.utils.checks import whole_number
from tailwise.utils.notes import print_notes
from tailwise.utils.places import is_masked, local_path, redact, split_query, study_storage
from tailwise.utils.tags import tags_by_key


@client_settings()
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
        Another `name`, `tag` or `description`; a `test` file that has moved; and any option of the fit that was a
        Python object, which a study cannot keep.
    """
    url = study_storage(storage)
    stored, record = remembered(open_storage(url, create=False), study)
    trials = trials_of(stored)
    chosen = _complete(trials, whole_number(trial, "trial", 0))
    options = {name: value for name, value in options.items() if value is not None}
    if lost := [name for name in record["objects"] if name not in (*options, "sampler", "enqueue")]:
        raise InputError(
            f"The fit got {listed(lost)} as Python objects, which a study cannot keep. Give the same again: "
            f"tailwise.register({study!r}, {trial}, {lost[0]}=...)."
        )
    source, given = _as_before(record, data, options)
    earlier, settings = earlier_model(replace(given, study=study, storage=url))
    with warnings_as_notes() as warned:
        if earlier is None:
            dataset = load_dataset(source, settings.target, settings)
        else:
            dataset = warm_dataset(source, settings, earlier)
        rows = read_for_both(settings.test, settings, dataset.schema, None) if settings.promote else settings.test
        test = None if rows is None else load_test(rows, dataset, settings)
        task, space, budget = set_up(dataset, settings, time.monotonic(), settings.held_share, test)
    if dataset.digest != record["search"]["digest"]:
        difference = data_difference(record["search"], identity(task, settings, settings.held_share))
        raise InputError(
            f"These are not the rows that the study searched: {difference}. "
            "Give the original with --data, or run tailwise fit on these."
        )
    notes, drift = review(task, space, settings, earlier, warned)
    settings = with_names(settings, task, record)
    print_notes(notes, verbose)

    client = preflight.connect_to_register(str(settings.name))
    with (
        Stop(),
        workers(task, space, settings, *settings.disk_cache) as runner,
        runs.Run(client, f"{study}, trial {trial}", settings.experiment) as run,
    ):
        preflight.log_first_artifact(run, notes)
        tags = {"optuna.storage": redact(url), "tailwise.search_run": stored.user_attrs["mlflow_run_id"]}
        log = SearchLog(run, task, study, tags)
        log.log_settings(settings.as_logged(), space)
        origin = f"Rebuilt from its [trial in the Optuna dashboard]({links.study_url(study, trial)})."
        run.describe(settings.description, origin, tags=tags_by_key(settings.tag))
        outcome = build_model(task, runner, budget, rebuild_trial(task, space, runner, chosen), None)
        assert chosen.value is not None and outcome.winner.ensemble is not None
        value = outcome.winner.ensemble.scores[task.objective.name]
        if not math.isclose(value, chosen.value, rel_tol=1e-6):
            outcome.warnings.append(
                f"Rebuilt, the trial scores {value:.6g}, against {chosen.value:.6g} in the study. "
                "The machine, or the versions of tailwise or its learners, may differ."
            )
        rules = Rules(rows, settings, settings.metric, settles_goal=False) if settings.promote else None
        result = publish(task, space.traits, runner, budget, outcome, log, settings, notes, drift, verbose, rules)
    return replace(result, trials=len(trials))


def _complete(trials: list[Trial], number: int) -> Trial:
    if number >= len(trials):
        raise InputError(f"The study has no trial {number}; its trials are 0 to {len(trials) - 1}.")
    if (chosen := trials[number]).value is None:
        ending = "failed" if chosen.error else "was pruned" if chosen.pruned else "has not finished"
        raise InputError(f"Trial {number} {ending}, so choose another. {chosen.error or chosen.pruned or ''}")
    return trials[number]


def _as_before(record: dict[str, Any], data: Any, changed: dict[str, Any]) -> tuple[Any, FitOptions]:
    """The rows and the options that the study remembers, with no limits."""
    given, source = record["options"] | changed, record["source"] if data is None else data
    for name, path in (("data", source), ("test", given.get("test"))):
        if not isinstance(path, str):
            continue
        if is_masked(split_query(path)[0]):
            raise InputError(f"The study keeps no password, so give the address {path!r} again with --{name}.")
        if (file := local_path(path)) is not None and not file.exists():
            raise InputError(f"There is no file {path!r}, which the study read. Give its new place with --{name}.")
    if source is None and record["options"]["name"] != MODEL_NAME:
        raise InputError("The study's rows came from memory. Give the same rows again, with data= or --data.")
    unlimited = replace(
        fit_options(given), time=None, trials=1, max_latency=None, max_fit_time=None, sampler="tpe", enqueue=None
    )
    return synthetic_claims() if source is None else source, as_begun(unlimited, record)
