"""The largest table that tailwise reads. It holds the whole table in memory."""

from tailwise.runtime.errors import InputError
from tailwise.utils.memory import check_room

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_BYTES = 4 * 2**30
MAX_DEPTH = 100
_BYTES_A_CELL = 24  # as it is read, in the matrix, and as one worker encodes it
_BYTES_A_SPARSE_CELL = 60


def check_shape(rows: int, columns: int) -> None:
    _check_sides(rows, columns)
    check_cells(rows * columns)


def check_sparse(rows: int, columns: int, filled: int) -> None:
    """Only the `filled` cells count."""
    _check_sides(rows, columns)
    check_cells(filled, _BYTES_A_SPARSE_CELL)


def _check_sides(rows: int, columns: int) -> None:
    for size, limit, unit, cure in (
        (rows, MAX_ROWS, "rows", "Use a sample of the rows."),
        (columns, MAX_COLUMNS, "columns", "Select fewer columns."),
    ):
        if size > limit:
            raise InputError(f"The table has at least {size:,} {unit}, and the limit is {limit:,}. {cure}")


def check_cells(size: int, bytes_each: int = _BYTES_A_CELL) -> None:
    if size > MAX_CELLS:
        raise InputError(
            f"The table has at least {size:,} cells, and the limit is {MAX_CELLS:,}. Use fewer rows or columns."
        )
    check_room(size * bytes_each, f"The table has at least {size:,} cells")


def check_bytes(size: int) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise InputError(f"The file holds over {MAX_BYTES:,} bytes, the limit. Use a sample of the rows.")


def too_deep() -> InputError:
    return InputError(f"The JSON is nested over {MAX_DEPTH} levels deep, the limit. Write flatter records.")


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place} has a cell of over {MAX_CELL_LENGTH:,} characters, the limit. "
        "Shorten it, or look for a quote that is never closed."
    )
