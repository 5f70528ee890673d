"""What the user is told about a table."""

import json

import numpy as np
import pandas as pd
import pytest

from tailwise.cli import main
from tailwise.cli.inspect import render
from tailwise.data.inspection import inspect_table
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.metrics.relevance import Relevance


@pytest.fixture
def honest():
    """Features that predict well, and give nothing away."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    frame["shop"] = np.char.add("s", rng.integers(0, 250, 400).astype(str))
    frame["score"] = rng.integers(0, 100, 400)
    return frame.assign(y=np.exp(frame["a"] + 0.3 * rng.normal(size=400)))


def warnings_about(frame, **options):
    return load_dataset(frame, "y", DataOptions(**options)).notes[1:]


def test_honest_tables_get_no_warning(honest):
    assert warnings_about(honest) == []
    assert warnings_about(honest.assign(y=honest["y"] > 5)) == []
    flags = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 3)), columns=["a", "b", "y"])
    assert warnings_about(flags) == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda f: f.assign(hint=-np.log(f["y"])),
        lambda f: f.assign(hint=f["y"] * np.where(f["b"] > 0, 1, 0.5)),
        lambda f: f.assign(hint=f["y"] - f["score"]),
        lambda f: f.assign(y=f["y"] * (f["b"] > 1), hint=f["b"] > 1),
        lambda f: f.assign(y=f["y"].round(), hint="grade " + f["y"].round().clip(upper=99).astype(str)).query("y < 6"),
        lambda f: f.assign(y=f["y"] > 5, hint=f["y"]),
        lambda f: f.assign(y=f["y"] > 5, hint=np.where(f["y"] > 5, "paid", "open")),
        lambda f: f.assign(y=f["y"] > 5, hint=f["b"].where(f["y"] > 5)),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(spoil, honest):
    assert any("leak" in note and "'hint'" in note for note in warnings_about(spoil(honest)))


def test_a_leak_is_found_among_many_columns(honest):
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 300))).add_prefix("x")
    [note] = warnings_about(wide.assign(hint=honest["y"] * 3, y=honest["y"]))
    assert "'hint'" in note


@pytest.mark.parametrize(("value", "shown"), [(4.5e7, "45,000,000"), (-1e200, "-1e+200")])
def test_one_row_that_decides_the_squared_error_is_named_unless_it_has_no_weight(honest, value, shown):
    honest.loc[[2, 6], "y"] = [np.nan, value]
    assert f"{shown} in row 7" in warnings_about(honest)[-1]
    kept = warnings_about(honest, keep_outliers=True)
    assert f"Row 7 has the target {shown}, which alone is 100% of its variance" in kept[-1]
    assert "variance" not in str(warnings_about(honest.assign(w=1.0 * (honest.index != 6)), weight="w"))
    honest.loc[7:9, "y"] = value
    assert "variance" not in str(warnings_about(honest))


def test_the_result_is_json_and_has_the_notes_of_fit(houses, save):
    houses.loc[0, ["price", "city"]] = None
    path, options = save(houses.to_csv()), DataOptions(drop=("pool",), group="code")
    result = json.loads(json.dumps(inspect_table(path, "price", options), allow_nan=False))
    assert result["rows"] == 40
    assert [column["name"] for column in result["columns"]] == list(houses)
    assert [column["missing"] for column in result["columns"]] == [1, 0, 0, 0, 0, 0, 0, 1]
    assert [column["role"] for column in result["columns"]][3:6] == ["feature", "group", "dropped"]
    assert result["target"]["mean"] == pytest.approx(houses["price"].mean())
    assert result["notes"] == load_dataset(path, "price", options).notes
    for part in ("40 rows, 8 columns", "commas", "Rare targets are at or above", "no target"):
        assert part in render(result)


def test_the_command_prints_one_object_or_exits_2(houses, save, capsys):
    command = ["inspect", str(save(houses)), "--json", "--drop", "pool", "--target"]
    assert main([*command, "price"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"][5]["role"] == "dropped"
    assert main([*command, "prize"]) == 2
    assert "Did you mean 'price'" in capsys.readouterr().err


def test_relevance_is_the_callers_and_stays_unfitted(houses):
    relevance = Relevance(tail="low")
    assert inspect_table(houses, "price", DataOptions(), relevance)["target"]["rare"]["rows"] == 0
    assert not hasattr(relevance, "control_points_")


def test_classes_no_target_and_tables_that_cannot_be_fitted(houses):
    assert inspect_table(houses, "pool", DataOptions())["target"]["mean"] == houses["pool"].mean()
    assert "Rarest of 3 classes" in render(inspect_table(houses, "city", DataOptions()))
    assert "Target" not in render(inspect_table(houses, None, DataOptions()))
    assert "too few rows" in render(inspect_table(houses[:1], "price", DataOptions()))
