"""A model where teams run it: on Spark, through `mlflow models predict`, and in the image that MLflow describes."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from runs import free_port, packages_in, post_json, predictions, records, wait_for
from sklearn.metrics import r2_score
from tables import BOOSTER, mixed, rare_class

import tailwise
from tailwise.mlflow import save_model

pytestmark = pytest.mark.slow


def counted(X):
    """With types that MLflow's own check of a signature would refuse, all of which say something of the target."""
    days = pd.Timestamp("2021") + pd.to_timedelta((X["c"] * 50).round(), "D")
    more = {"count": pd.array((X["a"] * 9).round(), "Int64"), "flag": pd.array(X["a"] > 0, "boolean"), "day": days}
    return X.join(pd.DataFrame(more).mask(X["b"].isna()))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Two models; rows with gaps, whole numbers and a new level; and the models' answers."""
    folder, (X, y), labels = tmp_path_factory.mktemp("models"), mixed(), rare_class(300)[1]
    space = {"regressor": [BOOSTER], "max_bins": [1]}
    numbers = tailwise.AutoRegressor(trials=1, cv=2, n_jobs=1, space=space).fit(counted(X), y)
    classes = tailwise.EvolvedClassifier("linear", cv=2).fit(counted(X), labels)
    rows = counted(mixed(40, seed=1)[0]).replace({"green": "mauve"})
    for name, model in {"numbers": numbers, "classes": classes}.items():
        save_model(model, folder / name)
    return folder, rows, numbers.model_.predict(rows, quantiles=[0.9]), classes.model_.predict(rows)


@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_spark_finds_the_columns_by_the_signature(saved, tmp_path, monkeypatch):
    folder, rows, numbers, classes = saved
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(packages := packages_in(tmp_path / "packages", "pyspark", "py4j"))
    for name, value in {
        "PYTHONPATH": packages,
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    rows.assign(row=range(len(rows)))[["row", *rows.columns[::-1]]].to_parquet("rows.parquet", coerce_timestamps="us")
    sql, struct = importlib.import_module("pyspark.sql"), importlib.import_module("pyspark.sql.functions").struct
    builder = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", 7).getOrCreate() as spark:
        frame = spark.read.parquet("rows.parquet")

        def udf(name, **settings):
            return mlflow.pyfunc.spark_udf(spark, str(folder / name), **settings)

        both = udf("numbers", params={"quantiles": [0.9]}, result_type="prediction double, `quantile_0.9` double")
        answers = [udf("numbers")(), both(struct(*frame.columns)), udf("classes")()]
        found = frame.select("row", *(at.alias(f"answer_{place}") for place, at in enumerate(answers))).collect()
    found.sort(key=lambda row: row[0])
    np.testing.assert_allclose([row[1] for row in found], numbers["prediction"])
    np.testing.assert_allclose([tuple(row[2]) for row in found], numbers)
    pd.testing.assert_frame_equal(pd.DataFrame([row[3].asDict() for row in found]), classes)


def test_mlflow_models_predict_answers_a_file_from_the_models_own_requirements(saved, tmp_path):
    folder, rows, numbers, _ = saved
    rows.to_csv(tmp_path / "rows.csv", index=False)
    body = {"dataframe_records": records(rows), "params": {"quantiles": [0.9]}}
    (tmp_path / "rows.json").write_text(json.dumps(body))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for form, manager, expected in [("csv", "uv", numbers[["prediction"]]), ("json", "local", numbers)]:
        command = ["mlflow", "models", "predict", "-m", folder / "numbers", "--env-manager", manager, "-t", form]
        subprocess.run([*command, "-i", f"rows.{form}", "-o", "answer.json"], cwd=tmp_path, env=environment, check=True)
        answer = pd.DataFrame(json.loads((tmp_path / "answer.json").read_text())["predictions"])
        pd.testing.assert_frame_equal(answer, expected)


def test_mlflows_default_evaluators_explain_a_model_where_shap_is_installed(client, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(packages_in(tmp_path / "packages", "shap", "slicer", "numba", "llvmlite"))
    X, y = mixed()
    save_model(fitted := tailwise.BinnedRegressor("ridge", max_bins=1, cv=2).fit(X[["a", "c"]], y), "model")
    settings = {"targets": "y", "model_type": "regressor", "evaluator_config": {"explainability_nsamples": 20}}
    for columns in (["a", "c"], ["a", "c", "colour"]):
        result = mlflow.models.evaluate("model", X[columns].assign(y=y), **settings)
        assert result.metrics["r2_score"] == pytest.approx(r2_score(y, fitted.predict(X[["a", "c"]])))
        assert ("shap_beeswarm_plot" in result.artifacts) == ("colour" not in columns)


@pytest.mark.skipif(not shutil.which("debootstrap") or os.geteuid() != 0, reason="needs debootstrap, and root")
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="Debian 12, which stands in for the image, has Python 3.11")
def test_the_steps_of_the_dockerfile_give_a_bare_root_that_serves(saved, tmp_path):
    folder, rows, numbers, _ = saved
    image, root, port = tmp_path / "image", tmp_path / "root", free_port()
    subprocess.run(["mlflow", "models", "generate-dockerfile", "-m", folder / "numbers", "-d", image], check=True)
    subprocess.run(["debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root], check=True)
    for name in ("etc/hosts", "etc/ssl/certs/ca-certificates.crt"):  # the way to this machine's package index
        shutil.copy(Path("/", name), root / name)
    (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # as in the image, apt starts no service
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    environment = {"PATH": "/opt/python/bin:/usr/sbin:/usr/bin:/sbin:/bin", "MLFLOW_DISABLE_TELEMETRY": "true"}
    environment |= {"PIP_CERT": "/etc/ssl/certs/ca-certificates.crt", "PIP_COMPILE": "0"}

    def inside(line):
        return subprocess.Popen(["chroot", root, "sh", "-c", line], env=environment, start_new_session=True)

    assert inside("python3 -m venv /opt/python").wait() == 0
    steps = re.findall(r"^([A-Z]+) (.*)", (image / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)
    assert re.fullmatch(r"python:3\.11\.\d+-slim", steps[0][1])
    for word, line in steps:
        if word == "COPY":
            shutil.copytree(image / line.split()[0], root / line.split()[1].lstrip("/"))
        elif word == "WORKDIR":
            (root / line.lstrip("/")).mkdir(parents=True)
        elif word == "RUN":
            if "libgomp1" in line:
                assert inside("python -c 'import lightgbm'").wait() != 0
            assert inside(line).wait() == 0, line
    # The image's own entry point would listen on every address.
    server = inside(f"mlflow models serve -m /opt/ml/model --env-manager local -h 127.0.0.1 -p {port}")
    try:
        wait_for(f"http://127.0.0.1:{port}/ping", server)
        served = predictions(post_json(f"http://127.0.0.1:{port}/invocations", rows, quantiles=[0.9]))
    finally:
        os.killpg(server.pid, 9)
        server.wait()
    np.testing.assert_allclose(served, numbers)
