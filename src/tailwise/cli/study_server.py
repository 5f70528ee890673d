"""The Optuna dashboard, where studies also open by name; and links between it and MLflow that follow their ports."""

import contextlib
import http.client
import io
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import parse_qs, quote
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.util import is_hop_by_hop

import optuna_dashboard
from optuna.artifacts import FileSystemArtifactStore
from optuna.storages import BaseStorage

from tailwise.runtime.errors import InputError
from tailwise.tracking.links import LOCAL_DASHBOARD, LOCAL_MLFLOW
from tailwise.tracking.study.renaming import renaming, study_id
from tailwise.utils.places import HOST


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads, request_queue_size = True, 64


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
        try:
            with self._around(request):
                body = b"".join(self._dashboard(request, lambda *given: head.extend(given)))
        except InputError as error:
            respond("400 Bad Request", [("Content-Type", "application/json")])
            return [json.dumps({"reason": str(error)}).encode()]
        respond(head[0], [header for header in head[1] if header[0].lower() != "content-length"])
        return [body.replace(LOCAL_MLFLOW.encode(), self._mlflow_url.encode())]

    def _around(self, request: dict[str, Any]) -> contextlib.AbstractContextManager[None]:
        if found := re.fullmatch(r"/api/studies/(\d+)/rename", request["PATH_INFO"]):
            body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            request["wsgi.input"] = io.BytesIO(body)
            with contextlib.suppress(KeyError, TypeError, ValueError):  # the dashboard says what is wrong
                old, new = self._studies.get_study_name_from_id(int(found[1])), json.loads(body)["study_name"]
                return renaming(self._studies, old, new)
        return contextlib.nullcontext()

    def _open(self, query: dict[str, list[str]], respond: Callable[..., Any]) -> Iterable[bytes]:
        try:
            place = f"/dashboard/studies/{study_id(self._studies, query['study'][0])}"
            place += f"/trials?numbers={int(query['trial'][0])}" if "trial" in query else ""
        except (KeyError, ValueError):
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [b"This dashboard has no such study. Start it with: tailwise dashboard --run RUN_ID"]
        respond("302 Found", [("Location", place)])
        return [b""]


class _Relay:
    """The MLflow UI that runs on `port`, with the addresses in its notes and reports replaced."""

    def __init__(self, port: int, addresses: dict[str, str]) -> None:
        self._port, self._addresses = port, addresses

    def __call__(self, request: dict[str, Any], respond: Callable[..., Any]) -> Iterator[bytes]:
        headers = {name[5:].replace("_", "-"): value for name, value in request.items() if name.startswith("HTTP_")}
        headers |= {"ACCEPT-ENCODING": "identity", "CONTENT-TYPE": request["CONTENT_TYPE"]}
        path = quote(request["PATH_INFO"], encoding="latin-1") + "?" + request["QUERY_STRING"]
        body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0))
        with contextlib.closing(http.client.HTTPConnection(HOST, self._port)) as server:
            try:
                server.request(request["REQUEST_METHOD"], path, body or None, headers)
                answer = server.getresponse()
            except OSError:
                respond("503 Service Unavailable", [("Content-Type", "text/plain"), ("Refresh", "2")])
                yield b"The MLflow UI is starting."
                return
            is_text = answer.headers.get_content_type() in ("application/json", "text/html")
            kept = [at for at in answer.getheaders() if not is_hop_by_hop(at[0])]
            respond(
                f"{answer.status} {answer.reason}",
                [at for at in kept if not is_text or at[0].lower() != "content-length"],
            )
            yield from (
                [_readdressed(answer.read(), self._addresses)] if is_text else iter(lambda: answer.read(2**16), b"")
            )


def _readdressed(text: bytes, addresses: dict[str, str]) -> bytes:
    """In one pass, since the two tools may have each other's usual ports."""
    pattern = "|".join(map(re.escape, addresses)).encode()
    return re.sub(pattern, lambda found: addresses[found[0].decode()].encode(), text)


@contextlib.contextmanager
def _serving(port: int, application: Callable[..., Iterable[bytes]]) -> Iterator[None]:
    with make_server(HOST, port, application, _Server, _Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def serving_study(
    storage: BaseStorage, artifacts: Path, port: int, mlflow_url: str
) -> contextlib.AbstractContextManager[None]:
    return _serving(port, _Application(storage, artifacts, mlflow_url))


def relaying_mlflow(port: int, from_port: int, dashboard_port: int) -> contextlib.AbstractContextManager[None]:
    addresses = {LOCAL_DASHBOARD: f"http://{HOST}:{dashboard_port}/", LOCAL_MLFLOW: f"http://{HOST}:{port}/"}
    return _serving(port, _Relay(from_port, addresses))
