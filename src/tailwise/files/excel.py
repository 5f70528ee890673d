"""Workbooks: xlsx, xls, xlsb and ods."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tailwise.files import limits
from tailwise.files.body import MOST_NOTES, SAMPLE_ROWS, Row, filled
from tailwise.files.footers import find_footer
from tailwise.files.header import find_layout
from tailwise.files.spelling import decimal_of_rows
from tailwise.files.table import ReadHints, Table, as_values
from tailwise.files.trimming import Trimmer
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold, spell
from tailwise.runtime.inputs.frames import listed, suggest
from tailwise.utils.notes import Notes

_HEAD_CELLS = 200_000
_FRONT_MATTER = re.compile(
    r"(?:table.of.)?contents?|cover.*|index|notes?|read.?me|about|info|metadata.*|structure|inhalt.*", re.IGNORECASE
)
Grid = list[list[Any]]


def read_excel(data: bytes, hints: ReadHints) -> Table:
    """The table on the chosen sheet, or else on the first that has the expected columns."""
    notes = Notes()
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
    limits.check_bytes(sum(part.file_size for part in parts))
    is_ods = any(part.filename == "content.xml" for part in parts)  # calamine cannot give its merged cells
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _named_sheet(book.sheet_names, hints.options.sheet) or _likely_sheet(book, hints, notes)
        if name not in _worksheets(book):
            raise InputError(f"The sheet {name!r} is a chart, and has no cells. Choose another with --sheet.")
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        limits.check_shape(sheet.total_height, sheet.total_width)
        rows: Grid = sheet.to_python(skip_empty_area=False)
        merged = [] if is_ods else _fill_merged(rows, sheet.merged_cell_ranges)
    except CalamineError as error:
        raise InputError(f"The workbook cannot be read: {error}. Save it again, with no password.") from error
    head = _head(rows, hints.options.header or 0)
    if not any(map(filled, head)):
        raise InputError(f"The sheet {name!r} is empty. Choose another with --sheet.")
    layout, width = find_layout(head, hints, notes), len(rows[0])
    footer = find_footer(map(_spelled, reversed(rows[layout.start :])), layout.body, hints.options.footer)
    if footer.note:
        notes.add(footer.note)
    body = rows[layout.start : len(rows) - footer.rows]
    columns = [as_values([None if row[at] == "" else row[at] for row in body]) for at in range(width)]
    table = Table(layout.names(width, notes), columns, named=layout.header is not None, notes=notes)
    for at in sorted({column for row, column in merged if layout.start <= row < layout.start + len(body)}):
        notes.about(table.names[at], "A cell that is merged down {} counts for each of its rows.")
    table.read_as = {"sheet": name, "header": layout.header_row}
    table.decimal = decimal_of_rows(body[:SAMPLE_ROWS])
    return Trimmer(layout.body, width, hints).trim(table, last=True)


def _fill_merged(rows: Grid, ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> list[tuple[int, int]]:
    """Copy each merged cell down its first column, and give the last place of each."""
    done = []
    for (top, column), (bottom, _) in ranges:
        below = rows[top + 1 : bottom + 1]
        if below and column < len(rows[top]) and rows[top][column] != "":
            for row in below:
                row[column] = rows[top][column]
            done.append((top + len(below), column))
    return done


def _worksheets(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


def _named_sheet(names: list[str], wanted: Any) -> str | None:
    if wanted is None:
        return None
    wanted = str(wanted)
    for name in names:
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"There is no sheet {wanted!r}. {suggest(wanted, names)}")


def _likely_sheet(book: CalamineWorkbook, hints: ReadHints, notes: Notes) -> str:
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    names = [name for name in _worksheets(book) if name in visible] or _worksheets(book)
    if not names:
        raise InputError("The workbook has no sheet of cells. Add one that holds the table.")
    if len(names) == 1:
        return names[0]
    expected = set(map(fold, hints.expected))

    def merit(name: str) -> tuple[int, bool, bool, bool]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = _head(sheet.to_python(nrows=MOST_NOTES + SAMPLE_ROWS), 0)
        hits = max((len(expected.intersection(map(fold, row))) for row in rows), default=0) if expected else 0
        size = sum(filled(row) > 1 for row in rows)
        return hits, size > 1, not _FRONT_MATTER.fullmatch(name.strip()), size > 20

    chosen = max(names, key=merit)
    others = [name for name in names if name != chosen]
    notes.add(f"Read the sheet {chosen!r}. --sheet chooses another: {listed(others, 8)}.")
    return chosen


def _head(rows: Grid, titles: int) -> list[Row]:
    """The first rows as text: enough to reach past the longest notes, unless numbers show that the table has begun."""
    head, cells, figured = list(map(_spelled, rows[:titles])), 0, 0
    for row in rows[titles : titles + MOST_NOTES + SAMPLE_ROWS]:
        head.append(_spelled(row))
        cells += filled(head[-1])
        figured += any(type(cell) in (int, float) for cell in row)
        if figured >= SAMPLE_ROWS or cells > _HEAD_CELLS:
            break
    return head


def _spelled(row: list[Any]) -> Row:
    return [spell(cell) for cell in row]
