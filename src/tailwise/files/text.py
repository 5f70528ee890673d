"""Bytes to text."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes

from tailwise.files.unpacking import HELD_UNMEASURED, check_size
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.utils.notes import Notes

_SAMPLE_BYTES = 4096
_MOST_NULS = 8
_MARK_IN_CP1252 = codecs.BOM_UTF8.decode("cp1252")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NARROW = ["utf_8", "cp1252"]  # the detector mistakes one single-byte encoding for another
# What other encodings look like in cp1252: a whole word of accents, UTF-8's pairs, a sign inside a word (not m³).
_GARBLED = re.compile(r"([^\0-~])(?!\1)[^\0-~]{3}|[ÂÃ][¡-¿]|[a-ln-z][³¹¿¾][a-z]")
_WIDE = ["utf_16_le", "utf_16_be"]


def find_encoding(stream: IO[bytes], notes: Notes) -> str:
    """Judged where the file first leaves ASCII, however far down that is."""
    blocks = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
    first = next(blocks, b"")
    sample = next((block for block in blocks if not block.isascii()), first) if first.isascii() else first
    while not sample[-1:].isascii() and len(sample) < 4 * _SAMPLE_BYTES and (more := stream.read(4)):  # a cut letter
        sample += more
    stream.seek(0)
    allowed = _WIDE if first.count(0) > _MOST_NULS else _NARROW
    if first.startswith(_WIDE_MARKS):
        sample, allowed = first[:4], ["utf_16", "utf_32"]
    # Tables are not prose: by the detector's measure of mess, accented codes are no text and ticks no UTF-8.
    matches = from_bytes(sample, threshold=math.inf, cp_isolation=allowed, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or (match.encoding == "cp1252" and _GARBLED.search(str(match).removeprefix(_MARK_IN_CP1252))):
        raise InputError(
            "The file is not Parquet, Excel, or text in Unicode or Windows-1252. Give its --encoding, such as cp1250, "
            "cp1251 or shift_jis, or save it as UTF-8."
        )
    if match.encoding == "cp1252":
        words = dict.fromkeys(word[:30] for word in re.split(r'[\s,;|"]', str(match)) if not word.isascii())
        notes.add(
            f"The file is not UTF-8, and was read as cp1252, which gives {listed(list(words)[:5])}. If those letters "
            "are wrong, give its --encoding, such as cp1250 for Central Europe."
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
                data = block.lstrip("\ufeff").removeprefix(_MARK_IN_CP1252).removesuffix("\x1a").encode()
                if data.count(0, 0, _SAMPLE_BYTES) > _MOST_NULS:
                    raise InputError("The file is not text, Parquet or Excel. Save it as one, or give its --encoding.")
                yield data.replace(b"\r\r\n", b"\r\n")
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8, utf-16 or cp1252.") from error
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f", near {error.object[max(0, error.start - 20) : error.end + 20]!r}"
        raise InputError(f"The file is not all in {encoding}{near}. Correct it, or give its --encoding.") from error
