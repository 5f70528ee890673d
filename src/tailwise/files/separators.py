"""Split text into rows of cells, and find out what separates the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tailwise.files import limits
from tailwise.files.body import MOST_NOTES, SAMPLE_ROWS, filled, find_body
from tailwise.files.spelling import is_value
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import fold

WHITESPACE = "whitespace"
NONE = "\x1f"  # For a file of one column.
_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)  # On a tie, the mark that is rarer inside cells wins.
_SAMPLE_BYTES = 2**18
_FEWEST_LINES = 12
_REMARKS = (b"#", b"!", b"%", b"//")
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


def opening(text: Iterable[bytes]) -> list[bytes]:
    """The first lines: enough to reach past the longest notes, unless figures show that the table has begun."""
    lines: list[bytes] = []
    size = figured = 0
    for line in text:
        lines.append(line)
        start = line[:400]
        size += len(line)
        figured += not start.startswith(_REMARKS) and 4 * len(start.translate(None, b"0123456789")) < 3 * len(start)
        is_long = size > _SAMPLE_BYTES * (1 if figured >= _FEWEST_LINES else 4)
        if (
            figured >= SAMPLE_ROWS
            or len(lines) >= MOST_NOTES + SAMPLE_ROWS
            or (is_long and len(lines) >= _FEWEST_LINES)
        ):
            break
    return lines


def guess_separator(lines: list[bytes], expected: Sequence[str]) -> str:
    """The separator that gives the table's own lines one length, and cells that need no further splitting."""
    text, weight, sample = b"".join(lines), 0.0, [line for line in lines if not line.startswith(b"#")] or lines
    if 0 < len(expected) <= 2 and _names_one_column(lines, set(map(fold, expected))):
        return NONE
    for separator in [mark for mark in _CANDIDATES if mark == "," or mark.replace(WHITESPACE, " ").encode() in text]:
        found = list(records(lines, separator))
        places, own = find_body([record.cells for record in found], separator == WHITESPACE)
        if own > weight and not (separator == WHITESPACE and _names_need_a_mark(lines, set(map(fold, expected)))):
            above = [at for at in range(places[0]) if filled(found[at].cells)][-1:]
            weight, sample = own, [line for at in above + places[:SAMPLE_ROWS] for line in found[at].lines]
    merits = {separator: _merit(sample[:SAMPLE_ROWS], separator) for separator in _CANDIDATES}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] else ","


def _names_one_column(lines: list[bytes], names: set[str]) -> bool:
    """Whether an expected name is a line by itself, and no cell of a longer header."""
    texts = [fold(line.decode()).replace('"', "") for line in lines if len(line) < 1000]
    if names.isdisjoint(texts):
        return False
    rows = (re.split(r"[\t;|,]", line.decode().replace('"', "")) for line in lines)
    return not any(len(row) > 1 and names.intersection(map(fold, row)) for row in rows)


def _names_need_a_mark(lines: list[bytes], names: set[str]) -> bool:
    """Whether a mark parts an expected name from its line, and spaces do not."""

    def parts(mark: str) -> bool:
        return any(names.intersection(map(fold, re.split(mark, line.decode()))) for line in lines)

    return bool(names) and parts(r'[;|,"]') and not parts(r'[\s"]')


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
