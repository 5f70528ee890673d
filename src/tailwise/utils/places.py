"""Where things are and what they are called unless the user says otherwise, and how to show an address safely."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from tailwise.runtime.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL

STUDY_FILE = "optuna.db"
CACHE_FOLDER = "tailwise-cache"
HOST = "127.0.0.1"
DASHBOARD_PORT = 8080
MLFLOW_PORT = 5000
_ADDRESS_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "TAILWISE_STORAGE")
_MASK = "***"
_USER = r"(?!\[)[^/:\n]*"  # with any @ in it; a bracket begins an IPv6 host
_SECRET_NAME = re.compile(
    r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|signature|credentials?|(api|access|account|secret).?key|odbc_connect)$"
    r"|^(sig|key|auth|authorization)$"
)
# Parsers differ on where a password ends, and errors quote addresses that none can read. These mask the most.
_PASSWORD_OF_ADDRESS = re.compile(rf"(?s)\A(\s*[\w+.:-]+://{_USER}:).*@")
_PASSWORD_WITHOUT_SCHEME = re.compile(rf"\A({_USER}:)(?!/).+@(?=[\w.-]+:\d+(/|\Z))")
_PASSWORD_IN_TEXT = re.compile(r"(://(?!\[)[^/:\s]*:)(?:\S*|(?!\d+\b)[^@\n]*)@")
_TOKEN_AS_USER = re.compile(r"(?i)(https?://)[^/:?#\s]+@(?=[^/:@\s]*(:\d+)?([/?#\s]|\Z))")
_ADDRESS = re.compile(r"[\w+.-]{2,}(::[\w+.-]+)*://")
_QUERY = re.compile(r"(?is)#(?=(?>[\s(]|--[^\n]*|/\*.*?\*/)*+(?:select|with)[\s*(])")


def redact(text: str) -> str:
    """An address, or a text that quotes some, without their passwords and tokens."""
    address, query = split_query(text)
    if query is not None:
        return f"{redact(address)}#{redact(query)}"
    for address in filter(None, map(os.environ.get, _ADDRESS_VARIABLES)):
        text = text.replace(address.rstrip("/"), _redact_address(address.rstrip("/")))
    if re.match(r"[\w+.:-]+://", text) or not re.search(r"\s", text):
        return _redact_address(text)
    return _redact_fields(_PASSWORD_IN_TEXT.sub(rf"\1{_MASK}@", text), r"[^&\s]*")


def is_masked(address: str) -> bool:
    return re.search(rf"[:/=]{re.escape(_MASK)}(@|&|$)", address) is not None


def split_query(source: str) -> tuple[str, str | None]:
    """A database's address and the query after its #; or any other source, and None."""
    mark = _QUERY.search(source) if _ADDRESS.match(source) else None
    return (source, None) if mark is None else (source[: mark.start()], source[mark.end() :])


def local_path(source: str | os.PathLike[str]) -> Path | None:
    """None for an address elsewhere."""
    text = os.fspath(source).removeprefix("file://")
    return None if _ADDRESS.match(text) else Path(text).expanduser()


def kept_source(source: str | os.PathLike[str]) -> str:
    """As runs and studies record it: without a password, and with the same meaning from any folder."""
    if (path := local_path(source)) is not None:
        return str(path.resolve())
    address, query = split_query(str(source))
    return redact(address if query is None else f"{absolute(address)}#{query}")


def file_name(source: str) -> str:
    """The last part of a path or an address."""
    is_local = local_path(source) is not None
    return Path(source if is_local else re.split(r"[?#]", redact(source))[0].rpartition("@")[2]).name


def _redact_address(address: str) -> str:
    address = _redact_fields(address, r"[^&\n]*") if _has_query_first(address) else address
    for pattern in (_PASSWORD_OF_ADDRESS, _PASSWORD_WITHOUT_SCHEME, _PASSWORD_IN_TEXT):
        address = pattern.sub(rf"\1{_MASK}@", address)
    return _redact_fields(address, r"[^&\n]*")


def _has_query_first(address: str) -> bool:
    """Whether its last @ lies in the query, where it must not be taken for the end of the password."""
    return re.match(r"[\w+.-]+://([^/?]*@)?[^/?@:]*(:\d+)?(/[^?@]*)?\?[^@]*=", address) is not None


def _redact_fields(text: str, value: str) -> str:
    for field in reversed(list(re.finditer(r"(?<=[?&;#])[\w%.-]+=|(?i:password|pwd)=", text))):
        if _SECRET_NAME.search(unquote(field[0][:-1])):
            text = text[: field.end()] + re.sub(value, _MASK, text[field.end() :], count=1)
    return _TOKEN_AS_USER.sub(rf"\1{_MASK}@", text)


def check_address(address: str, setting: str) -> None:
    """Refuse one whose client would misread the password, and so look part of it up, and show it, as a host or path."""
    if not _PASSWORD_OF_ADDRESS.match(address):
        return
    try:
        if re.match(r"(?i)(sqlite|postgres|mysql|mariadb|mssql|oracle)", address):
            url = _database_url(address)
            is_sound = url is not None and "@" not in f"{url.host}{url.database}"
            rest = address.partition("://")[2].partition(":")[2].partition("@")[2]
        else:
            parts = urlsplit("//" + address.partition("://")[2])
            is_sound, rest = "\\" not in parts.netloc and parts.port != 0, address.partition(parts.netloc)[2]
        is_sound &= "@" not in re.sub(r"\?[^@]*=.*", "", rest)
    except ValueError:
        is_sound = False
    if not is_sound:
        raise InputError(
            f"The address {redact(address)} of {setting} cannot be read. In a user name or password, write @ as %40, "
            "/ as %2F, ? as %3F, # as %23 and other signs likewise."
        )


def _database_url(uri: str) -> "URL | None":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        return make_url(uri)
    except (ArgumentError, ValueError):
        return None


def sqlite_file(uri: str) -> Path | None:
    """The file that SQLAlchemy opens. None for any other database, and for one in memory."""
    if (url := _database_url(uri)) is None or url.get_backend_name() != "sqlite":
        return None
    name = url.database or ""
    if _names_a_uri(url):
        name = "" if url.query.get("mode") == "memory" else unquote(urlsplit(name).path)
    return None if name in ("", ":memory:") else Path(name)


def _names_a_uri(url: "URL") -> bool:
    return "uri" in url.query and str(url.database).startswith("file:")


def sqlite_url(file: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=file.as_posix()).render_as_string()


def absolute(uri: str) -> str:
    """A SQLite URL that means the same file from any folder. Other URLs are left as they are."""
    if (file := sqlite_file(uri)) is None or (url := _database_url(uri)) is None:
        return uri
    path = file.resolve().as_posix()
    return url.set(database=f"file:{quote(path)}" if _names_a_uri(url) else path).render_as_string(hide_password=False)


def study_storage(given: str | None) -> str:
    return absolute(given or os.environ.get("TAILWISE_STORAGE") or f"sqlite:///{STUDY_FILE}")


def as_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("_")[:120]


def source_name(source: str | None) -> str:
    return as_name(file_name(source).partition(".")[0]) if source else "tailwise"


def model_name(given: str | None, source: str | None, target: str) -> str:
    """The user's name, checked; or one made from the file's name and the target."""
    return as_name(f"{source_name(source)}-{target}") if given is None else checked_name(given)


def checked_name(given: str) -> str:
    if not given.strip() or len(given) > 250 or re.search(r"[/:@?#%\n]", given):
        raise InputError(f"A model name has up to 250 characters, and none of / : @ ? # %. Got {given!r}.")
    return given
