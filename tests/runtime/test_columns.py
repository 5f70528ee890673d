"""How new rows' cells are read: new levels, markers of a gap, and codes that are whole numbers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tailwise.runtime import storage
from tailwise.runtime.inputs.columns import Category, Date
from tailwise.runtime.inputs.schema import Schema

NAN = np.nan


def read(schema, cells):
    return schema.matrix({"c": cells})[:, 0]


def saved(schema, folder):
    storage.save(schema, folder / "schema.zip")
    return storage.load(folder / "schema.zip")


def test_a_new_level_has_its_own_code_and_markers_stay_missing(tmp_path):
    schema = saved(Schema([Category("c", ("-999", "pending"), ("a", "b"))]), tmp_path)
    cells = ["b", "z", 7, "", None, " N/A", "None", "Pending", -999.0, "-999.0"]
    expected = [1, 2, 2, *[NAN] * 7]
    np.testing.assert_array_equal(read(schema, cells), expected)
    np.testing.assert_array_equal([read(schema, [cell])[0] for cell in cells], expected)


def test_whole_number_levels_match_however_they_arrive():
    schema = Schema([Category("c", levels=("10115", "80331"))])
    codes = [80331, 10115, 20095]
    text = pd.read_csv(io.StringIO("c,d\n80331,1\n10115,1\n20095,1\n,1\n"))
    for data in (
        *(np.array(codes, kind)[:, None] for kind in (np.int32, np.uint64, np.float32, np.float64, str, object)),
        *(pd.DataFrame({"c": codes}, dtype=kind) for kind in ("Int64", "Float64", "category", "int64[pyarrow]")),
        [{"c": 80331.0}, {"c": " 10115.0"}, {"c": "20095"}],
        text[:3],
    ):
        assert schema.matrix(data)[:, 0].tolist() == [1, 0, 2]
    assert np.isnan(schema.matrix(text)[3, 0])


@pytest.mark.parametrize(
    ("order", "cells"),
    [
        ("iso", ["9999-12-31", "1900-01-01T00:00:00", "2021-02-01"]),
        ("iso", [253402214400000, -2208988800000, 1612137600000]),
        ("dmy", ["31/12/9999", "1 Jan 1900", "01/02/2021"]),
        ("dmy", np.array(["9999-12-31", "1900-01-01", "2021-02-01"], "datetime64[s]")),
        ("spreadsheet days", np.array([2958465, 2, 44228])),
        ("Unix seconds", [253402214400, "1900-01-01", 1612137600]),
    ],
)
def test_a_date_that_marks_a_gap_does_so_in_any_spelling(order, cells):
    schema = Schema([Date("c", ("9999-12-31", "1900-01-01"), order)])
    np.testing.assert_array_equal(read(schema, cells), [NAN, NAN, 18659])


def test_a_schema_of_the_first_release_reads_as_it_did_also_once_saved_again(tmp_path):
    assert storage.load(Path(__file__).with_name("kept") / "regression-1.zip").schema.legacy
    levels, dates = (
        saved(Schema.from_dict(Schema([column]).to_dict()), tmp_path)
        for column in (Category("c", levels=("a",)), Date("c", ("1900-01-01",), "dmy"))
    )
    np.testing.assert_array_equal(read(levels, ["a", "z"]), [0, NAN])
    np.testing.assert_array_equal(read(dates, ["1900-01-01", "01/01/1900"]), [NAN, -25567])
