import numpy as np
import pytest
from runs import artifact, trials_of
from tables import BOOSTER, QUICK, QUICK_CLASSES, labelled, rare_class

import tailwise
from tailwise.data.drift import drift, profile
from tailwise.data.following import load_following
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.runtime.model import Model

pytestmark = pytest.mark.reports

JOB = {"target": "y", "name": "m", "jobs": 1, "cv": 2}


def test_it_keeps_the_schema_begins_from_the_designs_and_reports_the_drift(client):
    rng = np.random.default_rng(0)
    labelled(600).assign(zone=rng.choice(["1", "2", "3b"], 600)).to_csv("monday.csv", index=False)
    layered = {"regressor": [BOOSTER], "classifier": ["tree"], "discretizer": ["kmeans"], "max_bins": [3]}
    monday = tailwise.fit("monday.csv", trials=1, space=layered, **JOB)
    rows = labelled(600, seed=1)
    rows = rows.assign(
        zone=rng.choice([1, 2, 4], 600), c=rows["c"] + 2, d=rows["d"].mask(rows.index < 200), y=rows["y"] * 3
    )
    rows.assign(extra=rng.normal(size=600))[::-1].to_csv("tuesday.csv", index=False, sep=";", decimal=",")
    tuesday = tailwise.fit("tuesday.csv", trials=2, space=QUICK, warm_start="models:/m@champion", study="t", **JOB)

    assert trials_of(tuesday)[0].params == trials_of(monday)[0].params
    old, new = (tailwise.mlflow.load_model(at.model_uri).model_.schema for at in (monday, tuesday))
    assert [(at.name, at.kind) for at in new.columns] == [(at.name, at.kind) for at in old.columns]
    assert new.columns[-1].levels == ("1", "2", "3b", "4")
    found = {(at["column"], at["kind"]): at["size"] for at in tuesday.drift}
    assert set(found) == {
        ("y", "target"),
        ("c", "shifted"),
        ("d", "missing"),
        ("zone", "unseen levels"),
        ("zone", "shifted"),
    }
    assert (found["d", "missing"], found["zone", "unseen levels"]) == pytest.approx((1 / 3, (rows["zone"] == 4).mean()))
    assert any("Left out" in note and "'extra'" in note for note in tuesday.notes)
    assert "<h2>Drift</h2>" in artifact(client.get_run(tuesday.run_id), "report.html")

    tailwise.promote("m")  # the study remembers the version, and not the alias
    assert tailwise.register("t", tuesday.winner, space=QUICK, jobs=1).test == tuesday.test
    for change, words in [
        ({"drop": "a"}, "another role"),
        ({"numeric": "zone"}, "another role"),
        ({"task": "classification"}, "is a regression"),
    ]:
        with pytest.raises(tailwise.InputError, match=words):
            tailwise.fit("tuesday.csv", warm_start="models:/m/1", **JOB | change)
    with pytest.raises(tailwise.InputError, match=r"lacks the column 'a'.*without --warm-start"):
        tailwise.fit(rows.drop(columns="a"), warm_start="models:/m/1", **JOB)
    with pytest.raises(tailwise.InputError, match="no such model yet"):
        tailwise.fit(rows, warm_start="models:/none@champion", **JOB)


def test_a_class_that_becomes_common_is_drift_of_the_target(client):
    X, y = rare_class()
    job = JOB | {"trials": 1, "space": QUICK_CLASSES}
    tailwise.fit(X.assign(y=y), **job)
    result = tailwise.fit(X.assign(y=np.where(X["c"] > 0, "fraud", y)), warm_start="models:/m/1", **job)
    assert [(at["column"], at["kind"]) for at in result.drift] == [("y", "target")]


@pytest.mark.parametrize("rows", [60, 300, 5000])
def test_new_rows_of_the_same_kind_seldom_show_a_shift(rows):
    first = load_dataset(labelled(rows), "y", DataOptions(categorical="shop"))
    model = Model(first.schema, None, {"profile": profile(first)})
    later = [
        load_following(labelled(rows, seed), "y", DataOptions(), first.schema, first.task) for seed in range(1, 21)
    ]
    assert sum(any(at.kind != "unseen levels" for at in drift(model, dataset)) for dataset in later) <= 2
