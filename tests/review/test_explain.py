import json

import numpy as np
import pytest
from tables import mixed, rare_class

import tailwise.mlflow
from tailwise import AutoRegressor, BinnedRegressor, EvolvedClassifier, FederatedRegressor, InputError
from tailwise.cli import main


@pytest.mark.parametrize(
    "model",
    [
        BinnedRegressor("ridge", "logistic", max_bins=3, weighting="dynamic", cv=2),
        FederatedRegressor("ridge", "logistic", n_bins=3),
        AutoRegressor(trials=1, space={"regressor": ["ridge"], "classifier": ["logistic"], "max_bins": [3]}, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_parts_add_up_to_the_prediction(model):
    X, y = mixed()
    model.fit(X, y)
    for row in (int(y.argmin()), int(y.argmax())):
        told = json.loads(json.dumps(model.explain(X[row : row + 1])))
        assert sum(at["weight"] * at["answer"] for at in told["members"]) == pytest.approx(model.predict(X)[row])
        layers = [member for member in told["members"] if "bins" in member]
        assert layers
        for layer in layers:
            assert sum(at["probability"] * at["expert"] for at in layer["bins"]) == pytest.approx(layer["answer"])
            likeliest = max(layer["bins"], key=lambda at: at["probability"])
            assert (likeliest["above"] or -np.inf) < y[row] <= (likeliest["up_to"] or np.inf)
    with pytest.raises(InputError, match="one row"):
        model.explain(X[:2])


def test_the_shell_explains_a_row_of_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = mixed()
    X.to_csv("rows.csv", index=False)
    number = AutoRegressor(trials=1, n_jobs=1).fit(X, y)
    tailwise.mlflow.save_model(number, "number")
    tailwise.mlflow.save_model(EvolvedClassifier("linear", cv=2).fit(*rare_class()), "class")
    assert main(["explain", "number", "rows.csv", "--row", "7", "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert told["prediction"] == pytest.approx(number.predict(X)[7])
    assert sum(at["probability"] for at in told["bins"]) == pytest.approx(1)
    assert told["bins"][-1]["probability"] == pytest.approx(number.predict_exceed(X, [told["bins"][-1]["above"]])[7, 0])
    for model, words in (("number", "likely to lie"), ("class", "probability of 'fraud'")):
        assert main(["explain", model, "rows.csv"]) == 0
        assert words in capsys.readouterr().out
    assert main(["explain", "number", "rows.csv", "--row", "300"]) == 2
    assert "has 300 rows" in capsys.readouterr().err
