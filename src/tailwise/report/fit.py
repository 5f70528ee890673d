"""The report of a fit."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.ensembles.binned.blending import LayerBlender
from tailwise.ensembles.binned.layers import mean_edges
from tailwise.ensembles.evolved.calibration import fit_decision
from tailwise.ensembles.task import Task
from tailwise.evaluation.cases import Classes, Numbers, evenly
from tailwise.evaluation.comparison import compare
from tailwise.evaluation.distributions import up_to, with_distributions
from tailwise.evaluation.drift import Drift
from tailwise.evaluation.own_metric import best_class, best_constant
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.parts.problem import SEARCHED
from tailwise.parts.runner import Runner
from tailwise.report import classes, glm, numbers
from tailwise.report.audit import audit_section
from tailwise.report.design import layers_shown, search_section, winner_section
from tailwise.report.distribution import distribution_section
from tailwise.report.document import Provenance, constraints_section, write_document
from tailwise.report.effects import effects_section
from tailwise.report.figures import MOST_ROWS
from tailwise.report.flagging import thresholds_section
from tailwise.report.importance import importance_section
from tailwise.report.page import Section, Table, render, write_tables
from tailwise.report.totals import totals_section
from tailwise.report.verdict import verdict_section
from tailwise.runtime.arrays import Array
from tailwise.runtime.model import ClassModel, Model, RegressionModel, lean
from tailwise.runtime.spread import Spread
from tailwise.search.finishing import Outcome
from tailwise.search.presets import GLM
from tailwise.search.traits import TableTraits
from tailwise.search.trial import best_first
from tailwise.utils.places import file_name
from tailwise.utils.wording import figure

_MODEL = "the model"
_WIDEST_REQUEST = 60
_MOST_NOTES = 200


@dataclass(frozen=True)
class Context:
    """Where the model and its records are, and what the job has to add. `drift` is None without a warm start."""

    model_uri: str
    run_id: str
    links: Mapping[str, str]
    notes: Sequence[str]
    drift: Sequence[Drift] | None
    segments: Sequence[str]
    provenance: Provenance


def write_report(
    folder: Path, task: Task, traits: TableTraits, runner: Runner, outcome: Outcome, where: Context
) -> None:
    """Write `report.html`, its tables under `report/`, and the model document."""
    dataset, rows = task.dataset, task.test or task.dataset.take(task.rows.rows)
    if task.test is not None:
        basis = f"On {len(rows):,} test rows that the search never saw."
    else:
        basis = (
            f"There were no test rows. These are {len(rows):,} out-of-fold rows, which flatter the best of many tries."
        )
    basis += f" The best single learner was {outcome.plain}." if outcome.plain else ""
    if dataset.classes is None:
        sections = _of_numbers(task, runner, outcome, rows, basis, traits)
    else:
        sections = _of_classes(task, runner, outcome, rows, basis)
    if traits.amounts or traits.priced or where.segments:
        assert isinstance(outcome.tested, RegressionModel)
        scales = outcome.tested.exposures(rows.X)
        expected = up_to(rows.caps, *outcome.scores.answers[:2])
        sections.insert(2, totals_section(rows, expected, scales, where.segments))
    if isinstance(outcome.tested, RegressionModel) and outcome.tested.dial:
        spread = outcome.tested.dial.spread
        assert not isinstance(spread, Spread)
        trained, distribution = dataset.y[task.problem.train(SEARCHED)], outcome.scores.answers.distribution
        sections.insert(-2, distribution_section(rows, distribution, spread.upper, trained, where.segments))
    audits = _audits(task, outcome)
    write_document(folder, where.model_uri, task, outcome, where.provenance, [sections[0], *audits])
    sections[-1:-1] = [*([constraints_section(outcome.model)] if dataset.monotone else []), *audits]
    if where.drift is not None:
        sections.insert(1, _drift_section(where.drift))
    if len(outcome.trials) > 1:
        sections.append(search_section(task, outcome.trials, outcome.winner))
    notes = list(where.notes)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES:,} more, in notes.txt."]
    sections.append(Section("Notes on the data and the fit", findings=[("", note) for note in notes]))
    sections.append(_usage(outcome, where))
    source = file_name(dataset.source) if dataset.source else "a table in memory"
    subtitle = (
        f"{where.model_uri}: {dataset.task} on {source}, {len(dataset):,} rows and {len(dataset.schema.columns):,} "
        f"columns, optimised for {task.objective.name}. One row takes {figure(outcome.latency_ms, 2)} ms."
    )
    (folder / "report.html").write_text(render(f"Predicting {dataset.target}", subtitle, sections), encoding="utf-8")
    write_tables(sections, folder / "report")


def _of_numbers(
    task: Task, runner: Runner, outcome: Outcome, rows: Dataset, basis: str, traits: TableTraits
) -> list[Section]:
    model, problem, trained = outcome.tested, task.problem, task.problem.train(SEARCHED)
    assert isinstance(model, RegressionModel) and model.dial and isinstance(task.weights, LayerBlender)
    assert outcome.winner.ensemble is not None
    relevance = task.weights.relevance
    mean, distribution, rare, pull = outcome.scores.answers
    y, weight = problem.y[trained], None if problem.weight is None else problem.weight[trained]
    answers, focused = {_MODEL: mean} | {name: at.answers.mean for name, at in outcome.baselines.items()}, {}
    if GLM in answers:
        basis += f" {GLM} is a Tweedie GLM with a log link and a tuned ridge penalty."
    elif baseline := glm.glm_baseline(task, traits.amounts or traits.priced):
        answers[glm.NAME], basis = baseline.answers, f"{basis} {baseline.words}"
    answers["a constant"] = np.full(len(rows), np.average(y, weights=weight))
    objective, exposures = task.weights.objective, task.dataset.exposures
    exposure = None if exposures is None else exposures[trained]
    if exposure is not None and rows.exposures is not None:
        answers["one rate for all"] = np.average(y, 0, weight) / np.average(exposure, 0, weight) * rows.exposures
    for_metric = {}
    if not (
        objective.of_order
        or objective.of_distribution
        or objective.power
        or objective.name in ("r2", "rmse", "mse", "sera")
    ):
        for_metric["a constant"] = np.full(len(rows), best_constant(objective, y, weight, None))
        if rows.exposures is not None:
            for_metric["one rate for all"] = best_constant(objective, y, weight, exposure) * rows.exposures
        basis += f" For {objective.name}, the constant is the one that scores best on the training rows."
    if rare is not None:
        best = np.average(y, weights=relevance.weights(y) * (1 if weight is None else weight))
        focused = {_MODEL: rare, "a constant": np.full(len(rows), best)}
        basis += " Scores are at focus 0 unless they say otherwise. At focus 1 the model meets only a constant that "
        basis += "was given the same weights."
    # Prices are judged by a deviance: the search's own, or else the usual one.
    power = (objective.power or 1.5) if traits.priced and rows.y.min() >= 0 else None
    cases = Numbers(rows.y, rows.weight, rows.groups, relevance, answers, focused, power)
    cases = replace(cases, exposure=model.exposures(rows.X), objective=objective, for_metric=for_metric)
    cases = with_distributions(cases, {_MODEL: distribution}, rows.caps)

    layers = layers_shown(outcome.winner.ensemble, best_first(outcome.trials, task.objective.greater_is_better))
    edges = mean_edges(layers[0]) if layers and problem.exposure is None else []
    dials = [numbers.coverage_plot(cases, lambda at, level: distribution.take(at).quantile(level))]
    if rare is not None and cases.has_rare:
        dials.insert(0, numbers.focus_plot(cases, lambda focus: up_to(rows.caps, lean(mean, rare, pull, focus=focus))))

    def answer(X: Array) -> Array:
        return model.values(X, model.root)[0][:, 0]

    relies = importance_section(model.schema, rows.X, relevance.is_rare(rows.y), mean, answer)
    return [
        verdict_section(compare(cases), basis),
        numbers.errors_section(cases, numbers.target_plot(y, relevance, edges)),
        Section("Focus and intervals", model.about.get("focus", ""), panels=dials),
        *_with_effects(relies, model, rows, rows.y, up_to(rows.caps, mean, distribution)),
        winner_section(outcome.winner, layers, runner),
    ]


def _of_classes(task: Task, runner: Runner, outcome: Outcome, rows: Dataset, basis: str) -> list[Section]:
    model, ensemble, unseen = outcome.tested, outcome.winner.ensemble, task.rows
    assert isinstance(model, ClassModel) and ensemble is not None
    positive = model.decision.positive
    found = {_MODEL: outcome.scores.answers} | {name: at.answers for name, at in outcome.baselines.items()}
    probabilities = {name: shares for name, (shares, _) in found.items()}
    answers = {name: chosen for name, (_, chosen) in found.items()}
    labels = list(map(str, model.classes))
    problem, objective, trained = task.problem, task.objective, task.problem.train(SEARCHED)
    assert isinstance(objective, ClassObjective)
    y, weight = problem.y[trained], None if problem.weight is None else problem.weight[trained]
    if baseline := glm.glm_baseline(task):
        fitted, found_now = (np.column_stack([1 - at, at]) for at in (baseline.fitted, baseline.answers))
        own_weight = None if problem.weight is None else problem.weight[baseline.seen]
        decision = fit_decision(fitted, problem.y[baseline.seen], objective, own_weight)
        probabilities[glm.NAME] = decision.probabilities(found_now)
        answers[glm.NAME], basis = decision.choose(probabilities[glm.NAME]), f"{basis} {baseline.words}"
    answers["a constant"] = np.full(len(rows), np.bincount(y, weight).argmax())
    focused = {"a constant": np.full(len(rows), positive)}
    for_metric = {"a constant": np.full(len(rows), best_class(objective, y, weight))}
    basis += " Every learner's threshold was tuned as the model's was. The constant is the class that suits each score."
    cases = Classes(rows.y, rows.weight, rows.groups, labels, positive, answers, probabilities, focused)
    cases = replace(cases, objective=objective, for_metric=for_metric)

    drawn = evenly(len(unseen.y), MOST_ROWS)
    true, weight, weights = unseen.y[drawn] == positive, unseen.weight_at(drawn), ensemble.named_weights
    heaviest = sorted(weights, key=lambda name: -weights[name])[:60]
    members = {name: ensemble.columns[name].values[drawn, positive] for name in heaviest}
    roc, skill = None, []
    if 0 < np.average(true, weights=weight) < 1:
        caption = "ROC curves, out of fold. The hull is the best that choosing among the members could do."
        roc = classes.roc(true, outcome.out_of_fold.probabilities[drawn, positive], weight, members, caption)
        skill = [classes.skill(true, weight, members, weights)]

    def answer(X: Array) -> Array:
        return model.probabilities(X)[:, positive]

    relies = importance_section(model.schema, rows.X, rows.y == positive, probabilities[_MODEL][:, positive], answer)
    return [
        verdict_section(compare(cases), basis),
        classes.errors_section(cases, model.decision.threshold, roc),
        *thresholds_section(cases, model.decision),
        *_with_effects(relies, model, rows, 1.0 * (rows.y == positive), probabilities[_MODEL][:, positive]),
        winner_section(outcome.winner, [], runner, *skill),
    ]


def _with_effects(importance: Section, model: Model, rows: Dataset, actual: Array, expected: Array) -> list[Section]:
    (table,) = importance.panels
    assert isinstance(table, Table)
    ranked = table.frame.loc[table.frame["overall"] > 0, "column"].tolist()
    return [importance, *filter(None, [effects_section(model, rows, actual, expected, ranked)])]


def _audits(task: Task, outcome: Outcome) -> list[Section]:
    if task.dataset.audited is None:
        return []
    positive = outcome.model.decision.positive if isinstance(outcome.model, ClassModel) else 0
    if task.test is not None and task.test.audited is not None:
        return [audit_section(task.test, outcome.scores.answers, positive, "On the test rows.")]
    basis = "Out of fold." if task.test is None else "Out of fold, since the test rows lack an audited column."
    return [audit_section(task.dataset.take(task.rows.rows), outcome.out_of_fold, positive, basis)]


def _drift_section(drift: Sequence[Drift]) -> Section:
    if not drift:
        return Section("Drift", "No column has moved from the earlier model's training rows by more than noise.")
    table = Table(
        "drift", "A stability index above 0.25 is commonly read as a large shift.", pd.DataFrame(drift), broad=True
    )
    return Section("Drift", "How these rows differ from the earlier model's training rows.", panels=[table])


def _usage(outcome: Outcome, where: Context) -> Section:
    uri, schema = shlex.quote(where.model_uri), outcome.model.schema
    request = "-H 'Content-Type: text/csv' --data-binary @NEW_DATA.csv"
    if len(schema.columns) <= _WIDEST_REQUEST:
        row = {column.name: column.example(0) for column in schema.columns}
        request = f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps({'dataframe_records': [row]}))}"
    commands = {
        "Serve it": f"mlflow models serve -m {uri} --env-manager local -p 5001",
        "Call it": f"curl http://127.0.0.1:5001/invocations {request}",
        "Predict a file": f"tailwise predict {uri} NEW_DATA.csv --output predictions.csv",
        "Give each row's three main reasons": f"tailwise predict {uri} NEW_DATA.csv --reasons 3",
        "Explain one row": f"tailwise explain {uri} NEW_DATA.csv --row 0",
        "Review the search, after which the links below work": f"tailwise dashboard --run {where.run_id}",
    }
    return Section(
        "Using it", "Run these where the fit ran, or with its MLFLOW_TRACKING_URI.", (), (), commands, dict(where.links)
    )
