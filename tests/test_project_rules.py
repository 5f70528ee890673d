"""The examples and the manual's code run, and imports run downward."""

import ast
import re
import runpy
from pathlib import Path

import pytest
from runs import ROOT

import tailwise
from tailwise.example import synthetic_claims

LAYERS = [
    {"runtime"},
    {"checks", "declare", "describe", "durable", "example", "places"},
    {"metrics"},
    {"data", "resampling"},
    {"components"},
    {"parts"},
    {"ensembles"},
    {"search"},
    {"report"},
    {"tracking"},
    {"jobs"},
    {"estimators"},
    {"mlflow"},
    {"cli", "__init__", "__main__"},
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_the_examples_run(example, client, capsys):
    runpy.run_path(example)
    assert len(capsys.readouterr().out.splitlines()) > 5


@pytest.mark.parametrize("page", ["methods.md", "focus.md", "serving.md", "review.md"])
def test_the_manuals_python_runs(page, client):
    names = {}
    for block in blocks(ROOT / "docs" / page, "python"):
        exec(block, names)
    assert len(names["model"].predict(names["X"])) == len(names["X"])


def test_the_manuals_config_file_works(client):
    Path("job.yaml").write_text(*blocks(ROOT / "docs" / "options.md", "yaml"))
    result = tailwise.fit(synthetic_claims(300), config="job.yaml", jobs=1)
    runs = client.search_runs([client.get_run(result.run_id).info.experiment_id])
    assert {"stumps", "HuberRegressor"} <= {run.data.params.get("regressor") for run in runs}


def test_imports_run_downward():
    height = {name: level for level, names in enumerate(LAYERS) for name in names}
    package, upward = ROOT / "src" / "tailwise", []
    for file in package.rglob("*.py"):
        own = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tailwise."):
                other = node.module.split(".")[1]
                if height[other] > height[own] or own == "runtime":
                    upward.append(f"{file.name} imports {node.module}")
    assert upward == []
