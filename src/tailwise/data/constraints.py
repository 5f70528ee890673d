"""Find the columns that `--monotone` names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tailwise.data.dataset import Dataset
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.inputs.frames import locate, suggest


def constrained(dataset: Dataset, constraints: Iterable[str]) -> Dataset:
    """The dataset with its `monotone`, from texts such as "age=+"."""
    signs: dict[str, int] = {}
    for text in constraints:
        name, sign = _feature(dataset, text[:-2]), 1 if text[-1] == "+" else -1
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"--monotone gives {name!r} both directions. Keep one, or leave the column out.")
    if signs and dataset.classes is not None and len(dataset.classes) > 2:
        raise InputError(
            f"--monotone is for a numeric target or two classes, and {dataset.target!r} has {len(dataset.classes)} "
            "classes. If they are ordered, write them as numbers and fit a regression."
        )
    return replace(dataset, monotone=signs)


def as_options(signs: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(f"{name}={'+' if sign > 0 else '-'}" for name, sign in signs.items())


def _feature(dataset: Dataset, name: str) -> str:
    schema = dataset.schema
    at = locate([name], schema.names)[0]
    if at is None and not schema.named and name.isdecimal():
        at = locate([f"x{name}"], schema.names)[0]
    if at is None and locate([name], schema.layout) != [None]:
        raise InputError(
            f"--monotone names {name!r}, which is no feature: it is the target, has another role, or was set aside. "
            "Name a feature, or make it one with --keep."
        )
    if at is None:
        raise InputError(f"--monotone names {name!r}, and there is no such column. {suggest(name, schema.names)}")
    column = schema.columns[at]
    if not isinstance(column, Number):
        raise InputError(
            f"--monotone needs the order of numbers, and {column.name!r} is a {column.kind} column. Write it as "
            "numbers in the order that you mean, such as 0 and 1 for no and yes."
        )
    if column.name == dataset.exposure:
        raise InputError(f"--monotone cannot name the exposure {column.name!r}, with which the amount grows already.")
    return column.name
