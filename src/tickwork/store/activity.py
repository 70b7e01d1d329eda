"""What workflows have been doing lately. No query gets slower as the history grows.

A time is given as a stamp: a text that sorts after the ids of newer runs and entries, and before those of older ones.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, literal, select, text, union_all

from tickwork.instants import Instant
from tickwork.interpreter.model import Status
from tickwork.store import rows
from tickwork.store.history import HistoryEntry
from tickwork.store.statements import Statement, arg
from tickwork.store.tables import FAILED_RUN, LOST_FIRING, UNSUCCESSFUL_RUN, history, runs, workflows

_r, _h, _w = runs.c, history.c, workflows.c
_NOT_SUCCEEDED = text(UNSUCCESSFUL_RUN)


class Result(NamedTuple):
    """An entry of trigger history."""

    id: str
    at: Instant
    reason: str
    status: str | None
    """That of its run, if it has one."""


class Mishap(NamedTuple):
    """A run that failed, or an entry about firings that were missed or failed."""

    id: str
    workflow: str
    at: Instant
    reason: str | None
    """None for a run."""
    detail: str | None


_RESULTS = rows.Query(
    Result,
    lambda: (
        select(_h.id, _h.at, _h.reason, select(_r.status).where(_r.id == _h.id).label("status"))
        .where(_h.workflow_id == arg(1), _h.id > arg(3))
        .order_by(_h.id)
        .limit(arg(2))
    ),
)
_IN_STATUS = Statement(
    lambda: select(func.count()).select_from(
        select(_r.id)
        .where(_r.workflow_id == arg(1), _NOT_SUCCEEDED, _r.status == arg(2))
        .limit(arg(3))
        .subquery()
    )
)
_LOST = rows.Query(
    HistoryEntry,
    lambda: select(history).where(
        _h.workflow_id == arg(1),
        _h.id.in_(
            select(_h.id)
            .where(_h.workflow_id == arg(1), _h.id < arg(2), _h.id > arg(4), text(LOST_FIRING))
            .order_by(_h.id)
            .limit(arg(3))
            .correlate(None)
        ),
    ),
)


def _unless_deleted(newest: Select[*tuple[Any, ...]]) -> Select[Any]:
    found = newest.limit(arg(2)).subquery()
    return select(found, _w.name.label("workflow")).where(_w.id == found.c.workflow_id, _w.key.is_not(None))


_FAILED_RUNS = rows.Query(
    Mishap,
    lambda: _unless_deleted(
        select(
            _r.id,
            _r.workflow_id,
            _r.ended.label("at"),
            literal(None).label("reason"),
            _r.error.label("detail"),
        )
        .where(_r.id < arg(1), _r.id > arg(3), text(FAILED_RUN))
        .order_by(_r.id)
    ),
)
_LOST_FIRINGS = rows.Query(
    Mishap,
    lambda: _unless_deleted(
        select(_h.id, _h.workflow_id, _h.at, _h.reason, _h.detail)
        .where(_h.id < arg(1), _h.id > arg(3), text(LOST_FIRING))
        .order_by(_h.id)
    ),
)


def results(connection: Connection, workflow_id: int, until: str, most: int) -> list[Result]:
    """Newest first."""
    return _RESULTS.all(connection, workflow_id, most, until)


def count_unfinished(connection: Connection, workflow_id: int, status: str, most: int) -> int:
    return int(_IN_STATUS.value(connection, workflow_id, status, most))


def lost_firings(
    connection: Connection, workflow_id: int, since: str, until: str, most: int
) -> list[HistoryEntry]:
    return _LOST.all(connection, workflow_id, since, most, until)


def mishaps(connection: Connection, since: str, until: str, most: int) -> tuple[list[Mishap], list[Mishap]]:
    """The newest failed runs and the newest lost firings, over all workflows."""
    return _FAILED_RUNS.all(connection, since, most, until), _LOST_FIRINGS.all(connection, since, most, until)


def runs_between(connection: Connection, workflow_id: int, edges: Sequence[str]) -> list[tuple[bool, bool]]:
    """From each stamp to the next, which is later: whether a run started, and whether one of those failed."""
    return _between(len(edges) - 1).all(connection, workflow_id, *edges)


@cache
def _between(count: int) -> Statement:
    slots = union_all(
        *(
            select(literal(n).label("place"), arg(n + 2).label("older"), arg(n + 3).label("newer"))
            for n in range(count)
        )
    ).subquery()
    inside = (_r.workflow_id == arg(1), _r.id < slots.c.older, _r.id > slots.c.newer)
    failed = exists().where(*inside, _NOT_SUCCEEDED, _r.status.in_(sorted(Status.FAULTS)))
    return Statement(
        lambda: select(exists().where(*inside), failed).select_from(slots).order_by(slots.c.place)
    )
