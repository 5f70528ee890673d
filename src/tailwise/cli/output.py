"""What the commands share: options from flags, and results as JSON or a small table."""

import argparse
import contextlib
import json
import logging
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tailwise.runtime.params import PARAMS
from tailwise.utils.declare import declarations
from tailwise.utils.wording import figure


def given(arguments: argparse.Namespace, options: type) -> dict[str, Any]:
    """The flags that were given, among those that `options` declares."""
    values = {name: getattr(arguments, name, None) for name in declarations(options)}
    if isinstance(values.get("target"), list) and len(arguments.target) == 1:
        values["target"] = arguments.target[0]
    return {name: value for name, value in values.items() if value is not None}


def given_params(arguments: argparse.Namespace) -> dict[str, Any]:
    """The model params that were given as flags."""
    return {name: value for name in PARAMS if (value := getattr(arguments, name, None)) is not None}


@contextlib.contextmanager
def job_setting() -> Iterator[None]:
    sys.path.append(str(Path.cwd()))  # for a metric or an estimator in a module of the user's
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    with contextlib.redirect_stdout(sys.stderr):  # standard output is for the result alone
        yield


def records(frame: Any) -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records", double_precision=15))


def print_json(result: Mapping[str, Any]) -> None:
    """JSON has no NaN, so an undefined score is null."""
    finite = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def interval_columns(intervals: Mapping[str, list[float]]) -> dict[str, dict[str, float]]:
    """For `score_table`, to follow the scores that they belong to."""
    return {title: {name: ends[at] for name, ends in intervals.items()} for at, title in enumerate(("95 % from", "to"))}


def score_table(columns: Mapping[str, Mapping[str, float]]) -> str:
    """A row for each metric, and a column for each set of scores that has any."""
    columns = {title: scores for title, scores in columns.items() if scores}
    metrics = list(dict.fromkeys(name for scores in columns.values() for name in scores))
    rows = [["", *columns]]
    rows += [[name, *(figure(of[name], 5) if name in of else "" for of in columns.values())] for name in metrics]
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return "\n".join(
        f"  {name:<{first}}" + "".join(f"   {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        for name, *cells in rows
    )
