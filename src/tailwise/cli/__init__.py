"""The command line. Each command imports its own machinery, so that `--help` and bad flags answer at once."""

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from tailwise import __version__
from tailwise.cli.streams import kept_stdout, lasting_stderr, streamed_stdout
from tailwise.data.options import DataOptions
from tailwise.files.options import ReadOptions
from tailwise.jobs.options import CrossOptions, FitOptions, JobOptions, MonitorOptions, PromoteOptions
from tailwise.jobs.stopping import INTERRUPTED
from tailwise.runtime.errors import COMMAND_LINE, InputError, StoreError
from tailwise.runtime.params import PARAMS, QUANTILES, REASONS_FOR, Param
from tailwise.search.options import SearchOptions
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.declare import declarations, flag
from tailwise.utils.durable import cause, is_store_fault
from tailwise.utils.places import DASHBOARD_PORT, MLFLOW_PORT, redact

FAILED, BAD_INPUT, ALARM = 1, 2, 3
_SOURCES = "a file, a folder of Parquet files, an address such as s3://..., or DATABASE_URL#SELECT ..."
_STREAMING = ("predict", "dashboard")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        self.exit(BAD_INPUT, f"{self.prog}: {redact(message)}\nSee {self.prog} --help.\n")


def _add_param(parser: argparse.ArgumentParser, param: Param) -> None:
    def split(text: str) -> list[Any]:
        try:
            return [param.kind(item) for item in text.split(",")]
        except ValueError:
            raise argparse.ArgumentTypeError(f"give numbers with commas between them; got {text!r}") from None

    if param.kind is bool:
        parser.add_argument(flag(param.name), action="store_true", default=None, help=param.help)
    elif param.many:
        parser.add_argument(flag(param.name), type=split, action="extend", metavar=param.metavar, help=param.help)
    else:
        parser.add_argument(flag(param.name), type=param.kind, metavar=param.metavar, help=param.help)


