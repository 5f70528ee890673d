"""CSV and its relatives. The layout is guessed once, from the first rows, and the rest is split block by block."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, tee
from typing import NamedTuple

import pyarrow as pa

from tailwise.files import limits
from tailwise.files.arrow import as_cells, plain_values, split_regular
from tailwise.files.footers import Sums, add_sums, trim
from tailwise.files.header import HEAD_ROWS, Layout, find_layout
from tailwise.files.separators import WHITESPACE, Record, guess_separator, long_cells, parse_separator, records
from tailwise.files.spelling import decimal_of_rows
from tailwise.files.table import ReadHints, Table, Values
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING
from tailwise.runtime.inputs.frames import locate
from tailwise.utils.notes import Notes, count
from tailwise.utils.threads import map_long

_HEAD_CELLS = 200_000
_MOST_COMMENTS = 5000
_FEWEST_BLOCK_LINES = 64
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


class _Block(NamedTuple):
    """Columns of text, and the numbers of the lines on which each irregularity was met."""

    columns: list[pa.Array]
    irregular: dict[str, list[int]]


def read_delimited(text: Iterable[bytes], hints: ReadHints, size: int, whole: bool) -> Iterator[Table]:
    """A table for each block of about `size` bytes, or one for the `whole` of them."""
    options, notes = hints.options, Notes()
    lines = chain.from_iterable(block.splitlines(keepends=True) for block in text)
    with long_cells():
        separator, head, rest = _opening(lines, hints)
    layout = find_layout([record.cells for record in head], hints, notes)
    body = [record.cells for record in head[layout.start :] if any(record.cells)]
    layout, width = _settle_width(layout, body)
    names, named = layout.names(width, notes), layout.header is not None
    sample = [row for row in body if len(row) == width]
    read_as: dict[str, object] = {"separator": separator, "header": layout.header_row}
    if markers := {cell for row in sample for cell in row} & {"?", "-", "n/a", "N/A", "null", "NULL"}:
        read_as["missing"] = sorted(markers)
    decimal = decimal_of_rows(sample)
    points = (options.decimal_mark or decimal or ("." if separator == "," else None)) == "."
    # Without names, which column is which is not known yet.
    verbatim = range(width) if hints.verbatim and not named else set(locate(hints.verbatim, names))
    above: Sums = {}

    def join(blocks: list[_Block], notes: Notes, footer: int | None) -> Table:
        def column(at: int) -> Values:
            cells = pa.chunked_array([block.columns[at] for block in blocks], pa.string())
            return as_cells(cells) if at in verbatim else plain_values(cells, points, len(head))

        for what in dict.fromkeys(what for block in blocks for what in block.irregular):
            found = [line for block in blocks for line in block.irregular.get(what, ())]
            notes.add(f"{what} {count(len(found), 'line')}, first on line {found[0]}.")
        columns = map_long(column, range(width), sum(len(block.columns[0]) for block in blocks))
        table = Table(list(names), columns, named=named, decimal=decimal, read_as=read_as, notes=notes)
        trim(table, footer, above)
        return table

    top = [line for record in head for line in record.lines]
    skipped = sum(len(record.lines) for record in head[: layout.start])
    length = max(_FEWEST_BLOCK_LINES, size * len(top) // sum(map(len, top)))
    held: list[_Block] = []
    for block in _blocks(chain(top[skipped:], rest), skipped + 1, length, separator, width):
        if not whole and len(held) == 2:  # The last two go together, so that a footer is never alone.
            add_sums(table := join([held.pop(0)], notes, 0), above)
            yield table
            notes = Notes()
        held.append(block)
        limits.check_shape(sum(len(block.columns[0]) for block in held), width)
    yield join(held, notes, options.footer)


def _opening(lines: Iterator[bytes], hints: ReadHints) -> tuple[str, list[Record], Iterator[bytes]]:
    """The separator, the first rows, and the lines below them."""
    first = next(lines)
    declared = _SEPARATOR_LINE.match(first)
    lines, ahead = tee(chain([first[declared.end() :] if declared else first], lines))
    given = hints.options.separator or (declared and declared[1].decode())
    titles = max(0, (hints.options.header or 0) - 1)
    separator = parse_separator(given) if given else guess_separator(ahead, hints.expected, titles)
    head: list[Record] = []
    cells = 0
    for record in records(lines, separator):
        limits.check_shape(0, len(record.cells))
        if len(head) == titles < _MOST_COMMENTS and "".join(record.cells[:1]).startswith("#"):
            titles += 1
        head.append(record)
        cells += len(record.cells)
        if len(head) >= titles + (12 if cells > _HEAD_CELLS else HEAD_ROWS):
            break
    return separator, head, lines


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


def _blocks(lines: Iterator[bytes], line: int, length: int, separator: str, width: int) -> Iterator[_Block]:
    """Arrow splits `length` regular lines, and the csv module any others. `line` is the first one's number."""
    gaps = 0  # In a file of one column a blank line is a row, unless it comes last.
    short = None  # Between spaces, only the last row may be short.
    while block := list(islice(lines, length)):
        end = line + len(block)
        if columns := split_regular(block, separator, width):
            line = end
            yield _Block(columns, {})
            continue
        rows: list[list[str]] = []
        irregular: dict[str, list[int]] = defaultdict(list)
        with long_cells():
            for record in records(chain(block, lines), separator, line):  # a quoted cell may run past the block
                if record.cells and short:
                    raise InputError(
                        f"Line {short} has fewer than {width} cells, and spaces do not show which is absent. "
                        "Write NA for a missing cell, or give another --separator."
                    )
                if not record.cells and width == 1:
                    gaps += 1
                elif row := _row(record, separator, width, irregular):
                    rows += [[""]] * gaps + [row]
                    gaps = 0
                    if separator == WHITESPACE and len(record.cells) < width:
                        short = line
                if (line := line + len(record.lines)) >= end:
                    break
        columns = [pa.array(cells, pa.string()) for cells in list(zip(*rows, strict=True)) or [()] * width]
        yield _Block(columns, irregular)


def _row(record: Record, separator: str, width: int, irregular: dict[str, list[int]]) -> list[str] | None:
    """The record as `width` cells, or None if it is blank or a comment."""
    cells, line, lines = record
    if b'"' in lines[0] and any("\n" in cell or "\r" in cell for cell in cells):
        list(records(lines, separator, line, strict=True))  # A stray quote would swallow the rows below it.
        irregular["A quoted cell holds a line break on"].append(line)
    if len(cells) == width:
        return cells
    if len(cells) < 2 and not "".join(cells).strip():
        return None
    if cells[0].startswith("#") and cells[0].lower() not in MISSING:
        irregular["Skipped comments on"].append(line)
        return None
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"Line {line} has {len(cells)} cells, but the table has {count(width, 'column')}. Put quotes "
            "around a cell that holds the separator, or check --separator and --header."
        )
    if len(cells) < width and any(map(str.strip, cells)):
        irregular["Read the absent last cells as missing on"].append(line)
    return (cells + [""] * width)[:width]
