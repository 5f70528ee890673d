"""Read and check all that a search needs, before anything is fitted or written."""

import contextlib
import secrets
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.data.conform import adopt_schema, hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.loading import make_dataset
from tailwise.ensembles.task import Task
from tailwise.evaluation.drift import Drift, drift
from tailwise.files.reading import read_table
from tailwise.jobs.goal import COLUMNS, inherit, inherited
from tailwise.jobs.options import FitOptions, JobOptions
from tailwise.jobs.resuming import stored_job
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.kept import kept_metric
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.inputs.frames import listed, locate, suggest
from tailwise.runtime.learners.foreign import Foreign
from tailwise.runtime.model import ClassModel, Model
from tailwise.search.constraints import constraint_notes
from tailwise.search.setup import default_folds, setup_notes
from tailwise.search.space import Space
from tailwise.utils.checks import why_unwritable
from tailwise.utils.declare import declarations, flag
from tailwise.utils.notes import count
from tailwise.utils.places import CACHE_FOLDER, model_name, study_storage

_FEW_POSITIVES = 10
_DRIFT_NOTES = {
    "target": "the target's distribution",
    "missing": "the share of missing cells",
    "unseen levels": "the levels",
    "shifted": "the distribution",
}


def warm_model(options: FitOptions) -> tuple[Model | None, FitOptions]:
    """The model of any warm start, and the options with its goal."""
    earlier, options = earlier_model(options)
    if earlier is None:
        return None, options
    unset = []
    if job := stored_job(options):  # a continued study takes over nothing that it began without
        plain = declarations(FitOptions).keys() - job["objects"]
        unset = [name for name in plain if job["options"].get(name) in (None, [], getattr(FitOptions, name))]
    return earlier, inherit(options, earlier, unset)


def earlier_model(options: FitOptions) -> tuple[Model | None, FitOptions]:
    """The model to start from, and the options with its alias pinned to a version."""
    if options.warm_start is None:
        return None, options
    from tailwise.tracking import flavor, registry

    with contextlib.ExitStack() as stack:
        try:
            uri = registry.pinned(options.warm_start)
            saved = stack.enter_context(flavor.fetched(uri))
        except InputError as error:
            raise InputError(f"{error} If there is no such model yet, fit once without --warm-start.") from None
        return saved.open(), replace(options, warm_start=uri)


def review(
    task: Task, space: Space, options: FitOptions, earlier: Model | None, warned: list[str]
) -> tuple[list[str], list[Drift] | None]:
    """The notes to show before the work, and any drift from the rows of the `earlier` model."""
    for estimator in space.own_estimators():  # one that cannot be saved would cost the whole search
        Foreign(estimator, classifies=False).to_saved(options.serialization_format)
    notes = list(task.dataset.notes)
    if options.test is not None and task.test:
        notes += [f"Test file: {note}" for note in task.test.notes]
    notes += [*setup_notes(task, options), *constraint_notes(task, space.refused), *warned, *_thin_test_notes(task)]
    found = None
    if earlier is not None:
        if kept := inherited(options, earlier):
            notes.append(f"Kept from the model of --warm-start: {', '.join(kept)}.")
        notes += _design_notes(earlier, space)
        if "profile" in earlier.about:
            found = drift(earlier, task.dataset)
            notes += _drift_notes(found)
    return list(dict.fromkeys(notes)), found


def with_holdout(options: FitOptions, dataset: Dataset) -> FitOptions:
    """A long table that gets a single split is tested on about twice as many rows as it is validated on."""
    if options.holdout is not None or options.test is not None or options.cv is not None:
        return options
    share = default_folds(dataset, np.arange(len(dataset)), options)
    return replace(options, holdout=min(2 * share, options.held_share)) if isinstance(share, float) else options


def with_names(options: FitOptions, task: Task, job: dict[str, Any] | None) -> FitOptions:
    """Columns as the data spells them, and the model, the study and its storage named. `job` is the stored one."""
    dataset = task.dataset
    name = model_name(options.name or (job and job["options"]["name"]) or None, dataset.source, dataset.target)
    study, storage = options.study or new_study_name(name), study_storage(options.storage)
    return replace(
        options, target=dataset.target, segment=_segments(options, dataset), name=name, study=study, storage=storage
    )


