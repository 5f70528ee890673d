"""`tailwise evaluate`."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailwise.cli.output import given, given_params, interval_columns, job_setting, print_json, score_table
from tailwise.data.conform import hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.loading import load_dataset, load_for
from tailwise.data.options import DataOptions
from tailwise.data.streaming import read_numbers
from tailwise.evaluation.answers import Answers, ask, has_classes
from tailwise.evaluation.cases import Cases, Numbers
from tailwise.evaluation.class_samples import score_intervals
from tailwise.evaluation.comparison import compare
from tailwise.evaluation.distributions import distribution_of, up_to
from tailwise.evaluation.scoring import class_cases, number_cases, scores_of, with_objectives
from tailwise.evaluation.thresholds import match_thresholds
from tailwise.files.reading import read_table
from tailwise.files.sources import fetched
from tailwise.files.table import ReadHints, as_array
from tailwise.files.writing import check_output
from tailwise.jobs.goal import default_focus
from tailwise.jobs.options import from_text
from tailwise.report.page import render
from tailwise.report.verdict import errors_section, verdict_section
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.model import Model, RegressionModel
from tailwise.runtime.stakes import cost_columns, stakes
from tailwise.search.options import SearchOptions
from tailwise.tracking.flavor import load_any
from tailwise.utils.declare import flag
from tailwise.utils.notes import print_notes
from tailwise.utils.places import redact

_INHERITED = ("weight", "group", "missing")


def run(arguments: argparse.Namespace) -> None:
    report = None if arguments.report is None else Path(arguments.report)
    if report is not None:
        check_output(report, arguments.data, "--report")
    uris = [arguments.model_uri, *filter(None, [arguments.against])]
    if len(set(uris)) < len(uris):
        raise InputError("--against names the model itself. Give another version to compare it with.")
    models = {redact(uri): load_any(uri) for uri in uris}
    with fetched(arguments.data, whole=True) as path:  # once, as a query's rows may come in another order each time
        rows, found, level, notes = _answers(models, argparse.Namespace(**vars(arguments) | {"data": path}))
    cases, asked = _cases(rows, found, arguments), from_text("metric", arguments.metric)
    with job_setting():
        cases, objectives, of_scoring = with_objectives(cases, found, asked, "--metric")
    compared: Cases
    if isinstance(cases, Numbers):
        compared = replace(cases, answers=cases.answers | level)
    else:
        tuned = {name for name, answers in found.items() if answers.is_tuned}
        compared, matched = match_thresholds(cases, tuned, arguments.threshold)
        of_scoring += matched
    notes = [*rows.notes, *notes, *of_scoring]
    comparison, name = compare(compared), next(iter(models))
    scores = {at: scores_of(cases, at, objectives) for at in models}
    changed = [at for at in models if not np.array_equal(compared.answers[at], cases.answers[at])]
    as_compared = {at: scores_of(compared, at, objectives) for at in changed}
    intervals = {} if isinstance(cases, Numbers) else score_intervals(cases)
    print_notes(notes)
    metric = objectives[0].name if objectives else None
    basis = f"On {len(rows):,} rows" + (f", with {metric} first" if metric else "")
    if arguments.json:
        result = {"task": rows.task, "rows": len(rows), "metric": metric, "metrics": scores.pop(name), "notes": notes}
        result |= {"intervals": intervals} if intervals else {}
        for other, of_other in scores.items():
            gains = comparison.gains.to_dict("records")
            result["against"] = {"model_uri": other, "metrics": of_other, "as_compared": as_compared, "gains": gains}
        print_json(result)
    else:
        scores = {name: scores[name]} | interval_columns(intervals) | scores
        table = score_table(scores | {f"{at} as compared": of_model for at, of_model in as_compared.items()})
        print(f"{basis}:\n\n{table}", *["", *comparison.sentences], sep="\n")
    if report is not None:
        sections = [verdict_section(comparison, " ".join([f"{basis}.", *notes])), errors_section(compared)]
        page = render(f"Predicting {rows.target}", f"{name} on {redact(arguments.data)}", sections)
        try:
            report.write_text(page, "utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {report}: {error.strerror or error}. Give another --report.") from error


def _focus(models: dict[str, Any], asked: float | None) -> tuple[float, float, list[str]]:
    """The focus at which the models that can change theirs are scored, that at which they are compared, and notes."""
    own = {name: default_focus(model) if isinstance(model, Model) else 0.0 for name, model in models.items()}
    free = [name for name, at in models.items() if isinstance(at, RegressionModel) and at.dial and at.dial.rare]
    fixed, first = [name for name in models if name not in free], next(iter(models))
    focus = own[first] if asked is None else asked
    if asked is None and first in free and fixed and (level := own[fixed[0]]) != focus:
        return focus, level, [f"{fixed[0]} has no focus to set, so {first} is compared with it at focus {level:g}."]
    notes = []
    for name in (name for name in models if own[name] != focus and len(models) > 1):
        if name in fixed:
            notes.append(f"{name} has no focus to set. It is a fair rival only if it was weighted for focus {focus:g}.")
        elif asked is None:
            notes.append(f"{name} is scored at focus {focus:g}, like {first}, and not at its default.")
    return focus, focus, notes


def _answers(
    models: dict[str, Any], arguments: argparse.Namespace
) -> tuple[Dataset, dict[str, Answers], dict[str, Array], list[str]]:
    """The rows that have a target, each model's answers for them, any others to compare it by, and notes."""
    options, found, level, read = DataOptions(**given(arguments, DataOptions)), {}, {}, []
    params = given_params(arguments)
    ours = {name: model for name, model in models.items() if isinstance(model, Model)}
    if params and not ours:
        raise InputError(f"{flag(next(iter(params)))} is for tailwise's own models. Leave it out.")
    about: Mapping[str, Any] = next((model.about for model in ours.values()), {})
    options = replace(options, **{at: about[at] for at in _INHERITED if about.get(at) and not getattr(options, at)})
    focus, compared_at, notes = _focus(models, arguments.focus)
    weighted = arguments.weight is None
    for name, model in ours.items():
        columns = cost_columns(model.schema, params)
        model.predict(model.schema.example(), **params | dict.fromkeys(columns, 0))
        read.append(load_for(model, arguments.data, options, arguments.target, weighted, new_classes=True))
        model.range_check(params.get("extrapolate")).passed(read[-1].X)
        own = params | _costs(arguments.data, options, read[-1], columns)
        answers = Answers.of(model.answer(read[-1].X, **(own | {"focus": focus})), model)
        answers = replace(answers, stakes=stakes(read[-1].X, model.schema, own))
        exposure = model.exposures(read[-1].X) if isinstance(model, RegressionModel) else None
        found[name] = replace(answers, exposure=exposure, distribution=distribution_of(model, read[-1].X))
        if compared_at != focus:
            answer = model.answer(read[-1].X, focus=compared_at)["prediction"]
            level[name] = up_to(read[0].caps, answer, found[name].distribution)
    if read and arguments.group is not None and read[0].groups is None:
        raise InputError(f"--group names {arguments.group!r}, and the file has no such column.")
    if len({(rows.target, rows.task) for rows in read}) > 1:
        raise InputError(
            f"The models predict different things: {' and '.join(f'{at.target!r} ({at.task})' for at in read)}."
        )
    if read and options.task not in ("auto", read[0].task):
        raise InputError(f"The model's task is {read[0].task}, so leave --task out.")
    rows = read[0] if read else _as_they_are(arguments, options, next(iter(models.values())))
    for name in models.keys() - ours.keys():
        frame = _plain_frame(arguments.data, options, rows, models[name].metadata.get_input_schema())
        try:
            found[name] = ask(models[name], frame, rows.classes is not None)
        except Exception as error:  # another library's model can fail in any way
            raise InputError(f"{name} could not predict these rows: {str(error)[-400:]}") from error
    return rows, {name: found[name] for name in models}, level, notes


