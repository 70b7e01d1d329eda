"""TEMPORARY, until `opening` calls `schema.upgrade` itself."""

from tickwork.store import schema
from tickwork.store.database import Database
from tickwork.store.vault import Vault


def finish_upgrade(database: Database, vault: Vault) -> None:
    if schema.create_if_empty(database) != schema.REVISION:
        schema.upgrade(database, vault)
