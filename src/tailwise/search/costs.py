"""What some columns took on the folds, and so what they will take on more rows."""

from collections.abc import Iterable
from dataclasses import dataclass

from tailwise.ensembles.columns import Column
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner


@dataclass(frozen=True)
class Spent:
    """Seconds of one core: for all fits on all folds, for the longest of them, and for one model to predict a row."""

    fit: float
    longest: float
    row: float

    def to_refit(self, problem: Problem, rows: int, jobs: int) -> float:
        trained = sum(len(train) for train, _ in problem.folds)
        return rows / trained * max(self.fit / jobs, self.longest * len(problem.folds))


def cost_of(runner: Runner, columns: Iterable[Column]) -> Spent:
    facts = [runner.facts(part) for part in {part for column in columns for part in column.parts}]
    seconds = [fact.seconds for fact in facts]
    return Spent(
        sum(seconds), max(seconds, default=0.0), sum(at.row_seconds for at in facts) / len(runner.problem.folds)
    )
