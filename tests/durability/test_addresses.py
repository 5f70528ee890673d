"""Passwords in addresses of any form, and SQLite files in folders of any name."""

import logging
import sqlite3
import traceback
from pathlib import Path

import pytest
import sqlalchemy
from mlflow.exceptions import MlflowException

from tailwise import InputError
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.durable import cause, create_whole
from tailwise.utils.places import absolute, check_address, redact, sqlite_file, study_storage

SECRETS = ["sesame", "ses@me", "s/e:s?a#m%e", "ses%40me", "open sesame", "12/sesame", "[ses]&a;me=", "sés'ame\""]
FORMS = [
    "postgresql://ann:{}@db/x",
    "postgresql+psycopg://ann@corp.example:{}@db:5432/x?sslmode=require",
    "https://ann@corp.example:{}@[::1]:5000/mlflow",
    "redis://:{}@db",
    "uc:http://ann:{}@host",
    "tls://ann:{}@scheduler:8786",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_password_is_masked_in_an_address_and_in_a_text_that_quotes_it(form):
    for secret in SECRETS:
        for text in ("{}", "Cannot reach '{}' (refused), so models:/m@champion is unread."):
            assert redact(text.format(form.format(secret))) == text.format(form.format("***"))


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://db/x?user=ann@corp&password={}&sslmode=require",
        "postgresql://ann:{0}@db:5432/x?sslpassword={0}",
        "mssql+pyodbc:///?odbc_connect={}",
        "mysql://db/x?passwd={}",
        "https://host/model?X-Amz-Signature={0}&X-Amz-Security-Token={0}&sig={0}&v=1",
        "https://host?api_key={0}&access_token={0}&client%5Fsecret={0}",
        "https://{}@host/x",
        "ann:{}@scheduler:8786",
    ],
)
def test_a_secret_elsewhere_in_an_address_is_masked(form):
    for secret in ("sesame", "ses@me", "ses;ame"):
        assert redact(form.format(secret)) == form.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "models:/m@champion",
        "postgresql://ann@db:5432/x?sslkey=/etc/key.pem",
        "sqlite:////data/a:b@c/optuna.db",
        "No answer from http://127.0.0.1:5000 for models:/m@champion.",
        "No answer from http://[::1]:5000 for models:/m@champion.",
        "price:eur@2026",
    ],
)
def test_text_without_a_secret_stays(text):
    assert redact(text) == text


def test_the_password_of_the_tracking_server_is_in_no_log_line_or_traceback(monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address := "http://ann@corp:1 open@ sesame@127.0.0.1:1")
    with pytest.raises(MlflowException) as raised, client_settings():
        try:
            raise OSError(f"No answer from {address}/api")
        except OSError as error:
            logging.getLogger("urllib3.pool").exception("Retrying %s", address)
            raise MlflowException(f"API request to {address}/api failed") from error
    for shown in (caplog.text, "".join(traceback.format_exception(raised.value)), cause(raised.value)):
        assert "ann@corp:***@127.0.0.1" in shown and "sesame" not in shown


def test_an_address_is_refused_only_if_its_client_would_misread_the_password():
    for address in ("postgresql://a:ses@me@db/x", "postgresql://a:s@e/s?ame@db/x", "http://a:12/sesame@host"):
        with pytest.raises(InputError, match=r"a:\*\*\*@(db/x|host) of `storage` .* %40"):
            check_address(address, "--storage")
    for address in ("postgresql://a@b:s/e#s%40me@db/x?application_name=a@b", "http://a@b:ses@me@host:5000/x"):
        check_address(address, "--storage")


@pytest.mark.parametrize("folder", ["claims (2026)", "a%20b", "100%", "why?", "#1 [é]", "a:b@c"])
@pytest.mark.parametrize(
    "given",
    [
        "sqlite:///my%20study.db",
        "sqlite+pysqlite:///my study.db?timeout=5",
        "sqlite:///file:my study.db?mode=rwc&uri=true",
    ],
)
def test_a_sqlite_file_appears_whole_where_sqlalchemy_opens_it(folder, given, tmp_path, monkeypatch):
    (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / folder)
    url = study_storage(given)
    monkeypatch.chdir(tmp_path)
    create_whole(
        url, lambda new: sqlite3.connect(sqlite_file(new)).execute("create table whole (a)").connection.close()
    )
    engine = sqlalchemy.create_engine(url)
    assert sqlalchemy.inspect(engine).get_table_names() == ["whole"]
    engine.dispose()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [sqlite_file(url)]
    assert sqlite_file(url).parent == Path(tmp_path, folder) and absolute(url) == url


def test_a_database_in_memory_has_no_file():
    for url in ("sqlite://", "sqlite:///:memory:", "sqlite:///file:a?mode=memory&uri=true"):
        assert sqlite_file(url) is None and absolute(url) == url
