"""Read a file of any length for a model, a block of rows at a time."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from tailwise.data.conform import check_exposed, conform, hints_for
from tailwise.files.delimited import head_of, read_delimited
from tailwise.files.options import ReadOptions
from tailwise.files.pieces import utf8_pieces, whole_rows
from tailwise.files.reading import BINARY, checked, read_table, text_format
from tailwise.files.records import from_arrow, parquet_batches, read_json
from tailwise.files.table import ReadHints, Table, Values, cell_at
from tailwise.files.unpacking import unpacked
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, spell
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes, count

BLOCK_BYTES = 4 * 2**20
_JSON_HEAD_LINES = 200
_PLACE = re.compile(r"\b(in row|[Ll]ine) (\d+)\b")


@dataclass(frozen=True)
class Block:
    """Rows as the schema's matrix, beside their cells in the columns that are carried along."""

    X: Array
    carried: dict[str, pa.Array]
    notes: list[str]


@dataclass(frozen=True)
class _Piece:
    """`lines` is how many of the file's lines the reader did not see above these rows."""

    read: Callable[[], Table]
    lines: int = 0
    typed: pa.RecordBatch | None = None
    notes: list[str] = field(default_factory=list)


def read_blocks(
    source: str, schema: Schema, options: ReadOptions, carry: Sequence[str] = (), exposure: str | None = None
) -> Iterator[Block]:
    """Delimited text, JSON Lines and Parquet come in blocks. Workbooks, ARFF and JSON arrays come whole."""
    hints = hints_for(options, schema=schema)
    hints = replace(hints, verbatim=[*hints.verbatim, *carry])
    spellings: dict[str, str] = {}
    kinds_said: set[str] = set()
    rows = unsaid = 0
    pieces = _pieces(Path(source).expanduser(), hints)
    for piece, following in itertools.pairwise(itertools.chain(pieces, [None])):
        assert piece is not None
        try:
            table = piece.read()
            if not len(table):
                continue
            places = {name: table.find(name, "--id") for name in carry}
            carried = {
                name: _as_text(table.columns[at]) if piece.typed is None else piece.typed.column(at)
                for name, at in places.items()
            }
            X = conform(table, schema, options, spellings)
            check_exposed(X, schema, exposure)
        except InputError as error:
            raise InputError(_renumbered(str(error), rows, piece.lines)) from error
        notes = []
        for note in [*piece.notes, *table.notes.sentences()]:
            kind = re.sub(r"\d[\d,]*( \w+)?|such as .*", "", note)
            if not rows and following is None:
                notes.append(note)
            elif kind not in kinds_said:
                notes.append(f"Rows {rows + 1:,} to {rows + len(X):,}: {_renumbered(note, rows, piece.lines)}")
            else:
                unsaid += 1
            kinds_said.add(kind)
        if unsaid and following is None:
            notes.append(f"Later rows gave {count(unsaid, 'more note')} of those kinds.")
        rows += len(X)
        yield Block(X, carried, notes)
    if not rows:
        raise InputError(f"{source!r} has no rows of data.")


def _as_text(column: Values) -> pa.Array:
    if isinstance(column, Cells):
        spelled = pa.array([spell(cell) for cell in column.values], pa.string())
        return spelled.take(pa.array(column.codes, mask=column.codes < 0))
    if column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    return pa.array([spell(cell_at(column, row)) or None for row in range(len(column))], pa.string())


def _renumbered(message: str, rows: int, lines: int) -> str:
    """A message about a block, with its rows and lines counted from the top of the file."""
    return _PLACE.sub(lambda at: f"{at[1]} {int(at[2]) + (rows if at[1] == 'in row' else lines)}", message)


def _pieces(path: Path, hints: ReadHints) -> Iterator[_Piece]:
    notes, options, streamed = Notes(), hints.options, False
    if path.is_file():  # a pipe can be read only once
        with unpacked(path, options.sheet, notes) as (stream, name, _):
            start = stream.read(BLOCK_BYTES + 1)
            stream.seek(0)
            kind = options.file_format or BINARY.get(start[:4])
            if kind == "parquet":
                for batch in parquet_batches(stream, BLOCK_BYTES // 4):
                    streamed = True
                    yield _Piece(partial(_from_batch, batch, hints), typed=batch)
            elif kind != "excel" and len(start) > BLOCK_BYTES:
                for piece in _text_pieces(stream, name, hints, notes):
                    streamed = True
                    yield piece
    if not streamed:
        yield _Piece(lambda: read_table(path, hints))


def _from_batch(batch: pa.RecordBatch, hints: ReadHints) -> Table:
    return checked(from_arrow(batch), hints)


def _text_pieces(stream: IO[bytes], name: str, hints: ReadHints, notes: Notes) -> Iterator[_Piece]:
    """Each later block is read below the file's first rows, so that all that is guessed from those stays the same."""
    texts = utf8_pieces(stream, BLOCK_BYTES, hints.options.encoding, notes)
    start = b"".join(itertools.islice(texts, 2))
    kind = hints.options.file_format or text_format(start, name)
    if kind == "csv":
        head_end, separator = head_of(start, hints)
        reader, quoting = read_delimited, separator if len(separator.encode()) == 1 else None
        hints = replace(hints, options=replace(hints.options, separator=separator))
    elif kind == "json" and _is_json_lines(start):
        head_end = sum(map(len, start.split(b"\n")[:-1][:_JSON_HEAD_LINES])) + min(start.count(b"\n"), _JSON_HEAD_LINES)
        reader, quoting = read_json, None
    else:
        return
    head, endless = start[:head_end], replace(hints, options=replace(hints.options, footer=0))
    head_rows = len(reader(head, endless))

    def read(text: bytes, skip: int, last: bool) -> Table:
        table = reader(head + text, hints if last else endless)
        table.keep_rows(slice(skip, None))
        return checked(table, hints)

    lines = said = 0
    blocks = whole_rows(itertools.chain([start[head_end:]], texts), quoting)
    for at, (text, following) in enumerate(itertools.pairwise(itertools.chain(blocks, [None]))):
        assert text is not None
        arguments = (text, head_rows if at else 0, following is None)
        yield _Piece(partial(read, *arguments), lines, notes=notes.sentences()[said:])
        lines, said = lines + (text.count(b"\n") or text.count(b"\r")), len(notes.sentences())


def _is_json_lines(start: bytes) -> bool:
    with contextlib.suppress(ValueError):
        return all(isinstance(json.loads(line), dict) for line in start.split(b"\n", 2)[:2])
    return False
