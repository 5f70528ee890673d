"""`tailwise register`."""

import argparse

from tailwise.cli.fit import show_job


def run(arguments: argparse.Namespace) -> None:
    from tailwise.jobs.rebuilding import register

    moved = {name: getattr(arguments, name) for name in ("data", "test", "name", "storage")}
    show_job(lambda: register(arguments.study, arguments.trial, **moved), arguments.json)
