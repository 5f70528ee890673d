"""The options of each job, from keywords or flags laid over a config file."""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import yaml

from tailwise.data.options import DataOptions
from tailwise.files.options import ReadOptions
from tailwise.runtime.errors import InputError
from tailwise.search.options import SearchOptions
from tailwise.utils.checks import one_of, size, size_in_bytes, whole_number
from tailwise.utils.declare import Options, as_texts, declarations, option
from tailwise.utils.places import CACHE_FOLDER, kept_source, redact
from tailwise.utils.tags import checked_description, checked_tags

_T = TypeVar("_T")

DEFAULT_HOLDOUT = 0.2
DEFAULT_OUTER_TRIALS = 12
_OF_THE_MOMENT = {"config", "storage", "study", "jobs", "memory", "cluster", "cache", "cache_size", "promote"}


def _one_or_list(value: Any, _: str) -> str | list[str]:
    """A list asks for a result by target, even if it holds one column."""
    return list(as_texts(value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)


def _folds(value: Any, name: str) -> Any:
    """What is no number is checked once there are rows to split."""
    return whole_number(value, name, 2) if isinstance(value, Real) else value


@dataclass(frozen=True)
class JobOptions(Options):
    """What every job that searches has."""

    target: Any = option(
        None, "the column to predict, or a pattern such as 'yield_*'", many=True, check=_one_or_list, metavar="COL"
    )
    experiment: str | None = option(None, "the MLflow experiment (default: tailwise)", metavar="NAME")
    tag: Any = option((), "a tag for the run and its model", many=True, check=checked_tags, metavar="KEY=VALUE")
    description: str | None = option(None, "their description, in Markdown", check=checked_description, metavar="TEXT")
    cache: str = option(CACHE_FOLDER, "the folder that keeps fitted parts for a later search", metavar="DIR")
    cache_size: Any = option("2GB", "the most that it may hold; 0 for no cache on disk", check=size, metavar="SIZE")
    config: str | None = option(None, "a YAML, TOML or JSON file of these options", metavar="FILE")

    @property
    def targets(self) -> list[str]:
        return list(as_texts(self.target))

    @property
    def disk_cache(self) -> tuple[Path, int]:
        return Path(self.cache).expanduser().resolve(), size_in_bytes(self.cache_size, "cache_size")


@dataclass(frozen=True)
class SearchedData(DataOptions, SearchOptions):
    """What the options of a search settle about its table."""

    @property
    def infers_split(self) -> bool:
        return super().infers_split and isinstance(self.cv, Integral | float | None)

    @property
    def implied_task(self) -> str | None:
        from tailwise.metrics.objectives import look_up

        if self.positive is not None:
            return "classification"
        if self.tail != "both" or self.relevance != "boxplot" or self.relevance_points is not None:
            return "regression"
        with contextlib.suppress(InputError):
            if look_up(self.metric).name != "f1":  # both tasks have one
                return "regression"
        return super().implied_task


@dataclass(frozen=True)
class FitOptions(SearchedData, JobOptions):
    test: Any = option(None, "a file of test rows, in place of a holdout", kind=object, metavar="FILE")
    holdout: float | None = option(
        None, "the share of rows kept for the test (default: 0.2; 0 for none)", kind=float, metavar="FRACTION"
    )
    name: str | None = option(None, "the registered model (default: FILE-TARGET)", metavar="MODEL")
    study: str | None = option(None, "the Optuna study; one that exists is continued", metavar="NAME")
    storage: str | None = option(None, "the study's database (default: sqlite:///optuna.db)", metavar="URL")
    log: str = option("all", "which trials keep their meta-features", choices=("all", "top"))
    promote: bool = option(False, "make the model champion if it beats the champion on --test", kind=bool)
    warm_start: str | None = option(None, "a model whose designs and schema to begin from", metavar="MODEL_URI")
    segment: tuple[str, ...] = option((), "a feature to compare the report's totals by", many=True, metavar="COL")
    signature: str = option("columns", "'outputs' declares none of the model's inputs", choices=("columns", "outputs"))
    serialization_format: str = option("skops", "how a learner of your own is saved", choices=("skops", "pickle"))
    stated: frozenset[str] = frozenset()  # the options that were given, which a warm start leaves as they are

    @property
    def held_share(self) -> float:
        if self.holdout is None:
            return DEFAULT_HOLDOUT if self.test is None else 0.0
        return self.holdout

    def as_logged(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in declarations(self) if name not in ("tag", "description")}
        return settings | {"time": self.seconds, "holdout": self.held_share, "storage": redact(str(self.storage))}


@dataclass(frozen=True)
class CrossOptions(SearchedData, JobOptions):
    data: Any = option(None, "the file", kind=object, metavar="DATA")
    outer_cv: Any = option(5, "the number of outer folds, or a splitter as module:name", check=_folds, metavar="N")
    repeats: int | None = option(None, "how many times they are drawn (default: 2)", kind=int, least=1, metavar="N")
    output: str | None = option(None, "a folder for the tables and config.yaml, which the run keeps too", metavar="DIR")


@dataclass(frozen=True)
class _ScoredRows(ReadOptions):
    weight: str | None = option(None, "the column of sample weights", metavar="COL")
    group: str | None = option(None, "rows with the same value here depend on each other", metavar="COL")

    def for_data(self) -> DataOptions:
        return DataOptions(**{name: getattr(self, name) for name in declarations(_ScoredRows)})


@dataclass(frozen=True)
class PromoteOptions(_ScoredRows):
    test: Any = option(None, "a file of rows on which the version must beat the champion", kind=object, metavar="FILE")
    metric: Any = option(None, "what to compare by (default: the version's own metric)", kind=object)


@dataclass(frozen=True)
class MonitorOptions(_ScoredRows):
    target: str | None = option(None, "the column of outcomes (default: the model's, if it is there)", metavar="COL")
    time_column: str | None = option(None, "a column that moves on with time, and so may drift", metavar="COL")
    report: str | None = option(None, "write the HTML page here too, besides the run", metavar="FILE")
    experiment: str | None = option(None, "the MLflow experiment (default: tailwise)", metavar="NAME")


def checked_options(kind: type[_T], given: Mapping[str, Any]) -> _T:
    """Check `given` and lay it over its config file. None means that an option is not given."""
    values, declared = {name: value for name, value in given.items() if value is not None}, declarations(kind)
    if "config" in values and "config" in declared:
        values = _read_config(Path(declared["config"].checked(values["config"], "config"))) | values
    checked = {one_of(declared, name, "option"): from_text(name, at) for name, at in values.items()}
    return kind(**checked, **({"stated": frozenset(checked)} if hasattr(kind, "stated") else {}))


def fit_options(given: Mapping[str, Any]) -> FitOptions:
    options = checked_options(FitOptions, given)
    _check_target(options)
    if options.test is not None and options.holdout:
        raise InputError("Give --test or --holdout, not both: each is a way to get test rows.")
    if options.held_share >= 1:
        raise InputError(f"holdout is a share of the rows, at least 0 and below 1; got {options.holdout}.")
    if options.promote and options.test is None:
        raise InputError(
            "--promote needs --test FILE: rows that neither the new model nor the champion has learned from."
        )
    return options


def cross_options(given: Mapping[str, Any]) -> CrossOptions:
    options = checked_options(CrossOptions, given)
    if options.data is None:
        raise InputError("Give a data file, or a --config that names one.")
    _check_target(options)
    # A count of trials, unlike a time, replays exactly.
    return replace(options, trials=DEFAULT_OUTER_TRIALS) if options.time is options.trials is None else options


def _check_target(options: JobOptions) -> None:
    if not options.targets:
        raise InputError("Name the column to predict with --target.")


def storable(options: FitOptions | CrossOptions) -> tuple[dict[str, Any], list[str]]:
    """The options that JSON can hold, for doing the same work again; and the names of those that it cannot."""
    plain, objects = {}, []
    for name in sorted(declarations(options).keys() - _OF_THE_MOMENT):
        value = getattr(options, name)
        if name == "test" and isinstance(value, str | os.PathLike):
            value = kept_source(value)
        elif name == "warm_start" and value is not None:
            value = redact(value)
        try:
            plain[name] = json.loads(json.dumps(value, default=_as_json))
        except (TypeError, ValueError):
            objects.append(name)
    return plain, objects


def _as_json(value: Any) -> Any:
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(type(value).__name__)


def from_text(name: str, value: Any) -> Any:
    if name in ("space", "extend", "enqueue") and isinstance(value, str):
        return _parse(yaml.safe_load, value, f"--{name}")
    if name == "metric" and isinstance(value, str) and value.startswith("["):
        return _parse(json.loads, value, "--metric as a cost matrix, such as [[0, 1], [20, 0]]")
    if name in ("cv", "outer_cv") and isinstance(value, str) and value.isdecimal():
        return int(value)
    if name == "cv" and isinstance(value, str) and re.fullmatch(r"0?\.\d+", value):
        return float(value)
    return value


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
