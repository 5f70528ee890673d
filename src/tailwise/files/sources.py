"""Rows that are kept elsewhere: at an fsspec address, or in a database. They are copied here, and read as files."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tailwise.files import limits
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.durable import cause
from tailwise.utils.places import check_address, file_name, is_masked, local_path, redact, split_query, sqlite_file

_CELLS_A_PART = 2**20
_DATABASE = re.compile(r"(?i)(sqlite|postgres(ql)?|mysql|mariadb|mssql|oracle)(\+\w+)?://")
_CHAINED = re.compile(r"::(?=[\w+.-]+://)")
_ARROW_TYPES = ("builtins", "datetime", "decimal")  # the modules of those that Arrow knows


@contextlib.contextmanager
def fetched(source: str | os.PathLike[str], *, whole: bool) -> Iterator[str]:
    """A local file or folder with the source's rows. What is to be held `whole` must be within the limits."""
    if (path := local_path(source)) is not None:
        yield str(path)
        return
    address, query = split_query(source := str(source))
    if is_masked(address):
        raise InputError(f"The password of {redact(address)} was not kept. Give the whole address again.")
    for part in _CHAINED.split(address):
        check_address(part, "the data")
    if query is None and _DATABASE.match(address):
        raise InputError(f'Give {redact(address)} a query after a #, as in "ADDRESS#SELECT * FROM claims".')
    with tempfile.TemporaryDirectory(prefix="tailwise-") as folder:
        copy = Path(folder, re.sub(r"[^\w.-]+", "_", file_name(source)).lstrip("._")[-100:] or "rows")
        try:
            if query is None:
                _download(address, copy, whole)
            else:
                _run_query(address, query, copy, whole)
        except InputError:
            raise
        except Exception as error:  # drivers and file systems have no error type in common
            failure = f"Cannot read {redact(address)} ({cause(error)}). {_cure(error, query)}"
        else:
            yield str(copy)
            return
    raise InputError(failure)  # from here, so that it carries no error that quotes a password


def _cure(error: Exception, query: str | None) -> str:
    if not isinstance(error, ImportError):
        return "Check the address and the login." if query is None else "Check the address, the login and the query."
    if query is None:
        return 'Install "tailwise[fsspec]", and any package of this file system, such as s3fs.'
    return 'Install the driver that the address names; "tailwise[postgres]" has the one for postgresql+psycopg://.'


def _download(address: str, copy: Path, whole: bool) -> None:
    import fsspec

    system, path = fsspec.url_to_fs(address)
    found = system.info(path)
    if whole:
        limits.check_bytes(system.du(path) if found["type"] == "directory" else found["size"] or 0)
    if found["type"] == "directory":
        system.get(path, str(copy), recursive=True)
    else:
        system.get_file(path, str(copy))


def _run_query(address: str, query: str, folder: Path, whole: bool) -> None:
    """Write its rows as a folder of Parquet files. The query goes to the driver as it is, and is not committed."""
    from sqlalchemy import NullPool, create_engine

    if (file := sqlite_file(address)) is not None and not file.is_file():  # SQLite would make one
        raise InputError(f"There is no database {str(file)!r}.")
    folder.mkdir()
    with create_engine(address, poolclass=NullPool).connect() as connection:
        result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(query)
        names, rows = list(result.keys()), 0
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise InputError(f"The query gives more than one column {listed(repeated)}. Rename them with AS.")
        for number, part in enumerate(result.partitions(max(1, _CELLS_A_PART // len(names)))):
            if whole:
                limits.check_shape(rows := rows + len(part), len(names))
            columns = list(map(_column, names, zip(*part, strict=True)))
            pq.write_table(pa.table(columns, names), folder / f"{number:09}.parquet")
    if not any(folder.iterdir()):
        raise InputError(f"The query gives no rows from {redact(address)}.")


def _column(name: str, cells: Sequence[Any]) -> pa.Array:
    """A UUID, or another object of the driver's, becomes its text."""
    if any(kind.__module__ not in _ARROW_TYPES for kind in set(map(type, cells))):
        cells = [None if cell is None else str(cell) for cell in cells]
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InputError(f"The column {name!r} holds cells of several types ({error}). CAST it in the query.") from None
