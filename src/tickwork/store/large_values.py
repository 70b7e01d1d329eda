"""The large parts of values (see `tickwork.large`), in encrypted pieces.

A part is written before the commit that first refers to it, in short transactions, so that none holds the store
for long. That commit names its holder: a run, a trigger, or a larger part. A part that has no holder is removed an hour
after that is noticed, unless somebody has stored it again meanwhile.
"""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, delete, exists, select, tuple_, update

from tickwork.errors import ContentionError
from tickwork.instants import HOUR, Instant
from tickwork.store.database import Database
from tickwork.store.statements import cursor_of
from tickwork.store.tables import large_holders, large_pieces, large_values
from tickwork.store.vault import Vault

UNUSED_FOR = HOUR
_SWEPT_PARTS, _SWEPT_PIECES = 200, 8

_v, _p, _h = large_values.c, large_pieces.c, large_holders.c
_HELD = exists().where(_h.digest == _v.digest)
_T = TypeVar("_T")


class InTransaction:
    """The parts, as one transaction reads and writes them."""

    def __init__(self, connection: Connection, vault: Vault) -> None:
        self._connection = connection
        self._vault = vault

    def reserve(self, checksum: str, inner: Sequence[str]) -> tuple[str, bool]:
        # Keyed, so that nobody can test a guess at the content against it.
        digest, connection = self._vault.sign(f"large value {checksum}"), self._connection
        connection.execute(
            update(large_values)
            .where(_v.digest == digest, _v.unused_since.is_not(None))
            .values(unused_since=None)
        )
        _add(connection, "large_values (digest) VALUES ($1)", [(digest,)])
        hold(connection, digest, inner)
        return digest, connection.scalar(select(_v.pieces).where(_v.digest == digest)) is not None

    def write(self, digest: str, position: int, piece: str, last: bool) -> None:
        data = self._vault.encrypt(piece.encode(), f"{digest}/{position}")
        _add(
            self._connection,
            "large_pieces (digest, position, data) VALUES ($1, $2, $3)",
            [(digest, position, data)],
        )
        if last:
            self._connection.execute(
                update(large_values).where(_v.digest == digest).values(pieces=position + 1)
            )

    def read(self, digest: str, position: int) -> tuple[str, bool]:
        query = select(_p.data, _v.pieces).where(
            _v.digest == digest, _p.digest == _v.digest, _p.position == position
        )
        row = self._connection.execute(query).one()
        return self._vault.decrypt(row.data, f"{digest}/{position}").decode(), position + 1 == row.pieces


class Stored:
    """The parts, with a transaction for each piece."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault
        self._one_writer = threading.Lock()
        """So that the scheduler never queues for the store behind more than one piece."""

    def reserve(self, checksum: str, inner: Sequence[str]) -> tuple[str, bool]:
        return self._writing(lambda parts: parts.reserve(checksum, inner))

    def write(self, digest: str, position: int, piece: str, last: bool) -> None:
        self._writing(lambda parts: parts.write(digest, position, piece, last))

    def read(self, digest: str, position: int) -> tuple[str, bool]:
        with self._database.read() as connection:
            return InTransaction(connection, self._vault).read(digest, position)

    def _writing(self, work: Callable[[InTransaction], _T]) -> _T:
        while True:
            try:
                with self._one_writer, self._database.write() as connection:
                    return work(InTransaction(connection, self._vault))
            except ContentionError:  # Another node is storing the same part.
                continue


def _add(connection: Connection, into: str, rows: Sequence[Sequence[object]]) -> None:
    sql = f"INSERT INTO {into} ON CONFLICT DO NOTHING"
    cursor_of(connection).executemany(
        sql.replace("$", "?") if connection.dialect.name == "sqlite" else sql, rows
    )


def hold(connection: Connection, holder: str, digests: Iterable[str]) -> None:
    if rows := [(holder, digest) for digest in {*digests}]:
        _add(connection, "large_holders (holder, digest) VALUES ($1, $2)", rows)


def release(connection: Connection, holders: Collection[str]) -> None:
    connection.execute(delete(large_holders).where(_h.holder.in_(holders)))


def sweep(database: Database, now: Instant) -> bool:
    """Take a few milliseconds' step towards removing the parts that nobody holds. Gives whether there is more to do."""
    with database.read() as connection:  # The search may be long, so it holds no lock.
        unused = select(_v.digest).where(~_HELD, _v.unused_since.is_(None) | (_v.unused_since > now))
        noticed = connection.scalars(unused.limit(_SWEPT_PARTS)).all()
        expired = connection.scalars(select(_v.digest).where(_expired(now)).limit(_SWEPT_PIECES)).all()
    if noticed or expired:
        with database.write() as connection:
            connection.execute(
                update(large_values).where(_v.digest.in_(noticed), ~_HELD).values(unused_since=now)
            )
            _remove(connection, expired, now)
    return bool(noticed or expired)


def _expired(now: Instant) -> ColumnElement[bool]:
    return _v.unused_since <= now - UNUSED_FOR


def _remove(connection: Connection, digests: Sequence[str], now: Instant) -> None:
    still = update(large_values).where(_v.digest.in_(digests), _expired(now))
    connection.execute(still.where(_HELD).values(unused_since=None))
    # From here on a part counts as incomplete, so whoever stores it again writes every piece.
    doomed = connection.scalars(still.values(pieces=None).returning(_v.digest)).all()
    some = select(_p.digest, _p.position).where(_p.digest.in_(doomed)).limit(_SWEPT_PIECES)
    connection.execute(delete(large_pieces).where(tuple_(_p.digest, _p.position).in_(some)))
    empty = delete(large_values).where(_v.digest.in_(doomed), ~exists().where(_p.digest == _v.digest))
    release(connection, connection.scalars(empty.returning(_v.digest)).all())
