import json
from pathlib import Path

import numpy as np
import optuna
import pytest
from runs import children
from sklearn.linear_model import HuberRegressor
from tables import QUICK, QUICK_CLASSES, mixed, rare_class
from troublesome import Raises

import tailwise
from tailwise.cli import main
from tailwise.mlflow import load_model

pytestmark = pytest.mark.usefixtures("one_core")


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (mixed, {"space": QUICK | {"discretizer": ["frequency", [1, 3]]}, "drop": ["d"]}),
        (mixed, {"space": QUICK, "metric": "sera", "holdout": 0}),
        (rare_class, {"space": QUICK_CLASSES, "positive": "ok"}),
    ],
)
def test_any_trial_is_rebuilt_to_its_own_score(client, table, options, capsys):
    X, y = table()
    X.assign(y=y).to_csv("train.csv", index=False)
    result = tailwise.fit("train.csv", "y", trials=4, jobs=1, cv=2, study="s", **options)
    trials = optuna.load_study(study_name="s", storage=result.study_storage).trials
    for version, number in enumerate(dict.fromkeys([2, result.winner, 3]), start=2):
        capsys.readouterr()
        assert main(["register", "--study", "s", "--trial", str(number), "--json"]) == 0
        rebuilt = json.loads(capsys.readouterr().out)
        assert (rebuilt["model_uri"], rebuilt["aliases"]) == (f"models:/train-y/{version}", ["challenger"])
        assert rebuilt["validation"][result.metric] == pytest.approx(trials[number].value)
        assert not [note for note in rebuilt["notes"] if "could not" in note or "Rebuilt" in note]
        assert f"design: trial {number}" in client.get_model_version("train-y", version).description
        if number == result.winner:
            answers = [
                load_model(uri).model_.predict(X).iloc[:, -1] for uri in (result.model_uri, rebuilt["model_uri"])
            ]
            np.testing.assert_allclose(*answers)
    assert not children(client, rebuilt["run_id"])


def test_moved_and_changed_data_and_wrong_names_are_explained(client, capsys):
    X, y = mixed()
    X.assign(y=y).to_csv("train.csv", index=False)
    X.assign(y=y)[1:].to_csv("shorter.csv", index=False)
    space = {"regressor": ["ridge", {"class": "troublesome.Raises"}], "max_bins": [1], "focus": [0]}
    tailwise.fit("train.csv", "y", trials=2, jobs=1, cv=2, study="claims", space=space)
    Path("train.csv").rename("moved.csv")
    for flags, words in [
        (["--trial", "0"], "new place with --data"),
        (["--trial", "0", "--data", "shorter.csv"], "has 299 rows and had 300"),
        (["--trial", "1"], "haunted"),
        (["--trial", "2"], "its trials are 0 to 1"),
        (["--trial", "0", "--study", "claim"], "Did you mean 'claims'"),
    ]:
        assert main(["register", "--study", "claims", *flags]) == 2
        assert words in capsys.readouterr().err.splitlines()[-1]
    assert main(["register", "--study", "claims", "--trial", "0", "--data", "moved.csv"]) == 0
    assert "models:/train-y/2" in capsys.readouterr().out


def test_what_a_study_cannot_keep_is_asked_for_again(client):
    X, y = mixed()
    frame, space = X.assign(y=y), {"regressor": [HuberRegressor(), Raises()], "max_bins": [1]}
    result = tailwise.fit(frame, "y", trials=1, jobs=1, study="s", space=space)
    with pytest.raises(tailwise.InputError, match="'space' as Python objects"):
        tailwise.register("s", 0, data=frame)
    with pytest.raises(tailwise.InputError, match="came from memory"):
        tailwise.register("s", 0, space=space)
    assert tailwise.register("s", 0, data=frame, space=space, name="other", jobs=1).test == result.test
