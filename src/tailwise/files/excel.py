"""Workbooks: xlsx, xls, xlsb and ods."""

import io
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from tailwise.files import limits
from tailwise.files.footers import trim
from tailwise.files.header import HEAD_ROWS, find_layout
from tailwise.files.spelling import decimal_of_rows
from tailwise.files.table import ReadHints, Table, as_values
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold, spell
from tailwise.runtime.inputs.frames import listed, suggest
from tailwise.utils.notes import Notes


def read_excel(data: bytes, hints: ReadHints) -> Table:
    """The table on the chosen sheet, or else on the first that has the expected columns."""
    notes = Notes()
    if data.startswith(b"PK"):
        limits.check_bytes(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _named_sheet(book.sheet_names, hints.options.sheet) or _likely_sheet(book, hints, notes)
        rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"The workbook cannot be read: {error}. Save it again, with no password.") from error
    head = _spelled(rows[: HEAD_ROWS + (hints.options.header or 0)])
    if not any(map(any, head)):
        raise InputError(f"The sheet {sheet!r} is empty. Choose another with --sheet.")
    layout = find_layout(head, hints, notes)
    body = rows[layout.start :]
    columns = [as_values([None if row[at] == "" else row[at] for row in body]) for at in range(len(rows[0]))]
    table = Table(layout.names(len(columns), notes), columns, named=layout.header is not None, notes=notes)
    table.read_as = {"sheet": sheet, "header": layout.header_row}
    table.decimal = decimal_of_rows(rows[layout.start : layout.start + HEAD_ROWS])
    trim(table, hints.options.footer, {})
    return table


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
    names = visible or book.sheet_names
    if len(names) == 1:
        return names[0]
    expected = set(map(fold, hints.expected))

    def merit(name: str) -> tuple[int, bool, bool]:
        rows = _spelled(book.get_sheet_by_name(name).to_python(nrows=HEAD_ROWS))
        hits = max((len(expected.intersection(map(fold, row))) for row in rows), default=0)
        filled = sum(sum(map(bool, row)) > 1 for row in rows)
        return hits, filled > 20, filled > 1

    chosen = max(names, key=merit)
    others = [name for name in names if name != chosen]
    notes.add(f"Read the sheet {chosen!r}. --sheet chooses another: {listed(others, 8)}.")
    return chosen


def _spelled(rows: list[list[Any]]) -> list[list[str]]:
    return [[spell(cell) for cell in row] for row in rows]
