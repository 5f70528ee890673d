"""Open the database of studies, and keep two searches from writing to one study."""

import contextlib
import threading
import time
import uuid
from collections.abc import Container, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import BaseStorage, RDBStorage
from optuna.trial import FrozenTrial, TrialState

from tailwise.runtime.errors import InputError
from tailwise.search.samplers import quiet_optuna
from tailwise.utils.checks import why_unwritable
from tailwise.utils.durable import cause, create_whole, is_alive, may_pass, patient, patiently, this_process
from tailwise.utils.places import check_address, redact, sqlite_file

_OWNER = "tailwise:owner:"
_HEARTBEAT = 10.0
_SILENCE = 60.0  # seconds, after which a search is taken for dead
# This process's claims, each with the sign that its search has ended and the thread that will withdraw it. The study
# alone cannot tell, since an outage may have kept an earlier claim from being withdrawn.
_HELD: dict[str, tuple[threading.Event, threading.Thread]] = {}
_LOCK_SECONDS = 30  # a dashboard that is reading holds SQLite's lock, and the default of 5 is too short for that


def artifact_folder(url: str) -> Path:
    """Beside a SQLite file, and otherwise in the working folder."""
    file = sqlite_file(url)
    return (Path.cwd() if file is None else file.parent) / "optuna-artifacts"


@patient
class _Storage(RDBStorage):
    pass


class OpenStudy(optuna.Study):
    """A study, and the way to its system attributes, which the dashboard does not show."""

    def __init__(self, storage: BaseStorage, name: str) -> None:
        super().__init__(name, storage)
        self.storage, self.id = storage, storage.get_study_id_from_name(name)

    @classmethod
    def create(cls, storage: BaseStorage, name: str, direction: Any) -> "OpenStudy":
        """Or open it, if it exists."""
        with quiet_optuna():
            optuna.create_study(storage=storage, study_name=name, direction=direction, load_if_exists=True)
        return cls(storage, name)

    def reopen(self) -> None:
        """Once another study has taken this one's name."""
        OpenStudy.__init__(self, self.storage, self.study_name)

    def get_trials(self, deepcopy: bool = False, states: Container[TrialState] | None = None) -> list[FrozenTrial]:
        return patiently(partial(super().get_trials, deepcopy, states))

    def trial_id(self, number: int) -> int:
        return self.storage.get_trial_id_from_study_id_trial_number(self.id, number)

    def hidden(self) -> dict[str, Any]:
        return self.storage.get_study_system_attrs(self.id)

    def hide(self, key: str, value: Any) -> None:
        self.storage.set_study_system_attr(self.id, key, value)


def open_storage(url: str, *, create: bool = True) -> BaseStorage:
    """A storage whose every call outlasts a short outage."""
    check_address(url, "--storage")
    file = sqlite_file(url)
    if not create and file is not None and not file.is_file():
        raise InputError(f"There is no study at {redact(url)}. Run this where you ran the fit, or give --storage.")
    if create and file is not None and (why := why_unwritable(file)):
        raise InputError(
            f"Cannot write the study storage {file}: {why}. Give --storage a place that can be written, such as "
            "sqlite:////data/optuna.db."
        )
    scheme, _, rest = url.partition("://")
    if scheme in ("postgres", "postgresql"):
        if not (driver := next((name for name in ("psycopg", "psycopg2") if find_spec(name)), None)):
            raise InputError('PostgreSQL needs a driver. In the clone of tailwise, run: pip install ".[postgres]"')
        url = f"postgresql+{driver}://{rest}"
    settings = {"connect_args": {"timeout": _LOCK_SECONDS}} if file else {"pool_pre_ping": True}

    def opened() -> BaseStorage:
        try:
            return _Storage(url, dict(settings))
        except Exception as error:  # another fit may have been making the same tables
            if may_pass(error):
                raise
            time.sleep(1)
            return _Storage(url, dict(settings))

    try:
        create_whole(url, lambda new: RDBStorage(new).engine.dispose())
        return patiently(opened, is_first=True)
    except Exception as error:  # the drivers have no error type in common, and their texts may hold the password
        raise InputError(
            f"Cannot open the study storage ({cause(error)}). "
            "--storage takes a database URL of its own, such as sqlite:///optuna.db."
        ) from None


@contextlib.contextmanager
def claimed(study: OpenStudy) -> Iterator[list[threading.Thread]]:
    """Each search signs before it looks for others, so two can never both go on.

    The claim stands until the threads that are put in the list have ended too. A write that a search has given up
    waiting for may still land, and would then fall among the trials of the next search.
    """
    writers: list[threading.Thread] = []
    key, me, done = _OWNER + uuid.uuid4().hex, this_process(), threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT):
            with contextlib.suppress(Exception):  # the writing of trials reports an outage
                patiently(lambda: study.hide(key, [me, time.time()]), 0)
        for writer in writers:
            writer.join()
        with contextlib.suppress(Exception):
            study.hide(key, None)
        del _HELD[key]

    study.hide(key, [me, time.time()])
    heart = threading.Thread(target=beat, daemon=True)
    _HELD[key] = done, heart
    heart.start()
    try:
        check_free(study, key)
        yield writers
    finally:
        done.set()
        heart.join(2)


def check_free(study: OpenStudy, own_claim: str = "") -> None:
    for key, claim in study.hidden().items():
        if key.startswith(_OWNER) and key != own_claim and claim and _stands(key, *claim):
            raise InputError(
                f"The study {study.study_name!r} is being searched by {claim[0].rpartition(' ')[0]} (machine and "
                "process). Wait for that to end, or for a minute if it was killed; or give --study another name."
            )


def _stands(key: str, owner: str, seen: float) -> bool:
    """A claim of this process's that is about to be withdrawn is waited for."""
    if owner != this_process():
        return is_alive(owner) is not False and time.time() - seen < _SILENCE
    if (held := _HELD.get(key)) is None:
        return False
    done, heart = held
    heart.join(_SILENCE if done.is_set() else 0)
    return heart.is_alive()
