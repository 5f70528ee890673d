"""What a table holds."""

from typing import Any

from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions


def inspect_table(source: Any, target: str, options: DataOptions, relevance: Any = None) -> dict[str, Any]:
    """Rows, columns, target and notes, as plain JSON values."""
    data = load_dataset(source, target, options)
    columns = [{"name": column.name, "kind": column.kind} for column in data.schema.columns]
    return {"rows": len(data), "columns": columns, "target": {"name": target}, "notes": data.notes}
