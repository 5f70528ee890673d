"""Share out array work, during which NumPy and Arrow release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_LONG = 100_000
Item = TypeVar("Item")
Result = TypeVar("Result")


def map_long(work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    """`map`, on as many threads as Arrow uses if the table has enough rows to repay them."""
    if rows < _LONG:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))
