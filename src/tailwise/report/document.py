"""The model document: what a reviewer must know of one version, on one page without figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise import __version__
from tailwise.ensembles.task import Task
from tailwise.report.page import Section, Table, render
from tailwise.runtime.inputs.columns import Category, Feature, Number
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.learners.foreign import Foreign
from tailwise.runtime.learners.kernels import Kernel, Neighbours
from tailwise.runtime.model import ClassModel, Model
from tailwise.runtime.storage import contents
from tailwise.search.finishing import Outcome
from tailwise.utils.places import redact
from tailwise.utils.wording import figure, spoken

FILE = "model_document.html"


@dataclass(frozen=True)
class Provenance:
    """What the job knows of a fit. `roles` says why a column is no feature, and `commands` each have a label."""

    notes: Sequence[str]
    roles: Mapping[str, str]
    commands: dict[str, str]
    caveat: str


def write_document(
    folder: Path, uri: str, task: Task, outcome: Outcome, given: Provenance, judged: Sequence[Section]
) -> None:
    """`judged` are the report's sections of scores and of any audit."""
    model = outcome.model
    sections = [_purpose(model), _data(task, model), _left_out(model, given), _validation(task, outcome)]
    sections += [constraints_section(model), *judged, _limits(model)]
    _write(folder, uri, [*sections, Section("Reproducing it", given.caveat, commands=given.commands)])


def write_short_document(folder: Path, uri: str, model: Model, description: str) -> None:
    """For a model that comes without its fit, but for the `description` that it was to be registered with."""
    text = "The fit was not at hand when this version was registered."
    said = Section("Its fit", text, commands={"What was recorded of it": description})
    columns = Section("Columns", panels=[_columns(model)])
    _write(folder, uri, [_purpose(model), columns, said, constraints_section(model), _limits(model)])


def _write(folder: Path, uri: str, sections: Sequence[Section]) -> None:
    page = render("Model document", f"{uri}, written by tailwise {__version__}.", sections, most_rows=None)
    (folder / FILE).write_text(page, encoding="utf-8")


def _listing(*sentences: str | None) -> list[tuple[str, str]]:
    return [("", sentence) for sentence in sentences if sentence]


def _purpose(model: Model) -> Section:
    about = model.about
    text = f"It predicts {about['target']!r}, a {about['task']}"
    text += f", and was chosen by {about['metric']}." if "metric" in about else "."
    if isinstance(model, ClassModel):
        text += f" The positive class is {model.classes[model.decision.positive]!r}"
        text += "." if (cut := model.decision.threshold) is None else f", predicted from a probability of {cut:.4g}."
    if exposure := about.get("exposure"):
        text += f" The amount is in proportion to {exposure!r} to the power {about.get('exposure_power', 1):g}."
    return Section("What it predicts", f"{text} {about.get('focus', '')}".strip())


def _columns(model: Model) -> Table:
    def values(column: Feature) -> str:
        if isinstance(column, Number) and column.span:
            return " to ".join(figure(end, 6) for end in column.span[:2])
        return listed(column.levels, 6) if isinstance(column, Category) else ""

    rows = [(column.name, column.kind, values(column)) for column in model.schema.columns]
    frame = pd.DataFrame(rows, columns=["column", "kind", "values in training"])
    return Table("columns", "The columns that the model reads.", frame, broad=True)


def _data(task: Task, model: Model) -> Section:
    dataset = task.dataset
    source = repr(redact(dataset.source)) if dataset.source else "a table in memory"
    if dataset.classes is None:
        least, mean, most = (spoken(float(at(dataset.y)), 4) for at in (np.min, np.mean, np.max))
        target = f"The target runs from {least} to {most}, with a mean of {mean}."
    else:
        counts = zip(dataset.classes.tolist(), np.bincount(dataset.y, minlength=len(dataset.classes)), strict=True)
        target = "Rows by class: " + ", ".join(f"{label!r} {count:,}" for label, count in counts) + "."
    digests = {"Fingerprint: SHA-256 of the rows as they were read, with their kinds and roles": dataset.digest}
    if task.test is not None:
        digests["The same of the test rows"] = task.test.digest
    return Section("Data", f"{len(dataset):,} rows of {source}. {target}", panels=[_columns(model)], commands=digests)


