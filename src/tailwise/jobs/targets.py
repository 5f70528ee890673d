"""The main job for several targets of one table: a model for each, and a summary."""

import hashlib
import shlex
import time
from dataclasses import replace
from typing import cast

from tailwise.data.inference.targets import find_targets, for_target
from tailwise.files.table import Table
from tailwise.jobs.fit import fit_table
from tailwise.jobs.options import FitOptions
from tailwise.jobs.preparing import new_study_name
from tailwise.jobs.publishing import optional
from tailwise.jobs.results import FitResult, FitResults
from tailwise.jobs.stopping import Stop
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.inputs.frames import listed
from tailwise.tracking import runs, stores
from tailwise.utils.durable import before_the_work
from tailwise.utils.escaping import inert
from tailwise.utils.notes import print_notes
from tailwise.utils.places import as_name, checked_name, source_name
from tailwise.utils.tags import tags_by_key

_NOT_BEGUN = "not begun, because of an interrupt"


def fit_each(table: Table, options: FitOptions, start: float, verbose: bool, stop: Stop) -> FitResults:
    """Each target has the whole budget. One that cannot be fitted does not stop the others."""
    if options.warm_start is not None:
        raise InputError("--warm-start names one model, so give --target one column.")
    targets = find_targets(table, options.target, options)
    stem = checked_name(options.name or source_name(table.source))
    study = options.study or new_study_name(stem)
    results: dict[str, FitResult] = {}
    failures: dict[str, str] = {}
    print_notes([f"The targets are {listed(targets, 20)}. To resume, add --study {shlex.quote(study)}"], verbose)
    with runs.Run(stores.connect(), study, options.experiment) as run:
        with before_the_work():
            run.log(params={"config.target": targets, "config.study": study})
            run.describe(options.description, tags=tags_by_key(options.tag))
        for number, target in enumerate(targets, start=1):
            if stop.is_asked:
                failures[target] = _NOT_BEGUN
                continue
            print_notes([f"Target {number} of {len(targets)}: {target!r}"], verbose)
            own, suffix = for_target(options, target, targets), _suffix(target)
            own = replace(own, target=target, name=f"{stem}-{suffix}", study=f"{study}-{suffix}")
            try:
                results[target] = cast(FitResult, fit_table(table, own, start, verbose, stop, under=run))
            except InputError as error:
                failures[target] = str(error)
            except StoreError as error:
                if not results:
                    raise
                failures |= {target: str(error)} | dict.fromkeys(targets[number:], "not begun, because a store failed")
                break
            except KeyboardInterrupt:
                if stop.is_repeated or not results:
                    raise
                failures[target] = _NOT_BEGUN
            stop.budget, start = None, time.monotonic()
        if not results:
            raise InputError(f"No target could be fitted. For {targets[0]!r}: {failures[targets[0]]}")
        found = FitResults(run.id, study, results, failures, [])
        with optional("summary", found.notes), run.folder() as folder:
            inert(found.summary)[0].to_csv(folder / "summary.csv", index=False)
    print_notes(found.notes, verbose)
    return found


def _suffix(target: str) -> str:
    """Fit for a model's name, and different for different targets."""
    plain = as_name(target)
    return plain if plain == target else f"{plain}-{hashlib.sha256(target.encode()).hexdigest()[:4]}"
