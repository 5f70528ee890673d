"""A search with no study and no run."""

import time

from tailwise.search.budget import Budget
from tailwise.search.finishing import build_model
from tailwise.search.running import run_search
from tailwise.search.setup import make_problem, make_space, make_task, workers


def set_up(dataset, options, holdout=0.0):
    """The task, the space and the budget."""
    problem, test = make_problem(dataset, options, holdout)
    task = make_task(dataset, problem, options, test)
    budget = Budget.of(task, options.seconds, time.monotonic())
    return task, make_space(task, options, budget), budget


def searched(dataset, options, holdout=0.0):
    """The task and the outcome."""
    task, space, budget = set_up(dataset, options, holdout)
    with workers(task, space, options) as runner:
        return task, build_model(task, runner, budget, run_search(task, space, runner, budget, options), None)
