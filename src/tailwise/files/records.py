"""Files that carry their own types: Parquet and JSON."""

import contextlib
import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tailwise.files import limits
from tailwise.files.table import ReadHints, Table, from_memory
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold
from tailwise.utils.notes import count


def read_parquet(data: bytes) -> Table:
    """The table in a Parquet file. A named pandas index is a column like any other."""
    with _parquet(pa.BufferReader(data)) as (file, names):
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return from_arrow(file.read().select(names))


def parquet_batches(stream: IO[bytes], cells: int) -> Iterator[pa.RecordBatch]:
    with _parquet(stream) as (file, names):
        for batch in file.iter_batches(max(64, cells // max(8, len(names)))):
            yield batch.select(names)


@contextlib.contextmanager
def _parquet(source: Any) -> Iterator[tuple[pq.ParquetFile, list[int]]]:
    """The file, and the positions of its columns but for an unnamed pandas index."""
    try:
        file = pq.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
        yield file, [at for at, name in enumerate(file.schema_arrow.names) if not name.startswith("__index_level_")]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file cannot be read: {error}") from error


def from_arrow(table: pa.Table | pa.RecordBatch) -> Table:
    return from_memory(table.to_pandas(ignore_metadata=True, integer_object_nulls=True))


def read_json(data: bytes, hints: ReadHints) -> Table:
    """The table in JSON Lines, or in a JSON array of records. Nested keys are joined with a point."""
    records = [_flatten(record) for record in _records(data)]
    keys = list(dict.fromkeys(key for record in records for key in record))
    limits.check_shape(len(records), len(keys))
    columns: dict[str, list[Any]] = {}
    first: dict[str, str] = {}
    merged = []
    for key in keys:
        cells = [record.get(key) for record in records]
        twin = first.setdefault(fold(key), key)
        if twin != key and not any(key in record and twin in record for record in records):
            columns[twin] = [old if new is None else new for old, new in zip(columns[twin], cells, strict=True)]
            merged.append(twin)
        else:
            columns[key] = cells
    table = from_memory(columns)
    for key in merged:
        table.notes.about(key, "Keys that differ only in case or spaces were read as one: {}.")
    if short := sum(len(record) < len(columns) for record in records):
        table.notes.add(f"Absent keys, in {count(short, 'record')}, were read as missing.")
    return table


def _records(data: bytes) -> list[dict[str, Any]]:
    text, decoder = data.decode(), json.JSONDecoder()
    records: list[Any] = []
    position = 0
    try:
        # Value by value, so that a record may span lines.
        while (position := _skip_space(text, position)) < len(text):
            value, position = decoder.raw_decode(text, position)
            records.extend(value if isinstance(value, list) else [value])
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f'Record {number} is not a JSON object. Write each row like {{"name": 1}}.')
    if len(records) == 1 and any(isinstance(value, list) for value in records[0].values()):
        raise InputError("The JSON is one object that holds lists. Write one object for each row instead.")
    return records


def _skip_space(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": cell for inner, cell in _flatten(value).items()})
        else:
            flat[key] = value
    return flat
