"""Check a batch of later rows against a model, and log that as a run of the model's version."""

import json
import os
import re
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModelInput

from tailwise.data.batches import Batch, load_batch
from tailwise.data.dataset import Dataset
from tailwise.evaluation.answers import Answers
from tailwise.evaluation.cases import Cases
from tailwise.evaluation.distributions import distribution_of
from tailwise.evaluation.monitoring.noise import Check
from tailwise.evaluation.monitoring.reference import check_batch
from tailwise.evaluation.scoring import class_cases, number_cases, scores_of, with_objectives
from tailwise.files.writing import check_output
from tailwise.jobs.options import MonitorOptions, checked_options
from tailwise.jobs.results import Monitoring
from tailwise.report.monitoring import monitoring_sections
from tailwise.report.page import render
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.inputs.frames import locate, suggest
from tailwise.runtime.model import Model
from tailwise.tracking import flavor, registry, runs, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.durable import cause
from tailwise.utils.notes import count, print_notes
from tailwise.utils.places import redact

_PAGE = "monitor.html"


def monitor(model_uri: str | os.PathLike[str], data: Any, *, verbose: bool = True, **options: Any) -> Monitoring:
    """Check whether later rows, and any outcomes among them, are still what a model was fitted for.

    Parameters
    ----------
    model_uri : str or path
        Such as "models:/NAME@champion".
    data : path or table
        The rows. The target may be absent, or empty where it is not known yet.
    verbose : bool
        Whether to show notes on standard error.
    **options
        Any option of `tailwise monitor`, such as `report="page.html"`.
    """
    found, faults = run_checks(os.fspath(model_uri), data, checked_options(MonitorOptions, options), verbose)
    for fault in faults:
        warnings.warn(fault, TailwiseWarning, stacklevel=2)
    return found


@client_settings()
def run_checks(uri: str, data: Any, options: MonitorOptions, verbose: bool) -> tuple[Monitoring, list[str]]:
    """The result, and what of it could not be written. A store that fails must not hide an alarm."""
    source = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if options.report is not None:
        check_output(Path(options.report), source, "--report")
    with flavor.fetched(uri := registry.pinned(uri)) as saved:
        model, model_id = saved.open(), saved.mlmodel.model_id
    time_column = _time_column(model, options.time_column)
    batch = load_batch(model, data, options.for_data(), options.target)
    checks, notes = check_batch(model, batch, time_column)
    if not checks:
        raise InputError(
            "Nothing can be checked, as this model keeps no record of its training rows. Fit it again, or score it on "
            "rows that have the target with tailwise evaluate."
        )
    found = _result(redact(uri), model, batch, checks, [*batch.notes, *notes])
    print_notes(found.notes, verbose)
    scores = {"these rows": found.metrics, "the fit": found.promised}
    sections = monitoring_sections(verdict(found), checks, scores, found.notes)
    shown = redact(source) if source else "a table in memory"
    page, faults = render(f"Monitoring {model.about['target']}", f"{found.model_uri} on {shown}", sections), []
    if options.report is not None:
        try:
            Path(options.report).write_text(page, "utf-8")
        except OSError as error:
            faults.append(f"Cannot write {options.report} ({cause(error)}).")
    try:
        with runs.Run(stores.connect(), "monitoring", options.experiment) as run:
            found = replace(found, run_id=run.id)
            _log(run, found, checks, page, shown)
            found.notes.extend(late := _tie(run, found, model_id))
        print_notes(late, verbose)
    except Exception as error:  # the verdict stands, whatever has failed
        faults.append(f"The run could not be logged ({cause(error)}).")
    found.notes.extend(faults)
    return found, faults


def verdict(found: Monitoring) -> str:
    basis = f"{count(found.rows, 'row')}, with {count(found.outcomes, 'outcome')}"
    return f"Alarm: {count(len(found.findings), 'finding')} on {basis}." if found.alarm else f"No alarm on {basis}."


def _time_column(model: Model, given: str | None) -> str | None:
    """As the model spells it. The model's own need not be a feature."""
    name, names = given or model.about.get("time_column"), model.schema.names
    at = locate([name], names)[0] if name else None
    if given and at is None:
        raise InputError(f"--time-column names {given!r}, which the model does not read. {suggest(given, names)}")
    return None if at is None else names[at]


def _result(uri: str, model: Model, batch: Batch, checks: list[Check], notes: list[str]) -> Monitoring:
    findings = [{key: at for key, at in vars(check).items() if key != "alarm"} for check in checks if check.alarm]
    rows, promised = batch.outcomes, model.about.get("reference", {}).get("scores", {})
    metrics = {} if rows is None else _scores(model, rows)
    return Monitoring(bool(findings), findings, uri, None, len(batch.X), len(rows or ()), metrics, promised, notes)


def _scores(model: Model, rows: Dataset) -> dict[str, float]:
    answers = Answers.of(model.answer(rows.X), model)
    found = {"model": replace(answers, exposure=model.exposures(rows.X), distribution=distribution_of(model, rows.X))}
    cases: Cases
    with warnings.catch_warnings(action="ignore"):  # a small batch leaves some scores undefined
        if rows.classes is None:
            cases = number_cases(rows.y, rows.weight, found, caps=rows.caps)
        else:
            cases = class_cases(rows.classes[rows.y], rows.weight, found)
        cases, objectives, _ = with_objectives(cases, found, None, "")
        return scores_of(cases, "model", objectives)


def _log(run: runs.Run, found: Monitoring, checks: list[Check], page: str, source: str) -> None:
    counts = {"alarm": found.alarm, "findings": len(found.findings), "rows": found.rows, "outcomes": found.outcomes}
    tags = {"tailwise.alarm": found.alarm, "tailwise.model_uri": found.model_uri}
    run.log(params={"data.source": source}, metrics=runs.prefixed("monitor_", found.metrics | counts), tags=tags)
    with run.folder() as folder:
        (folder / _PAGE).write_text(page, "utf-8")
        runs.write_json(folder / "checks.json", [asdict(check) for check in checks])
    run.log_notes(found.notes)
    run.describe(f"{verdict(found)} Read `{_PAGE}` under Artifacts.")


def _tie(run: runs.Run, found: Monitoring, model_id: str | None) -> list[str]:
    """Make the model the run's input, and tell its version of the run. Gives a note if the user may not."""
    if (version := re.fullmatch(r"models:/([^/@]+)/(\d+)", found.model_uri)) is None:
        return []
    name, number = version.groups()
    run.log(tags={"tailwise.model_name": name, "tailwise.model_version": number})
    try:
        latest = json.dumps({"alarm": found.alarm, "run_id": run.id})
        run.client.set_model_version_tag(name, number, "tailwise.monitor", latest)
        if model_id:
            run.client.log_inputs(run.id, models=[LoggedModelInput(model_id)])
    except Exception as error:  # such as leave to read the model but not to tag it, or a server of MLflow 2
        return [f"Only its tags tie the run to the version ({cause(error)})."]
    return []
