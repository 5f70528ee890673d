"""The error and the warning that users are meant to read."""


class InputError(ValueError):
    """The user's data or options cannot be used. The message names the cause and the cure."""


class TailwiseWarning(UserWarning):
    """Work goes on, but in a way that the user should know of."""


class StoreError(RuntimeError):
    """A store failed, and trying again did not help. The message says what was kept, and how to go on."""
