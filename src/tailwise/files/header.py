"""Find the header among a file's first rows, below any titles and notes."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from tailwise.files.body import COLUMNS_JUDGED, RULE, SAMPLE_ROWS, Body, Kind, Row, filled, is_absent, is_comment
from tailwise.files.spelling import is_value
from tailwise.files.table import ReadHints, name_columns
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold, quote, tidy
from tailwise.utils.notes import Notes, count

_MOST_NAME_ROWS = 8
_MOST_SUBTITLES = 40
_UNIT = re.compile(r"[(\[].*[)\]]")
_FIELD_FORMAT = re.compile(r"\d+[sdn]")  # the row below the header of an RDB file


@dataclass(frozen=True)
class Layout:
    """The header's cells, its row from 1 (0 if there is none), the position of the first data row, and their kind."""

    header: Row | None
    header_row: int
    start: int
    body: Body

    def names(self, width: int, notes: Notes) -> list[str]:
        if self.header is None:
            return [f"column_{at + 1}" for at in range(width)]
        return name_columns((self.header + [""] * width)[:width], notes)


def find_layout(rows: list[Row], hints: ReadHints, notes: Notes, spaced: bool = False) -> Layout:
    """Where the names and the data are. A header shows by its words above columns of numbers or dates."""
    given = hints.options.header
    if given == 0:
        return Layout(None, 0, 0, Body(rows, spaced))
    if given is not None:
        if given > len(rows) or not filled(rows[given - 1]):
            raise InputError(f"--header {given} names a row that is empty, or beyond the end of the file.")
        return Layout(rows[given - 1], given, given, Body(rows[given:], spaced))

    head = _Head(rows, set(map(fold, hints.expected)), Body(rows, spaced))
    at = head.header()
    if at is None:
        start = head.first_unnamed_row()
        notes.add("The first row looks like data, so the columns are named column_1 and so on; see --header.")
        _note_titles(rows[:start], "the data", notes)
        return Layout(None, 0, start, head.body)

    start = head.end_of_subtitles(at, hints.every_row)
    _note_titles(rows[:at], f"the header, which is row {at + 1}", notes)
    if below := [other for other in range(at + 1, start) if filled(rows[other])]:
        which = f"row {below[0] + 1}, which holds" if len(below) == 1 else f"rows {at + 2} to {start}, which hold"
        notes.add(f"Skipped {which} units or more names: {show(rows[below[0]])}.")
    return Layout(head.names(at, start), at + 1, start, head.body)


