"""The options of the main job, from keywords or flags laid over a config file."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import yaml

from tailwise.checks import one_of
from tailwise.data.options import DataOptions
from tailwise.declare import Declaration, option
from tailwise.runtime.errors import InputError
from tailwise.search.options import SearchOptions

DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class JobOptions:
    target: str | None = option(None, "the column to predict", metavar="COL")
    test: Any = option(None, "a file of test rows, in place of a holdout", kind=object, metavar="FILE")
    holdout: float | None = option(
        None, "the share of rows kept for the test (default: 0.2; 0 for none)", kind=float, metavar="FRACTION"
    )
    name: str | None = option(None, "the registered model (default: FILE-TARGET)", metavar="MODEL")
    experiment: str | None = option(None, "the MLflow experiment (default: tailwise)", metavar="NAME")
    study: str | None = option(None, "the name of the new Optuna study", metavar="NAME")
    storage: str | None = option(None, "the study's database (default: sqlite:///optuna.db)", metavar="URL")
    signature: str = option("outputs", "'columns' also declares the model's inputs", choices=("outputs", "columns"))
    serialization_format: str = option("skops", "how a learner of your own is saved", choices=("skops", "pickle"))
    config: str | None = option(None, "a YAML, TOML or JSON file of these options", metavar="FILE")


@dataclass(frozen=True)
class FitOptions(DataOptions, SearchOptions, JobOptions):
    @property
    def held_share(self) -> float:
        if self.holdout is None:
            return DEFAULT_HOLDOUT if self.test is None else 0.0
        return self.holdout


def declarations(options: Any) -> dict[str, Declaration]:
    return {field.name: field.metadata["option"] for field in fields(options) if "option" in field.metadata}


def fit_options(given: Mapping[str, Any]) -> FitOptions:
    """Check `given` and lay it over its config file. None means that an option is not given."""
    values = {name: value for name, value in given.items() if value is not None}
    if "config" in values:
        values = _read_config(Path(values["config"])) | values
    declared = declarations(FitOptions)
    for name, value in values.items():
        values[name] = _checked(name, value, declared[one_of(declared, name, "option")])
    options = FitOptions(**values)
    options.check()
    if options.target is None:
        raise InputError("Name the column to predict with --target.")
    if options.test is not None and options.holdout:
        raise InputError("Give --test or --holdout, not both: each is a way to get test rows.")
    if not 0 <= options.held_share < 1:
        raise InputError(f"holdout is a share of the rows, at least 0 and below 1; got {options.holdout}.")
    return options


def storable(options: FitOptions) -> tuple[dict[str, Any], list[str]]:
    """The options that JSON can hold, for rebuilding a trial later; and the names of those that it cannot."""
    plain, objects = {}, []
    for name in declarations(FitOptions).keys() - {"config", "storage", "study", "jobs"}:
        value = getattr(options, name)
        if name == "test" and isinstance(value, str | os.PathLike):
            value = str(Path(value).expanduser().resolve())
        try:
            plain[name] = json.loads(json.dumps(value, default=_as_json))
        except (TypeError, ValueError):
            objects.append(name)
    return plain, sorted(objects)


def _as_json(value: Any) -> Any:
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(type(value).__name__)


def _checked(name: str, value: Any, declared: Declaration) -> Any:
    if name in ("space", "extend") and isinstance(value, str):
        return _parse(yaml.safe_load, value, f"--{name}")
    if name == "metric" and isinstance(value, str) and value.startswith("["):  # a cost matrix
        return _parse(json.loads, value, "--metric")
    if name == "cv" and isinstance(value, str) and value.isdecimal():
        return int(value)
    if declared.many or declared.kind is object:
        return value
    if declared.choices:
        return one_of(declared.choices, value, name)
    if declared.kind is str and isinstance(value, os.PathLike | int) and not isinstance(value, bool):
        return str(value)
    kind, words = {int: (Integral, "a whole number"), float: (Real, "a number")}.get(declared.kind, (str, "text"))
    if not isinstance(value, kind) or isinstance(value, bool):
        raise InputError(f"{name} must be {words}; got {value!r}.")
    return declared.kind(value)


def _parse(parser: Any, text: str, where: str) -> Any:
    try:
        return parser(text)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"Cannot read {where}: {error}") from error


def _read_config(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the config file {path}: {error}.") from error
    parser = {".toml": tomllib.loads, ".json": json.loads}.get(path.suffix.lower(), yaml.safe_load)
    content = _parse(parser, text, f"the config file {path}") or {}
    if not isinstance(content, dict):
        raise InputError(f"The config file {path} must map option names to values, as in 'time: 120'.")
    return {str(name).replace("-", "_"): value for name, value in content.items() if value is not None}
