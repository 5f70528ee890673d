import json
import re

import mlflow
import numpy as np
import optuna
import pytest
from mlflow import MlflowClient
from runs import artifact, children
from sklearn.metrics import r2_score
from tables import QUICK, QUICK_CLASSES, mixed, rare_class
from troublesome import Raises

import tailwise
from tailwise.data.loading import load_dataset, load_test
from tailwise.jobs.options import fit_options
from tailwise.jobs.preparing import review
from tailwise.search.setup import set_up


def table():
    X, y = mixed()
    return X.assign(y=y)


def fit(frame=None, **options):
    options = {"trials": 2, "jobs": 1, "cv": 3, "space": QUICK, "name": "m"} | options
    return tailwise.fit(table() if frame is None else frame, "y", **options)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, enter_store):
    with pytest.MonkeyPatch.context() as patch:
        enter_store(tmp_path_factory.mktemp("finished"), patch)
        frame = table()
        frame.loc[3, "y"] = np.nan
        result = fit(frame, trials=14, jobs=2, extend={"regressor": [Raises()]})
        return MlflowClient(), result, frame


def test_every_trial_has_one_finished_child_run(finished):
    client, result, _ = finished
    trials = optuna.load_study(study_name=result.study_name, storage=result.study_storage).trials
    runs = children(client, result.run_id)
    assert len(runs) == len(trials) == result.trials == 14
    for trial, run in zip(trials, runs, strict=True):
        assert (run.data.tags["optuna.trial"], run.info.run_id) == (
            str(trial.number),
            trial.user_attrs["mlflow_run_id"],
        )
        binned = {"discretizer", "classifier", "balancing"}
        assert binned & set(run.data.params) == (set() if run.data.params["max_bins"] == "1" else binned)
        assert run.data.tags["origin"] == trial.user_attrs["origin"]
        assert run.info.status == ("FAILED" if trial.value is None else "FINISHED")
        assert run.data.metrics.get("validation_r2") == trial.value
    assert trials[result.winner].value == result.validation["r2"]


def test_a_failed_trial_keeps_its_cause(finished):
    client, result, _ = finished
    failed = next(run for run in children(client, result.run_id) if run.info.status == "FAILED")
    assert "the matrix is haunted" in failed.data.tags["tailwise.error"]
    assert "Traceback" in artifact(failed, "error.txt")


def test_logged_weights_and_meta_features_reproduce_each_trials_predictions(finished):
    client, result, frame = finished
    dynamic = 0
    for run in (run for run in children(client, result.run_id) if run.info.status == "FINISHED"):
        weights, meta = artifact(run, "weights.json"), artifact(run, "meta_features.parquet")
        assert set(meta) == {"row", "fold", "target", *weights}
        np.testing.assert_array_equal(meta["target"], frame["y"][meta["row"]])
        predictions = sum(weight * meta[name] for name, weight in weights.items())
        if "row_weights.json" in [file.path for file in client.list_artifacts(run.info.run_id)]:
            rows, dynamic = artifact(run, "row_weights.json"), dynamic + 1
            predictions = sum(np.interp(predictions, rows["knots"], at) * meta[n] for n, at in rows["weights"].items())
        assert r2_score(meta["target"], predictions) == pytest.approx(run.data.metrics["fitted_r2"], abs=1e-9)
    assert dynamic


def test_the_parent_has_settings_digest_notes_and_scores_beside_the_plain_regressors(finished):
    client, result, _ = finished
    run = client.get_run(result.run_id)
    assert run.info.status == "FINISHED"
    assert (run.data.params["config.target"], run.data.params["config.holdout"]) == ("y", "0.2")
    assert len(run.data.params["data.digest"]) == 64
    for rows in ("validation", "test", "plain_validation", "plain_test"):
        logged = {name: run.data.metrics[f"{rows}_{name}"] for name in getattr(result, rows)}
        assert logged == getattr(result, rows)
        assert {"r2", "rmse", "mae", "sera"} <= set(logged)
    assert "refitted on all 299 rows" in artifact(run, "notes.txt")
    assert artifact(run, "notes.txt").splitlines() == result.notes


def test_challenger_follows_each_fit_and_champion_stays(client):
    results = [fit(), fit(seed=1)]
    assert [result.model_uri for result in results] == ["models:/m/1", "models:/m/2"]
    assert {alias: int(at) for alias, at in client.get_registered_model("m").aliases.items()} == {
        "champion": 1,
        "challenger": 2,
    }
    assert results[0].study_name != results[1].study_name
    description = client.get_model_version("m", 2).description
    assert all(words in description for words in ("300 rows", "test: r2", "design: trial", "'colour': category"))


