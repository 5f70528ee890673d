"""Bytes to text."""

import io
import re
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes

from tailwise.files.unpacking import HELD_UNMEASURED, check_size
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.notes import Notes

_SAMPLE_BYTES = 4096
_ENCODINGS = ["utf_8", "cp1252"]  # the detector mistakes one single-byte encoding for another
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_MOST_MESS = 0.75  # a table is messier than prose: the default refuses a column of prices in pounds


def find_encoding(stream: IO[bytes], notes: Notes) -> str:
    """Judged where the file first leaves ASCII, however far down that is."""
    blocks = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
    first = next(blocks, b"")
    sample = next((block for block in blocks if not block.isascii()), first) if first.isascii() else first
    while not sample[-1:].isascii() and len(sample) < 4 * _SAMPLE_BYTES and (more := stream.read(4)):  # a cut letter
        sample += more
    stream.seek(0)
    allowed = _ENCODINGS + _WIDE_ENCODINGS if 0 in sample else _ENCODINGS
    match = from_bytes(sample, threshold=_MOST_MESS, cp_isolation=allowed, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            "The file is not Unicode text, Parquet or Excel, and does not look like Windows-1252. Give its --encoding, "
            "such as cp1252, cp1251 or shift_jis, or save it as UTF-8."
        )
    if not match.encoding.startswith("utf"):
        words = dict.fromkeys(word[:30] for word in re.split(r'[\s,;|"]', str(match)) if not word.isascii())
        notes.add(
            f"The file is not UTF-8, and was read as {match.encoding}, which gives {listed(list(words)[:5])}. If those "
            "letters are wrong, give its --encoding, such as cp1250 for Central Europe."
        )
    return match.encoding.replace("_", "-")


def utf8_blocks(stream: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    """The text in blocks of whole lines, with no byte-order mark or end-of-file mark."""
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:

            def line() -> str:
                if len(start := text.readline(HELD_UNMEASURED)) < HELD_UNMEASURED or start[-1] == "\n":
                    return start
                check_size(stream)
                return start + text.readline()

            while block := text.read(size) + line():
                if block.endswith("\r"):  # perhaps of \r\r\n, which is one line's end converted twice
                    block += line()
                data = block.lstrip("\ufeff").removesuffix("\x1a").encode()
                if data.count(0, 0, _SAMPLE_BYTES) > 8:
                    raise InputError("The file is not text, Parquet or Excel. Save it as one, or give its --encoding.")
                yield data.replace(b"\r\r\n", b"\r\n")
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8, utf-16 or cp1252.") from error
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f", near {error.object[max(0, error.start - 20) : error.end + 20]!r}"
        raise InputError(f"The file is not all in {encoding}{near}. Correct it, or give its --encoding.") from error
