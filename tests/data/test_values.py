"""What a column's cells mean: limits, durations, units, zones, lists, and values far from the training range."""

import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tailwise.data.arrays import dataset_from_arrays, vetted
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.ranges import RangeCheck
from tailwise.runtime.inputs.requests import read_csv
from tailwise.runtime.inputs.schema import Schema

NAN = np.nan


def table(cells, name="c"):
    cells = list(cells) * (1 + 39 // len(cells))
    y = np.random.default_rng(0).normal(size=len(cells))
    return pd.DataFrame({name: pd.Series(cells, dtype=object)}).assign(**{"y" if name == "c" else "c": y})


def trained(cells, **options):
    """The schema, as a saved model has it."""
    schema = load_dataset(table(cells), "y", DataOptions(keep=("c",), **options)).schema
    return Schema.from_dict(json.loads(json.dumps(schema.to_saved(""), allow_nan=False)))


def read(schema, *cells):
    return schema.matrix({"c": list(cells)})[:, 0].tolist()


def refused(schema, cell, words):
    with pytest.raises(InputError, match=f"Column 'c' holds .*{words}"):
        read(schema, cell)


@pytest.mark.parametrize("pattern", ["{}", "{} mg/L", "{}%"])
def test_limits_are_the_lowest_and_the_highest_values(pattern):
    cells = [pattern.format(cell) for cell in ["<1", *range(1, 31), "> 30"]]
    features, target = (load_dataset(table(cells, name), "y", DataOptions()) for name in "cy")
    for values in (features.X[:32, 0], target.y[:32], read(features.schema, *cells)):
        assert (np.diff(values) > 0).all()
        np.testing.assert_allclose(values, [1, *range(1, 31), 30], rtol=1e-3)


def test_a_limit_that_is_not_stated_lies_beyond_the_other_values(load, read_rows):
    frame = table(["<LOD", *map(str, range(2, 40)), None])
    data = load(frame, "y")
    assert 1.99 < data.X[0, 0] < 2
    np.testing.assert_array_equal(read_rows(frame, data.schema).X, data.X)
    assert 39 < read(data.schema, "> ULOQ")[0] < 39.01


def test_a_few_numbers_beside_limits_are_labels():
    assert trained(["<1", "1", "2", ">2"]).columns[0].kind == "category"
    assert load_dataset(table(["<5", ">=5"], "y"), "y", DataOptions()).classes.tolist() == ["<5", ">=5"]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2:08:51", "26:00:00", "0"], [7731, 93600, 0]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["4:05.5", "3:59.1"], [245.5, 239.1]),
        (["36:30", "8:15"], [131400, 29700]),
        (["45m", "1h 30m"], [2700, 5400]),
        (pd.to_timedelta([1, 36], "h"), [3600, 129600]),
    ],
)
def test_durations_are_seconds_as_a_feature_and_as_the_target(cells, seconds):
    schema = trained(cells)
    assert read(schema, *cells) == seconds
    assert load_dataset(table(cells, "y"), "y", DataOptions(task="regression")).y[: len(seconds)].tolist() == seconds
    assert dataset_from_arrays(np.eye(len(seconds)), cells, task="regression").y.tolist() == seconds
    assert not np.isnan(schema.matrix(schema.example())).any()
    refused(schema, 3600, "more than one unit")


def test_a_column_that_looked_like_times_of_day_takes_a_longer_duration():
    assert read(trained(["2:30:00", "11:00:00"]), "26:00:00", pd.Timedelta(hours=3), "PT4H") == [26, 3, 4]


def test_another_currency_or_unit_does_not_pass():
    dollars, kilos = trained(["$5", "USD 7"]), trained(["5 kg", "7 kg"])
    assert read(dollars, "US$6", 6, "6 USD") == read(kilos, "6kg", 6, "6") == [6, 6, 6]
    for cell in ("€6", "C$6", "6 CHF"):
        refused(dollars, cell, "amounts in 'USD'")
    for cell in ("$6", "6 g", "6%", pd.Timedelta(6)):
        refused(kilos, cell, "kg")
    refused(trained([0.2, 0.5]), "45%", "no percent sign")
    with pytest.raises(InputError, match="'c' mixes the currencies EUR and USD"):
        trained(["$5", "€7"])


