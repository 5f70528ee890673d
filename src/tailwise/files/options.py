"""The options that override what is guessed about a file."""

from dataclasses import dataclass

from tailwise.runtime.errors import InputError
from tailwise.utils.declare import Options, option


@dataclass(frozen=True)
class ReadOptions(Options):
    """How a file is spelled. None means that it is guessed."""

    file_format: str | None = option(
        None, "the kind of file", choices=("csv", "parquet", "arrow", "excel", "json", "arff", "svmlight")
    )
    separator: str | None = option(None, "what separates cells: a character, 'tab' or 'whitespace'")
    encoding: str | None = option(None, "the text encoding, such as utf-8 or cp1250")
    header: int | None = option(
        None, "the row that holds the column names, from 1; 0 if there is none", kind=int, metavar="ROW"
    )
    footer: int | None = option(None, "how many rows at the end are not data, such as totals", kind=int, metavar="ROWS")
    sheet: str | None = option(None, "the Excel sheet, by name or number, or the file inside a zip")
    decimal: str | None = option(None, "the decimal mark", choices=(".", ","), metavar="MARK")
    thousands: str | None = option(
        None, "the mark between thousands; the other is then decimal", choices=(".", ","), metavar="MARK"
    )
    date_order: str | None = option(None, "how to read a date like 01/02/03", choices=("dmy", "mdy", "ymd"))
    missing: tuple[str, ...] = option((), "a further value that means missing", many=True, metavar="VALUE")
    not_missing: tuple[str, ...] = option(
        (), "a marker such as NA or -999 that is a real value", many=True, metavar="VALUE"
    )

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark, if either option gives it."""
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimal and self.decimal == self.thousands:
            raise InputError(f"--decimal and --thousands must differ, got {self.decimal!r} for both.")
