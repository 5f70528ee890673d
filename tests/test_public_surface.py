"""What users may rely on. `public_surface.txt` may gain lines; losing or changing one breaks a promise."""

import argparse
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import yaml
from runs import ROOT

import tailwise
from tailwise.cli import build_parser
from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import DISCRETIZERS
from tailwise.components.learners import CLASSIFIERS, REGRESSORS
from tailwise.components.pools import POOLS
from tailwise.ensembles.binned.weighting import WEIGHTINGS
from tailwise.ensembles.evolved.weightings import VOTE_WEIGHTINGS
from tailwise.metrics.class_objectives import CLASS_METRICS
from tailwise.metrics.objectives import REGRESSION_METRICS
from tailwise.resampling.table import RESAMPLERS
from tailwise.runtime import storage
from tailwise.runtime.params import PARAMS
from tailwise.search.presets import PRESETS
from tailwise.tracking.study import stored

LISTED = Path(__file__).with_name("public_surface.txt")


def of_callable(name, value):
    yield name
    for place, parameter in enumerate(at for at in inspect.signature(value).parameters.values() if at.name != "self"):
        where = f"{place}: " if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({where}{'**' * (parameter.kind is parameter.VAR_KEYWORD)}{parameter.name}{default})"


def of_python():
    for module in (tailwise, tailwise.example, tailwise.metrics, tailwise.mlflow, tailwise.resampling):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if dataclasses.is_dataclass(value) and not hasattr(value, "get_params"):
                yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
            elif callable(value) and not (inspect.isclass(value) and issubclass(value, Exception)):
                yield from of_callable(name, value)
            else:
                yield name
            if inspect.isclass(value):  # the fitted attributes that its docstring names
                yield from (
                    f"{name}.{at}"
                    for at in re.findall(r"\b[a-z]\w*_\b", (value.__doc__ or "").partition("Attributes")[2])
                )
            for member in dir(value) if inspect.isclass(value) else ():
                found = getattr(value, member)
                if not member.startswith("_") and getattr(getattr(found, "fget", found), "__module__", "").startswith(
                    "tailwise"
                ):
                    yield from of_callable(f"{name}.{member}", found) if callable(found) else [f"{name}.{member}"]


def flags():
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    return {name: [at for at in parser._actions if at.dest != "help"] for name, parser in commands.choices.items()}


def choices():
    """The names that configs, estimators and stored studies use."""
    tables = {
        "regressor": REGRESSORS,
        "classifier": CLASSIFIERS,
        "pool": POOLS,
        "discretizer": DISCRETIZERS,
        "balancing": BALANCERS,
        "resampler": RESAMPLERS,
        "regression weighting": WEIGHTINGS,
        "classification weighting": VOTE_WEIGHTINGS,
        "regression metric": REGRESSION_METRICS,
        "classification metric": CLASS_METRICS,
    }
    tables |= {f"{task} axis": presets.spaces["default"] for task, presets in PRESETS.items()}
    return (f"{kind} {name}" for kind, table in tables.items() for name in table)


def surface():
    yield from of_python()
    yield from choices()
    for command, actions in flags().items():
        yield from (f"tailwise {command} {(action.option_strings or [action.metavar])[0]}" for action in actions)
    parameters = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]["main"]["parameters"]
    yield from (f"MLproject {name}" for name in parameters)
    yield from (f"model format {storage.FORMAT_VERSION}", f"study format {stored.FORMAT_VERSION}")
    for name, kind in storage._TYPES.items():
        yield from (
            (f"stored {name}.{field.name}" for field in dataclasses.fields(kind))
            if dataclasses.is_dataclass(kind)
            else ()
        )


def test_the_public_names_flags_and_formats_are_those_listed():
    assert set(surface()) == set(LISTED.read_text().splitlines())


def test_an_option_has_one_name_everywhere_and_is_in_the_manual():
    of_fit = {action.dest for action in flags()["fit"]}
    assert set(yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]["main"]["parameters"]) - of_fit == {
        "folder"
    }
    for estimator in (tailwise.AutoRegressor(), tailwise.AutoClassifier()):
        assert set(estimator.get_params()) - of_fit - set(PARAMS) == {"n_jobs", "random_state"}  # scikit-learn's own
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    spelled = {flag for actions in flags().values() for action in actions for flag in action.option_strings}
    assert [flag for flag in sorted(spelled) if flag not in manual] == []


def test_importing_changes_no_global_state():
    """The libraries that tailwise stands on come first, since what they do on import is theirs."""
    script = """
import logging, os, random, signal, sys, warnings
import lightgbm, mlflow.pyfunc, numpy, optuna, pandas, pyarrow.parquet, scipy.stats, sklearn.linear_model

def state():
    loggers = [(at.level, list(at.handlers)) for at in map(logging.getLogger, (None, "mlflow", "optuna"))]
    handlers = [signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM)]
    seeds = random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2]
    settings = numpy.geterr(), sklearn.get_config(), mlflow.get_tracking_uri()
    return dict(os.environ), list(sys.path), list(warnings.filters), loggers, handlers, seeds, settings, os.listdir()

before = state()
import tailwise
for name in dir(tailwise):
    getattr(tailwise, name)
assert state() == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    LISTED.write_text("".join(f"{line}\n" for line in sorted(set(surface()))))
