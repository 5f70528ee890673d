"""`tailwise cross-validate`."""

import argparse

from tailwise.cli.output import given, job_setting, print_json, records
from tailwise.jobs.cross_validation import cross_validate
from tailwise.jobs.options import CrossOptions


def run(arguments: argparse.Namespace) -> None:
    with job_setting():
        found = cross_validate(**given(arguments, CrossOptions))
    if arguments.json:
        print_json({"run_id": found.run_id, "summary": records(found.summary), "notes": found.notes})
        return
    shown = found.summary[["target", "metric"]].copy()
    for name in ("model", "plain", "difference"):
        ends = found.summary[[name, f"{name}_low", f"{name}_high"]].itertuples(index=False)
        shown[name] = ["{:.3g} ({:.3g} to {:.3g})".format(*row) if row[0] == row[0] else "" for row in ends]
    print("Means over the outer folds, with 95 % intervals. `plain` is each fold's best single learner.\n")
    print(shown.to_string(index=False))
    print(f"\nThe run {found.run_id} keeps the predictions, the folds' scores and config.yaml, which replays this.")