class _Head:
    """The first rows, judged against the body among them."""

    def __init__(self, rows: list[Row], expected: set[str], body: Body) -> None:
        if not body.places:
            raise InputError("The file has no rows of data.")
        self.rows, self.expected, self.body = rows[: body.places[-1] + SAMPLE_ROWS], expected, body
        self.used = [at for at, row in enumerate(self.rows) if filled(row)]
        self.middle = body.places[len(body.places) // 2]
        self.top = self._end_of_preamble()
        self.first_data = next((at for at in self.used if at >= self.top and self._is_data(at)), self.used[-1])

    def header(self) -> int | None:
        first = self.first_data
        above = [at for at in self.used if self.top <= at < first and self._could_be_header(at)]
        if not self._named(first) and self._counts_up(first) and not any(map(self._named, above)):
            return first
        if (
            (not self.body.value_columns and not self._recurs(first))
            or (self._named(first) and not any(map(self._named, above)))
            or (not above and self._words(first))
        ):
            above.append(first)
        merits = {at: self._merit(at, above[-1]) for at in above}
        best = max(above, key=merits.__getitem__, default=None)
        if best is None:
            return None
        # Where names are wrapped, a word may stand above two columns. The lowest row has the last word.
        rivals = [at for at in above if at > best and merits[at][0] == merits[best][0]]
        return next((at for at in rivals[::-1] if self._hits(at) != self._hits(best)), best)

    def names(self, at: int, start: int) -> Row:
        """A column with no name in the header takes the nearest. A wrapped name is joined if it is expected so."""
        header = self.rows[at]
        top = at
        while top and at - top < _MOST_NAME_ROWS and len(self.rows[top - 1]) == len(header):
            if filled(self.rows[top - 1]) < (1 if not self.rows[top - 1][0].strip() else 2):
                break
            top -= 1
        upper = self.rows[top:at]
        lower = [row for row in self.rows[at + 1 : start][:_MOST_NAME_ROWS] if len(row) == len(header)]
        if not upper and not lower:
            return header
        spread = [list(accumulate(row, _or_left)) for row in upper]
        names = []
        for column, name in enumerate(header):
            near = [row[column] for row in (header, *upper[::-1], *lower) if row[column].strip()]
            stacks = ([*upper, header], [*spread, header], [header, *lower], [*upper, header, *lower])
            joined = [tidy(" ".join(row[column] for row in stack)) for stack in stacks]
            if not name.strip() and f"unnamed: {column}" not in self.expected:
                name = near[0] if near else name
            names.append(next((own for own in (name, *joined) if fold(own) in self.expected), name))
        return names

    def first_unnamed_row(self) -> int:
        figured = (at for at in self.used if self._values(at) and self.body.judge(self.rows[at]) is not Kind.NOTE)
        return next((at for at in figured if len(self.rows[at]) == self.body.width), self.first_data)

    def end_of_subtitles(self, header: int, every_row: bool) -> int:
        """Below a header may stand units, more names, and facts about each series, such as its first date."""
        start, seen, first_data = header + 1, 0, self.first_data
        if first_data <= header and self.body.value_columns:  # Its names are years.
            first_data = next((at for at in self.used if at > header and self._is_data(at)), header)
        for at in [at for at in self.used if at > header][:_MOST_SUBTITLES]:
            row = self.rows[at]
            if _is_ruling(row) or (at < first_data and self._is_subtitle(at)):
                start, seen = at + 1, seen + 1
            elif at >= first_data:
                break
            elif not self._values(at):
                if start == at and (seen > 2 or not every_row) and self._is_caption(at):
                    start = at + 1
            elif 0 not in self.body.value_columns or not self.body.words(row[:1]):
                break
        return start

    def _end_of_preamble(self) -> int:
        """Facts such as "Station, 1234" may look like rows. They end at a full row of names that the rest bears out."""
        body, rows = self.body, self.rows
        early = [at for at in self.used if at <= self.middle]
        hits = {at: len(self._hits(at)) for at in early if not self._values(at) and self._named(at)}
        hits = {at: size for at, size in hits.items() if self._is_full(at) and not self._recurs(at, despite_hits=True)}
        named = max(hits, key=hits.__getitem__, default=None)
        gaps = [at for at, below in pairwise(self.used) if below > at + 1 and below <= body.places[-1]]
        starts = [at for at in early if gaps and at >= gaps[-1] and not filled(rows[at - 1]) and self._is_names(at)]
        if named is not None:
            starts = [named]
        elif not body.value_columns:
            starts += [at + 1 for at in early if at < body.places[0] and self._is_lone_note(at)]
        if not starts:
            return 0
        top = max(starts)
        earlier = [at for at in early if at < top and self._is_data(at)]
        if named is None and any(body.levels(rows[at]) for at in earlier if at >= body.places[0]):
            return 0
        if body.value_columns and (not earlier or any(self._hits(at) for at in early if at < top)):
            return 0
        return max(at + 1 for at in earlier) if body.value_columns else top

    def _is_caption(self, at: int) -> bool:
        """Whether the row has only words in its first cell, as none in the body has."""
        row, places = self.rows[at], self.body.places
        if filled(row) > 1 or not row[0].strip() or re.search(r"\d", row[0]) or self.body.levels(row):
            return False
        return bool(self.body.value_columns) and all(filled(self.rows[other]) > 1 for other in places if other > at)

    def _is_names(self, at: int) -> bool:
        row, body = self.rows[at], self.body
        if filled(row) < body.fill or len(row) != body.width or body.levels(row):
            return False
        if body.value_columns:
            return self._words(at) == len(body.value_columns) and row not in self.rows[:at]
        return any(column.levels for column in body.columns.values())

    def _is_lone_note(self, at: int) -> bool:
        """The long name of a lone column is no note."""
        row = self.rows[at]
        if self.body.width == 1 and at + 1 < len(self.rows) and self.body.levels(self.rows[at + 1]):
            return is_comment(row)
        return (filled(row) == 1 or len(row) != self.body.width or is_comment(row)) and self.body.judge(
            row
        ) is Kind.NOTE

    def _values(self, at: int) -> int:
        return self.body.values(self.rows[at])

    def _words(self, at: int) -> int:
        return self.body.words(self.rows[at])

    def _is_subtitle(self, at: int) -> bool:
        """Whether the row has words and no value where the data has values, and none of its levels."""
        if is_comment(self.rows[at]):
            return self.body.judge(self.rows[at]) is Kind.NOTE
        return self._words(at) > 0 and not self._values(at) and not self._recurs(at)

    def _is_data(self, at: int) -> bool:
        row = self.rows[at]
        if filled(row) < self.body.fill or self._words(at) or _is_ruling(row):
            return False
        if is_comment(row) and self.body.judge(row) is Kind.NOTE and not self._hits(at):
            return False
        return not self.body.value_columns or (self._values(at) > 0 and self.body.judge(row) is not Kind.NOTE)

    def _is_full(self, at: int) -> bool:
        """Whether the row has about a cell for each column, and none to spare but a comment's mark."""
        row = self.rows[at]
        spare = filled(row[self.body.width :]) - (self.body.spaced and row[0] == "#")
        return 1 + filled(row[1:]) >= self.body.fill * 0.75 and (spare == 0 or (spare < 0 and not self.body.spaced))

    def _could_be_header(self, at: int) -> bool:
        row, hits = self.rows[at], self._hits(at)
        lone_title = filled(row) == 1 and self.body.fill > 1 and row[0].strip() and not hits
        if lone_title or filled(row) < self.body.fill / 2 or _is_ruling(row):
            return False
        if is_comment(row) and row[0] != "#" * (not self.body.spaced):
            near = sum(at < other < self.first_data and filled(self.rows[other]) > 1 for other in self.used) < 2
            if not self._is_full(at) or not (near or hits) or row[-1].endswith("."):
                return False
        if self._values(at) and not hits:  # Data with a stray word, or names that are years.
            return (self._words(at) > 0 and not self._recurs(at)) or self._counts_up(at)
        return bool(hits) or self._words(at) > 0 or not self._recurs(at)

    def _merit(self, at: int, last: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A header is full, has the expected names, and no gap parts it from the `last` candidate.

        Among such rows, it has the most names.
        """
        row, body = self.rows[at], self.body
        names = [cell.strip() for cell in row if cell.strip() and not _UNIT.fullmatch(cell.strip())]
        fitness = (
            self._is_full(at),
            len(self._hits(at)),
            self._words(at) + self._values(at) > 0,
            len(names) >= body.width - (not row[0].strip()) and not self._values(at),
            not is_comment(row) or row[0] == "#",
            all(map(filled, self.rows[at:last])),
        )
        if body.width == 1:
            return fitness, (body.judge(row) is not Kind.NOTE, at)
        return fitness, (len(names) >= body.width, len(set(names)) - self._values(at), bool(row[-1].strip()))

    def _hits(self, at: int) -> dict[str, int]:
        """The column of each expected name in the row."""
        cells = list(enumerate(map(fold, self.rows[at]))) if self.expected else []
        return {name: column for column, name in cells[::-1] if name in self.expected}

    def _named(self, at: int) -> bool:
        cells = [cell for cell in self.rows[at] if cell.strip()]
        return bool(self._hits(at)) and len(set(cells)) == len(cells)

    def _recurs(self, at: int, *, despite_hits: bool = False) -> bool:
        """Whether most of the row's words come again further down their own columns, as levels do."""
        row = self.rows[at][:COLUMNS_JUDGED]
        words = [column for column, cell in enumerate(row) if cell.strip() and not is_value(cell)]
        later = [
            other for other in self.rows[max(at + 1, self.body.places[0]) :] if other != self.rows[at] or len(row) == 1
        ]
        again = sum(any(other[c : c + 1] == [row[c]] for other in later) for c in words)
        return again > 0 and again >= len(words) / 2 and (despite_hits or not self._hits(at))

    def _counts_up(self, at: int) -> bool:
        """Whether this row alone runs like 0, 1, 2 or 2019, 2020, 2021."""

        def runs(row: Row) -> bool:
            cells = [row[c].strip() for c in self.body.value_columns[:COLUMNS_JUDGED] if c < len(row)]
            numbers = [int(cell) for cell in cells if cell.isdecimal()]
            if len(numbers) < 2 or len(numbers) < sum(not is_absent(cell) and is_value(cell) for cell in cells):
                return False
            steps = set(np.diff(numbers).tolist())
            if all(1800 <= number <= 2100 for number in numbers):
                return len(steps) == 1 and abs(steps.pop()) in (1, 2, 5, 10)
            return len(numbers) > 2 and (numbers[0] == 0 or numbers[0] > 100) and steps in ({1}, {2}, {5}, {10})

        later = (row for row in self.rows[at + 1 :] if row != self.rows[at])
        return len(self.used) > 2 and runs(self.rows[at]) and not any(map(runs, later))


def _or_left(left: str, cell: str) -> str:
    return cell if cell.strip() else left


def _is_ruling(row: Row) -> bool:
    """Whether the row underlines the header, or gives each column's width and type."""
    return len(row) > 1 and any(all(map(form.fullmatch, map(str.strip, row))) for form in (RULE, _FIELD_FORMAT))


def show(row: Row) -> str:
    return quote(", ".join(cell.strip() for cell in row if cell.strip()))


def _note_titles(rows: list[Row], place: str, notes: Notes) -> None:
    if titles := [row for row in rows if filled(row)]:
        notes.add(f"Skipped {count(len(titles), 'row')} above {place}: {show(titles[0])}. See --header.")