def test_fractions_do_not_pass_for_percentages():
    whole, from_zero = (trained([f"{at}%" for at in (first, *range(1, 99))]) for first in (1, 0.01))
    assert read(whole, 45, 1, 0.45) == [45, 1, 0.45]
    assert read(whole, "0.45%") == read(from_zero, 0.45) == [0.45]
    for schema, cells in ((whole, [0.45]), (from_zero, [0.1, 0.3, 0.45, 0.6, 0.9])):
        with pytest.raises(InputError, match=r"'c' holds .* looks like a fraction"):
            read(schema, *cells)


def test_a_workbooks_numbers_are_fractions_if_they_fit_the_percentages(read_rows):
    def from_workbook(*cells):
        pd.DataFrame({"c": cells, "other": 1}).to_excel(buffer := io.BytesIO(), index=False)
        return read_rows(buffer.getvalue(), trained([f"{at}%" for at in range(100)])).X[:, 0].tolist()

    assert from_workbook(0.07, 0, "45%") == from_workbook(7, 0, 45) == [7, 0, 45]
    with pytest.raises(InputError, match=r"'c' holds '45' .* may mean 45% or 0.45%"):
        from_workbook(0.5, 1.5, 45)
    for cells in ([2.5], [0.45, 2.5, 3]):  # as a sheet keeps 250%
        with pytest.raises(InputError, match="could be fractions"):
            from_workbook(*cells)


def test_a_point_that_may_part_thousands_is_never_guessed():
    plain, grouped = trained(["1,5", "2,25"]), trained(["1.234,5", "2,25"])
    assert (read(plain, 1.125, "1,125", "1.12"), read(grouped, 1.125, "1.125")) == ([1.125, 1.125, 1.12], [1.125, 1125])
    assert plain.matrix(read_csv("c\n1.125\n\n2\n", plain))[:, 0].tolist() == pytest.approx(
        [1.125, NAN, 2], nan_ok=True
    )
    refused(plain, "1.125", "thousands or decimals")
    with pytest.raises(InputError, match=r"'c' holds '1\.125' in row 1.*Send JSON"):
        read_csv("c\n1.125\n", grouped)


@pytest.mark.parametrize("cells", [["no", "yes"], [False, True], ["N", "Y"], [0, 1], ["no", "Yes", "false", "TRUE"]])
def test_every_spelling_of_yes_and_no_agrees(cells):
    schema = trained(cells)
    assert read(schema, "yes", "true", "t", "Y", True, 1.0) == read(schema, cells[1]) * 6
    assert read(schema, "No", "FALSE", "f", "n", False, "0") == read(schema, cells[0]) * 6
    assert sorted(read(schema, *cells[:2])) == [0, 1]


def test_a_letter_among_other_levels_is_no_answer():
    assert read(trained(["F", "M"]), "false", "n") == [2, 2]


def test_a_long_code_that_has_become_a_float_is_refused():
    refused(trained([2**60 + 1, 2**60 + 2]), float(2**60), "lost the last digits")


def test_long_codes_may_be_negative(load):
    frame = table([-(2**60) - 1, -(2**60) - 2]).infer_objects()
    for data in (
        load(frame, "y"),
        load_dataset(frame, "y", DataOptions()),
        dataset_from_arrays(frame[["c"]], frame["y"], task="regression"),
    ):
        assert sorted(read(data.schema, -(2**60) - 1, str(-(2**60) - 2))) == [0, 1]
        refused(data.schema, -float(2**60), "lost the last digits")


def test_a_level_is_the_same_in_single_precision():
    schema = trained([0.1, 0.2], categorical=("c",))
    assert read(schema, float(np.float32(0.1)), float(np.float32(0.2)), 0.1001) == [*read(schema, 0.1, 0.2), 2]


