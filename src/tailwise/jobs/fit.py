"""The main job: a table in; a tracked search and a registered model out."""

import time
from typing import TYPE_CHECKING, Any

from tailwise.data.conform import hints_for
from tailwise.data.inference.schema import infer_schema
from tailwise.data.inference.targets import names_several
from tailwise.data.loading import load_test, make_dataset
from tailwise.files.reading import read_table
from tailwise.jobs.comparing import read_for_both
from tailwise.jobs.options import FitOptions, fit_options
from tailwise.jobs.preparing import (
    folder_notes,
    review,
    warm_dataset,
    warm_model,
    warnings_as_notes,
    with_holdout,
    with_names,
)
from tailwise.jobs.progress import Progress
from tailwise.jobs.results import FitResult, FitResults
from tailwise.jobs.resuming import as_begun, stored_job, stored_result
from tailwise.jobs.stopping import Stop
from tailwise.search.budget import Budget
from tailwise.search.finishing import build_model
from tailwise.search.restoring import restore_all
from tailwise.search.running import begin_opening, run_search
from tailwise.search.setup import make_problem, make_space, make_task, workers
from tailwise.tracking.client_settings import client_settings
from tailwise.tracking.study.storage import artifact_folder
from tailwise.utils.memory import give_back
from tailwise.utils.notes import print_notes

if TYPE_CHECKING:
    from tailwise.tracking.runs import Run


def fit(data: Any, target: str | list[str] | None = None, *, verbose: bool = True, **options: Any) -> Any:
    """Search for a model of `target`, track every trial, and register the winner.

    Ctrl-C ends the search, and the best model so far is registered.

    Parameters
    ----------
    data : path or table
        A file, a folder of Parquet files, an fsspec address, "DATABASE_URL#SELECT ...", or a pandas, Polars or Arrow
        frame.
    target : str or list of str
        The column to predict. A list, or a pattern such as "yield_*", gives a model for each column.
    verbose : bool
        Whether to show notes and progress on standard error.
    **options
        Any option of `tailwise fit`, with underscores for hyphens: `time=120`, `time_column="day"`.

    Returns
    -------
    FitResult, or FitResults for a list or a pattern

    Raises
    ------
    InputError
        If the data or an option cannot be used, which is found before any run is made; or if every design fails.
    StoreError
        If a store fails for good. Its message says where the model is kept.
    """
    return run_job(data, fit_options({"target": target, **options}), time.monotonic(), verbose, Stop())


def run_job(data: Any, options: FitOptions, start: float, verbose: bool, stop: Stop) -> FitResult | FitResults:
    """`start` is when the time limit began, on the monotonic clock."""
    with stop, client_settings():
        return fit_table(data, options, start, verbose, stop)


def fit_table(
    data: Any, options: FitOptions, start: float, verbose: bool, stop: Stop, under: "Run | None" = None
) -> FitResult | FitResults:
    """A table's whole path. As one of several targets, `under` their run, a finished study is left at that."""
    earlier, options = warm_model(options)
    table = read_table(data, hints_for(options, options.targets, None if earlier is None else earlier.schema))
    if under is None and names_several(table, options.target):
        from tailwise.jobs.targets import fit_each

        return fit_each(table, options, start, verbose, stop)

    job = stored_job(options)
    options = as_begun(options, job)
    with warnings_as_notes() as warned:
        if earlier is None:
            dataset = make_dataset(infer_schema(table, options.target, options))
        else:
            dataset = warm_dataset(table, options, earlier)
        del table  # as large as the matrix, and no longer needed
        give_back()
        options = options if job else with_holdout(options, dataset)
        rows = options.test
        if options.promote:
            rows = read_for_both(rows, options, dataset.schema, None)
        test = None if rows is None else load_test(rows, dataset, options)
        problem, test = make_problem(dataset, options, options.held_share, test)
        task = make_task(dataset, problem, options, test)
        budget = Budget.of(task, options.seconds, start, publishes=True)
        designs = [] if earlier is None else earlier.about.get("designs", [])
        space = make_space(task, options, budget, designs, job and job["space"])
    notes, drift = review(task, space, options, earlier, warned)
    options = with_names(options, task, job)
    notes += folder_notes(options, artifact_folder(str(options.storage)))
    print_notes(notes, verbose)
    if under is not None and (result := stored_result(job, task, options)):
        return result

    with workers(task, space, options, *options.disk_cache) as runner:
        if job is None and options.trials is None and options.enqueue is None:
            begin_opening(task, space, runner)
        # MLflow takes seconds to import, which the workers spend on that.
        from tailwise.jobs.promotion import Rules
        from tailwise.jobs.publishing import publish
        from tailwise.jobs.records import open_records

        with open_records(task, space, options, notes, verbose, under) as records:
            stop.budget = budget
            trials = restore_all(records.earlier, task, space, runner, budget, records.unlogged)
            with records.recording(trials) as recorder, Progress(task, budget, options.trials, verbose) as progress:
                found = run_search(
                    task, space, runner, budget, options, [recorder, progress], trials, records.study.inbox
                )
                outcome = build_model(task, runner, budget, found, options.max_latency)
            records.add_outcome(task, options, outcome)
            loaded = {} if earlier is None else {str(options.warm_start): earlier}
            rules = Rules(rows, options, options.metric, False, loaded) if options.promote else None
            log = records.log
            result = publish(task, space.traits, runner, budget, outcome, log, options, notes, drift, verbose, rules)
            records.add_result(result)
    return result
