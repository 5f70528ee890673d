"""Kinds, targets, roles, and what is set aside."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.loading import load_dataset, load_like
from tailwise.data.options import DataOptions
from tailwise.runtime.errors import InputError


def cycle(*values):
    return np.resize(np.array(values, dtype=object), 40)


def noted(data, *words):
    return any(all(word in note for word in words) for note in data.notes)


@pytest.mark.parametrize(
    ("cells", "kind", "missing"),
    [
        (cycle("NA", "US", "DE", "FR"), "category", 0),
        (cycle("NA", "red", "blue", "?"), "category", 20),
        (cycle("NA", "YES", "NO", "NO"), "category", 10),
        (cycle("+", "-"), "category", 0),
        (cycle("Na", "K", "Cl"), "category", 0),
        (cycle(1, 2, 3, "4+"), "category", 0),
        (cycle("1.2.10", "1.3.11"), "category", 0),
        (cycle("x", None), "category", 20),
        (cycle(1.5, "-", "n/a", 2.5), "number", 20),
        ([*range(100, 139), "oops"], "number", 1),
        (cycle("18.00.00", "19.30.00"), "date", 0),
        (cycle("Jan 2020", "Feb 2021"), "date", 0),
        (np.arange(1980, 2020), "number", 0),
    ],
)
def test_kinds(cells, kind, missing, houses, load, read_rows):
    houses["city"] = cells
    data = load(houses)
    column = data.schema.columns[0]
    assert (column.name, column.kind, np.isnan(data.X[:, 0]).sum()) == ("city", kind, missing)
    np.testing.assert_array_equal(read_rows(houses, data.schema).X, data.X)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", np.arange(1, 41), "row numbers"),
        ("customerId", np.arange(40)[::-1] * 17 + 5000, "ids"),
        ("ticket", [f"T{n}x" for n in range(40)], "ids"),
        ("site", "A", "constant"),
        ("later", None, "empty"),
    ],
)
def test_useless_columns_are_set_aside_with_a_note_unless_kept(name, cells, reason, houses, load):
    houses[name] = cells
    data = load(houses)
    assert name not in data.schema.names
    assert noted(data, reason, repr(name))
    assert name in load(houses, keep=(name,)).schema.names


def test_kinds_and_markers_can_be_overridden(houses, load):
    houses["city"] = cycle("NA", "red", "Red")
    houses["serial"] = np.arange(40) * 3 + 44197
    data = load(
        houses,
        categorical=("x[0]",),
        numeric=("code",),
        date=("serial",),
        drop=("pool,remark", "area, m²"),
        text=("sold",),
        not_missing=("NA",),
        keep_case=("city",),
    )
    kinds = {"city": "category", "sold": "text", "x[0]": "category", "code": "number", "serial": "date"}
    assert {column.name: column.kind for column in data.schema.columns} == kinds
    assert data.schema.columns[0].levels == ("NA", "Red", "red")
    assert data.X[0, -5:-2].tolist() == [18628, 1, 1]
    np.testing.assert_array_equal(data.schema.matrix(houses), data.X)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (cycle(3, 4, 5, 6), None),
        (cycle(1, 0), [0, 1]),
        (cycle(True, False), [False, True]),
        (cycle("good", "Bad", "good", "GOOD "), ["Bad", "good"]),
        (cycle("01", "02", "10"), ["01", "02", "10"]),
        (cycle(">50K", "<=50K"), ["<=50K", ">50K"]),
    ],
)
def test_the_task_and_the_users_own_labels(cells, classes, houses, load, save):
    houses["price"] = cells
    for data in (load(houses), load_dataset(houses, "price", DataOptions())):
        assert noted(data, f"The task is {data.task}, because")
        assert repr(classes) == repr(None if data.classes is None else data.classes.tolist())
        np.testing.assert_array_equal(load_like(save(houses), data, DataOptions()).y, data.y)


def test_rows_with_no_target_are_counted_and_positions_stay_right(houses, load):
    houses.loc[[2, 5], "price"] = [np.nan, np.inf]
    data = load(houses)
    assert noted(data, "2 rows with no target")
    np.testing.assert_array_equal(data.y, houses["price"][data.rows])
    assert data.take(np.array([2, 4])).rows.tolist() == [3, 6]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f[:19], {}, "too few rows"),
        (lambda f: f.assign(price=3), {}, "constant"),
        (lambda f: f.assign(price="a"), {}, "one class"),
        (lambda f: f.assign(price=None), {}, "missing in every row"),
        (lambda f: f.assign(price=f["sold"]), {}, "dates"),
        (lambda f: f.assign(price=[*f["price"][1:], "ask"]), {}, "'ask' in row 40"),
        (lambda f: f.assign(price=f["city"]), {"task": "regression"}, "must be numbers"),
        (lambda f: f, {"task": "classification"}, "40 classes"),
        (lambda f: f[["price"]].assign(id=range(40)), {}, "no usable feature"),
        (lambda f: f, {"weight": "x[0]"}, "not negative"),
        (lambda f: f.assign(w=0), {"weight": "w"}, "zero in every row"),
        (lambda f: f.assign(w=cycle(1, None)), {"weight": "w"}, "first in row 2"),
        (lambda f: f, {"time_column": "city"}, "dates or numbers"),
        (lambda f: f, {"group": "price"}, "cannot be the target"),
        (lambda f: f, {"group": "city", "fold_column": "code"}, "different folds"),
        (lambda f: f, {"drop": ("cty",)}, "Did you mean 'city'"),
        (lambda f: f, {"numeric": ("city",)}, "cannot be read as numbers"),
        (lambda f: f, {"date_order": "dym"}, "Unknown date_order 'dym'"),
    ],
)
def test_bad_input_names_its_cause(change, options, message, houses, load):
    with pytest.raises(InputError, match=message):
        load(change(houses), **options)


def test_roles(houses, load):
    houses["family"] = cycle(2**62 + 1, 2**62 + 2)
    data = load(houses, group="family", time_column="sold", weight="area, m²")
    assert data.groups[:3].tolist() == [0, 1, 0]
    np.testing.assert_array_equal(data.weight, houses["area, m²"])
    np.testing.assert_array_equal(data.times, houses["sold"].to_numpy("datetime64[s]").astype(int))
    assert {"family", "sold", "area, m²"} & set(data.schema.names) == {"sold"}


def test_the_digest_follows_the_content(houses, load):
    data = load(houses)
    assert data.digest == load(houses.to_csv(index=False, sep=";")).digest
    assert data.digest != data.take(np.arange(39)).digest


def test_unit_weights_equal_no_weights():
    X, y = np.eye(3), [1, 2, 3]
    given = (None, np.ones(3))
    assert len({dataset_from_arrays(X, y, task="regression", sample_weight=w).digest for w in given}) == 1


def test_a_test_file_is_read_as_the_training_file_was(houses, load, save):
    houses["price"] = cycle("a", "b", "c")
    data = load(houses)
    test = load_like(save(houses[2:3].assign(city="Rome")), data, DataOptions())
    assert test.y.tolist() == [2]
    np.testing.assert_array_equal(test.X[0, 1:], data.X[2, 1:])
    assert noted(test, "'Rome'")
    with pytest.raises(InputError, match="no column 'w' for `weight`"):
        load_like(save(houses), data, DataOptions(weight="w"))
    with pytest.raises(InputError, match="'d' in row 1"):
        load_like(save(houses.assign(price="d")), data, DataOptions())


def test_new_rows_keep_their_other_columns_and_the_trained_date_order(houses, load, read_rows):
    schema = load(houses.assign(sold=pd.to_datetime(houses["sold"]).dt.strftime("%d/%m/%Y"))).schema
    rows = read_rows(houses[:2].assign(sold="01/02/2021", id=[8, 9]), schema, ["id"])
    assert rows.carried == {"id": ["8", "9"]}
    np.testing.assert_array_equal(rows.X, schema.matrix(houses[:2].assign(sold="2021-02-01")))


def test_a_model_of_one_feature_reads_a_file_of_one_column(houses, load, read_rows):
    schema = load(houses[["city", "price"]]).schema
    assert read_rows("city\nNew York\nNew York\nNew York\nOslo\n", schema).X[:, 0].tolist() == [0, 0, 0, 1]


def test_arrays_and_sparse_matrices_load_by_position():
    X = np.random.default_rng(0).normal(size=(30, 3))
    for source in (X, sparse.csr_array(X)):
        data = load_dataset(source, 2, DataOptions())
        np.testing.assert_array_equal(np.column_stack([data.X, data.y]), X)


def test_estimator_arguments_ignore_the_index_and_stay_unchanged(houses):
    shuffled = houses.sample(frac=1, random_state=0)
    before = shuffled.copy()
    digests = {
        dataset_from_arrays(
            f.iloc[:, :-1], f["price"], task="regression", sample_weight=f["area, m²"], groups=f["city"]
        ).digest
        for f in (shuffled, shuffled.reset_index(drop=True))
    }
    assert len(digests) == 1
    pd.testing.assert_frame_equal(shuffled, before)


def test_estimator_arguments_keep_every_column_and_row():
    X = np.column_stack([np.arange(12), np.ones(12)])
    np.testing.assert_array_equal(dataset_from_arrays(X, np.ones(12), task="regression").X, X)
    for y, message in (([np.nan] * 12, "NaN"), ([np.inf] * 12, "infinity"), ([1], "12 rows")):
        with pytest.raises(InputError, match=message):
            dataset_from_arrays(X, y, task="regression")
