"""What can go wrong only where one block of a long file meets the next."""

import numpy as np
import pandas as pd
import pytest

from tailwise import InputError
from tailwise.files import reading
from tailwise.files.options import ReadOptions
from tailwise.files.table import ReadHints, as_array


@pytest.fixture
def long(houses, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 16_000)
    return houses.sample(2000, replace=True, random_state=0, ignore_index=True)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quoted_line_breaks_and_stray_quotes_do_not_move_a_row(ending, houses, long, load, read_rows):
    ids = [f'no. {at}\n"next, line"\n' if at % 3 else f"{at} inch" for at in range(len(long))]
    text = long.assign(id=ids).to_csv(index=False, lineterminator=ending).replace(" inch", '" wide')
    rows = read_rows(text, load(houses).schema, ["id"])
    assert rows.carried["id"] == [cell.replace(" inch", '" wide') for cell in ids]
    assert rows.blocks > 5


@pytest.mark.parametrize("seed", range(3))
def test_wherever_a_block_stops_the_cells_are_those_of_the_whole_file(seed, save, monkeypatch):
    cells = {"x": "x", '5" wide': '5" wide', '"a,b"': "a,b", '"two\nlines"': "two\nlines", '"""hi""\n"': '"hi"\n'}
    rows = np.random.default_rng(seed).choice(list(cells), (900, 3), p=[0.9, 0.045, 0.045, 0.005, 0.005]).tolist()
    path, hints = save("a,b,c\n" + "".join(",".join(row) + "\n" for row in rows)), ReadHints(ReadOptions(header=1))
    for size in range(600, 1000, 13):
        monkeypatch.setattr(reading, "BLOCK_BYTES", size)
        for whole in (True, False):
            tables = reading.read_file(path, hints, whole=whole)
            read = np.vstack([np.column_stack(list(map(as_array, table.columns))) for table in tables])
            assert read.tolist() == [[cells[cell] for cell in row] for row in rows]


def test_a_total_of_all_the_blocks_is_no_row(long, load, read_rows):
    numbers = long[["area, m²", "x[0]", "price"]]
    totalled = pd.concat([numbers, numbers.sum().to_frame().T])
    data = load(totalled, literal=True)
    assert len(data) == len(read_rows(totalled, data.schema).X) == len(long)


def test_a_bad_byte_far_down_is_refused_by_fit_and_predict_alike(houses, long, load, read_rows):
    content = long.to_csv(index=False).encode()[:-300] + b"\xe9\n"
    for read in (load, lambda content: read_rows(content, load(houses).schema)):
        with pytest.raises(InputError, match=r"not all in utf-8, near .*\\xe9.*encoding"):
            read(content)


def test_gaps_in_a_file_of_one_column_stay_rows(houses, load, read_rows, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1500)
    cities = np.random.default_rng(0).choice(["Oslo", ""], 6000).tolist()
    rows = read_rows("\n".join(["city", "Oslo", *cities, "Oslo\n"]), load(houses[["city", "price"]]).schema)
    assert np.isnan(rows.X[1:-1, 0]).tolist() == [city == "" for city in cities]


def test_a_date_order_that_any_row_shows_holds_for_all(houses, long, load, read_rows):
    schema = load(houses.assign(sold=pd.to_datetime(houses["sold"]).dt.strftime("%m/%d/%Y"))).schema
    rows = read_rows(long.assign(sold=["25/01/2021"] + ["01/02/2021"] * 1999), schema)
    np.testing.assert_array_equal(rows.X[1:], schema.matrix(long.assign(sold="2021-02-01"))[1:])
    rows = read_rows(long.assign(sold=["01/02/2021"] * 1999 + ["25/01/2021"]), schema)
    np.testing.assert_array_equal(rows.X[:-1], schema.matrix(long.assign(sold="2021-02-01"))[:-1])
    with pytest.raises(InputError, match=r"'25/01/2021' in row 2000.*`date_order`"):
        read_rows(long.assign(sold=["01/25/2021"] * 1999 + ["25/01/2021"]), schema)


