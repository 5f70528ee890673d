"""However a table is saved, it gives the dataset of the clean file."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tailwise.data.loading import load_dataset, load_like
from tailwise.data.options import DataOptions
from tailwise.files import reading


def text(frame, **settings):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | settings)


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(frame):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("README.txt", "About these houses")
            archive.writestr("houses.csv", text(frame))

    return binary(write)


def workbook(frame):
    def write(buffer):
        with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
            pd.DataFrame({"About": ["Houses sold"]}).to_excel(writer, sheet_name="Cover", index=False)
            typed(frame).to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=1)
            writer.sheets["Data"]["A1"] = "Houses sold"

    return binary(write)


def typed(frame):
    return frame.assign(sold=pd.to_datetime(frame["sold"]))


def dated(pattern):
    return lambda frame: text(frame.assign(sold=typed(frame)["sold"].dt.strftime(pattern)))


def priced(pattern, marks=",.", **settings):
    swap = str.maketrans(",.", marks)

    def write(frame):
        prices = [pattern.format(price).translate(swap) for price in frame["price"]]
        return text(frame.assign(price=prices), decimal=marks[1], **settings)

    return write


def inserted(position, line):
    def write(frame):
        lines = text(frame).splitlines()
        lines.insert(position, line or lines[0])
        return "\n".join(lines)

    return write


WAYS = {
    "semicolons": lambda f: text(f, sep=";"),
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" "),
    "space after comma": lambda f: text(f, sep="|").replace("|", ", "),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "crlf": lambda f: text(f, lineterminator="\r\n"),
    "cr": lambda f: text(f, lineterminator="\r"),
    "doubled cr": lambda f: text(f).replace("\n", "\r\r\n"),
    "bom": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "utf-16 unmarked": lambda f: text(f).encode("utf-16-be"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode()),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zip": zipped,
    "titles": lambda f: "Houses, by city\nExported,2024-01-31\n\n" + text(f),
    "padded title": lambda f: "Houses,,,,,,,\n,,,,,,,\n" + text(f),
    "comments": lambda f: "# made by a script\n# on Monday, late\n" * 150 + text(f),
    "units row": inserted(1, ",,(m2),,,,,$"),
    "blank line": inserted(9, " "),
    "repeated header": inserted(20, None),
    "total": lambda f: text(f) + f"Total,,{f['area, m²'].sum()},,,,,{f['price'].sum():.2f}\n",
    "bare sums": lambda f: text(f) + f",,{f['area, m²'].sum()},,,,,{f['price'].sum():.2f}\n",
    "footnote": lambda f: text(f) + "\nSource: the land registry\n",
    "trailing separators": lambda f: text(f).replace("\n", ",\n"),
    "trailing separators below the header": lambda f: text(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas index": lambda f: text(f, index=True),
    "row names with no header cell": lambda f: text(f.set_axis(f.index + 1), index=True, index_label=False),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "dollars": priced("${:,.2f}"),
    "euros": priced("{:,.2f} €", ".,", sep=";"),
    "thousands by spaces": priced("{:,.2f}", "\u00a0,", sep=";"),
    "percent": priced("{}%"),
    "units in cells": priced("{} kWh"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%a, %d %B %Y"),
    "compact dates": dated("%Y%m%d"),
    "stray case and spaces": lambda f: text(f).replace("Oslo", " OSLO ", 3).replace("price", " Price "),
    "parquet": lambda f: binary(typed(f).to_parquet),
    "json lines": lambda f: f.to_json(orient="records", lines=True),
    "json array": lambda f: f.to_json(orient="records", indent=2),
    "excel": workbook,
}
# This way writes the comma of a name without quotes.
RENAME = {"space after comma": {"area, m²": "area"}}


@pytest.mark.parametrize("way", WAYS)
def test_a_resaved_file_gives_the_same_dataset_and_the_same_rows_to_predict(way, houses, load, save, read_rows):
    houses = houses.rename(columns=RENAME.get(way, {}))
    clean = load(houses)
    path = save(WAYS[way](houses), "other.dat")
    other = load_dataset(path, "price", DataOptions())
    assert other.schema.names == clean.schema.names
    np.testing.assert_array_equal(other.X, clean.X)
    np.testing.assert_array_equal(other.y, clean.y)
    for trained in (clean, other):
        np.testing.assert_array_equal(read_rows(path.read_bytes(), trained.schema).X, clean.X)
        np.testing.assert_array_equal(load_like(path, trained, DataOptions()).y, clean.y)


@pytest.mark.parametrize("way", [way for way in WAYS if way not in ("json array", "excel")])
def test_a_long_file_is_read_in_blocks_to_the_same_rows(way, houses, load, read_rows, monkeypatch):
    houses = houses.rename(columns=RENAME.get(way, {}))
    schema, long = load(houses).schema, houses.sample(1500, replace=True, random_state=0, ignore_index=True)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 16_001)
    rows = read_rows(WAYS[way](long), schema, ["code"])
    assert rows.blocks > 2
    np.testing.assert_array_equal(rows.X, schema.matrix(long))
    assert [code.strip() for code in rows.carried["code"]] == long["code"].tolist()


@pytest.mark.parametrize("way", ["semicolons", "titles", "footnote", "total", "excel", "parquet", "json lines"])
def test_an_empty_row_is_not_learned_from_and_gets_its_answer(way, houses, load, read_rows):
    clean, gapped = load(houses), houses.reindex([-1, *range(20), -2, *range(20, 40)])
    np.testing.assert_array_equal(load(WAYS[way](gapped)).y, clean.y)
    rows = read_rows(WAYS[way](gapped), clean.schema)
    np.testing.assert_array_equal(np.delete(rows.X, [0, 21], axis=0), clean.X)
    assert any("2 empty rows" in note for note in rows.notes) == (way not in ("parquet", "json lines"))


def test_the_clean_file_is_read_right(houses, load):
    data = load(houses)
    kinds = ["category", "date", "number", "number", "category", "category", "text"]
    assert [column.kind for column in data.schema.columns] == kinds
    assert data.schema.columns[4].levels == ("007", "012", "130")
    np.testing.assert_array_equal(data.y, houses["price"])
    np.testing.assert_array_equal(data.X[:, data.schema.sources.index("x[0]")], houses["x[0]"])
    assert len(data.notes) == 2


@pytest.mark.parametrize(
    "container",
    [
        typed,
        lambda f: pl.from_pandas(typed(f)),
        lambda f: f.to_dict("list"),
        lambda f: f.to_dict("records"),
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype(object).set_axis(f.index[::-1]),
    ],
)
def test_a_table_in_memory_gives_the_same_dataset(container, houses, load):
    clean, table = load(houses), container(houses)
    np.testing.assert_array_equal(load_dataset(table, "price", DataOptions()).X, clean.X)
    np.testing.assert_array_equal(clean.schema.matrix(table), clean.X)
    np.testing.assert_array_equal(load_like(table, clean, DataOptions()).X, clean.X)


def test_a_file_with_no_header_goes_by_position(houses, load, read_rows):
    clean, bare = load(houses), load(text(houses, header=False), "last")
    assert bare.target == "column_8"
    np.testing.assert_array_equal(bare.X, clean.X)
    for schema in (clean.schema, bare.schema):
        for table in (houses, houses.drop(columns="price")):
            rows = read_rows(text(table, header=False), schema)
            np.testing.assert_array_equal(rows.X, clean.X)
            assert any("by position" in note for note in rows.notes)


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("way", ["semicolons", "titles", "decimal commas", "dollars", "excel", "spaces"])
def test_a_few_rows_are_enough_to_predict(way, rows, houses, load, read_rows):
    clean = load(houses)
    np.testing.assert_array_equal(read_rows(WAYS[way](houses[:rows]), clean.schema).X, clean.X[:rows])


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_survive_random_dialects(seed, load):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(20, 60))
    makers = [
        lambda: rng.integers(-50, 5000, size),
        lambda: np.where(rng.random(size) < 0.2, np.nan, rng.normal(0, 900, size).round(2)),
        lambda: rng.choice(["a b", "c,d", "e;f", 'g "h"', "i|j"], size),
        lambda: rng.choice(["north", "south", None], size),
    ]
    frame = pd.DataFrame({f"col {at}": makers[rng.integers(4)]() for at in range(rng.integers(1, 6))})
    frame.insert(int(rng.integers(frame.shape[1] + 1)), "price", rng.normal(size=size).round(4))
    content = text(
        frame,
        sep=str(rng.choice(list(",;\t|"))),
        decimal=str(rng.choice(list(".,"))),
        na_rep=str(rng.choice(["", "NA", "?", "n/a", "-"])),
        lineterminator=str(rng.choice(["\n", "\r\n", "\r"])),
    )
    title = str(rng.choice(["", "A title\n", "Report for May, 2024\n\n"]))
    data = load((title + content).encode(str(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))))
    expected = load_dataset(frame, "price", DataOptions())
    np.testing.assert_array_equal(data.X, expected.X)
    np.testing.assert_array_equal(data.y, frame["price"])
