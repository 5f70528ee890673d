"""The options that override what is guessed about a table, and give its columns their roles."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tailwise.files.options import ReadOptions
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import real_number
from tailwise.utils.declare import as_texts, option


def _value_or_column(given: Any, name: str) -> float | str:
    try:
        return real_number(float(given), name, -math.inf)
    except (TypeError, ValueError) as error:
        if isinstance(given, str) and not isinstance(error, InputError):
            return given
    raise InputError(f"{name} must be a finite number or the name of a column; got {given!r}.")


_DIRECTIONS = {"+": "+", "1": "+", "+1": "+", "1.0": "+", "-": "-", "-1": "-", "-1.0": "-"}


def _constraints(given: Any, name: str) -> tuple[str, ...]:
    """Texts such as "age=+", from those, from several with commas between them, or from a map of columns to signs."""
    if isinstance(given, Mapping):
        pairs = [(str(column), str(sign)) for column, sign in given.items() if str(sign) != "0"]
    else:
        texts = (part for text in as_texts(given) for part in re.split(r"(?<==[+-]),\s*", text))
        pairs = [text.rpartition("=")[::2] for text in texts]
    if not all(column.strip() and sign.strip() in _DIRECTIONS for column, sign in pairs):
        raise InputError(
            f"{name} takes columns with directions, as in age=+ or age=-, or a map like {{'age': 1}}; got {given!r}."
        )
    return tuple(f"{column.strip()}={_DIRECTIONS[sign.strip()]}" for column, sign in pairs)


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
    cap: Any = option(
        None, "the value, or its column, at which targets were cut off", check=_value_or_column, metavar="VALUE|COL"
    )
    monotone: Any = option(
        (),
        "COL=+: no answer may fall as COL rises; COL=-: none may rise",
        many=True,
        check=_constraints,
        metavar="COL=+",
    )
    audit: tuple[str, ...] = option(
        (), "a column that the model may not use, by whose groups the report compares it", many=True, metavar="COL"
    )
    fold_column: str | None = option(None, "the column that gives each row's fold", metavar="COL")
    split: str = option(
        "auto",
        "'random' shuffles rows that repeat, share a subject or follow in time; 'new-groups' validates no renewals",
        choices=("auto", "random", "new-groups"),
    )
    keep_outliers: bool = option(
        False, "learn from targets far past the others' tail, and stray negative ones", kind=bool
    )
    literal: bool = option(False, "take the cells as they are: infer no codes, outliers, groups or times", kind=bool)

    @property
    def named_columns(self) -> list[str]:
        """All that the options give as a column's name."""
        lists: tuple[Any, ...] = (
            self.drop,
            self.id,
            self.keep,
            self.categorical,
            self.numeric,
            self.date,
            self.text,
            self.keep_case,
        )
        lists += (self.audit,)
        roles = (self.group, self.time_column, self.weight, self.exposure, self.fold_column)
        return [*(name for names in lists for name in names), *filter(None, roles)]

    @property
    def infers_split(self) -> bool:
        return self.split != "random"

    @property
    def implied_task(self) -> str | None:
        """The task that another option presumes."""
        return None if self.exposure is None and self.cap is None else "regression"