LATE = {
    "a decimal comma": lambda f: f.assign(**{"x[0]": ["1,250"] * 1999 + ["1,5"]}).to_csv(index=False, sep="\t"),
    "a date that has an order": lambda f: f.assign(sold=["01/01/2021"] * 1999 + ["02/03/2021"]),
    "a key": lambda f: (
        f.assign(city=[None] * 1999 + ["Oslo"]).to_json(orient="records", lines=True).replace('"city":null,', "")
    ),
    "a last cell": lambda f: (
        f.iloc[:, :-1].assign(remark=[None] * 1999 + ["old flat"]).to_csv(index=False, header=False)
    ),
    "sums with decimal commas": lambda f: pd.concat([f, f[["x[0]", "price"]].sum().to_frame().T]).to_csv(
        index=False, sep=";", decimal=","
    ),
    "Total as a level again": lambda f: (
        f.assign(city=["Total"] + ["Oslo"] * 1999).to_csv(index=False) + "Total,,5,1,,,,9\n"
    ),
    "notes longer than a block": lambda f: f.to_csv(index=False) + "Source: the land registry, by post\n" * 900,
}


@pytest.mark.parametrize("late", LATE)
def test_what_only_the_end_shows_is_read_as_in_a_short_file(late, houses, long, load, read_rows, monkeypatch):
    schema = load(houses.assign(sold=pd.to_datetime(houses["sold"]).dt.strftime("%m/%d/%Y"))).schema
    streamed = read_rows(content := LATE[late](long), schema)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 10**7)
    whole = read_rows(content, schema)
    assert whole.blocks == 1 < streamed.blocks
    assert len(whole.X) == len(long) + late.startswith("Total")
    np.testing.assert_array_equal(streamed.X, whole.X)


@pytest.mark.parametrize("row", [900, 1999])
def test_points_in_one_block_and_decimal_commas_in_another_stop_the_run(row, houses, long, load, read_rows):
    schema, cells = load(houses).schema, ["1.250"] * 2000
    cells[row] = "1.234,5"
    with pytest.raises(InputError, match=r"'x\[0\]' has decimal commas.*decimal"):
        read_rows(long.assign(**{"x[0]": cells}), schema)
    X = read_rows(long.assign(**{"x[0]": cells}), schema, decimal=",").X
    assert set(X[:, schema.sources.index("x[0]")]) == {1250, 1234.5}


def test_rows_and_lines_are_counted_from_the_top_of_the_file(houses, long, load, read_rows):
    schema = load(houses).schema
    with pytest.raises(InputError, match="'lots' in row 1701"):
        read_rows(long.assign(**{"x[0]": long["x[0]"].astype(object).mask(long.index == 1700, "lots")}), schema)
    lines = long.to_csv(index=False).splitlines()
    lines[1500] += ",surplus"
    with pytest.raises(InputError, match="Line 1501 has 9 cells"):
        read_rows("\n".join(lines), schema)


def test_a_note_is_given_once_with_its_rows_and_its_repeats_are_counted(houses, long, load, read_rows):
    notes = read_rows(long.assign(city=long["city"].mask(long.index >= 900, "Rome")), load(houses).schema).notes
    assert len(notes) == 2
    assert notes[0].startswith("Rows ")
    assert "'Rome' in row 901" in notes[0]
    assert "more notes" in notes[1]


def test_a_footer_and_a_late_accent_are_read(houses, long, load, read_rows):
    schema = load(houses).schema
    plain = long.assign(city=["Oslo"] * 1999 + ["Zürich"]).rename(columns={"area, m²": "area, m2"})
    rows = read_rows(plain.to_csv(index=False).encode("cp1252"), schema)
    np.testing.assert_array_equal(rows.X, schema.matrix(plain))
    assert any("cp1252" in note for note in rows.notes)
    assert len(read_rows(long, schema, footer=3).X) == 1997
