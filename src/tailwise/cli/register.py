"""`tailwise register`."""

import argparse

from tailwise.cli.fit import show_result
from tailwise.cli.output import job_setting, print_json
from tailwise.jobs.rebuilding import register
from tailwise.jobs.unregistered import register_saved
from tailwise.runtime.errors import InputError


def run(arguments: argparse.Namespace) -> None:
    moved = {name: getattr(arguments, name) for name in ("data", "test", "storage")}
    given = {name: getattr(arguments, name) for name in ("name", "tag", "description")}
    of_a_study = [arguments.study, arguments.trial]
    if arguments.model is None and None not in of_a_study:
        with job_setting():
            result = register(arguments.study, arguments.trial, **given, **moved)
        show_result(result, arguments.json)
    elif arguments.model is not None and {*of_a_study, *moved.values()} == {None}:
        with job_setting():
            version = register_saved(arguments.model, **given)
        if arguments.json:
            place = {"model_uri": version.uri, "model_name": version.name, "model_version": version.number}
            print_json(place | {"aliases": version.aliases})
        else:
            print(f"Registered as {version.uri} ({', '.join(version.aliases)}). {arguments.model} may now be deleted.")
    else:
        raise InputError(
            "Give --study NAME and --trial N; or else --model DIR, with at most --name, --tag and --description."
        )
