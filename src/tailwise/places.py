"""Where things are unless the user says otherwise, and how to show an address safely."""

import re

STUDY_FILE = "optuna.db"
HOST = "127.0.0.1"
DASHBOARD_PORT = 8080
MLFLOW_PORT = 5000


def redact(uri: str) -> str:
    """The text without any password that a URL in it carries."""
    return re.sub(r"(?i)(password=)[^&;\s]+", r"\1***", re.sub(r"(://[^/:@\s]*:)\S*@", r"\1***@", uri))
