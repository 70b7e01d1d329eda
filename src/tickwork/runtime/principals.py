"""Principals: on whose behalf a transaction acts. The door that checked the caller says which one it is."""

import getpass
from typing import Literal, NamedTuple


class Principal(NamedTuple):
    kind: Literal["scheduler", "user", "token", "callback"]
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".rstrip()


SCHEDULER = Principal("scheduler")
"""Tickwork itself: schedules, polls, and runs that start other runs."""
TOKEN = Principal("token")
"""Whoever holds the server's token, through the API or the console."""
CALLBACK = Principal("callback")
"""Whoever a callback URL admitted, by its signature or by the workflow's own policies."""


def local_user() -> Principal:
    """The operating system's user who runs this process."""
    try:
        return Principal("user", getpass.getuser())
    except (KeyError, OSError, ImportError):  # A container may run as an id that has no name.
        return Principal("user")
