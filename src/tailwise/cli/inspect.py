"""What `tailwise inspect` prints."""

from typing import Any


def render(result: dict[str, Any]) -> str:
    """The result of `inspect_table`, for the terminal."""
    return "\n".join([f"{result['rows']:,} rows", *result["notes"]])
