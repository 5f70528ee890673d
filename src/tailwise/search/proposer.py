"""Which design to try next.

Samplers work on studies in memory: many of their designs are repeats or too dear, and only those that become trials
belong in the stored study. A sampler knows nothing of cost, so the space has regions of like cost, each with a study.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from tailwise.search.presets import BINS, ROWS, SINGLES, Params
from tailwise.search.samplers import GRID, is_built_in, make_sampler, quiet_optuna
from tailwise.search.space import Space

CHEAP = "cheap"  # binned designs whose regressor and shared gate are both fitted, or pools whose members all are
_WHOLE, _PLAIN, _GATES = "whole", "plain", "gates"
_SHARES = {_PLAIN: 2, _GATES: 1, _WHOLE: 1}  # of the workers' time
_MEMBER_AXES = ("pool", ROWS, "balancing", "level", "bootstraps", "voting")
_SINGLES = [{"pool": name, "bootstraps": 0} for name in SINGLES]
_CHEAP_REGRESSORS = 8  # the best so far
_GATED_REGRESSORS = 3  # for which further gates are fitted
_REPEATS = 2  # in a row, after which a built-in sampler is handed the nearest design that is untried
_NEAR_THE_BEST = 0.35  # of TPE's cheap designs differ from the best in one choice, and so show what that choice does
_OWN_REPEATS = 100  # after which a user's sampler is taken to have no more


@dataclass(frozen=True)
class Proposal:
    """One that waits in the stored study has its `number` there."""

    params: Params
    origin: str
    region: str = ""
    number: int | None = None


@dataclass(frozen=True)
class _Result:
    params: Params
    value: float | None
    region: str


@dataclass(eq=False)
class _Region:
    """Its study has heard of the first `read` results, and of the designs that it has `asked` for itself."""

    space: Space
    study: optuna.Study
    grid: Iterator[Params]
    read: int = 0
    asked: set[Hashable] = field(default_factory=set)


class Proposer:
    """The `queue`, then what the sampler asks for. No design is proposed twice, and each ask is told its result.

    A user's own sampler has the whole space in one study. `spent` is what each region has had of the workers.
    """

    def __init__(self, space: Space, greater_is_better: bool, sampler: Any, seed: int) -> None:
        self.queue: deque[Proposal] = deque()
        self.spent: dict[str, float] = defaultdict(float)
        self.notes: list[str] = []
        self.is_grid = is_built_in(sampler) and sampler == GRID
        self._space, self._sign, self._sampler = space, 1 if greater_is_better else -1, sampler
        self._rng = np.random.default_rng(seed)
        self._open: dict[Hashable, list[optuna.Trial]] = {}
        self._known: dict[Hashable, float | None] = {}
        self._results: list[_Result] = []
        self._pairs: dict[str, list[Params]] = {}
        self._turns: dict[str, int] = defaultdict(int)
        self._asked_pairs: set[Hashable] = set()
        self._regions = {_WHOLE: self._region(space)}
        self._is_split = is_built_in(sampler) and not self.is_grid and max(space.bins, default=1) > 1
        if self._is_split and 1 in space.bins:
            self._regions[_PLAIN] = self._region(space.within([{BINS: 1}]))
        self._pools = _pools(space) if is_built_in(sampler) and not self.is_grid and space.learners == "pool" else []
        if self._pools and any((singles := space.within(_SINGLES)).designs({})):
            self._regions[_PLAIN] = self._region(singles)
        self._ended: set[str] = set()

    @property
    def has_cheap(self) -> bool:
        """Weighing a pool anew waits for the opening designs, which gain more."""
        return CHEAP in self._regions and CHEAP not in self._ended and not (self._pools and self.queue)

    @property
    def is_exhausted(self) -> bool:
        return _WHOLE in self._ended and not self.queue

    def propose(self) -> Proposal | None:
        """A design for the workers, from the region that has had the least of its share."""
        while self.queue:
            proposal = self.queue.popleft()
            if self.is_new(proposal.params) or proposal.number is not None:
                self._ask(self._regions[_WHOLE], proposal.params)
                return proposal
        while not self.is_exhausted:
            names = [name for name in _SHARES if name in self._regions and name not in self._ended]
            if sampled := self.sample(min(names, key=lambda name: self.spent[name] / _SHARES[name])):
                return sampled
        return None

    def sample(self, name: str) -> Proposal | None:
        """None once the region is used up."""
        region, params = self._regions[name], None
        self._catch_up(name, region)
        tries = 0 if self.is_grid else _REPEATS if is_built_in(self._sampler) else _OWN_REPEATS
        if name == CHEAP and self._sampler == "tpe" and self._rng.random() < _NEAR_THE_BEST:
            inside = (at.params for at in self._best_first() if region.space.questions(at.params) is not None)
            params = next(inside, None)
            tries = tries if params is None else 0
        try:
            for _ in range(tries):
                params, is_new = self._ask(region)
                if params is not None and is_new:
                    return Proposal(params, "sampler", name)
        except Exception as error:
            self._end_sampling(error)
        if is_built_in(self._sampler):
            for untried in filter(self.is_new, chain(self._neighbours(region.space, params), region.grid)):
                self._ask(region, untried)
                return Proposal(untried, "sampler", name)
        self._ended.add(name)
        return None

    def tell(self, params: Params, value: float | None, region: str = "", alike: Sequence[Params] = ()) -> None:
        """The designs that are `alike` would come to the same."""
        self._results.append(_Result(params, value, region))
        self._known |= dict.fromkeys(map(design_key, [params, *alike]), value)
        for trial in self._open.pop(design_key(params), []):
            self._finish(trial, value)

    def recall(self, params: Params, value: float | None) -> None:
        """A trial of an earlier search."""
        self.tell(
            params, value, CHEAP if self._is_split and params.get("classifier") in self._space.presets.shared else ""
        )

    def survey(self, is_fitted: Callable[[Params], bool]) -> None:
        """Find which pairs of a good regressor and a shared gate are fitted, and which are next; or which pools."""
        if self._pools:
            self._confine(CHEAP, [members for members, params in self._pools if is_fitted(params)])
        if not self._is_split:
            return
        binned, pairs = self._space.binned(), {CHEAP: list[Params](), _GATES: list[Params]()}
        regressors = {design_key(found): found for at in self._best_first() if (found := self._regressor(at.params))}
        for rank, regressor in enumerate(list(regressors.values())[:_CHEAP_REGRESSORS]):
            for pair in (regressor | {"classifier": gate} for gate in self._space.presets.shared):
                if (params := binned.complete(pair)) is None:
                    continue
                if is_fitted(params):
                    pairs[CHEAP].append(pair)
                elif rank < _GATED_REGRESSORS and design_key(pair) not in self._asked_pairs:
                    pairs[_GATES].append(pair)
        for name in pairs:
            self._confine(name, pairs[name])

    def _best_first(self) -> list[_Result]:
        return sorted(
            (at for at in self._results if at.value is not None), key=lambda at: -self._sign * (at.value or 0)
        )

    def _confine(self, name: str, pairs: list[Params]) -> None:
        """Optuna does not let a study's choices change, so the region gets a new one."""
        if set(map(design_key, pairs)) != set(map(design_key, self._pairs.get(name, []))):
            self._pairs[name] = pairs
            self._regions.pop(name, None)
            self._ended.discard(name)
            if pairs:
                self._regions[name] = self._region((self._space if self._pools else self._space.binned()).within(pairs))

    def _regressor(self, params: Params) -> Params:
        """With its settings."""
        return {axis: params[axis] for axis in (self._space.learners, ROWS, *self._space.settings) if axis in params}

    def _region(self, space: Space) -> _Region:
        sampler = make_sampler(self._sampler, int(self._rng.integers(2**31)))
        with quiet_optuna():
            study = optuna.create_study(direction="maximize" if self._sign > 0 else "minimize", sampler=sampler)
        return _Region(space, study, space.designs({}))

    def is_new(self, params: Params) -> bool:
        return (key := design_key(params)) not in self._open and key not in self._known

    def _ask(self, region: _Region, fixed: Params | None = None) -> tuple[Params | None, bool]:
        """The design, and whether it is new. A repeat is told its known score."""
        if fixed is not None:
            region.study.enqueue_trial({name: at for name, (at, _) in (region.space.questions(fixed) or {}).items()})
        if (params := region.space.suggest(trial := region.study.ask())) is None:
            self._finish(trial, None)
            return None, False
        is_new = self.is_new(params)
        region.asked.add(key := design_key(params))
        if key in self._known:
            self._finish(trial, self._known[key])
        else:
            self._open.setdefault(key, []).append(trial)
        if "classifier" in params:
            self._asked_pairs.add(design_key(pair := self._regressor(params) | {"classifier": params["classifier"]}))
            self._confine(_GATES, [at for at in self._pairs.get(_GATES, []) if at != pair])
        return params, is_new

    def _finish(self, trial: optuna.Trial, value: float | None) -> None:
        """A design without a score is pruned: a sampler ignores a failed trial, and would keep asking for it."""
        try:
            trial.study.tell(trial, value, TrialState.PRUNED if value is None else None)
        except Exception as error:
            self._end_sampling(error)

    def _end_sampling(self, error: Exception) -> None:
        if is_built_in(self._sampler):
            raise error
        if "Study.stop" not in str(error):  # which is how one that has tried all ends a study that is asked and told
            self.notes.append(f"The sampler failed ({type(error).__name__}: {error}), so the search ended there.")
        self._ended.add(_WHOLE)

    def _catch_up(self, name: str, region: _Region) -> None:
        """Tell a study what others have found in its region. The many cheap results would swamp the dear ones."""
        for result in self._results[region.read :]:
            is_news = design_key(result.params) not in region.asked and result.region in (name, *_SHARES, "")
            if is_news and (asked := region.space.questions(result.params)) is not None:
                region.study.add_trial(
                    optuna.trial.create_trial(
                        state=TrialState.PRUNED if result.value is None else TrialState.COMPLETE,
                        value=result.value,
                        params={name: label for name, (label, _) in asked.items()},
                        distributions={name: choices for name, (_, choices) in asked.items()},
                    )
                )
        region.read = len(self._results)

    def _neighbours(self, space: Space, params: Params | None) -> Iterator[Params]:
        """Those that differ in one choice, on the axis that has had the fewest such turns first."""
        for axis in sorted(params or (), key=self._turns.__getitem__):
            labels = list(space.axes[axis])
            for at in self._rng.permutation(len(labels)):
                near = next(space.designs({**(params or {}), axis: labels[at]}), None)
                if near is not None and self.is_new(near):
                    self._turns[axis] += 1
                    yield near


def _pools(space: Space) -> list[tuple[Params, Params]]:
    """Each choice of members that can be weighted, and one design that has it."""
    found = {}
    axes = [axis for axis in _MEMBER_AXES if axis in space.axes]
    for labels in product(*(space.axes[axis] for axis in axes)):
        params = next(space.designs(dict(zip(axes, labels, strict=True))), {})
        if "weighting" in params:
            members = {axis: params[axis] for axis in _MEMBER_AXES if axis in params}
            found[design_key(members)] = members, params
    return list(found.values())


def design_key(params: Params) -> Hashable:
    return frozenset(params.items())
