"""Files that carry their own types: Parquet and JSON."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tailwise.files import limits
from tailwise.files.table import Table, from_memory
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold
from tailwise.utils.notes import count

_NOT_SPACE = re.compile(r"\S")


def read_parquet(stream: IO[bytes], cells: int, whole: bool) -> Iterator[Table]:
    """A table for each block of about so many `cells`, or one for the `whole`. A named pandas index is a column."""
    try:
        file = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        names = [at for at, name in enumerate(file.schema_arrow.names) if not name.startswith("__index_level_")]
        if whole:
            limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        for batch in [file.read()] if whole else file.iter_batches(max(64, cells // max(8, len(names)))):
            batch = batch.select(names)
            table = from_memory(batch.to_pandas(ignore_metadata=True, integer_object_nulls=True))
            yield table if whole else replace(table, batch=batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file cannot be read: {error}") from error


def read_json(text: Iterator[bytes], whole: bool) -> Iterator[Table]:
    """JSON Lines come block by block unless the `whole` is wanted, and any other JSON as one table."""
    first = next(text)
    blocks = [b"".join([first, *text])] if whole or not _is_json_lines(first) else chain([first], text)
    lines = 0
    keys: list[str] = []
    for block in blocks:
        table = _table(_records(block, lines), keys)
        lines, keys = lines + block.count(b"\n"), list(table.names)
        yield table


def _is_json_lines(start: bytes) -> bool:
    with contextlib.suppress(ValueError):
        return all(isinstance(json.loads(line), dict) for line in start.split(b"\n", 2)[:2])
    return False


def _table(nested: list[dict[str, Any]], earlier: Sequence[str]) -> Table:
    """Nested keys are joined with a point. The keys of `earlier` blocks are columns too."""
    records = [_flatten(record) for record in nested]
    keys = list(dict.fromkeys(chain(earlier, *records)))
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


def _records(data: bytes, lines_above: int) -> list[dict[str, Any]]:
    text, decoder = data.decode(), json.JSONDecoder()
    records: list[Any] = []
    position = 0
    try:
        # Value by value, so that a record may span lines.
        while start := _NOT_SPACE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            records.extend(value if isinstance(value, list) else [value])
    except json.JSONDecodeError as error:
        raise InputError(f"Line {lines_above + error.lineno} is not valid JSON: {error.msg}.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f'Record {number} is not a JSON object. Write each row like {{"name": 1}}.')
    if len(records) == 1 and not lines_above and any(isinstance(value, list) for value in records[0].values()):
        raise InputError("The JSON is one object that holds lists. Write one object for each row instead.")
    return records


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": cell for inner, cell in _flatten(value).items()})
        else:
            flat[key] = value
    return flat
