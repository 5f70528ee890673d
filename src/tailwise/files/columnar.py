"""Parquet, and Arrow's own files, which Feather's are. Cells keep the types that the file gives them."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tailwise.files import limits
from tailwise.files.table import Table, from_memory
from tailwise.runtime.errors import InputError

_FEWEST_BLOCK_ROWS = 64


def read_columnar(stream: IO[bytes], kind: str, cells: int, whole: bool) -> Iterator[Table]:
    """A table for each block of about so many `cells`, or one for the `whole`."""
    pa.array(pd.array([], dtype="period[D]"))  # Arrow learns pandas' periods and intervals on first meeting one.
    rows = 0
    try:
        for batch in (_parquet if kind == "parquet" else _arrow)(stream, None if whole else cells):
            batch, hidden = _with_index(batch, rows)
            table = as_table(batch)
            for name in hidden if not rows else ():
                table.notes.about(name, "Skipped the index {}, since a column has its name.")
            rows += len(batch)
            yield table
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"The {kind.title()} file cannot be read: {error}. Write it again.") from error


def as_table(batch: pa.Table) -> Table:
    while any(pa.types.is_struct(field.type) for field in batch.schema):
        batch = batch.flatten()
    table = from_memory(batch.to_pandas(ignore_metadata=True, integer_object_nulls=True))
    table.batch = batch
    return table


def block_rows(cells: int, columns: int) -> int:
    return max(_FEWEST_BLOCK_ROWS, cells // max(8, columns))


def _parquet(stream: IO[bytes], cells: int | None) -> Iterator[pa.Table]:
    file = pq.ParquetFile(stream)
    about, schema = file.metadata, file.schema_arrow
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(about.num_columns)]
    if cells is None:
        limits.check_shape(about.num_rows, about.num_columns)
        limits.check_cells(sum(chunk.num_values for chunk in chunks))  # each item of a list counts
        limits.check_bytes(sum(chunk.total_uncompressed_size for chunk in chunks))
    for chunk in chunks:
        limits.check_bytes(chunk.total_uncompressed_size)
    # A text that is stored once may stand in a million rows, so it is measured before it is spelled out.
    coded = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    coded -= {c.path_in_schema for c in chunks if not c.has_dictionary_page or "DELTA" in "".join(c.encodings)}
    texts = [field.name for field in schema if field.name in coded and _is_text(field.type)]
    file = pq.ParquetFile(stream, metadata=about, read_dictionary=texts, buffer_size=2**16, pre_buffer=False)
    for batch in [file.read()] if cells is None else file.iter_batches(block_rows(cells, about.num_columns)):
        batch = pa.table(batch)
        limits.check_bytes(batch.nbytes + sum(map(_spelled_bytes, batch.columns)))
        yield batch.cast(schema) if texts else batch


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _spelled_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or not _is_text(column.type.value_type):
        return 0
    return sum(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0 for part in column.chunks)


def _arrow(stream: IO[bytes], cells: int | None) -> Iterator[pa.Table]:
    """The file does not state its size, so the whole is measured, a batch at a time, before it is held."""

    def opened() -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        stream.seek(0)
        is_file = stream.read(6) == b"ARROW1"
        stream.seek(0)
        reader = pa.ipc.open_file(stream) if is_file else pa.ipc.open_stream(stream)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches)) if is_file else iter(reader)

    schema, batches = opened()
    rows = size = 0
    for batch in batches:
        if cells is None:
            rows, size = rows + len(batch), size + batch.nbytes
            limits.check_shape(rows, len(schema))
            limits.check_bytes(size)
        else:
            step = block_rows(cells, len(schema))
            yield from (pa.table(batch.slice(start, step)) for start in range(0, len(batch), step))
    if cells is None:
        yield pa.Table.from_batches(opened()[1], schema)


def _with_index(batch: pa.Table, rows_above: int) -> tuple[pa.Table, list[str]]:
    """The batch with each named pandas index as a column, and the names of those that a column hides.

    Of an index that counts in even steps, pandas stores only the start and the step.
    """
    about: dict[str, Any] = batch.schema.pandas_metadata or {}
    names = {column.get("field_name"): column["name"] for column in about.get("columns", ())}
    hidden = [str(names[at]) for at in batch.column_names if at.startswith("__index_level_") and names.get(at)]
    batch = batch.select([at for at, name in enumerate(batch.column_names) if not name.startswith("__index_level_")])
    for index in about.get("index_columns", ()):
        if not isinstance(index, dict) or index["name"] is None:
            continue
        if (name := str(index["name"])) in batch.column_names:
            hidden.append(name)
        elif rows_above + len(batch) <= len(range(index["start"], index["stop"], index["step"])):
            places = np.arange(rows_above, rows_above + len(batch))
            batch = batch.append_column(name, pa.array(index["start"] + index["step"] * places))
    return batch, hidden
