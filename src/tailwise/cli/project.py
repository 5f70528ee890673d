"""From the parameters of `mlflow run` to `tailwise fit`."""

import os
import sys
from collections.abc import Sequence

import yaml

from tailwise import cli
from tailwise.jobs.options import FitOptions
from tailwise.utils.declare import declarations, flag
from tailwise.utils.places import redact

_SWITCHES = ("json", "example", *(name for name, at in declarations(FitOptions).items() if at.kind is bool))
_LAUNCH_SECONDS = 3.0  # the least that `mlflow run` takes to get here; building an environment is not charged


def fit_arguments(parameters: dict[str, str]) -> list[str]:
    """An empty value is not given. A parameter cannot repeat, so a list is written `[a, b]`."""
    given = {name: value for name, value in parameters.items() if value}
    data = given.pop("data", None)
    declared, arguments = declarations(FitOptions), ["fit"]
    for name, value in given.items():
        if name in declared and declared[name].many:
            arguments += [f"{flag(name)}={item}" for item in _items(value)]
        elif name not in _SWITCHES:
            arguments.append(f"{flag(name)}={value}")
        elif value.lower() not in ("false", "no", "0"):
            arguments.append(flag(name))
    if data is None:
        return arguments if "target" in given else [*arguments, "--example"]
    return [*arguments, "--", data]


def _items(value: str) -> list[str]:
    try:
        items = yaml.load(value, yaml.BaseLoader) if value.startswith("[") else None  # every item stays text
    except yaml.YAMLError:
        items = None
    return items if isinstance(items, list) else [value]


def main(argv: Sequence[str]) -> int:
    """`argv` is pairs of `--name value`. The job runs in the caller's folder, as the command would."""
    names = [name.lstrip("-").replace("-", "_") for name in argv[::2]]
    parameters = dict(zip(names, argv[1::2], strict=True))
    if leaked := [name for name, value in parameters.items() if redact(value) != value]:
        print(
            f"tailwise fit: -P {leaked[0]} holds a password, and mlflow run has already logged it, as a param that "
            f"cannot be changed, in the run {os.environ.get('MLFLOW_RUN_ID')}. Change the password, and give the "
            "address through TAILWISE_STORAGE or a config file.",
            file=sys.stderr,
        )
        return cli.BAD_INPUT
    os.chdir(parameters.pop("folder"))
    return cli.main(fit_arguments(parameters), _LAUNCH_SECONDS)
