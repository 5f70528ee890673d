"""Read the target as numbers or as classes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tailwise.data.inference.kinds import are_bands, are_codes, as_durations
from tailwise.data.inference.levels import find_levels
from tailwise.data.inference.values import ValueReader
from tailwise.data.vetting.missing_codes import coded_targets, is_usual_code
from tailwise.data.vetting.task import check_stray_labels, check_stray_numbers, few_codes, why_classes
from tailwise.files.spelling import date_readings
from tailwise.files.table import EXACT_INTEGERS, Values
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import Category
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.inputs.numerals import parse_number
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import count

_FEW_NUMBERS = 10
_MOST_NEW_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Target:
    """Each row's number, or the code of its class, as a float that is NaN where the row has none."""

    name: str
    values: Array
    classes: Array | None
    guess: str | None = None  # the note that says how the task was chosen, unless the user chose it

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def known(self) -> tuple[Array, Array]:
        """The target of the rows that have one, and those rows' positions."""
        rows = np.flatnonzero(~np.isnan(self.values))
        return self.values[rows].astype(np.float64 if self.classes is None else np.int64), rows


def parse_target(
    name: str,
    values: Values,
    reader: ValueReader,
    task: str,
    *,
    keep_case: bool = False,
    codes: Collection[float] | None = None,
) -> Target:
    """The target for `task`. Under "auto", numbers are a regression unless there are only two.

    Given the `codes` for missing of the other columns, any such code in the target counts as missing too.
    """
    numbers = _numbers(name, values, reader, required=task == "regression")
    declared, guess = name in reader.table.nominal, None
    if codes is not None and numbers is not None and (task == "regression" or (task == "auto" and not declared)):
        real = reader.options.not_missing
        if getattr(reader.options, "cap", None) is not None:  # a limit such as 9999 looks just like a code
            real = (*real, *map(spell, np.unique(numbers[numbers > 0]).tolist()[-1:]))
        numbers[coded_targets(name, numbers, codes, real, reader.notes)] = np.nan
    if task == "auto":
        task, why = _choose_task(numbers, declared=declared)
        reader.notes.lead(guess := _task_note(name, task, why, overridable=numbers is not None))
    if task == "regression" and numbers is not None:
        return Target(name, numbers, None, guess)
    return replace(_classes(name, values, numbers, reader, keep_case), guess=guess)


def vet_task(target: Target, values: Values, reader: ValueReader, X: Array, schema: Schema, implied: bool) -> Target:
    """The target of a guessed task, as classes if its numbers are codes. Stops where a few cells decide the task.

    `implied` says that the options are for classes.
    """
    assert target.guess is not None
    if target.classes is not None:
        check_stray_labels(target.name, target.values, target.classes)
        return target
    check_stray_numbers(target.name, target.values)
    if not few_codes(target.values):
        return target
    why = why_classes(target.name, target.values, X, schema.cardinalities)
    if why is None and not implied:
        return target
    why = why or "holds a few codes, and the options are for classes"
    reader.notes.amend(target.guess, guess := _task_note(target.name, "classification", why, overridable=True))
    return replace(_classes(target.name, values, target.values, reader, False), guess=guess)


def _task_note(name: str, task: str, why: str, *, overridable: bool) -> str:
    other = "classification" if task == "regression" else "regression"
    return f"The task is {task}, because {name!r} {why}." + (f" --task {other} overrides it." if overridable else "")


def _classes(name: str, values: Values, numbers: Array | None, reader: ValueReader, keep_case: bool) -> Target:
    typed = reader.table.typed
    if numbers is None or (typed and isinstance(values, Cells)):
        cells = distinct(values)
        if numbers is not None:
            cells = Cells(np.where(np.isnan(numbers), -1, cells.codes), cells.values)[:]
        return _labels(name, cells, reader, keep_case)
    known = ~np.isnan(numbers)
    as_given = typed and not isinstance(values, Cells) and name not in reader.table.integers
    classes, codes = np.unique(np.asarray(values if as_given else numbers)[known], return_inverse=True)
    if not as_given and (classes == np.floor(classes)).all() and (np.abs(classes) < EXACT_INTEGERS).all():
        classes = classes.astype(np.int64)
    out = np.full(len(numbers), np.nan)
    out[known] = codes
    return Target(name, out, classes)


def match_target(
    name: str, values: Values, reader: ValueReader, classes: Array | None, codes: Collection[float] | None
) -> Target:
    """The target of new rows, for a model that knows `classes`. Any that it lacks follow those, as text."""
    if classes is None:
        return parse_target(name, values, reader, "regression", codes=codes)
    cells = distinct(values)
    known = Category(name, levels=tuple(map(spell, classes.tolist())))
    found = [known.code(cell) for cell in cells.values]
    new: dict[str, int] = {}  # by its folded spelling, the first cell of each
    for at, cell in enumerate(cells.values):
        coded = codes is not None and is_usual_code(parse_number(cell) or 0.0)
        if np.isnan(found[at]) and (text := fold(spell(cell))) not in MISSING and not coded:
            new.setdefault(text, at)
            found[at] = len(classes) + list(new).index(text)
            if len(new) > _MOST_NEW_CLASSES:
                break
    coded_rows = cells.spread(found)
    if new and (
        len(new) > _MOST_NEW_CLASSES or (coded_rows >= len(classes)).sum() >= (coded_rows < len(classes)).sum()
    ):
        raise InputError(
            f"The target {name!r} is largely of classes that the training rows lack, such as "
            f"{cells.cite(min(new.values()))}. They have {listed(classes.tolist(), 10)}. Correct the labels."
        )
    labels = [spell(cells.values[at]).strip() for at in new.values()]
    return Target(name, coded_rows, np.array([*classes.tolist(), *labels], dtype=object) if new else classes)


