"""A study goes on where it stopped, from the parts on disk."""

import contextlib
import os
import runpy
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import numpy as np
import optuna
import pytest
from optuna_dashboard import get_note
from runs import all_runs, artifact, assert_in_step, at_trial, children, trials_of, until
from sklearn.linear_model import HuberRegressor
from sklearn.metrics import r2_score
from tables import QUICK, QUICK_CLASSES, labelled, rare_class

import tailwise
from tailwise.jobs.results import fit_result
from tailwise.parts import disk_cache
from tailwise.parts.fitting import Fitter
from tailwise.search import presets
from tailwise.tracking import search_log
from tailwise.tracking.study import copies, storage
from tailwise.tracking.study.stored import remembered


def fit(frame=None, **options):
    options = {"target": "y", "trials": 5, "jobs": 1, "cv": 2, "space": QUICK, "study": "s", "name": "m"} | options
    return tailwise.fit(labelled() if frame is None else frame, **options)


def kept_study(dump):
    with contextlib.closing(sqlite3.connect("optuna.db")) as database:
        database.executescript(dump.read_text())
    return runpy.run_path(str(dump.with_name("make.py")))


def metrics(client, result):
    return client.get_run(result.run_id).data.metrics


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_resumed_study_replays_no_trial_and_fits_no_part_twice(client, monkeypatch, task):
    """https://github.com/optuna/optuna/issues/3255"""
    fitted, call = Counter(), Fitter.__call__
    monkeypatch.setattr(Fitter, "__call__", lambda self, part: fitted.update([part]) or call(self, part))
    X, y = rare_class()
    given = {} if task == "regression" else {"frame": X.assign(y=y), "space": QUICK_CLASSES}
    first = fit(**given)
    before = trials_of(first)
    second = fit(**given, name=None)
    trials = assert_in_step(client, "s")
    assert (second.trials, second.model_uri, trials[:5]) == (10, "models:/m/2", before)
    assert len({str(trial.params) for trial in trials if "blend" not in trial.user_attrs}) == 8
    assert max(fitted.values()) == 1
    offered = {name.partition(".")[0] for name in trials[-1].system_attrs["tailwise:columns"]}
    assert offered & {f"trial_{number}" for number in range(4)}
    assert len(children(client, second.run_id)) == 5


def test_one_more_trial_is_the_blend_of_all_and_needs_no_cache(client):
    first = fit()
    shutil.rmtree("tailwise-cache")
    second = fit(trials=1)
    assert (second.trials, second.validation, second.test) == (6, first.validation, first.test)


def test_another_search_under_the_name_is_refused_with_the_difference(client):
    frame = labelled()
    fit(trials=1)
    runs = len(all_runs(client))
    for change, words in [
        ({"metric": "mae"}, "the metric is 'mae' and was 'r2'"),
        ({"seed": 3}, "the seed is 3 and was 0"),
        ({"space": QUICK | {"max_bins": [1]}}, r"space for max_bins is \[1\] and was \[1, 2, 3\]"),
        ({"space": QUICK | {"regressor": ["ridge", HuberRegressor()]}}, "space for regressor is .*Huber.* and was"),
        ({"frame": frame[1:]}, "299 rows and had 300"),
        ({"drop": "c"}, "columns 'c' are new, gone"),
        ({"frame": frame.assign(a=frame["a"] + 1)}, "other values"),
        ({"target": "a"}, "the target is 'a' and was 'y'"),
    ]:
        with pytest.raises(tailwise.InputError, match=words):
            fit(**change)
    assert len(all_runs(client)) == runs
    assert fit(trials=1, metric="r2").trials == 2


def test_a_study_keeps_its_choices_when_the_preset_gains_one(client, monkeypatch):
    fit(trials=2)
    monkeypatch.setitem(presets._BINNED, "weighting", ["convex", "dynamic", "greedy"])
    assert fit(trials=3).trials == 5


def test_a_kept_study_resumes_under_a_space_with_one_more_axis(client, monkeypatch):
    kept = kept_study(Path(__file__).with_name("kept") / "regression-1.sql")
    monkeypatch.setitem(presets._BINNED, "flavour", ["plain", "spiced"])
    tailwise.fit(kept["rows"]("regression"), trials=6, **kept["job"]("regression"))
    trials = assert_in_step(client, "kept")
    old, new = [trial.params for trial in trials[:3]], [trial.params for trial in trials[4:-1]]
    assert "spiced" in {params["flavour"] for params in new}
    for params in new:
        assert params.pop("flavour") == "spiced" or not any(params.items() <= at.items() for at in old)
    assert any(name.startswith("trial_2.") for name in trials[-1].system_attrs["tailwise:columns"])


