import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import ROOT, artifact
from scipy.stats import binom
from tables import BOOSTER, QUICK_CLASSES, labelled, rare_class

import tailwise
from tailwise.cli import main
from tailwise.data.batches import load_batch
from tailwise.data.options import DataOptions
from tailwise.evaluation.monitoring import noise
from tailwise.evaluation.monitoring.reference import check_batch
from tailwise.example import synthetic_policies
from tailwise.runtime import storage
from tailwise.tracking import flavor

MARKUP = "<script>alert(1)</script>"
KEPT = ROOT / "tests" / "runtime" / "kept"


def fitted(frame, regressor=BOOSTER, **options):
    space = {"regressor": [regressor], "max_bins": [1], "focus": [0]}
    options = {"space": space, "name": "m", "trials": 1, "jobs": 1, "cv": 3, "verbose": False} | options
    return flavor.load_model(tailwise.fit(frame, "y", **options).model_uri)


def alarms(model, frame):
    checks, _ = check_batch(model, load_batch(model, frame, DataOptions()), model.about.get("time_column"))
    return {(check.column, check.kind) for check in checks if check.alarm}


def in_format_1(model):
    return replace(model, about={key: at for key, at in model.about.items() if key not in ("reference", "learned")})


def test_the_command_exits_by_its_verdict_and_logs_a_run_of_the_version(client, capsys):
    def rows(count, seed):
        return labelled(count, seed).rename(columns={"d": MARKUP})

    stored = fitted(rows(1500, 0), "ridge_log")
    rows(2000, 1).to_csv("fresh.csv", index=False)
    (changed := rows(2000, 2)).assign(y=changed["y"] * 1.2, **{MARKUP: changed[MARKUP] * 2.2}).to_csv("changed.csv")
    assert main(["monitor", "models:/m@champion", "fresh.csv"]) == 0
    assert "No alarm on 2,000 rows, with 2,000 outcomes" in capsys.readouterr().out
    assert main(["monitor", "models:/m@champion", "changed.csv", "--json", "--report=page.html"]) == 3
    result = json.loads(capsys.readouterr().out)
    assert (result["alarm"], result["model_uri"]) == (True, "models:/m/1")
    assert {("y", "total"), (MARKUP, "shifted")} <= {(at["column"], at["kind"]) for at in result["findings"]}
    assert {at["column"] for at in result["findings"]} == {"y", MARKUP}
    assert all(result["metrics"][name] > result["promised"][name] for name in ("mae", "crps"))
    run, version = client.get_run(result["run_id"]), client.get_model_version("m", "1")
    assert (run.data.tags["tailwise.model_version"], run.data.metrics["monitor_alarm"]) == ("1", 1)
    assert [f"models:/{at.model_id}" for at in run.inputs.model_inputs] == [version.source]
    assert json.loads(version.tags["tailwise.monitor"]) == {"alarm": True, "run_id": result["run_id"]}
    assert (page := artifact(run, "monitor.html")) == Path("page.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page

    late = tailwise.monitor("models:/m/1", changed.assign(y=changed["y"].where(changed.index < 1)))
    assert (late.alarm, late.rows, late.outcomes) == (False, 2000, 1)
    assert load_batch(stored, rows(1500, 0), DataOptions()).outcomes is None
    for flag in ("--target=z", "--group=z", "--weight=z", "--time-column=z", "--report=fresh.csv"):
        assert main(["monitor", "models:/m/1", "fresh.csv", flag]) == 2

    client.delete_experiment(client.create_experiment("gone"))
    assert [main(["monitor", "models:/m/1", at, "--experiment=gone"]) for at in ("fresh.csv", "changed.csv")] == [1, 3]
    assert "The run could not be logged" in capsys.readouterr().err

    (few := rows(12, 4)).assign(a=(abs(few["a"]) + 1) * 1e6).to_csv("few.csv", index=False)
    assert [main([command, "models:/m/1", "few.csv"]) for command in ("predict", "monitor")] == [2, 3]
    assert "'a', out of range: 100%" in capsys.readouterr().out

    inputs = rows(2000, 3).drop(columns="y")
    assert not any(alarms(stored, rows(size, size)) for size in (1, 2, 30, 500, 5000))
    for model in (stored, in_format_1(stored)):
        assert not any(alarms(model, inputs[:size]) for size in (1, 2, 30, 500, 2000))
        assert ("y", "total") in alarms(model, changed.assign(y=changed["y"] / 1.2))
        assert ("c", "missing") in alarms(model, inputs.assign(c=inputs["c"].mask(inputs.index < 200)))
        assert ("colour", "unseen levels") in alarms(model, inputs.replace({"red": "crimson"}))
        for shop in ("s0", "s17", "s39"):
            assert ("shop", "shifted") in alarms(
                model, inputs.assign(shop=inputs["shop"].mask(inputs.index < 400, shop))
            )
        assert ("a", "shifted") in alarms(model, inputs.assign(a=inputs["a"] * 1000))


def test_classes_are_watched_by_their_probabilities_with_weights(client):
    def rows(count, seed):
        X, y = rare_class(count, seed)
        return X.assign(y=y, w=np.random.default_rng(seed).uniform(0, 2, count).round())

    model, fresh = fitted(rows(1500, 0), space=QUICK_CLASSES | {"pool": ["logistic"]}, weight="w"), rows(2000, 1)
    assert not alarms(model, fresh) and not tailwise.monitor("models:/m/1", fresh[fresh["w"] > 0][:1]).alarm
    assert not alarms(model, fresh.assign(y=fresh["y"].mask(fresh["w"] == 0, "fraud")))
    assert ("y", "total") in alarms(model, fresh.assign(y=fresh["y"].mask(fresh.index < 200, "fraud")))
    assert alarms(model, fresh.assign(y=fresh["y"].to_numpy()[::-1])) == {("y", "error")}
    found = [alarms(model, fresh.assign(y=fresh["y"].mask(fresh.index < count, "theft"))) for count in (2, 60)]
    assert found == [set(), {("y", "unseen levels")}]
    assert ("probability_fraud", "predictions") in alarms(model, fresh.assign(a=fresh["a"] + 1))


def test_under_an_exposure_a_column_of_mostly_zeros_is_watched_too(client):
    def rows(count, seed):
        rng, frame = np.random.default_rng(seed), synthetic_policies(count, seed).rename(columns={"cost": "y"})
        return frame.assign(extras=(rng.random(count) < 0.05) * rng.lognormal(size=count))

    model, fresh = fitted(rows(5000, 0), exposure="years"), rows(4000, 1)
    assert not alarms(model, fresh)
    assert ("extras", "shifted") in alarms(model, fresh.assign(extras=fresh["extras"] * 100))
    assert ("years", "shifted") in alarms(model, fresh.assign(years=fresh["years"] * 12))
    assert ("y", "total") in alarms(model, fresh.assign(y=fresh["y"] + 2 * np.roll(fresh["y"], 1)))


def test_capped_outcomes_are_held_to_what_is_expected_up_to_the_cap(client):
    def rows(count, seed, factor=1.0):
        frame = labelled(count, seed).assign(limit=np.random.default_rng(seed).choice([1.5, 3], count))
        return frame.assign(y=np.minimum(frame["y"] * factor, frame["limit"]))

    model = fitted(rows(1500, 0), cap="limit")
    assert not alarms(model, rows(3000, 1)) and not alarms(model, rows(3000, 2).drop(columns=["y", "limit"]))
    assert ("y", "total") in alarms(model, rows(2000, 3, 1.2))


def test_neither_later_dates_nor_a_few_large_groups_raise_an_alarm(client):
    def rows(count, seed, first, days, size):
        rng, group = np.random.default_rng(seed), np.arange(count) // size
        day = first + rng.integers(days, size=count)
        dates, trait, level = pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D"), *rng.normal(size=(2, count))
        warmth = 10 - 8 * np.cos(day / 58.13) + rng.normal(size=count)
        y = 20 + day / 200 + warmth / 5 + trait[group] + level[group] + rng.normal(size=count)
        features = {"day": dates, "month": dates.month, "release": day // 100, "warmth": warmth, "trait": trait[group]}
        return pd.DataFrame(features | {"customer": group, "y": y})

    model = fitted(rows(3000, 0, 0, 1096, 10), "ridge", time_column="day", group="customer")
    for seed, first in enumerate(range(1096, 1400, 60), 1):
        assert not alarms(model, rows(1000, seed, first, 20, 10))
        assert not alarms(model, rows(1000, seed, first, 20, 500))
    later = rows(2000, 9, 1280, 20, 10)
    assert ("warmth", "shifted") in alarms(model, later.assign(warmth=later["warmth"] * 1.8 + 32))
    assert ("y", "total") in alarms(model, later.assign(y=later["y"] * 1.2))
    assert alarms(model, later.assign(day=later["day"].mask(later.index < 1500)).drop(columns="y")) == {
        ("day", "missing")
    }


def test_the_kept_models_of_format_1_are_checked_by_what_they_stored(client, tmp_path):
    shutil.copy(KEPT / "MLmodel-1", tmp_path / "MLmodel")
    rows = {
        name: pd.DataFrame(json.loads((KEPT / f"{name}-1.json").read_text())["rows"])
        for name in ("regression", "trend")
    }
    shutil.copy(KEPT / "regression-1.zip", tmp_path / "model.zip")
    name = next(at.name for at in storage.load(tmp_path / "model.zip").schema.columns if at.kind == "number")
    found = tailwise.monitor(
        tmp_path, rows["regression"].sample(200, replace=True, random_state=0).assign(**{name: 1e6})
    )
    assert (name, "shifted") in {(at["column"], at["kind"]) for at in found.findings}
    assert any("no record of its predictions" in note for note in found.notes)
    shutil.copy(KEPT / "trend-1.zip", tmp_path / "model.zip")
    with pytest.raises(tailwise.InputError, match="Nothing can be checked"):
        tailwise.monitor(tmp_path, rows["trend"])


def test_a_saved_estimator_is_watched_over_many_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6200, 100))).add_prefix("x")
    model = tailwise.BinnedRegressor(regressor="ridge", max_bins=1, cv=2).fit(X[:200], X["x0"][:200]).model_
    assert sum(bool(alarms(model, X[start : start + 300])) for start in range(200, 6200, 300)) <= 1
    assert alarms(model, X[200:].assign(x7=X["x7"] * 3)) == {("x7", "shifted")}


@pytest.mark.parametrize("sizes", [(1, 300), (8, 300), (300, 20), (400, 400)])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_equal_shares_differ_by_chance_no_more_often_than_their_p_value_says(sizes, share):
    own, other = np.meshgrid(*(np.arange(size + 1) for size in sizes))
    chances = binom.pmf(own, sizes[0], share) * binom.pmf(other, sizes[1], share)
    values = noise.share_chance(own / sizes[0], np.array(sizes[0]), other / sizes[1], np.array(sizes[1]))
    for level in (1e-2, 1e-4):
        assert chances[(values < level) & (own / sizes[0] > other / sizes[1])].sum() <= level