def test_with_a_test_file_the_registered_model_is_the_one_that_was_scored(client):
    X, y = mixed(seed=1)
    weight = np.random.default_rng(0).uniform(0, 3, 300)
    result = fit(table().assign(w=weight), test=X.assign(y=y, w=weight), weight="w", trials=5)
    predictions = mlflow.pyfunc.load_model(result.model_uri).predict(X)["prediction"]
    assert r2_score(y, predictions, sample_weight=weight) == pytest.approx(result.test["r2"], abs=1e-12)


def test_any_label_text_is_logged_and_class_trials_log_their_votes(client):
    X, y = rare_class(labels=("<=50K", ">50K", "a@b [c], 100%/"))
    result = fit(X.rename(columns={"a": "price ($)"}).assign(y=y), trials=3, space=QUICK_CLASSES)
    assert result.task == "classification"
    for run in children(client, result.run_id):
        weights, meta = artifact(run, "weights.json"), artifact(run, "meta_features.parquet")
        assert set(meta["target"]) == set(y)
        np.testing.assert_allclose(sum(weight * meta[name] for name, weight in weights.items()), 1, atol=1e-5)
    answer = mlflow.pyfunc.load_model(result.model_uri).predict(X.rename(columns={"a": "price ($)"}))
    assert list(answer) == ["prediction", *(f"probability_{label}" for label in sorted(set(y)))]


@pytest.mark.parametrize(("positives", "said"), [(0, "0 rows"), (1, "1 row"), (10, None)])
def test_a_test_with_few_rows_of_the_positive_class_is_called_too_thin(positives, said):
    X, y = rare_class()
    frame = X.assign(y=y)
    test = frame.drop(frame.index[y == "fraud"][positives:]).assign(a=0.5)
    options = fit_options({"target": "y", "test": test})
    dataset = load_dataset(frame, "y", options)
    task, space, _ = set_up(dataset, options, 0, test=load_test(test, dataset, options))
    notes, _ = review(task, space, options, None, [])
    assert re.findall(r"The test has (.*) of 'fraud', too few", "\n".join(notes)) == ([said] if said else [])


def test_inside_an_active_run_fits_nest_and_leave_it_active(client):
    experiment = client.create_experiment("mine")
    with mlflow.start_run(experiment_id=experiment) as outer:
        fit()
        tailwise.AutoRegressor(trials=2, n_jobs=1).fit(*mixed())
        assert mlflow.active_run().info.run_id == outer.info.run_id
    parents = children(client, outer.info.run_id)
    assert [len(children(client, parent.info.run_id)) for parent in parents] == [2, 2]


def test_a_search_in_which_all_fail_marks_its_run_and_registers_nothing(client):
    with pytest.raises(tailwise.InputError, match="haunted"):
        fit(space={"regressor": [Raises()]})
    runs = client.search_runs([client.get_experiment_by_name("tailwise").experiment_id])
    assert [run.info.status for run in runs] == ["FAILED"] * 3
    assert not client.search_registered_models()


def test_one_database_for_mlflow_and_optuna_is_refused(client):
    with pytest.raises(tailwise.InputError, match="cannot share"):
        fit(storage="sqlite:///mlflow.db")


def test_a_database_of_another_mlflow_version_is_explained(tmp_path, monkeypatch, enter_store):
    import sqlite3

    enter_store(tmp_path, monkeypatch)
    with sqlite3.connect("mlflow.db") as database:
        database.execute("update alembic_version set version_num = 'from_the_future'")
    with pytest.raises(tailwise.InputError, match="another version of MLflow"):
        fit()


@pytest.mark.parametrize("uri", ["postgresql://ann:p@ss/w:rd@db/x", "postgresql://db/x?user=ann&password=p@ss/w:rd"])
def test_passwords_are_masked(uri):
    from tailwise.utils.places import redact

    assert redact(uri) == uri.replace("p@ss/w:rd", "***")


def test_a_password_at_the_end_of_a_setting_leaves_the_json_whole(tmp_path):
    from tailwise.tracking.runs import write_json

    write_json(tmp_path / "a.json", {"storage": "postgresql://db/x?password=secret", "seed": 1})
    assert json.loads((tmp_path / "a.json").read_text()) == {"storage": "postgresql://db/x?password=***", "seed": 1}