def _left_out(model: Model, given: Provenance) -> Section:
    def why(name: str) -> str:
        told = (note for note in given.notes if repr(name) in note)
        return given.roles.get(name) or next(told, "Set aside with others of its kind; see the notes.")

    used = {*model.schema.names, model.about["target"]}
    rows = [(name, why(name)) for name in model.schema.layout if name not in used]
    table = Table(
        "left_out", "Columns that are no features.", pd.DataFrame(rows, columns=["column", "why"]), broad=True
    )
    text = "The notes tell of every row that was set aside, and of all else that was decided or changed."
    text = text if rows else f"No column was left out. {text}"
    return Section("What was left out, and why", text, _listing(*given.notes), [table] if rows else [])


def _validation(task: Task, outcome: Outcome) -> Section:
    problem, ensemble = task.problem, outcome.winner.ensemble
    assert ensemble is not None
    how = "that run forward in time" if problem.clock is not None else "that keep groups of rows whole"
    how = "of rows" if problem.clock is None and problem.groups is None else how
    text = (
        f"{len(outcome.trials):,} trials were compared on {len(problem.folds)} folds {how}, over "
        f"{len(problem.searched):,} rows. Trial {outcome.winner.number} is the model. "
    )
    if task.test is None:
        text += "There were no test rows."
    else:
        text += f"{len(task.test):,} test rows played no part in that choice."
    scores = pd.DataFrame({"validation": outcome.scores.validation, "test": outcome.scores.test}, dtype=float)
    members = pd.DataFrame([(label, weight) for label, _, weight in ensemble.members], columns=["member", "weight"])
    panels = [
        Table("validation", "Validation scores flatter the best of many tries.", scores.reset_index(names="score")),
        Table("members", "The model's members.", members),
    ]
    return Section("Validation", text, panels=panels)


def constraints_section(model: Model) -> Section:
    if not (constraints := model.about.get("monotone")):
        return Section("Monotone constraints", "There are none: an answer may rise or fall with any column.")
    rows, findings, loss = [], [], "loss"
    for name, sign in ((text[:-2], text[-1]) for text in constraints):
        check = model.about["constraint_checks"][name]
        cost = f"{check['share']:+.1%} ± {2 * check['error']:.1%}" if "share" in check else "too few rows to tell"
        rows.append((name, "never fall" if sign == "+" else "never rise", check["pairs"], check["violations"], cost))
        loss = check.get("loss", loss)
        if check.get("contradicted"):
            findings.append(
                ("worse", f"The data contradicts the constraint on {name!r}, at a cost of {cost} in {loss}.")
            )
    bound = "the prediction at any focus, and every quantile, chance of exceeding, shortfall and layer"
    bound = "the probability of the positive class" if isinstance(model, ClassModel) else bound
    text = (
        f"They hold by construction for {bound}, between any two rows that differ only in that column and both have a "
        "value in it. They were checked on random pairs, also far outside the training range. A cost is the change "
        f"in a quick booster's {loss} on unseen rows."
    )
    frame = pd.DataFrame(rows, columns=["column", "as it rises, answers", "pairs checked", "violations", "cost"])
    return Section(
        "Monotone constraints", text, findings, [Table("constraints", "Each constraint.", frame, broad=True)]
    )


def _limits(model: Model) -> Section:
    keeps_rows = model.domain is not None or any(
        isinstance(at, Kernel | Neighbours | Foreign) for at in contents(model)
    )
    findings = _listing(
        "The scores hold for rows like those that it was tested on. tailwise monitor compares later rows with them.",
        "Outside the training values it has learned nothing, and a new level counts as a typical one.",
        "Effects and reasons say what the model uses, and not what causes the target.",
        "A column that was left out can still act through others that go with it.",
        None if isinstance(model, ClassModel) else "Quantiles beyond the largest training target are extrapolation.",
        None if isinstance(model, ClassModel) else "A prediction at a focus above 0 is not an expected value.",
        "The model's file holds scaled copies of some training rows, so guard it as you do the data." * keeps_rows,
    )
    return Section("Limits", findings=findings)
