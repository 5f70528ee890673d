"""What is inferred beyond the cells, on generated tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

from tailwise import BinnedRegressor, EvolvedClassifier
from tailwise.data.arrays import dataset_from_arrays, vetted
from tailwise.data.inspection import inspect_table
from tailwise.data.loading import load_dataset, load_for, load_like, load_test
from tailwise.data.options import DataOptions
from tailwise.data.splits import make_folds, split_holdout
from tailwise.jobs.options import fit_options
from tailwise.runtime.errors import InputError, TailwiseWarning


def plain(rows=600, seed=0, width=5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, width)).round(4)).add_prefix("x")
    return X.assign(y=50 + 5 * X["x0"] + 4 * rng.normal(size=rows))


def load(frame, target="y", **options):
    return load_dataset(frame, target, DataOptions(**options))


def split_share(data, truth):
    """The share of scored rows that have a true mate among the rows that their model learned from."""
    truth = np.asarray(truth)[data.rows]
    splits = [split_holdout(data, 0.2, 0), *make_folds(data, 3, 0)]
    return max(np.isin(truth[test], truth[train]).mean() for train, test in splits)


def repeated(frame, times):
    frame = frame.loc[frame.index.repeat(times)].sample(frac=1, random_state=0)
    return frame.reset_index(drop=True), frame.index


def noise(rows, *shape):
    return np.random.default_rng(7).normal(size=(rows, *shape))


@pytest.mark.parametrize("seed", range(4))
def test_ordinary_tables_are_left_as_they_are(seed):
    rng, frame = np.random.default_rng(seed), plain(800, seed)
    frame = frame.assign(
        age=rng.integers(18, 100, 800),
        income=np.sort(rng.lognormal(10, 0.5, 800).round()),
        price=rng.choice([199, 299, 499, 699, 999], 800),
        date=np.datetime64("2020-01-01") + np.arange(800),
        customer_id=rng.integers(0, 200, 800),
        shop=rng.integers(0, 100, 800).astype(str).astype(object) + "s",
        fahrenheit=frame["x1"].round(1) * 1.8 + 32,
        x1=frame["x1"].round(1),
    )
    frame["y"] += frame["age"] / 5 + frame["shop"].map(lambda shop: int(shop[:-1]) % 7)
    heavy = (rng.random(800) < 0.3) * rng.pareto(1.2, 800) * 1000
    for y in (frame["y"], frame["y"] > 72, heavy, rng.poisson(np.exp(frame["x0"] - 2)), (frame["y"] // 8)):
        assert load(frame.assign(y=y)).digest == load(frame.assign(y=y), literal=True).digest


def test_rows_that_coincide_by_chance_are_not_bound():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.integers(0, 4, (2000, 3))).add_prefix("x")
    effect = rng.normal(size=(4, 4, 4))[tuple(cells.to_numpy().T)]
    for y in (effect + noise(2000), effect > 0):
        assert load(cells.assign(y=y)).groups is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda f: f,
        lambda f: f.assign(y=f["y"] > 58),
        lambda f: f + 0.02 * noise(*f.shape),
        lambda f: f.assign(loaded=noise(len(f))),
        lambda f: f.assign(y=f["y"] + noise(len(f))),
    ],
    ids=["exact", "rare class", "jittered", "but for a column", "measured again"],
)
@pytest.mark.parametrize("width", [5, 30])
def test_copies_stay_on_one_side_of_every_split(spoil, width):
    frame, truth = repeated(plain(300, width=width), 3)
    assert split_share(load(spoil(frame)), truth) < 0.05
    assert split_share(load(spoil(frame), split="random"), truth) > 0.5


def test_an_oversampled_class_and_copies_across_given_groups_stay_together():
    frame = plain().assign(y=lambda f: f["y"] > 60)
    frame, truth = repeated(frame, np.where(frame["y"], 10, 1))
    assert split_share(load(frame), truth) == 0
    frame, truth = repeated(plain(300), np.arange(300) % 5 // 4 + 1)
    assert split_share(load(frame.assign(batch=np.arange(360) // 2), group="batch"), truth) == 0


def customers(name="customer_id", spell=lambda at: f"C{at:04}", rows=6):
    rng = np.random.default_rng(0)
    own = pd.DataFrame({name: [spell(at) for at in rng.permutation(150)], "age": rng.integers(18, 80, 150)})
    frame, truth = repeated(own.assign(income=rng.lognormal(10, 0.4, 150).round(), y=2 * noise(150)), rows)
    basket = rng.normal(size=len(frame))
    return frame.assign(basket=basket, y=frame["y"] + basket + rng.normal(size=len(frame)) / 2), truth


@pytest.mark.parametrize(
    ("name", "spell", "options"),
    [
        ("customer_id", str, {}),
        ("PatientNo", lambda at: 5000 + 3 * at, {}),
        ("household", lambda at: f"h{at}", {"drop": ("age", "income")}),
        ("batch_id", lambda at: f"b{at}", {"drop": ("age", "income")}),
        ("user", lambda at: f"u{at}", {"id": ("user",), "drop": ("income",)}),
        ("unnamed", str, {"drop": ("unnamed",)}),
    ],
)
def test_the_rows_of_one_subject_stay_together_and_its_name_is_no_feature(name, spell, options):
    frame, truth = customers(name, spell)
    for y in (frame["y"], frame["y"] > 2):
        data = load(frame.assign(y=y), **options)
        assert split_share(data, truth) == 0
        assert name not in data.schema.names


def test_a_shop_with_traits_of_its_own_stays_a_category():
    data = load(customers("shop")[0].astype({"shop": "category"}))
    assert data.groups is None and "shop" in data.schema.names


def series(rows=700):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    days = np.datetime64("2019-01-01") + 3 * np.arange(rows)
    return pd.DataFrame({"date": days, "x": x, "y": np.cumsum(0.5 * rng.normal(size=rows)) + x})


@pytest.mark.parametrize(
    "arrange",
    [
        lambda f: f,
        lambda f: f[::-1],
        lambda f: f.assign(y=f["y"] > f["y"].quantile(0.7)),
        lambda f: f.assign(shop=np.resize(["a", "b", "c"], len(f))).sort_values("shop", kind="stable"),
        lambda f: f.drop(columns="date").assign(day=f.index + 1),
        lambda f: f.drop(columns="date").assign(year=f["date"].dt.year, month=f["date"].dt.month),
        lambda f: f.assign(date=f["date"].astype("datetime64[s]").astype(int)).rename(columns={"date": "timestamp"}),
        lambda f: f.sample(frac=1, random_state=0),
    ],
    ids=["in order", "newest first", "classes", "panel", "day", "year and month", "clock", "shuffled"],
)
def test_a_moving_level_is_validated_forward(arrange):
    frame = arrange(series())
    data, order = load(frame), frame.index.to_numpy()
    for train, test in [split_holdout(data, 0.2, 0), *make_folds(data, 3, 0)]:
        assert order[train].max() < order[test].min()
    assert load(frame, split="random").times is None


def test_a_date_of_birth_or_a_model_year_is_no_time():
    frame = series().sample(frac=1, random_state=0)
    assert load(frame.rename(columns={"date": "birth_date"})).times is None
    assert load(frame.assign(year=1950 + frame.index // 10).drop(columns="date")).times is None


def test_folds_of_the_users_own_are_not_overruled():
    options = fit_options({"target": "y", "cv": [(np.arange(1, 700), np.arange(1))]})
    assert load_dataset(series(), "y", options).times is None


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("transaction_no", 100_001 + np.arange(600)),
        ("z", 5000 - 2 * np.arange(600)),
        ("z", np.random.default_rng(0).permutation(600) + 77),
        ("invoiceNumber", np.cumsum(np.random.default_rng(0).integers(1, 900, 600))),
        ("receipt_nr", 900 + np.arange(600) // 3),
    ],
)
def test_running_numbers_are_no_features_unless_kept(name, cells):
    frame = plain().assign(**{name: cells})
    assert name not in load(frame).schema.names
    assert inspect_table(frame, None, DataOptions())["columns"][-1]["role"] == "set aside (running numbers)"
    assert name in load(frame, keep=(name,)).schema.names


@pytest.mark.parametrize("codes", [[-999], [9999], [-200], [-999, -998], [-9999, 99999], [-99.9], [9.96921e36]])
def test_codes_for_missing_give_what_empty_cells_give(codes):
    frame = plain().add(20)
    gaps = (noise(*frame.shape) > 1.8) & (frame.columns != "x4")
    coded = frame.mask(gaps, pd.DataFrame(np.resize(codes, (6, 601)).T[:600], columns=frame.columns))
    data, empty = load(coded), load(frame.mask(gaps))
    np.testing.assert_array_equal(data.X, empty.X)
    np.testing.assert_array_equal(data.y, empty.y)
    np.testing.assert_array_equal(data.schema.matrix(coded)[data.rows], data.X)
    np.testing.assert_array_equal(load_like(coded[:100], data, DataOptions()).y, empty.y[empty.rows < 100])
    assert np.isnan(data.schema.matrix(frame[:1].assign(x4=codes[0]))[0, 4])
    assert not np.isnan(load(coded, not_missing=tuple(map(str, codes))).X).any()


def test_a_code_among_values_of_both_signs_and_among_dates():
    days = (np.datetime64("2020-01-01") + np.arange(600) * 37 % 600).astype(str)
    frame = plain().assign(balance=(3000 * noise(600)).round(2), ends=days)
    frame.loc[:29, ["balance", "ends"]] = -999, "9999-12-31"
    data = load(frame)
    assert np.isnan(data.X[:30, 5:]).all() and not np.isnan(data.X[30:]).any()
    np.testing.assert_array_equal(data.schema.matrix(frame), data.X)
    assert [column["missing"] for column in inspect_table(frame, "y", DataOptions())["columns"][-2:]] == [30, 30]


def test_a_target_that_may_be_a_code_or_a_fixed_loss_stops_the_work():
    frame = plain()
    frame.loc[:19, "y"] = -1000
    with pytest.raises(InputError, match=r"`missing=-1000`.*`not_missing=-1000`"):
        load(frame)
    assert [len(load(frame, **{name: ("-1000",)})) for name in ("missing", "not_missing")] == [580, 600]


@pytest.mark.parametrize("values", [[1e5], [-1e5], [520], [1e5, 3e4, -2e6], [1e200]])
def test_targets_that_the_tail_cannot_explain_are_set_aside(values):
    frame = plain(1000)
    frame.loc[: len(values) - 1, "y"] = values
    assert load(frame).rows.tolist() == list(range(len(values), 1000))
    assert len(load(frame, keep_outliers=True)) == 1000


@pytest.mark.parametrize(
    "draw",
    [lambda rng: rng.pareto(1.1, 500), lambda rng: rng.lognormal(0, 2.5, 500), lambda rng: rng.standard_t(1.5, 500)],
)
def test_heavy_tails_keep_their_rows(draw):
    frame = plain(500)[["x0"]]
    lost = [len(load(frame.assign(y=draw(np.random.default_rng(seed))), split="random")) < 500 for seed in range(100)]
    assert sum(lost) <= 1


def test_a_large_target_with_a_cause_or_with_company_is_kept():
    frame = plain(1000)
    insured = frame.assign(x0=frame["x0"].mask(frame.index == 0, 2e4), y=frame["y"].mask(frame.index == 0, 1e5))
    flooded = frame.assign(flood=frame.index < 3, y=frame["y"].mask(frame.index < 3, 1e5 + frame["x1"]))
    mixture = frame.assign(y=frame["y"].mask(frame.index < 10, 1e5 + 1e4 * frame["x1"]))
    assert [len(load(rows)) for rows in (insured, flooded, mixture)] == [1000] * 3
    fleet = frame.assign(years=np.where(frame.index == 0, 2000, 1.0), y=insured["y"])
    assert len(load(fleet, exposure="years")) == 1000


@pytest.mark.parametrize("zeros", [0.8, 0])
def test_a_recovery_counts_as_zero_in_training_and_test_rows(zeros):
    rng = np.random.default_rng(0)
    frame = plain().assign(y=(rng.random(600) >= zeros) * rng.lognormal(7, 1, 600))
    frame.loc[17, "y"] = -35
    data = load(frame)
    np.testing.assert_array_equal(data.y, frame["y"].clip(0))
    np.testing.assert_array_equal(load_like(frame, data, DataOptions()).y, data.y)
    assert load(frame, keep_outliers=True).y.min() == -35


def test_recoveries_that_would_move_the_total_stop_the_work():
    frame = plain().assign(y=(noise(600) > 0.8) * np.linspace(500, 1500, 600))
    frame.loc[:2, "y"] = -4321
    with pytest.raises(InputError, match="`keep_outliers`"):
        load(frame)


@pytest.mark.parametrize(
    ("usual", "stray"), [((0, 1), 9), ((0, 1), 2), ((1, 2), 0), ((0, 1), 0.5), (("no", "yes"), "yse")]
)
def test_a_stray_cell_does_not_change_the_job(usual, stray):
    frame = plain()
    y = [stray, *np.where(frame["y"] > 55, *usual[::-1]).tolist()[1:]]
    with pytest.raises(InputError, match=r"row 1\..*`task="):
        load(frame.assign(y=y))
    assert len(load(frame.assign(y=y), missing=(str(stray),)).classes) == 2


def test_a_usual_code_leaves_two_classes_and_a_rare_count_stays_a_count():
    frame = plain(3000)
    assert load(frame.assign(y=(frame["y"] > 55).astype(int).mask(frame.index == 5, -999))).classes.tolist() == [0, 1]
    assert load(frame.assign(y=np.random.default_rng(0).poisson(0.07, 3000))).task == "regression"


@pytest.mark.parametrize("seed", range(3))
def test_codes_are_classes_unless_the_features_follow_their_order(seed):
    rng, frame = np.random.default_rng(seed), plain(1500, seed)
    label = rng.choice(5, 1500, p=[0.7, 0.12, 0.08, 0.06, 0.04])
    coded = frame.drop(columns="y").add(2 * np.eye(5)[label]).assign(y=10 * label)
    assert load(coded).classes.tolist() == [0, 10, 20, 30, 40]
    assert load_dataset(coded, "y", fit_options({"target": "y", "metric": "mae"})).task == "regression"
    grades = frame.assign(y=np.digitize(frame["y"], [42, 48, 53, 58]))
    assert load(grades).task == "regression"
    assert load(grades.rename(columns={"y": "label"}), "label").task == "classification"


@pytest.mark.parametrize("name", ["postcode", "z"])
def test_integer_codes_are_categories_and_quantities_are_not(name):
    rng, frame = np.random.default_rng(0), plain(3000)
    codes, at = rng.choice(90_000, 300, replace=False) + 10_000, rng.integers(0, 300, 3000)
    coded = frame.assign(**{name: codes[at]}, y=frame["y"] + 8 * noise(300)[at])
    for rows in (coded, coded.assign(y=coded["y"] > 60)):
        data = load(rows)
        assert data.digest == load(rows, categorical=(name,)).digest
        np.testing.assert_array_equal(data.schema.matrix(rows), data.X)
    assert load(coded, numeric=(name,)).schema.columns[-1].kind == "number"
    assert load(coded.assign(y=frame["y"] + codes[at] / 3000)).schema.columns[-1].kind == "number"


def test_test_rows_that_were_trained_on_are_not_scored():
    frame, options = plain(), DataOptions()
    assert load_test(frame[350:], load(frame[:400]), options).rows.tolist() == list(range(50, 250))
    with pytest.raises(InputError, match="copies of 100 rows"):
        load_test(frame[:100], load(frame), options)
    flags = (frame > frame.median()).astype(int)
    assert len(load_test(flags[400:], load(flags[:400]), options)) == 200


def test_an_estimators_arguments_are_vetted_alike():
    frame, truth = customers()
    frame = frame.assign(serial=np.arange(900) + 500, basket=frame["basket"].mask(frame.index < 20, -999))
    frame.loc[899, "y"] = 1e6
    given = dataset_from_arrays(frame.drop(columns="y"), frame["y"], task="regression")
    data = vetted(given, DataOptions())
    assert data.schema.names == ["age", "income", "basket"] and split_share(data, truth) == 0
    for X in (frame, frame.drop(columns="y").to_numpy()):
        np.testing.assert_array_equal(data.schema.matrix(X)[:899], data.X)
    assert all("--" not in note and "literal=True" in note for note in data.notes)


def test_the_methods_by_themselves_are_not_flattered_by_copies():
    X, y = np.tile(noise(150, 4), (4, 1)), np.tile(np.random.default_rng(5).normal(size=150), 4)
    memory = {"regressor": "extra_trees", "max_bins": 1, "cv": 3}
    assert BinnedRegressor(**memory, literal=True).fit(X, y).scores_["r2"] > 0.5
    with pytest.warns(TailwiseWarning, match="Copies of a row"):
        assert BinnedRegressor(**memory).fit(X, y).scores_["r2"] < 0.1
    with pytest.warns(TailwiseWarning, match="Copies of a row"):
        chances = EvolvedClassifier("extra_trees", weighting="uniform", cv=3).fit(X, y > 0).predict_proba(X + 0.5)
    assert chances.std() < 0.2


def test_an_estimator_keeps_its_input_and_the_positions_of_its_rows():
    frame = plain()
    X, y = frame.drop(columns="y").to_numpy().copy(), frame["y"].to_numpy().copy()
    X[:20, 0], y[7] = -999, 1e7
    with pytest.warns(TailwiseWarning):
        model = BinnedRegressor(max_bins=1).fit(X, y)
    assert (X[:20, 0] == -999).all() and model.meta_features_.index.tolist() == [*range(7), *range(8, len(y))]
    with pytest.raises(InputError, match="row positions, but the target in row 8"):
        BinnedRegressor(max_bins=1, cv=PredefinedSplit(np.arange(len(y)) % 2)).fit(X, y)


def test_near_copies_in_a_long_table_are_kept_together_in_even_folds():
    rng, truth = np.random.default_rng(0), np.arange(240_000) % 120_000
    frame = pd.DataFrame(rng.normal(size=(120_000, 6))[truth] + 1e-4 * rng.normal(size=(len(truth), 6)))
    data = load(frame.set_axis([*"abcde", "y"], axis=1))
    folds = make_folds(data, 3, 0)
    assert all(np.isin(truth[valid], truth[train]).mean() < 0.01 for train, valid in folds)
    assert [len(valid) for _, valid in folds] == pytest.approx([80_000] * 3, rel=0.01)


def test_rows_are_scored_as_the_model_read_them():
    frame = plain()
    frame.loc[:19, "y"] = -999
    X, y = frame.drop(columns="y"), frame["y"]
    assert len(load_for(BinnedRegressor(max_bins=1, literal=True).fit(X, y).model_, frame, DataOptions())) == len(y)
    with pytest.warns(TailwiseWarning, match="code for missing"):
        assert len(load_for(BinnedRegressor(max_bins=1).fit(X, y).model_, frame, DataOptions())) == len(y) - 20


def test_python_names_the_argument_and_leaves_a_column_s_name_alone(houses):
    with pytest.raises(InputError, match="no column '--drop' for `time_column`"):
        load_dataset(houses, "price", DataOptions(time_column="--drop"))
    X = houses[["code", "x[0]"]].rename(columns={"x[0]": "a. --drop"})
    X.loc[:9, "a. --drop"] = -999
    notes = vetted(dataset_from_arrays(X, houses["price"], task="regression"), DataOptions()).notes
    assert [note.count("--") for note in notes if "'a. --drop'" in note] == [1]
