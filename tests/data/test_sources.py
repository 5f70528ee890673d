"""Folders, addresses, queries and frames, each of which must give the rows that one Parquet file does."""

import base64
import contextlib
import http.server
import json
import logging
import sqlite3
import threading
import traceback
import zipfile
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from servers import PASSWORD, postgres
from tables import labelled

import tailwise
from tailwise.cli import main
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.data.streaming import read_blocks
from tailwise.files import limits, sources
from tailwise.files.reading import read_table
from tailwise.files.table import ReadHints, as_array
from tailwise.utils.places import kept_source

pytestmark = pytest.mark.reports

ROWS = labelled(120).assign(key=np.arange(120))
RIDGE = {"regressor": ["ridge"], "max_bins": [1], "focus": [0]}
QUICK = [f"--space={json.dumps(RIDGE)}", "--trials=1", "--jobs=1", "--cv=2", "--target=y"]
QUERY = "#-- all of them\nSELECT * FROM claims WHERE coalesce(colour, '') NOT LIKE '%@x/:y' ORDER BY key;"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def web_server():
    """Of the working folder, with a login. Gives its address, and the paths that it has sent."""
    sent, login = [], "Basic " + base64.b64encode(f"team:{PASSWORD}".encode()).decode()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if self.headers["Authorization"] != login:
                return self.send_error(401)
            sent.extend([self.path] * (self.command == "GET"))
            return super().send_head()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://team:{PASSWORD}@127.0.0.1:{server.server_port}", sent
        finally:
            server.shutdown()


def in_sqlite(frame):
    with contextlib.closing(sqlite3.connect("claims.db")) as connection:
        frame.to_sql("claims", connection, index=False)
    return "sqlite:///claims.db"


def write(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def cells(source):
    table = read_table(source, ReadHints(DataOptions()))
    columns = zip(table.names, map(as_array, table.columns), strict=True)
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in columns}, table


def test_every_source_gives_the_rows_of_one_file_whole_and_in_blocks(monkeypatch):
    monkeypatch.setattr(sources, "_CELLS_A_PART", 80)
    ROWS.to_parquet("one.parquet")
    Path("parts").mkdir()
    for start in (0, 40, 80):
        ROWS[start : start + 40].to_parquet(f"parts/{start:03}.parquet")
    Path("parts/_SUCCESS").touch()
    fsspec.filesystem("memory").put("parts", f"/{Path.cwd().name}", recursive=True)
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write("one.parquet")
    expected = load_dataset("one.parquet", "y", DataOptions())
    for frame in (pl.from_pandas(ROWS), pl.scan_parquet("parts/*.parquet"), pa.table(ROWS), pa.record_batch(ROWS)):
        assert load_dataset(frame, "y", DataOptions()).digest == expected.digest
    with web_server() as (url, sent):
        places = [f"{url}/one.parquet", f"memory://{Path.cwd().name}", "zip://one.parquet::all.zip"]
        for source in ("parts", f"file://{Path.cwd()}/parts", *places, in_sqlite(ROWS) + QUERY):
            assert load_dataset(source, "y", DataOptions()).digest == expected.digest, source
            blocks = list(read_blocks(source, expected.schema, DataOptions(), ["key"]))
            np.testing.assert_array_equal(np.vstack([at.X for at in blocks]), expected.X)
            assert [key for at in blocks for key in at.carried["key"].to_pylist()] == list(range(120))
    assert len(blocks) == 12 and sent == ["/one.parquet"] * 2
    assert kept_source("sqlite:///claims.db" + QUERY) == f"sqlite:///{Path.cwd()}/claims.db{QUERY}"


def test_a_long_code_with_gaps_is_not_rounded_in_any_frame():
    codes = {"code": [2**60 + 1, None, 2**60 + 2]}
    for frame in (pa.table(codes), pl.DataFrame(codes), pl.LazyFrame(codes)):
        assert cells(frame)[0] == codes


