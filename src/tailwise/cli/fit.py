"""`tailwise fit`."""

import argparse
import contextlib
import logging
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tailwise.cli.output import given, print_json, score_table
from tailwise.data.notes import count, print_notes
from tailwise.jobs.options import FitOptions, fit_options
from tailwise.places import STUDY_FILE
from tailwise.runtime.errors import InputError

if TYPE_CHECKING:
    from tailwise.jobs.publishing import FitResult


def run(arguments: argparse.Namespace) -> None:
    values, data = given(arguments, FitOptions), arguments.data
    if arguments.example == (data is not None):
        raise InputError("Give a data file and --target COL, or --example to use generated data.")
    if arguments.example:
        from tailwise import example

        data = example.synthetic_claims()
        values = {"target": example.TARGET, "name": example.MODEL_NAME} | values
        print_notes(["The example is synthetic: 4,000 generated insurance claims."])
    options = fit_options(values)
    from tailwise.jobs.fit import run_job

    show_job(lambda: run_job(data, options, arguments.started, verbose=True), arguments.json)


def show_job(job: Callable[[], "FitResult"], as_json: bool) -> None:
    sys.path.append(str(Path.cwd()))  # for a metric or an estimator in a module of the user's
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    # MLflow prints links to standard output, which is for the result alone.
    with contextlib.redirect_stdout(sys.stderr):
        result = job()
    if as_json:
        print_json(asdict(result))
    else:
        print(summary(result))


def summary(result: "FitResult") -> str:
    plain = result.plain or ""
    scores = {
        "validation": result.validation,
        "test": result.test,
        f"{plain} validation": result.plain_validation,
        f"{plain} test": result.plain_test,
    }
    beside = f", beside the best single learner, {plain}" if plain else ""
    uri = shlex.quote(f"models:/{result.model_name}@{result.aliases[0]}")
    own_study = result.study_storage == f"sqlite:///{Path(STUDY_FILE).resolve().as_posix()}"
    lines = [
        f"Trial {result.winner} of a search of {count(result.trials, 'trial')} by {result.metric}{beside}:",
        "",
        score_table(scores),
        "",
        f"Registered as {result.model_uri} ({', '.join(result.aliases)}), from run {result.run_id}.",
        f"It takes {result.latency_ms:.2g} ms over one row. The run's report.html shows where it fails.",
        "",
        f"  serve    mlflow models serve -m {uri} --env-manager local -p 5001",
        f"  predict  tailwise predict {uri} NEW_DATA --output predictions.csv",
        "  review   tailwise dashboard" + ("" if own_study else f" --storage {shlex.quote(result.study_storage)}"),
    ]
    if "MLFLOW_RUN_ID" in os.environ:
        lines += ["", f"Run these in {Path.cwd()}, in an environment that has tailwise."]
    return "\n".join(lines)
