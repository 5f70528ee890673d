"""A row of every kind of column gets one answer: from a frame, any file and any form of request, alone or not."""

import datetime as dt
import io
import json
from decimal import Decimal

import mlflow
import numpy as np
import openpyxl
import pandas as pd
import pytest
import requests
from mlflow.pyfunc import scoring_server
from runs import predictions, serving

import tailwise.mlflow
from tailwise import BinnedRegressor
from tailwise.cli import main
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.files import reading

pytestmark = pytest.mark.filterwarnings("ignore::tailwise.TailwiseWarning")


def generated(rows, seed):
    """A tenth of the cells are missing, and all of the eleventh row."""
    rng = np.random.default_rng(seed)

    def pick(*cells):
        return [cells[at] for at in rng.integers(len(cells), size=rows)]

    def spelled(pattern, numbers):
        return [pattern.format(number) for number in numbers]

    def after(start, most, unit):
        return [start + pd.Timedelta(int(step), unit) for step in rng.integers(most, size=rows)]

    columns = {
        "plain": rng.normal(size=rows).round(3).tolist(),
        "whole": rng.integers(20_000, 90_000, rows).tolist(),
        "decimal": list(map(Decimal, spelled("{:.2f}", rng.uniform(0, 50, rows)))),
        "comma": [cell.replace(".", ",") for cell in spelled("{:.2f}", rng.uniform(0, 9, rows))],
        "money": spelled("${:,.2f}", rng.uniform(0, 5000, rows)),
        "percent": spelled("{}%", rng.integers(1, 99, rows)),
        "mass": spelled("{} kg", rng.integers(40, 120, rows)),
        "limited": ["<0.3" if at < 0.3 else ">3" if at > 3 else f"{at:.2f}" for at in rng.lognormal(size=rows)],
        "flag": pick(True, False),
        "answer": pick("yes", "no"),
        "region": pick("NA", "EU", "AS"),
        "cover": pick("None", "Basic", "Zürich \U0001f600"),
        "code": pick("007", "07", "7", "12"),
        "version": pick("1.1", "1.10", "1.100", "v2", "v3", "beta", "rc"),
        "account": pick(2**60 + 1, 2**60 + 2, 2**60 + 3),
        "born": [pd.Timestamp("1970-02-14"), *after(pd.Timestamp("1965"), 4000, "D")[1:]],
        "sold": spelled("{:%d/%m/%Y}", after(pd.Timestamp("2021"), 700, "D")),
        "seen": after(pd.Timestamp("2023", tz="America/Los_Angeles"), 500_000, "min"),
        "opens": [stamp.time() for stamp in after(pd.Timestamp("2021"), 1440, "min")],
        "wait": after(pd.Timedelta(0), 200_000, "s"),
        "finish": [f"{at // 3600}:{at // 60 % 60:02}:{at % 60:02}" for at in rng.integers(7000, 99_000, rows)],
        "remark": [" ".join(rng.choice(["big", "old", "red", "dent", "new", "rust"], 7)) for _ in range(rows)],
        "vector": rng.normal(size=(rows, 2)).round(3).tolist(),
        "prices": [rng.uniform(1, 9, size).round(2).tolist() for size in rng.integers(4, size=rows)],
        "box": [
            {"width": width, "kind": kind} for width, kind in zip(pick(1.5, 2.5, 4.0), pick("a", "b"), strict=True)
        ],
    }
    frame = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()})
    gaps = (rng.random(frame.shape) < 0.1) & (np.arange(rows) > 0)[:, None]
    gaps[10:11] = True
    return frame.mask(gaps, None)


def typed(frame):
    """With the types that pandas would give each column."""
    return frame.infer_objects().assign(account=pd.array(frame["account"], "Int64"))


def for_json(name, cell):
    """As a program would send it: numbers plain, and dates in milliseconds."""
    if cell is None or name not in ("comma", "percent", "decimal", "born"):
        return cell.isoformat() if hasattr(cell, "isoformat") else cell
    return cell.value // 10**6 if name == "born" else float(str(cell).replace(",", ".").rstrip("%"))


def records(frame):
    return [{name: for_json(name, cell) for name, cell in row.items()} for row in frame.to_dict("records")]


def for_sheet(name, cell):
    """A workbook has no zones, lists or long numbers, and keeps a percentage as a fraction."""
    if cell is None:
        return None
    if name in ("seen", "account", "vector", "prices", "box"):
        return json.dumps(cell) if name in ("vector", "prices", "box") else str(cell)
    return int(cell[:-1]) / 100 if name == "percent" else {"yes": True, "no": False}[cell] if name == "answer" else cell


