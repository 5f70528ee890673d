"""The main job: a table in; a tracked search and a registered model out."""

import time
from typing import Any

from tailwise.data.conform import hints_for
from tailwise.data.inference.targets import names_several
from tailwise.files.reading import read_table
from tailwise.jobs.options import FitOptions, fit_options
from tailwise.jobs.preparing import prepare, warm_model
from tailwise.jobs.results import FitResult, FitResults
from tailwise.jobs.resuming import as_begun
from tailwise.jobs.searching import search
from tailwise.jobs.stopping import Stop
from tailwise.runtime.errors import InputError
from tailwise.tracking.client_settings import client_settings


def fit(data: Any, target: str | list[str] | None = None, *, verbose: bool = True, **options: Any) -> Any:
    """Search for a model of `target`, track every trial, and register the winner.

    Ctrl-C ends the search, and the best model so far is registered.

    Parameters
    ----------
    data : path or table
        A file, or a pandas or Polars frame.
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
        earlier, options = warm_model(options)
        table = read_table(data, hints_for(options, options.targets, None if earlier is None else earlier.schema))
        if names_several(table, options.target):
            if earlier is not None:
                raise InputError("--warm-start names one model, so give --target one column.")
            from tailwise.jobs.targets import fit_each

            return fit_each(table, options, start, verbose, stop)
        job = prepare(table, as_begun(options), start, earlier)
        del table  # as large as the matrix, and no longer needed
        return search(job, stop, verbose)
