"""Give the structs and lists of a training table their own columns."""

from typing import Any

from tailwise.data.options import DataOptions
from tailwise.files import limits
from tailwise.files.table import Table, Values, as_array, as_values, name_columns
from tailwise.runtime.inputs.cells import CONTAINERS, Cells, distinct, spell
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.runtime.inputs.nested import parts

_FEWEST_TEXTS = 20  # Fewer texts like "[10, 20]" are labels.


def unnested(table: Table, target: Any, options: DataOptions) -> Table:
    """A copy of the table. A column that is the target, or that an option names, stays one column, of text."""
    table = table.copy()
    given = [str(target), *options.named_columns]
    whole = set(locate([*given, *(name.strip() for entry in given for name in entry.split(","))], table.names))
    names, columns = [], []
    for at, (name, values) in enumerate(zip(table.names, table.columns, strict=True)):
        found: dict[str, Values] = {name: values}
        if _may_nest(values) and at not in whole and (inner := parts(name, values)):
            found = {part: as_values(cells) for part, cells in inner.items()}
            table.notes.about(name, f"Read the lists or structs in {{}} as the columns {listed(list(found), 3)}.")
        for part, cells in found.items():
            if isinstance(cells, Cells) and any(isinstance(cell, CONTAINERS) for cell in cells.values):
                cells = distinct(as_array(Cells(cells.codes, list(map(spell, cells.values)))))
                table.notes.about(part, "Read the lists or structs in {} as text.")
            names.append(part)
            columns.append(cells)
    if names != table.names:
        limits.check_shape(len(table), len(names))
        table.names = name_columns(names, table.notes)
    table.columns = columns
    return table


def _may_nest(values: Values) -> bool:
    if not isinstance(values, Cells):
        return False
    return len(values.values) >= _FEWEST_TEXTS or any(
        isinstance(cell, CONTAINERS) or spell(cell).startswith(('{"', "{'")) for cell in values.values
    )
