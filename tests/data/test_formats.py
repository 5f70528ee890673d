"""Files that carry types of their own, and packed files."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import tracemalloc
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from tailwise.files import limits, reading, text, unpacking
from tailwise.files.options import ReadOptions
from tailwise.files.table import ReadHints, as_array
from tailwise.runtime.errors import InputError


def columns(path, whole=True):
    found = {}
    for table in reading.read_file(path, ReadHints(ReadOptions()), whole=whole):
        for name, column in zip(table.names, table.columns, strict=True):
            found.setdefault(name, []).extend(as_array(column).tolist())
    return found


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table", data)
    return buffer.getvalue()


WRITERS = [pq.write_table, feather.write_feather, write_stream]
PACKERS = [gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0), zipped]
PACKERS.append(lambda data: pa.compress(data, "zstd", asbytes=True))


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("whole", [True, False])
def test_cells_keep_their_types_and_structs_become_columns(write, whole, tmp_path):
    cells = {"amount": [Decimal("1.50"), Decimal(2)], "took": [dt.timedelta(seconds=90), None], "town": ["Oslo", None]}
    write(pa.table(cells | {"box": [{"size": {"width": 2}}, {"size": {"width": 3}}]}), tmp_path / "table")
    assert columns(tmp_path / "table", whole) == cells | {"box.size.width": [2, 3]}


@pytest.mark.parametrize("write", WRITERS[:2])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2100, 1700, -2, name="year"),
        pd.Index([f"no. {at}" for at in range(200)], name="key"),
        pd.MultiIndex.from_product([["north", "south"], range(100)], names=["region", None]),
        pd.RangeIndex(200),
    ],
)
def test_a_named_index_is_a_column(write, index, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 100)
    write(pa.Table.from_pandas(pd.DataFrame({"x": 1.5}, index)), tmp_path / "table")
    expected = {"x": [1.5] * 200} | {name: index.get_level_values(name).tolist() for name in index.names if name}
    assert columns(tmp_path / "table") == columns(tmp_path / "table", whole=False) == expected


def test_half_an_emoji_is_replaced_and_a_whole_one_kept(save):
    path = save(r'{"a\ud83d": "glad \ud83d", "b": "\ud83d\ude00 \\ud83d"}' + "\n")
    assert columns(path) == {"a\ufffd": ["glad \ufffd"], "b": ["\U0001f600 \\ud83d"]}


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_json_may_be_nested_to_the_limit_and_no_further(start, end, whole, save):
    def nested(depth):
        return save(('{"a":' + start * (depth - 1) + "1" + end * (depth - 1) + "}\n") * 2)

    assert len(columns(nested(limits.MAX_DEPTH), whole)) == 1
    for depth in (limits.MAX_DEPTH + 1, 100_000):
        with pytest.raises(InputError, match="nested over 100 levels"):
            columns(nested(depth), whole)


@pytest.mark.parametrize("pack", PACKERS)
def test_a_packed_file_past_the_limit_is_refused_without_being_held(pack, save, monkeypatch):
    for module in (unpacking, text):
        monkeypatch.setattr(module, "HELD_UNMEASURED", 1000)
    monkeypatch.setattr(unpacking, "_PIECE_BYTES", 1000)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1000)
    long_line = save(pack(b"a,b\n" + b"1,2\n" * 500 + b"3," + b" " * 5000 + b"4\n"))
    assert columns(long_line) == columns(long_line, whole=False) == {"a": [1] * 500 + [3], "b": [2] * 500 + [4]}
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * 10**6)
    for content, whole in ((b"1,2\n", True), (b"x", False), (b'[{"a": 1}]\n', False)):
        path = save(pack(content * (limits.MAX_BYTES // len(content) + 1)))
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match="bytes, the limit"):
                columns(path, whole)
            assert tracemalloc.get_traced_memory()[1] < limits.MAX_BYTES / 2
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("suffix", ["parquet", "feather", "excel"])
def test_a_small_file_that_holds_more_than_the_limit_is_refused(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    frame = pd.DataFrame({"text": ["x" * 2000 + (str(at) if suffix == "excel" else "") for at in range(100)]})
    getattr(frame, f"to_{suffix}")(path := tmp_path / "table.xlsx")
    assert path.stat().st_size < limits.MAX_BYTES / 5
    with pytest.raises(InputError, match="bytes, the limit"):
        columns(path)
