import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient
from packaging.requirements import Requirement
from runs import ROOT, children
from tables import mixed

from tailwise.cli import build_parser
from tailwise.cli.project import fit_arguments


def mlflow_run(*options, **parameters):
    pairs = [word for name, value in parameters.items() for word in ("-P", f"{name}={value}")]
    return subprocess.run(["mlflow", "run", ROOT, "--env-manager", "local", *options, *pairs], capture_output=True)


def test_mlflow_run_works_in_the_callers_folder_under_one_parent(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")  # relative, and the project is elsewhere
    X, y = mixed()
    X.assign(**{"sale price": y}).to_csv("my data.csv", index=False)
    parameters = {
        "data": "my data.csv",
        "target": "sale price",
        "metric": "",
        "holdout": 0,
        "max_fit_time": 99,
        "trials": 4,
        "jobs": 2,
    }
    done = mlflow_run("--experiment-name", "theirs", **parameters, experiment="ours", drop="[c, d]", cv=3)
    assert done.returncode == 0, done.stderr.decode()

    runs = client.search_runs([client.get_experiment_by_name("theirs").experiment_id])
    (parent,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    assert (parent.info.status, parent.data.params["data.columns"]) == ("FINISHED", "4")
    assert "regressor" not in parent.data.params
    assert len(children(client, parent.info.run_id)) == len(runs) - 1 == 4
    assert b"'ours' is not used" in done.stderr
    assert Path("optuna.db").exists()


def test_with_no_data_it_runs_the_synthetic_example_in_the_default_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = mlflow_run(trials=1)
    assert done.returncode == 0, done.stderr.decode()
    assert b"The example is synthetic" in done.stderr
    uri = f"sqlite:///{tmp_path / 'mlflow.db'}"
    assert MlflowClient(uri, uri).get_model_version_by_alias("synthetic-claims", "champion").status == "READY"


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"data": "-x.csv", "target": "-y", "time": "5"}, {"data": "-x.csv", "target": ["-y"], "time": 5.0}),
        ({"data": "x", "target": "[a, b]", "promote": "true"}, {"target": ["a", "b"], "promote": True}),
        ({"data": "", "json": "true"}, {"example": True, "json": True}),
        ({"data": "x", "json": "false", "time_column": "a b"}, {"json": False, "time_column": "a b"}),
        ({"data": "x", "drop": "[007, 'a, b']", "missing": "-200"}, {"drop": ["007", "a, b"], "missing": ["-200"]}),
    ],
)
def test_parameters_become_flags(parameters, expected):
    parsed = vars(build_parser().parse_args(fit_arguments(parameters)))
    assert {name: parsed[name] for name in expected} == expected


def test_conda_yaml_lists_the_dependencies_of_pyproject():
    conda = yaml.safe_load((ROOT / "conda.yaml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (pinned, *others), (allowed, *declared) = conda["dependencies"][-1]["pip"], project["dependencies"]
    assert others == declared + project["optional-dependencies"]["postgres"]
    assert re.fullmatch(r"mlflow>=(.*),<.*", pinned)[1] in Requirement(allowed).specifier
