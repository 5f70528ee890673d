"""What the commands share: options from flags, and results as JSON or a small table."""

import argparse
import json
import math
from collections.abc import Mapping
from typing import Any

from tailwise.jobs.options import declarations


def given(arguments: argparse.Namespace, options: type) -> dict[str, Any]:
    """The flags that were given, among those that `options` declares."""
    values = {name: getattr(arguments, name, None) for name in declarations(options)}
    return {name: value for name, value in values.items() if value is not None}


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Mapping[str, Any]) -> None:
    """JSON has no NaN, so an undefined score is null."""
    print(json.dumps(_finite(result), indent=2))


def score_table(columns: Mapping[str, Mapping[str, float]]) -> str:
    """A row for each metric, and a column for each set of scores that has any."""
    columns = {title: scores for title, scores in columns.items() if scores}
    metrics = list(dict.fromkeys(name for scores in columns.values() for name in scores))
    rows = [["", *columns]]
    rows += [[name, *(f"{of[name]:.5g}" if name in of else "" for of in columns.values())] for name in metrics]
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return "\n".join(
        f"  {name:<{first}}" + "".join(f"   {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        for name, *cells in rows
    )
