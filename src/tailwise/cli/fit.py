"""`tailwise fit`."""

import argparse
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tailwise.cli import FAILED
from tailwise.cli.output import given, interval_columns, job_setting, print_json, records, score_table
from tailwise.evaluation.pairing import paired
from tailwise.jobs.options import FitOptions, fit_options
from tailwise.jobs.stopping import INTERRUPTED, Stop
from tailwise.runtime.errors import InputError
from tailwise.utils.memory import collect_seldom
from tailwise.utils.notes import count, print_notes
from tailwise.utils.places import redact, study_storage
from tailwise.utils.wording import figure

if TYPE_CHECKING:
    from tailwise.jobs.results import FitResult, FitResults


def run(arguments: argparse.Namespace) -> int:
    values, data = given(arguments, FitOptions), arguments.data
    if arguments.example == (data is not None):
        raise InputError("Give a data file and --target COL, or --example to use generated data.")
    if arguments.example:
        from tailwise import example

        data = example.synthetic_claims()
        values = {"target": example.TARGET, "name": example.MODEL_NAME} | values
        print_notes(["The example is synthetic: 4,000 generated insurance claims."])
    options = fit_options(values)
    collect_seldom()
    from tailwise.jobs.fit import run_job
    from tailwise.jobs.results import FitResult

    stop = Stop(owns_process=True)
    with job_setting():
        result = run_job(data, options, arguments.started, True, stop)
    if isinstance(result, FitResult):
        show_result(result, arguments.json)
        return 0
    _show_several(result, arguments.json)
    return 0 if not result.failures else INTERRUPTED if stop.is_asked else FAILED


def show_result(result: "FitResult", as_json: bool) -> None:
    if as_json:
        print_json(asdict(result))
    else:
        print(summary(result))


def _show_several(found: "FitResults", as_json: bool) -> None:
    if as_json:
        print_json(asdict(found) | {"summary": records(found.summary)})
        return
    print(found.summary[: len(found.results)].to_string(index=False, float_format=lambda at: figure(at, 4), na_rep=""))
    for target, why in found.failures.items():
        print(f"{target!r} has no model: {why}")
    print(f"\nThe run {found.run_id} keeps this as summary.csv. --study {shlex.quote(found.study_name)} resumes.")


def summary(result: "FitResult") -> str:
    plain = result.plain or ""
    scores = {
        "validation": result.validation,
        "test": result.test,
        **interval_columns(result.test_intervals),
        f"{plain} validation": paired(result.validation, result.plain_validation),
        f"{plain} test": paired(result.test, result.plain_test),
    }
    beside = f", beside the best single learner, {plain}" if plain else ""
    uri = shlex.quote(f"models:/{result.model_name}@{result.aliases[0]}")
    own_study = result.study_storage == redact(study_storage(None))
    lines = [
        f"Trial {result.winner} of a search of {count(result.trials, 'trial')} by {result.metric}{beside}:",
        "",
        score_table(scores),
        "",
        f"Registered as {result.model_uri} ({', '.join(result.aliases)}), from run {result.run_id}.",
        *([result.promotion.reason] if result.promotion else []),
        f"The model takes {figure(result.latency_ms, 2)} ms over one row. The run's report.html shows where it fails.",
        "",
        f"  serve    mlflow models serve -m {uri} --env-manager local -p 5001",
        f"  predict  tailwise predict {uri} NEW_DATA --output predictions.csv",
        "  review   tailwise dashboard" + ("" if own_study else f" --storage {shlex.quote(result.study_storage)}"),
    ]
    if "MLFLOW_RUN_ID" in os.environ:
        lines += ["", f"Run these in {Path.cwd()}, in an environment that has tailwise."]
    return "\n".join(lines)