def test_a_row_alone_keeps_the_spelling_of_columns_that_differed_in_training(load, read_rows):
    days = pd.date_range("2021-03-04", periods=40)
    frame = pd.DataFrame(
        {
            "sold": days.strftime("%d/%m/%Y"),
            "paid": days[::-1].strftime("%m/%d/%Y"),
            "dose": [f"{1.125 + at % 7 / 4}".replace(".", ",")[: 5 - at % 2] for at in range(40)],
            "price": np.random.default_rng(0).normal(size=40).round(2),
        }
    )
    data = load(frame, literal=True)
    for at in range(2):
        np.testing.assert_array_equal(read_rows(frame[at : at + 1], data.schema).X, data.X[[at]])


def test_times_with_a_zone_and_without_do_not_mix(load, read_rows):
    naive = pd.date_range("2023-01-01 17:00", periods=40, freq="5D")
    local, utc = naive.tz_localize("America/Los_Angeles"), naive.tz_localize("UTC")
    frames = [pd.DataFrame({"c": stamps, "price": range(40)}) for stamps in (naive, local, utc)]
    for fit in (load, lambda frame: load_dataset(frame, "price", DataOptions())):
        schemas = [fit(frame).schema for frame in frames]
        for schema, frame, words in ((schemas[0], frames[1], "with a time zone"), (schemas[1], frames[0], "with no")):
            for rows in (frame, frame[:1], frame.astype(str)):
                with pytest.raises(InputError, match=f"'c' holds .*{words}"):
                    schema.matrix(rows)
            with pytest.raises(InputError, match=f"'c' holds .*{words}"):
                read_rows(frame, schema)
        np.testing.assert_array_equal(schemas[2].matrix(frames[0]), schemas[0].matrix(frames[2]))
        assert read(schemas[1], *local.tz_convert("UTC")) == read(schemas[1], *local)
    with pytest.raises(InputError, match="Give every time its zone"):
        trained([*map(str, local), "2023-06-01 12:00"])


def test_a_small_count_is_milliseconds_only_where_it_cannot_be_seconds():
    days, stamps = (trained(pd.date_range("1950", "2000", periods=40).floor(step)) for step in ("D", "s"))
    assert read(days, 44 * 86_400_000, 0) == read(stamps, 44 * 86_400_000, 0) == [44, 0]
    assert read(stamps, 43_200_000) == [0.5]
    refused(days, 500_083_200, "not a date")
    refused(trained(pd.date_range("2020", periods=40, freq="100h")), 1_600_000_000, "not a date")
    with pytest.raises(InputError, match="may be seconds"):
        read(stamps, *range(500_000_000, 500_000_005))


def test_quarters_are_dates_unless_the_table_is_taken_literally():
    quarters = pd.period_range("2010", periods=12, freq="Q").astype(str)
    assert [trained(quarters, literal=literal).columns[0].kind for literal in (False, True)] == ["date", "category"]


def test_decimals_are_plain_numbers_and_any_label_can_be_saved():
    flags = [Decimal(0), Decimal("1.00")]
    assert repr(load_dataset(table(flags, "y"), "y", DataOptions()).classes.tolist()) == "[0, 1]"
    assert repr(dataset_from_arrays(np.eye(2), flags, task="classification").classes.tolist()) == "[0, 1]"
    for labels in ([b"a", b"b"], ["glad \ud83d", "sad"], list(pd.interval_range(0, 2))):
        json.dumps(load_dataset(table(labels, "y"), "y", DataOptions()).classes.tolist(), ensure_ascii=False).encode()


def test_lists_and_structs_become_columns_unless_an_option_names_them():
    frame = table([{"size": [1, 2], "tags": ["a"]}, {"size": [3, 5], "tags": ["b"]}, None])
    data = load_dataset(frame.assign(d=[[at, 1.0] * (at % 3) for at in range(len(frame))]), "y", DataOptions())
    assert data.schema.names == ["c.size[0]", "c.size[1]", "c.tags", "d.count", "d.mean", "d.min", "d.max"]
    np.testing.assert_array_equal(data.X[1:3], [[3, 5, 1, 2, 1, 1, 1], [NAN, NAN, NAN, 4, 1.5, 1, 2]])
    row = {"c": ['{"size": [3, 5], "tags": ["b"]}'], "d": ["[1. 1.]"]}
    for printed in (row, row | {"d": ["[np.int64(1), np.float64(1.0)]"]}):
        np.testing.assert_array_equal(data.schema.matrix(printed), data.X[[1]])
    assert load_dataset(frame, "y", DataOptions(categorical=("c",))).schema.names == ["c"]
    assert "c.size[0]" not in load_dataset(frame, "y", DataOptions(drop=("c.size[0]",))).schema.names


