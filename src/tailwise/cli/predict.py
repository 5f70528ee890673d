"""`tailwise predict`."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from tailwise.cli.output import given
from tailwise.data.loading import read_for
from tailwise.data.notes import print_notes
from tailwise.data.options import ReadOptions
from tailwise.runtime.errors import InputError
from tailwise.tracking.flavor import load_model

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run(arguments: argparse.Namespace) -> None:
    output = None if arguments.output is None else Path(arguments.output)
    if output is not None:
        _check_output(output, Path(arguments.data))
    model = load_model(arguments.model_uri)
    frame, notes = read_for(arguments.data, model.schema, ReadOptions(**given(arguments, ReadOptions)))
    print_notes(notes)
    asked = {name: getattr(arguments, name) for name in ("focus", "quantiles", "exceed", "threshold")}
    params = {name: value for name, value in asked.items() if value is not None}
    predictions = model.predict(frame, **params)
    if output is not None and output.suffix.lower() == ".parquet":
        predictions.to_parquet(output, index=False)
    else:
        _as_text(predictions).to_csv(output or sys.stdout, index=False)


def _check_output(output: Path, data: Path) -> None:
    if not output.parent.is_dir() or output.is_dir():
        raise InputError(f"Cannot write {output}. Give --output a file in a folder that exists.")
    if output.exists() and data.exists() and output.samefile(data):
        raise InputError(f"--output would overwrite the data, {data}. Name another file.")
    if output.suffix.lower() in (".xlsx", ".xls", ".json", ".jsonl", ".arff"):
        raise InputError(f"--output writes .csv or .parquet files; got {output.name}.")


def _as_text(predictions: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before labels that a spreadsheet would run as formulas."""
    labels = predictions["prediction"]
    if not pd.api.types.is_string_dtype(labels):
        return predictions
    risky = labels.str.startswith(_FORMULA_STARTS) & pd.to_numeric(labels, errors="coerce").isna()
    if risky.any():
        print_notes(["Some labels begin with ' so that they stay text in a spreadsheet. Parquet keeps them as is."])
    return predictions.assign(prediction=labels.mask(risky, "'" + labels))
