"""ARFF, dense and sparse. SciPy's reader takes neither sparse rows nor string attributes."""

import re
from dataclasses import dataclass

import numpy as np

from tailwise.files import limits
from tailwise.files.table import Table, Values, as_values, name_columns
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import distinct

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)((?:\s*(?:\d+\s+)?(?:{_QUOTED}))?[^,]*)")
_CODE = re.compile(rf"(?:{_QUOTED}|[^%])*")
_NUMERIC = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    omitted: str  # What a sparse row means by leaving the cell out.


def read_arff(data: bytes) -> Table:
    """The table in an ARFF file. Nominal attributes are categories, whatever their levels look like."""
    attributes: list[_Attribute] = []
    rows: list[list[str]] = []
    omitted: list[str] | None = None
    lines = data.splitlines()
    for number, raw in enumerate(lines, 1):
        line = _without_comment(raw.decode())
        if not line:
            continue
        if omitted is not None:
            rows.append(_row(line, omitted, number))
        elif line.lower().startswith("@attribute"):
            attributes.append(_attribute(line, number))
        elif line.lower().startswith("@data"):
            limits.check_shape(len(lines) - number, len(attributes))
            omitted = [attribute.omitted for attribute in attributes]
    if omitted is None or not attributes:
        raise InputError("The ARFF file needs @attribute lines and then a @data line.")
    table = Table([], [], decimal=".")
    table.names = name_columns([attribute.name for attribute in attributes], table.notes)
    table.nominal = {name for name, a in zip(table.names, attributes, strict=True) if a.kind == "nominal"}
    table.columns = [_column([row[at] for row in rows], a) for at, a in enumerate(attributes)]
    return table


def _without_comment(line: str) -> str:
    code = _CODE.match(line) if "%" in line else None
    return (code[0] if code else line).strip()


def _attribute(line: str, number: int) -> _Attribute:
    match = _ATTRIBUTE.match(line)
    if match and match[2].startswith("{"):
        return _Attribute(_unquote(match[1]), "nominal", _unquote(_split(match[2].strip("{}"))[0]))
    kind = match[2].split()[0].lower() if match else ""
    if not match or kind not in (*_NUMERIC, "string", "date"):
        raise InputError(f"Line {number} must declare a numeric, nominal, string or date attribute: {line!r}.")
    return _Attribute(_unquote(match[1]), kind, "0" if kind in _NUMERIC else "?")


def _row(line: str, omitted: list[str], number: int) -> list[str]:
    if not line.startswith("{"):
        cells = _split(line) if "," in line else re.findall(rf"{_QUOTED}|\S+", line)
        if len(cells) != len(omitted):
            raise InputError(f"Line {number} has {len(cells)} values for {len(omitted)} attributes.")
        return [_unquote(cell) for cell in cells]
    row = omitted.copy()
    for pair in filter(str.strip, _split(line[1:].removesuffix("}"))):
        match = re.fullmatch(r"\s*(\d+)\s+(.*[^}])", pair)
        if not match or int(match[1]) >= len(row):
            raise InputError(f"Line {number} has {pair!r}, not an index below {len(row)} and a value.")
        row[int(match[1])] = _unquote(match[2])
    return row


def _split(line: str) -> list[str]:
    return _CELL.findall(line) if "'" in line or '"' in line else line.split(",")


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: " " if match[1] in "ntr" else match[1], cell[1:-1])
    return cell


def _column(cells: list[str], attribute: _Attribute) -> Values:
    if attribute.kind not in _NUMERIC:
        return as_values([None if cell == "?" else cell for cell in cells])
    try:
        return np.array([np.nan if cell == "?" else float(cell) for cell in cells])
    except ValueError:
        return distinct(np.array(cells, dtype=object))