def test_integer_names_are_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)))
    for order in ([0, 1, 2], [2, 0, 1]):
        data = dataset_from_arrays(frame[order], frame[3], task="regression")
        for rows in (frame[[0, 1, 2]], frame[[1, 2, 0]], frame[[1, 2, 0]].rename(columns=str), data.X):
            np.testing.assert_array_equal(data.schema.matrix(rows), data.X)
        with pytest.raises(InputError, match="lacks the column '2'"):
            data.schema.matrix(frame[[0, 1, 3]])


def test_a_frames_named_index_is_a_column_where_it_is_asked_for(houses):
    indexed = houses.set_index(["sold", "price"])
    assert "sold" not in load_dataset(indexed, "price", DataOptions()).schema.names
    data = load_dataset(indexed, "price", DataOptions(time_column="sold"))
    np.testing.assert_array_equal(data.schema.matrix(houses), data.X)
    np.testing.assert_array_equal(data.schema.matrix(indexed), data.X)


@pytest.mark.parametrize(
    ("low", "high", "values", "passes"),
    [
        (20_000, 90_000, [2e6, 9e6, 0, NAN, 5e6, 3e6, 4e6], False),
        (20_000, 90_000, [200, 900, 500] * 2, False),
        (-5, 35, [270, 290, 300] * 2, False),
        (20_000, 90_000, [9e6] * 4, True),
        (20_000, 90_000, [9e6] * 20 + [50_000], True),
        (500, 900_000, [9e6] * 95 + [50_000] * 5, False),
        (500, 900_000, [9e6] * 80 + [50_000] * 20, True),
        (0, 10, [20, 30, 40] * 2, True),
        (0, 10, [-20, -1, -0.001] * 2, True),
        (1, 10, [0] * 6, True),
        (15, 35, [-2, -1.5, -1, -0.5, 1], True),
        (40.5, 40.9, [-74, -73.9] * 3, False),
        (-74, -73.9, [40.5, 40.9] * 3, False),
        (-90_000, -20_000, [-200, -900, -500] * 2, False),
        (2019, 2020, [2030, 2040, 2050] * 2, True),
    ],
)
def test_only_a_whole_column_far_out_of_range_is_refused_in_any_blocks(low, high, values, passes):
    data = dataset_from_arrays(np.linspace([low], [high], 30), np.arange(30), task="regression")
    schema, X = vetted(data, DataOptions(literal=True)).schema, np.array(values, dtype=float)[:, None]
    assert schema == data.schema
    for blocks in (1, len(X)):
        check = RangeCheck(schema)
        for block in np.split(X, blocks):
            check.add(block)
        assert (check.finding() is None) == passes
    assert RangeCheck(schema, ["x0"]).passed(X) is X


def test_ordinary_batches_of_later_rows_pass_and_the_same_in_cents_do_not():
    rng, step = np.random.default_rng(0), np.arange(1.0, 601)
    frame = pd.DataFrame(rng.lognormal(0, 3, (600, 500)) * (rng.random((600, 500)) < 0.008)).add_prefix("sparse ")
    frame = frame.assign(
        day=pd.date_range("2020", periods=600, freq="10D"),
        total=rng.exponential(size=600).cumsum(),
        growth=1.005**step,
        stock=400.5 - step,
        wealth=np.where(step == 350, 1e12, rng.pareto(1, 600)),
        income=rng.lognormal(10, 0.7, 600),
    )
    schema = vetted(dataset_from_arrays(frame[:300], step[:300], task="regression"), DataOptions(literal=True)).schema
    for rows in (frame[300:], frame[349:350], frame[347:352], frame[300:305], frame[-5:], frame[-60:]):
        assert RangeCheck(schema).passed(X := schema.matrix(rows)) is X
    with pytest.raises(InputError, match="'income' lies far outside"):
        RangeCheck(schema).passed(schema.matrix(frame[300:].assign(income=lambda at: 100 * at["income"])))
