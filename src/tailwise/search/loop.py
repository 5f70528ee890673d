"""The coordinator: it grows several designs at once over one part cache, and turns each into a trial."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tailwise.components.learners import boosting
from tailwise.components.training import Pace as FitPace
from tailwise.ensembles.columns import Column, Ensemble, Grown
from tailwise.ensembles.evolved import contest
from tailwise.ensembles.evolved.blending import VoteBlender
from tailwise.ensembles.evolved.growing import PoolBuilder
from tailwise.ensembles.task import Task
from tailwise.parts.executors import Processes
from tailwise.parts.part import Part, PartError
from tailwise.parts.runner import POLL, Runner, Steps, StopGrowing
from tailwise.runtime.errors import InputError
from tailwise.search.budget import Budget
from tailwise.search.costs import cost_of
from tailwise.search.latency import LatencyLimit
from tailwise.search.long_tables import promotions
from tailwise.search.options import SearchOptions
from tailwise.search.pacing import Pace
from tailwise.search.portfolio import enqueued, portfolio
from tailwise.search.presets import BINS, ROWS, Params
from tailwise.search.proposer import CHEAP, Proposal, Proposer, design_key
from tailwise.search.pruning import Pruner
from tailwise.search.space import Space
from tailwise.search.trial import Listener, Trial, best_first, leading

_WINDOW = 4  # designs asked ahead under a trial count; it is fixed so that the number of workers cannot matter
_CHEAP_IN_A_ROW = 3  # under a trial count
_MOST_GROWING = 8
_QUEUED_SECONDS = 1.5  # of work for each worker, to cover the time that the coordinator spends on weights
_QUEUED_SHARE = 0.1  # or this much of the time left, since the last designs must be chosen on fresh estimates
_UNDONE_SHARE = 0.8  # of the work that is on its way
_STEP_SHARE = 0.3  # one layer or learner may take this share of the time left
_OPENING_SHARE = 0.8  # or this, if it begins an opening design, since a good model needs those most
_HURRIED_OPENING_SHARE = 0.5  # there, one that outruns its estimate would waste most of the search
_LEFT_AT_PROMOTION = 0.6  # of the time
_PROMOTED_SHARE = 0.75  # of the time left, for a design on more rows
_PACED_SHARE = 0.85  # of the time left
_STRETCH = 2.0  # a booster loses little by ending at half of its rounds
_DRY_CANDIDATES = 60  # in a row that add nothing, after which nothing affordable is left
_FAILURES_TO_GIVE_UP = 30
_SECONDS_AN_ASK = 1.0  # that a region is charged, so that one whose designs need no fit cannot take every turn
_WORTH_PRUNING = 0.5  # seconds of fits that it must save
_SHOWN_AFTER = 0.2  # seconds, from which a design that is being fitted shows as a running trial
_SECONDS_A_TRIAL = 0.004  # after the search, for the study's copy and the report
_MOST_FOR_THE_BLEND = 0.1  # of the budget
_LIKELY_MEMBERS = 8  # in a blend of classes, beyond those of the leading trials
_BLEND_CELLS = 50_000_000
_OUT_OF_TIME = "It could not be fitted in the time that was left."


class _Pruned(Exception):
    pass


@dataclass(eq=False)
class _Candidate:
    """It is `waiting` for parts, and has `used` others. Those `held` back are fitted unless its `pruner` objects."""

    proposal: Proposal
    design: Any
    steps: Steps[Grown]
    order: int
    pruner: Pruner | None
    started: float = field(default_factory=time.time)
    number: int | None = None
    waiting: Sequence[Part] = ()
    held: Sequence[Part] = ()
    used: set[Part] = field(default_factory=set)
    steps_taken: int = 0
    is_shown: bool = False
    is_cut_short: bool = False
    outcome: Grown | Exception | None = None

    @property
    def is_cheap(self) -> bool:
        return self.proposal.region == CHEAP


class Search:
    """Under a trial count, designs are asked and told in a fixed order, so the outcome is repeatable.

    Under a time limit alone, a design is told as soon as it ends, and stops growing where its next step is too dear.
    One that adds nothing to an earlier one is no trial at all, unless it has been shown as running. Designs that a user
    enqueues meanwhile arrive in the `inbox`.
    """

    def __init__(
        self,
        task: Task,
        space: Space,
        runner: Runner,
        budget: Budget,
        options: SearchOptions,
        listeners: Sequence[Listener],
        latency: LatencyLimit | None,
        earlier: Sequence[Trial],
        inbox: deque[Params],
    ) -> None:
        self.trials = list(earlier)  # by number
        self.columns: dict[str, Column] = {}  # of the leading trials, once the search has run
        self.offered: dict[str, Column] = {}  # those of them that the model may draw on
        self.asked = [trial.params for trial in earlier if trial.is_finished]
        self._task, self._space, self._runner, self._budget = task, space, runner, budget
        self._count, self._listeners, self._latency, self._inbox = options.trials, listeners, latency, inbox
        self._earlier, self._added, self._order, self._dry = len(earlier), 0, 0, 0
        # The same seed would have a resumed search draw what the first one drew.
        seed = runner.problem.seed_for("sampler", len(earlier))
        self.proposer = Proposer(space, task.objective.greater_is_better, options.sampler, seed)
        self._pace = Pace(budget, runner.executor.jobs, bool(task.problem.classes) and not space.traits.hurried)
        self._for_the_blend, self._at_first = 0.0, budget.left_to_search()
        self._promoted: Proposal | None = None
        self._growing: list[_Candidate] = []
        self._twins: dict[Hashable, Trial] = {}  # by the design that each reached, and by what its ensemble holds
        self._used: set[Part] = set()  # by the designs told so far, which unlike the cache does not depend on timing
        self._first_steps: dict[Hashable, Sequence[Part] | None] = {}
        self._pool_parts: dict[Hashable, Sequence[Part]] = {}
        for trial in earlier:
            self._take_up(trial)
        self.proposer.queue += [Proposal(params, "user") for params in enqueued(space, options.enqueue)]
        self.proposer.queue += [Proposal(params, "portfolio") for params in portfolio(space)]
        self._take_stock()

    @property
    def ranked(self) -> list[Trial]:
        """The trials that could be the model. An earlier search's blend gives way to this one's."""
        return [at for at in self._best_first() if at.ensemble and (not at.sources or at.number >= self._earlier)]

    def _best_first(self) -> list[Trial]:
        return best_first(self.trials, self._task.objective.greater_is_better)

    def _left(self) -> float:
        return self._budget.left_to_search() - _SECONDS_A_TRIAL * len(self.trials) - self._for_the_blend

    def run(self) -> None:
        while not (self._budget.is_stopped or (self._left() <= 0 and self.ranked)):
            for listener in self._listeners:
                listener.tick("search")
            for candidate in self._growing:
                with self._pace.charged(candidate.is_cheap):
                    self._advance(candidate)
            is_busy = self._tell_one() or self._ask_one()
            if not (is_busy or self._growing):
                break
            if not is_busy:
                self._show_running()
            if self._runner.pending:
                self._runner.wait(0.0 if is_busy else POLL)
        self._runner.cancel()
        for candidate in list(self._growing):
            if candidate.outcome is None:
                self._resume(candidate, stop=True)
            self._tell(candidate)
        self._blend()

    def _take_up(self, trial: Trial) -> None:
        """One of an earlier search, or one that a user has enqueued in the study."""
        if not trial.is_finished:
            self._enqueue(trial.params, trial.number)
        elif trial.params and trial.pruned != _OUT_OF_TIME:
            params = self._space.recalled(trial.params)
            self.proposer.recall(params, trial.value)
            self._twins[design_key(params)] = trial
            if trial.columns:
                self._twins[_signature(params, trial.columns)] = trial
                self._used.update(self._first_step(params) or (), *(at.parts for at in trial.columns.values()))

    def _enqueue(self, partial: Params, number: int | None) -> None:
        try:
            proposal = Proposal(enqueued(self._space, partial)[0], "user", number=number)
        except InputError as error:
            self._record(Trial(self._numbered(number), {}, time.time(), time.time(), error=str(error), origin="user"))
        else:
            self.proposer.queue.insert(sum(at.origin == "user" for at in self.proposer.queue), proposal)

    def _has_room(self) -> bool:
        """Under a trial count, for one more design."""
        assert self._count is not None
        blends = self._count > 2 or sum(bool(trial.columns) for trial in self.trials[: self._earlier]) > 1
        return len(self._growing) < _WINDOW and self._added + len(self._growing) < self._count - blends

    def _has_more(self) -> bool:
        hopeless = self._added >= _FAILURES_TO_GIVE_UP and not self.ranked
        return not (
            hopeless or self.proposer.is_exhausted or (self._dry >= _DRY_CANDIDATES and not self.proposer.queue)
        )

    def _ask_one(self) -> bool:
        """Whether there was room for a design: a dear one if the workers need it, or else a cheap one."""
        proposer, runner, jobs = self.proposer, self._runner, self._runner.executor.jobs
        cheap = sum(candidate.is_cheap for candidate in self._growing)
        if self._count is not None:
            if not (self._has_more() and self._has_room()):
                return False
            is_awaited = proposer.queue or self._inbox
            is_cheap = proposer.has_cheap and not is_awaited and self._order % (_CHEAP_IN_A_ROW + 1) > 0
        else:
            queued = min(_QUEUED_SECONDS, _QUEUED_SHARE * self._left()) * jobs
            ahead = jobs + 1 if runner.problem.has_one_split else 2 * jobs
            starved = len(runner.pending) < ahead or runner.estimate(runner.pending) < queued
            is_cheap = not (starved and len(self._growing) - cheap < max(_MOST_GROWING, jobs) and self._has_more())
            if is_cheap and not (proposer.has_cheap and cheap < _WINDOW and self._pace.allows(not self._growing)):
                return False
        if not is_cheap and self._count is None and ROWS in self._space.axes:
            self._promote()
        if self._inbox and not is_cheap:
            self._enqueue(self._inbox.popleft(), None)
        with self._pace.charged(is_cheap):
            proposal = proposer.sample(CHEAP) if is_cheap else proposer.propose()
        if proposal is not None:
            self._begin(proposal)
        return True

    def _promote(self) -> None:
        """Once the opening has had its share of the time, one design at a time goes on to more rows."""
        queue, runner = self.proposer.queue, self._runner
        if (queue and self._left() > _LEFT_AT_PROMOTION * self._at_first) or any(
            at.proposal is self._promoted for at in self._growing
        ):
            return

        def fits_in(params: Params) -> bool:
            parts = self._first_step(params) if self.proposer.is_new(params) else None
            return bool(parts) and runner.estimate(parts or ()) <= _PROMOTED_SHARE * self._left()

        if params := next(promotions(self._best_first(), list(self._space.axes[ROWS]), fits_in), None):
            queue.appendleft(proposal := Proposal(params, "portfolio"))
            self._promoted = proposal

    def _begin(self, proposal: Proposal) -> None:
        task, params = self._task, proposal.params
        design = task.columns.design(self._space.choices(params))
        is_owed = proposal.origin == "user" or self.proposer.is_grid
        pruner = None if is_owed else Pruner.of(task, params, self.ranked, self.trials)
        steps = task.columns.grow(self._runner, design)
        self._growing.append(_Candidate(proposal, design, steps, self._order, pruner, number=proposal.number))
        self.proposer.spent[proposal.region] += _SECONDS_AN_ASK
        self._pace.designs += proposal.region == CHEAP
        self._order += 1

    def _advance(self, candidate: _Candidate) -> None:
        runner = self._runner
        while candidate.outcome is None and runner.settled(candidate.waiting):
            if candidate.held:
                self._prune_or_release(candidate)
            else:
                self._take_step(candidate)
            if candidate.outcome is None:
                runner.request(candidate.waiting, -1 if candidate.is_cheap else candidate.order)
        if candidate.outcome is None and (failure := runner.failure(candidate.waiting)) is not None:
            candidate.outcome = failure
            wanted = {part for other in self._growing if other.outcome is None for part in other.waiting}
            runner.cancel(part for part in candidate.waiting if part not in wanted)

    def _take_step(self, candidate: _Candidate) -> None:
        candidate.used.update(candidate.waiting)
        self._resume(candidate)
        if candidate.outcome is not None:
            return
        cost = self._runner.estimate(self._runner.missing(parts := candidate.waiting))
        if not (self._paced(candidate) or self._affordable(candidate, cost)):
            self._resume(candidate, stop=True)
            return
        if self._count is None:
            self.proposer.spent[candidate.proposal.region] += cost
        if (pruner := candidate.pruner) is not None and not candidate.steps_taken:
            candidate.waiting = [part for part in parts if part.fold < pruner.folds]
            candidate.held = [part for part in parts if part.fold >= pruner.folds]
        candidate.steps_taken += 1

    def _prune_or_release(self, candidate: _Candidate) -> None:
        runner, held = self._runner, candidate.held
        modelled = sum(part.cost(runner.problem) for part in held)
        if (failure := runner.failure(candidate.waiting)) is not None:
            candidate.outcome = failure
        elif (runner.estimate(runner.missing(held)) if self._count is None else modelled) >= _WORTH_PRUNING:
            assert candidate.pruner is not None
            if why := candidate.pruner.verdict(runner, candidate.design):
                candidate.outcome = _Pruned(why)
        candidate.waiting, candidate.held = [*candidate.waiting, *held], ()

    def _resume(self, candidate: _Candidate, stop: bool = False) -> None:
        candidate.is_cut_short |= stop
        try:
            candidate.waiting = candidate.steps.throw(StopGrowing()) if stop else next(candidate.steps)
        except StopIteration as end:
            candidate.outcome = end.value
        except Exception as error:  # a part that failed, or the user's metric: only this design suffers
            candidate.outcome = error

    def _paced(self, candidate: _Candidate) -> bool:
        """On a single split, an opening booster gets the cores that it needs, and stops when the time is up."""
        runner, left = self._runner, self._left()
        parts = [part for part in runner.missing(candidate.waiting) if part.learner.fits[-1] is boosting.lightgbm]
        if not runner.problem.has_one_split or candidate.proposal.origin == "sampler" or len(parts) != 1:
            return False
        if not 0 < left < math.inf or candidate.steps_taken or self._count is not None:
            return False
        cores = runner.executor.jobs if isinstance(runner.executor, Processes) else 1
        threads = min(cores, math.ceil(runner.estimate(parts) / (_STRETCH * left)))
        runner.paces[parts[0]] = FitPace(threads, _PACED_SHARE * left)
        return candidate.order < 2

    def _affordable(self, candidate: _Candidate, cost: float) -> bool:
        if cost == 0 or (candidate is self._growing[0] and not self.ranked):
            return True
        runner, held = self._runner, [part for other in self._growing for part in other.held]
        left = self._left() * runner.executor.jobs - runner.estimate([*runner.pending, *held]) * _UNDONE_SHARE
        opening = _HURRIED_OPENING_SHARE if self._space.traits.hurried else _OPENING_SHARE
        is_opening = candidate.proposal.origin != "sampler" and not candidate.steps_taken
        if runner.problem.has_one_split:  # its one fit cannot be shared out
            left = min(left, self._left())
        return cost <= (opening if is_opening else _STEP_SHARE) * left

    def _show_running(self) -> None:
        """Number the designs that the workers are on. Under a trial count, only the next trial's number is known."""
        fitting = [at for at in self._growing if at.outcome is None and not at.is_cheap][: self._runner.executor.jobs]
        if self._count is not None:
            fitting = [at for at in self._growing[:1] if at.outcome is None and not self._used.issuperset(at.waiting)]
        for candidate in fitting:
            if not candidate.is_shown and time.time() - candidate.started >= _SHOWN_AFTER:
                candidate.number, candidate.is_shown = self._numbered(candidate.number), True
                params, origin = candidate.proposal.params, candidate.proposal.origin
                trial = Trial(candidate.number, params, candidate.started, candidate.started, origin=origin)
                for listener in self._listeners:
                    listener.started(trial)

    def _numbered(self, number: int | None) -> int:
        if number is None:
            self.trials.append(Trial(number := len(self.trials), {}, time.time(), time.time()))
        return number

    def _tell_one(self) -> bool:
        """Turn one finished design into a trial. Under a trial count, only the oldest, and with a full window."""
        eligible = self._growing
        if self._count is not None and self._left() > 0:
            eligible = [] if self._has_more() and self._has_room() else self._growing[:1]
        candidate = next((candidate for candidate in eligible if candidate.outcome is not None), None)
        if candidate is not None:
            with self._pace.charged(candidate.is_cheap):
                self._tell(candidate)
        return candidate is not None

    def _tell(self, candidate: _Candidate) -> None:
        self._growing.remove(candidate)
        proposal, is_novel = candidate.proposal, not candidate.used <= self._used
        trial, twin = self._concluded(candidate)
        value, is_too_dear = (twin or trial).value, isinstance(candidate.outcome, StopGrowing)
        self.proposer.tell(proposal.params, value, proposal.region, self._alike(candidate, twin or trial))
        # Under a trial count, what might have been shown as running is a trial whether it was or not.
        is_owed = candidate.number is not None or proposal.origin == "user" or (is_novel and self._count is not None)
        if is_owed or not (twin or is_too_dear):
            self._record(trial := replace(trial, number=self._numbered(candidate.number)))
            if trial.value is not None:
                self._twins |= dict.fromkeys([design_key(trial.params), _signature(trial.params, trial.columns)], trial)
        if not is_too_dear:
            self.asked.append(proposal.params)
        if not candidate.is_cheap:
            self._dry = self._dry + 1 if is_too_dear or (twin and not self.proposer.is_grid) else 0
        if is_novel and value is not None:
            self._used |= candidate.used
            self._take_stock()

    def _concluded(self, candidate: _Candidate) -> tuple[Trial, Trial | None]:
        """Its trial, still without a number, and any earlier one that it repeats."""
        params, outcome = candidate.proposal.params, candidate.outcome
        trial = Trial(-1, params, candidate.started, time.time(), origin=candidate.proposal.origin)
        if isinstance(outcome, StopGrowing | _Pruned):
            return replace(trial, pruned=str(outcome) or _OUT_OF_TIME), None
        if not isinstance(outcome, Grown):
            return _failed(trial, outcome), None
        twin = None
        if self._count is None and not self.proposer.is_grid and trial.origin != "user":
            twin = self._twins.get(_signature(params, outcome.columns))
        if twin is None:
            trial = self._scored(trial, outcome, lambda: self._task.weights.weigh(outcome.columns, candidate.design))
            if BINS in params and trial.value is not None:
                trial = replace(trial, params=self._space.reached(params, trial.facts["effective_bins"]))
            twin = self._twins.get(design_key(trial.params)) if trial.origin != "user" else None
        if twin is None or twin.value is None:
            return trial, None
        repeat = Trial(-1, params, trial.started, trial.ended, origin=trial.origin)
        return replace(repeat, pruned=f"It came to the same as trial {twin.number}."), twin

    def _alike(self, candidate: _Candidate, trial: Trial) -> list[Params]:
        """A design that stopped short of its bins by itself would do so under any limit that is not lower."""
        asked, outcome = candidate.proposal.params, candidate.outcome
        if trial.value is None or not isinstance(outcome, Grown):
            return []
        limits = self._space.bins if outcome.stopped and not candidate.is_cut_short else []
        return [trial.params, *(asked | {BINS: count} for count in limits if count >= max(2, trial.params[BINS]))]

    def _scored(self, trial: Trial, grown: Grown, weigh: Callable[[], Ensemble]) -> Trial:
        name = self._task.objective.name
        try:
            if not math.isfinite(value := (ensemble := weigh()).scores[name]):
                raise PartError(f"{name} came out as {value}.")
        except Exception as error:  # recorded as the trial's cause
            return _failed(trial, error)
        facts = ensemble.facts | {"fit_seconds": cost_of(self._runner, grown.columns.values()).fit}
        facts |= {"stopped": grown.stopped} if grown.stopped else {}
        return replace(
            trial,
            ended=time.time(),
            ensemble=ensemble,
            value=value,
            curve=grown.curve,
            facts=facts,
            columns=grown.columns,
        )

    def _record(self, trial: Trial) -> None:
        self.trials[trial.number] = trial
        self._added += 1
        for listener in self._listeners:
            listener.finished(trial)

    def _take_stock(self) -> None:
        """New parts change what is cheap, and what the refit will take.

        The blend is not known yet. It tends to draw on the leading trials and on most of the plain learners.
        """
        self.proposer.survey(self._is_fitted)
        trials, weights = self._designs(), self._task.weights
        if isinstance(weights, VoteBlender):
            members = len({column for trial in trials for column in trial.columns.values()})
            seconds = contest.seconds(weights.objective, members, weights.rows)
            self._for_the_blend = min(seconds, _MOST_FOR_THE_BLEND * (self._budget.seconds or 0))
            trials = trials[:3] + [trial for trial in trials[3:] if len(trial.columns) == 1][:_LIKELY_MEMBERS]
        likely = [column for at in trials[:3] for column in (at.ensemble.needs if at.ensemble else at.columns).values()]
        likely += [column for at in trials[3:] if len(at.columns) == 1 for column in at.columns.values()]
        self._budget.expect(cost_of(self._runner, likely), self._runner.problem, self._runner.executor.jobs)

    def _is_fitted(self, params: Params) -> bool:
        if not isinstance(builder := self._task.columns, PoolBuilder):
            return (parts := self._first_step(params)) is not None and self._used.issuperset(parts)
        if (key := design_key(params)) not in self._pool_parts:
            design = builder.design(self._space.choices(params))
            self._pool_parts[key] = builder.parts(design, len(self._task.problem.folds))
        return self._used.issuperset(self._pool_parts[key])

    def _first_step(self, params: Params) -> Sequence[Part] | None:
        """The parts that a design asks for first. With a shared gate, it needs no others."""
        if (key := design_key(params)) not in self._first_steps:
            columns, self._first_steps[key] = self._task.columns, None
            with contextlib.suppress(PartError):
                steps = columns.grow(self._runner, columns.design(self._space.choices(params)))
                self._first_steps[key] = next(steps, ())
        return self._first_steps[key]

    def _designs(self) -> list[Trial]:
        """Best first, the trials whose columns the blend may draw on."""
        return leading([trial for trial in self._best_first() if trial.columns])

    def _blend(self) -> None:
        """The last trial: a sparse blend over each column once. The best come first, as memory may run short."""
        designs, sources, keys, cells = self._designs(), {}, set[Hashable](), 0
        if len(designs) == 2:  # the first may answer for a fold with no past, so its place must owe nothing to scores
            designs.sort(key=lambda trial: trial.number)
        for trial in designs:
            for name, column in trial.columns.items():
                if (key := column.key) not in keys and (cells < _BLEND_CELLS or len(keys) < 10):
                    self.columns[named := f"trial_{trial.number}.{name}"], sources[named] = column, trial.params
                    keys.add(key)
                    cells += column.values.size
        self.offered = self.columns
        if self._latency is not None and self.columns:
            if isinstance(weights := self._task.weights, VoteBlender):  # any weights on these keep to the limit
                self.offered = weights.convex(self._latency.offer(self.columns, weights.convex)).used
            else:
                self.offered = self._latency.offer(self.columns, weights.blend)
        if len(designs) > 1 and self._added != self._count:
            sources = {name: sources[name] for name in sources if name in self.offered}
            blend = Trial(self._numbered(None), {}, time.time(), time.time(), sources=sources)
            self._record(self._scored(blend, Grown(self.offered), lambda: self._task.weights.blend(self.offered)))


def _failed(trial: Trial, error: Exception | None) -> Trial:
    cause = str(error) if isinstance(error, PartError) else f"{type(error).__name__}: {error}"
    return replace(trial, error=cause, trace=getattr(error, "trace", ""))


def _signature(params: Params, columns: dict[str, Column]) -> Hashable:
    """Equal for designs that come to the same ensemble."""
    how = [params.get(axis) for axis in ("weighting", "thinning")] if len(columns) > 1 else []
    return (*how, *(column.key for column in columns.values()))
