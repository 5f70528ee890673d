"""Which design to try next."""

import contextlib
from collections.abc import Hashable, Iterator

import optuna
from optuna.trial import TrialState

from tailwise.search.presets import Params
from tailwise.search.space import Space

_MOST_REPEATS = 8  # in a row, after which the sampler is handed a design that is untried


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(before, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


class Proposer:
    """The portfolio, then what the sampler asks for. No design is proposed twice.

    The sampler works on a study in memory: many of its designs are repeats or too dear, and only those that become
    trials belong in the stored study.
    """

    def __init__(self, space: Space, greater_is_better: bool, sampler: optuna.samplers.BaseSampler) -> None:
        self._space, self._grid = space, space.designs({})
        self._asked: dict[Hashable, list[optuna.Trial]] = {}
        self._known: dict[Hashable, float | None] = {}
        with quiet_optuna():
            self._study = optuna.create_study(
                direction="maximize" if greater_is_better else "minimize", sampler=sampler
            )

    def enqueue(self, params: Params, origin: str) -> None:
        self._study.enqueue_trial(self._space.answers(params), {"origin": origin})

    def recall(self, params: Params, value: float | None) -> None:
        """Tell the sampler of an earlier search's trial."""
        self.enqueue(params, "earlier")
        self._space.suggest(trial := self._study.ask())
        self._asked[_key(params)] = [trial]
        self.tell(params, value)

    def propose(self) -> tuple[Params, str] | None:
        """A design and its origin, or None once all have been tried."""
        repeats = 0
        while True:
            if repeats == _MOST_REPEATS:
                if not (untried := next((at for at in self._grid if _key(at) not in self._asked), None)):
                    return None
                self.enqueue(untried, "sampler")
            params = self._space.suggest(trial := self._study.ask())
            is_new = (key := _key(params)) not in self._asked
            self._asked.setdefault(key, []).append(trial)
            if is_new:
                return params, trial.user_attrs.get("origin", "sampler")
            if key in self._known:
                self.tell(params, self._known[key])
            repeats += "origin" not in trial.user_attrs

    def tell(self, params: Params, value: float | None) -> None:
        """A design without a score is pruned: a sampler ignores a failed trial, and would keep asking for it."""
        self._known[key := _key(params)] = value
        while self._asked[key]:
            self._study.tell(self._asked[key].pop(), value, TrialState.PRUNED if value is None else None)


def _key(params: Params) -> Hashable:
    return frozenset(params.items())
