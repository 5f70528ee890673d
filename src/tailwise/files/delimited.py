"""CSV and its relatives. Arrow reads a regular file, and the csv module takes over for any other."""

import re
import statistics
from collections.abc import Container
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from tailwise.files import limits
from tailwise.files.arrow import from_texts, read_regular
from tailwise.files.footers import trim
from tailwise.files.header import HEAD_ROWS, Layout, find_layout
from tailwise.files.separators import WHITESPACE, Record, guess_separator, long_cells, parse_separator, records
from tailwise.files.spelling import decimal_of_rows
from tailwise.files.table import ReadHints, Table, Values
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, distinct
from tailwise.runtime.inputs.frames import locate
from tailwise.utils.notes import Notes, count

_HEAD_CELLS = 200_000
_MOST_COMMENTS = 5000
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(data: bytes, hints: ReadHints) -> Table:
    """The table in UTF-8 text."""
    with long_cells():
        return _read(data, hints)


def head_of(data: bytes, hints: ReadHints) -> tuple[int, str]:
    """Where the rows end from which the layout is guessed, and their separator."""
    with long_cells():
        rest, separator, head = _opening(data, hints)
    filled = [record for record in head if record.cells]
    return len(data) - len(rest) + (filled[-1].end if filled else 0), separator


def _opening(data: bytes, hints: ReadHints) -> tuple[bytes, str, list[Record]]:
    """The text below any line that declares the separator, the separator, and the first rows."""
    declared = _SEPARATOR_LINE.match(data)
    data = data[declared.end() :] if declared else data
    given = hints.options.separator or (declared and declared[1].decode())
    titles = max(0, (hints.options.header or 0) - 1)
    separator = parse_separator(given) if given else guess_separator(data, hints.expected, titles)
    return data, separator, _head(data, separator, titles)


def _read(data: bytes, hints: ReadHints) -> Table:
    options, notes = hints.options, Notes()
    data, separator, head = _opening(data, hints)
    layout = find_layout([record.cells for record in head], hints, notes)
    body = [record for record in head[layout.start :] if any(record.cells)]
    layout, width = _settle_width(layout, [record.cells for record in body])
    likely_rows = len(data) * len(head) / head[-1].end
    if 2 * likely_rows > min(limits.MAX_ROWS, limits.MAX_CELLS // max(width, 1)):  # Refuse before parsing.
        limits.check_shape(max(data.count(b"\n"), data.count(b"\r")) - layout.start, width)

    table = Table(layout.names(width, notes), [], named=layout.header is not None, notes=notes)
    table.read_as = {"separator": separator, "header": layout.header_row}
    sample = [record.cells for record in body if len(record.cells) == width]
    table.decimal = decimal_of_rows(sample)
    decimal = options.decimal_mark or table.decimal or ("." if separator == "," else None)
    verbatim = set(locate(hints.verbatim, table.names))
    if hints.verbatim and not table.named:  # Which column is which is not known yet.
        verbatim = set(range(width))
    for marker in sorted({cell for row in sample for cell in row} & {"?", "-", "n/a", "N/A", "null", "NULL"}):
        table.read_as.setdefault("missing", []).append(marker)

    offset = head[layout.start - 1].end if layout.start else 0
    padded_quotes = f'{separator} "'.encode() in data[: head[-1].end]
    columns = None
    if separator != WHITESPACE and separator.isascii() and sample and not padded_quotes and width > 1:
        columns = read_regular(data, offset, separator, sample, decimal == ".", verbatim)
    if columns is None:
        rows = _irregular_rows(data, separator, offset, width, notes)
        columns = _columns(rows, width, decimal == ".", verbatim)
    table.columns = columns
    trim(table, options.footer)
    return table


def _head(data: bytes, separator: str, at_least: int) -> list[Record]:
    head: list[Record] = []
    cells = 0
    for record in records(data, separator):
        limits.check_shape(0, len(record.cells))
        if len(head) == at_least < _MOST_COMMENTS and "".join(record.cells[:1]).startswith("#"):
            at_least += 1
        head.append(record)
        cells += len(record.cells)
        if len(head) >= at_least + (12 if cells > _HEAD_CELLS else HEAD_ROWS):
            break
    return head


def _settle_width(layout: Layout, body: list[list[str]]) -> tuple[Layout, int]:
    """The number of columns, and the layout with a header that has as many names."""
    usual = statistics.median_high(map(len, body)) if body else 0
    header = layout.header
    if header is None:
        return layout, usual
    if header[0] == "#" and len(header) == usual + 1:
        header = header[1:]
    elif len(header) < usual and not any(cell.strip() for row in body for cell in row[len(header) :]):
        header = header + [""] * (usual - len(header))
    elif len(header) == usual - 1 and _has_row_names([row[0] for row in body]):
        header = ["", *header]
    while len(header) > max(usual, 1) and not header[-1].strip():
        header = header[:-1]
    return replace(layout, header=header), len(header)


def _has_row_names(first: list[str]) -> bool:
    """Whether these are the row names that R writes with no header cell above them."""
    if all(name.isdecimal() for name in first):
        return len(first) > 2 and first == [str(row + 1) for row in range(len(first))]
    return len(first) > 2 and len(set(first)) == len(first) and all(re.search("[A-Za-z]", n) for n in first)


def _irregular_rows(data: bytes, separator: str, offset: int, width: int, notes: Notes) -> list[list[str]]:
    """The rows after `offset`, each of `width` cells."""
    found = list(dropwhile(lambda record: record.end <= offset, records(data, separator)))
    if broken := [r for r in found if any("\n" in cell or "\r" in cell for cell in r.cells)]:
        for _ in records(data, separator, strict=True):  # A stray quote would swallow the rows below it.
            pass
        notes.add(f"Quoted cells span lines in {count(len(broken), 'row')}, first at line {broken[0].line}.")
    while found and not found[-1].cells:
        found.pop()
    rows, short, comments = [], [], []
    for cells, line, _ in found:
        if width > 1 and len(cells) < 2 and not "".join(cells).strip():
            continue
        if len(cells) != width and cells and cells[0].startswith("#") and cells[0].lower() not in MISSING:
            comments.append(line)
            continue
        if any(map(str.strip, cells[width:])):
            raise InputError(
                f"Line {line} has {len(cells)} cells, but the table has {count(width, 'column')}. Put quotes "
                "around a cell that holds the separator, or check --separator and --header."
            )
        if len(cells) < width and any(map(str.strip, cells)):
            short.append(line)
        rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
    if short and separator == WHITESPACE and short[0] < found[-1].line:
        raise InputError(
            f"Line {short[0]} has fewer than {width} cells, and spaces do not show which is absent. "
            "Write NA for a missing cell, or give another --separator."
        )
    for lines, what in (
        (comments, "Skipped comments on"),
        (short, "Read the absent last cells as missing on"),
    ):
        if lines:
            notes.add(f"{what} {count(len(lines), 'line')}, first on line {lines[0]}.")
    return rows


def _columns(rows: list[list[str]], width: int, points: bool, verbatim: Container[int | None]) -> list[Values]:
    columns = list(zip(*rows, strict=True)) or [()] * width
    return [
        distinct(np.array(cells, dtype=object)) if at in verbatim else from_texts(cells, points)
        for at, cells in enumerate(columns)
    ]
