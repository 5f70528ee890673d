"""The Optuna dashboard, with two additions: studies open by name, and links lead to the MLflow UI that is running."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import parse_qs
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import optuna_dashboard
from optuna.artifacts import FileSystemArtifactStore
from optuna.storages import BaseStorage

from tailwise.tracking.links import LOCAL_MLFLOW
from tailwise.utils.places import HOST


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


class _Application:
    def __init__(self, storage: BaseStorage, artifacts: Path, mlflow_url: str) -> None:
        self._studies, self._mlflow_url = storage, mlflow_url
        self._dashboard = optuna_dashboard.wsgi(storage, artifact_store=FileSystemArtifactStore(artifacts))

    def __call__(self, request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/open":
            return self._open(parse_qs(request.get("QUERY_STRING", "")), respond)
        if not request["PATH_INFO"].startswith("/api/studies/"):
            return self._dashboard(request, respond)
        head: list[Any] = []
        body = b"".join(self._dashboard(request, lambda *given: head.extend(given)))
        respond(head[0], [header for header in head[1] if header[0].lower() != "content-length"])
        return [body.replace(LOCAL_MLFLOW.encode(), self._mlflow_url.encode())]

    def _open(self, query: dict[str, list[str]], respond: Callable[..., Any]) -> Iterable[bytes]:
        try:
            place = f"/dashboard/studies/{self._studies.get_study_id_from_name(query['study'][0])}"
            place += f"/trials?numbers={int(query['trial'][0])}" if "trial" in query else ""
        except (KeyError, ValueError):
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [b"This dashboard has no such study. Start it with: tailwise dashboard --run RUN_ID"]
        respond("302 Found", [("Location", place)])
        return [b""]


@contextlib.contextmanager
def serving_study(storage: BaseStorage, artifacts: Path, port: int, mlflow_url: str) -> Iterator[None]:
    with make_server(HOST, port, _Application(storage, artifacts, mlflow_url), _Server, _Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