def _add_options(parser: argparse.ArgumentParser, title: str, names: Iterable[str], of: type = FitOptions) -> None:
    group, known = parser.add_argument_group(title), declarations(of)
    for name in names:
        declared, default = known[name], getattr(of, name)
        if declared.kind is bool:
            group.add_argument(flag(name), action="store_true", default=None, help=declared.help)
            continue
        shown = f" (default: {default})" if default not in (None, ()) else ""
        group.add_argument(
            flag(name),
            type=declared.kind if declared.kind in (int, float) else str,
            action="append" if declared.many else "store",
            choices=declared.choices,
            metavar=declared.metavar,
            help=(declared.help + shown + (" (may repeat)" if declared.many else "")).replace("%", "%%"),
        )


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tailwise", description="AutoML for tables whose rare targets matter most.")
    parser.add_argument("--version", action="version", version=f"tailwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    reading = list(declarations(ReadOptions))
    roles = [name for name in declarations(DataOptions) if name not in reading]

    def command(name: str, summary: str, *, json: bool = False, model: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if model:
            sub.add_argument("model_uri", metavar="MODEL_URI", help="such as models:/NAME@champion")
            sub.add_argument("data", metavar="DATA", help=f"the rows: {_SOURCES}")
            _add_options(sub, "reading the file", reading)
        if json:
            sub.add_argument("--json", action="store_true", help="print the result as one JSON object")
        return sub

    fit = command("fit", "search for a model, track every trial and register the winner", json=True)
    fit.add_argument("data", metavar="DATA", nargs="?", help=f"the training rows: {_SOURCES}")
    fit.add_argument("--example", action="store_true", help="use generated insurance claims in place of DATA")
    cross = command("cross-validate", "score the whole search by repeated outer cross-validation", json=True)
    cross.add_argument("data", metavar="DATA", nargs="?", help="the file, unless --config names it")
    for sub, kind in ((fit, FitOptions), (cross, CrossOptions)):
        inherited = {"data", *declarations(JobOptions), *declarations(SearchOptions), *declarations(DataOptions)}
        _add_options(
            sub, "the job", [*declarations(JobOptions), *(at for at in declarations(kind) if at not in inherited)], kind
        )
        _add_options(sub, "the search", declarations(SearchOptions))

    predict = command("predict", "predict a file with a model", model=True)
    predict.add_argument("--output", metavar="FILE", help="a .csv or .parquet file (default: standard output)")
    predict.add_argument("--id", action="append", metavar="COL", help="a column to copy to the output (may repeat)")
    predict.add_argument("--with-version", action="store_true", help="add model_uri, the version that answered")
    predict.add_argument(
        "--top", type=int, metavar="K", help="keep the K highest rows, each with an interval and its novelty"
    )
    ranking = "the output that --top ranks by (default: the prediction, or the positive class's probability)"
    predict.add_argument("--rank-by", metavar="COL", help=ranking)
    predict.add_argument("--lowest", action="store_true", help="make --top keep the lowest rows")

    evaluate = command("evaluate", "score any MLflow model on a file that has the target", json=True, model=True)
    for param in PARAMS.values():  # one that adds no column changes the prediction, and so the scores
        for sub in (predict,) if (param.outputs and not param.decides) or param is REASONS_FOR else (predict, evaluate):
            _add_param(sub, param)
    evaluate.add_argument("--against", metavar="MODEL_URI", help="another model, to compare on the same rows")
    evaluate.add_argument("--report", metavar="FILE", help="write the scores and figures as an HTML page")
    rarity = ["tail", "relevance", "relevance_points", "positive"]
    evaluate.add_argument("--target", metavar="COL", help="the column of true values (default: the model's)")
    _add_options(evaluate, "the target, where not as the model was trained", ["task", "weight", "group", *rarity])
    evaluate.add_argument("--metric", help="the metric to lead with, as for fit (default: the model's own)")

    total = command("total", "give the distribution of the target's sum over a file's rows", json=True, model=True)
    total.add_argument("--by", metavar="COL", help="also give the total for each value of this column")
    total.add_argument("--layer", metavar="FROM:TO", help="sum only each row's part between two values")
    _add_param(total, replace(QUANTILES, help="the levels to give (default: 0.05,0.5,0.95,0.995)"))
    _add_param(total, PARAMS["extrapolate"])

    monitor = command("monitor", "check later rows for drift; exit with 3 on an alarm", json=True, model=True)
    _add_options(monitor, "the job", [at for at in declarations(MonitorOptions) if at not in reading], MonitorOptions)

    explain = command("explain", "show why a model gives one row its answer", json=True, model=True)
    explain.add_argument("--row", type=int, default=0, metavar="N", help="the row's position, from 0 (default: 0)")

    register = command("register", "register one trial of a study, or a model that was kept on disk", json=True)
    register.add_argument("--study", metavar="NAME", help="the study")
    register.add_argument("--trial", type=int, metavar="N", help="the trial's number")
    register.add_argument("--model", metavar="DIR", help="a saved model, in place of --study and --trial")
    register.add_argument("--data", metavar="FILE", help="the training file, if it has moved")
    register.add_argument("--test", metavar="FILE", help="the test file, if it has moved")
    register.add_argument("--name", metavar="MODEL", help="the registered model (default: the fit's)")
    _add_options(register, "the version", ["tag", "description"])
    _add_options(register, "the study", ["storage"])

    promote = command("promote", "make a version the champion, or roll back", json=True)
    promote.add_argument("name", metavar="MODEL", help="the registered model's name")
    promote.add_argument("--version", type=int, metavar="N", help="the version (default: the challenger)")
    promote.add_argument("--rollback", action="store_true", help="swap the champion and the previous one")
    promote.add_argument("--force", action="store_true", help="promote with no checks")
    _add_options(
        promote, "the comparison", [at for at in declarations(PromoteOptions) if at not in reading], PromoteOptions
    )
    _add_options(promote, "reading the file", reading)

    inspect = command("inspect", "show how a file is read, and what its target looks like", json=True)
    inspect.add_argument("data", metavar="DATA", help="the file")
    inspect.add_argument("--target", metavar="COL", help="the column to predict")
    _add_options(inspect, "the target", ["tail", "relevance", "relevance_points"])
    for sub in (fit, cross, inspect):
        _add_options(sub, "the columns", roles)
        _add_options(sub, "reading the file", reading)

    dashboard = command("dashboard", "open the Optuna dashboard and the MLflow UI, on this machine only")
    _add_options(dashboard, "the study", ["storage"])
    dashboard.add_argument("--run", metavar="ID", help="open the copy of the study that this MLflow run keeps")
    for option, port, tool in (("--port", DASHBOARD_PORT, "Optuna"), ("--mlflow-port", MLFLOW_PORT, "MLflow")):
        dashboard.add_argument(option, type=int, default=port, metavar="PORT", help=f"{tool}'s (default: {port})")
    return parser


def main(argv: Sequence[str] | None = None, spent: float = 0.0) -> int:
    """`spent` is how many seconds of a time limit have gone before this call."""
    started = time.monotonic() - spent
    with lasting_stderr(), client_settings():
        name, before = "tailwise", COMMAND_LINE.set(True)
        try:
            with kept_stdout():
                arguments = build_parser().parse_args(argv, argparse.Namespace(started=started))
            name += f" {arguments.command}"
            with streamed_stdout() if arguments.command in _STREAMING else kept_stdout():
                return import_module(f"{__name__}.{arguments.command.replace('-', '_')}").run(arguments) or 0
        except (InputError, StoreError) as error:
            print(f"{name}: {redact(str(error))}", file=sys.stderr)
            return BAD_INPUT if isinstance(error, InputError) else FAILED
        except KeyboardInterrupt as error:
            print(f"Interrupted. {error}".strip(), file=sys.stderr)
            return INTERRUPTED
        except Exception as error:
            if not is_store_fault(error):
                raise
            print(f"{name}: A disk or a store failed ({cause(error)}). Mend it and run this again.", file=sys.stderr)
            return FAILED
        finally:
            COMMAND_LINE.reset(before)
    return 0  # the reader of a stream, such as `head`, has seen enough
