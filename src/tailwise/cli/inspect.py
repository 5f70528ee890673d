"""`tailwise inspect`."""

import argparse
import math
import textwrap
from typing import Any

from tailwise.cli.output import given, print_json
from tailwise.data.inspection import inspect_table
from tailwise.data.options import DataOptions
from tailwise.search.options import SearchOptions
from tailwise.utils.wording import figure

_COLUMNS_SHOWN = 100
_CLASSES_SHOWN = 20
_BAR = 40
_WIDTH = 110
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", "whitespace": "whitespace"}


def run(arguments: argparse.Namespace) -> None:
    relevance = SearchOptions(**given(arguments, SearchOptions)).unfitted_relevance()
    options = DataOptions(**given(arguments, DataOptions))
    result = inspect_table(arguments.data, arguments.target, options, relevance)
    if arguments.json:
        print_json(result)
    else:
        print(render(result))


def render(result: dict[str, Any]) -> str:
    """The result of `inspect_table`, for the terminal."""
    blocks = [_summary(result), _columns(result["columns"])]
    if result["target"]:
        blocks.append(_target(result["target"]))
    if result["notes"]:
        wrap = textwrap.TextWrapper(_WIDTH, "  - ", "    ", break_on_hyphens=False, break_long_words=False)
        blocks.append(["Notes", *map(wrap.fill, result["notes"])])
    return "\n\n".join("\n".join(block) for block in blocks)


def _summary(result: dict[str, Any]) -> list[str]:
    read_as = result["read_as"]
    how = [read_as["format"]]
    if "encoding" in read_as:
        how.append(read_as["encoding"])
    if "sheet" in read_as:
        how.append(f"sheet {read_as['sheet']!r}")
    if "separator" in read_as and len(result["columns"]) > 1:
        how.append(f"separated by {_SEPARATORS.get(read_as['separator'], repr(read_as['separator']))}")
    if "header" in read_as:
        how.append(f"header in row {read_as['header']}" if read_as["header"] else "no header")
    if "missing" in read_as:
        how.append(f"{' and '.join(map(repr, read_as['missing']))} for missing")
    size = f"{result['rows']:,} rows, {len(result['columns']):,} columns"
    return [f"{result['source'] or 'Table'}: {size}", f"Read as {', '.join(how)}."]


def _columns(columns: list[dict[str, Any]]) -> list[str]:
    shown = columns if len(columns) <= _COLUMNS_SHOWN else columns[: _COLUMNS_SHOWN // 4]
    rows = [("column", "kind", "missing", "role", "values")] + [
        (_short(c["name"], 40), c["kind"], f"{c['missing']:,}", c["role"], _values(c)) for c in shown
    ]
    name, kind, missing, role = (max(len(row[at]) for row in rows) for at in range(4))
    lines = [f"  {r[0]:{name}}  {r[1]:{kind}}  {r[2]:>{missing}}  {r[3]:{role}}  {r[4]}".rstrip() for r in rows]
    if len(shown) < len(columns):
        lines.append(f"  and {len(columns) - len(shown):,} more; --json lists them all")
    return lines


def _values(column: dict[str, Any]) -> str:
    if "min" in column:
        return " to ".join(v if isinstance(v, str) else _number(v) for v in (column["min"], column["max"]))
    examples = _short(", ".join(column.get("examples", [])), 40)
    return f"{column['levels']:,} levels: {examples}" if "levels" in column else examples


def _target(target: dict[str, Any]) -> list[str]:
    lines = [f"Target {target['name']!r}: {target['task']}"]
    if "classes" in target:
        classes = sorted(target["classes"], key=lambda entry: entry["rows"])
        share = figure(100 * classes[0]["rows"] / sum(entry["rows"] for entry in classes))
        lines += _bars([(_short(str(entry["label"]), 30), entry["rows"]) for entry in classes[:_CLASSES_SHOWN]])
        lines.append(f"  Rarest of {len(classes):,} classes: {classes[0]['label']!r}, in {share}% of rows.")
    elif "mean" in target:
        facts = [name for name in ("mean", "median", "min", "max", "skewness", "zeros") if name in target]
        lines.append("  " + ", ".join(f"{name} {_number(target[name])}" for name in facts))
    if "histogram" in target:
        edges, sizes = target["histogram"]["edges"], target["histogram"]["rows"]
        lines += _bars([(f"from {_number(edge)}", size) for edge, size in zip(edges, sizes, strict=False)])
        lines.append(f"  {target['rare']['description']}")
    return lines


def _bars(rows: list[tuple[str, int]]) -> list[str]:
    width, most = max(len(label) for label, _ in rows), max(size for _, size in rows)
    return [f"  {label:>{width}}  {'#' * math.ceil(_BAR * size / most):{_BAR}}  {size:,}" for label, size in rows]


def _number(value: float) -> str:
    return f"{value:.5g}" if 1 <= abs(value) < 1e4 else figure(value, 5)  # a year has no separator


def _short(text: str, width: int) -> str:
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= width else text[: width - 3] + "..."
