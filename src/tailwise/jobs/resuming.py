"""What a continued study takes over from the search that began it."""

from dataclasses import replace
from typing import Any

from tailwise.ensembles.task import Task
from tailwise.jobs.options import FitOptions
from tailwise.jobs.results import FitResult, fit_result
from tailwise.runtime.errors import InputError
from tailwise.tracking.study.identity import differences, identity
from tailwise.tracking.study.storage import open_storage
from tailwise.tracking.study.stored import remembered
from tailwise.utils.durable import before_the_work
from tailwise.utils.places import study_storage


def stored_job(options: FitOptions) -> dict[str, Any] | None:
    """The record of the study that `options` name, if there is one to continue."""
    if options.study is None:
        return None
    with before_the_work():
        try:
            return remembered(open_storage(study_storage(options.storage), create=False), options.study)[1]
        except InputError:  # a new study, or a fault that the search reports
            return None


def as_begun(options: FitOptions, job: dict[str, Any] | None) -> FitOptions:
    """A study goes on reading and splitting its table, following its exposure and scoring classes as it began."""
    if job is None:
        return options
    begun, given = job["options"], options.exposure_power
    power = begun["exposure_power"] if given is None and options.exposure is not None else given
    folds = job["search"]["settings"]["cv"]
    cv = folds if options.cv is None and isinstance(folds, int | float) else options.cv
    settings = job["search"]["settings"]
    if options.metric is None and (settings["task"], settings["metric"]) == ("classification", "f1"):
        options = replace(options, metric="f1")
    if options.holdout is None and 0 < settings["holdout"] < options.held_share:  # as a long table's default is
        options = replace(options, holdout=settings["holdout"])
    split = "new-groups" if begun.get("split") == "new-groups" else options.split
    return replace(options, literal=options.literal or begun["literal"], exposure_power=power, cv=cv, split=split)


def stored_result(job: dict[str, Any] | None, task: Task, options: FitOptions) -> FitResult | None:
    """That of a study of this very task which was searched to its end."""
    if job is None or not job.get("result") or differences(job["search"], identity(task, options, options.held_share)):
        return None
    return fit_result(job["result"])
