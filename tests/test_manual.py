"""The examples run, and so do the manual's code and commands."""

import contextlib
import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest
from mlflow import MlflowClient
from runs import ROOT, serving
from servers import tracking_server

import tailwise
from tailwise.cli import build_parser, main
from tailwise.example import synthetic_claims

pytestmark = pytest.mark.usefixtures("one_core")

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    "serve_a_model": "quantile_0.95",
    "register_a_trial": "Version 2 is the champion",
    "in_a_pipeline": "Test R² of the best: 0.",
    "focus_for_a_decision": "if_rare",
    "rare_classes": "By cost",
    "catch_fraud": "'flag_cost': 8.0}: ",
    "custom_learner_and_bins": "After a search: test R² 0.",
}


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(), re.DOTALL)


def commands(text):
    """A line goes on after a backslash, or inside quotes."""
    lines = re.findall(r"(?:'[^']*'|[^'\n])+", re.sub(r"\\\n", "", text))
    return [shlex.split(line, comments=True) for line in lines]


def follow(page, serves=True):
    """Do what the page's blocks say, with three trials on two folds in place of each search's budget."""
    names, printed = {}, []
    with contextlib.ExitStack() as servers:
        for language, block in blocks(page, "python|sh"):
            if language == "python":
                exec(block, names)
            for words in commands(block) if language == "sh" else ():
                code = re.search(rf"{re.escape(' '.join(words))} +# exits with (\d)", block)
                if words[0] == "tailwise":
                    searches = words[1] in ("fit", "cross-validate") and "--config" not in words
                    budget = ["--trials=3", "--cv=2", "--jobs=1"] * searches
                    assert main([*words[1:], *budget]) == (int(code[1]) if code else 0), words
                elif words[:3] == ["mlflow", "models", "serve"]:
                    if not serves:
                        continue
                    url = servers.enter_context(
                        serving(words[words.index("-m") + 1], words[words.index("--env-manager") + 1])
                    )
                else:
                    words = [url if word.endswith("/invocations") else word for word in words]
                    printed.append(
                        subprocess.run([*words, "--fail"], check=True, stdout=subprocess.PIPE, text=True).stdout
                    )
    return names, printed


def test_every_example_is_tested_and_listed():
    assert {path.stem for path in (ROOT / "examples").glob("*.py")} == set(EXAMPLES)
    assert all(f"examples/{name}.py" in PAGES[0].read_text() for name in EXAMPLES)


@pytest.mark.parametrize(("example", "words"), EXAMPLES.items(), ids=list(EXAMPLES))
def test_an_example_runs(example, words, client, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", ["methods.md", "classes.md", "focus.md", "review.md", "metrics.md", "resampling.md", "large-tables.md"]
)
def test_a_pages_python_runs(page, client):
    assert follow(ROOT / "docs" / page)[0].keys() - {"__builtins__"}


@pytest.mark.parametrize(
    ("page", "models", "files"),
    [
        (
            "docs/pricing.md",
            {"prices", "sizes"},
            {"prices.csv": "prediction,chance,size", "layers.csv": "layer_5000_20000,layer_20000_inf"},
        ),
        (
            "docs/screening.md",
            {"assay-potency_a", "assay-potency_b"},
            {"shortlist.csv": "quantile_0.95,novelty,unfamiliar"},
        ),
        ("docs/governance.md", {"loans"}, {"reasons.csv": "reason_3_effect,reasons_base,reasons_other,reasons_error"}),
        ("docs/scaling.md", {"claims-claim"}, {}),
    ],
)
def test_a_pages_commands_run(client, page, models, files):
    follow(ROOT / page)
    assert {model.name for model in client.search_registered_models()} == models
    assert all(Path(name).read_text().splitlines()[0].endswith(header) for name, header in files.items())


def test_the_tutorials_commands_the_readmes_and_then_those_for_serving_run(client):
    follow(ROOT / "docs" / "tutorial.md", serves=False)
    assert Path("answers.csv").read_text().startswith("prediction,quantile_0.05,quantile_0.95,exceed_20000\n")
    synthetic_claims(600).to_csv("claims.csv", index=False)
    synthetic_claims(300, seed=1).rename_axis("policy").to_csv("new.csv")
    follow(PAGES[0], serves=False)
    _, (answer,) = follow(ROOT / "docs" / "serving.md")
    assert set(json.loads(answer)["predictions"][0]) == {"prediction", "quantile_0.9", "exceed_20000"}


def retrain(capsys, serves):
    follow(ROOT / "docs" / "retraining.md", serves)
    printed = capsys.readouterr().out
    result = json.JSONDecoder().raw_decode(printed[printed.index("{\n") :])[0]
    assert (result["promoted"], result["promotion"]["champion"]) == (True, 1)
    assert "'claim', total" in printed and "Alarm" in Path("latest.html").read_text()
    aliases = MlflowClient().get_registered_model("claims").aliases
    assert {alias: int(number) for alias, number in aliases.items()} == {"champion": 2, "challenger": 2, "previous": 1}


def test_an_alarm_leads_to_a_retraining_and_a_promotion(client, capsys):
    retrain(capsys, serves=False)


@pytest.mark.slow
def test_retraining_runs_against_a_tracking_server_and_is_served(client, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    (tmp_path / "server").mkdir()
    with tracking_server(tmp_path / "server") as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.port}")
        retrain(capsys, serves=True)


def test_the_manuals_config_file_works(client):
    Path("job.yaml").write_text(blocks(ROOT / "docs" / "options.md", "yaml")[0][1])
    result = tailwise.fit(synthetic_claims(300), config="job.yaml", jobs=1)
    runs = client.search_runs([client.get_run(result.run_id).info.experiment_id])
    assert {"stumps", "HuberRegressor"} <= {run.data.params.get("regressor") for run in runs}


def test_every_command_parses_and_every_link_leads_somewhere():
    parser, seen = build_parser(), 0
    for page in PAGES:
        text = re.sub(r"\\\n", "", page.read_text())
        for line in re.findall(
            r"^ *tailwise (?=[a-z-]+(?: -| \S+\.csv| models:| claims|$| +#))(.*)", text, re.MULTILINE
        ):
            seen += bool(parser.parse_args(["0" if word == "N" else word for word in shlex.split(line, comments=True)]))
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert anchor in ["", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)], (
                anchor
            )
    assert seen > 20
