"""Any setting as plain values that are equal, in any process, for equal settings."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np


def describe(value: Any) -> Any:
    """Functions and classes go by their names, estimators by their params, and arrays by a hash."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): describe(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple | range):
        return [describe(item) for item in value]
    if isinstance(value, np.ndarray):
        return f"array {hashlib.sha256(repr(value.tolist()).encode()).hexdigest()[:12]}"
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if hasattr(value, "get_params"):
        return {type(value).__name__: describe(value.get_params(deep=False))}
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