def test_a_study_is_widened_by_a_choice_and_outlasts_a_kill_meanwhile(client, monkeypatch):
    before = trials_of(first := fit(trials=3))
    wider = {"space": QUICK | {"discretizer": ["width", *QUICK["discretizer"]]}, "extend": {"regressor": ["lasso"]}}

    def killed(spare, name):
        optuna.delete_study(study_name=name, storage=spare.storage)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(copies, "_move", killed)
        fit(**wider)
    fit(trials=6, **wider)
    trials = assert_in_step(client, "s")
    assert [(at.params, at.value, at.user_attrs) for at in trials[:3]] == [
        (at.params, at.value, at.user_attrs) for at in before
    ]
    assert {"lasso", "width"} <= {label for trial in trials[3:] for label in trial.params.values()}
    assert optuna.get_all_study_names(first.study_storage) == ["s"]
    study = storage.OpenStudy(storage.open_storage(first.study_storage), "s")
    assert "--trial 1" in get_note(optuna.Trial(study, study.trial_id(1)))


def test_designs_enqueued_in_the_study_run_before_and_during_a_search(client, monkeypatch):
    study = optuna.create_study(storage="sqlite:///optuna.db", study_name="s", direction="maximize")
    study.enqueue_trial({"regressor": "booster", "discretizer": "kmeans", "max_bins": 2})
    study.enqueue_trial({"regressor": "unheard_of"})
    at_trial(monkeypatch, 0, lambda: study.enqueue_trial({"regressor": "ridge", "max_bins": 1, "focus": 1.0}))
    at_trial(monkeypatch, 4, lambda: until(lambda: study.trials[2].state.is_finished()))  # the writer may lag
    fit(trials=14, jobs=1)
    first, wrong, *later = assert_in_step(client, "s")
    assert (first.user_attrs["origin"], first.params["discretizer"], first.state.name) == ("user", "kmeans", "COMPLETE")
    assert "which the space lacks" in wrong.user_attrs["error"]
    assert [at.params["focus"] for at in later if at.user_attrs["origin"] == "user"] == [1.0]


def test_a_study_that_is_being_searched_is_refused_until_it_is_free(client, monkeypatch):
    study = storage.OpenStudy(storage.open_storage(fit(trials=1).study_storage), "s")
    with storage.claimed(study), pytest.raises(tailwise.InputError, match=f"being searched by .* {os.getpid()}"):
        fit()
    monkeypatch.setattr(storage.time, "time", lambda: 1000.0)
    study.hide("tailwise:owner:far", ["another-machine 1 1", 990.0])
    with pytest.raises(tailwise.InputError, match="for a minute if it was killed"), storage.claimed(study):
        pass
    monkeypatch.setattr(storage.time, "time", lambda: 1100.0)
    with storage.claimed(study):
        pass


def test_what_was_left_running_is_closed_and_a_retry_gets_its_own_run(client):
    """https://github.com/optuna/optuna/issues/1641"""
    first = fit(trials=2)
    optuna.load_study(study_name="s", storage=first.study_storage).ask()
    last = children(client, first.run_id)[-1]
    stray = client.create_run(last.info.experiment_id, tags=last.data.tags | {"optuna.trial": "3"}).info.run_id
    for run_id in (first.run_id, last.info.run_id):
        client.update_run(run_id, "RUNNING")
    fit(trials=2)
    trials = assert_in_step(client, "s")
    assert [trial.state.name for trial in trials] == ["COMPLETE", "COMPLETE", "FAIL", "COMPLETE", "COMPLETE"]
    assert [client.get_run(at).info.status for at in (first.run_id, stray)] == ["KILLED", "KILLED"]


def test_damaged_entries_and_those_of_other_versions_are_refitted(client, monkeypatch):
    first = fit(trials=2, study=None)
    parts = metrics(client, first)["parts_fitted"]
    assert metrics(client, fit(trials=2, study=None))["parts_fitted"] == 0
    cut, flipped, swapped, whole, *_ = sorted(Path("tailwise-cache").glob("*.part"))
    cut.write_bytes(cut.read_bytes()[:50])
    flipped.write_bytes(flipped.read_bytes()[:-40] + b"\1" + flipped.read_bytes()[-39:])
    swapped.write_bytes(whole.read_bytes())
    again = fit(trials=2, study=None)
    assert (metrics(client, again)["parts_fitted"], again.test) == (3, first.test)
    assert any("Damaged entries" in note for note in again.notes)
    monkeypatch.setattr(disk_cache, "versions", lambda: {"lightgbm": "99"})
    assert metrics(client, fit(trials=2, study=None))["parts_fitted"] == parts


