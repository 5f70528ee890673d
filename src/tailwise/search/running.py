"""Search a space, and choose the trial that becomes the model."""

from collections.abc import Sequence

from tailwise.ensembles.task import Task
from tailwise.parts.part import PartError
from tailwise.parts.runner import Runner
from tailwise.runtime.errors import InputError
from tailwise.search.budget import Budget
from tailwise.search.finishing import SearchResult, causes
from tailwise.search.latency import LatencyLimit
from tailwise.search.loop import Search
from tailwise.search.options import SearchOptions
from tailwise.search.restoring import restored
from tailwise.search.space import Space
from tailwise.search.trial import Listener, Trial
from tailwise.search.winner import choose

_AS_QUICK = 1.05


def run_search(
    task: Task,
    space: Space,
    runner: Runner,
    budget: Budget,
    options: SearchOptions,
    listeners: Sequence[Listener] = (),
    earlier: Sequence[Trial] = (),
) -> SearchResult:
    """`earlier` are the trials that the study holds already, restored."""
    limit = options.max_latency
    latency = None if limit is None else LatencyLimit(limit, task.dataset, runner)
    search = Search(task, space, runner, budget, options.trials, listeners, latency, earlier)
    search.run()
    if not search.ranked and budget.is_stopped:
        raise KeyboardInterrupt("No trial had finished, so there is no model.")
    if not search.ranked:
        raise InputError(f"All {len(search.trials)} designs failed. {causes(search.trials)}")
    for listener in listeners:
        listener.tick("refit")

    tried = sum(trial.is_scored_design for trial in search.trials)
    winner, notes = choose(_quick_enough(search.ranked, latency), tried, task, task.problem.seed_for("winner"))
    if lost := sum(trial.is_scored_design and not trial.columns for trial in earlier):
        notes.append(
            f"{lost} earlier trials were not in the cache and could not be fitted again in time, so the model "
            "does not draw on them. A longer --time, or a larger --cache-size, avoids this."
        )
    return SearchResult(winner, search.trials, search.columns, search.offered, notes)


def rebuild_trial(task: Task, space: Space, runner: Runner, trial: Trial) -> SearchResult:
    """One trial of an earlier search, as the winner."""
    try:
        trial = restored(trial, task, space, runner, weigh=True)
    except PartError as error:
        raise InputError(f"Trial {trial.number} cannot be rebuilt here. {error}") from error
    return SearchResult(trial, [trial], trial.columns, trial.columns, [])


def _quick_enough(ranked: list[Trial], latency: LatencyLimit | None) -> list[Trial]:
    """The trials that keep to the limit, or else the quickest few."""
    if latency is None:
        return ranked
    times = [(trial, latency.estimate(trial.ensemble)) for trial in ranked if trial.ensemble is not None]
    quickest = min(spent for _, spent in times)
    limit = latency.limit if quickest <= latency.limit else _AS_QUICK * quickest
    return [trial for trial, spent in times if spent <= limit]
