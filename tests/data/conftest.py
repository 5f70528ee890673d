from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.data.streaming import read_blocks
from tailwise.files.options import ReadOptions


@pytest.fixture
def houses():
    """A small clean table with a column of each kind."""
    rng = np.random.default_rng(0)
    size = 40
    words = ["big", "small", "old", "house", "flat", "view", "garden"]
    return pd.DataFrame(
        {
            "city": rng.choice(["Zürich", "New York", "Oslo"], size),
            "sold": (np.datetime64("2021-01-01") + rng.integers(0, 700, size)).astype(str),
            "area, m²": rng.integers(300, 4000, size),
            "x[0]": rng.normal(size=size).round(2),
            "code": rng.choice(["007", "012", "130"], size),
            "pool": rng.choice([True, False], size),
            "remark": [" ".join(rng.choice(words, 6)) for _ in range(size)],
            "price": rng.lognormal(9, 1, size).round(2),
        }
    )


@pytest.fixture
def save(tmp_path):
    """Write a frame as CSV, or text or bytes as they are, and give the path."""

    def save(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """Load content by way of a file."""

    def load(content, target="price", **options):
        return load_dataset(save(content), target, DataOptions(**options))

    return load


@pytest.fixture
def read_rows(save):
    """Read content as `tailwise predict` does, and join the blocks."""

    def read_rows(content, schema, carry=(), **options):
        blocks = list(read_blocks(str(save(content, "rows.dat")), schema, ReadOptions(**options), carry))
        return SimpleNamespace(
            X=np.concatenate([block.X for block in blocks]),
            notes=[note for block in blocks for note in block.notes],
            carried={name: [cell for block in blocks for cell in block.carried[name].to_pylist()] for name in carry},
            blocks=len(blocks),
        )

    return read_rows
