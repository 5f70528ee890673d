"""Split the lines of delimited text into blocks of cells, up to the notes that end it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from tailwise.files import limits
from tailwise.files.arrow import split_regular
from tailwise.files.body import Body, Kind, Row, filled
from tailwise.files.footers import Footer, find_footer
from tailwise.files.separators import WHITESPACE, Record, long_cells, records
from tailwise.files.table import ReadHints
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING
from tailwise.utils.notes import count


class Block(NamedTuple):
    """Columns of text, the numbers of the lines on which each irregularity was met, and a note on any footer."""

    columns: list[pa.Array]
    irregular: dict[str, list[int]]
    footer: str | None = None


class _Piece(NamedTuple):
    """Regular lines beside their columns, or else records, which are not yet known to be rows of the table."""

    lines: list[bytes]
    columns: list[pa.Array]
    records: list[Record]

    @property
    def size(self) -> int:
        return len(self.lines) + len(self.records)

    def first(self, size: int) -> "_Piece":
        return _Piece(self.lines[:size], [column[:size] for column in self.columns], self.records[:size])


class Splitter:
    """Arrow splits regular lines, and the csv module any others. `titles` are the rows above the data."""

    def __init__(self, separator: str, width: int, body: Body, titles: list[Row], hints: ReadHints) -> None:
        self.separator, self.width, self.body, self.hints = separator, width, body, hints
        self.titles = {tuple(row) for row in titles if filled(row) > 1}
        self._gaps: list[int] = []  # In a file of one column a blank line is a row, unless it comes last.
        self._short: int | None = None  # Between spaces, only the last row may be short.

    def blocks(self, lines: Iterator[bytes], line: int, length: int) -> Iterator[Block]:
        """Blocks of `length` lines, one at least. `line` is the first one's number."""
        held: list[_Piece] = []
        footer = Footer(0, 0)
        for piece in self._pieces(lines, line, length):
            held.append(piece)
            with long_cells():
                footer = find_footer(self._backwards(held), self.body, self.hints.options.footer)
            while sum(piece.size for piece in held[1:]) >= max(1, footer.reach):
                yield self._block(held.pop(0))
        left = sum(piece.size for piece in held) - footer.rows
        while held and left > held[0].size:
            left -= held[0].size
            yield self._block(held.pop(0))
        yield self._block(held[0].first(left) if held else _Piece([], [], []))._replace(footer=footer.note)

    def _pieces(self, lines: Iterator[bytes], line: int, length: int) -> Iterator[_Piece]:
        while block := list(islice(lines, length)):
            end = line + len(block)
            if columns := split_regular(block, self.separator, self.width):
                line = end
                yield _Piece(block, columns, [])
                continue
            found = []
            with long_cells():
                for record in records(chain(block, lines), self.separator, line):  # a cell may run past the block
                    found.append(record)
                    if len(record.lines) > 1 or _has_line_break(record):
                        # A stray quote would swallow the rows below it.
                        list(records(record.lines, self.separator, line, strict=True))
                    if (line := line + len(record.lines)) >= end:
                        break
            yield _Piece([], [], found)

    def _backwards(self, pieces: list[_Piece]) -> Iterator[Row]:
        for piece in reversed(pieces):
            yield from (
                record.cells for record in chain(records(reversed(piece.lines), self.separator), piece.records[::-1])
            )

    def _block(self, piece: _Piece) -> Block:
        if piece.columns:
            return Block(piece.columns, {})
        rows: list[Row] = []
        irregular: dict[str, list[int]] = defaultdict(list)
        for record in piece.records:
            if not record.cells:
                self._gaps.append(record.line)
                limits.check_shape(len(self._gaps), 1)
            elif row := self._row(record, irregular):
                if self.width == 1:
                    rows += [[""]] * len(self._gaps)
                elif self._gaps and self.hints.every_row:
                    irregular["Took a blank line for no row on"] += self._gaps
                rows.append(row)
                self._gaps = []
        columns = list(zip(*rows, strict=True)) or [()] * self.width
        return Block([pa.array(cells, pa.string()) for cells in columns], irregular)

    def _row(self, record: Record, irregular: dict[str, list[int]]) -> Row | None:
        """The record as a cell for each column, or None if it is blank, a comment or a title again."""
        (cells, line, lines), width = record, self.width
        if len(cells) != width:
            if len(cells) < 2 and not filled(cells):
                return None
            is_comment = cells[0].startswith("#") and cells[0].lower() not in MISSING
            if (is_comment and not self._could_be_id(cells)) or tuple(cells) in self.titles:
                irregular["Skipped comments on" if is_comment else "Skipped repeated titles on"].append(line)
                return None
        if self._short:
            raise InputError(
                f"Line {self._short} has fewer than {width} cells, and spaces do not show which is absent. "
                "Write NA for a missing cell, or give another --separator."
            )
        if len(lines) > 1:
            irregular["A quoted cell holds a line break on"].append(line)
        if len(cells) == width:
            return cells
        if filled(cells[width:]):
            if not self._ends_in_remark(cells):
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the table has {count(width, 'column')}. Put quotes "
                    "around a cell that holds the separator, or check --separator and --header."
                )
            irregular[f"Skipped a remark after the last column, {cells[width]!r}, on"].append(line)
        if len(cells) < width and filled(cells):
            irregular["Read the absent last cells as missing on"].append(line)
            self._short = line if self.separator == WHITESPACE else None
        return (cells + [""] * width)[:width]

    def _could_be_id(self, cells: Row) -> bool:
        """As #1029 could be, in a short row among such ids."""
        return len(cells) < self.width and cells[0][1:].isdecimal() and self.body.judge(cells) is not Kind.NOTE

    def _ends_in_remark(self, cells: Row) -> bool:
        """Whether words such as "Provisional" follow a whole row of figures that spaces part."""
        last = self.body.columns.get(self.width - 1)
        is_figures = self.separator == WHITESPACE and last is not None and (last.values or not last.most_words)
        return is_figures and not self.body.words(cells) and all(map(str.isalpha, cells[self.width :]))


def _has_line_break(record: Record) -> bool:
    return bool(record.cells) and record.cells[-1].endswith(("\n", "\r"))
