"""`tailwise promote`."""

import argparse
from dataclasses import asdict

from tailwise.cli.output import given, job_setting, print_json
from tailwise.jobs.options import PromoteOptions
from tailwise.jobs.promotion import promote


def run(arguments: argparse.Namespace) -> None:
    how = {"rollback": arguments.rollback, "force": arguments.force} | given(arguments, PromoteOptions)
    with job_setting():
        decision = promote(arguments.name, arguments.version, **how)
    if arguments.json:
        print_json(asdict(decision))
        return
    print(decision.reason)
    if decision.promoted and decision.champion not in (None, decision.model_version):
        print(f"Version {decision.champion} is now `previous`. A running server keeps its model until it is restarted.")
