"""`tailwise cross-validate`."""

import argparse

from tailwise.cli.output import given, job_setting, print_json, records
from tailwise.jobs.cross_validation import run_folds
from tailwise.jobs.options import CrossOptions, cross_options
from tailwise.jobs.results import CrossValidation
from tailwise.runtime.errors import StoreError
from tailwise.utils.wording import figure


def run(arguments: argparse.Namespace) -> None:
    with job_setting():
        found, faults = run_folds(cross_options(given(arguments, CrossOptions)), True)
    if arguments.json:
        print_json({"run_id": found.run_id, "summary": records(found.summary), "notes": found.notes})
    else:
        _show(found)
    if faults:
        raise StoreError(" ".join(faults))
    if not arguments.json:
        print(f"\nThe run {found.run_id} keeps the predictions, the folds' scores and config.yaml, which replays this.")


def _show(found: CrossValidation) -> None:
    shown = found.summary[["target", "metric"]].copy()
    for name in ("model", "plain", "difference"):
        ends = found.summary[[name, f"{name}_low", f"{name}_high"]].itertuples(index=False)
        shown[name] = [
            "{} ({} to {})".format(*(figure(at, 3) for at in row)) if row[0] == row[0] else "" for row in ends
        ]
    print("Means over the outer folds, with 95 % intervals. `plain` is each fold's best single learner.\n")
    print(shown.to_string(index=False))