def workbook(frame):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(list(frame))
    for row in frame.to_dict("records"):
        book.active.append([for_sheet(name, cell) for name, cell in row.items()])
    book.save(buffer)
    return buffer.getvalue()


FILES = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "parquet": lambda frame: typed(frame).to_parquet(index=False),
    "xlsx": workbook,
    "jsonl": lambda frame: "".join(json.dumps(row) + "\n" for row in records(frame)).encode(),
}


def as_json(form, shape):
    return lambda frame: (json.dumps({form: shape(records(frame), list(frame))}), "application/json")


REQUESTS = {
    "records": as_json("dataframe_records", lambda rows, names: rows),
    "split": as_json(
        "dataframe_split", lambda rows, names: {"columns": names, "data": [[*at.values()] for at in rows]}
    ),
    "instances": as_json("instances", lambda rows, names: rows),
    "inputs by row": as_json("inputs", lambda rows, names: rows),
    "inputs by column": as_json("inputs", lambda rows, names: {name: [at[name] for at in rows] for name in names}),
    "csv": lambda frame: (FILES["csv"](frame), "text/csv"),
    "csv of plain numbers": lambda frame: (FILES["csv"](pd.DataFrame(records(frame), dtype=object)), "text/csv"),
    "parquet": lambda frame: (FILES["parquet"](frame), scoring_server.CONTENT_TYPE_PARQUET),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Linear, and on a target that every feature moves, so that any misread cell changes the answer."""
    X, folder = typed(generated(400, 0)), tmp_path_factory.mktemp("routes")
    model = BinnedRegressor("ridge", max_bins=1, cv=2, literal=True, random_state=0)
    features = model.fit(X, np.arange(400.0)).model_.schema.matrix(X)
    model.fit(X, np.nansum((features - np.nanmean(features, 0)) / np.nanstd(features, 0).clip(1e-9), axis=1))
    tailwise.mlflow.save_model(model, folder)
    return model, str(folder)


@pytest.fixture(scope="module")
def post(fitted):
    with serving(fitted[1], "local") as url:
        yield lambda body, kind: requests.post(url, data=body, headers={"Content-Type": kind}, timeout=60)


def test_the_table_has_every_kind_of_column_and_each_moves_the_answer(fitted):
    model, frame = fitted[0], generated(40, 1)
    kinds = {column.name: column.kind[0] for column in model.model_.schema.columns}
    assert "".join(kinds.values()) == "n" * 8 + "c" * 7 + "d" * 4 + "nnt" + "n" * 7 + "c"
    for name in frame:
        assert not np.allclose(model.predict(frame.assign(**{name: frame[name][::-1].array})), model.predict(frame))


@pytest.mark.parametrize("seed", [1, 2])
def test_frames_in_python(fitted, seed):
    (model, folder), frame = fitted, generated(40, seed)
    expected, pyfunc = model.predict(frame), mlflow.pyfunc.load_model(folder)
    for rows in (typed(frame), typed(frame).set_index(["seen", "code"]), records(frame)):
        np.testing.assert_allclose(pyfunc.predict(rows)["prediction"], expected, atol=1e-9)
        alone = [pyfunc.predict(rows[at : at + 1])["prediction"].iloc[0] for at in range(12)]
        np.testing.assert_allclose(alone, expected[:12], atol=1e-9)


@pytest.mark.parametrize("kind", FILES)
def test_files_whole_streamed_and_of_one_row(fitted, kind, tmp_path, monkeypatch):
    (model, folder), frame = fitted, generated(300, 3)
    source, output = tmp_path / f"rows.{kind}", tmp_path / "answers.parquet"
    for rows, block in [(frame, 2**22), (frame, 5000), *((frame[at : at + 1], 2**22) for at in range(8))]:
        monkeypatch.setattr(reading, "BLOCK_BYTES", block)
        source.write_bytes(FILES[kind](rows))
        assert main(["predict", folder, str(source), "--output", str(output)]) == 0
        np.testing.assert_allclose(pd.read_parquet(output)["prediction"], model.predict(rows), atol=1e-9)


@pytest.mark.parametrize("form", REQUESTS)
def test_requests_in_a_batch_and_alone(fitted, post, form):
    frame = generated(40, list(REQUESTS).index(form) + 4)
    expected = fitted[0].predict(frame)
    np.testing.assert_allclose(predictions(post(*REQUESTS[form](frame)))["prediction"], expected, atol=1e-9)
    alone = [predictions(post(*REQUESTS[form](frame[at : at + 1])))["prediction"][0] for at in range(12)]
    np.testing.assert_allclose(alone, expected[:12], atol=1e-9)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_training_file_gives_the_features_of_its_frame(kind, save):
    frame = generated(200, 12).assign(y=np.random.default_rng(0).normal(size=200))
    options = DataOptions(literal=True)
    from_frame, from_file = (load_dataset(at, "y", options) for at in (typed(frame), save(FILES[kind](frame))))
    assert from_file.schema.names == from_frame.schema.names
    np.testing.assert_array_equal(from_file.X, from_frame.X)


@pytest.mark.parametrize("form", ["records", "instances", "csv"])
@pytest.mark.parametrize(
    ("name", "cell", "cure"),
    [
        ("money", "€5", "Convert"),
        ("mass", "150 lb", "1234.5 kg"),
        ("wait", 7200000, "date_format='iso'"),
        ("seen", "2023-05-01 17:00", "Add it"),
        ("vector", [1.0, 2.0, 3.0], "lists of 2 numbers"),
        ("whole", 5_000_000, "extrapolate"),
    ],
)
def test_what_cannot_be_read_as_trained_gets_a_400_with_the_column_and_the_cure(post, form, name, cell, cure):
    response = post(*REQUESTS[form](generated(5, 1).assign(**{name: pd.Series([cell] * 5, dtype=object)})))
    assert (response.status_code, "Traceback" in response.text) == (400, False)
    assert f"Column {name!r}" in response.json()["message"]
    assert cure in response.json()["message"]


def test_every_route_has_a_way_to_insist_on_values_far_out_of_range(fitted, post, tmp_path, capsys):
    model, folder = fitted
    frame = generated(6, 1).assign(whole=np.arange(5, 11) * 10**6)
    expected = [model.predict(frame[at : at + 1])[0] for at in range(6)]
    (path := tmp_path / "rows.csv").write_bytes(FILES["csv"](frame.assign(y=range(6))))
    for command in ("predict", "evaluate"):
        assert main([command, folder, str(path)]) == 2
        refusal = capsys.readouterr()
        assert (refusal.out, "'whole' lies far outside" in refusal.err, "--extrapolate" in refusal.err) == ("", 1, 1)
    assert main(["predict", folder, str(path), "--extrapolate"]) == 0
    body = json.dumps({"inputs": records(frame), "params": {"extrapolate": True}})
    for answers in (
        pd.read_csv(io.StringIO(capsys.readouterr().out))["prediction"],
        tailwise.mlflow.load_model(folder).set_params(extrapolate=True).predict(frame),
        predictions(post(body, "application/json"))["prediction"],
        *(predictions(post(*REQUESTS[at](frame.assign(extrapolate=True))))["prediction"] for at in ("csv", "parquet")),
    ):
        np.testing.assert_allclose(answers, expected)
    assert main(["evaluate", folder, str(path), "--extrapolate"]) == 0


def test_half_an_emoji_in_a_request_is_a_new_level(fitted, post):
    frame = generated(2, 1)
    cut = frame.assign(cover=pd.Series(["glad \ud83d", "Basic"], dtype=object))
    expected = fitted[0].predict(frame.assign(cover=["new", "Basic"]))
    np.testing.assert_allclose(predictions(post(*REQUESTS["records"](cut)))["prediction"], expected)


def test_outsize_json_gets_an_answer_or_a_plain_400(post):
    row = records(generated(1, 1))[0]
    assert post(json.dumps({"inputs": [row | {"plain": 10**400, "code": 10**400}]}), "application/json").ok
    response = post('{"inputs": ' + "[" * 10**5 + "]" * 10**5 + "}", "application/json")
    assert (response.status_code, "nests" in response.text, "Traceback" in response.text) == (400, True, False)


def test_a_model_that_wraps_this_one_gets_mlflows_own_frame_and_may_change_it(fitted):
    inner, frame = mlflow.pyfunc.load_model(fitted[1]), generated(5, 1).assign(code="12", version="v2", account=None)

    class Wrapper:
        def predict(self, data, params=None):
            data["plain"] *= 2
            return inner.predict(data)

    answer = scoring_server.invocations(*REQUESTS["csv"](frame.assign(region="EU", cover="Basic")), Wrapper(), None)
    expected = fitted[0].predict(typed(frame).assign(region="EU", cover="Basic", plain=lambda at: 2 * at["plain"]))
    np.testing.assert_allclose(pd.DataFrame(json.loads(answer.response)["predictions"])["prediction"], expected)


def test_mlflows_own_arrays_are_read_where_another_server_has_parsed_the_request(fitted):
    frame = generated(12, 1).assign(vector=None, prices=None, account=None, opens=dt.time(9))
    for form in ("inputs", "instances"):
        data = scoring_server.infer_and_parse_data({form: records(frame)})
        np.testing.assert_allclose(fitted[0].model_.predict(data)["prediction"], fitted[0].predict(frame))
