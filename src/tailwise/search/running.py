"""Search a space, and choose the trial that becomes the model."""

import contextlib
from collections import deque
from collections.abc import Sequence

from tailwise.ensembles.task import Task
from tailwise.parts.part import PartError
from tailwise.parts.runner import Runner
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.search.budget import Budget
from tailwise.search.finishing import SearchResult, causes
from tailwise.search.latency import LatencyLimit
from tailwise.search.loop import Search
from tailwise.search.options import SearchOptions
from tailwise.search.portfolio import portfolio, untried
from tailwise.search.presets import Params
from tailwise.search.restoring import restored
from tailwise.search.space import Space
from tailwise.search.trial import Listener, Trial, best_first, leading
from tailwise.search.winner import choose
from tailwise.utils.notes import count

_AS_QUICK = 1.05


def run_search(
    task: Task,
    space: Space,
    runner: Runner,
    budget: Budget,
    options: SearchOptions,
    listeners: Sequence[Listener] = (),
    earlier: Sequence[Trial] = (),
    inbox: deque[Params] | None = None,
) -> SearchResult:
    """`earlier` are the trials that the study holds already, restored. Designs enqueued there arrive in `inbox`."""
    limit = options.max_latency
    latency = None if limit is None else LatencyLimit(limit, task.dataset, runner)
    search = Search(
        task, space, runner, budget, options, listeners, latency, earlier, deque() if inbox is None else inbox
    )
    search.run()
    if not search.ranked and budget.is_stopped:
        raise KeyboardInterrupt("No trial had finished, so there is no model.")
    if not search.ranked:
        raise InputError(f"All {len(search.trials)} designs failed. {causes(search.trials)}")
    for listener in listeners:
        listener.tick("refit")

    tried = sum(trial.is_scored_design for trial in search.trials)
    winner, notes = choose(_quick_enough(search.ranked, latency), tried, task, task.problem.seed_for("winner"))
    notes += search.proposer.notes + _unfinished(search, space)
    if lost := sum(not trial.columns for trial in leading(best_first(earlier, task.objective.greater_is_better))):
        notes.append(
            f"{lost} earlier trials were not in the cache and could not be fitted again in time, so the model "
            "does not draw on them. A longer --time, or a larger --cache-size, avoids this."
        )
    return SearchResult(winner, search.trials, search.columns, search.offered, notes)


def begin_opening(task: Task, space: Space, runner: Runner) -> None:
    """Set the workers on the first design, ahead of the search."""
    with contextlib.suppress(PartError):  # which its trial will report
        design = task.columns.design(space.choices(portfolio(space)[0]))
        runner.request(next(task.columns.grow(runner, design), ()))


def rebuild_trial(task: Task, space: Space, runner: Runner, trial: Trial) -> SearchResult:
    """One trial of an earlier search, as the winner."""
    try:
        trial = restored(trial, task, space, runner, weigh=True)
    except PartError as error:
        raise InputError(f"Trial {trial.number} cannot be rebuilt here. {error}") from error
    return SearchResult(trial, [trial], trial.columns, trial.columns, [])


def _unfinished(search: Search, space: Space) -> list[str]:
    """What the user asked for by name, and did not get."""
    left = untried(space, search.asked)
    missed = [f"{axis} {listed(labels)}" for axis, labels in left.items() if any(axis in at for at in search.asked)]
    missed += [
        f"the pair {' and '.join(pair.values())}"
        for pair in space.pairs
        if not any(pair.items() <= at.items() for at in search.asked)
    ]
    if waiting := sum(proposal.origin == "user" for proposal in search.proposer.queue):
        missed.append(count(waiting, "enqueued design"))
    if search.proposer.is_grid and not search.proposer.is_exhausted:
        missed.append("the rest of the grid")
    return [f"The search ended without trying {'; '.join(missed)}."] if missed else []


def _quick_enough(ranked: list[Trial], latency: LatencyLimit | None) -> list[Trial]:
    """The trials that keep to the limit, or else the quickest few."""
    if latency is None:
        return ranked
    times = [(trial, latency.estimate(trial.ensemble)) for trial in ranked if trial.ensemble is not None]
    quickest = min(spent for _, spent in times)
    limit = latency.limit if quickest <= latency.limit else _AS_QUICK * quickest
    return [trial for trial, spent in times if spent <= limit]
