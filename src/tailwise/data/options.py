"""The options that override what is guessed about a table, and give its columns their roles."""

from dataclasses import dataclass

from tailwise.declare import as_texts, declarations, option
from tailwise.runtime.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """How a file is spelled. None means that it is guessed."""

    file_format: str | None = option(None, "the kind of file", choices=("csv", "parquet", "excel", "json", "arff"))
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
        for name, declared in declarations(DataOptions).items():
            value = getattr(self, name, None)
            if declared.many and hasattr(self, name):
                object.__setattr__(self, name, as_texts(value))
            elif value is None:
                continue
            elif declared.choices and value not in declared.choices:
                allowed = ", ".join(map(repr, declared.choices))
                raise InputError(f"{flag(name)} must be one of {allowed}, got {value!r}.")
            elif declared.kind is int and (not isinstance(value, int) or value < 0):
                raise InputError(f"{flag(name)} must be a whole number from 0, got {value!r}.")
        if self.decimal and self.decimal == self.thousands:
            raise InputError(f"--decimal and --thousands must differ, got {self.decimal!r} for both.")


@dataclass(frozen=True)
class DataOptions(ReadOptions):
    """How a table is spelled, and what its columns are for."""

    task: str = option("auto", "what to predict", choices=("auto", "regression", "classification"))
    drop: tuple[str, ...] = option((), "a column to leave out", many=True, metavar="COL")
    id: tuple[str, ...] = option((), "a column that names each row, and is no feature", many=True, metavar="COL")
    keep: tuple[str, ...] = option((), "a column to use though it looks like an id", many=True, metavar="COL")
    categorical: tuple[str, ...] = option((), "a column to read as categories", many=True, metavar="COL")
    numeric: tuple[str, ...] = option((), "a column to read as numbers", many=True, metavar="COL")
    date: tuple[str, ...] = option((), "a column to read as dates", many=True, metavar="COL")
    text: tuple[str, ...] = option((), "a column to read as free text", many=True, metavar="COL")
    keep_case: tuple[str, ...] = option((), "a column whose levels 'a' and 'A' differ", many=True, metavar="COL")
    group: str | None = option(None, "keep rows with the same value here in one fold", metavar="COL")
    time_column: str | None = option(None, "validate forward in time: train on the past only", metavar="COL")
    weight: str | None = option(None, "the column of sample weights", metavar="COL")
    exposure: str | None = option(None, "the column, such as years insured, that the target grows with", metavar="COL")
    fold_column: str | None = option(None, "the column that gives each row's fold", metavar="COL")
    split: str = option(
        "auto", "'random' shuffles rows that repeat, share a subject or follow in time", choices=("auto", "random")
    )
    keep_outliers: bool = option(
        False, "learn from targets far past the others' tail, and stray negative ones", kind=bool
    )
    literal: bool = option(False, "take the cells as they are: infer no codes, outliers, groups or times", kind=bool)

    @property
    def infers_split(self) -> bool:
        return self.split == "auto"

    @property
    def implied_task(self) -> str | None:
        """The task that another option presumes."""
        return None if self.exposure is None else "regression"


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")
