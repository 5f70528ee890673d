"""A text file of any length as pieces of UTF-8 that each end where a row does."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import IO

from tailwise.files import limits
from tailwise.files.unpacking import decoding, to_utf8, unicode_form
from tailwise.utils.notes import Notes


def utf8_pieces(stream: IO[bytes], size: int, encoding: str | None, notes: Notes) -> Iterator[bytes]:
    raw = stream.read(size)
    if (chosen := encoding or unicode_form(raw)) == "utf-8":
        while raw:  # each piece is judged by itself, since the first letter that is not ASCII may come late
            yield to_utf8(raw + _rest_of_letter(stream, raw), encoding, notes)[0]
            raw = stream.read(size)
        return
    with decoding(chosen):
        decoder = codecs.getincrementaldecoder(chosen)()
        yield decoder.decode(raw).lstrip("\ufeff").encode()
        while raw:
            raw = stream.read(size)
            yield decoder.decode(raw, final=not raw).encode()


def _rest_of_letter(stream: IO[bytes], raw: bytes) -> bytes:
    decoder, rest = codecs.getincrementaldecoder("utf-8")("ignore"), b""
    decoder.decode(raw[-3:])
    while decoder.getstate()[0] and len(rest) < 3 and (byte := stream.read(1)):
        decoder.decode(byte)
        rest += byte
    return rest


def whole_rows(pieces: Iterable[bytes], separator: str | None) -> Iterator[bytes]:
    """The same text, cut only between rows. With a `separator`, a quoted cell may span lines.

    The last piece is joined to the one before, so that a footer is never alone.
    """
    ready = waiting = b""
    for piece in pieces:
        end = _end_of_rows(waiting, separator)
        if not end and len(waiting) > 8 * limits.MAX_CELL_LENGTH:  # the reader will name the fault
            end = len(waiting)
        if end:
            if ready:
                yield ready
            ready, waiting = waiting[:end], waiting[end:]
        waiting += piece
    yield ready + waiting


def _end_of_rows(data: bytes, separator: str | None) -> int:
    end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    if separator is not None and b'"' in data:
        mark = re.escape(separator.encode())
        # Each repeated group is atomic: before Python 3.11.5, (?:...)*+ can end inside a repeat that failed.
        cell = rb'(?: *+"(?>[^"]++|"")*+"|(?! *"))[^%b\r\n]*+' % mark
        rows = re.match(rb"(?>%b(?>%b%b)*+(?:\r*\n|\r(?=[^\n])))*+" % (cell, mark, cell), data)
        end = rows.end() if rows else 0
    # Blank lines go with the rows below them: in a file of one column they are rows, unless they come last.
    filled = len(data[:end].rstrip(b"\r\n"))
    line_end = re.compile(rb"\r*\n|\r").match(data, filled)
    return line_end.end() if filled and line_end else 0
