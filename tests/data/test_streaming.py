"""What can go wrong only where one block of a long file meets the next."""

import numpy as np
import pandas as pd
import pytest

from tailwise import InputError
from tailwise.data import streaming
from tailwise.files.pieces import whole_rows


@pytest.fixture
def long(houses, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 16_000)
    return houses.sample(2000, replace=True, random_state=0, ignore_index=True)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quoted_line_breaks_and_stray_quotes_do_not_move_a_row(ending, houses, long, load, read_rows):
    ids = [f'no. {at}\n"next, line"\n' if at % 3 else f"{at} inch" for at in range(len(long))]
    text = long.assign(id=ids).to_csv(index=False, lineterminator=ending).replace(" inch", '" wide')
    rows = read_rows(text, load(houses).schema, ["id"])
    assert rows.carried["id"] == [cell.replace(" inch", '" wide') for cell in ids]
    assert rows.blocks > 5


@pytest.mark.parametrize("seed", range(3))
def test_wherever_a_piece_stops_its_block_ends_with_the_last_whole_row(seed):
    cells = ["7", "", '5" wide', '"a,b"', '"two\nlines"', '"say ""hi""\n"', ' "padded"']
    rng = np.random.default_rng(seed)
    rows = [",".join(rng.choice(cells, 3)).encode() + b"\n" for _ in range(12)]
    text, ends = b"".join(rows), np.cumsum([len(row) for row in rows])
    for stop in range(ends[0], len(text)):
        end = ends[ends <= stop][-1]
        assert next(whole_rows([text[:stop], b"", text[stop:], b""], ",")) == text[:end]


def test_gaps_in_a_file_of_one_column_stay_rows(houses, load, read_rows, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 1500)
    cities = np.random.default_rng(0).choice(["Oslo", ""], 6000).tolist()
    rows = read_rows("\n".join(["city", "Oslo", *cities, "Oslo\n"]), load(houses[["city", "price"]]).schema)
    assert np.isnan(rows.X[1:-1, 0]).tolist() == [city == "" for city in cities]


def test_a_date_order_that_early_rows_show_holds_for_later_ones(houses, long, load, read_rows):
    schema = load(houses.assign(sold=pd.to_datetime(houses["sold"]).dt.strftime("%m/%d/%Y"))).schema
    rows = read_rows(long.assign(sold=["25/01/2021"] + ["01/02/2021"] * 1999), schema)
    np.testing.assert_array_equal(rows.X[1:], schema.matrix(long.assign(sold="2021-02-01"))[1:])
    with pytest.raises(InputError, match=r"'25/01/2021' in row 2000.*--date-order"):
        read_rows(long.assign(sold=["01/02/2021"] * 1999 + ["25/01/2021"]), schema)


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
