"""What a fit's options tell its model document: why columns are no features, and how to do the fit again."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from tailwise.data.dataset import Dataset
from tailwise.jobs.options import FitOptions, storable
from tailwise.report.document import Provenance
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.utils.declare import as_texts, declarations, flag
from tailwise.utils.places import redact

_OF_THE_RECORDS = ("study", "experiment", "tag", "description", "log")
_ROLES = {
    "drop": "Left out on request.",
    "id": "It names the rows.",
    "audit": "It is audited, and the model may not use it.",
    "weight": "It weights the rows.",
    "group": "It keeps rows together in validation.",
    "fold_column": "It gives the folds.",
    "cap": "It holds the target's cap.",
}


def provenance(dataset: Dataset, options: FitOptions, trial: int, notes: Sequence[str]) -> Provenance:
    layout = dataset.schema.layout
    roles: dict[str, str] = {}
    for role, why in _ROLES.items():
        roles |= {layout[at]: why for at in locate(as_texts(getattr(options, role)), layout) if at is not None}
    plain, objects = storable(options)
    flags = [word for name, value in plain.items() if name not in _OF_THE_RECORDS for word in _flags(name, value)]
    data = "DATA" if dataset.source is None else redact(dataset.source)
    fit = shlex.join(["tailwise", "fit", *flags, "--", data])
    again = shlex.join(["tailwise", "register", f"--study={options.study}", f"--trial={trial}"])
    again += " " + shlex.quote(f"--storage={redact(str(options.storage))}") + " --data=DATA" * (dataset.source is None)
    caveat = "The first command refuses rows with another fingerprint. Both need the same versions of the libraries."
    if options.seconds is not None:
        caveat += " Under a limit of time, a new search may get through other trials, and end with another model."
    if dataset.source is None:
        caveat += " The rows came from memory, and DATA stands for a file of them."
    if objects:
        caveat += f" The options {listed(objects, 20)} were Python objects, which must be given again in Python."
    return Provenance(notes, roles, {"Rebuild this trial from its study": again, "Search again": fit}, caveat)


def _flags(name: str, value: Any) -> Iterator[str]:
    if value in (None, [], getattr(FitOptions, name)):
        return
    if value is True:
        yield flag(name)
    elif name == "relevance_points" and isinstance(value, list):
        yield f"{flag(name)}={','.join(':'.join(map(str, point)) for point in value)}"
    else:
        for item in value if declarations(FitOptions)[name].many and isinstance(value, list) else [value]:
            yield f"{flag(name)}={json.dumps(item) if isinstance(item, list | dict) else item}"