def folder_notes(options: JobOptions, study_artifacts: Path | None = None) -> list[str]:
    """A search needs neither folder, so it is stopped only by a cache that the user named and that cannot be made."""
    (cache, cap), notes = options.disk_cache, []
    if cap and (why := why_unwritable(cache, is_folder=True)):
        if options.cache != CACHE_FOLDER and not cache.is_dir():
            raise InputError(f"Cannot make the cache {cache}: {why}. Give another --cache, or --cache-size 0 for none.")
        notes.append(f"The cache {cache} cannot be written ({why}), so no parts are kept for a later search.")
    if study_artifacts is not None and (why := why_unwritable(study_artifacts, is_folder=True)):
        notes.append(
            f"{study_artifacts} cannot be written ({why}), so the dashboard has each trial's weights as an attribute "
            "but not as a file."
        )
    return notes


def new_study_name(stem: str) -> str:
    return f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


@contextlib.contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Our own warnings gather in the list, so that they are shown once and logged. Others pass on."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TailwiseWarning)
        yield notes
    for warning in caught:
        if issubclass(warning.category, TailwiseWarning):
            notes.append(str(warning.message))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def _thin_test_notes(task: Task) -> list[str]:
    objective, test = task.objective, task.test
    if test is None or test.classes is None or not isinstance(objective, ClassObjective):
        return []
    if (rows := int((test.y == objective.positive).sum())) >= _FEW_POSITIVES:
        return []
    label = test.classes.tolist()[objective.positive]
    return [
        f"The test has {count(rows, 'row')} of {label!r}, too few to judge how well that class is found. "
        "tailwise cross-validate tests on every row."
    ]


def warm_dataset(data: Any, options: FitOptions, earlier: Model) -> Dataset:
    """The table under the schema of the model of a warm start."""
    task = earlier.about["task"]
    if options.task not in ("auto", task):
        raise InputError(f"The model of --warm-start is a {task}. Leave --task out, or fit without --warm-start.")
    table = read_table(data, hints_for(options, options.targets, earlier.schema))
    for role in COLUMNS:
        name: Any = earlier.about.get(role)
        if name and name == getattr(options, role) and table.named and locate([name], table.names) == [None]:
            raise InputError(
                f"The model of --warm-start was fitted with {flag(role)} {name!r}, which the data lacks. Add that "
                f"column, name another with {flag(role)}, or fit without --warm-start."
            )
    dataset = make_dataset(adopt_schema(table, options.target, options, earlier.schema, task))
    if isinstance(earlier, ClassModel) and dataset.classes is not None:
        costs, classes = kept_metric(earlier.about), dataset.classes.tolist()
        if isinstance(costs, list) and options.metric is costs and classes != earlier.classes:
            raise InputError(
                f"The cost matrix of the model of --warm-start is for the classes {listed(earlier.classes)}, and these "
                f"rows have {listed(classes)}. Give one for these with --metric."
            )
    return dataset


def _design_notes(earlier: Model, space: Space) -> list[str]:
    if "designs" not in earlier.about:
        return ["The model of --warm-start came from no search, so it gives its schema, but no designs and no drift."]
    outside = sum(space.again(params) is None for params in earlier.about["designs"])
    return [f"This search's space lacks {count(outside, 'design')} of the earlier model."] if outside else []


def _drift_notes(found: list[Drift]) -> list[str]:
    notes = []
    for kind, what in _DRIFT_NOTES.items():
        if changes := sorted((at for at in found if at.kind == kind), key=lambda at: -abs(at.size)):
            first, others = changes[0], [at.column for at in changes[1:]]
            more = f" So also in {listed(others)}." if others else ""
            notes.append(f"Drift in {what}, {first.column!r}: {first.detail}.{more}")
    return notes or ["No column has drifted from the earlier model's rows by more than noise."]


def _segments(options: FitOptions, dataset: Dataset) -> tuple[str, ...]:
    names = [at.name for at in dataset.schema.columns if at.kind in ("number", "category", "date")]
    if options.segment and (dataset.classes is not None or dataset.y.min() < 0):
        raise InputError("--segment compares totals, which needs a numeric target that is never negative.")
    places = locate(options.segment, names)
    for name, at in zip(options.segment, places, strict=True):
        if at is None:
            raise InputError(
                f"--segment takes a feature of numbers, categories or dates; got {name!r}. {suggest(name, names)}"
            )
    return tuple(names[at] for at in places if at is not None)
