"""Repeated outer cross-validation of the whole search, paired with the best single learner."""

import contextlib
import shutil
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from tailwise import __version__
from tailwise.data.conform import hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.inference.features import positions
from tailwise.data.inference.targets import find_targets, for_target
from tailwise.data.loading import load_dataset
from tailwise.data.splits import Fold, gives_positions, make_folds
from tailwise.evaluation.bootstrap import fold_interval
from tailwise.evaluation.pairing import paired
from tailwise.files.reading import read_table
from tailwise.files.table import Table, as_array
from tailwise.jobs.options import CrossOptions, cross_options, storable
from tailwise.jobs.preparing import folder_notes, warnings_as_notes
from tailwise.jobs.results import CrossValidation
from tailwise.jobs.stopping import Stop
from tailwise.metrics.objectives import regression_objective
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.inputs.frames import listed
from tailwise.search.finishing import Scored, build_model
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, workers
from tailwise.tracking import runs, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.tracking.datasets import as_input
from tailwise.utils.checks import why_unwritable
from tailwise.utils.durable import before_the_work, cause
from tailwise.utils.escaping import inert
from tailwise.utils.notes import print_notes
from tailwise.utils.tags import tags_by_key

_OF_RANKING = ("spearman", "top_enrichment")
_TABLES, _CONFIG = ("summary", "scores", "predictions"), "config.yaml"
_OWN_COLUMNS = ("target", "repeat", "fold", "row", "actual", "prediction", "plain_prediction")


def cross_validate(data: Any = None, target: Any = None, *, verbose: bool = True, **options: Any) -> CrossValidation:
    """Run the whole search inside each outer fold, and score it on the rows that it did not see. Nothing is registered.

    Parameters
    ----------
    data : path or table
        May be left to a `config` file.
    target : str or list of str
        One column, several, or a pattern.
    verbose : bool
        Whether to show notes and progress on standard error.
    **options
        Any option of `tailwise cross-validate`, such as `outer_cv=5`, `repeats=2`, `trials=12` and `id=["compound"]`.
    """
    found, faults = run_folds(cross_options({"data": data, "target": target, **options}), verbose)
    for fault in faults:
        warnings.warn(fault, TailwiseWarning, stacklevel=2)
    return found


@client_settings()
def run_folds(given: CrossOptions, verbose: bool) -> tuple[CrossValidation, list[str]]:
    """The results, and what of them could not be written."""
    table = read_table(given.data, hints_for(given, given.targets))
    targets, ids = find_targets(table, given.target, given), _ids(table, given)
    output = None if given.output is None else _folder(Path(given.output))
    with warnings_as_notes() as notes:
        datasets = [load_dataset(table, name, for_target(given, name, targets)) for name in targets]
        splits = [list(_splits(dataset, given)) for dataset in datasets]
        train, test = splits[0][0][2]  # bad options are refused before a run is made
        set_up(datasets[0].take(train), given, time.monotonic(), test=datasets[0].take(test))
    notes = list(dict.fromkeys([*(note for dataset in datasets for note in dataset.notes), *notes]))
    notes += folder_notes(given)
    said = len(notes)
    print_notes(notes, verbose)

    with Stop(), runs.Run(stores.connect(), "cross-validation", given.experiment) as run:
        config = _config(given, table, datasets, notes)
        with before_the_work():
            run.log(params=runs.prefixed("config.", yaml.safe_load(config)))
            run.describe(given.description, tags=tags_by_key(given.tag))
            run.log_data([as_input(dataset, "training") for dataset in datasets])
            run.client.log_text(run.id, config, _CONFIG)
        scores, predictions = [], []
        for dataset, folds in zip(datasets, splits, strict=True):
            for number, (repeat, fold, rows) in enumerate(folds, start=1):
                print_notes([f"{dataset.target!r}: outer fold {number} of {len(folds)}"], verbose)
                place = {"target": dataset.target, "repeat": repeat, "fold": fold}
                scored, answers = _one_fold(dataset, rows, given, notes)
                scores += [place | row for row in scored]
                source_rows = dataset.rows[rows[1]]
                carried = {name: cells[source_rows] for name, cells in ids.items()}
                predictions.append(pd.DataFrame(place | {"row": source_rows} | carried | answers))
        by_fold = pd.DataFrame(scores)
        found = CrossValidation(
            run.id, _summary(by_fold), by_fold, pd.concat(predictions, ignore_index=True), list(dict.fromkeys(notes))
        )
        faults = _keep(found, config, run, output)
    print_notes(found.notes[said:], verbose)
    found.notes.extend(faults)
    return found, faults


def _keep(found: CrossValidation, config: str, run: runs.Run, output: Path | None) -> list[str]:
    """Write to `output` and the run, and elsewhere if neither takes it. Returns what failed, and where they are."""
    faults, kept = [], None
    if output is not None:
        try:
            _write(found, config, output)
            kept = str(output)
        except OSError as error:
            faults.append(f"Cannot write to {output} ({cause(error)}).")
    try:
        with run.folder() as folder:
            _write(found, config, folder)
        kept = kept or f"the run {run.id}"
        if found.summary["target"].nunique() == 1:
            means = found.summary.set_index("metric")
            own, plain = (means[name].to_dict() for name in ("model", "plain"))
            run.log(metrics=runs.prefixed("cv_", own) | runs.prefixed("plain_cv_", plain))
    except Exception as error:  # the folds are paid for, whatever has failed
        faults.append(f"Cannot write to the run {run.id} ({cause(error)}).")
    if not faults:
        return []
    kept = kept or _set_aside(found, config)
    return [" ".join([*faults, f"The tables are in {kept}." if kept else "No other folder took the tables."])]


