"""ARFF, dense and sparse. SciPy's reader takes neither sparse rows nor string attributes."""

import re
from array import array
from dataclasses import dataclass, replace

import numpy as np

from tailwise.files import limits
from tailwise.files.sparse import columns_of
from tailwise.files.table import Table, Values, as_values, name_columns
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import distinct
from tailwise.runtime.sparse import stays_sparse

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
    is_flag: bool = False  # nominal, with the levels 0 and 1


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
            shape, filled = (len(lines) - number, len(attributes)), data.count(b",") + len(lines)
            if stays_sparse(shape, filled - len(attributes)):
                limits.check_sparse(*shape, filled)
                table = _table(attributes, _sparse_columns(attributes, lines[number:], number + 1), flags=False)
                return replace(table, sparse=set(table.names))
            limits.check_shape(*shape)
            omitted = [attribute.omitted for attribute in attributes]
    if omitted is None or not attributes:
        raise InputError("The ARFF file needs @attribute lines and then a @data line.")
    return _table(attributes, [_column([row[at] for row in rows], a) for at, a in enumerate(attributes)], flags=True)


def _table(attributes: list[_Attribute], columns: list[Values], flags: bool) -> Table:
    """`flags` says whether those are categories too."""
    table = Table([], columns, decimal=".")
    table.names = name_columns([attribute.name for attribute in attributes], table.notes)
    named = zip(table.names, attributes, strict=True)
    table.nominal = {name for name, a in named if a.kind == "nominal" and (flags or not a.is_flag)}
    return table


def _sparse_columns(attributes: list[_Attribute], lines: list[bytes], first: int) -> list[Values]:
    """Numbers and flags are kept without their zeros. `first` is the number of the first line."""
    from scipy.sparse import csr_array

    others: dict[int, list[str]] = {at: [] for at, a in enumerate(attributes) if not (a.kind in _NUMERIC or a.is_flag)}
    cells, places, starts, width = array("d"), array("i"), [0], len(attributes)
    for number, raw in enumerate(lines, first):
        if not (line := _without_comment(raw.decode())):
            continue
        given = _pairs(line, width, number) if line[0] == "{" else dict(enumerate(_row(line, [""] * width, number)))
        for at, column in others.items():
            column.append(given.pop(at, attributes[at].omitted))
        try:
            cells.extend([np.nan if cell == "?" else float(cell) for cell in given.values()])
        except ValueError as error:
            raise InputError(
                f"Line {number} has a value that is no number for a numeric attribute ({error})."
            ) from None
        places.extend(given)
        starts.append(len(places))
    columns = columns_of(csr_array((np.array(cells), np.array(places), starts), (len(starts) - 1, width)))
    return [_column(others[at], attributes[at]) if at in others else column for at, column in enumerate(columns)]


def _without_comment(line: str) -> str:
    code = _CODE.match(line) if "%" in line else None
    return (code[0] if code else line).strip()


def _attribute(line: str, number: int) -> _Attribute:
    match = _ATTRIBUTE.match(line)
    if match and match[2].startswith("{"):
        levels = list(map(_unquote, _split(match[2].strip("{}"))))
        return _Attribute(_unquote(match[1]), "nominal", levels[0], levels == ["0", "1"])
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
    for at, cell in _pairs(line, len(row), number).items():
        row[at] = cell
    return row


def _pairs(line: str, width: int, number: int) -> dict[int, str]:
    row = {}
    for pair in filter(str.strip, _split(line[1:].removesuffix("}"))):
        match = re.fullmatch(r"\s*(\d+)\s+(.*[^}])", pair)
        if not match or int(match[1]) >= width:
            raise InputError(f"Line {number} has {pair!r}, not an index below {width} and a value.")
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