def parse_numbers(name: str, values: Values, reader: ValueReader, purpose: str) -> Array:
    """A column that must hold nothing but numbers and gaps."""
    if not isinstance(values, Cells) and values.dtype.kind != "M":
        return values.astype(np.float64)
    cells = distinct(values)
    found = reader.numbers(name, cells)
    if found is None or found[0].bad.any():
        bad = [at for at, cell in enumerate(cells.values) if fold(spell(cell)) not in MISSING]
        cited = cells.cite(int(found[0].bad.argmax()) if found else bad[0])
        raise InputError(
            f"{purpose} must be numbers, but {name!r} holds {cited}. Correct the cell, or name it with --missing."
        )
    reading, unit = found
    reader.note_numbers(name, cells, reading, unit)
    codes = reader.dress(name, cells, reading, unit).missing_codes
    return cells.spread(np.where(np.isin(reading.numbers, codes), np.nan, reading.numbers))


def _numbers(name: str, values: Values, reader: ValueReader, *, required: bool) -> Array | None:
    """The target as finite numbers and gaps, or None if it holds labels."""
    if isinstance(values, Cells) and (seconds := _durations(name, values, reader, required=required)) is not None:
        return seconds
    if values.dtype.kind == "M" or (isinstance(values, Cells) and _are_dates(values)):
        raise InputError(f"The target {name!r} holds dates. Predict a number instead, such as the days until then.")
    if isinstance(values, Cells) and not required:
        found = None if are_codes(name, values, reader) else reader.numbers(name, values)
        if found is None or are_bands(values, found[0]):
            return None
        # Grades like 1, 2 and "3+" are labels. Many numbers and a stray word are a fault.
        reading = found[0]
        strays = values.counts()[reading.bad].sum()
        few = np.count_nonzero(~np.isnan(reading.numbers)) <= _FEW_NUMBERS
        if strays and (name in reader.table.nominal or (few and strays > max(1, 0.01 * len(values)))):
            return None
    numbers = parse_numbers(name, values, reader, "The target")
    if infinite := int(np.isinf(numbers).sum()):
        reader.notes.add(f"The target is infinite in {count(infinite, 'row')}, which counts as missing.")
        numbers[np.isinf(numbers)] = np.nan
    return numbers


def _durations(name: str, cells: Cells, reader: ValueReader, *, required: bool) -> Array | None:
    """Seconds. A few times that are written as text are labels, unless numbers are `required`."""
    if not required and len(cells.values) <= _FEW_NUMBERS and all(isinstance(cell, str) for cell in cells.values):
        return None
    parsed = as_durations(name, cells, reader, forced=True)
    return None if parsed is None else np.asarray(parsed.values)


def _are_dates(cells: Cells) -> bool:
    sample = [cell for cell in cells.values[:100] if not spell(cell).strip().isdecimal()]
    return len(sample) > _FEW_NUMBERS and any(not reading.bad.any() for reading in date_readings(sample))


def _choose_task(numbers: Array | None, *, declared: bool) -> tuple[str, str]:
    if numbers is None:
        return "classification", "holds labels"
    if declared:
        return "classification", "is declared as categories"
    seen = numbers[~np.isnan(numbers)]
    if len(np.unique(seen[:1000])) > _FEW_NUMBERS * 2:
        return "regression", "holds many different numbers"
    size = len(np.unique(seen))
    if size == 2:
        return "classification", "has only two values"
    return "regression", f"holds {count(size, 'different number')}, whose order is taken to matter"


def _labels(name: str, cells: Cells, reader: ValueReader, keep_case: bool) -> Target:
    levels = find_levels(name, cells, reader.notes, real=reader.options.not_missing, keep_case=keep_case)
    labels: list[Any] = [cells.values[at] if reader.table.typed else level for level, at in levels.items()]
    if not reader.table.typed and set(map(fold, levels)) <= {"true", "false"}:
        labels = [fold(level) == "true" for level in levels]
    if len({type(label) for label in labels}) > 1 or not all(map(_can_be_saved, labels)):
        labels = list(levels)
    order = sorted(range(len(labels)), key=labels.__getitem__)
    spellings = list(levels)
    column = Category(name, levels=tuple(spellings[at] for at in order))
    plain = bool(labels) and isinstance(labels[0], bool | int | float)
    classes = np.array([labels[at] for at in order], dtype=None if plain else object)
    return Target(name, column.encode(cells)[:, 0], classes)


def _can_be_saved(label: Any) -> bool:
    return isinstance(label, bool | int | float) or (isinstance(label, str) and label == spell(label))