def test_a_learner_whose_code_or_params_have_changed_is_not_taken_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (source := tmp_path / "edited.py").write_text("from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass\n")
    from edited import Mine

    before = disk_cache._fingerprint([Mine()], ["estimator"])
    assert (
        disk_cache._fingerprint([Mine()], ["estimator"])
        == before
        != disk_cache._fingerprint([Mine(alpha=2)], ["estimator"])
    )
    source.write_text(source.read_text() + "Mine.predict = lambda self, X: 0\n")
    assert disk_cache._fingerprint([Mine()], ["estimator"]) != before


def test_the_cache_keeps_to_its_cap_and_touches_no_other_file(client):
    Path("mine.part").write_text("not the cache's")
    result = fit(cache=".", cache_size="60kB")
    sizes = [path.stat().st_size for path in Path().glob("?" * 64 + ".*")]
    assert 0 < sum(sizes) <= 60_000
    assert len(sizes) < metrics(client, result)["parts_fitted"]
    assert Path("mine.part").exists()
    assert fit(cache_size=0, study=None).test == result.test
    assert not Path("tailwise-cache").exists()


def test_later_trials_keep_brief_meta_features_that_still_give_their_score(client, monkeypatch):
    monkeypatch.setattr(search_log, "_ROOM", 0)
    for run in children(client, fit(space=QUICK | {"weighting": ["convex"]}).run_id)[1:-1]:
        weights, meta = artifact(run, "weights.json"), artifact(run, "meta_features.parquet")
        assert all(weights.values()) and list(meta)[3:] == list(weights)
        score = r2_score(meta["target"], meta[list(weights)] @ list(weights.values()))
        assert score == pytest.approx(run.data.metrics["fitted_r2"], abs=1e-4)


def test_a_large_table_has_compact_meta_features_and_top_keeps_only_the_best(client):
    space = {"regressor": ["ridge", "ridge_log", "ridge_ramps", "ridge_ramps_log"], "max_bins": [1]}
    result = fit(labelled(13_000), trials=9, log="top", space=space)
    runs = children(client, result.run_id)
    kept = [
        run for run in runs if "meta_features.parquet" in {at.path for at in client.list_artifacts(run.info.run_id)}
    ]
    best = sorted(runs, key=lambda run: -run.data.metrics["validation_r2"])[:5]
    assert {run.info.run_id for run in kept} == {run.info.run_id for run in [*best, runs[result.winner]]}
    assert all(artifact(run, "weights.json") for run in runs)
    weights, meta = artifact(kept[0], "weights.json"), artifact(kept[0], "meta_features.parquet")
    assert set(meta[list(weights)].dtypes) == {np.dtype("float32")}
    predictions = meta[list(weights)] @ list(weights.values())
    assert r2_score(meta["target"], predictions) == pytest.approx(kept[0].data.metrics["fitted_r2"], abs=1e-6)


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("kept").glob("*.sql")), ids=lambda path: path.stem)
def test_a_study_of_an_earlier_release_is_rebuilt_and_continued(client, dump):
    """Never rewrite a kept study; add a new one."""
    kept, task = kept_study(dump), dump.stem.partition("-")[0]
    study, job = remembered(storage.open_storage("sqlite:///optuna.db"), "kept")
    before = study.trials
    assert fit_result(job["result"]).trials == len(before) == 4
    rebuilt = tailwise.register("kept", 0, data=kept["rows"](task), jobs=1)
    assert rebuilt.validation[rebuilt.metric] == pytest.approx(before[0].value)
    assert tailwise.fit(kept["rows"](task), trials=2, **kept["job"](task)).trials == 6
    assert assert_in_step(client, "kept")[:4] == before


def test_a_study_that_began_in_haste_keeps_its_three_folds(client):
    first = fit(labelled(1000), trials=1, time=10, cv=None)
    second = fit(labelled(1000), trials=2, cv=None)
    assert second.trials == 3 and remembered(storage.open_storage(first.study_storage), "s")[1]["options"]["cv"] == 3
