"""The console's cookies that were signed out before their expiry."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from tickwork.instants import Instant
from tickwork.store import rows
from tickwork.store.statements import Statement, arg
from tickwork.store.tables import sign_outs


class _SignOut(NamedTuple):
    signature: str
    expires: Instant


_ADD = rows.upsert(_SignOut, sign_outs)
_FIND = Statement(lambda: select(sign_outs.c.expires).where(sign_outs.c.signature == arg(1)))
_REMOVE = Statement(lambda: sign_outs.delete().where(sign_outs.c.expires < arg(1)))


def add(connection: Connection, signature: str, expires: Instant) -> None:
    _ADD.run(connection, _SignOut(signature, expires))


def has(connection: Connection, signature: str) -> bool:
    return _FIND.first(connection, signature) is not None


def remove_expired(connection: Connection, now: Instant) -> None:
    _REMOVE.run(connection, now)
