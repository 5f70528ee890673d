"""JSON Lines, and arrays of records."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from tailwise.files import limits
from tailwise.files.table import Table, from_memory
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold
from tailwise.utils.notes import count

_NOT_SPACE = re.compile(r"\S")
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json(text: Iterator[bytes], whole: bool, check_size: Callable[[], None]) -> Iterator[Table]:
    """JSON Lines come block by block unless the `whole` is wanted, and any other JSON as one table."""
    first = next(text)
    if not whole and (whole := not _is_json_lines(first)):
        check_size()
    blocks = [b"".join([first, *text])] if whole else chain([first], text)
    lines = 0
    keys: list[str] = []
    for block in blocks:
        records, halves = _records(block, lines), 0
        if _ESCAPED_SURROGATE.search(block):
            mended, halves = _SURROGATE.subn("\ufffd", json.dumps(records, ensure_ascii=False))
            records = json.loads(mended)
        table = _table(records, keys)
        if halves:
            table.notes.add(f"Read half a character, as of a cut emoji, as U+FFFD in {count(halves, 'place')}.")
        lines, keys = lines + block.count(b"\n"), list(table.names)
        yield table


def _is_json_lines(start: bytes) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        return all(isinstance(json.loads(line), dict) for line in start.split(b"\n", 2)[:2] if line.strip())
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
    except RecursionError:
        raise limits.too_deep() from None
    except ValueError as error:
        raise InputError("The JSON holds a number of thousands of digits. Put it in quotes.") from error
    _check_depth(records)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f'Record {number} is not a JSON object. Write each row like {{"name": 1}}.')
    if len(records) == 1 and not lines_above and _holds_a_table(records[0]):
        raise InputError("The JSON is one object that holds lists. Write one object for each row instead.")
    return records


def _check_depth(level: list[Any]) -> None:
    for _ in range(limits.MAX_DEPTH + 1):
        if not (level := [value for value in level if type(value) in (dict, list)]):
            return
        level = list(chain.from_iterable(value.values() if isinstance(value, dict) else value for value in level))
    raise limits.too_deep()


def _holds_a_table(record: dict[str, Any]) -> bool:
    """Whether its lists are columns or rows, and not the cells of one row."""
    lists = [value for value in record.values() if isinstance(value, list)]
    return 0 < len(lists) == len(record) or any(isinstance(item, dict | list) for value in lists for item in value[:1])


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": cell for inner, cell in _flatten(value).items()})
        else:
            flat[key] = value
    return flat
