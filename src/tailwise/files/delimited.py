"""CSV and its relatives. The layout is guessed once, from the first rows, and the rest is split block by block."""

import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from tailwise.files import limits
from tailwise.files.arrow import as_cells, plain_values
from tailwise.files.blocks import Block, Splitter
from tailwise.files.body import SAMPLE_ROWS
from tailwise.files.header import Layout, find_layout
from tailwise.files.separators import WHITESPACE, Record, guess_separator, long_cells, opening, parse_separator, records
from tailwise.files.spelling import decimal_of_rows
from tailwise.files.table import ReadHints, Table, Values
from tailwise.files.trimming import Trimmer
from tailwise.runtime.inputs.frames import locate
from tailwise.utils.notes import Notes, count
from tailwise.utils.threads import map_long

_FEWEST_BLOCK_LINES = 64
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(text: Iterable[bytes], hints: ReadHints, size: int, whole: bool) -> Iterator[Table]:
    """A table for each block of about `size` bytes, or one for the `whole` of them."""
    options, notes = hints.options, Notes()
    lines = chain.from_iterable(block.splitlines(keepends=True) for block in text)
    with long_cells():
        separator, head, rest = _opening(lines, hints)
    rows = [record.cells for record in head]
    layout = find_layout(rows, hints, notes, separator == WHITESPACE)
    end = layout.body.places[-1] + 1 + (options.header or 0) if layout.body.places else 0
    body = [row for row in rows[layout.start : end] if any(row)][:SAMPLE_ROWS]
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
    trimmer = Trimmer(layout.body, width, hints)

    def join(blocks: list[Block], notes: Notes) -> Table:
        def column(at: int) -> Values:
            cells = pa.chunked_array([block.columns[at] for block in blocks], pa.string())
            return as_cells(cells) if at in verbatim else plain_values(cells, points, SAMPLE_ROWS)

        for what in dict.fromkeys(what for block in blocks for what in block.irregular):
            found = [line for block in blocks for line in block.irregular.get(what, ())]
            notes.add(f"{what} {count(len(found), 'line')}, first on line {found[0]}.")
        if blocks[-1].footer:
            notes.add(blocks[-1].footer)
        columns = map_long(column, range(width), sum(len(block.columns[0]) for block in blocks))
        return Table(list(names), columns, named=named, decimal=decimal, read_as=read_as, notes=notes)

    top = [line for record in head for line in record.lines]
    skipped = sum(len(record.lines) for record in head[: layout.start])
    length = max(_FEWEST_BLOCK_LINES, size * len(top) // sum(map(len, top)))
    splitter = Splitter(separator, width, layout.body, rows[: layout.start], hints)
    held: list[Block] = []
    for block in splitter.blocks(chain(top[skipped:], rest), skipped + 1, length):
        if not whole and len(held) == 2:  # The last two go together, so that a total is never alone.
            yield trimmer.trim(join([held.pop(0)], notes), last=False)
            notes = Notes()
        held.append(block)
        limits.check_shape(sum(len(block.columns[0]) for block in held), width)
    yield trimmer.trim(join(held, notes), last=True)


def _opening(lines: Iterator[bytes], hints: ReadHints) -> tuple[str, list[Record], Iterator[bytes]]:
    """The separator, the first rows, and the lines below them."""
    first = next(lines)
    declared = _SEPARATOR_LINE.match(first)
    lines = chain([first[declared.end() :] if declared else first], lines)
    titles = list(islice(lines, max(0, (hints.options.header or 0) - 1)))
    top = opening(lines)
    given = hints.options.separator or (declared and declared[1].decode())
    separator = parse_separator(given) if given else guess_separator(top or titles, hints.expected)
    head: list[Record] = []
    for record in records(chain(titles, top, lines), separator):
        limits.check_shape(0, len(record.cells))
        head.append(record)
        if record.line + len(record.lines) > len(titles) + len(top):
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