def _costs(source: str, options: DataOptions, rows: Dataset, columns: dict[str, str]) -> dict[str, Array]:
    if not columns:
        return {}
    table = read_table(source, hints_for(options, schema=rows.schema))
    return {param: costs[rows.rows] for param, costs in read_numbers(table, columns, options).items()}


def _as_they_are(arguments: argparse.Namespace, options: DataOptions, model: Any) -> Dataset:
    """The rows for another library's model, which was trained without tailwise's guesses about a table."""
    if arguments.target is None:
        raise InputError("This is not a tailwise model, so name the column of true values with --target.")
    task = "classification" if options.task == "auto" and has_classes(model) else options.task
    return load_dataset(arguments.data, arguments.target, replace(options, literal=True, task=task))


def _plain_frame(source: str, options: DataOptions, rows: Dataset, schema: Any) -> pd.DataFrame:
    """The columns as another library's model takes them: those of its signature, or all but the target."""
    table = read_table(source, ReadHints(options, [rows.target]))
    named = schema is not None and schema.has_input_names()
    roles = [] if named else [name for name in (options.weight, options.group) if name is not None]
    aside = [table.find(rows.target, "the target"), *locate(roles, table.names)]
    columns = {name: as_array(table.columns[at]) for at, name in enumerate(table.names) if at not in aside}
    frame = pd.DataFrame(columns).iloc[rows.rows]
    if named:
        frame = frame.filter(schema.input_names())
        for name, kind in zip(schema.input_names(), schema.numpy_types(), strict=True):
            if name in frame and kind.kind in "if" and frame[name].dtype.kind == "f":
                whole = (frame[name] % 1 == 0).all()
                frame[name] = frame[name].astype(kind) if kind.kind == "f" or whole else frame[name]
    return frame


def _cases(rows: Dataset, found: dict[str, Answers], arguments: argparse.Namespace) -> Cases:
    rarity = {
        name: value for name, value in given(arguments, SearchOptions).items() if name not in ("positive", "metric")
    }
    if rows.classes is not None:
        if rarity:
            raise InputError("--tail and --relevance are for a numeric target. For classes, use --positive.")
        return replace(class_cases(rows.classes[rows.y], rows.weight, found, arguments.positive), groups=rows.groups)
    if arguments.positive is not None:
        raise InputError("--positive names a class, and this is a regression.")
    relevance = SearchOptions(**rarity).unfitted_relevance() if rarity else "auto"
    return replace(number_cases(rows.y, rows.weight, found, relevance, rows.caps), groups=rows.groups)
