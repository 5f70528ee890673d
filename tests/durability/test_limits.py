"""Learners that hang, crash or take too much memory fail by themselves, and the search goes on."""

import psutil
import pytest
from searches import set_up
from tables import QUICK, mixed
from troublesome import Crashes, Devours, Hangs

from tailwise import AutoRegressor, InputError, TailwiseWarning
from tailwise.data.arrays import dataset_from_arrays
from tailwise.parts.cache import Cache
from tailwise.search.finishing import build_model
from tailwise.search.options import SearchOptions
from tailwise.search.running import run_search
from tailwise.search.setup import setup_notes, workers
from tailwise.utils.checks import size_in_bytes


@pytest.mark.parametrize(
    ("learner", "limits", "cause"),
    [
        (Hangs(), {"time": 20}, "Hangs was stopped after 5 s"),
        (Hangs(), {"trials": 2, "max_fit_time": 2}, "Hangs was stopped after 2 s"),
        (Devours(), {"trials": 2, "memory": "600MB"}, "Devours ran out of memory: a worker may hold 480 MB"),
        (Crashes(), {"trials": 2}, "Crashes ended its worker with exit code 7"),
    ],
)
def test_even_the_first_design_on_the_only_worker_fails_with_its_cause(learner, limits, cause):
    space = {"regressor": [learner, "lasso"], "max_bins": [1], "focus": [0]}
    before = set(psutil.Process().children())
    with pytest.warns(TailwiseWarning, match=f"1 of 2 trials failed.*{cause}"):
        model = AutoRegressor(space=space, cv=2, n_jobs=1, **limits).fit(*mixed())
    assert [trial.state.name for trial in model.study_.trials] == ["FAIL", "COMPLETE"]
    assert set(psutil.Process().children()) <= before


def limited(**limits):
    options = SearchOptions(space=QUICK, cv=2, **limits)
    return options, *set_up(dataset_from_arrays(*mixed(), task="regression"), options)


def test_the_memory_limit_lowers_the_number_of_workers_or_is_refused():
    options, task, *_ = limited(jobs=8, memory="1GB")
    assert setup_notes(task, options) == ["The memory has room for 3 of 8 workers, at 250 MB each."]
    with pytest.raises(InputError, match="needs at least 314 MB"):
        limited(memory="100MB")


def test_a_cache_that_must_drop_parts_keeps_to_its_bound_and_gives_the_same_model():
    outcomes = []
    for bound in (None, 20_000):
        options, task, space, budget = limited(trials=6, jobs=1)
        with workers(task, space, options) as runner:
            runner.cache = Cache(bound)
            found = run_search(task, space, runner, budget, options)
            outcomes.append((build_model(task, runner, budget, found, None).scores.validation, runner.fits))
    assert runner.cache.held <= 20_000 or len(runner.cache._recent) == 1
    assert outcomes[0][0] == outcomes[1][0]
    assert outcomes[0][1] < outcomes[1][1]


@pytest.mark.parametrize(("given", "size"), [("8GB", 8e9), ("1.5 GiB", 1.5 * 2**30), ("500m", 5e8), (2, 2e9), (0, 0)])
def test_sizes(given, size):
    assert size_in_bytes(given, "memory") == size


@pytest.mark.parametrize("given", ["lots", "-1GB", 4096, True])
def test_a_size_that_is_unclear_is_refused(given):
    with pytest.raises(InputError, match="with its unit"):
        size_in_bytes(given, "memory")
