"""The coordinator: it grows several designs at once over one part cache, and turns each into a trial."""

import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optuna.samplers import TPESampler

from tailwise.ensembles.columns import Column, Grown
from tailwise.ensembles.task import Task
from tailwise.parts.part import Part, PartError
from tailwise.parts.runner import POLL, Runner, Steps, StopGrowing
from tailwise.search.budget import Budget
from tailwise.search.costs import cost_of
from tailwise.search.latency import LatencyLimit
from tailwise.search.presets import Params
from tailwise.search.proposer import Proposer
from tailwise.search.space import Space
from tailwise.search.trial import Listener, Trial, best_first

_WINDOW = 4  # designs asked ahead under a trial count; it is fixed so that the number of workers cannot matter
_MOST_GROWING = 8
_QUEUED_SECONDS = 1.5  # of work for each worker, to cover the time that the coordinator spends on weights
_STEP_SHARE = 0.3  # one layer or learner may take this share of the time left
_OPENING_SHARE = 0.8  # or this, if it begins an opening design, since a good model needs those most
_HURRIED_OPENING_SHARE = 0.5  # there, one that outruns its estimate would waste most of the search
_DRY_CANDIDATES = 60  # in a row that add nothing, after which nothing affordable is left
_FAILURES_TO_GIVE_UP = 30
_BLEND_CELLS = 50_000_000


@dataclass(eq=False)
class _Candidate:
    params: Params
    origin: str
    design: Any
    steps: Steps[Grown]
    order: int
    started: float = field(default_factory=time.time)
    waiting: Sequence[Part] = ()
    steps_taken: int = 0
    outcome: Grown | Exception | None = None


