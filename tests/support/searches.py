"""A search with no study and no run."""

import time

from tailwise.search import setup
from tailwise.search.finishing import build_model
from tailwise.search.running import run_search
from tailwise.search.setup import workers


def set_up(dataset, options, holdout=0.0):
    return setup.set_up(dataset, options, time.monotonic(), holdout)


def searched(dataset, options, holdout=0.0):
    """The task and the outcome."""
    task, space, budget = set_up(dataset, options, holdout)
    with workers(task, space, options) as runner:
        return task, build_model(task, runner, budget, run_search(task, space, runner, budget, options), None)
