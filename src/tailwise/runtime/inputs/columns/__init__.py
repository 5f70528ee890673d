"""The four kinds of feature column. Whatever route a cell has taken, it is here that it becomes numbers."""

from .category import Category
from .date import Date, LegacyDate
from .feature import FEWEST_TO_JUDGE, Feature
from .number import Number
from .text import WORD, Text

__all__ = ["FEWEST_TO_JUDGE", "KINDS", "WORD", "Category", "Date", "Feature", "LegacyDate", "Number", "Text"]

KINDS: dict[str, type[Feature]] = {column.kind: column for column in (Number, Category, Date, Text)}
