"""Find the header among a file's first rows, below any titles."""

import re
import statistics
from dataclasses import dataclass

import numpy as np

from tailwise.files.spelling import is_value
from tailwise.files.table import ReadHints, name_columns
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import NOT_A_VALUE, fold, quote
from tailwise.utils.notes import Notes, count

HEAD_ROWS = 200
_ROWS_JUDGED = 40
_COLUMNS_JUDGED = 60
_UNIT = re.compile(r"[(\[].*[)\]]")
Row = list[str]


@dataclass(frozen=True)
class Layout:
    """The header's cells, its row from 1 (0 if there is none), and the position of the first data row."""

    header: Row | None
    header_row: int
    start: int

    def names(self, width: int, notes: Notes) -> list[str]:
        if self.header is None:
            return [f"column_{at + 1}" for at in range(width)]
        return name_columns((self.header + [""] * width)[:width], notes)


def find_layout(rows: list[Row], hints: ReadHints, notes: Notes) -> Layout:
    """Where the names and the data are. A header shows by its words above columns of numbers or dates."""
    given = hints.options.header
    if given == 0:
        return Layout(None, 0, 0)
    if given is not None:
        if given > len(rows) or not _filled(rows[given - 1]):
            raise InputError(f"--header {given} names a row that is empty, or beyond the end of the file.")
        return Layout(rows[given - 1], given, given)

    head = _Head(rows, set(map(fold, hints.expected)))
    at = head.header()
    if at is None:
        start = next((at for at in head.used if head.values(at)), head.first_data)
        notes.add("The first row looks like data, so the columns are named column_1 and so on; see --header.")
        _note_titles(rows[:start], "the data", notes)
        return Layout(None, 0, start)

    header, start = rows[at], at + 1
    if at and _filled(rows[at - 1]) > 1 and len(rows[at - 1]) == len(header) and not all(header):
        # A name that spans two header rows sits in the upper one.
        header = [name if name.strip() else above for name, above in zip(header, rows[at - 1], strict=True)]
    _note_titles(rows[:at], f"the header, which is row {at + 1}", notes)
    while start < head.first_data and head.is_subtitle(start):
        notes.add(f"Skipped row {start + 1}, which holds units or more names: {_show(rows[start])}.")
        start += 1
    return Layout(header, at + 1, start)


class _Head:
    """The first rows, judged against the last of them, which are taken to be data."""

    def __init__(self, rows: list[Row], expected: set[str]) -> None:
        self.rows, self.expected = rows, expected
        self.used = [at for at, row in enumerate(rows) if _filled(row)]
        if not self.used:
            raise InputError("The file has no rows of data.")
        self.body = [rows[at] for at in self.used[len(self.used) // 2 :][-_ROWS_JUDGED:]]
        self.fill = statistics.median_high(map(_filled, self.body))
        width = statistics.median_high(map(len, self.body))
        judged = range(width) if width <= _COLUMNS_JUDGED else [*range(_COLUMNS_JUDGED), width - 1]
        self.value_columns = [column for column in judged if self._holds_values(column)]
        self.first_data = next((at for at in self.used if self._is_data(at)), self.used[-1])

    def header(self) -> int | None:
        above = [at for at in self.used if at < self.first_data and self._could_be_header(at)]
        first = self.first_data
        if (
            (not self.value_columns and not self._recurs(first))
            or (self._named(first) and not any(map(self._named, above)))
            or (not above and (self._counts_up(first) or self.words(first)))
        ):
            above.append(first)
        return max(above, key=self._merit, default=None)

    def values(self, at: int) -> int:
        """How many columns of numbers or dates hold one in this row."""
        return sum(map(is_value, self._present(self.rows[at], self.value_columns)))

    def words(self, at: int) -> int:
        """How many columns of numbers or dates hold something else in this row."""
        return len(self._present(self.rows[at], self.value_columns)) - self.values(at)

    def is_subtitle(self, at: int) -> bool:
        """Whether the row has words and no value where the data has values, and none of its levels."""
        return self.words(at) > 0 and not self.values(at) and not self._recurs(at)

    def _holds_values(self, column: int) -> bool:
        cells = [cell for row in self.body for cell in self._present(row, [column])]
        return bool(cells) and sum(map(is_value, cells)) >= 0.7 * len(cells)

    def _is_data(self, at: int) -> bool:
        row = self.rows[at]
        if _filled(row) < self.fill or self.words(at):
            return False
        return self.values(at) > 0 or not self.value_columns

    def _could_be_header(self, at: int) -> bool:
        row = self.rows[at]
        lone_title = _filled(row) == 1 and self.fill > 1 and row[0].strip() and not self._hits(at)
        if lone_title or _filled(row) < self.fill / 2:
            return False
        if self.values(at) and not self._hits(at):  # Data with a stray word, or names that are years.
            return self.words(at) > 0 and not self._recurs(at)
        return self._hits(at) > 0 or self.words(at) > 0 or not self._recurs(at)

    def _merit(self, at: int) -> tuple[int, ...]:
        """A header is full, has the expected names and many others, and data comes right after it."""
        row = self.rows[at]
        names = {cell.strip() for cell in row if cell.strip() and not _UNIT.fullmatch(cell.strip())}
        before_gap = at + 1 < len(self.rows) and not _filled(self.rows[at + 1])
        return (
            _filled(row) >= self.fill * 0.75,
            self._hits(at),
            len(names) - self.values(at),
            not before_gap,
            bool(row[-1].strip()),
        )

    def _hits(self, at: int) -> int:
        return len(self.expected.intersection(map(fold, self.rows[at])))

    def _named(self, at: int) -> bool:
        cells = [cell for cell in self.rows[at] if cell.strip()]
        return self._hits(at) > 0 and len(set(cells)) == len(cells)

    def _recurs(self, at: int) -> bool:
        """Whether most of the row's words come again further down their own columns, as levels do."""
        row = self.rows[at][:_COLUMNS_JUDGED]
        words = [column for column, cell in enumerate(row) if cell.strip() and not is_value(cell)]
        later = [other for other in self.rows[at + 1 :] if other != self.rows[at]]
        again = sum(any(other[c : c + 1] == [row[c]] for other in later) for c in words)
        return again > 0 and again >= len(words) / 2 and not self._hits(at)

    def _counts_up(self, at: int) -> bool:
        """Whether this row alone runs like 0, 1, 2 or 2019, 2020, 2021."""

        def runs(row: Row) -> bool:
            cells = self._present(row, self.value_columns[:_COLUMNS_JUDGED])
            if len(cells) < 3 or not all(cell.strip().isdecimal() for cell in cells):
                return False
            numbers = [int(cell) for cell in cells]
            return (numbers[0] == 0 or numbers[0] > 100) and set(np.diff(numbers)) in ({1}, {2}, {5}, {10})

        return len(self.used) > 2 and runs(self.rows[at]) and not any(map(runs, self.rows[at + 1 :]))

    @staticmethod
    def _present(row: Row, columns: list[int]) -> Row:
        return [row[at] for at in columns if at < len(row) and fold(row[at]) not in NOT_A_VALUE]


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _show(row: Row) -> str:
    return quote(", ".join(cell.strip() for cell in row if cell.strip()))


def _note_titles(rows: list[Row], place: str, notes: Notes) -> None:
    if titles := [row for row in rows if _filled(row)]:
        notes.add(f"Skipped {count(len(titles), 'row')} above {place}: {_show(titles[0])}. See --header.")
