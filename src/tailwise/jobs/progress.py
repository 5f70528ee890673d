"""What a person sees on standard error while a search runs."""

import contextlib
import sys
import time

from tqdm import tqdm

from tailwise.ensembles.task import Task
from tailwise.search.budget import Budget
from tailwise.search.trial import Trial
from tailwise.utils.notes import count
from tailwise.utils.wording import spoken

_SECONDS_BETWEEN_LOG_LINES = 10
_BAR = "{percentage:3.0f}%|{bar:24}| {desc}"


class Progress(contextlib.AbstractContextManager["Progress"]):
    """A bar with the time left, the trials and the best score. In a log file, a line now and then."""

    def __init__(self, task: Task, budget: Budget, trials: int | None, verbose: bool) -> None:
        self._budget, self._count, self._verbose = budget, trials, verbose
        self._objective = task.objective
        self._trials = 0
        self._best: float | None = None
        self._began = self._shown = time.monotonic()
        self._bar = tqdm(total=1.0, bar_format=_BAR, disable=None if verbose else True, leave=False)

    def started(self, trial: Trial) -> None:
        pass

    def finished(self, trial: Trial) -> None:
        self._trials += 1
        if trial.value is not None:
            better = max if self._objective.greater_is_better else min
            self._best = trial.value if self._best is None else better(self._best, trial.value)

    def tick(self, stage: str) -> None:
        now = time.monotonic()
        gap = _SECONDS_BETWEEN_LOG_LINES if self._bar.disable else 0.2
        if not self._verbose or (stage == "search" and now - self._shown < gap):
            return
        self._shown = now
        done = self._trials / self._count if self._count else 0.0
        left = (now - self._began) * (1 - done) / done if done else None
        if self._budget.seconds is not None:
            spent = now - self._budget.start
            if spent / self._budget.seconds >= done:
                done, left = min(1.0, spent / self._budget.seconds), max(0.0, self._budget.seconds - spent)
        words = stage if left is None else f"{stage}, {left:.0f} s left"
        words += f", {count(self._trials, 'trial')}"
        if self._best is not None:
            words += f", best {self._objective.name} {spoken(self._best, 4)}"
        if self._bar.disable:
            print(words, file=sys.stderr)
        else:
            self._bar.n = done
            self._bar.set_description_str(words)

    def __exit__(self, *_: object) -> None:
        self._bar.close()
