import json
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import artifact
from sklearn.metrics import r2_score
from tables import QUICK_CLASSES, mixed, rare_class

import tailwise
from tailwise.cli import main
from tailwise.data.inference.targets import find_targets
from tailwise.data.options import DataOptions
from tailwise.evaluation.bootstrap import fold_interval
from tailwise.example import synthetic_assays
from tailwise.files import reading
from tailwise.files.table import from_memory
from tailwise.tracking.recorder import Recorder

LINEAR = {"regressor": ["ridge", "lasso"], "max_bins": [1], "focus": [0]}
QUICKLY = ["--trials=3", "--jobs=1", "--cv=2", "--space", json.dumps(LINEAR)]


@pytest.fixture
def assays(client):
    frame = synthetic_assays(300)
    frame.to_csv("assays.csv", index=False)
    return frame


def test_each_target_gets_a_model_from_one_reading_and_a_failure_stops_no_other(client, assays, monkeypatch, capsys):
    assays.assign(**{"potency_=flat/x": 1}).to_csv("assays.csv", index=False)
    reads, read = [], reading.read_file
    monkeypatch.setattr(reading, "read_file", lambda *given, whole: reads.append(1) or read(*given, whole=whole))
    assert main(["fit", "assays.csv", "--target", "potency_*", *QUICKLY, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (len(reads), list(found["results"])) == (1, ["potency_a", "potency_b"])
    assert "constant" in found["failures"]["potency_=flat/x"]
    for target, result in found["results"].items():
        run = client.get_run(result["run_id"])
        assert (int(run.data.params["data.rows"]), run.data.tags["mlflow.parentRunId"]) == (
            assays[target].count(),
            found["run_id"],
        )
        assert all(
            name.startswith("bit_")
            for name in tailwise.mlflow.load_model(f"models:/assays-{target}/1").feature_names_in_
        )
    summary = artifact(client.get_run(found["run_id"]), "summary.csv").splitlines()
    assert len(summary) == len(found["summary"]) + 1 == 4


def test_it_resumes_with_the_targets_that_are_not_done(client, assays, monkeypatch):
    job = {
        "target": ["potency_a", "potency_b", "bit_9"],
        "trials": 2,
        "jobs": 1,
        "cv": 2,
        "study": "panel",
        "task": "regression",
    }
    with monkeypatch.context() as patch:
        finished = Recorder.finished

        def interrupting(self, trial):
            finished(self, trial)
            if self._study.name == "panel-potency_b" and not trial.number:
                signal.raise_signal(signal.SIGINT)

        patch.setattr(Recorder, "finished", interrupting)
        first = tailwise.fit("assays.csv", space=LINEAR, **job)
    assert first.summary["status"].tolist() == ["finished", "interrupted", "not begun, because of an interrupt"]
    second = tailwise.fit("assays.csv", space=LINEAR, **job)
    assert second.results["potency_a"] == first.results["potency_a"]
    assert [at.model_version for at in second.results.values()] == [1, 2, 1]
    assert set(second.summary["status"]) == {"finished"}


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("y?", ["y1", "y2"]),
        ("y1, x", ["y1", "x"]),
        ("a,b", ["a,b"]),
        ("y[1]", ["y[1]"]),
        (["y*", "y1"], ["y1", "y2", "y[1]"]),
    ],
)
def test_a_name_goes_before_a_pattern_and_a_pattern_passes_over_other_roles(given, found):
    table = from_memory(dict.fromkeys(["x", "y1", "y2", "y3", "y4", "a,b", "y[1]"], (1, 2)))
    assert find_targets(table, given, DataOptions(drop="y3", weight="y4")) == found
    with pytest.raises(tailwise.InputError, match="No column matches"):
        find_targets(table, "z*", DataOptions())


def test_cross_validation_exports_every_row_once_a_repeat_and_its_config_replays(client, assays, capsys):
    command = [
        "cross-validate",
        "assays.csv",
        "--target=potency_a,potency_b",
        "--id=compound",
        "--outer-cv=2",
        *QUICKLY,
    ]
    assert main([*command, "--output", "cv"]) == 0
    assert "top_enrichment" in capsys.readouterr().out
    predictions, scores, summary = (pd.read_csv(f"cv/{name}.csv") for name in ("predictions", "scores", "summary"))
    for (target, _), rows in predictions.groupby(["target", "repeat"]):
        known = assays.set_index("compound")[target].dropna()
        pd.testing.assert_series_equal(rows.set_index("compound")["actual"].sort_index(), known, check_names=False)
    by_fold = predictions.groupby(["target", "repeat", "fold"])
    for column, score in (("prediction", "model"), ("plain_prediction", "plain")):
        r2 = [r2_score(rows["actual"], rows[column]) for _, rows in by_fold]
        assert scores.query("metric == 'r2'")[score].tolist() == pytest.approx(r2)
    assert len({tuple(rows["row"]) for _, rows in by_fold}) == 8
    row = summary.query("metric == 'r2'").iloc[0]
    assert row["model_low"] < row["model"] < row["model_high"]
    assert row["difference"] == pytest.approx(row["model"] - row["plain"])
    assert not client.search_registered_models()
    assert (
        main(["cross-validate", "--config", "cv/config.yaml", "--output", "again", "--cache-size=0", "--jobs=1"]) == 0
    )
    assert all(path.read_text() == Path("again", path.name).read_text() for path in Path("cv").iterdir())


def test_cross_validation_finds_nothing_in_noise_and_keeps_groups_whole(client, capsys):
    X, y = rare_class()
    frame = X.assign(y=np.random.default_rng(0).permutation(y), site=np.arange(400) % 30)
    found = tailwise.cross_validate(
        frame, "y", trials=1, jobs=1, outer_cv=3, repeats=1, group="site", space=QUICK_CLASSES
    )
    area = found.summary.set_index("metric").loc["roc_auc"]
    assert area["model_low"] < 0.5 < area["model_high"]
    assert found.predictions.groupby(found.predictions["row"] % 30)["fold"].nunique().max() == 1
    assert any("cannot hold 'data'" in note for note in found.notes)
    shown = capsys.readouterr().err
    assert [shown.count(note) for note in found.notes] == [1] * len(found.notes)


def test_the_interval_of_folds_is_the_corrected_t():
    reach = 3.182446 * np.sqrt(5 / 3 * (1 / 4 + 0.25))
    assert fold_interval(np.array([1.0, 2, 3, 4]), 0.25) == pytest.approx((2.5, 2.5 - reach, 2.5 + reach))


@pytest.mark.parametrize("kind", ["mixed", "fingerprints"])
def test_few_rows_like_the_training_ones_are_unfamiliar_and_strangers_are(kind):
    rng = np.random.default_rng(0)
    if kind == "mixed":
        (X, y), like = mixed(1000), mixed(500, seed=1)[0]
        X, like = (at.assign(e=at["a"] + rng.normal(0, 0.1, len(at)), kind="van") for at in (X, like))
        unlike = [like.assign(a=30), like.assign(kind="tank"), like.assign(a=2.5, e=-2.5)]
    else:
        families = rng.random((12, 600)) < 0.08
        X, like = (families[rng.integers(8, size=rows)] ^ (rng.random((rows, 600)) < 0.01) for rows in (600, 300))
        y, unlike = rng.normal(size=600), [families[8:]]
    model = tailwise.AutoRegressor(trials=1, cv=2, n_jobs=1).fit(X, y).model_
    assert model.predict(like, novelty=True)["unfamiliar"].mean() < 0.04
    assert all(model.predict(rows, novelty=True, extrapolate=True)["unfamiliar"].mean() > 0.9 for rows in unlike)
