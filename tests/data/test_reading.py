"""Files that are odd, ambiguous, broken or too large."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.files import limits
from tailwise.files.options import ReadOptions
from tailwise.files.reading import read_table
from tailwise.files.table import ReadHints, cell_at
from tailwise.runtime.errors import InputError


@pytest.fixture
def read(save):
    def read(content, name="table.csv", **options):
        return read_table(save(content, name), ReadHints(ReadOptions(**options)))

    return read


def cells(table, name):
    return [cell_at(table.columns[table.names.index(name)], row) for row in range(len(table))]


def rows(pattern, count=25):
    return "".join(pattern.format(at, at * 7 % 12 + 1, at * 5 % 12 + 1) + "\n" for at in range(count))


def test_open_day_and_month_stop_with_the_option_that_settles_them(load):
    content = "day,price\n" + rows("{1}/{2}/2020,{0}")
    with pytest.raises(InputError, match=r"'day'.*'8/6/2020' in row 2.*`date_order='dmy'` or `date_order='mdy'`"):
        load(content)
    assert load(content, date_order="dmy").X[1, 1] == 6
    assert load(content, date_order="mdy").X[1, 1] == 8


def test_another_column_settles_the_order_of_dates(load):
    assert load("day,other,price\n" + rows("{1}/{2}/2020,25/{2}/2020,{0}")).X[1, 1] == 6


def test_an_open_decimal_mark_stops_with_the_option_that_settles_it(load):
    content = "size;price\n" + rows("{1},250;{0}")
    with pytest.raises(InputError, match=r"'size'.*`decimal`"):
        load(content)
    assert load(content, decimal=",").X[0, 0] == 1.25
    assert load(content, thousands=",").X[0, 0] == 1250


def test_another_column_settles_the_decimal_mark(load):
    assert load("size;price\n" + rows("{1}.250;{0},5")).X[0, 0] == 1250
    assert load("size;price\n" + rows("{1}.250;{0}.5")).X[0, 0] == 1.25


def test_a_decimal_option_that_the_cells_contradict_is_refused(load):
    with pytest.raises(InputError, match="'size' has a point as its decimal mark"):
        load("size;price\n" + rows("{1}.5;{0}"), decimal=",")


def test_mixed_spellings_in_a_column_are_refused(load):
    with pytest.raises(InputError, match=r"'1,5' in row 26"):
        load("size,price\n" + rows("{1}.5,{0}") + '"1,5",3\n')
    with pytest.raises(InputError, match=r"'1/31/2020' in row 26"):
        load("day,price\n" + rows("25/{1}/2020,{0}") + "1/31/2020,3\n")


def test_oddities_far_below_the_first_rows_are_seen(load):
    data = load("code,size,count,price\n" + rows("1{1},{2}.5,{1},{0}", 400) + "007,$3.5,2.5,9\n")
    assert "007" in data.schema.columns[0].levels
    assert data.X[-1, 1:].tolist() == [3.5, 2.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 has 3 cells"),
        ("a,b\n1,5,2\n3,25,4\n8,5,9\n", "Line 2 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,z\n', "Line 3 has a quote"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "Line 3 has fewer"),
        (gzip.compress(b"a,b\n1,2\n" * 50, mtime=0)[:-12], "cannot be read"),
        (b"PAR1 and no more", "Parquet"),
        (b"\xd0\xcf\x11\xe0 and no more", "workbook"),
        (b"\x89PNG" + bytes(100), "not text, Parquet or Excel"),
        ("a,b\n1,x\ud83d\n2,y\n".encode("utf-16", "surrogatepass"), "not all in utf-16"),
        ("<!DOCTYPE html><p>Not found", "HTML"),
        ('{"a": 1}\n{"a": }\n', "Line 2"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "Line 4"),
        ("@relation r\n@attribute a real\n@data\n{3 1}\n", "Line 4"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_or_target_gets_the_near_name(houses, save, tmp_path):
    path = save(houses, "houses.csv")
    with pytest.raises(InputError, match=r"Did you mean 'houses\.csv'"):
        load_dataset(tmp_path / "house.csv", "price", DataOptions())
    with pytest.raises(InputError, match="Did you mean 'price'"):
        load_dataset(path, "prize", DataOptions())


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("a,a,,a.1\n1,2,3,4\n", ["a", "a.2", "Unnamed: 2", "a.1"], 1),
        ("land,2019,2020,2021\nx,5,9,2\ny,7,1,1\nz,3,3,8\n", ["land", "2019", "2020", "2021"], 3),
        ("0,1,2\n0.5,9,2\n7,1,1\n3,3,8\n", ["0", "1", "2"], 3),
        ("colour,size\nred,big\nblue,big\nred,small\n", ["colour", "size"], 3),
        ("red,big\nblue,big\nred,small\n", ["column_1", "column_2"], 3),
        ("?,x,1\n2,y,5\n3,x,4\n", ["column_1", "column_2", "column_3"], 3),
        ("id,Size,\n,width,height\n5,2,3\n9,4,4\n", ["id", "width", "height"], 2),
        ("# x y\n1.5 2\n3 4\n5 7\n", ["x", "y"], 3),
        ("a\n1\n\n3\n", ["a"], 3),
    ],
)
def test_headers(content, names, count, read):
    table = read(content)
    assert (table.names, len(table)) == (names, count)


def test_every_guess_about_the_layout_can_be_overridden(read):
    assert read("1,2\n3,4\n5,6\n", header=1).names == ["1", "2"]
    assert len(read("a,b\n3,4\n", header=0)) == 2
    assert read("a:b\n3:4\n", separator=":").names == ["a", "b"]
    assert read("цена,b\n3,4\n".encode("cp1251"), encoding="cp1251").names[0] == "цена"
    total = "a,b\nx,1\ny,2\nx,4\nTotal,7\n"
    assert [len(read(total, footer=footer)) for footer in (None, 0, 2)] == [3, 4, 2]


@pytest.mark.parametrize(
    ("encoding", "words", "told"),
    [
        ("cp1252", "Jyväskylä Äänekoski Töölö", True),
        ("cp1252", "£1.50 £20 12€", True),
        ("utf-8", "Москва 東京 ★", True),
        ("utf-32", "Москва 東京 ★", True),
        ("cp1252", "é à Ø", True),
        ("cp1252", "äöü ÄÖÜ éèê", True),
        ("utf-8", "✓ ✗", True),
        ("utf-8", "≥ →", True),
        ("utf-16-be", "é à Ø", True),
        ("cp1250", "Šťáhlavy Plzeň", False),
        ("shift_jis", "東京 大阪 さいたま", False),
        ("cp1250", "Wrocław Gdańsk", False),
        ("cp1251", "Омск Тула", False),
        ("cp1253", "Αθήνα Πάτρα", False),
        ("gbk", "北京 上海", False),
        ("cp949", "서울 부산", False),
        ("cp1252", "€ €€€€ m³h créée hääyö SÃO", True),
    ],
)
def test_an_encoding_is_told_or_else_asked_for(encoding, words, told, read):
    column = words.split() * 200
    content = ("place,y\n" + "".join(f"{word},{at}\n" for at, word in enumerate(column))).encode(encoding)
    if not told:
        with pytest.raises(InputError, match=r"Give its \S*encoding"):
            read(content)
    assert cells(read(content, encoding=None if told else encoding), "place") == column


def test_the_letters_of_a_guessed_encoding_are_shown(read):
    (note,) = read(("town,y\n" + rows("Gdańsk,{0}")).encode("cp1250")).notes.sentences()
    assert "'Gdañsk'" in note
    assert "cp1250" in note


def test_one_bad_byte_does_not_turn_utf8_into_other_letters(read):
    with pytest.raises(InputError, match=r"Give its \S*encoding"):
        read("town,y\nSète,1\n".encode() + b"Caf\xe9,2\n")


@pytest.mark.parametrize("content", [b"\xef\xbb\xbftown,y\nS\xe8te,1\n", b"town,y\nS\xc3\xa8te,1\0\n"])
def test_a_stray_mark_or_nul_does_not_change_the_encoding(content, read):
    assert cells(read(content), "town") == ["Sète"]


def test_a_last_row_that_only_sounds_like_a_total_stays(read):
    assert len(read("firm,sales\nShell,1\nBP,2\nEni,4\nTotal,3\n")) == 4


def test_short_rows_and_cells_of_many_lines_are_noted(read):
    table = read('a,b,c\n1,"x\ny",3\n4,z\n5,z,6\n')
    assert cells(table, "b") == ["x\ny", "z", "z"]
    assert cells(table, "c") == [3, "", 6]
    assert [note[-7:] for note in table.notes.sentences()] == ["line 2.", "line 4."]


def test_arff_dense_and_sparse_agree(read):
    head = "% note\n@RELATION r\n@attribute 'the size' REAL\n@attribute kind {'a, b', c}\n@attribute n {0,1}\n"
    for body in ("1.5,'a, b',0 % first\n?,c,1\n0,c,0\n", "{0 1.5, 1 'a, b'}\n{0 ?,1 c,2 1}\n{1 c}\n"):
        table = read(f"{head}@data\n{body}")
        assert cells(table, "the size") == [1.5, "", 0]
        assert cells(table, "kind") == ["a, b", "c", "c"]
        assert cells(table, "n") == ["0", "1", "0"]
        assert table.nominal == {"kind", "n"}


def test_json_keys_may_be_nested_absent_or_in_another_case(read):
    table = read('{"a": 1, "b": {"c": "x"}}\n{"A": 2}\n')
    assert (cells(table, "a"), cells(table, "b.c")) == ([1, 2], ["x", ""])


def test_a_sheet_is_chosen_by_name_or_number(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        for name in ("May", "June"):
            pd.DataFrame({name: [1, 2], "b": [3, 4]}).to_excel(writer, sheet_name=name, index=False)
    chosen = [read_table(path, ReadHints(ReadOptions(sheet=sheet))).names[0] for sheet in (None, "june", "2")]
    assert chosen == ["May", "June", "June"]
    with pytest.raises(InputError, match="Did you mean 'June'"):
        read_table(path, ReadHints(ReadOptions(sheet="Juni")))


@pytest.mark.parametrize(
    ("limit", "word"),
    [
        ("MAX_ROWS", "rows"),
        ("MAX_COLUMNS", "columns"),
        ("MAX_CELLS", "cells"),
        ("MAX_CELL_LENGTH", "characters"),
        ("MAX_BYTES", "bytes"),
    ],
)
def test_limits(limit, word, houses, read, monkeypatch):
    before = csv.field_size_limit()
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match=rf"{word}.*limit"):
        read(houses)
    assert csv.field_size_limit() == before


def test_a_long_file_is_read_on_threads_to_the_same_numbers(load):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"n": rng.integers(0, 99, 110_000), "kind": rng.choice(["b", "a"], 110_000)})
    frame["price"] = rng.normal(size=len(frame)).round(3)
    data = load(frame)
    np.testing.assert_array_equal(data.X, np.column_stack([frame["n"], frame["kind"] == "b"]))


def test_damaged_files_give_a_dataset_or_an_input_error(houses, load):
    rng = np.random.default_rng(0)
    clean = houses.to_csv(index=False).encode()
    loaded = 0
    for _ in range(60):
        damaged = bytearray(clean)
        for at in rng.integers(0, len(clean), 3):
            damaged[at] = rng.choice(list(b'",;\n\r\t .-\x00\xff#'))
        try:
            data = load(bytes(damaged))
        except InputError:
            continue
        loaded += 1
        assert np.isin(data.y, houses["price"]).mean() > 0.9
    assert loaded > 10
