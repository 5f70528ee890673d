"""`tailwise evaluate`."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from tailwise.cli.output import given, print_json, score_table
from tailwise.cli.writing import check_output
from tailwise.data.dataset import Dataset
from tailwise.data.loading import load_dataset, load_for
from tailwise.data.notes import print_notes
from tailwise.data.options import DataOptions
from tailwise.data.reading import read_table
from tailwise.data.table import Request, as_array
from tailwise.places import redact
from tailwise.report.cases import Cases
from tailwise.report.comparison import compare
from tailwise.report.evaluation import errors_section, scores_of
from tailwise.report.page import render
from tailwise.report.verdict import verdict_section
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import Model
from tailwise.search.options import SearchOptions
from tailwise.tracking.answers import Answers, ask, class_cases, number_cases
from tailwise.tracking.flavor import load_any


def run(arguments: argparse.Namespace) -> None:
    report = None if arguments.report is None else Path(arguments.report)
    if report is not None:
        check_output(report, Path(arguments.data), "--report")
    uris = [arguments.model_uri, *filter(None, [arguments.against])]
    if len(set(uris)) < len(uris):
        raise InputError("--against names the model itself. Give another version to compare it with.")
    models = {redact(uri): load_any(uri) for uri in uris}
    rows, found = _answers(models, arguments)
    cases, name = _cases(rows, found, arguments), next(iter(models))
    comparison, scores = compare(cases), {at: scores_of(cases, at) for at in models}
    print_notes(rows.notes)
    if report is not None:
        sections = [verdict_section(comparison, f"On {len(rows):,} rows."), errors_section(cases)]
        report.write_text(render(f"Predicting {rows.target}", f"{name} on {arguments.data}", sections), "utf-8")
    if arguments.json:
        result = {"task": rows.task, "rows": len(rows), "metrics": scores.pop(name), "notes": rows.notes}
        for other, of_other in scores.items():
            result["against"] = {"model_uri": other, "metrics": of_other, "gains": comparison.gains.to_dict("records")}
        print_json(result)
    else:
        print(f"On {len(rows):,} rows:\n\n{score_table(scores)}", *["", *comparison.sentences], sep="\n")


def _answers(models: dict[str, Any], arguments: argparse.Namespace) -> tuple[Dataset, dict[str, Answers]]:
    """The rows that have a target, and each model's answers for them."""
    options, found, read = DataOptions(**given(arguments, DataOptions)), {}, []
    asked = {name: getattr(arguments, name) for name in ("focus", "threshold")}
    params = {name: value for name, value in asked.items() if value is not None}
    ours = {name: model for name, model in models.items() if isinstance(model, Model)}
    if params and not ours:
        raise InputError(f"--{next(iter(params))} is for tailwise's own models. Leave it out.")
    for name, model in ours.items():
        model.predict(model.schema.example(), **params)
        read.append(load_for(model, arguments.data, options, arguments.target))
        found[name] = Answers.of(model.answer(read[-1].X, **params), model)
    if len({(rows.target, rows.task) for rows in read}) > 1:
        raise InputError(
            f"The models predict different things: {' and '.join(f'{at.target!r} ({at.task})' for at in read)}."
        )
    if read and options.task not in ("auto", read[0].task):
        raise InputError(f"The model's task is {read[0].task}, so leave --task out.")
    if not read and arguments.target is None:
        raise InputError("This is not a tailwise model, so name the column of true values with --target.")
    rows = read[0] if read else load_dataset(arguments.data, arguments.target, options)
    for name in models.keys() - ours.keys():
        frame = _plain_frame(arguments.data, options, rows, models[name].metadata.get_input_schema())
        try:
            found[name] = ask(models[name], frame, rows.classes is not None)
        except Exception as error:  # another library's model can fail in any way
            raise InputError(f"{name} could not predict these rows: {str(error)[-400:]}") from error
    return rows, {name: found[name] for name in models}


def _plain_frame(source: str, options: DataOptions, rows: Dataset, schema: Any) -> pd.DataFrame:
    """The columns as another library's model takes them: those of its signature, or all but the target."""
    table = read_table(source, Request(options, [rows.target]))
    aside = [table.find(name, "the target or weight") for name in filter(None, [rows.target, options.weight])]
    columns = {name: as_array(table.columns[at]) for at, name in enumerate(table.names) if at not in aside}
    frame = pd.DataFrame(columns).iloc[rows.rows]
    if schema is not None and schema.has_input_names():
        frame = frame.filter(schema.input_names())
        for name, kind in zip(schema.input_names(), schema.numpy_types(), strict=True):
            if name in frame and kind.kind in "if" and frame[name].dtype.kind == "f":
                whole = (frame[name] % 1 == 0).all()
                frame[name] = frame[name].astype(kind) if kind.kind == "f" or whole else frame[name]
    return frame


def _cases(rows: Dataset, found: dict[str, Answers], arguments: argparse.Namespace) -> Cases:
    rarity = {name: value for name, value in given(arguments, SearchOptions).items() if name != "positive"}
    if rows.classes is not None:
        if rarity:
            raise InputError("--tail and --relevance are for a numeric target. For classes, use --positive.")
        return class_cases(rows.classes[rows.y], rows.weight, found, arguments.positive)
    if arguments.positive is not None:
        raise InputError("--positive names a class, and this is a regression.")
    return number_cases(rows.y, rows.weight, found, SearchOptions(**rarity).unfitted_relevance() if rarity else "auto")