class Search:
    """Under a trial count, designs are asked and told in a fixed order, so the outcome is repeatable.

    Under a time limit alone, a design is told as soon as it ends, stops growing where its next step is too
    dear, and is no trial at all if it then adds nothing to an earlier one.
    """

    def __init__(
        self,
        task: Task,
        space: Space,
        runner: Runner,
        budget: Budget,
        count: int | None,
        listeners: Sequence[Listener],
        latency: LatencyLimit | None,
        earlier: Sequence[Trial],
    ) -> None:
        self.trials = list(earlier)
        self.columns: dict[str, Column] = {}  # of all trials, once the search has run
        self.offered: dict[str, Column] = {}  # those of them that the model may draw on
        self._latency = latency
        self._task, self._space, self._runner, self._budget = task, space, runner, budget
        self._count, self._listeners, self._earlier = count, listeners, len(earlier)
        # The same seed would have a resumed search draw what the first one drew.
        seed = runner.problem.seed_for("sampler", *[len(earlier)] * bool(earlier))
        self._proposer = Proposer(space, task.objective.greater_is_better, TPESampler(seed=seed, n_startup_trials=6))
        self._growing: list[_Candidate] = []
        self._asked = self._dry = 0
        self._exhausted = False
        self._scores: dict[Hashable, float | None] = {}
        for trial in earlier:
            if trial.params and (params := space.complete(space.recalled(trial.params))):
                self._proposer.recall(params, trial.value)
                self._scores[_signature(params, trial.columns)] = trial.value
        for params in space.portfolio():
            self._proposer.enqueue(params, "portfolio")
        self._reserve()

    @property
    def ranked(self) -> list[Trial]:
        """The trials that could be the model. An earlier search's blend gives way to this one's."""
        return [at for at in self._best_first() if at.ensemble and (not at.sources or at.number >= self._earlier)]

    @property
    def _added(self) -> int:
        return len(self.trials) - self._earlier

    def _best_first(self) -> list[Trial]:
        return best_first(self.trials, self._task.objective.greater_is_better)

    def run(self) -> None:
        while not (self._budget.is_stopped or (self._budget.left_to_search() <= 0 and self.ranked)):
            for listener in self._listeners:
                listener.tick("search")
            for candidate in self._growing:
                self._advance(candidate)
            if self._tell_one():
                wait = 0.0
            elif self._wants_more():
                self._ask()
                wait = 0.0
            elif self._growing:
                wait = POLL
            else:
                break
            if self._runner.pending:
                self._runner.wait(wait)
        self._runner.cancel()
        for candidate in self._growing:
            if candidate.outcome is None:
                self._resume(candidate, stop=True)
        while self._tell_one():
            pass
        self._blend()

    def _wants_more(self) -> bool:
        if self._exhausted or (self._added >= _FAILURES_TO_GIVE_UP and not self.ranked):
            return False
        if self._dry >= _DRY_CANDIDATES:
            return False
        if self._count is not None:
            blends = self._count > 2 or sum(bool(trial.columns) for trial in self.trials[: self._earlier]) > 1
            return len(self._growing) < _WINDOW and self._added + len(self._growing) < self._count - blends
        runner, jobs = self._runner, self._runner.executor.jobs
        starved = len(runner.pending) < 2 * jobs or runner.estimate(runner.pending) < _QUEUED_SECONDS * jobs
        return starved and len(self._growing) < max(_MOST_GROWING, jobs)

    def _ask(self) -> None:
        if (proposed := self._proposer.propose()) is None:
            self._exhausted = True
            return
        design = self._task.columns.design(self._space.choices(proposed[0]))
        self._growing.append(_Candidate(*proposed, design, self._task.columns.grow(self._runner, design), self._asked))
        self._asked += 1

    def _advance(self, candidate: _Candidate) -> None:
        runner = self._runner
        while candidate.outcome is None and runner.settled(candidate.waiting):
            self._resume(candidate)
            if candidate.outcome is None and not self._affordable(candidate):
                self._resume(candidate, stop=True)
            if candidate.outcome is None:
                runner.request(candidate.waiting, candidate.order)
                candidate.steps_taken += 1
        if candidate.outcome is None and (failure := runner.failure(candidate.waiting)) is not None:
            candidate.outcome = failure
            wanted = {part for other in self._growing if other.outcome is None for part in other.waiting}
            runner.cancel(part for part in candidate.waiting if part not in wanted)

    def _resume(self, candidate: _Candidate, stop: bool = False) -> None:
        try:
            candidate.waiting = candidate.steps.throw(StopGrowing()) if stop else next(candidate.steps)
        except StopIteration as end:
            candidate.outcome = end.value
        except Exception as error:  # a part that failed, or the user's metric: only this design suffers
            candidate.outcome = error

    def _affordable(self, candidate: _Candidate) -> bool:
        runner = self._runner
        cost = runner.estimate(runner.missing(candidate.waiting))
        left = self._budget.left_to_search() * runner.executor.jobs - runner.estimate(runner.pending) / 2
        first = not self.ranked and candidate is self._growing[0]
        opening = _HURRIED_OPENING_SHARE if self._space.traits.hurried else _OPENING_SHARE
        share = opening if candidate.origin == "portfolio" and not candidate.steps_taken else _STEP_SHARE
        return first or cost == 0 or cost <= share * left

    def _tell_one(self) -> bool:
        """Turn one finished design into a trial. Under a trial count, only the oldest, and with a full window."""
        if self._count is not None and self._budget.left_to_search() > 0:
            eligible = [] if self._wants_more() else self._growing[:1]
        else:
            eligible = self._growing
        candidate = next((candidate for candidate in eligible if candidate.outcome is not None), None)
        if candidate is None:
            return False
        self._growing.remove(candidate)
        params, outcome = candidate.params, candidate.outcome
        signature = _signature(params, outcome.columns) if isinstance(outcome, Grown) else None
        if isinstance(outcome, StopGrowing) or (signature and signature in self._scores and self._count is None):
            self._proposer.tell(params, self._scores.get(signature))
            self._dry += 1
            return True
        self._dry = 0
        assert outcome is not None
        trial = replace(self._trial(params, candidate.started, outcome, candidate.design), origin=candidate.origin)
        if signature:
            self._scores[signature] = trial.value
        self._proposer.tell(params, trial.value)
        self._record(trial)
        return True

    def _trial(
        self,
        params: Params,
        started: float,
        outcome: Grown | Exception,
        design: Any,
        sources: dict[str, Params] | None = None,
    ) -> Trial:
        number, name = len(self.trials), self._task.objective.name
        try:
            if isinstance(outcome, Exception):
                raise outcome
            ensemble = (
                self._task.weights.blend(outcome.columns)
                if sources
                else self._task.weights.weigh(outcome.columns, design)
            )
            if not math.isfinite(value := ensemble.scores[name]):
                raise PartError(f"{name} came out as {value}.")
        except Exception as error:  # recorded as the trial's cause
            cause = str(error) if isinstance(error, PartError) else f"{type(error).__name__}: {error}"
            trace = getattr(error, "trace", "")
            return Trial(number, params, started, time.time(), error=cause, trace=trace, sources=sources)
        facts = ensemble.facts | {"fit_seconds": cost_of(self._runner, outcome.columns.values()).fit}
        facts |= {"stopped": outcome.stopped} if outcome.stopped else {}
        trial = Trial(number, params, started, time.time(), ensemble, value, outcome.curve, facts)
        return replace(trial, sources=sources, columns=outcome.columns)

    def _record(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._reserve()
        for listener in self._listeners:
            listener.finished(trial)

    def _reserve(self) -> None:
        """The blend is not known yet. It tends to draw on the leading trials and on most of the plain learners."""
        trials = self._designs()
        likely = [column for at in trials[:3] for column in (at.ensemble.needs if at.ensemble else at.columns).values()]
        likely += [column for at in trials[3:] if len(at.columns) == 1 for column in at.columns.values()]
        self._budget.expect(cost_of(self._runner, likely), self._runner.problem, self._runner.executor.jobs)

    def _designs(self) -> list[Trial]:
        """Best first, the trials that have columns of their own."""
        return [trial for trial in self._best_first() if trial.is_scored_design and trial.columns]

    def _distinct(self) -> list[tuple[str, Column, Params]]:
        """Each column once, with its name and design; the best trials' come first, in case memory runs short."""
        distinct: dict[Hashable, tuple[str, Column, Params]] = {}
        cells = 0
        for trial in self._designs():
            for name, column in trial.columns.items():
                if (key := column.key) not in distinct and (cells < _BLEND_CELLS or len(distinct) < 10):
                    distinct[key] = f"trial_{trial.number}.{name}", column, trial.params
                    cells += column.values.size
        return list(distinct.values())

    def _blend(self) -> None:
        """The last trial: a sparse blend over the columns of all the others."""
        distinct = self._distinct()
        self.columns = {name: column for name, column, _ in distinct}
        self.offered = self.columns
        if self._latency is not None and self.columns:
            self.offered = self._latency.offer(self.columns, self._task.weights.blend)
        if len(self._designs()) > 1 and self._added != self._count:
            sources = {name: params for name, _, params in distinct if name in self.offered}
            self._record(self._trial({}, time.time(), Grown(self.offered), None, sources))


def _signature(params: Params, columns: dict[str, Column]) -> Hashable:
    """Equal for designs that come to the same ensemble."""
    how = [params.get(axis) for axis in ("weighting", "thinning")] if len(columns) > 1 else []
    return (*how, *(column.key for column in columns.values()))