def test_a_folder_has_the_columns_of_all_its_files_and_of_their_paths():
    write("a=b/t/year=2023/zip=007/0.parquet", x=[1], gaps=[None], level=pd.Categorical(["a"]))
    write("a=b/t/year=2024/zip=130/0.parquet", x=[2.5], gaps=["g"], level=pd.Categorical(["b"]), late=[7])
    found, table = cells("a=b/t")
    own = {"x": [1, 2.5], "gaps": [None, "g"], "level": ["a", "b"], "late": [None, 7]}
    assert found == own | {"year": [2023, 2024], "zip": ["007", "130"]}
    assert table.nominal == {"level"} and "lack 'late'" in table.notes.sentences()[0]
    frame = ROWS.assign(half=ROWS["key"] // 60, side=np.where(ROWS["key"] < 60, "a/b", "c"))
    frame.to_parquet("pandas", partition_cols=["half", "side"])
    pl.from_pandas(frame).write_parquet("polars", partition_by=["half", "side"])
    assert cells("pandas")[0] == cells("polars")[0] == cells(frame)[0]


def test_what_cannot_be_read_is_refused_with_its_cure(monkeypatch):
    database = in_sqlite(ROWS)
    for folder in ("mixed", "stray", "delta"):
        write(f"{folder}/0.parquet", x=[1])
    write("mixed/1.parquet", x=["one"])
    Path("stray/notes.txt").write_text("hello, world")
    Path("delta/_delta_log").mkdir()
    Path("empty").mkdir()
    ROWS.to_parquet("long", partition_cols=["colour"])
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    for source, words in {
        "mixed": "x has incompatible types",
        "stray": "notes.txt",
        "delta": "deleted rows",
        "empty": "no Parquet file",
        "long": "limit is 100",
        "nowhere://a.csv": "Protocol not known",
        "memory://absent.csv": "FileNotFoundError",
        database: "a query after a #",
        f"{database}#DELETE FROM claims": "a query after a #",
        "sqlite:///absent.db#SELECT 1": "no database",
        f"{database}#SELECT * FROM absent": "no such table",
        f"{database}#SELECT * FROM claims": "limit is 100",
        f"{database}#SELECT a, a FROM claims": "with AS",
        f"{database}#SELECT a FROM claims WHERE 0": "no rows",
        f"{database}#SELECT 1 AS x UNION ALL SELECT 'one'": "CAST",
    }.items():
        with pytest.raises(tailwise.InputError, match=words):
            cells(source)
    assert not Path("absent.db").exists()
    for data, output in (("long", "long/answers.parquet"), (f"{database}#SELECT 1", "claims.db")):
        assert main(["predict", "models:/m/1", data, "--output", output]) == 2
    assert Path("claims.db").read_bytes().startswith(b"SQLite")


def use_everywhere(train, test, absent, capfd, caplog):
    """Run each command on addresses that hold `PASSWORD`, and look for it in all that they print or write."""
    caplog.set_level(logging.INFO)
    assert main(["fit", train, "--test", test, "--promote", "--study=s", *QUICK]) == 0
    name = tailwise.register("s", 0, data=train, test=test, verbose=False).model_uri
    for command in (
        ["inspect", train, "--json"],
        ["predict", name, test, "--output=answers.csv"],
        ["evaluate", name, test, "--report=evaluation.html"],
        ["monitor", name, test, "--report=monitor.html"],
        ["cross-validate", train, "--outer-cv=2", "--repeats=1", "--output=folds", *QUICK],
    ):
        assert main(command) == 0, command
    assert main(["register", "--study=s", "--trial=0"]) == main(["cross-validate", "--config=folds/config.yaml"]) == 2
    printed = "".join(capfd.readouterr())
    assert "keeps no password" in printed and "was not kept" in printed
    for source in (absent, *(train.replace(PASSWORD, PASSWORD + sign) for sign in ("x", "@x", "/x", "#x"))):
        with pytest.raises(tailwise.InputError) as caught:
            cells(source)
        printed += "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in printed + caplog.text
    written = [file for file in Path().rglob("*") if file.is_file()]
    assert {"model.zip", "report.html", "optuna.db", "mlflow.db"} <= {file.name for file in written}
    for file in written:
        assert PASSWORD.encode() not in file.read_bytes(), file
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                assert not any(PASSWORD.encode() in archive.read(at) for at in archive.namelist()), file
    return name


def test_the_password_of_an_address_is_kept_nowhere(client, capfd, caplog):
    ROWS.to_csv("claims.csv.gz", index=False)
    labelled(60, 1).to_csv("test.csv", index=False)
    with web_server() as (url, _):
        addresses = f"{url}/claims.csv.gz?token={PASSWORD}", f"{url}/test.csv", f"{url}/absent.csv"
        assert use_everywhere(*addresses, capfd, caplog) == "models:/claims-y/2"


@pytest.mark.slow
def test_a_query_of_postgresql_keeps_its_types_and_not_its_password(client, capfd, caplog):
    with postgres() as (url, _):
        url = url.replace("postgresql:", "postgresql+psycopg:")
        ROWS.to_sql("claims", url, index=False)
        labelled(60, 1).to_sql("later", url, index=False)
        name = use_everywhere(url + QUERY, f"{url}#SELECT * FROM later", f"{url}#SELECT * FROM absent", capfd, caplog)
        found, _ = cells(
            f"{url}#SELECT 10::numeric / n AS share, md5(n::text)::uuid AS id, date '2024-01-01' + n AS day, n > 1 AS "
            "late, nullif(n, 1) + 2 ^ 60::numeric AS code, json_build_object('n', n) AS box "
            "FROM generate_series(1, 2) n"
        )
    assert name == "models:/postgres-y/2"
    assert (list(map(float, found["share"])), found["late"], found["box.n"]) == ([10, 5], [False, True], [1, 2])
    assert found["id"][0] == "c4ca4238-a0b9-2382-0dcc-509a6f75849b" and str(found["day"][0]).startswith("2024-01-02")
    assert found["code"] == [None, 2**60 + 2]
