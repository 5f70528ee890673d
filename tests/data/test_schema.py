"""The matrix is the same whichever way the rows arrive."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.schema import Schema


@pytest.fixture
def gappy(houses):
    houses = houses.convert_dtypes().astype({"city": "category"})
    for row, name in enumerate(houses.columns[:-1]):
        houses.loc[row, name] = None
    return houses


def by_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


def by_json(frame):
    return json.loads(frame.to_json(orient="records"))


@pytest.mark.parametrize("carry", [lambda f: f, by_csv, by_json, lambda f: pd.DataFrame(by_json(f))])
def test_rows_encode_the_same_by_any_route_alone_or_together(carry, gappy, load):
    data = load(gappy)
    schema = Schema.from_dict(json.loads(json.dumps(data.schema.to_saved("skops"), allow_nan=False)))
    assert schema == data.schema
    np.testing.assert_array_equal(schema.matrix(carry(gappy)), data.X)
    for row in range(10):
        np.testing.assert_array_equal(schema.matrix(carry(gappy[row : row + 1])), data.X[[row]])


def test_columns_align_by_name_and_the_input_is_untouched(houses, load):
    data = load(houses)
    frame = houses[houses.columns[::-1]].rename(columns={"city": " CITY"}).assign(extra=1)
    before = frame.copy()
    np.testing.assert_array_equal(data.schema.matrix(frame), data.X)
    pd.testing.assert_frame_equal(frame, before)
    np.testing.assert_array_equal(data.schema.matrix(houses.to_numpy()), data.X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.rename(columns={"city": "citty"}), "'city'.*Did you mean 'citty'"),
        (lambda f: f.assign(**{"x[0]": "much"}), r"'x\[0\]' holds 'much' in row 1"),
        (lambda f: f.assign(**{"x[0]": "5%"}), r"'x\[0\]' holds '5%'"),
        (lambda f: f.assign(**{"x[0]": [[1]] * len(f)}), r"'x\[0\]' holds '\[1\]'"),
        (lambda f: f.assign(sold="01/02/03"), "'sold' holds '01/02/03'"),
        (lambda f: f.to_numpy()[:, :3], "3 columns"),
        (lambda f: [1, 2, 3], "rows and columns"),
        (lambda f: {"city": ["a"], "sold": []}, "same number"),
    ],
)
def test_bad_rows_are_refused_by_column_and_value(change, message, houses, load):
    with pytest.raises(InputError, match=message):
        load(houses).schema.matrix(change(houses))


def test_levels_are_frozen_and_unseen_ones_share_the_next_code():
    schema = dataset_from_arrays(pd.DataFrame({"c": list("abc")}), [1, 2, 3], task="regression").schema
    np.testing.assert_array_equal(schema.matrix({"c": ["c", "z", " C"]})[:, 0], [2, 3, 2])
    assert schema.cardinalities.tolist() == [3]


def test_a_number_finds_its_code_only_where_that_is_unambiguous():
    codes = pd.DataFrame({"c": ["007", "01", "001"]})
    schema = dataset_from_arrays(codes, [1, 2, 3], task="regression").schema
    np.testing.assert_array_equal(schema.matrix({"c": [7, 7.0, "1", "01"]})[:, 0], [1, 1, 3, 2])
    with pytest.raises(InputError, match=r"'c' holds '1' in row 2.*'001' and '01'.*as text"):
        schema.matrix({"c": [7, 1]})


@pytest.mark.parametrize("levels", [["NA", "US", "DE"], ["None", "Mild", "Severe"]])
def test_a_level_that_pandas_takes_for_missing_still_encodes_the_same(levels, houses, load):
    houses["city"] = np.resize(levels, len(houses))
    data = load(houses)
    assert set(data.schema.columns[0].levels) == set(levels)
    np.testing.assert_array_equal(data.schema.matrix(by_csv(houses)), data.X)


def test_dates_arrive_as_trained_as_iso_as_datetimes_or_as_milliseconds(houses, load):
    schema = load(houses.assign(sold=pd.to_datetime(houses["sold"]).dt.strftime("%d/%m/%Y"))).schema
    stamp = pd.Timestamp("2021-02-01")
    spellings = ["01/02/2021", "2021-02-01", "2021-02-01T00:00:00Z", stamp, stamp.date(), 1612137600000]
    matrix = schema.matrix(houses[:6].assign(sold=pd.Series(spellings, dtype=object)))
    assert matrix[:, 1:6].tolist() == [[18659, 2, 1, 0, 32]] * 6


def test_infinities_and_the_users_codes_are_missing(houses):
    houses.loc[:1, "x[0]"] = [np.inf, -200]
    data = load_dataset(houses, "price", DataOptions(missing=("-200",)))
    assert np.isnan(data.X[:, data.schema.sources.index("x[0]")]).sum() == 2
    assert any("Infinite" in note for note in data.notes)
    for frame in (houses, houses.astype(str)):
        np.testing.assert_array_equal(data.schema.matrix(frame), data.X)


def test_plain_numbers_are_copied_from_any_container():
    X = np.array([[1.0, 0.0], [0.0, np.inf], [2.0, 3.0]])
    schema = dataset_from_arrays(X, [1, 2, 3], task="regression").schema
    for data in (X, X.tolist(), sparse.csr_matrix(X), pd.DataFrame(X), pd.DataFrame(X, columns=["b", "a"])):
        np.testing.assert_array_equal(schema.matrix(data), [[1, 0], [0, np.nan], [2, 3]])
    assert np.isinf(X[1, 1])


def test_the_example_is_made_up_and_accepted(houses, load):
    schema = load(houses).schema
    example = schema.example()
    matrix = schema.matrix(json.loads(json.dumps(example.to_dict("records"))))
    assert not np.isnan(matrix[:, schema.cardinalities >= 0]).any()
    assert not example["remark"].isin(houses["remark"]).any()
    assert schema.matrix(houses[:0]).shape == (0, len(schema.sources))
