"""Read and check all that a search needs, before anything is fitted or written."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tailwise.data.conform import adopt_schema, hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.loading import load_dataset, load_test, make_dataset
from tailwise.evaluation.drift import Drift, drift
from tailwise.files.reading import read_table
from tailwise.jobs.goal import COLUMNS, inherit, inherited
from tailwise.jobs.options import FitOptions
from tailwise.jobs.resuming import stored_job
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.kept import kept_metric
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.runtime.inputs.frames import listed, locate, suggest
from tailwise.runtime.learners.foreign import Foreign
from tailwise.runtime.model import ClassModel, Model
from tailwise.search.session import Session
from tailwise.utils.declare import declarations, flag
from tailwise.utils.notes import count

_FEW_POSITIVES = 10
_DRIFT_NOTES = {
    "target": "the target's distribution",
    "missing": "the share of missing cells",
    "unseen levels": "the levels",
    "shifted": "the distribution",
}


@dataclass(frozen=True)
class Job:
    """`options` name the target and the segments as the data spells them. `drift` is None without a warm start."""

    session: Session
    options: FitOptions
    notes: list[str]
    drift: list[Drift] | None


def warm_model(options: FitOptions) -> tuple[Model | None, FitOptions]:
    """As `earlier_model`, with that model's goal in the options."""
    earlier, options, declares_inputs = _opened(options)
    return earlier, options if earlier is None else inherit(options, earlier, declares_inputs, _left_unset(options))


def _left_unset(options: FitOptions) -> set[str]:
    """The options that the study began without, if it is one to continue."""
    if (job := stored_job(options)) is None:
        return set()
    begun = job["options"]
    return {
        name
        for name in declarations(FitOptions).keys() - job["objects"]
        if begun.get(name) in (None, [], getattr(FitOptions, name))
    }


def earlier_model(options: FitOptions) -> tuple[Model | None, FitOptions]:
    """The model to start from, and the options with its URI pinned, since its alias may move."""
    return _opened(options)[:2]


def _opened(options: FitOptions) -> tuple[Model | None, FitOptions, bool]:
    if options.warm_start is None:
        return None, options, False
    from tailwise.tracking import flavor, registry

    with contextlib.ExitStack() as stack:
        try:
            uri = registry.pinned(options.warm_start)
            saved = stack.enter_context(flavor.fetched(uri))
        except InputError as error:
            raise InputError(f"{error} If there is no such model yet, fit once without --warm-start.") from None
        return saved.open(), replace(options, warm_start=uri), saved.declares_inputs


def prepare(data: Any, options: FitOptions, start: float, earlier: Model | None) -> Job:
    """`start` is when the time limit began, on the monotonic clock. `earlier` is the model of a warm start."""
    with warnings_as_notes() as warned:
        dataset = load_dataset(data, options.target, options) if earlier is None else _following(data, options, earlier)
        test = None if options.test is None else load_test(options.test, dataset, options)
        session = Session(dataset, options, start, holdout=options.held_share, test=test)
    for estimator in session.space.own_estimators():  # one that cannot be saved would cost the whole search
        Foreign(estimator, classifies=False).to_saved(options.serialization_format)
    notes = [*dataset.notes, *(f"Test file: {note}" for note in (test.notes if test else [])), *session.notes, *warned]
    notes += _thin_test_notes(session)
    found = None
    if earlier is not None:
        if kept := inherited(options, earlier):
            notes.append(f"Kept from the model of --warm-start: {', '.join(kept)}.")
        notes += _begin_from(earlier, session)
        if "profile" in earlier.about:
            found = drift(earlier, dataset)
            notes += _drift_notes(found)
    options = replace(options, target=dataset.target, segment=_segments(options, session))
    return Job(session, options, list(dict.fromkeys(notes)), found)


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


def _thin_test_notes(session: Session) -> list[str]:
    objective, test = session.task.objective, session.test
    if test is None or test.classes is None or not isinstance(objective, ClassObjective):
        return []
    if (rows := int((test.y == objective.positive).sum())) >= _FEW_POSITIVES:
        return []
    label = test.classes.tolist()[objective.positive]
    return [
        f"The test has {count(rows, 'row')} of {label!r}, too few to judge how well that class is found. "
        "tailwise cross-validate tests on every row."
    ]


def _following(data: Any, options: FitOptions, earlier: Model) -> Dataset:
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
        _check_classes(earlier, dataset.classes.tolist(), options)
    return dataset


def _check_classes(earlier: ClassModel, classes: list[Any], options: FitOptions) -> None:
    costs = kept_metric(earlier.about)
    if isinstance(costs, list) and options.metric is costs and classes != earlier.classes:
        raise InputError(
            f"The cost matrix of the model of --warm-start is for the classes {listed(earlier.classes)}, and these "
            f"rows have {listed(classes)}. Give one for these with --metric."
        )


def _begin_from(earlier: Model, session: Session) -> list[str]:
    if "designs" not in earlier.about:
        return ["The model of --warm-start came from no search, so it gives its schema, but no designs and no drift."]
    session.space.warm = [params for params in earlier.about["designs"] if session.space.holds(params)]
    outside = len(earlier.about["designs"]) - len(session.space.warm)
    return [f"This search's space lacks {count(outside, 'design')} of the earlier model."] if outside else []


def _drift_notes(found: list[Drift]) -> list[str]:
    notes = []
    for kind, what in _DRIFT_NOTES.items():
        if changes := sorted((at for at in found if at.kind == kind), key=lambda at: -abs(at.size)):
            first, others = changes[0], [at.column for at in changes[1:]]
            more = f" So also in {listed(others)}." if others else ""
            notes.append(f"Drift in {what}, {first.column!r}: {first.detail}.{more}")
    return notes or ["No column has drifted from the earlier model's rows by more than noise."]


def _segments(options: FitOptions, session: Session) -> tuple[str, ...]:
    names = [at.name for at in session.dataset.schema.columns if at.kind in ("number", "category")]
    if options.segment and (session.dataset.classes is not None or session.problem.y.min() < 0):
        raise InputError("--segment compares totals, which needs a numeric target that is never negative.")
    places = locate(options.segment, names)
    for name, at in zip(options.segment, places, strict=True):
        if at is None:
            raise InputError(
                f"--segment takes a feature of numbers or categories; got {name!r}. {suggest(name, names)}"
            )
    return tuple(names[at] for at in places if at is not None)
