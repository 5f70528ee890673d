"""Which design to try next."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from tailwise.search.presets import Params
from tailwise.search.space import Space

_MUTATIONS = 400


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(before, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


def distributions(space: Space) -> dict[str, BaseDistribution]:
    def of(labels: list[object]) -> BaseDistribution:
        whole = sorted(label for label in labels if type(label) is int)
        if len(whole) == len(labels) == whole[-1] - whole[0] + 1:
            return IntDistribution(whole[0], whole[-1])
        return CategoricalDistribution(labels)  # type: ignore[arg-type]

    return {axis: of(list(choices)) for axis, choices in space.axes.items()}


class Proposer:
    """The opening designs, then Optuna's TPE sampler, never the same design twice.

    The sampler works on a study in memory: many of its candidates are repeats or too dear, and only those
    that become trials belong in the stored study.
    """

    def __init__(self, space: Space, greater_is_better: bool, seed: int) -> None:
        self._worse: Any = min if greater_is_better else max
        self._worst: float | None = None
        self._space = space
        self._distributions = distributions(space)
        self._portfolio = space.portfolio()
        self._seen: set[tuple[object, ...]] = set()
        self._rng = np.random.default_rng(seed)
        with quiet_optuna():
            self._study = optuna.create_study(
                direction="maximize" if greater_is_better else "minimize",
                sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6),
            )

    def propose(self) -> Params | None:
        """None once no untried design can be found."""
        while self._portfolio:
            if params := self._if_new(self._portfolio.pop(0)):
                return params
        trial = self._study.ask(self._distributions)
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        candidate = {axis: trial.params[axis] for axis in self._space.axes}
        free = [(axis, list(choices)) for axis, choices in self._space.axes.items() if len(choices) > 1]
        for _ in range(_MUTATIONS if free else 1):
            if params := self._if_new(candidate):
                return params
            if free:
                axis, labels = free[self._rng.integers(len(free))]
                candidate[axis] = labels[self._rng.integers(len(labels))]
        return None

    def tell(self, params: Params, value: float | None) -> None:
        """A failure counts as the worst score so far. The sampler would otherwise keep trying what it knows least."""
        self._if_new(params)
        if value is not None:
            self._worst = value if self._worst is None else self._worse(self._worst, value)
        if (value := self._worst if value is None else value) is not None:
            self._study.add_trial(
                optuna.trial.create_trial(params=params, distributions=self._distributions, value=value)
            )

    def _if_new(self, params: Params) -> Params | None:
        params = self._space.canonical(params)
        key = tuple(params[axis] for axis in self._space.axes)
        if key in self._seen:
            return None
        self._seen.add(key)
        return params
