"""The largest table that tailwise reads. It holds the whole table in memory."""

from tailwise.runtime.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_BYTES = 4 * 2**30


def check_shape(rows: int, columns: int) -> None:
    for size, limit, unit, cure in (
        (rows, MAX_ROWS, "rows", "Use a sample of the rows."),
        (columns, MAX_COLUMNS, "columns", "Select fewer columns."),
        (rows * columns, MAX_CELLS, "cells", "Use fewer rows or columns."),
    ):
        if size > limit:
            raise InputError(f"The table has at least {size:,} {unit}, and the limit is {limit:,}. {cure}")


def check_bytes(size: int) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise InputError(f"The file holds over {MAX_BYTES:,} bytes, the limit. Use a sample of the rows.")


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place} has a cell of over {MAX_CELL_LENGTH:,} characters, the limit. "
        "Shorten it, or look for a quote that is never closed."
    )
