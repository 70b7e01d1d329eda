"""Copying a whole SQLite store: to a backup file, or into PostgreSQL."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tickwork.errors import TickworkError
from tickwork.runtime.opening import open_database, open_vault
from tickwork.store import backup, copying, facts, schema
from tickwork.store.sqlite import Sqlite
from tickwork.store.vault import Vault


class BackedUp(NamedTuple):
    source: str
    key: str
    """Where the key is that the backup needs: a file's path, or the name of a variable."""


class Copied(NamedTuple):
    source: str
    target: str
    has_key: bool
    """Whether TICKWORK_KEY already holds the key that the copy needs."""


def back_up(location: str, file: Path, environment: Mapping[str, str]) -> BackedUp:
    # Not opened as a runtime, which would migrate the store that is to be saved before an upgrade.
    with closing(open_database(location)) as database:
        if not isinstance(database, Sqlite):
            raise TickworkError("This backs up a SQLite store. For PostgreSQL, use pg_dump.")
        backup.back_up(database, file)
    key_file = f"{database.path}.key"
    in_file = not environment.get("TICKWORK_KEY") and Path(key_file).exists()
    return BackedUp(database.label, key_file if in_file else "TICKWORK_KEY")


def copy_to_postgres(
    location: str, url: str, environment: Mapping[str, str], report: Callable[[str, int], None]
) -> Copied:
    """`report` is told each table's name and number of rows, once it is copied."""
    with closing(open_database(location)) as source, closing(open_database(url)) as target:
        if source.shared or not target.shared:
            raise TickworkError("Give the SQLite file as --db, and a postgresql:// URL to copy it to.")
        if source.has_scheduler() or target.has_scheduler():
            raise TickworkError("A `tickwork serve` is using one of the two. Stop it, then copy.")
        for database in (source, target):
            if schema.create_if_empty(database) != schema.REVISION:  # Only an upgrade needs the key.
                schema.upgrade(database, open_vault(database, environment))
        with source.scheduler_lock():
            copying.copy(source, target, report)
        with target.read() as connection:
            has_key = facts.get(connection, facts.KEY_ID) == Vault(environment.get("TICKWORK_KEY", "")).key_id
    return Copied(source.label, target.label, has_key)
