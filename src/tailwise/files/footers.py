"""Find the notes below a table."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from tailwise.files.body import MOST_NOTES, Body, Kind, Row, filled, is_comment
from tailwise.files.header import show
from tailwise.files.totals import is_total_label
from tailwise.utils.notes import count

_DOUBTS = 4  # so many full rows on end, with nothing to mark them as notes, are the table's own


class Footer(NamedTuple):
    """How many of the last rows are not data, how many were read to tell, and a note that says so."""

    rows: int
    reach: int
    note: str | None = None


def find_footer(backwards: Iterable[Row], body: Body, given: int | None) -> Footer:
    """The footer among a file's rows, which come last first. `given` counts those of its rows that hold anything.

    It lies below the last row that is surely data. It begins at the first note, or at a gap above rows that do not fit.
    """
    if given is not None:
        reach = 0
        for row in backwards if given else ():
            reach += 1
            if not (given := given - (filled(row) > 0 and (len(row) == body.width or not is_comment(row)))):
                break
        return Footer(reach, reach)
    tail: list[tuple[Row, Kind]] = []
    doubts = 0
    for row in islice(backwards, 2 * MOST_NOTES):
        kind = body.judge(row)
        if kind is not Kind.NOTE and any(map(is_total_label, row[:3])) and not body.levels(row):
            kind = Kind.PLAIN
        elif kind is Kind.DATA:
            break
        is_full = kind is Kind.PLAIN and filled(row) >= body.fill
        doubts = doubts + 1 if is_full else doubts if kind is Kind.EMPTY else 0
        tail.append((row, kind))
        if doubts == _DOUBTS:
            break
    tail.reverse()
    start = _start(tail, body.width)
    if start is None:
        return Footer(0, len(tail) + 1)
    notes = [row for row, kind in tail[start:] if kind is not Kind.EMPTY]
    said = f"Skipped {count(len(notes), 'row')} of notes at the end, from {show(notes[0])}. --footer 0 keeps them."
    return Footer(len(tail) - start, len(tail) + 1, said)


def _start(tail: list[tuple[Row, Kind]], width: int) -> int | None:
    kinds = [kind for _, kind in tail]
    has_notes = Kind.NOTE in kinds
    gap = None
    for at, (row, kind) in enumerate(tail):
        if kind is Kind.EMPTY:
            gap = gap if at and kinds[at - 1] is Kind.EMPTY else at
        elif kind is Kind.NOTE or (kind is Kind.ODD and has_notes and (gap is not None or len(row) != width)):
            return at if gap is None else gap
        elif kind is Kind.ODD and gap is not None and width > 1 and _is_legend(row):
            return gap
    return None


def _is_legend(row: Row) -> bool:
    return bool(row[0].strip()) and any(len(cell.split()) > 1 for cell in row)
