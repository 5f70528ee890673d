"""Read the columns of `--audit`, which are no features."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.inference.kinds import parse_column
from tailwise.data.inference.values import ValueReader
from tailwise.data.options import DataOptions
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Text
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes


def read_audited(reader: ValueReader, rows: Array) -> dict[str, Any]:
    """The dataset's fields, for these rows of the table. There are none if it lacks one of the columns."""
    table, options = replace(reader.table, notes=Notes()), reader.options
    places = locate(list(dict.fromkeys(options.audit)), table.names) if isinstance(options, DataOptions) else []
    if not places or None in places:
        return {}
    quiet, found, coded = ValueReader(table, options), [], locate(getattr(options, "categorical", ()), table.names)
    for at in (at for at in places if at is not None):
        parsed = parse_column(table.names[at], table.columns[at], quiet, "category" if at in coded else None)
        if parsed.is_id or isinstance(parsed.column, Text):
            parsed = parse_column(table.names[at], table.columns[at], quiet, "category")
        found.append(parsed)
    cells = np.hstack([parsed.encode()[rows] for parsed in found])
    return {
        "audited": Schema([parsed.column for parsed in found]),
        "audit_cells": np.where(np.isinf(cells), np.nan, cells),
    }
