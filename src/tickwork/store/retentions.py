"""Workflows' own retention periods, and how far back each workflow's history is complete."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from tickwork.instants import EARLIEST, Duration, Instant
from tickwork.store import facts, rows
from tickwork.store.statements import arg
from tickwork.store.tables import retentions


class _Retention(NamedTuple):
    workflow_id: int
    length: Duration | None = None
    swept: Instant = EARLIEST


_GET = rows.Query(_Retention, lambda: select(retentions).where(retentions.c.workflow_id == arg(1)))
_PUT = rows.upsert(_Retention, retentions)


def _get(connection: Connection, workflow_id: int) -> _Retention:
    return _GET.first(connection, workflow_id) or _Retention(workflow_id)


def length_of(connection: Connection, workflow_id: int) -> Duration | None:
    return _get(connection, workflow_id).length


def set_length(connection: Connection, workflow_id: int, length: Duration | None) -> None:
    """None leaves it to the server's setting."""
    if length != length_of(connection, workflow_id):
        _PUT.run(connection, _Retention(workflow_id, length, _swept(connection, workflow_id)))


def note_swept(connection: Connection, workflow_id: int | None, before: Instant) -> None:
    """Without a workflow: of all that have no retention of their own."""
    if workflow_id is None:
        facts.put(connection, facts.SWEPT, max(before, _swept_by_default(connection)))
    else:
        swept = max(before, _swept(connection, workflow_id))
        _PUT.run(connection, _get(connection, workflow_id)._replace(swept=swept))


def whole_since(connection: Connection, workflow_id: int, now: Instant, default: Duration) -> Instant:
    """None of the workflow's runs after this time has been removed, or is about to be."""
    return max(now - (length_of(connection, workflow_id) or default), _swept(connection, workflow_id))


def _swept(connection: Connection, workflow_id: int) -> Instant:
    own = _get(connection, workflow_id)
    return own.swept if own.length else max(own.swept, _swept_by_default(connection))


def _swept_by_default(connection: Connection) -> Instant:
    return facts.get_instant(connection, facts.SWEPT) or EARLIEST
