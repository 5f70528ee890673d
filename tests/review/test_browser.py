"""The report, the Optuna dashboard and the MLflow UI in Chromium, after a real search."""

import contextlib
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import optuna
import psutil
import pytest
import requests
from mlflow import MlflowClient
from playwright.sync_api import expect, sync_playwright
from runs import children, free_port, spawn, until, wait_for
from tables import QUICK, labelled, mixed, rare_class

import tailwise

pytestmark = pytest.mark.reports

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
HOSTILE = "<script>alert(1)</script>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def searched(tmp_path_factory, enter_store):
    folder = tmp_path_factory.mktemp("review")
    with pytest.MonkeyPatch.context() as patch:
        enter_store(folder, patch)
        X, y = rare_class(labels=("ok", HOSTILE))
        classes = tailwise.fit(X.assign(y=y), "y", trials=1, jobs=1, cv=2, study="classes", name="classes")
        X, y = mixed()
        frame = X.rename(columns={"a": HOSTILE}).assign(**{"<img src=x onerror=alert(2)>": y})
        numbers = tailwise.fit(frame, frame.columns[-1], trials=14, jobs=1, cv=2, space=QUICK, study="a & b", name="m")
        yield SimpleNamespace(folder=folder, client=MlflowClient(), numbers=numbers, classes=classes)


