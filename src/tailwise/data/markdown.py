"""Users' text in Markdown."""

from collections.abc import Iterable


def as_code(lines: Iterable[str]) -> str:
    """An indented code block, in which anything stays text. It must follow an empty line."""
    return "\n".join(f"    {part}" for line in lines for part in line.splitlines() or [""])
