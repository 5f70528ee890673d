"""Plain sentences that tell the user what was guessed, changed or suspected."""

import sys
from collections.abc import Iterable

from tailwise.runtime.errors import for_caller
from tailwise.runtime.inputs.frames import listed


class Notes:
    """Sentences in the order of their first mention. One said of many columns is said once."""

    def __init__(self) -> None:
        self._columns: dict[str, list[str]] = {}

    def add(self, sentence: str) -> None:
        """Note something about the whole table."""
        self._columns.setdefault(sentence, [])

    def about(self, column: str, sentence: str) -> None:
        """Note something about a column, whose name takes the place of the first {}."""
        self._columns.setdefault(sentence, []).append(column)

    def lead(self, sentence: str) -> None:
        """Note what should be read before all else."""
        self._columns = {sentence: [], **self._columns}

    def amend(self, old: str, new: str) -> None:
        """Put a sentence in the place of an earlier one."""
        self._columns = {new if sentence == old else sentence: names for sentence, names in self._columns.items()}

    def sentences(self) -> list[str]:
        return [
            sentence.replace("{}", listed(list(dict.fromkeys(names))), 1) if names else sentence
            for sentence, names in self._columns.items()
        ]


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 row", "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_notes(notes: Iterable[str], verbose: bool = True) -> None:
    if verbose:
        for note in notes:
            print(f"note: {for_caller(note)}", file=sys.stderr)