@contextlib.contextmanager
def dashboard(*flags, **how):
    ports = [str(free_port()), str(free_port())]
    process = psutil.Popen(["tailwise", "dashboard", "--port", ports[0], "--mlflow-port", ports[1], *flags], **how)
    servers = []
    try:
        wait_for(f"http://127.0.0.1:{ports[0]}/api/studies", process)
        servers = process.children(recursive=True)
        yield SimpleNamespace(optuna=f"http://127.0.0.1:{ports[0]}", mlflow=f"http://127.0.0.1:{ports[1]}", of=process)
        servers = process.children(recursive=True)
    finally:
        process.send_signal(signal.SIGTERM)
        code = process.wait(60)
    assert code == 0
    assert not [left for left in psutil.wait_procs(servers, 30)[1] if left.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def served(searched):
    with dashboard() as urls:
        wait_for(f"{urls.mlflow}/health", urls.of)
        yield urls


@pytest.fixture
def page(request, served):
    """A page that may reach only our two servers. The report file's links, with the default ports, lead there too."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")

    def route(call):
        url = call.request.url
        for default, ours in (("http://127.0.0.1:8080", served.optuna), ("http://127.0.0.1:5000", served.mlflow)):
            if url.startswith(f"{default}/"):
                return call.fulfill(status=302, headers={"Location": url.replace(default, ours)})
        return call.continue_() if url.startswith(("file:", "blob:")) else call.abort()

    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_context()
        context.route(lambda url: not url.startswith((f"{served.optuna}/", f"{served.mlflow}/")), route)
        dialogs = []
        context.on("dialog", lambda dialog: dialogs.append(dialog.message) or dialog.dismiss())
        context.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield context.new_page()
        if folder := os.environ.get("TAILWISE_SCREENSHOTS"):
            context.pages[-1].screenshot(path=Path(folder, f"{request.node.name}.png"))
        assert dialogs == []


def report_url(searched, result):
    folder = searched.client.get_run(result.run_id).info.artifact_uri.removeprefix("file://")
    return Path(folder, "report.html").as_uri()


def follow(page, link):
    """Click a link, and give the page that it opens, in this tab or a new one."""
    if link.get_attribute("target") != "_blank":
        link.click()
        return page
    with page.context.expect_page() as opened:
        link.click()
    return opened.value


@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_the_report_opens_offline_and_hostile_text_stays_text(searched, page, task):
    asked = []
    page.on("request", lambda request: asked.append(request.url.partition(":")[0]))
    page.goto(report_url(searched, getattr(searched, task)))
    expect(page.locator("h2").first).to_have_text("Verdict")
    expect(page.get_by_role("cell", name=HOSTILE).first).to_be_visible()
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5 and all(widths)
    assert page.locator("script").count() == 0
    assert set(asked) <= {"file", "data"}
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_effects_constraints_the_audit_and_the_document_show_hostile_text_as_text(searched, page):
    X, y = mixed()
    frame = X.rename(columns={"a": HOSTILE}).assign(y=y, sex=["<img src=x onerror=alert(3)>", "f"] * 150)
    given = {"monotone": {HOSTILE: 1}, "audit": "sex", "space": {"regressor": ["ridge_ramps_log"], "max_bins": [1]}}
    result = tailwise.fit(frame, "y", trials=1, jobs=1, cv=2, name="bound", experiment="bound", **given)
    page.goto(report := report_url(searched, result))
    expect(page.locator("#effect_1 figcaption")).to_contain_text(f"The effect of '{HOSTILE}'")
    for number in range(1, 4):
        assert page.locator(f"#effect_{number} img").evaluate("image => image.naturalWidth") > 300
    page.goto(page.locator("#effect_1 img").get_attribute("src"))
    for words in (HOSTILE, "actual", "effect on the mean", "effect on the 0.99 quantile (right)"):
        expect(page.get_by_text(words, exact=True)).to_be_visible()
    for address in (report, report.replace("report.html", "model_document.html")):
        page.goto(address)
        expect(page.locator("#constraints").get_by_role("cell", name=HOSTILE)).to_be_visible()
        expect(page.locator("#audit").get_by_role("cell", name="onerror=alert(3)")).to_be_visible()
        expect(page.locator("#scores").get_by_text("a GLM")).to_be_visible()
        assert page.locator("script, img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("pre").last).to_contain_text(f"--monotone={HOSTILE}=+")


def test_links_lead_from_the_report_to_the_trial_to_its_run_and_back(searched, served, page):
    result = searched.numbers
    page.goto(report_url(searched, result))
    page = follow(page, page.get_by_role("link", name="/open?study="))
    expect(page.get_by_text(f"tailwise register --study 'a & b' --trial {result.winner}")).to_be_visible()
    expect(page.get_by_text("weights.json").first).to_be_visible()
    if folder := os.environ.get("TAILWISE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, "trial.png"))

    page = follow(page, page.get_by_role("link", name="MLflow run"))
    back = page.get_by_role("link", name=f"Trial {result.winner} in the Optuna dashboard")
    expect(back).to_be_visible()
    assert page.url.startswith(served.mlflow)
    assert children(searched.client, result.run_id)[result.winner].info.run_id in page.url
    assert back.get_attribute("href").startswith(f"{served.optuna}/open?")
    page = follow(page, back)
    expect(page.get_by_text(f"--trial {result.winner}")).to_be_visible()


def test_the_studys_note_leads_to_the_report_inside_mlflow(served, page):
    page.goto(f"{served.optuna}/open?study=a+%26+b")
    expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
    page.goto(page.url + "/note")
    page = follow(page, page.get_by_role("link", name="report", exact=True))
    inside = page.frame_locator("iframe.mlflow-html-iframe")
    expect(inside.get_by_role("heading", name="<img src=x onerror=alert(2)>")).to_be_visible()
    assert inside.locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_the_dashboard_shows_a_running_trial_and_which_choices_matter(searched, served, page):
    labelled().to_csv("train.csv", index=False)
    Path("shut").touch()
    space = "{regressor: [ridge, lasso, ridge_log, {class: troublesome.Gated}], max_bins: [1], focus: [0]}"
    flags = ["--target=y", "--cv=2", "--time=900", "--jobs=2", "--study=live", "--space", space]
    fit = spawn("-m", "tailwise", "fit", "train.csv", *flags)
    try:
        until(lambda: fit.poll() is not None or requests.get(f"{served.optuna}/open?study=live", timeout=60).ok)
        study = optuna.load_study(study_name="live", storage="sqlite:///optuna.db")
        until(lambda: sorted(trial.state.name for trial in study.trials) == ["COMPLETE"] * 3 + ["RUNNING"])
        page.goto(f"{served.optuna}/open?study=live")
        page.goto(page.url + "/trials")
        expect(page.get_by_text("Running", exact=True).first).to_be_visible()
    finally:
        fit.kill()
        fit.communicate()
    page.goto(f"{served.optuna}/open?study=a+%26+b")
    plot = page.locator(".js-plotly-plot", has=page.locator(".barlayer"), has_text="regressor").first
    expect(plot.locator(".barlayer .point").first).to_be_attached()
    bars = plot.evaluate("plot => Object.fromEntries(plot.data[0].y.map((axis, at) => [axis, plot.data[0].x[at]]))")
    assert {"regressor", "max_bins", "discretizer"} <= set(bars) and len(set(bars.values())) > 2


def test_the_registry_shows_hostile_columns_as_text(served, page):
    page.goto(f"{served.mlflow}/#/models/m/versions/1")
    expect(page.get_by_text(f"'{HOSTILE}': number")).to_be_visible()


def test_a_run_opens_its_study_on_another_machine(searched, served, tmp_path):
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"MLFLOW_TRACKING_URI": served.mlflow}}
    runs = children(searched.client, searched.numbers.run_id)
    with dashboard("--run", searched.numbers.run_id, **elsewhere) as urls:
        (summary,) = requests.get(f"{urls.optuna}/api/studies", timeout=60).json()["study_summaries"]
        study = requests.get(f"{urls.optuna}/api/studies/{summary['study_id']}", timeout=60).json()
        assert (study["name"], study["objective_names"]) == ("a & b", ["r2"])
        sortable = {attribute["key"] for attribute in study["union_user_attrs"] if attribute["sortable"]}
        assert {"r2", "sera", "fit_seconds", "effective_bins"} <= sortable
        assert "regressor" in {axis["name"] for axis in study["intersection_search_space"]}
        assert max(len(trial["intermediate_values"]) for trial in study["trials"]) > 1
        for trial, run in zip(study["trials"], runs, strict=True):
            assert (
                f"{served.mlflow}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
                in trial["note"]["body"]
            )
            place = f"{summary['study_id']}/{trial['trial_id']}/{trial['artifacts'][0]['artifact_id']}"
            assert sum(requests.get(f"{urls.optuna}/artifacts/{place}", timeout=60).json().values()) == pytest.approx(1)
        assert requests.get(f"{urls.optuna}/open?study=classes", timeout=60).status_code == 404
    assert not list(tmp_path.iterdir())