def _set_aside(found: CrossValidation, config: str) -> str | None:
    """In the working folder, or else the temporary one."""
    for parent in (".", None):
        with contextlib.suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="cross-validation-", dir=parent)).resolve()
            try:
                _write(found, config, folder)
                return str(folder)
            except OSError:
                shutil.rmtree(folder)
    return None


def _ids(table: Table, options: CrossOptions) -> dict[str, Any]:
    ids = {table.names[at]: as_array(table.columns[at]) for at in sorted(positions(table, options, "id"))}
    return {f"id_{name}" if name in _OWN_COLUMNS else name: cells for name, cells in ids.items()}


def _folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Give another --output.") from error
    for file in (path / name for name in (*(f"{table}.csv" for table in _TABLES), _CONFIG)):
        if why := why_unwritable(file):
            raise InputError(f"Cannot write {file}: {why}. Give another --output.")
    return path


def _splits(dataset: Dataset, options: CrossOptions) -> Iterator[tuple[int, int, Fold]]:
    cv, new_groups = options.outer_cv, options.split == "new-groups"
    fixed = dataset.times is not None or dataset.fold_ids is not None or not isinstance(cv, int)
    if fixed and (options.repeats or 1) > 1:
        raise InputError("--time-column, --fold-column and a splitter give their folds once. Leave --repeats out.")
    if gives_positions(cv) and not np.array_equal(dataset.rows, np.arange(len(dataset))):
        raise InputError(
            "--outer-cv gives row positions, which outliers and rows without a target shift. Remove such rows first."
        )
    for repeat in range(options.repeats or (1 if fixed else 2)):
        # The inner folds have the seed itself.
        for fold, rows in enumerate(make_folds(dataset, cv, options.seed + 1 + repeat, new_groups)):
            yield repeat, fold, rows


def _one_fold(
    dataset: Dataset, rows: Fold, options: CrossOptions, notes: list[str]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A row for each metric, and the fold's predictions by column."""
    start, test, classes = time.monotonic(), dataset.take(rows[1]), dataset.classes
    with warnings_as_notes() as warned:
        task, space, budget = set_up(dataset.take(rows[0]), options, start, test=test)
    with workers(task, space, options, *options.disk_cache) as runner:
        found = run_search(task, space, runner, budget, options)
        outcome = build_model(task, runner, budget, found, options.max_latency)
    notes += [*warned, *outcome.warnings]

    def answers(scored: Scored, focused: bool) -> Any:
        if scored.answers is None:
            return np.full(len(test), np.nan)
        if classes is not None:
            return classes[scored.answers.chosen]
        return scored.answers.rare if focused else scored.answers.mean

    own = answers(outcome.scores, bool(outcome.model.defaults().get("focus")))
    plain = answers(outcome.plain_scores, False)
    like = paired(outcome.scores.test, outcome.plain_scores.test)
    pairs = {name: (value, like.get(name, np.nan)) for name, value in outcome.scores.test.items()}
    columns = {"actual": test.y if classes is None else classes[test.y], "prediction": own, "plain_prediction": plain}
    if classes is None:
        exposures = outcome.model.exposures(test.X)
        for objective in (regression_objective(name, task.problem.relevance) for name in _OF_RANKING):
            pairs[objective.name] = (
                objective.score(test.y, answers(outcome.scores, False), test.weight, exposures),
                objective.score(test.y, plain, test.weight, exposures),
            )
    else:
        shares = outcome.scores.answers.probabilities
        columns |= {f"probability_{label}": shares[:, at] for at, label in enumerate(classes.tolist())}
    about = {"plain_learner": outcome.plain, "train_rows": len(rows[0]), "test_rows": len(test)}
    scores = [{"metric": name, "model": a, "plain": b, "difference": a - b, **about} for name, (a, b) in pairs.items()]
    return scores, columns


def _summary(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (target, metric), folds in scores.groupby(["target", "metric"], sort=False):
        row, ratio = {"target": target, "metric": metric}, folds["test_rows"].sum() / folds["train_rows"].sum()
        for name in ("model", "plain", "difference"):
            row[name], row[f"{name}_low"], row[f"{name}_high"] = fold_interval(folds[name].to_numpy(), ratio)
        rows.append(row)
    return pd.DataFrame(rows)


def _config(options: CrossOptions, table: Table, datasets: list[Dataset], notes: list[str]) -> str:
    plain, objects = storable(replace(options, data=table.source, target=[at.target for at in datasets], output=None))
    if lacking := ["data", *objects] if table.source is None else objects:
        notes.append(f"config.yaml cannot hold {listed(lacking)}, so give those again to replay the run.")
    if options.time:
        notes.append("Under --time the designs depend on the machine, so a replay is close but not exact.")
    lines = ["tailwise cross-validate --config config.yaml", f"tailwise {__version__}"]
    lines += [f"digest of the rows with {dataset.target!r}: {dataset.digest}" for dataset in datasets]
    settings = {name: value for name, value in plain.items() if value not in (None, [])}
    return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(settings, allow_unicode=True)


def _write(found: CrossValidation, config: str, folder: Path) -> None:
    for name in _TABLES:
        inert(getattr(found, name))[0].to_csv(folder / f"{name}.csv", index=False)
    (folder / _CONFIG).write_text(config, encoding="utf-8")
