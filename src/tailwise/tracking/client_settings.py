"""How MLflow's client behaves during a job: settings that only the environment can give, and no password shown."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator

from tailwise.utils.durable import is_store_fault, mask
from tailwise.utils.places import redact

_SETTINGS = {
    # MLflow's retries take four minutes over a wrong address, and leave out most writes. `patiently` does them.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # those URLs hold the tracking URI's password
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_LOGGERS = ("mlflow", "urllib3", "sqlalchemy", "alembic", "optuna", "distributed")


class _Shared:
    """Jobs may overlap in threads. The first makes the settings, and the last undoes them."""

    lock = threading.Lock()
    jobs = 0
    undo = contextlib.ExitStack()


@contextlib.contextmanager
def client_settings() -> Iterator[None]:
    """For the time of a job, and only where the user has not set them. An error leaves without its passwords."""
    with _Shared.lock:
        if not _Shared.jobs:
            _apply(_Shared.undo)
        _Shared.jobs += 1
    try:
        yield
    except Exception as error:
        mask(error)
        raise
    finally:
        with _Shared.lock:
            _Shared.jobs -= 1
            if not _Shared.jobs:
                _Shared.undo.close()


def _apply(undo: contextlib.ExitStack) -> None:
    for name in _SETTINGS.keys() - os.environ.keys():
        os.environ[name] = _SETTINGS[name]
        undo.callback(os.environ.pop, name, None)
    make = logging.getLogRecordFactory()
    logging.setLogRecordFactory(lambda *given, **named: _masked(make(*given, **named)))
    undo.callback(logging.setLogRecordFactory, make)
    # It logs the traceback of each fault that it then raises, also of those that pass.
    database = logging.getLogger("mlflow.store.db.utils")
    database.addFilter(_is_not_raised)
    undo.callback(database.removeFilter, _is_not_raised)


def _is_not_raised(record: logging.LogRecord) -> bool:
    return record.levelno < logging.ERROR


def _masked(record: logging.LogRecord) -> logging.LogRecord:
    if (record.name or "").partition(".")[0] in _LOGGERS:
        with contextlib.suppress(TypeError, ValueError):  # arguments that do not fit are for logging to report
            record.msg, record.args = redact(record.getMessage()), None
        if record.exc_info and (error := record.exc_info[1]) and is_store_fault(error):
            record.msg, record.args, record.exc_info = f"{record.msg} ({redact(str(error))})", None, None
    return record
