"""Split text into rows of cells, and find out what separates the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile, islice, tee
from typing import NamedTuple

from tailwise.files import limits
from tailwise.files.spelling import is_value
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold

WHITESPACE = "whitespace"
NONE = "\x1f"  # For a file of one column.
_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)  # On a tie, the mark that is rarer inside cells wins.
_SAMPLE_BYTES = 2**18
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_TOKEN = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_UNSPLIT = re.compile(r"[\t;|,]|\S {2,}\S|\d \d")


class Record(NamedTuple):
    """A row's cells, the number of its first line, and its lines."""

    cells: list[str]
    line: int
    lines: list[bytes]


def parse_separator(given: str) -> str:
    if given.lower() in (WHITESPACE, "space", " "):
        return WHITESPACE
    separator = _NAMED.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, 'tab' or 'whitespace', got {given!r}.")
    return separator


def guess_separator(text: Iterable[bytes], expected: Sequence[str], skip: int) -> str:
    """The separator that gives rows of one length, whose cells need no further splitting.

    The first `skip` lines are known to be titles.
    """
    lines: list[bytes] = []
    size, (text, top) = 0, tee(text)
    for line in dropwhile(lambda line: line.startswith(b"#"), islice(text, skip, None)):
        lines.append(line)
        size += len(line)
        if len(lines) >= (5 if size > _SAMPLE_BYTES else 200):
            break
    lines = lines or list(islice(top, 200))
    if len(expected) <= 2 and fold(lines[0].decode()).strip('"') in map(fold, expected):
        rest = b"".join(lines[1:])
        if not re.search(rb"[\t;|]|[^\d],|,[^\d]", rest):
            return NONE
    merits = {separator: _merit(lines, separator) for separator in _CANDIDATES}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] else ","


def records(text: Iterable[bytes], separator: str, line: int = 1, *, strict: bool = False) -> Iterator[Record]:
    """The rows of UTF-8 lines, a blank line being a row of no cells. Call it within `long_cells`."""
    read: list[bytes] = []

    def lines() -> Iterator[str]:
        for raw in text:
            read.append(raw)
            yield raw.decode().replace("\0", "")

    rows: Iterator[list[str]] = map(_split_on_spaces, lines())
    if separator != WHITESPACE:
        rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in rows:
            yield Record(cells, line, read)
            line, read = line + len(read), []
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.cell_too_long(f"Line {line}") from error
        raise InputError(
            f'Line {line} has a quote that is not closed. Close it, and write a quote inside a cell as "".'
        ) from error


@contextmanager
def long_cells() -> Iterator[None]:
    """Raise the csv module's limit on a cell, which is global, to ours for a while."""
    before = csv.field_size_limit(limits.MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _split_on_spaces(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _TOKEN.findall(line)]


def _merit(sample: list[bytes], separator: str) -> float:
    rows = [record.cells for record in records(sample, separator) if any(map(str.strip, record.cells))]
    if not rows:
        return 0.0
    lengths = Counter(map(len, rows))
    later = Counter(map(len, rows[len(rows) // 2 :]))
    width = max(later, key=lambda length: (later[length], lengths[length], length))
    if width < 2:
        return 0.0
    whole = [row[:30] for row in rows if len(row) == width]
    cells = [cell for row in whole[:3] + whole[-12:] for cell in row]
    clean = sum(not _UNSPLIT.search(cell) or (is_value(cell) and cell[-1] != ",") for cell in cells)
    merit = lengths[width] / len(rows) + 0.5 * clean / len(cells)
    return merit - 0.1 if separator == WHITESPACE else merit  # spaces are everywhere, so they must do clearly better
