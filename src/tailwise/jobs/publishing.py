"""From a fitted winner to a registered version, its report, and the result that the caller gets."""

import contextlib
import shlex
import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from tailwise.ensembles.task import Task
from tailwise.evaluation.cases import Classes
from tailwise.evaluation.class_samples import score_intervals
from tailwise.evaluation.drift import Drift
from tailwise.jobs.goal import with_goal
from tailwise.jobs.options import FitOptions
from tailwise.jobs.promotion import Rules, challenge
from tailwise.jobs.results import FitResult, Promotion
from tailwise.jobs.unregistered import save_unregistered
from tailwise.metrics.class_objectives import ClassObjective
from tailwise.parts.runner import Runner
from tailwise.runtime.errors import StoreError
from tailwise.search.budget import Budget
from tailwise.search.finishing import Outcome
from tailwise.search.traits import TableTraits
from tailwise.tracking import descriptions, flavor, links, registry
from tailwise.tracking.aliases import CHAMPION
from tailwise.tracking.runs import Run, prefixed
from tailwise.tracking.search_log import SearchLog
from tailwise.utils.durable import cause
from tailwise.utils.notes import print_notes
from tailwise.utils.places import redact
from tailwise.utils.tags import tags_by_key


def publish(
    task: Task,
    traits: TableTraits,
    runner: Runner,
    budget: Budget,
    outcome: Outcome,
    log: SearchLog,
    options: FitOptions,
    notes: list[str],
    drift: list[Drift] | None,
    verbose: bool,
    rules: Rules | None = None,
) -> FitResult:
    """Register the model, and then do all else. `notes` were shown before the work. `rules` are for a promotion."""
    run, name, study, storage = log.run, options.name, options.study, options.storage
    assert name and study and storage
    late, interrupted = [*run.notes, *outcome.notes, *outcome.warnings], budget.is_stopped
    outcome = replace(outcome, model=with_goal(outcome.model, options))
    packing = flavor.Packing(options.serialization_format, options.signature)
    description = descriptions.description(task.dataset, outcome, options.description)
    tags = tags_by_key(options.tag)
    facts = descriptions.model_tags(outcome.model)
    try:
        version = registry.register(run, outcome.model, name, description, packing, rules is None, tags | facts)
    except Exception as error:  # the search is paid for, whatever has failed
        print_notes(late, verbose)
        pending = {"name": name, "description": description, "tags": tags}
        raise save_unregistered(outcome.model, pending, packing, runner.cache.disk_cache, error) from None
    if interrupted:
        late.append(f"The search was interrupted, and this is its best model so far. --study {study} continues it.")
    with optional("run's scores", late):
        log.log_outcome(outcome, runner, interrupted)
        if drift is not None:
            run.log(metrics={"drift_findings": len(drift)})
    promotion, outage = None, None
    if rules is not None:
        try:
            promotion = _promote(rules, budget, run, version, late)
        except StoreError as error:
            again = f"tailwise promote {shlex.quote(name)} --version {version.number} --test FILE"
            outage = StoreError(f"{error} The model is registered as {version.uri}. To go on: {again}")
    if promotion is not None and promotion.promoted:
        version = replace(version, aliases=(CHAMPION, *version.aliases))
    with optional("report", late):
        told = [*notes, *late, promotion.reason] if promotion else notes + late
        _report(task, traits, runner, outcome, run, version.uri, options, told, drift)
    with optional("run's notes", late):
        run.log_notes(notes + late)
    print_notes(late, verbose)
    if outage is not None:
        raise outage
    return FitResult(
        run_id=run.id,
        model_uri=version.uri,
        model_name=name,
        model_version=version.number,
        aliases=version.aliases,
        target=task.dataset.target,
        task=task.dataset.task,
        metric=task.objective.name,
        trials=len(outcome.trials),
        winner=outcome.winner.number,
        study_name=study,
        study_storage=redact(storage),
        validation=outcome.scores.validation,
        test=outcome.scores.test,
        plain=outcome.plain,
        plain_validation=outcome.plain_scores.validation,
        plain_test=outcome.plain_scores.test,
        latency_ms=outcome.latency_ms,
        interrupted=interrupted,
        promoted=promotion is not None and promotion.promoted,
        promotion=promotion,
        drift=[asdict(change) for change in drift or ()],
        notes=notes + late,
        test_intervals=_test_intervals(task, outcome),
    )


def _test_intervals(task: Task, outcome: Outcome) -> dict[str, list[float]]:
    if (rows := task.test) is None or rows.classes is None or not isinstance(own := task.objective, ClassObjective):
        return {}
    (shares, chosen), labels = outcome.scores.answers, list(map(str, rows.classes))
    cases = Classes(rows.y, rows.weight, rows.groups, labels, own.positive, {"": chosen}, {"": shares}, objective=own)
    return {name: ends for name, ends in score_intervals(cases).items() if name in outcome.scores.test}


def _promote(rules: Rules, budget: Budget, run: Run, version: registry.Version, notes: list[str]) -> Promotion:
    try:
        promotion = challenge(run.client, version.name, version.number, rules, budget)
    except StoreError:
        raise
    except Exception as error:  # the version is registered, and can be put forward again
        reason = f"The comparison failed ({cause(error)}). Try it again with tailwise promote."
        promotion = Promotion(version.name, version.number, None, False, reason)
    with optional("decision on promotion", notes):
        numbers = {name: value for name, value in promotion.figures.items() if name != "metric"}
        run.log(metrics=prefixed("promotion_", numbers), tags={"tailwise.promoted": promotion.promoted})
        run.log_json("promotion.json", asdict(promotion))
    return promotion


def _report(
    task: Task,
    traits: TableTraits,
    runner: Runner,
    outcome: Outcome,
    run: Run,
    uri: str,
    options: FitOptions,
    notes: list[str],
    drift: list[Drift] | None,
) -> None:
    began = time.monotonic()
    from tailwise.jobs.provenance import provenance
    from tailwise.report.document import FILE
    from tailwise.report.fit import Context, write_report

    dashboard = links.study_url(str(options.study), outcome.winner.number)
    where = {"Optuna dashboard": dashboard, "MLflow run": run.url()}
    given = provenance(task.dataset, options, outcome.winner.number, notes)
    with run.folder() as folder:
        context = Context(uri, run.id, where, notes, drift, options.segment, given)
        write_report(folder, task, traits, runner, outcome, context)
        run.add_to_model(folder / FILE)
    run.log(metrics={"report_seconds": time.monotonic() - began})


@contextlib.contextmanager
def optional(what: str, notes: list[str]) -> Iterator[None]:
    """For work whose failure must not cost the model."""
    try:
        yield
    except Exception as error:
        notes.append(f"The {what} could not be written ({cause(error)}). The model is whole.")
