"""The params that a request may give a model. The flags, the MLflow signature and `predict` all read this table.

The command line imports this module as it starts, so it does without NumPy.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .errors import InputError


@dataclass(frozen=True)
class Param:
    """`kind` is bool, int, float or str. With `many`, the param is a list of those.

    `allows` tests one value, and `expected` says the same in words. `outputs` name the columns that the param adds;
    with `many`, they are formatted with what `parse` makes of each value. One that `decides` changes the prediction.
    One that goes `by_row` names a column, or in Python holds a value for each row.
    """

    name: str
    kind: type
    help: str
    expected: str = "true or false"
    allows: Callable[[Any], bool] = lambda value: value in (True, False)
    many: bool = False
    outputs: tuple[str, ...] = ()
    metavar: str | None = None
    parse: Callable[[Any], Any] = lambda value: value
    decides: bool = False
    by_row: bool = False

    @property
    def default(self) -> Any:
        """The value that means "not asked for"."""
        return [] if self.many else None if self.kind is float or self.by_row else self.kind()

    def read(self, given: Any) -> Any:
        if self.by_row:
            return given
        values = _flat(given) if self.many else [given]
        try:
            if all(self.allows(value) for value in values):
                return [self.kind(value) for value in values] if self.many else self.kind(given)
        except (TypeError, ValueError):
            pass
        raise InputError(f"{self.name} must be {self.expected}; got {given!r}.")

    def columns(self, value: Any) -> list[str]:
        """The names of the columns that this value adds to an answer."""
        if self.many:
            return [name.format(self.parse(item)) for item in value for name in self.outputs]
        return list(self.outputs) if value else []


class _Ranked(Param):
    """A count. Its first two outputs come once for each rank."""

    def columns(self, value: Any) -> list[str]:
        ranked = [name.format(rank + 1) for rank in range(value) for name in self.outputs[:2]]
        return [*ranked, *self.outputs[2:]] if value else []


def _flat(given: Any) -> list[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return [value for item in given for value in _flat(item)]


def ends(layer: str) -> tuple[float, float]:
    low, high = str(layer).split(":")
    return float(low), float(high)


FOCUS = Param(
    "focus",
    float,
    "from 0, best overall, to 1, best on rare targets",
    "a number from 0 to 1",
    lambda focus: 0 <= focus <= 1,
    metavar="F",
)
THRESHOLD = Param(
    "threshold",
    float,
    "the cut for the positive class",
    "a probability between 0 and 1",
    lambda threshold: 0 <= threshold <= 1,
    metavar="P",
)
BASE_RATE = Param(
    "base_rate",
    float,
    "the share of positives among these rows, if the training rows had another",
    "a share above 0 and below 1, such as 0.002",
    lambda rate: 0 < rate < 1,
    metavar="P",
)
PRECISION, RECALL = (
    Param(
        name,
        float,
        f"choose the threshold at which this share of {rows}",
        "a share above 0 and at most 1, such as 0.9",
        lambda share: 0 < share <= 1,
        outputs=("threshold",),
        metavar="P",
        decides=True,
    )
    for name, rows in (("precision", "the flagged rows is positive"), ("recall", "the positives is flagged"))
)
MISS_COST = Param(
    "miss_cost",
    str,
    "flag a row where that is cheapest, given this column of what a missed positive costs",
    outputs=("expected_saving",),
    metavar="COL",
    decides=True,
    by_row=True,
)
FLAG_COST = Param(
    "flag_cost",
    float,
    "what it costs to flag any row, rightly or not",
    "a number of at least 0",
    lambda cost: 0 <= cost < math.inf,
    metavar="COST",
)
FALSE_ALARM_COST = Param("false_alarm_cost", str, "the column of what a false alarm costs", metavar="COL", by_row=True)
QUANTILES = Param(
    "quantiles",
    float,
    "add these quantiles, such as 0.05,0.95",
    "a list of numbers between 0 and 1, such as 0.9",
    lambda level: 0 < level < 1,
    many=True,
    outputs=("quantile_{:.15g}",),
    metavar="Q,...",
)
EXCEED = Param(
    "exceed",
    float,
    "add the chance of a target above each value",
    "a list of finite numbers",
    math.isfinite,
    many=True,
    outputs=("exceed_{:.15g}",),
    metavar="Y,...",
)
SHORTFALL = Param(
    "shortfall",
    float,
    "add the mean of the targets above each of these quantiles",
    "a list of numbers between 0 and 1, such as 0.99",
    lambda level: 0 < level < 1,
    many=True,
    outputs=("shortfall_{:.15g}",),
    metavar="Q,...",
)
LAYERS = Param(
    "layers",
    str,
    "add the expected part of the target between two values, such as 500:3000, or above one, as in 3000:inf",
    "a list of texts such as '500:3000', each with its lower end first",
    lambda text: -math.inf < ends(text)[0] < ends(text)[1],
    many=True,
    outputs=("layer_{0[0]:.15g}_{0[1]:.15g}",),
    metavar="FROM:TO,...",
    parse=ends,
)
DECOMPOSE = Param(
    "decompose", bool, "add the chance of a target above 0, and its size then", outputs=("chance", "size")
)
REASONS = _Ranked(
    "reasons",
    int,
    "add the K columns that moved each answer most, with their effects",
    "a whole number from 0 to 1000",
    lambda count: 0 <= count <= 1000 and count == int(count),
    outputs=("reason_{}", "reason_{}_effect", "reasons_base", "reasons_other", "reasons_error"),
    metavar="K",
)
REASONS_FOR = Param(
    "reasons_for",
    str,
    "the output that the reasons explain, such as quantile_0.99",
    "the name of an output, such as 'quantile_0.99'",
    lambda name: isinstance(name, str) and ("_" in name or name in ("", "prediction", *DECOMPOSE.outputs)),
    metavar="OUTPUT",
)
NOVELTY = Param("novelty", bool, "add how unlike the training rows each row is", outputs=("novelty", "unfamiliar"))
EXTRAPOLATE = Param("extrapolate", bool, "answer though a whole column lies far outside its training range")

DECISION_PARAMS = (BASE_RATE, PRECISION, RECALL, MISS_COST, FLAG_COST, FALSE_ALARM_COST)
PARAMS = {
    param.name: param
    for param in (
        FOCUS,
        THRESHOLD,
        QUANTILES,
        EXCEED,
        SHORTFALL,
        LAYERS,
        DECOMPOSE,
        REASONS,
        REASONS_FOR,
        NOVELTY,
        EXTRAPOLATE,
        *DECISION_PARAMS,
    )
}
