"""`tailwise monitor`."""

import argparse
import sys
from dataclasses import asdict

from tailwise.cli import ALARM, FAILED
from tailwise.cli.output import given, job_setting, print_json, score_table
from tailwise.jobs.monitoring import run_checks, verdict
from tailwise.jobs.options import MonitorOptions, checked_options
from tailwise.report.monitoring import sentence

_MOST_LINES = 20


def run(arguments: argparse.Namespace) -> int:
    options = checked_options(MonitorOptions, given(arguments, MonitorOptions))
    with job_setting():
        found, faults = run_checks(arguments.model_uri, arguments.data, options, True)
    if arguments.json:
        print_json(asdict(found))
    else:
        print(verdict(found), *(f"  {sentence(finding)}" for finding in found.findings[:_MOST_LINES]), sep="\n")
        if found.metrics:
            print("", score_table({"these rows": found.metrics, "the fit": found.promised}), sep="\n")
        if found.run_id:
            print(f"\nThe run {found.run_id} has every check of {found.model_uri}, in monitor.html.")
    for fault in faults:
        print(f"tailwise monitor: {fault}", file=sys.stderr)
    return ALARM if found.alarm else FAILED if faults else 0
