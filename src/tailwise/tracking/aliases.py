"""A registered model's aliases, and the lock under which they are read and then moved."""

import contextlib
import secrets
import time
from collections.abc import Iterator

from mlflow import MlflowClient
from mlflow.entities.model_registry import RegisteredModel

from tailwise.utils.durable import is_alive, this_process

CHAMPION, CHALLENGER, PREVIOUS = "champion", "challenger", "previous"

_LOCK = "tailwise.lock."
_LEASE = 120.0  # seconds after which a lock is void, for an owner that cannot be seen to have died
_LONGEST_PAUSE = 0.5
_OURS: set[str] = set()  # the locks that this process's threads hold or are asking for


def aliases_of(client: MlflowClient, name: str) -> dict[str, int]:
    return _numbers(client.get_registered_model(name))


@contextlib.contextmanager
def locked(client: MlflowClient, name: str) -> Iterator[dict[str, int]]:
    """The aliases, which no other tailwise job moves meanwhile.

    The registry has no compare-and-set. So each job sets a tag of its own and then reads all tags, and goes on only if
    its own is alone. Of two that do so at once, at least one sees the other.
    """
    key = _LOCK + secrets.token_hex(8)
    _OURS.add(key)
    try:
        while True:
            if _is_free(client, client.get_registered_model(name), key):
                client.set_registered_model_tag(name, key, f"{time.time():.0f} {this_process()}")
                if _is_free(client, model := client.get_registered_model(name), key):
                    break
                client.delete_registered_model_tag(name, key)
            time.sleep(secrets.SystemRandom().uniform(0, _LONGEST_PAUSE))
        yield _numbers(model)
    finally:
        _OURS.discard(key)
        with contextlib.suppress(Exception):  # the next job clears what an outage leaves
            client.delete_registered_model_tag(name, key)


def _is_free(client: MlflowClient, model: RegisteredModel, own: str) -> bool:
    others = {key: value for key, value in model.tags.items() if key.startswith(_LOCK) and key != own}
    void = [key for key, value in others.items() if _is_void(key, value)]
    for key in void:
        with contextlib.suppress(Exception):  # another job may be clearing it too
            client.delete_registered_model_tag(model.name, key)
    return len(void) == len(others)


def _is_void(key: str, value: str) -> bool:
    since, _, owner = value.partition(" ")
    if owner == this_process():
        return key not in _OURS
    return not since.isdecimal() or time.time() - int(since) > _LEASE or is_alive(owner) is False


def _numbers(model: RegisteredModel) -> dict[str, int]:
    return {alias: int(number) for alias, number in model.aliases.items()}
